"""Erasing a user or a conversation. Each has a page that asks first."""

from collections.abc import Awaitable

from starlette.responses import Response

from agent_memory import ErasePending
from agent_memory.limits import checked_id

from ..visit import Visit
from .users import user_of


async def ask_about_user(visit: Visit) -> Response:
    return visit.show("erase_user", user=await user_of(visit))


async def erase_user(visit: Visit) -> Response:
    user = await user_of(visit)
    visit.form.require_confirmation()
    return visit.go("/", done=await _outcome(visit.memory.aerase_user(user.id)))


async def ask_about_thread(visit: Visit) -> Response:
    user = await user_of(visit) if visit.param("user") else None
    thread_id = checked_id(visit.param("id"), "The thread id")
    return visit.show("erase_thread", user=user, thread_id=thread_id)


async def erase_thread(visit: Visit) -> Response:
    visit.form.require_confirmation()
    user_id = visit.param("user") or None
    done = await _outcome(visit.memory.aerase_thread(visit.param("id"), user_id=user_id))
    if user_id and visit.has("user_memory"):
        return visit.go("/user/conversations", user=user_id, done=done)
    return visit.go("/threads" if visit.has("checkpointer") else "/", done=done)


async def _outcome(erasure: Awaitable[dict[str, int]]) -> str:
    try:
        return "erased" if any((await erasure).values()) else "nothing"
    except ErasePending:
        return "pending"


ROUTES = {
    "GET /user/erase": ask_about_user,
    "POST /user/erase": erase_user,
    "GET /thread/erase": ask_about_thread,
    "POST /thread/erase": erase_thread,
}
