"""What users' agents have proposed for shared memory."""

from starlette.responses import Response

from agent_memory_user import UserMemory

from ..visit import Visit
from .users import inspection


async def list_proposals(visit: Visit) -> Response:
    waiting = await inspection(visit).aproposals()
    found = [
        each
        for each in waiting
        if visit.phrase.is_in(f"{each.content}\0{each.user_id}\0{each.shared_id}")
    ]
    return visit.show("proposals", page=visit.window().cut(found))


async def decide(visit: Visit) -> Response:
    shared, wanted = UserMemory(visit.memory, visit.form["to"]), visit.form["id"]
    if wanted not in [entry.id for entry in await shared.aproposals()]:
        done = "decided"
    elif visit.form["accept"] == "yes":
        await shared.aaccept(wanted)
        done = "accepted"
    else:
        await shared.aforget(wanted)
        done = "refused"
    return visit.go("/proposals", q=visit.param("q"), done=done)


ROUTES = {"GET /proposals": list_proposals, "POST /proposals": decide}
