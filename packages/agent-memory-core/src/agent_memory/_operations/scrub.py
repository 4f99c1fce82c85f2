"""Removing deleted rows from the file's bytes, with one rewrite for all erasures that wait.

An erasure leaves a row in `memory_scrubs`. Whoever scrubs puts their mark on the rows that they
will meet, and others, in any process, wait for those rows to go.
"""

import contextlib
import secrets
import threading
import time
from collections.abc import Iterator

from .._db import erased_threads
from .._db.database import RootDatabase
from .._errors import StorageError
from ..engine import Transaction

_BLOCKED = "A reader holds an old snapshot open."
_PAUSE = 0.025
_LOOKS = 80
"""After so many looks at one mark, its scrubber is taken for dead. A look is a write, which waits
while the file is being rewritten, so a large file does not use them up."""

_LONGEST_WAIT_FOR_COMPANY = 2.0
_QUIET = 0.15
"""Where requests keep coming, a scrub starts once none has come for so many seconds."""

_under_way: dict[threading.Event, str] = {}
"""This process's erasures that have not committed yet, and where."""


def request_scrub(tx: Transaction) -> None:
    tx.execute("INSERT INTO memory_scrubs (token) VALUES (?)", (secrets.token_hex(8),))


def pending_scrubs(tx: Transaction) -> dict[str, str | None]:
    """Each request, with the mark of who is meeting it."""
    sql = "SELECT token, scrubber FROM memory_scrubs WHERE token != ?"
    return dict(tx.execute(sql, (erased_threads.UNSCRUBBED,)).fetchall())


@contextlib.contextmanager
def scrubbing_what_changes(
    db: RootDatabase, tx: Transaction, *, always: bool = False
) -> Iterator[None]:
    """Request a scrub, unless no row changes in here and no thread was deleted before.

    The plugins' own counts would not do: they leave out rows that only describe others.
    """

    def changes() -> object:
        # Another engine cannot tell, so each answer differs.
        counted = db.engine.dialect == "sqlite"
        return tx.execute("SELECT total_changes()").fetchone() if counted else object()

    before = changes()
    yield
    tx.execute("DELETE FROM memory_scrubs WHERE token = ?", (erased_threads.UNSCRUBBED,))
    if always or changes() != before:
        request_scrub(tx)


@contextlib.contextmanager
def about_to_request(db: RootDatabase) -> Iterator[None]:
    """Keeps this process's scrubs from starting just ahead of the request that is made inside."""
    _under_way[done := threading.Event()] = db.location
    try:
        yield
    finally:
        _under_way.pop(done, None)
        done.set()


def finish_scrub(db: RootDatabase, waited: float = 0) -> str | None:
    """Scrub, if an erasure waits for that. Returns what stood in the way, if anything did.

    If the erasure `waited` some seconds for its commit, others may be queued behind it.
    """
    wanted = set(db.read(pending_scrubs))
    try:
        return _Scrubber(db, wanted).run(waited) if wanted else None
    except StorageError as error:
        return str(error)


def _marks(requests: dict[str, str | None]) -> set[str]:
    return set(filter(None, requests.values()))


class _Scrubber:
    def __init__(self, db: RootDatabase, wanted: set[str]) -> None:
        self._db, self._wanted = db, wanted
        self._mark = secrets.token_hex(8)
        self._seen: dict[str, str | None] = {}
        self._looks = 0

    def run(self, waited: float) -> str | None:
        while True:
            self._wait_for_company(waited)
            requests = self._db.write(self._look)
            if self._wanted.isdisjoint(requests):
                return None
            if self._mark in requests.values():
                return self._scrub(list(requests))
            if self._gave_up(requests):
                return (
                    "A scrub has just failed: a reader holds an old snapshot, or the disk is full."
                )
            same = _marks(requests) == _marks(self._seen)
            self._seen, self._looks = requests, self._looks + 1 if same else 0
            time.sleep(_PAUSE)

    def _wait_for_company(self, waited: float) -> None:
        deadline = time.monotonic() + _LONGEST_WAIT_FOR_COMPANY
        for done, location in _under_way.copy().items():
            if location == self._db.location and not done.wait(deadline - time.monotonic()):
                _under_way.pop(done, None)  # A long one, or that of the parent of a fork.
        # Those of other processes cannot be seen until they have committed.
        known: dict[str, str | None] = {}
        while waited and time.monotonic() < deadline:
            requests = self._db.read(pending_scrubs)
            if requests == known or _marks(requests) or self._wanted.isdisjoint(requests):
                return
            known = requests
            time.sleep(_QUIET if len(requests) > 1 else min(waited, _QUIET))

    def _look(self, tx: Transaction) -> dict[str, str | None]:
        """The requests, after marking them all if it is our turn."""
        requests = pending_scrubs(tx)
        abandoned = self._looks >= _LOOKS and _marks(requests) == _marks(self._seen)
        if self._wanted.isdisjoint(requests) or self._gave_up(requests):
            return requests
        if _marks(requests) and not abandoned:
            return requests
        tx.execute("UPDATE memory_scrubs SET scrubber = ?", (self._mark,))
        return dict.fromkeys(requests, self._mark)

    def _gave_up(self, requests: dict[str, str | None]) -> bool:
        """Whether a scrub that began after our requests has ended without meeting them."""
        ours = self._wanted.intersection(requests)
        return all(self._seen.get(token) and not requests[token] for token in ours)

    def _scrub(self, tokens: list[str]) -> str | None:
        scrubbed = False
        try:
            scrubbed = self._db.engine.scrub()
        finally:
            self._db.write(lambda tx: self._settle(tx, tokens if scrubbed else []))
        return None if scrubbed else _BLOCKED

    def _settle(self, tx: Transaction, met: list[str]) -> None:
        tx.executemany("DELETE FROM memory_scrubs WHERE token = ?", [(token,) for token in met])
        tx.execute("UPDATE memory_scrubs SET scrubber = NULL WHERE scrubber = ?", (self._mark,))
