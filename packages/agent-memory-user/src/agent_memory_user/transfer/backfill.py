"""Records the threads that the checkpointer holds, each for its owner."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from agent_memory import AgentMemory, InvalidInput, StorageError, UserErased
from agent_memory.cli import progress

from ..messages import ChatMessage
from ..messages.fields import fields_of
from ..turn.exchange import Exchange
from .session_import import SessionsImported, store

MAX_RUNS = 200
"""How many states of one thread are read. Each holds the whole conversation up to there."""

_Run = tuple[str, datetime, datetime]
"""The id of its last checkpoint, its start and its end."""


def backfill(memory: AgentMemory, user_id: str | None, *, learn: bool) -> SessionsImported:
    threads, outcome = memory.checkpointer.list_threads(user_id), SessionsImported()
    with progress("Recording", len(threads)) as advance:
        for thread in reversed(threads):
            try:
                _record(memory, thread.thread_id, thread.user_id, learn, outcome)
            except (InvalidInput, StorageError, UserErased) as error:
                outcome.unreadable.append(f"Thread {thread.thread_id}: {error}")
            advance(1)
    return outcome


def _record(
    memory: AgentMemory, thread_id: str, owner: str | None, learn: bool, outcome: SessionsImported
) -> None:
    """A thread that several users share has no one owner, to whom all of it could be given."""
    checkpoints = list(_checkpoints(memory.checkpointer, thread_id)) if owner else []
    about = (each.metadata for each in checkpoints)
    writers = (each.get("langgraph_auth_user_id") or each.get("user_id") for each in about)
    if owner is None or any(str(writer) != owner for writer in writers if writer):
        outcome.without_an_owner += 1
    else:
        messages = _conversation(memory.checkpointer, thread_id, owner, _runs(checkpoints))
        store(memory.user_memory, owner, thread_id, messages, learn, outcome)


def _conversation(
    checkpointer: Any, thread_id: str, user_id: str, runs: list[_Run]
) -> list[ChatMessage]:
    """The messages of the latest state, after those that were trimmed or summarized away.

    Each has the time of the first run that held it: a user's its start, and any other its end.
    """
    kept: dict[str, Any] = {}
    times: dict[str, tuple[datetime, datetime]] = {}
    for checkpoint_id, began, ended in runs:
        state = checkpointer.thread_state(thread_id, checkpoint_id)
        held = _messages(state.values.get("messages", []) if state else [])
        # A message that went missing from further on was taken back.
        trimmed = next((n for n, key in enumerate(held) if key in kept), len(held))
        kept = dict(islice(held.items(), trimmed)) | kept
        times |= dict.fromkeys(held.keys() & kept.keys(), (began, ended))
    exchange = Exchange(list(kept.values()), user_id)
    others = set(exchange.humans) - set(exchange.own)
    return [
        # The middleware does not record what a model says on its way to a tool either.
        message._replace(
            text="" if message.calls else message.text,
            at=message.at or times[key][0 if message.role == "user" else 1],
        )
        for place, (key, message) in enumerate(zip(kept, exchange.messages, strict=True))
        if place not in others
    ]


def _runs(checkpoints: list[Any]) -> list[_Run]:
    """The runs that led to the latest state, newest first."""
    by_id = {each.checkpoint_id: each for each in checkpoints}
    runs, last = [], None
    checkpoint = next(iter(by_id.values()), None)
    while checkpoint:
        last, parent = last or checkpoint, by_id.pop(checkpoint.parent_id, None)
        if parent is None or checkpoint.metadata.get("source") != "loop":
            runs.append((last.checkpoint_id, checkpoint.created_at, last.created_at))
            last = None
        checkpoint = parent
    return runs[:: len(runs) // MAX_RUNS + 1]


def _checkpoints(checkpointer: Any, thread_id: str) -> Iterator[Any]:
    page = checkpointer.checkpoint_page(thread_id, limit=1000)
    yield from page.items
    while page.cursor:
        page = checkpointer.checkpoint_page(thread_id, limit=1000, cursor=page.cursor)
        yield from page.items


def _messages(value: Any) -> dict[str, Any]:
    """By their ids. A `DeltaChannel` shows its updates, which are joined as `add_messages` does."""
    found: dict[str, Any] = {}
    for update in value.get("updates", []) if isinstance(value, dict) else [value]:
        for given in update if isinstance(update, list) else [update]:
            if isinstance(given, str | list):
                given = ("user", given) if isinstance(given, str) else tuple(given)
            message_id = fields_of(given).get("id")
            if fields_of(given).get("type") != "remove":
                found[message_id or str(len(found))] = given
            elif message_id == "__remove_all__":
                found.clear()
            else:
                found.pop(str(message_id), None)
    return found
