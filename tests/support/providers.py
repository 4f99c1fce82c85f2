"""A server on loopback that speaks as OpenAI, DeepSeek, Anthropic, Gemini and Ollama do.

It refuses what their manuals say that they refuse. Only what the model says is scripted.
"""

import json

from tests.support.loopback import Handler, Loopback


class Refused(Exception):
    """The request gets the status 400."""


class Providers(Loopback):
    """Gives `answer` in whichever way a request asks for it, and keeps each request's body.

    The next requests get the `errors` first, each a status, a message and headers. While `cut_off`
    is set, the answer ends after those words, as it does at the limit of tokens.
    """

    def __init__(self):
        super().__init__(_Handler)
        self.answer = {"changes": []}
        self.errors = []
        self.cut_off = ""

    def as_json(self):
        text = json.dumps(self.answer)
        return "".join(text.partition(self.cut_off)[:2]) if self.cut_off else text

    def in_words(self):
        """With nothing to hold it to JSON, a model chats."""
        return f"Here are the changes {{as asked}}:\n```json\n{self.as_json()}\n```\nDone."

    def openai(self, request):
        wanted = request.get("response_format", {}).get("json_schema")
        if wanted and wanted.get("strict"):
            _check_strict(wanted["schema"])
        text = self.as_json() if wanted else self.in_words()
        choice = {"index": 0, "message": {"role": "assistant", "content": text}}
        head = {"id": "chat-1", "object": "chat.completion", "created": 0}
        choice["finish_reason"] = "length" if self.cut_off else "stop"
        return {**head, "model": request["model"], "choices": [choice]}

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
            "stop_reason": "max_tokens" if self.cut_off else "tool_use" if forced else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }

    def ollama(self, request):
        thought = '<think>Not {"changes": []}.</think>'
        text = self.as_json() if request.get("format") else thought + self.in_words()
        message = {"role": "assistant", "content": text}
        reason = "length" if self.cut_off else "stop"
        return {"model": request["model"], "message": message, "done": True, "done_reason": reason}

    def gemini(self, request):
        wanted = request.get("generationConfig", {}).get("responseMimeType") == "application/json"
        content = {
            "role": "model",
            "parts": [{"text": self.as_json() if wanted else self.in_words()}],
        }
        reason = "MAX_TOKENS" if self.cut_off else "STOP"
        return {"candidates": [{"content": content, "finishReason": reason}]}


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
            "/v1beta/models/gemini-2.5-flash:generateContent": self.server.gemini,
        }[self.path.partition("?")[0]]
        if self.server.errors:
            return self.fail(*self.server.errors.pop(0))
        try:
            return self.send(200, json.dumps(provider(request)) + "\n")
        except Refused as refusal:
            return self.fail(400, str(refusal))

    def fail(self, status, message, headers=()):
        error = {"type": "invalid_request_error", "code": status, "message": message}
        data = json.dumps({"error": message if self.path == "/api/chat" else error}).encode()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", **dict(headers)}.items():
            self.send_header(name, value)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)
