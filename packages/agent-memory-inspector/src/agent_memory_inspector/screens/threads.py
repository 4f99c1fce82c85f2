"""The checkpointer's threads: their state, checkpoints, interrupts and errors."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from starlette.responses import Response

from agent_memory import StorageError

from ..errors import Problem
from ..language import N_
from ..messages import messages_of
from ..paging import DEEPEST_SEARCH, PAGE_SIZE
from ..visit import Visit, download
from .users import inspection, user_of

if TYPE_CHECKING:
    from agent_memory_checkpointer import ThreadInfo, ThreadState


async def list_threads(visit: Visit) -> Response:
    saver, user = visit.memory.checkpointer, await user_of(visit) if visit.param("user") else None
    owner, status = user.id if user else None, visit.param("status")
    if user or status:
        stopped = await saver.astopped_threads(owner)
    else:
        stopped = await visit.kept.get("stopped threads", saver.astopped_threads)
    page: Any
    if visit.phrase or status:
        window = visit.window()
        among = {"waiting": stopped.waiting, "failed": stopped.failed}.get(status)
        most = min(window.end, DEEPEST_SEARCH)
        page = window.cut(
            await saver.afind_threads(visit.param("q"), owner, among=among, limit=most)
        )
    else:
        cursor = visit.param("cursor") or None
        page = await saver.athread_page(owner, limit=PAGE_SIZE, cursor=cursor)
    marks = await saver.astopped_threads(among=[thread.thread_id for thread in page.items])
    return visit.show(
        "threads",
        user=user,
        page=page,
        stopped=stopped,
        waiting=marks.waiting,
        states={id_: await readable_state(visit, id_) for id_ in marks.waiting | marks.failed},
        first_lines=await _first_lines(visit, page.items),
    )


async def _first_lines(visit: Visit, threads: "Sequence[ThreadInfo]") -> dict[str, str]:
    if not visit.has("user_memory"):
        return {}
    owners = {thread.thread_id: thread.user_id for thread in threads if thread.user_id}
    return await inspection(visit).afirst_lines(owners)


async def show(visit: Visit) -> Response:
    from agent_memory_checkpointer import ThreadDamaged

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
        is_paused=await _is_paused(visit, state),
        checkpoints=checkpoints,
        messages=visit.window().cut(messages[::-1]),
        values=values,
        recorded=bool(await _first_lines(visit, [state.thread])),
    )


async def _is_paused(visit: Visit, state: "ThreadState") -> bool:
    """Whether the page shows a thread that waits, with no interrupt or error to say why."""
    if state.interrupts or state.errors or visit.param("checkpoint"):
        return False
    stopped = await visit.memory.checkpointer.astopped_threads(among=[state.thread.thread_id])
    return bool(stopped.waiting)


async def export(visit: Visit) -> Response:
    return await download(f"thread-{visit.param('id')}", (await _state(visit)).values)


async def _state(visit: Visit) -> "ThreadState":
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


async def readable_state(
    visit: Visit, thread_id: str, checkpoint_id: str | None = None
) -> "ThreadState | None":
    """`None` also for a damaged thread, which its own page explains."""
    try:
        state: ThreadState | None = await visit.memory.checkpointer.athread_state(
            thread_id, checkpoint_id
        )
    except StorageError:
        return None
    return state


async def thread_named(visit: Visit, thread_id: str) -> "ThreadInfo | None":
    """The thread with that id, whoever's it is, even if it is damaged."""
    if not visit.has("checkpointer"):
        return None
    found: list[ThreadInfo] = await visit.memory.checkpointer.afind_threads(among=[thread_id])
    return next(iter(found), None)


ROUTES = {"GET /threads": list_threads, "GET /thread": show, "GET /thread/export": export}
