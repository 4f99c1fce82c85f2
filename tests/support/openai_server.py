"""A chat-completions server on loopback, in OpenAI's wire format, that answers from a script."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "test-key"


class OpenAIServer(ThreadingHTTPServer):
    """Gives its `replies` in order, then "OK.", and keeps the body of each request.

    A reply is text, a tool call as `(name, arguments)`, or an HTTP status to fail with.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.replies = []
        self.requests = []

    @property
    def env(self):
        """The variables that point OpenAI's client here."""
        url = f"http://127.0.0.1:{self.server_port}/v1"
        return {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY, "NO_PROXY": "127.0.0.1"}


@contextmanager
def openai_server():
    with OpenAIServer() as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.headers["Authorization"] != f"Bearer {KEY}":
            return self._fail(401, "Incorrect API key provided.")
        self.server.requests.append(request)
        reply = self.server.replies.pop(0) if self.server.replies else "OK."
        if isinstance(reply, int):
            return self._fail(reply, "The script says to fail.")
        head = {"id": f"chat-{len(self.server.requests)}", "created": 0, "model": request["model"]}
        if isinstance(reply, str):
            message, finish = {"role": "assistant", "content": reply}, "stop"
            deltas = [{"role": "assistant"}, *({"content": letter} for letter in reply)]
        else:
            function = {"name": reply[0], "arguments": json.dumps(reply[1])}
            call = {
                "index": 0,
                "id": f"call-{head['id']}",
                "type": "function",
                "function": function,
            }
            message, finish = {"role": "assistant", "tool_calls": [call]}, "tool_calls"
            deltas = [message]
        if not request.get("stream"):
            choice = {"index": 0, "message": message, "finish_reason": finish}
            body = {**head, "object": "chat.completion", "choices": [choice]}
            return self._send(200, "application/json", json.dumps(body))
        choices = [{"index": 0, "delta": delta} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": finish})
        chunks = [{**head, "object": "chat.completion.chunk", "choices": [c]} for c in choices]
        events = [*map(json.dumps, chunks), "[DONE]"]
        return self._send(200, "text/event-stream", "".join(f"data: {e}\n\n" for e in events))

    def _fail(self, status, message):
        self._send(status, "application/json", json.dumps({"error": {"message": message}}))

    def _send(self, status, content_type, text):
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass
