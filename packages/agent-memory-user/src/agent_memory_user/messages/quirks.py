"""What single providers and libraries do in a way of their own."""

import re
from collections.abc import Mapping
from typing import Any

from .fields import fields_of, with_fields

_REASONING_TAG = re.compile(r"\s*<(think|thinking|reasoning)>")
_GAVE_UP = re.compile(r"Model call failed after \d+ attempt")
_ERROR = re.compile(
    r"""\s*(?: (?:an\ )?[\w.()]{0,60}(?:error|exception)\)?(?::|\ (?:occurred|in|executing|\d))
             | traceback\ \( | \{\s*["']error["']\s*:\s*["'{] )""",
    re.IGNORECASE | re.VERBOSE,
)
_THINKING = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def without_reasoning(reply: str) -> str:
    """Open models think aloud before they answer. Some templates leave the opening tag out."""
    if tag := _REASONING_TAG.match(reply):
        return reply.partition(f"</{tag[1]}>")[2]
    thought, closed, answer = reply.partition("</think>\n")
    return answer if closed and "<think>" not in thought else reply


def is_generated(message: Mapping[str, Any], text: str) -> bool:
    """LangChain marks its summaries and files that were read. A retry that gives up says so."""
    marks = message.get("additional_kwargs")
    if marks and any(key == "lc_source" or key.startswith("read_file") for key in marks):
        return True
    return _GAVE_UP.match(text) is not None


def is_made_up(message_id: str | None) -> bool:
    """LangChain gives a random id to a message that is built with none, each time it is built."""
    return bool(message_id and message_id.startswith("lc_") and _UUID.fullmatch(message_id[3:]))


def reports_an_error(result: str) -> bool:
    """OpenAI's forms have no mark for a failed call, and many tools return their error as text."""
    return bool(_ERROR.match(result))


def signatures(message: Any) -> str:
    """What tells apart two replies with the same words."""
    return "".join(str(fields_of(block).get("signature", "")) for block in _blocks(message))


def without_bound_thinking(message: Any) -> Any:
    """Claude refuses a request in which anything before one of its thinking blocks has changed.

    Other models bind nothing to what came before, and some need their reasoning back.
    """
    blocks = _blocks(message)
    kept = [block for block in blocks if not _is_bound(fields_of(block), fields_of(message))]
    return message if len(kept) == len(blocks) else with_fields(message, content=kept or "")


def _blocks(message: Any) -> list[Any]:
    content = fields_of(message).get("content")
    return content if isinstance(content, list) else []


def _is_bound(block: Mapping[str, Any], message: Mapping[str, Any]) -> bool:
    if block.get("type") not in _THINKING:
        return False
    about = message.get("response_metadata") or message
    model = str(about.get("model_name") or about.get("model") or about.get("model_id") or "")
    if model and not model.startswith("arn:"):
        return "claude" in model.lower()
    if provider := about.get("model_provider"):
        return str(provider).startswith(("anthropic", "bedrock"))
    # Servers that only speak Anthropic's protocol sign with nothing, or with an id.
    signature = str(block.get("signature") or block.get("data") or "")
    return bool(signature) and not _UUID.fullmatch(signature)
