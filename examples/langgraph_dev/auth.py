"""Who may do what on the server. Callers send a key from `agent-memory keys create`."""

from database import memory
from langgraph_sdk import Auth

from agent_memory.http import ApiKeys
from agent_memory_checkpointer import NotYourThread
from agent_memory_store import user_namespace

auth = Auth()
keys = ApiKeys(memory)


async def key_in(authorization):
    """The key in an Authorization header, if it is valid. Put your own sign-in here."""
    scheme, _, secret = (authorization or "").partition(" ")
    return await keys.averify(secret.strip()) if scheme.lower() == "bearer" else None


@auth.authenticate
async def authenticate(authorization: str | None):
    if (key := await key_in(authorization)) is None:
        raise Auth.exceptions.HTTPException(401, "Send a key as Authorization: Bearer KEY")
    return {"identity": key.user_id}


@auth.on
async def refuse_the_rest(ctx, value):
    return False


@auth.on.assistants
async def read_assistants(ctx, value):
    return ctx.action in ("read", "search")


@auth.on.threads
async def own_threads(ctx, value):
    """The server reads state and history from the checkpointer with no user, so check here."""
    owner = {"owner": ctx.user.identity}
    if ctx.action in ("create", "create_run") and value.get("thread_id"):
        await refuse_if_anothers(value["thread_id"], ctx.user.identity)
    if ctx.action in ("create", "create_run", "update"):
        value.setdefault("metadata", {}).update(owner)
    return owner


async def refuse_if_anothers(thread_id, user_id):
    """The file may hold a thread that the server's list lacks. Creating it must not take it."""
    config = {"configurable": {"thread_id": str(thread_id), "user_id": user_id}}
    try:
        await memory.checkpointer.aget_tuple(config)
    except NotYourThread:
        raise Auth.exceptions.HTTPException(403, "This thread is another user's") from None


@auth.on.store
async def own_items(ctx, value):
    own = user_namespace(ctx.user.identity)
    return tuple(value.get("namespace") or ())[: len(own)] == own
