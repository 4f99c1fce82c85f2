"""Chat Completions, Responses and Messages on one loopback server, each with streaming."""

import json

from tests.support import claude_server, openai_server
from tests.support.loopback import Loopback


class ChatApis(Loopback):
    """Gives its `replies` in order, then "OK.": text, or a tool call as `(name, arguments)`."""

    def __init__(self):
        super().__init__(_Handler)
        self.replies, self.refused = [], []

    @property
    def env(self):
        """The variables that point both providers' clients here, and keep them from reporting."""
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_KEY": openai_server.KEY,
            "OPENAI_AGENTS_DISABLE_TRACING": "1",
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_KEY": openai_server.KEY,
            "NO_PROXY": "127.0.0.1",
        }


class _Handler(openai_server._Handler, claude_server._Handler):
    def do_POST(self):
        if "/messages" in self.path:
            claude_server._Handler.do_POST(self)
        elif "/responses" in self.path:
            self._respond(self.body())
        else:
            openai_server._Handler.do_POST(self)

    def body(self):
        request = super().body()
        self.streams = request.get("stream")
        return request

    def send(self, status, text, content_type="application/json"):
        if status == 200 and self.streams and content_type == "application/json":
            whole = json.loads(text)
            events = _response_events(whole) if "output" in whole else _message_events(whole)
            text = "".join(
                f"event: {event['type']}\ndata: {json.dumps(event | {'sequence_number': n})}\n\n"
                for n, event in enumerate(events)
            )
            content_type = "text/event-stream"
        super().send(status, text, content_type)

    def _respond(self, request):
        server = self.server
        server.requests.append(request)
        reply, number = server.replies.pop(0) if server.replies else "OK.", len(server.requests)
        if isinstance(reply, str):
            content = [{"type": "output_text", "text": reply, "annotations": []}]
            item = {
                "type": "message",
                "id": f"msg_{number}",
                "role": "assistant",
                "content": content,
            }
        else:
            call = {
                "call_id": f"call_{number}",
                "name": reply[0],
                "arguments": json.dumps(reply[1]),
            }
            item = {"type": "function_call", "id": f"fc_{number}", **call}
        head = {
            "id": f"resp_{number}",
            "object": "response",
            "created_at": 1,
            "status": "completed",
        }
        tools = {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True}
        output = [item | {"status": "completed"}]
        self.send(200, json.dumps({**head, **tools, "model": request["model"], "output": output}))


def _response_events(response):
    [item] = response["output"]
    place = {"output_index": 0, "item_id": item["id"]}
    yield {
        "type": "response.created",
        "response": response | {"output": [], "status": "in_progress"},
    }
    if item["type"] == "message":
        [part], place = item["content"], place | {"content_index": 0}
        yield {"type": "response.output_item.added", "item": item | {"content": []}, **place}
        yield {"type": "response.content_part.added", "part": part | {"text": ""}, **place}
        for letter in part["text"]:
            yield {"type": "response.output_text.delta", "delta": letter, "logprobs": [], **place}
    else:
        yield {"type": "response.output_item.added", "item": item | {"arguments": ""}, **place}
        yield {
            "type": "response.function_call_arguments.delta",
            "delta": item["arguments"],
            **place,
        }
    yield {"type": "response.output_item.done", "item": item, **place}
    yield {"type": "response.completed", "response": response}


def _message_events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        start, deltas = block, []
        if block["type"] == "text":
            start = block | {"text": ""}
            deltas = [{"type": "text_delta", "text": letter} for letter in block["text"]]
        elif block["type"] == "tool_use":
            start = block | {"input": {}}
            deltas = [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": message["stop_reason"]}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}
