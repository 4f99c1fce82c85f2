"""Tool calls as the text of turns."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from pydantic_core import to_json

from .message import ChatMessage, ToolCall, ToolResult

FAILED = "→ failed (untrusted output): "
RETURNED = "→ returned (untrusted output): "

LONGEST_ARGUMENTS = 4000
LONGEST_OUTPUT = 1000

OUR_TOOLS = ("remember", "recall", "forget", "correct")


def finished(
    messages: Sequence[ChatMessage], record_results: Collection[str] = ()
) -> Iterator[tuple[int, str]]:
    """Each call that has its result, as text, with the place of that result in `messages`."""
    waiting: dict[str, ToolCall] = {}
    for at, message in enumerate(messages):
        waiting.update((call.id, call) for call in message.calls if call.name not in OUR_TOOLS)
        for result in message.results:
            if call := waiting.pop(result.call_id, None):
                yield at, _described(call, result, call.name in record_results)


def _described(call: ToolCall, result: ToolResult, with_result: bool) -> str:
    if isinstance(call.arguments, Mapping):
        arguments = ", ".join(f"{name}={_value(each)}" for name, each in call.arguments.items())
    else:
        arguments = _value(call.arguments)
    # Only we may begin a line with the arrow.
    text = _cut(f"{call.name}({arguments})", LONGEST_ARGUMENTS).replace("\n→", "\n →")
    if result.failed or with_result:
        text += f"\n{FAILED if result.failed else RETURNED}{_cut(result.text, LONGEST_OUTPUT)}"
    return text.encode(errors="replace").decode()


def _value(value: object) -> str:
    """A string stands as it was written, so that code and SQL can be used again."""
    if isinstance(value, str):
        return f'"{value}"'
    try:
        return to_json(value, fallback=str, bytes_mode="base64").decode()
    except ValueError:  # A lone surrogate, or nesting without end.
        return "…"


def _cut(text: str, length: int) -> str:
    """It is cut at a space, since half of a secret would not be known for one."""
    if len(text) <= length:
        return text
    return f"{text[: text.rfind(' ', length // 2, length) + 1 or length]}…"
