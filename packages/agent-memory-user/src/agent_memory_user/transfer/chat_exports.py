"""The conversations in the exports of ChatGPT, Claude and Open WebUI, as ordinary messages."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from .. import ids
from .kinds import Kind

Record = Mapping[str, Any]

_NAMED_THING = re.compile(r'\ue200\w*entity\ue202\["[^"\ue200]*", ?"([^"\ue200]*)"')
_CITATION = re.compile("\ue200[^\ue200\ue201]*\ue201|【[^【】†]*†[^【】]*】|[\ue203-\ue206]")
_DETAILS = re.compile(r'<details type="(?:reasoning|tool_calls|code_interpreter)"')


class Conversation(NamedTuple):
    id: str
    messages: list[Record]


def account_of(record: object) -> str | None:
    """Whose it is. The export of a team or of a whole server holds several people's."""
    match record:
        case {"account": {"uuid": str(account)}} | {"user_id": str(account)}:
            return account
    return None


def _branch(nodes: Mapping[Any, Record], last: Any, parent: str, time: str) -> list[Record]:
    """The nodes that lead to `last`, first one first. With no `last`, to the newest."""
    if last not in nodes and nodes:
        leaves = nodes.keys() - {node.get(parent) for node in nodes.values()}
        made = {key: (node.get("message") or node).get(time) for key, node in nodes.items()}
        last = max(reversed(made), key=lambda key: (key in leaves, bool(made[key]), made[key] or 0))
    branch: dict[Any, Record] = {}
    while last in nodes and last not in branch:
        branch[last] = nodes[last]
        last = nodes[last].get(parent)
    return list(reversed(branch.values()))


def _chatgpt(record: Record) -> Conversation:
    session_id = record.get("conversation_id") or record.get("id")
    kept = _branch(record["mapping"], record.get("current_node"), "parent", "create_time")
    if record.get("is_do_not_remember"):
        kept = []
    messages = [node["message"] for node in kept if node.get("message")]
    return _conversation(session_id, record.get("create_time"), _chatgpt_messages(messages))


def _chatgpt_messages(messages: list[Record]) -> Iterator[Record]:
    call_id = None
    for message in messages:
        role, content = message["author"]["role"], message.get("content") or {}
        kind, tool = content.get("content_type", "text"), message.get("recipient") or "all"
        parts = content.get("parts") or [content.get("text") or ""]
        # A part is text, an image, or what was said aloud.
        texts = (part if isinstance(part, str) else (part or {}).get("text") for part in parts)
        text = "\n".join(filter(None, texts))
        hidden = (message.get("metadata") or {}).get("is_visually_hidden_from_conversation")
        if role == "tool":
            status = "error" if kind == "system_error" else "success"
            yield {"role": role, "content": text, "tool_call_id": call_id, "status": status}
        elif role == "assistant" and tool != "all":
            call_id = message.get("id")
            yield {"role": role, "tool_calls": [{"id": call_id, "name": tool, "arguments": text}]}
        elif kind in ("text", "multimodal_text") and not hidden:
            text = _CITATION.sub("", _NAMED_THING.sub("\\1\ue200", text))
            said_at = message.get("create_time")
            yield {"role": role, "content": text, "id": message.get("id"), "at": said_at}


def _claude(record: Record) -> Conversation:
    kept = record["chat_messages"]
    if any(message.get("parent_message_uuid") for message in kept):  # Older exports have none.
        nodes, last = {each["uuid"]: each for each in kept}, record.get("current_leaf_message_uuid")
        kept = _branch(nodes, last, "parent_message_uuid", "created_at")
    messages = (
        {
            "role": message["sender"],
            # Where there are blocks, `text` has the reasoning in it too.
            "content": message.get("content") or message.get("text"),
            "id": message.get("uuid"),
            "at": message.get("created_at"),
        }
        for message in kept
    )
    return _conversation(record.get("uuid"), record.get("created_at"), messages)


def _open_webui(record: Record) -> Conversation:
    chat = record.get("chat", record)
    history, kept = chat.get("history") or {}, chat.get("messages") or []
    if history.get("messages"):
        kept = _branch(history["messages"], history.get("currentId"), "parentId", "timestamp")
    began = record.get("created_at") or chat.get("timestamp")
    return _conversation(record.get("id"), began, _open_webui_messages(kept))


def _open_webui_messages(messages: list[Record]) -> Iterator[Record]:
    for message in messages:
        content, output = message.get("content"), message.get("output") or []
        yield from (item for item in output if item.get("type") != "message")
        if said := [item for item in output if item.get("type") == "message"]:
            content = [block for item in said for block in item["content"]]
        elif message["role"] == "assistant" and isinstance(content, str):
            first, *rest = _DETAILS.split(content)
            content = first + "".join(part.partition("</details>")[2] for part in rest)
        said_at = message.get("timestamp")
        yield {"role": message["role"], "content": content, "id": message.get("id"), "at": said_at}


def _conversation(session_id: Any, began: Any, messages: Iterator[Record]) -> Conversation:
    """A message with no time has that of the one before it."""
    timed: list[Record] = []
    for message in messages:
        began = message.get("at") or began
        timed.append({**message, "at": began})
    return Conversation(session_id or ids.derived(repr(timed[:1])), timed)


READERS: dict[Kind | None, Callable[[Record], Conversation]] = {
    Kind.CHATGPT: _chatgpt,
    Kind.CLAUDE: _claude,
    Kind.OPEN_WEBUI: _open_webui,
}
