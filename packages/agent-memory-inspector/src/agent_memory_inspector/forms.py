"""What a form sent, and which of its fields the person changed."""

import json
from typing import Any
from urllib.parse import parse_qsl

from starlette.requests import Request

from agent_memory import InvalidInput, LimitExceeded

MAX_FORM_BYTES = 2 * 2**20
_MAX_FIELDS = 100


class Form(dict[str, str]):
    """A field that was not sent is empty. The hidden `was.NAME` is what a field first held."""

    def __missing__(self, name: str) -> str:
        return ""

    def changed(self, name: str) -> bool:
        """A field that was left alone must not undo what the agent has learned since."""
        return name in self and self[name] != self[f"was.{name}"]

    def changed_keys(self, name: str) -> dict[str, Any]:
        """What was edited in a field with a JSON object. `None` stands for a removed key."""
        old, new = self.json_object(f"was.{name}"), self.json_object(name)
        edited = {
            key: new[key] for key in new if key not in old or repr(new[key]) != repr(old[key])
        }
        return {key: None for key in old if key not in new} | edited

    def merged(self, name: str, stored: dict[str, Any]) -> dict[str, Any]:
        """`stored`, which may have changed since the form was shown, with the field's edits."""
        edits, typed = self.changed_keys(name), self.json_object(name)
        return {key: v for key, v in (stored | edits).items() if key in typed or key not in edits}

    def require_confirmation(self) -> None:
        if self["confirm"] != "yes":
            raise InvalidInput("This destroys data, so it has to be confirmed.")

    def words(self, name: str) -> list[str]:
        """The items of a list with commas."""
        return list(filter(None, map(str.strip, self[name].replace("，", ",").split(","))))

    def number(self, name: str) -> float:
        try:
            return float(self[name])
        except ValueError:
            raise InvalidInput(f"{name} must be a number.") from None

    def json_object(self, name: str) -> dict[str, Any]:
        try:
            value = json.loads(self[name].strip() or "{}")
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{name} is not JSON: {error}.") from None
        if not isinstance(value, dict):
            raise InvalidInput(f'{name} must be a JSON object, such as {{"plan": "pro"}}.')
        return value


async def read_form(request: Request) -> Form:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_FORM_BYTES:
            raise LimitExceeded(f"The form is over the limit of {MAX_FORM_BYTES:,} bytes.")
    try:
        pairs = parse_qsl(body.decode(), True, errors="strict", max_num_fields=_MAX_FIELDS)
    except ValueError:
        raise InvalidInput(f"A form is UTF-8, with at most {_MAX_FIELDS} fields.") from None
    return Form({name: _plain_newlines(value) for name, value in pairs})


def _plain_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
