"""One message: all that the model held when it answered, and forgetting it."""

from starlette.responses import Response

from agent_memory import StorageError
from agent_memory_user import Turn, UserMemory

from ..messages import Message, messages_of
from ..visit import Visit
from .conversations import turn_of
from .threads import readable_state
from .users import inspection, user_of

_CHECKPOINTS_AT_ONCE = 200


async def show(visit: Visit) -> Response:
    user, turn = await user_of(visit), await turn_of(visit)
    earlier, since = await _messages_around(visit, user.id, turn)
    return visit.show(
        "turn",
        user=user,
        turn=turn,
        requests=await inspection(visit).aheld(user.id, turn.id),
        recalled=[each for each in earlier if (each.role, each.name) == ("tool", "recall")],
        since=since,
    )


async def _messages_around(
    visit: Visit, user_id: str, turn: Turn
) -> tuple[list[Message], list[Message]]:
    """Those before and after the turn, as its run left the state. Only there are tools' results."""
    if not visit.has("checkpointer"):
        return [], []
    try:
        checkpoint_id = await _end_of_run(visit, turn)
    except StorageError:
        return [], []
    state = await readable_state(visit, turn.session_id, checkpoint_id)
    if state is None or state.thread.user_id not in (None, user_id):
        return [], []
    messages = messages_of(state.values.get("messages"))
    for place in reversed(range(len(messages))):
        if (messages[place].role, messages[place].text.strip()) == ("user", turn.text.strip()):
            return messages[:place], messages[place + 1 :]
    return [], []


async def _end_of_run(visit: Visit, turn: Turn) -> str | None:
    """The checkpoint before the next input. `None` if no input has come since the turn."""
    found = cursor = None
    while True:
        page = await visit.memory.checkpointer.acheckpoint_page(
            turn.session_id, limit=_CHECKPOINTS_AT_ONCE, cursor=cursor
        )
        for checkpoint in page.items:
            if checkpoint.created_at and checkpoint.created_at <= turn.at:
                return found
            if checkpoint.metadata.get("source") == "input":
                found = checkpoint.parent_id
        if (cursor := page.cursor) is None:
            return found


async def ask_to_forget(visit: Visit) -> Response:
    user, turn = await user_of(visit), await turn_of(visit)
    extents = await inspection(visit).aextents(turn.session_id, turn.id)
    (extent,) = (each for each in extents if each.user_id == user.id)
    return visit.show("turn_forget", user=user, turn=turn, extent=extent)


async def forget(visit: Visit) -> Response:
    user = await user_of(visit)
    visit.form.require_confirmation()
    await UserMemory(visit.memory, user.id).aforget(visit.param("id"))
    session_id, page = visit.param("session"), visit.window().number
    if session_id and await inspection(visit).aposition(user.id, session_id, None) is not None:
        where = {"user": user.id, "id": session_id, "page": page}
        return visit.go("/user/conversation", **where, done="forgotten")
    return visit.go("/user/conversations", user=user.id, done="forgotten")


ROUTES = {
    "GET /user/turn/held": show,
    "GET /user/turn/forget": ask_to_forget,
    "POST /user/turn/forget": forget,
}
