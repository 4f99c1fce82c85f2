"""The option `shared`: a list of ids, or a function from a run's config to one."""

from collections.abc import Callable, Iterable
from typing import Any

from langchain_core.runnables import RunnableConfig

from agent_memory import user_id_of

from ..turn.options import shared_ids

Shared = Iterable[str] | Callable[[RunnableConfig], Iterable[str] | str | None]


def checked_shared(shared: Shared) -> Shared:
    return shared if callable(shared) else shared_ids(shared)


def shared_with(shared: Shared, config: Any, user_id: str) -> list[str]:
    """Whose memories this user is shown too. The run may be that of staff, on their behalf."""
    if not callable(shared):
        return shared_ids(shared, user_id)
    if user_id_of(config) != user_id:
        theirs = {"user_id": user_id, "langgraph_auth_user_id": user_id}
        config = {**config, "configurable": {**config["configurable"], **theirs}}
    return shared_ids(shared(config), user_id)
