"""A user's conversations, with what the model was sent at each turn and what was learned."""

from starlette.responses import Response

from agent_memory_user import Turn, UserMemory

from ..errors import Problem
from ..language import N_
from ..paging import page_of
from ..visit import Visit, redirect
from .threads import thread_named
from .users import inspection, user_of


async def list_conversations(visit: Visit) -> Response:
    user, window = await user_of(visit), visit.window()
    theirs, looking = UserMemory(visit.memory, user.id), inspection(visit)
    if visit.phrase:
        hits = await window.found(
            lambda most: looking.afind_turns(user.id, visit.param("q"), limit=most),
            lambda most: looking.asimilar_turns(user.id, visit.param("q"), limit=most),
            lambda turn: turn.id,
        )
        return visit.show("conversations", user=user, page=hits)
    page = window.page(await theirs.asessions(limit=window.limit, offset=window.offset))
    first_lines = await looking.afirst_lines({each.session_id: user.id for each in page.items})
    return visit.show("conversations", user=user, page=page, first_lines=first_lines)


async def show(visit: Visit) -> Response:
    user, session_id, window = await user_of(visit), visit.param("id"), visit.window()
    found = await inspection(visit).aconversation(
        user.id, session_id, limit=window.limit, offset=window.offset
    )
    if not found and window.number == 1:
        raise _gone()
    learned = [entry.id for record in found for entry in record.learned]
    thread = await thread_named(visit, session_id)
    return visit.show(
        "conversation",
        user=user,
        session_id=session_id,
        page=window.page(found),
        corrections=await inspection(visit).acorrections(user.id, learned),
        has_thread=thread and thread.user_id in (None, user.id),
    )


async def turn_of(visit: Visit) -> Turn:
    """The one that the URL names."""
    for turn in await inspection(visit).aturns(visit.param("user"), [visit.param("id")]):
        return turn
    raise _gone()


async def go_to_turn(visit: Visit) -> Response:
    turn = await turn_of(visit)
    return await _go_to(visit, turn.session_id, turn.id)


async def go_to_end(visit: Visit) -> Response:
    return await _go_to(visit, visit.param("id"), None)


async def _go_to(visit: Visit, session_id: str, turn_id: str | None) -> Response:
    user_id = visit.param("user")
    if (offset := await inspection(visit).aposition(user_id, session_id, turn_id)) is None:
        raise _gone()
    place = {"user": user_id, "id": session_id, "page": page_of(offset), "q": visit.param("q")}
    return redirect(f"{visit.url('/user/conversation', **place)}#turn-{offset + 1}")


def _gone() -> Problem:
    return Problem(
        404,
        N_("That conversation is not here"),
        N_("It was erased, has expired, or was never recorded. The user's page lists the others."),
    )


ROUTES = {
    "GET /user/conversations": list_conversations,
    "GET /user/conversation": show,
    "GET /user/conversation/end": go_to_end,
    "GET /user/turn": go_to_turn,
}
