"""What this server offers beside the plugins' tools. User memory may not be installed."""

from collections.abc import Callable, Collection
from typing import Annotated, Any

from pydantic import Field

from agent_memory import AgentMemory
from agent_memory.limits import DEFAULT_BUDGET_TOKENS, MAX_BUDGET_TOKENS, MAX_QUERY_LENGTH
from agent_memory.tools import Caller, Hints

USER_MEMORY = "user_memory"


def functions(memory: AgentMemory, enabled: Collection[str]) -> list[Callable[..., Any]]:
    @Hints(read_only=True)
    async def context(
        caller: Caller,
        message: Annotated[
            str, Field(max_length=MAX_QUERY_LENGTH, description="What the user has just written.")
        ],
        budget_tokens: Annotated[
            int, Field(ge=0, le=MAX_BUDGET_TOKENS, description="The most tokens to return.")
        ] = DEFAULT_BUDGET_TOKENS,
    ) -> str:
        """Get what is known of the user that bears on their message: profile, preferences, memories
        and parts of past conversations. Call it before you answer. Empty if nothing is known.
        """
        return await memory.acontext(caller.user_id, message, budget_tokens, agent=caller.agent)

    if USER_MEMORY not in enabled:
        return [context]
    from agent_memory_user.tools import MemoryTools

    return [context, MemoryTools(memory.user_memory).correct]


async def summary(memory: AgentMemory, caller: Caller) -> str:
    """The user's report, with only the scopes that the caller's tools reach."""
    from agent_memory_user import UserMemory

    return await UserMemory(memory, caller.user_id, caller.agent).asummary(all_agents=False)
