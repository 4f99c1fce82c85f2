"""Erasing a user or a conversation. A page first counts what is deleted, and names what stays.

A second click on a button finds nothing left, and leads to the same result as the first.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from starlette.responses import Response

from agent_memory import AgentMemoryError, ErasePending
from agent_memory.limits import checked_id

from ..visit import Visit, redirect
from .threads import thread_named
from .users import inspection, is_user, user_of

if TYPE_CHECKING:
    from agent_memory_user import Extent

_MOST_LINKS = 10


async def ask_about_user(visit: Visit) -> Response:
    user = await user_of(visit)
    try:
        # The export is the one account of a user's data that every plugin gives.
        parts = (await visit.memory.aexport_user(user.id))["plugins"]
        held = {plugin: _counts(part) for plugin, part in parts.items() if part}
    except AgentMemoryError:
        held = None  # Damaged data can still be erased.
    return visit.show("erase_user", user=user, held=held)


def _counts(part: Any) -> dict[str, int]:
    lists = part.items() if isinstance(part, Mapping) else [("", part)]
    return {name: len(records) for name, records in lists if isinstance(records, list)}


async def erase_user(visit: Visit) -> Response:
    visit.form.require_confirmation()
    try:
        if await is_user(visit, visit.param("user")):
            await visit.memory.aerase_user(visit.param("user"))
    except ErasePending:
        return visit.go("/", done="pending")
    return visit.go("/", done="erased")


async def ask_about_thread(visit: Visit) -> Response:
    thread_id = checked_id(visit.param("id"), "The thread id")
    thread = await thread_named(visit, thread_id)
    if thread and thread.user_id and not visit.param("user"):
        return redirect(visit.here(user=thread.user_id))
    user = await user_of(visit) if visit.param("user") else None
    extents = await _extents(visit)
    erased = [each for each in extents if user is None or each.user_id == user.id]
    return visit.show(
        "erase_thread",
        user=user,
        thread_id=thread_id,
        thread=thread,
        erased=erased,
        others=len(extents) - len(erased),
    )


async def _extents(visit: Visit) -> "list[Extent]":
    return await inspection(visit).aextents(visit.param("id")) if visit.has("user_memory") else []


async def erase_thread(visit: Visit) -> Response:
    visit.form.require_confirmation()
    thread_id, user_id = visit.param("id"), visit.param("user") or None
    back = "/threads" if visit.has("checkpointer") else "/"
    if user_id is None:
        # With no user, every user's conversation of this id is erased, so each must be ticked.
        thread = await thread_named(visit, thread_id)
        users = {each.user_id for each in await _extents(visit)}
        if not (thread or users):
            return visit.go(back, done="erased")
        if (thread and thread.user_id) or not all(visit.form[f"of.{quote(u)}"] for u in users):
            return redirect(visit.here(again="yes"))
    elif visit.has("user_memory"):
        back = "/user/conversations"
    try:
        erased = await visit.memory.aerase_thread(thread_id, user_id=user_id)
    except ErasePending:
        return visit.go(back, user=user_id, done="pending")
    return visit.go(back, user=user_id, done="erased", repeated=erased.repeated_in[:_MOST_LINKS])


ROUTES = {
    "GET /user/erase": ask_about_user,
    "POST /user/erase": erase_user,
    "GET /thread/erase": ask_about_thread,
    "POST /thread/erase": erase_thread,
}
