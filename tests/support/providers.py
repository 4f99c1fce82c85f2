"""A server on loopback that speaks as OpenAI, DeepSeek, Anthropic and Ollama do.

It refuses what their manuals say that they refuse. Only what the model says is scripted.
"""

import json

from tests.support.loopback import Handler, Loopback


class Refused(Exception):
    """The request gets the status 400."""


class Providers(Loopback):
    """Gives `answer` in whichever way a request asks for it, and keeps each request's body."""

    def __init__(self):
        super().__init__(_Handler)
        self.answer = {"changes": []}

    def in_words(self):
        """With nothing to hold it to JSON, a model chats."""
        return f"Here are the changes {{as asked}}:\n```json\n{json.dumps(self.answer)}\n```\nDone."

    def openai(self, request):
        wanted = request.get("response_format", {}).get("json_schema")
        if wanted and wanted.get("strict"):
            _check_strict(wanted["schema"])
        text = json.dumps(self.answer) if wanted else self.in_words()
        choice = {"index": 0, "message": {"role": "assistant", "content": text}}
        head = {"id": "chat-1", "object": "chat.completion", "created": 0}
        return {**head, "model": request["model"], "choices": [choice | {"finish_reason": "stop"}]}

    def deepseek(self, request):
        if request.get("response_format", {}).get("type") == "json_schema":
            raise Refused("This response_format type is unavailable now")
        return self.openai(request)

    def anthropic(self, request):
        forced = request.get("tool_choice", {}).get("name")
        if "max_tokens" not in request or request["messages"][0]["role"] != "user":
            raise Refused("max_tokens is required, and the first message must be the user's")
        if forced and request.get("thinking"):
            raise Refused("Thinking may not be enabled when tool_choice forces tool use.")
        if forced:
            content = [{"type": "tool_use", "id": "toolu_1", "name": forced, "input": self.answer}]
        else:
            thought = {"type": "thinking", "thinking": 'Not {"changes": []}.', "signature": "s"}
            content = [thought, {"type": "text", "text": self.in_words()}]
        return {
            "id": "msg_1",
            "type": "message",
            "role": "assistant",
            "model": request["model"],
            "content": content,
            "stop_reason": "tool_use" if forced else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def ollama(self, request):
        thought = '<think>Not {"changes": []}.</think>'
        text = json.dumps(self.answer) if request.get("format") else thought + self.in_words()
        message = {"role": "assistant", "content": text}
        return {"model": request["model"], "message": message, "done": True, "done_reason": "stop"}


def providers():
    return Providers().running()


def _check_strict(schema):
    for part in [schema, *schema.get("$defs", {}).values()]:
        if part.get("additionalProperties") is not False:
            raise Refused("'additionalProperties' is required to be supplied and to be false.")
        if set(part["required"]) != set(part["properties"]):
            raise Refused("'required' must include every key in properties.")


class _Handler(Handler):
    def do_POST(self):
        request = self.body()
        self.server.requests.append(request)
        provider = {
            "/v1/chat/completions": self.server.openai,
            "/deepseek/chat/completions": self.server.deepseek,
            "/v1/messages": self.server.anthropic,
            "/api/chat": self.server.ollama,
        }[self.path.partition("?")[0]]
        try:
            status, answer = 200, provider(request)
        except Refused as refusal:
            status = 400
            answer = {"error": {"type": "invalid_request_error", "message": str(refusal)}}
        self.send(status, json.dumps(answer) + "\n")
