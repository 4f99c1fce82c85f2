"""What a config says: which checkpoint, and for whom."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig

from agent_memory import InvalidInput
from agent_memory.limits import checked_id, checked_text

MAX_NAMESPACE_LENGTH = 8000
MAX_PAGE_SIZE = 1000


class Address(NamedTuple):
    """`carried` is the user as the caller wrote it, for the configs that go back to them."""

    thread_id: str
    ns: str
    checkpoint_id: str | None
    user_id: str | None
    carried: Mapping[str, Any]

    def config(self, checkpoint_id: str) -> RunnableConfig:
        return {
            "configurable": {
                "thread_id": self.thread_id,
                "checkpoint_ns": self.ns,
                "checkpoint_id": checkpoint_id,
                **self.carried,
            }
        }


def configurable(config: RunnableConfig | None) -> Mapping[str, Any]:
    return (config or {}).get("configurable") or {}


def checked_thread_id(thread_id: object) -> str:
    if thread_id is None:
        raise InvalidInput('A thread id is needed: pass {"configurable": {"thread_id": ...}}.')
    return checked_id(thread_id, "The thread id")


def checkpoint_id_of(given: Mapping[str, Any]) -> str | None:
    checkpoint_id = given.get("checkpoint_id")
    return checked_id(checkpoint_id, "The checkpoint id") if checkpoint_id else None


def checked_namespace(namespace: object) -> str:
    return checked_text(namespace, "checkpoint_ns", MAX_NAMESPACE_LENGTH)


def checked_page_size(limit: object) -> int:
    if not isinstance(limit, int) or not 1 <= limit <= MAX_PAGE_SIZE:
        raise InvalidInput(f"limit must be a whole number from 1 to {MAX_PAGE_SIZE:,}.")
    return limit


def carried(given: Mapping[str, Any], user_id: str | None) -> dict[str, Any]:
    named = given.get("user_id")
    return {} if user_id is None else {"user_id": named if str(named) == user_id else user_id}


def address(given: Mapping[str, Any], user_id: str | None) -> Address:
    """`given` is a config's `configurable`."""
    ns = given.get("checkpoint_ns")
    return Address(
        checked_thread_id(given.get("thread_id")),
        checked_namespace(ns) if ns else "",
        checkpoint_id_of(given),
        user_id,
        carried(given, user_id),
    )
