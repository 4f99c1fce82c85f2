"""The plugins' tools as LangChain's. The run names the user; the model cannot."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.prebuilt import ToolRuntime

from agent_memory import (
    AgentMemory,
    InvalidInput,
    PluginDisabled,
    Transaction,
    blocking,
    user_id_of,
)
from agent_memory.tools import Caller, Tool

from ..inputs import checked_agent
from ..tables import additions
from ..turn import Exchange, tool_calls
from ..turn.call import TASK, was_erased
from .adapter import has_tables, last_exchange
from .langgraph_private import step_began_at
from .run import Run
from .shared import Shared, checked_shared, shared_with

_CHANGE_MEMORIES = ("remember", "forget")


def memory_tools(
    memory: AgentMemory,
    *,
    agent: str | None = None,
    history: bool = True,
    shared: Shared = (),
    propose: bool = False,
) -> list[BaseTool]:
    """The tools of every enabled plugin, each acting for the user of the run that calls it."""
    anyone, shared = Caller("", checked_agent(agent), history=history), checked_shared(shared)
    if propose and not shared:
        raise InvalidInput("propose=True needs shared, whose first id gets the proposals.")
    tools = tool_calls.offered(memory, propose=propose).values()
    return [_for_langchain(memory, tool, anyone, shared) for tool in tools]


def _for_langchain(memory: AgentMemory, tool: Tool, anyone: Caller, shared: Shared) -> BaseTool:
    async def run(
        config: RunnableConfig,
        runtime: ToolRuntime[Any, Any] = None,  # type: ignore[assignment]  # Only a ToolNode has one.
        **given: Any,
    ) -> str:
        arguments = {name: given[name] for name in tool.arguments.model_fields if name in given}
        try:
            caller = await _caller(memory, tool, anyone, Run(config), runtime and runtime.state)
            if arguments.get("share"):
                first = shared_with(shared, config, caller.user_id)[:1]
                caller = replace(caller, propose_to=next(iter(first), None))
            return await tool_calls.run(tool, caller, arguments)
        except (InvalidInput, PluginDisabled) as error:
            raise ToolException(str(error)) from error

    return StructuredTool.from_function(
        blocking(run),
        run,
        name=tool.name,
        description=tool.description,
        args_schema=tool.schema,
        handle_tool_error=True,
    )


async def _caller(memory: AgentMemory, tool: Tool, anyone: Caller, run: Run, state: Any) -> Caller:
    """The user whose message is being answered, and its turn. Staff may have resumed the run."""
    messages = (
        state.get("messages") if isinstance(state, Mapping) else getattr(state, "messages", None)
    )
    exchange, db = Exchange(last_exchange(messages or []), user_id_of(run.config)), memory.db
    session, began_at = run.session_id, step_began_at(run.config)

    def find(tx: Transaction) -> tuple[str | None, str | None]:
        user_id, _ = run.known_sender(tx, exchange)
        if user_id is None or not messages:
            return user_id, None
        addition = additions.of_message(tx, user_id, session, exchange.mark)
        if tool.name in _CHANGE_MEMORIES and addition and addition.place.startswith(TASK):
            raise InvalidInput("Only the agent that talks to the user may change their memory.")
        if not tool.hints.read_only and was_erased(tx, db, user_id, session, exchange, began_at):
            raise InvalidInput("This conversation was erased, so nothing is stored for it.")
        return user_id, addition.turn_id if addition else None

    named = user_id_of(run.config), None
    user_id, turn_id = await db.aread(find) if has_tables(memory) else named
    if user_id is None:
        raise InvalidInput("Memory is off, because this conversation has no user.")
    may_write = not run.off_record
    return replace(anyone, user_id=user_id, thread_id=session, turn_id=turn_id, may_write=may_write)
