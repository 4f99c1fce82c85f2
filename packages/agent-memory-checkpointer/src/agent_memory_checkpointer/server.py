"""The entry point for `langgraph.json`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agent_memory import AgentMemory, ServiceFactory

if TYPE_CHECKING:
    from .saver import Checkpointer


def get_checkpointer() -> ServiceFactory[Checkpointer]:
    """The saver for a LangGraph server, with the settings of `AgentMemory()`.

    Await the result, or enter it with `async with`. This saver takes a user only from configs that
    the server made for a run, which carry `langgraph_auth_user_id`.
    """
    return ServiceFactory("checkpointer", _served)


def _served(memory: AgentMemory) -> Checkpointer:
    from .saver import Checkpointer, ServedCheckpointer

    saver = memory.service(Checkpointer)
    return ServedCheckpointer(saver._db, saver._settings)
