"""What `MemoryMiddleware` and `with_memory` can be told."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig

from agent_memory import InvalidInput, user_id_of
from agent_memory.limits import checked_id

from ..inputs import checked_agent
from ..tables.additions import fingerprint
from .run import Run

Shared = Iterable[str] | Callable[[RunnableConfig], Iterable[str] | str | None]

TASK = "task"
"""How the place of an addition begins when a tool called the agent."""

_MOST_SHARED = 100


@dataclass
class Options:
    budget_tokens: int = 800
    learn: bool = True
    record: bool = True
    history: bool = True
    agent: str | None = None
    shared: Shared = ()

    def __post_init__(self) -> None:
        if not isinstance(self.budget_tokens, int) or self.budget_tokens < 0:
            raise InvalidInput("budget_tokens must be a whole number, 0 or more.")
        checked_agent(self.agent)
        if not callable(self.shared):
            self.shared = _shared_ids(self.shared)

    def seed(self, run: Run) -> str:
        """How the places of its additions begin. Agents with the same options share theirs."""
        options = self.agent, self.budget_tokens, self.history, self.record
        return TASK * run.in_a_tool + fingerprint(repr((run.session_id, *options)))

    def shared_with(self, run: Run, user_id: str) -> list[str]:
        """Whose memories this user is shown too. The run may be that of staff, on their behalf."""
        if not callable(self.shared):
            return [each for each in self.shared if each != user_id]
        config: Any = run.config
        if user_id_of(config) != user_id:
            theirs = {"user_id": user_id, "langgraph_auth_user_id": user_id}
            config = {**config, "configurable": {**config["configurable"], **theirs}}
        return [each for each in _shared_ids(self.shared(config)) if each != user_id]


def _shared_ids(given: object) -> list[str]:
    listed = [given] if isinstance(given, str) else [] if given is None else given
    if not isinstance(listed, Iterable):
        raise InvalidInput(f"shared must be a list of ids, not {type(given).__name__}.")
    found = sorted({checked_id(each, "An id in shared") for each in listed})
    if len(found) > _MOST_SHARED:
        raise InvalidInput(f"shared has {len(found):,} ids; the limit is {_MOST_SHARED}.")
    return found
