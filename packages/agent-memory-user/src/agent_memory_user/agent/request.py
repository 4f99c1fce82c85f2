"""A request with the stored additions put back in their places."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage

from ..prompt.chain import Spot, bases
from ..tables.additions import Addition, text_of
from .exchange import Exchange

_THINKING = ("thinking", "redacted_thinking")
_CLAUDE = ("anthropic", "bedrock")


def with_additions(
    exchange: Exchange, spots: Sequence[Spot], chain: Sequence[Addition]
) -> list[BaseMessage]:
    """The messages with their blocks, less the thinking that was done after another prefix.

    Claude refuses a request in which anything before a thinking block has changed.
    """
    where = {spot.place: spot.at for spot in spots}
    placed = {where[a.place]: (a, basis) for a, basis in zip(chain, bases(chain), strict=True)}
    messages, own = list(exchange.messages), set(exchange.own)
    valid_from = len(messages)
    for at in range(-1, len(messages)):
        if at in placed:
            addition, basis = placed[at]
            valid_from = (
                at + 1 + addition.thinking_from if basis == addition.basis else len(messages)
            )
            if text := text_of(addition.block):
                messages[at] = _with_block(messages[at], text)
        elif at in own:
            valid_from = len(messages)  # It was answered without us.
        elif 0 <= at < valid_from and isinstance(messages[at], AIMessage):
            messages[at] = _without_thinking(messages[at])
    return messages


def _with_block(message: BaseMessage, text: str) -> BaseMessage:
    own = message.content
    blocks = own if isinstance(own, list) else [{"type": "text", "text": own}] if own else []
    return message.model_copy(update={"content": [*blocks, {"type": "text", "text": text}]})


def _without_thinking(message: BaseMessage) -> BaseMessage:
    if isinstance(message.content, str):
        return message
    # Other providers bind nothing to the prefix, and need their reasoning beside a tool call.
    is_claude = str(message.response_metadata.get("model_provider")).startswith(_CLAUDE)
    kinds = (*_THINKING, "reasoning", "reasoning_content") if is_claude else _THINKING
    kept: list[Any] = [
        block
        for block in message.content
        if not (isinstance(block, Mapping) and block.get("type") in kinds)
    ]
    if len(kept) == len(message.content):
        return message
    return message.model_copy(update={"content": kept or ""})


def extended(system: SystemMessage | None, text: str) -> SystemMessage | None:
    """The memory goes last, so that a provider's cache of the fixed prompt serves every user."""
    if not text:
        return system
    if system is None or not system.content:
        return SystemMessage(text)
    if isinstance(system.content, str):
        return system.model_copy(update={"content": f"{system.content}\n\n{text}"})
    block = {"type": "text", "text": f"\n\n{text}"}
    return system.model_copy(update={"content": [*system.content, block]})
