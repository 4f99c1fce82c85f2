"""A turn for a caller with no framework, who has only a session's id and messages."""

from collections.abc import Mapping, Sequence
from typing import Any

from agent_memory import InvalidInput, Transaction
from agent_memory.tools import Caller, Tool

from .. import ids, recording
from ..inputs import NewTurn
from ..messages import listed, read
from ..messages.fields import fields_of
from ..service import UserMemoryService
from ..tables import additions
from ..tables.additions import Header
from ..tables.scope import Scope
from ..tables.turns import ASSISTANT
from . import life, tool_calls
from .call import ModelCall, thread_mark
from .exchange import Exchange, reply_mark, storable
from .options import Options, agent_mark
from .replies import Reply


async def prepare(
    service: UserMemoryService,
    scope: Scope,
    session_id: str,
    messages: object,
    options: Options,
    shared: Sequence[str],
) -> Any:
    """The Responses API also takes one string for its input, and gets one back."""
    given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    exchange = Exchange(listed(given), scope.user_id)
    thread = thread_mark(session_id, options, shared)
    sent = await life.prepare(
        service, ModelCall(scope, session_id, exchange, options, shared, thread)
    )
    return sent.messages[0]["content"] if isinstance(messages, str) else sent.messages


async def record_reply(
    service: UserMemoryService, scope: Scope, session_id: str, reply: object
) -> None:
    """A reply that calls a tool is not the last. Its calls are recorded with their results."""
    items = _items_of(reply)
    messages = [read(each) for each in items]
    if any(each.role in ("user", "system") for each in messages):
        raise InvalidInput("record_reply takes what the model answered, not a user's message.")
    if any(each.calls for each in messages):
        return
    text = "\n".join(filter(None, (each.text for each in messages)))

    def find(tx: Transaction) -> tuple[Header | None, int | None]:
        erased_at = service.db.thread_erased_at(tx, session_id, scope.user_id)
        return _latest(tx, scope, session_id), erased_at

    addition, erased_at = await service.db.aread(find)
    if addition:
        mark = reply_mark(messages[-1].text, items[-1]) if items else None
        await life.record_reply(service, Reply(scope, addition, text, mark))
    elif text and erased_at is None:  # The assistant has spoken first.
        turn = NewTurn(id=ids.new(), session_id=session_id, speaker=ASSISTANT, text=storable(text))
        ready = await recording.prepare(service, scope, [turn], learn=False)
        await service.db.awrite(ready.store, scope.user_id)


async def call_tool(
    service: UserMemoryService,
    scope: Scope,
    tool: Tool | None,
    arguments: Mapping[str, Any] | str,
    session_id: str | None,
    propose_to: str | None,
) -> str:
    """A bad call gives an error for the model to read."""
    asked = (
        await service.db.aread(lambda tx: _latest(tx, scope, session_id)) if session_id else None
    )
    turn_id = asked.turn_id if asked else None
    caller = Caller(scope.user_id, scope.agent, session_id, turn_id, propose_to=propose_to)
    try:
        if tool is None:
            raise InvalidInput("Memory has no tool of that name.")
        return await tool_calls.run(tool, caller, arguments)
    except InvalidInput as error:
        return f"Error: {error}"


def _latest(tx: Transaction, scope: Scope, session_id: str) -> Header | None:
    return additions.latest(tx, scope.user_id, session_id, agent_mark(scope.agent))


def _items_of(reply: object) -> list[Any]:
    """A reply may be text, a message, a list of items or blocks, or a whole response."""
    given = fields_of(reply)
    if choices := given.get("choices"):
        return [fields_of(choices[0]).get("message")]
    if isinstance(given.get("output"), list) and "call_id" not in given:
        return list(given["output"])
    if isinstance(reply, str | list):
        kinds = {fields_of(each).get("type") for each in reply} if isinstance(reply, list) else None
        is_content = kinds is None or kinds & {"text", "tool_use", "thinking"}
        return [{"role": ASSISTANT, "content": reply}] if is_content else list(reply)
    return [reply]
