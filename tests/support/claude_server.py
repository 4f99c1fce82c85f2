"""Anthropic's Messages API on loopback, for a model that binds its thinking to the prefix."""

import hashlib
import json

from tests.support.loopback import Handler, Loopback


class ClaudeServer(Loopback):
    """Thinks before each of its `replies`: text, or a tool call as `(name, arguments)`.

    It refuses a request in which anything before a thinking block is not what it was.
    """

    def __init__(self):
        super().__init__(_Handler)
        self.replies = []
        self.refused = []


def claude_server():
    return ClaudeServer().running()


def thoughts(request):
    """Each thinking block, with the place of its message."""
    return [
        (at, block)
        for at, message in enumerate(request["messages"])
        for block in _blocks(message["content"])
        if block["type"] == "thinking"
    ]


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _signature(request, at):
    before = [(each["role"], _blocks(each["content"])) for each in request["messages"][:at]]
    prefix = json.dumps([request.get("system"), request.get("tools"), before], sort_keys=True)
    return hashlib.sha256(prefix.encode()).hexdigest()


class _Handler(Handler):
    def do_POST(self):
        server = self.server
        request = self.body()
        server.requests.append(request)
        for at, block in thoughts(request):
            if block["signature"] != _signature(request, at):
                server.refused.append(request)
                cause = f"messages.{at}.content.0: Invalid `signature` in `thinking` block"
                error = {"type": "invalid_request_error", "message": cause}
                return self.send(400, json.dumps({"type": "error", "error": error}))
        reply, number = server.replies.pop(0) if server.replies else "OK.", len(server.requests)
        signature = _signature(request, len(request["messages"]))
        thought = {"type": "thinking", "thinking": "Let me see.", "signature": signature}
        if isinstance(reply, str):
            said, stop = {"type": "text", "text": reply}, "end_turn"
        else:
            name, arguments = reply
            said = {"type": "tool_use", "id": f"toolu_{number}", "name": name, "input": arguments}
            stop = "tool_use"
        head = {"id": f"msg_{number}", "type": "message", "role": "assistant"}
        rest = {"stop_reason": stop, "usage": {"input_tokens": 1, "output_tokens": 1}}
        answer = {**head, "model": request["model"], "content": [thought, said], **rest}
        return self.send(200, json.dumps(answer))
