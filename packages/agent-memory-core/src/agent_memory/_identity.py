"""Who the user of a run is."""

from collections.abc import Mapping
from typing import Any

from .limits import checked_id

_STUDIO_USER = "langgraph-studio-user"


def user_id_of(config: Mapping[str, Any] | None) -> str | None:
    """The user of a run, or `None`.

    The first that is not empty: the identity that the server authenticated (unless it is
    Studio's), `configurable["user_id"]`, and the `user_id` of the run's `context=`.
    """
    configurable = (config or {}).get("configurable") or {}
    authenticated = configurable.get("langgraph_auth_user_id")
    # LangGraph hands `context=` to savers and tools only under this private key.
    context = getattr(configurable.get("__pregel_runtime"), "context", None)
    for candidate in (
        None if authenticated == _STUDIO_USER else authenticated,
        configurable.get("user_id"),
        context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", ""),
    ):
        if candidate is not None and candidate != "":
            return checked_id(candidate)
    return None
