"""A request with the stored additions in their places."""

from collections.abc import Sequence
from typing import Any

from ..messages.quirks import without_bound_thinking
from ..messages.writing import with_text_first, without_our_tags
from ..tables.additions import Addition
from .call import ModelCall
from .chain import bases, texts_of


def with_additions(call: ModelCall, added: Sequence[Addition]) -> list[Any]:
    """The messages with their blocks, less the thinking that was done after something else."""
    exchange, where = call.exchange, {place: at for at, place in call.places.items()}
    texts = texts_of(added)
    placed = {
        where[each.place]: (each, text, basis)
        for each, text, basis in zip(added, texts, bases(call, texts), strict=True)
    }
    sent, own = list(exchange.given), set(exchange.own)
    never = thinking_from = len(sent)
    for at, message in enumerate([None, *exchange.messages], -1):
        if message and message.role in ("user", "tool"):
            sent[at] = without_our_tags(sent[at])
        if at in placed:
            addition, text, basis = placed[at]
            thinking_from = at + 1 + addition.thinking_from if basis == addition.basis else never
            if message and text:
                sent[at] = with_text_first(sent[at], text)
        elif at in own:
            thinking_from = never  # It was answered without us.
        elif message and message.role == "assistant" and at < thinking_from:
            sent[at] = without_bound_thinking(sent[at])
    if -1 in placed and (text := placed[-1][1]):
        # The agent speaks first, so the block needs a message of its own.
        start = next((at for at, m in enumerate(exchange.messages) if m.role != "system"), never)
        sent.insert(start, {"role": "user", "content": text})
    return sent
