"""A request with the stored additions in their places."""

from collections.abc import Sequence
from typing import Any

from ..messages.quirks import without_bound_thinking
from ..messages.writing import with_text_first, without_our_tags
from ..tables.additions import Addition, text_of
from .call import ModelCall
from .chain import bases


def with_additions(call: ModelCall, added: Sequence[Addition]) -> list[Any]:
    """The messages with their blocks, less the thinking that was done after something else."""
    exchange, where = call.exchange, {place: at for at, place in call.places.items()}
    placed = {
        where[each.place]: (each, basis)
        for each, basis in zip(added, bases(call, added), strict=True)
    }
    sent, own = list(exchange.given), set(exchange.own)
    never = thinking_from = len(sent)
    for at, message in enumerate([None, *exchange.messages], -1):
        if message and message.role in ("user", "tool"):
            sent[at] = without_our_tags(sent[at])
        if at in placed:
            addition, basis = placed[at]
            thinking_from = at + 1 + addition.thinking_from if basis == addition.basis else never
            if message and (text := text_of(addition.block)):
                sent[at] = with_text_first(sent[at], text)
        elif at in own:
            thinking_from = never  # It was answered without us.
        elif message and message.role == "assistant" and at < thinking_from:
            sent[at] = without_bound_thinking(sent[at])
    if -1 in placed and (text := text_of(placed[-1][0].block)):
        # The agent speaks first, so the block needs a message of its own.
        start = next((at for at, m in enumerate(exchange.messages) if m.role != "system"), never)
        sent.insert(start, {"role": "user", "content": text})
    return sent
