"""Which run a call belongs to, so that a run cannot write back a thread that was erased under it.

A run begins with a read. What that read found is kept with the run, and each of its writes is held
to it. The time of an erasure is only compared with itself, so no clock need be right.
"""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache

from agent_memory import after_fork

from .langgraph_private import RUN_KEY, control_of, is_nested
from .tables.threads import ThreadRow

_MOST_RUNS = 4096


@dataclass(slots=True)
class Run:
    """What a run knows of its thread."""

    thread_id: str
    owner: str | None
    """Whose text the run holds: the thread's owner, or for want of one the run's own user."""

    erased_at: int | None = None
    """The thread's last erasure before the run, which is looked up only for want of a row."""

    created_at: float | None = None
    """Of the thread's row, once the run has met one. While that row stands, nothing was erased."""

    admitted: str | None = None
    """The user whom one of its writes has found not to be erased."""

    began_at: float = field(default_factory=time.time)

    def is_admitted_by(self, row: ThreadRow, user_id: str | None) -> bool:
        """Whether this is still the row of the user whom an earlier write of the run admitted."""
        same_row = row.created_at == self.created_at
        return same_row and row.user_id == user_id == self.owner == self.admitted


class Runs:
    """Keeps each `Run` in its own config, which LangGraph hands on to its writes and subgraphs.

    If the thread id is not a string, the saver gets a copy of that config, which subgraphs do not
    inherit. They find their run by its control.
    """

    def __init__(self) -> None:
        self._by_control: LRUCache[tuple[object, str], Run] = LRUCache(_MOST_RUNS)
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()

    def begin(self, given: dict[str, Any], run: Run) -> None:
        """Note the first read of a graph, which continues its parent's run if it has one."""
        key = control_of(given), run.thread_id
        with self._lock:
            if is_nested(given):
                run = self._by_control.get(key, run)
            self._by_control[key] = given[RUN_KEY] = run


def run_of(given: Mapping[str, Any], thread_id: str) -> Run | None:
    """`None` outside a run, as in `update_state`, and before the run's first read."""
    run = given.get(RUN_KEY)
    return run if isinstance(run, Run) and run.thread_id == thread_id else None


def begins_run(given: Mapping[str, Any], thread_id: str) -> bool:
    return control_of(given) is not None and run_of(given, thread_id) is None
