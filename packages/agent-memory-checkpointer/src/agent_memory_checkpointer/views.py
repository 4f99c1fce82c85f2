"""What looking at threads gives. All of it is plain data, ready for JSON but for the times."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    """Some items, and the `cursor` that asks for those after them: `None` on the last page."""

    items: tuple[T, ...]
    cursor: str | None


@dataclass(frozen=True, slots=True)
class ThreadInfo:
    """A thread, its owner if it has one, and the times of its first and last write."""

    thread_id: str
    user_id: str | None
    created_at: datetime
    updated_at: datetime


@dataclass(frozen=True, slots=True)
class CheckpointInfo:
    """A checkpoint without its state. `namespace` is empty but in a subgraph."""

    checkpoint_id: str
    namespace: str
    parent_id: str | None
    created_at: datetime | None
    metadata: dict[str, Any]


@dataclass(frozen=True, slots=True)
class PendingInterrupt:
    """A question that waits for `Command(resume=...)`. `value` is what `interrupt` was given."""

    id: str | None
    value: Any


@dataclass(frozen=True, slots=True)
class TaskError:
    """Why a node failed. `node` is empty if LangGraph did not store its name, as for a `Send`."""

    node: str
    error: str


@dataclass(frozen=True, slots=True)
class StoppedThreads:
    """The ids of threads that no run is working on, with work left. One may be in both.

    A thread waits if it raised an interrupt, or if its run ended before a node that is due.
    """

    waiting: frozenset[str]
    failed: frozenset[str]


@dataclass(frozen=True, slots=True)
class ThreadState:
    """A thread at one checkpoint. `next` names the nodes that were due to run from there."""

    thread: ThreadInfo
    checkpoint_count: int
    checkpoint: CheckpointInfo | None
    values: dict[str, Any]
    next: tuple[str, ...]
    interrupts: tuple[PendingInterrupt, ...]
    errors: tuple[TaskError, ...] = ()
    updates_only: tuple[str, ...] = ()
    """The delta channels. Only the graph knows their reducer, so each value is `{"updates": …}`."""
