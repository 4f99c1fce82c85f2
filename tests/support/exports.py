"""Conversations in the forms in which ChatGPT, Claude and Open WebUI export them.

Each takes `(id, parent's id, role, text)` for each message, and the id of the last one that
was kept. Message number n is said n minutes after `START`.
"""

from datetime import UTC, datetime, timedelta

START = datetime(2024, 3, 5, 9, 30, tzinfo=UTC)


def minute(number):
    return START + timedelta(minutes=number)


def in_a_row(*texts):
    """The user and the assistant take turns."""
    roles = ("user", "assistant")
    tree = [(f"m{n}", (n and f"m{n - 1}") or None, roles[n % 2], t) for n, t in enumerate(texts)]
    return tree, tree[-1][0]


def chatgpt(name, tree, last):
    mapping = {"root": {"id": "root", "message": None, "parent": None}}
    for number, (key, parent, role, text) in enumerate(tree):
        message = {
            "id": key,
            "author": {"role": role, "name": None, "metadata": {}},
            "create_time": minute(number).timestamp(),
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {},
            "recipient": "all",
        }
        mapping[key] = {"id": key, "message": message, "parent": parent or "root"}
    began = {"title": "A chat", "create_time": START.timestamp()}
    return {**began, "mapping": mapping, "current_node": last, "conversation_id": name}


def claude(name, tree, last):
    """It does not say which branch was kept: that is the newest."""
    messages = [
        {
            "uuid": key,
            "text": text,
            "content": [{"type": "text", "text": text, "citations": []}],
            "sender": "human" if role == "user" else role,
            "created_at": minute(number).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
            "attachments": [],
            "parent_message_uuid": parent or "00000000-0000-4000-8000-000000000000",
        }
        for number, (key, parent, role, text) in enumerate(tree)
    ]
    return {"uuid": name, "name": "A chat", "account": {"uuid": "a1"}, "chat_messages": messages}


def open_webui(name, tree, last):
    messages = {
        key: {
            "id": key,
            "parentId": parent,
            "role": role,
            "content": text,
            "timestamp": int(minute(number).timestamp()),
        }
        for number, (key, parent, role, text) in enumerate(tree)
    }
    chat = {"title": "A chat", "history": {"messages": messages, "currentId": last}}
    return {"id": name, "user_id": "a1", "chat": chat, "created_at": int(START.timestamp())}
