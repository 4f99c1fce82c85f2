"""A user's memories: the list, and one with its versions and sources."""

from collections.abc import Callable
from datetime import datetime
from typing import Any

from starlette.responses import Response

from agent_memory import InvalidInput, clock
from agent_memory_user import Correction, MemoryEntry, UserMemory

from ..errors import Problem
from ..forms import Form
from ..language import N_
from ..paging import Page
from ..rendering import as_json
from ..visit import Visit
from .users import User, inspection, user_of

_SCOPE = "agent:"
"""Before the name in the filter, so that general memory, whose name is empty, can be chosen."""

_READERS: dict[str, Callable[[Form, str], Any]] = {
    "content": lambda form, name: form[name].strip(),
    "category": lambda form, name: form[name].strip(),
    "importance": Form.number,
    "tags": Form.words,
    "metadata": Form.json_object,
    "expires_at": lambda form, name: form[name] or None,
}
_OVER_THE_LIMIT = N_(
    "The user is at their limit of memories, and all of those matter more. "
    "Give this one a higher importance, or forget another."
)
_BLANK = dict.fromkeys(_READERS, "") | {"category": "fact", "importance": "0.5", "agent": ""}


async def list_memories(visit: Visit) -> Response:
    user, looking, window = await user_of(visit), inspection(visit), visit.window()
    scope = visit.param("scope")
    found = await looking.amemories(
        user.id,
        visit.param("q"),
        category=visit.param("category") or None,
        agent=scope.removeprefix(_SCOPE) if scope else None,
        ended=bool(visit.param("ended")),
        limit=window.limit,
        offset=window.offset,
    )
    return visit.show(
        "memories",
        user=user,
        page=window.page(found),
        categories=await looking.acategories(user.id),
        agents=await looking.aagents(user.id),
        corrections=await looking.acorrections(user.id, [entry.id for entry in found]),
    )


async def new_memory(visit: Visit, error: InvalidInput | None = None) -> Response:
    return visit.show_form("memory_new", error, user=await user_of(visit), fields=_BLANK)


async def add(visit: Visit) -> Response:
    user, form = await user_of(visit), Form(_BLANK | visit.form)
    began, before = clock.now(), user.overview.memories if user.overview else 0
    try:
        theirs = UserMemory(visit.memory, user.id, form["agent"].strip() or None)
        given = {name: read(form, name) for name, read in _READERS.items()}
        if (entry := await theirs.aget(await theirs.aremember(**given))) is None:
            raise InvalidInput(_OVER_THE_LIMIT)
    except InvalidInput as error:
        return await new_memory(visit, error)
    if entry.created_at < began:
        return visit.go("/user/memory", user=user.id, id=entry.id, done="repeat")
    if entry.expires_at and entry.expires_at <= clock.now():
        return visit.go("/user/memory", user=user.id, id=entry.id, done="expired")
    (after,) = await inspection(visit).aoverviews([user.id])
    done = "added" if after.memories > before else "crowded"
    return visit.go("/user/memories", user=user.id, done=done)


async def show(visit: Visit, error: InvalidInput | None = None) -> Response:
    user, entry = await _named(visit)
    versions = await UserMemory(visit.memory, user.id).aversions(entry.id)
    said_in = visit.window("source_page").cut(await inspection(visit).asources(user.id, entry.id))
    by_turn = {source.turn_id: source for source in said_in.items if source.turn_id}
    turns = await inspection(visit).aturns(user.id, by_turn)
    return visit.show_form(
        "memory",
        error,
        user=user,
        entry=entry,
        fields=_fields(entry),
        corrections=await _corrections(visit, user, entry),
        versions=visit.window().cut(versions[::-1]),
        sources=Page([(by_turn[turn.id], turn) for turn in turns], said_in.number, said_in.more),
    )


async def update(visit: Visit) -> Response:
    (user, entry), form = await _named(visit), visit.form
    try:
        changes = {name: read(form, name) for name, read in _READERS.items() if form.changed(name)}
        if "metadata" in changes:
            changes["metadata"] = form.merged("metadata", entry.metadata)
        if changes:
            await UserMemory(visit.memory, user.id).aupdate(entry.id, **changes)
    except InvalidInput as error:
        return await show(visit, error)
    return visit.go(
        "/user/memory", user=user.id, id=entry.id, done="saved" if changes else "unchanged"
    )


async def ask_to_forget(visit: Visit) -> Response:
    user, entry = await _named(visit)
    wordings = len(await _corrections(visit, user, entry))
    versions = await UserMemory(visit.memory, user.id).aversions(entry.id)
    said_in = [source.turn_id for source in await inspection(visit).asources(user.id, entry.id)]
    return visit.show(
        "memory_forget",
        user=user,
        entry=entry,
        wordings=wordings,
        versions=len(versions) - wordings - 1,
        said_in=len(await inspection(visit).aturns(user.id, filter(None, said_in))),
    )


async def forget(visit: Visit) -> Response:
    """A second click finds it gone, and leads to the same page."""
    user = await user_of(visit)
    visit.form.require_confirmation()
    await UserMemory(visit.memory, user.id).aforget(visit.param("id"))
    return visit.go("/user/memories", user=user.id, done="forgotten")


async def _corrections(visit: Visit, user: User, entry: MemoryEntry) -> list[Correction]:
    return (await inspection(visit).acorrections(user.id, [entry.id])).get(entry.id, [])


async def _named(visit: Visit) -> tuple[User, MemoryEntry]:
    user = await user_of(visit)
    if entry := await UserMemory(visit.memory, user.id).aget(visit.param("id")):
        return user, entry
    raise Problem(
        404,
        N_("There is no such memory"),
        N_("It was forgotten, or it expired. The user's page lists the others."),
    )


def _fields(entry: MemoryEntry) -> dict[str, str]:
    return {
        "content": entry.content,
        "category": entry.category,
        "importance": f"{entry.importance:g}",
        "tags": ", ".join(entry.tags),
        "metadata": as_json(entry.metadata) if entry.metadata else "",
        "expires_at": _to_the_minute(entry.expires_at),
    }


def _to_the_minute(moment: datetime | None) -> str:
    return moment.isoformat()[:16] if moment else ""


ROUTES = {
    "GET /user/memories": list_memories,
    "GET /user/memories/new": new_memory,
    "POST /user/memories/new": add,
    "GET /user/memory": show,
    "POST /user/memory": update,
    "GET /user/memory/forget": ask_to_forget,
    "POST /user/memory/forget": forget,
}
