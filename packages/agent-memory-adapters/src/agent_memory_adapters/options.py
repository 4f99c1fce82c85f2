"""What both adapters can be told."""

from collections.abc import Sequence
from typing import TypedDict

from agent_memory import InvalidInput


class Options(TypedDict, total=False):
    """Those of `UserMemory.prepare`."""

    budget_tokens: int
    learn: bool
    record: bool
    history: bool
    shared: Sequence[str]
    record_results: Sequence[str]


def check(first: object, kind: type, options: Options) -> None:
    """A mistake shows where the adapter is made, and not in the middle of a run."""
    if not isinstance(first, kind):
        raise InvalidInput(
            f"The first argument must be of the class {kind.__name__}, not {type(first).__name__}."
        )
    known = Options.__annotations__
    if unknown := [name for name in options if name not in known]:
        raise InvalidInput(f"Unknown option {unknown[0]!r}. Those of prepare: {', '.join(known)}.")


def proposed_to(options: Options, propose: bool) -> str | None:
    """Proposals go to the first shared id."""
    if not propose:
        return None
    if not (shared := options.get("shared")):
        raise InvalidInput("propose=True needs an id in shared, to which the proposals go.")
    return shared if isinstance(shared, str) else shared[0]
