"""A chat-completions server on loopback, in OpenAI's wire format, that answers from a script."""

import json

from tests.support.loopback import Handler, Loopback

KEY = "test-key"


class OpenAIServer(Loopback):
    """Gives its `replies` in order, then "OK.", and keeps the body of each request.

    A reply is text, a tool call as `(name, arguments)`, or an HTTP status to fail with.
    """

    def __init__(self):
        super().__init__(_Handler)
        self.replies = []

    @property
    def env(self):
        """The variables that point OpenAI's client here."""
        url = f"{self.url}/v1"
        return {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": KEY, "NO_PROXY": "127.0.0.1"}


def openai_server():
    return OpenAIServer().running()


class _Handler(Handler):
    def do_POST(self):
        request = self.body()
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
            return self.send(200, json.dumps(body))
        choices = [{"index": 0, "delta": delta} for delta in deltas]
        choices.append({"index": 0, "delta": {}, "finish_reason": finish})
        chunks = [{**head, "object": "chat.completion.chunk", "choices": [c]} for c in choices]
        events = [*map(json.dumps, chunks), "[DONE]"]
        return self.send(200, "".join(f"data: {e}\n\n" for e in events), "text/event-stream")

    def _fail(self, status, message):
        self.send(status, json.dumps({"error": {"message": message}}))
