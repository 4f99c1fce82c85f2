"""Retention: sweeps on demand, and the thread that runs them when they are due."""

import contextlib
import time
import weakref
from collections.abc import Callable, Iterator
from datetime import datetime

from .. import clock
from .._concurrency import Background, after_fork
from .._db import erased_threads
from .._db.migrations import CORE
from .._errors import AgentMemoryError, ErasePending, PluginFailed, StorageError, reason
from .._logging import get_logger
from .._plugins.base import MemoryPlugin
from .._plugins.registry import Registry
from ..engine import Transaction
from .scrub import finish_scrub, pending_scrubs

log = get_logger("agent_memory")

_DEFAULT_INTERVAL = 3600.0
_SCRUB_INTERVAL = 600.0
_LONGEST_NAP = 30.0
_GLANCE = 1.0
"""Seconds between looks for a plugin that was enabled later, with a short interval."""


def sweep_all(registry: Registry, *, dry_run: bool) -> dict[str, int]:
    """One plugin's failure keeps neither the others from their sweeps nor bytes in the file."""
    run = _rehearse if dry_run else _sweep
    counts: dict[str, int] = {}
    failures: dict[str, Exception] = {}
    for plugin in registry.enabled("memory_sweep"):
        try:
            counts[plugin.name] = run(registry, plugin)
        except Exception as error:
            failures[plugin.name] = error
    obstacle = None if dry_run else _tidy(registry)
    for failure in failures.values():
        if isinstance(failure, StorageError):
            raise failure
    if failures:
        causes = (f"The sweep of {name!r} failed: {reason(e)}" for name, e in failures.items())
        raise PluginFailed(
            f"{' '.join(causes)} Fix or disable it. The other plugins were swept."
        ) from next(iter(failures.values()))
    if obstacle:
        raise ErasePending(
            f"The sweep is done, but erased bytes are still in the file. {obstacle} "
            "Sweep again once that is past."
        )
    return counts


def _tidy(registry: Registry) -> str | None:
    obstacle = finish_scrub(registry.db)
    if obstacle is None:
        registry.db.reclaim()
    return obstacle


def _batch(registry: Registry, plugin: MemoryPlugin, tx: Transaction, now: datetime) -> int:
    # Every batch of every process writes this one row, so no two run at once on any engine.
    _stamp(tx, "")
    _stamp(tx, plugin.name)
    count: int = registry.call(plugin, "memory_sweep", tx=tx, now=now) or 0
    if count and registry.has(plugin, "memory_erase_thread"):
        erased_threads.note_deletion(tx)
    return count


def _stamp(tx: Transaction, name: str) -> None:
    tx.execute(
        "INSERT INTO memory_sweeps (plugin, swept_at) VALUES (?, ?)"
        " ON CONFLICT (plugin) DO UPDATE SET swept_at = excluded.swept_at RETURNING plugin",
        (name, time.time()),
    ).fetchall()  # An engine may put off a statement whose result nobody reads.


def _in_batches(plugin: MemoryPlugin, batch: Callable[[], int]) -> int:
    total = count = batch()
    while plugin.sweep_batch and count >= plugin.sweep_batch:
        total += (count := batch())
    return total


def _sweep(registry: Registry, plugin: MemoryPlugin) -> int:
    now = clock.now()

    def batch() -> int:
        count = registry.db.write(lambda tx: _batch(registry, plugin, tx, now))
        if count:
            time.sleep(0.005)  # Lets the writers of other processes in.
        return count

    return _in_batches(plugin, batch)


def _rehearse(registry: Registry, plugin: MemoryPlugin) -> int:
    now = clock.now()

    def count_and_undo(tx: Transaction) -> int:
        tx.execute("SAVEPOINT rehearsal")
        count = _in_batches(plugin, lambda: _batch(registry, plugin, tx, now))
        tx.execute("ROLLBACK TO rehearsal")
        tx.execute("RELEASE rehearsal")
        return count

    return registry.db.write(count_and_undo)


def _interval(plugin: MemoryPlugin) -> float:
    return getattr(plugin.settings, "sweep_interval", None) or _DEFAULT_INTERVAL


def _claim(registry: Registry, name: str, interval: float) -> bool:
    """Take a sweep that is due. Of all the processes that try, one gets it."""

    def due(tx: Transaction) -> bool:
        row = tx.execute("SELECT swept_at FROM memory_sweeps WHERE plugin = ?", (name,)).fetchone()
        return row is None or not 0 <= time.time() - row[0] < interval

    def take(tx: Transaction) -> bool:
        if taken := due(tx):
            _stamp(tx, name)
        return taken

    return registry.db.read(due) and registry.db.write(take)


class Sweeper:
    """Sweeps what is due, from `start` until `stop` or until nothing uses the registry."""

    def __init__(self, registry: Registry) -> None:
        self._registry = weakref.ref(registry)
        self._background = Background("sweeper", self._step)
        self._last = time.monotonic()
        self._stopped = False

    def start(self) -> None:
        after_fork(self)
        self._background.wake()

    def after_fork(self) -> None:
        self._last = time.monotonic()
        self._background.wake()

    def stop(self) -> None:
        self._stopped = True
        self._background.stop()

    def _step(self) -> float | None:
        if (registry := self._registry()) is None:
            return None
        nap = min([_LONGEST_NAP, *map(_interval, registry.enabled("memory_sweep"))])
        if time.monotonic() - self._last >= nap:
            self._sweep_what_is_due(registry)
            self._last = time.monotonic()
        return min(nap, _GLANCE)

    def _sweep_what_is_due(self, registry: Registry) -> None:
        swept = False
        for plugin in registry.enabled("memory_sweep"):
            with self._surviving(plugin.name):
                if _claim(registry, plugin.name, _interval(plugin)):
                    swept = True
                    if count := _sweep(registry, plugin):
                        log.info("swept", plugin=plugin.name, records=count)
        with self._surviving(CORE):
            due = swept or (
                registry.db.read(pending_scrubs) and _claim(registry, CORE, _SCRUB_INTERVAL)
            )
            if due and (obstacle := _tidy(registry)):
                log.warning("scrub_pending", cause=obstacle)

    @contextlib.contextmanager
    def _surviving(self, plugin: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._stopped:
                ours = isinstance(error, AgentMemoryError)
                log.warning(
                    "sweep_failed",
                    plugin=plugin,
                    error=str(error) if ours else type(error).__name__,
                )
