"""Who the user of a run is."""

import sys
from collections.abc import Mapping
from typing import Any

from .limits import checked_id

_STUDIO_USER = "langgraph-studio-user"


def user_id_of(config: Mapping[str, Any] | None) -> str | None:
    """The user of a run, or `None`.

    The first that is not empty: the identity that the server authenticated (unless it is
    Studio's), `configurable["user_id"]`, and the `user_id` of the run's `context=`.

    Give it a config, never a checkpoint's metadata, which a client of the server can fill.
    """
    configurable = (config or {}).get("configurable") or {}
    # LangGraph hands `context=` to savers and tools only under this private key.
    runtime = configurable.get("__pregel_runtime")
    authenticated, named = configurable.get("langgraph_auth_user_id"), configurable.get("user_id")
    if "graph_id" in configurable and not _is_running(runtime) and (caller := _server_caller()):
        # In a state update, the server lets its client write both of those keys.
        authenticated = caller
    if authenticated not in (None, "", _STUDIO_USER):
        named = authenticated
    elif named in (None, "") and (context := getattr(runtime, "context", None)) is not None:
        is_mapping = isinstance(context, Mapping)
        named = context.get("user_id") if is_mapping else getattr(context, "user_id", None)
    return None if named in (None, "") else checked_id(named)


def _is_running(runtime: object) -> bool:
    """Only a run has this attribute, and no value that came as JSON can have it."""
    return getattr(runtime, "control", None) is not None


def _server_caller() -> object:
    """Who signed in to the request that LangGraph's server is handling, if this is that server."""
    server = sys.modules.get("langgraph_api.utils")
    signed_in = server.get_auth_ctx() if server else None
    return server.get_user_id(signed_in.user) if server and signed_in else None
