"""Retention: sweeps on demand, and the thread that runs them when they are due."""

import contextlib
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from .._db.migrations import CORE
from .._errors import AgentMemoryError, ErasePending
from .._logging import get_logger
from .._plugins.base import MemoryPlugin
from .._plugins.registry import Registry
from ..engine import Transaction
from .erase import finish_scrub, pending_scrubs

log = get_logger("agent_memory")

_DEFAULT_INTERVAL = 3600.0
_SCRUB_INTERVAL = 600.0
_LONGEST_NAP = 30.0


def sweep_all(registry: Registry, *, dry_run: bool) -> dict[str, int]:
    run = _rehearse if dry_run else _sweep
    try:
        counts = {plugin.name: run(registry, plugin) for plugin in registry.enabled("memory_sweep")}
    finally:
        # One plugin's failure must not keep an erased user's bytes in the file.
        obstacle = None if dry_run else _tidy(registry)
    if obstacle:
        raise ErasePending(
            f"The sweep is done, but an erased user's bytes are still in the file. {obstacle} "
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
    return registry.call(plugin, "memory_sweep", tx=tx, now=now) or 0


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
    now = datetime.now(UTC)

    def batch() -> int:
        count = registry.db.write(lambda tx: _batch(registry, plugin, tx, now))
        if count:
            time.sleep(0.005)  # Lets the writers of other processes in.
        return count

    return _in_batches(plugin, batch)


def _rehearse(registry: Registry, plugin: MemoryPlugin) -> int:
    now = datetime.now(UTC)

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
    """One daemon thread, which lasts until `stop` or until nothing uses the registry."""

    def __init__(self, registry: Registry) -> None:
        self._registry = weakref.ref(registry)
        self._start()
        _sweepers.add(self)

    def _start(self) -> None:
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, name="agent-memory-sweeper", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        _sweepers.discard(self)
        self._stopped.set()

    def _run(self) -> None:
        last = time.monotonic()
        # Wakes every second, to follow plugins that are enabled later with a short interval.
        while (nap := self._nap()) and not self._stopped.wait(min(nap, 1.0)):
            if time.monotonic() - last >= nap:
                self._sweep_what_is_due()
                last = time.monotonic()

    def _nap(self) -> float | None:
        if (registry := self._registry()) is None:
            return None
        return min([_LONGEST_NAP, *map(_interval, registry.enabled("memory_sweep"))])

    def _sweep_what_is_due(self) -> None:
        if (registry := self._registry()) is None:
            return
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
            if not self._stopped.is_set():
                ours = isinstance(error, AgentMemoryError)
                log.warning(
                    "sweep_failed",
                    plugin=plugin,
                    error=str(error) if ours else type(error).__name__,
                )


_sweepers: weakref.WeakSet[Sweeper] = weakref.WeakSet()


def _restart_in_child() -> None:
    for sweeper in list(_sweepers):
        sweeper._start()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_restart_in_child)
