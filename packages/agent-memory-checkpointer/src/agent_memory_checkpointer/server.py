"""The entry point for `langgraph.json`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agent_memory import AgentMemory, ServiceFactory, user_id_of

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

    from .saver import Checkpointer


def get_checkpointer() -> ServiceFactory[Checkpointer]:
    """The saver for a LangGraph server, with the settings of `AgentMemory()`.

    Await the result, or enter it with `async with`. This saver takes a user only from configs that
    the server made for a run, which carry `langgraph_auth_user_id`.
    """
    return ServiceFactory("checkpointer", _served)


def _served(memory: AgentMemory) -> Checkpointer:
    from .inputs import configurable
    from .saver import Checkpointer

    class ServedCheckpointer(Checkpointer):
        """The saver behind a LangGraph server, whose adapter cannot read transcripts."""

        _inline_transcripts = True

        def _user(self, config: RunnableConfig | None) -> str | None:
            # Only runs carry this key. Elsewhere the server puts a display name in `user_id`.
            return user_id_of(config) if "langgraph_auth_user_id" in configurable(config) else None

    operations = memory.service(Checkpointer).operations
    return ServedCheckpointer(operations.db, operations.settings)
