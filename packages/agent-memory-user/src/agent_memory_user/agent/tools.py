"""The plugins' tools as LangChain's. The run names the user; the model cannot."""

from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import ToolRuntime
from pydantic_core import to_json

from agent_memory import (
    AgentMemory,
    InvalidInput,
    PluginDisabled,
    Transaction,
    blocking,
    user_id_of,
)
from agent_memory.tools import Caller, Tool, tools_of

from ..inputs import checked_agent
from ..tables import additions
from .exchange import Exchange
from .options import TASK
from .run import Run

_CHANGE_MEMORIES = ("remember", "forget")


def memory_tools(
    memory: AgentMemory, *, agent: str | None = None, history: bool = True
) -> list[BaseTool]:
    """The tools of every enabled plugin, each acting for the user of the run that calls it."""
    scope = checked_agent(agent)
    return [_for_langchain(memory, tool, scope, history) for tool in tools_of(memory)]


def _for_langchain(memory: AgentMemory, tool: Tool, agent: str | None, history: bool) -> BaseTool:
    async def run(
        config: RunnableConfig,
        runtime: ToolRuntime[Any, Any] = None,  # type: ignore[assignment]  # Only a ToolNode has one.
        **given: Any,
    ) -> str:
        try:
            user_id, turn_id = await _asker(memory, tool, Run(config), runtime and runtime.state)
            thread_id = Run(config).session_id
            arguments = {name: given[name] for name in tool.arguments.model_fields if name in given}
            result = await tool.acall(
                Caller(user_id, agent, thread_id, turn_id, history), arguments
            )
        except (InvalidInput, PluginDisabled) as error:
            raise ToolException(str(error)) from error
        return result if isinstance(result, str) else to_json(result, fallback=str).decode()

    return StructuredTool.from_function(
        blocking(run),
        run,
        name=tool.name,
        description=tool.description,
        args_schema=tool.arguments.model_json_schema(),
        handle_tool_error=True,
    )


async def _asker(memory: AgentMemory, tool: Tool, run: Run, state: Any) -> tuple[str, str | None]:
    """The user whose message is being answered, and its turn. Staff may have resumed the run."""
    messages = (
        state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    )
    exchange, db = Exchange(messages or [], user_id_of(run.config)), memory.db

    def find(tx: Transaction) -> tuple[str | None, str | None]:
        user_id, _ = run.known_sender(tx, exchange)
        if user_id is None or not messages:
            return user_id, None
        addition = additions.of_message(tx, user_id, run.session_id, exchange.message)
        if tool.name in _CHANGE_MEMORIES and addition and addition.place.startswith(TASK):
            raise InvalidInput("Only the agent that talks to the user may change their memory.")
        if not tool.hints.read_only and run.was_erased(tx, db, user_id, exchange):
            raise InvalidInput("This conversation was erased, so nothing is stored for it.")
        return user_id, addition.turn_id if addition else None

    plugin = memory.plugins.get("user_memory")
    has_tables = plugin is not None and plugin.service is not None
    user_id, turn_id = await db.aread(find) if has_tables else (user_id_of(run.config), None)
    if user_id is None:
        raise InvalidInput("Memory is off, because this conversation has no user.")
    return user_id, turn_id
