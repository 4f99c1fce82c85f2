"""The checkpointer's threads: their state, checkpoints and interrupts."""

from starlette.responses import Response

from agent_memory_checkpointer import ThreadDamaged, ThreadState

from ..errors import Problem
from ..language import N_
from ..messages import messages_of
from ..paging import PAGE_SIZE
from ..visit import Visit, download
from .users import user_of


async def list_threads(visit: Visit) -> Response:
    user = await user_of(visit) if visit.param("user") else None
    page = await visit.memory.checkpointer.athread_page(
        user.id if user else None, limit=PAGE_SIZE, cursor=visit.param("cursor") or None
    )
    return visit.show("threads", user=user, page=page)


async def show(visit: Visit) -> Response:
    try:
        state = await _state(visit)
        checkpoints = await visit.memory.checkpointer.acheckpoint_page(
            visit.param("id"), namespace=None, limit=PAGE_SIZE, cursor=visit.param("cursor") or None
        )
    except ThreadDamaged as error:
        return visit.show("thread_damaged", 409, detail=str(error))
    values = dict(state.values)
    if messages := messages_of(values.get("messages")):
        del values["messages"]
    return visit.show(
        "thread",
        state=state,
        checkpoints=checkpoints,
        messages=visit.window().cut(messages[::-1]),
        values=values,
    )


async def export(visit: Visit) -> Response:
    return await download(f"thread-{visit.param('id')}", (await _state(visit)).values)


async def _state(visit: Visit) -> ThreadState:
    state: ThreadState | None = await visit.memory.checkpointer.athread_state(
        visit.param("id"), visit.param("checkpoint") or None, namespace=visit.param("namespace")
    )
    if state is None:
        raise Problem(
            404,
            N_("There is no such thread or checkpoint"),
            N_("It was deleted, pruned or has expired. Look for it under Threads."),
            visit.param("id"),
        )
    return state


ROUTES = {"GET /threads": list_threads, "GET /thread": show, "GET /thread/export": export}
