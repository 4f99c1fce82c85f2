"""The entry point for `langgraph.json`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agent_memory import AgentMemory, ServiceFactory, user_id_of

if TYPE_CHECKING:
    from langchain_core.runnables import RunnableConfig

    from .saver import Checkpointer


def get_checkpointer() -> ServiceFactory[Checkpointer]:
    """The saver for a LangGraph server, with the settings of `AgentMemory()`.

    Await the result, or enter it with `async with`. Outside a run, this saver takes no user from
    the keys of a config, because the server fills those from its client's request.
    """
    return ServiceFactory("checkpointer", _served)


def _served(memory: AgentMemory) -> Checkpointer:
    from .inputs import configurable
    from .langgraph_private import control_of
    from .saver import Checkpointer
    from .tables.metadata import USER_KEYS

    class ServedCheckpointer(Checkpointer):
        """The saver behind a LangGraph server, whose adapter cannot read transcripts."""

        _inline_transcripts = True

        def _user(self, config: RunnableConfig | None) -> str | None:
            given = configurable(config)
            if control_of(given) is None or "langgraph_auth_user_id" not in given:
                given = {key: value for key, value in given.items() if key not in USER_KEYS}
            return user_id_of({"configurable": given})

    operations = memory.service(Checkpointer).operations
    return ServedCheckpointer(operations.db, operations.settings, memory.plugins)
