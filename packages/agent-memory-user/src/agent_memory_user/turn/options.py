"""What the middleware, `with_memory` and `prepare` can be told."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from agent_memory import InvalidInput
from agent_memory.limits import DEFAULT_BUDGET_TOKENS, checked_id

from ..inputs import checked_agent
from ..tables.additions import fingerprint

MOST_SHARED = 100


@dataclass
class Options:
    budget_tokens: int = DEFAULT_BUDGET_TOKENS
    learn: bool = True
    record: bool = True
    history: bool = True
    agent: str | None = None
    record_results: Collection[str] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.budget_tokens, int) or self.budget_tokens < 0:
            raise InvalidInput("budget_tokens must be a whole number, 0 or more.")
        checked_agent(self.agent)
        self.record_results = _names(self.record_results, "record_results")

    @property
    def mark(self) -> str:
        """Agents with the same mark are sent the same additions."""
        return agent_mark(self.agent) + fingerprint(f"{self.budget_tokens} {self.history}")


def agent_mark(agent: str | None) -> str:
    return fingerprint(agent or "") + "."


def shared_ids(given: object, user_id: str | None = None) -> list[str]:
    """The ids whose memories this user is shown too, in the order in which they were given."""
    found = [each for each in _names(given, "shared") if each != user_id]
    if len(found) > MOST_SHARED:
        raise InvalidInput(f"shared has {len(found):,} ids; the limit is {MOST_SHARED}.")
    return found


def _names(given: object, what: str) -> list[str]:
    listed = [given] if isinstance(given, str) else [] if given is None else given
    if not isinstance(listed, Iterable):
        raise InvalidInput(f"{what} must be a list, not {type(given).__name__}.")
    return list(dict.fromkeys(checked_id(each, f"An entry of {what}") for each in listed))
