"""A user's conversations, with what the model was sent at each turn and what was learned."""

from starlette.responses import Response

from agent_memory import StorageError
from agent_memory_user import UserMemory

from ..errors import Problem
from ..language import N_
from ..paging import page_of
from ..visit import Visit, redirect
from .users import inspection, user_of

_DEEPEST_SEARCH = 1000


async def list_conversations(visit: Visit) -> Response:
    user, window = await user_of(visit), visit.window()
    theirs = UserMemory(visit.memory, user.id)
    if query := visit.param("q").strip():
        turns = await theirs.asearch_history(query, min(window.end, _DEEPEST_SEARCH))
        return visit.show("conversations", user=user, page=window.cut(turns), query=query)
    sessions = await theirs.asessions(limit=window.limit, offset=window.offset)
    return visit.show("conversations", user=user, page=window.page(sessions), query="")


async def show(visit: Visit) -> Response:
    user, session_id, window = await user_of(visit), visit.param("id"), visit.window()
    found = await inspection(visit).aconversation(
        user.id, session_id, limit=window.limit, offset=window.offset
    )
    if not found and window.number == 1:
        raise _gone()
    return visit.show(
        "conversation",
        user=user,
        session_id=session_id,
        page=window.page(found),
        has_thread=visit.has("checkpointer") and await _is_thread(visit, session_id),
    )


async def _is_thread(visit: Visit, session_id: str) -> bool:
    try:
        return bool((await visit.memory.checkpointer.acheckpoint_page(session_id, limit=1)).items)
    except StorageError:
        return True  # It is damaged, which its own page explains.


async def go_to_turn(visit: Visit) -> Response:
    user_id, looking = visit.param("user"), inspection(visit)
    for turn in await looking.aturns(user_id, [visit.param("id")]):
        if (offset := await looking.aposition(user_id, turn.session_id, turn.id)) is not None:
            place = {"user": user_id, "id": turn.session_id, "page": page_of(offset)}
            return redirect(f"{visit.url('/user/conversation', **place)}#turn-{offset + 1}")
    raise _gone()


def _gone() -> Problem:
    return Problem(
        404,
        N_("That conversation is not here"),
        N_("It was erased, has expired, or was never recorded. The user's page lists the others."),
    )


ROUTES = {
    "GET /user/conversations": list_conversations,
    "GET /user/conversation": show,
    "GET /user/turn": go_to_turn,
}
