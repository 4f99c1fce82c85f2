"""Anthropic's Messages API on loopback, for a model that binds its thinking to the prefix."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class ClaudeServer(ThreadingHTTPServer):
    """Thinks before each of its `replies`: text, or a tool call as `(name, arguments)`.

    It refuses a request in which anything before a thinking block is not what it was.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.replies = []
        self.requests = []
        self.refused = []


@contextmanager
def claude_server():
    with ClaudeServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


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


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        server.requests.append(request)
        for at, block in thoughts(request):
            if block["signature"] != _signature(request, at):
                server.refused.append(request)
                cause = f"messages.{at}.content.0: Invalid `signature` in `thinking` block"
                error = {"type": "invalid_request_error", "message": cause}
                return self._send(400, {"type": "error", "error": error})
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
        return self._send(200, answer)

    def _send(self, status, answer):
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
