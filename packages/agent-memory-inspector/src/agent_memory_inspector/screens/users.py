"""The list of users, and the user whom a page is about."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from starlette.responses import Response

from ..errors import Problem
from ..language import N_
from ..visit import Visit, download

if TYPE_CHECKING:
    from agent_memory_user import Inspection, Overview


@dataclass(frozen=True)
class User:
    id: str
    overview: "Overview | None"
    """`None` without the plugin for user memory."""

    @property
    def label(self) -> str:
        return (self.overview and self.overview.name) or self.id


def inspection(visit: Visit) -> "Inspection":
    from agent_memory_user import Inspection

    return Inspection(visit.memory)


async def is_user(visit: Visit, user_id: str) -> bool:
    return await visit.memory.alist_users(user_id, limit=1) == [user_id]


async def user_of(visit: Visit) -> User:
    """The one whom the URL names. A typing error must not pass for a user with no data."""
    user_id = visit.param("user")
    if not await is_user(visit, user_id):
        raise Problem(
            404,
            N_("There is no such user"),
            N_(
                "Nothing is stored under this id, or the user was erased. "
                "Ids are case-sensitive: search for it under Users."
            ),
            user_id,
        )
    return (await _described(visit, [user_id]))[0]


async def _described(visit: Visit, ids: Sequence[str]) -> list[User]:
    if not visit.has("user_memory"):
        return [User(user_id, None) for user_id in ids]
    return [User(each.user_id, each) for each in await inspection(visit).aoverviews(ids)]


async def list_users(visit: Visit) -> Response:
    window, proposals = visit.window(), 0
    if visit.phrase:
        page = window.cut(await _found(visit, window.end))
    else:
        page = window.page(await visit.memory.alist_users(limit=window.limit, offset=window.offset))
        if visit.has("user_memory"):
            proposals = len(await inspection(visit).aproposals())
    users = await _described(visit, page.items)
    return visit.show("users", page=page, users=users, proposals=proposals)


async def _found(visit: Visit, most: int) -> list[str]:
    """The user with that very id, and then those whose id or name holds the text."""
    text = visit.param("q").strip()
    finder = inspection(visit) if visit.has("user_memory") else visit.memory
    found = await finder.afind_users(text, limit=most)
    return list(dict.fromkeys([text, *found])) if found and await is_user(visit, text) else found


async def export(visit: Visit) -> Response:
    user = await user_of(visit)
    return await download(f"user-{user.id}", await visit.memory.aexport_user(user.id))


ROUTES = {"GET /": list_users, "GET /user/export": export}
