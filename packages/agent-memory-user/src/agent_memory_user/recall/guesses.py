"""Turns that may answer a question in other words, as "marathon" does for "my race".

They match nothing, so they are no results of a search. They fill what room a prompt has left.
"""

import numpy as np

from agent_memory.search import Corpus, Scores, keys_of, terms

from .conversation import Conversation
from .message import Message
from .order import Flags

_SHORT_HISTORY = 150
"""In the user's turns. Of more, a prompt holds too few to have the answer by chance."""

_FILL_A_PROMPT = 40
_SESSION_MATCH = 0.5
_TELLING = 4
"""So many terms, beside the empty ones, make a turn worth its place."""

_EMPTY_WORDS = """
    user human ok okay yes yeah no not thanks thank you please hi hello bye good great sure sounds
    let's go do make can could will would that this it one then so a an the is was be to of in on
    for with and but I me my we 好的 好吧 那就用这个吧 就这样 可以了 谢谢你 你好 我是 我的 嗯 再见
"""
_EMPTY = keys_of(set(terms(_EMPTY_WORDS)))


def has_room(talk: Conversation, message: Message, hits: Flags) -> bool:
    """Whether it is a question whose hits may leave room for guesses."""
    few = _is_short(talk) or np.count_nonzero(hits) < _FILL_A_PROMPT
    return bool(few and message.asks and message.subject)


def guesses(
    corpus: Corpus, talk: Conversation, message: Message, session: Scores, sure: bool
) -> Scores:
    """Up to 1 for what the user told in a session that matches, or in any of a short history.

    `sure` says that some turn has every keyword, or a decision that was asked for.
    """
    near = (session > _SESSION_MATCH) | (_is_short(talk) and message.asks_about_user and not sure)
    told = near & ~talk.by_assistant & (talk.about_oneself | ~talk.asks)
    _, places, counts = corpus.counts(_EMPTY)
    substance = corpus.lengths - np.bincount(places, counts, len(corpus))
    return np.where(told & (substance > 1), np.minimum(substance / _TELLING, 1), 0.0)


def _is_short(talk: Conversation) -> bool:
    return bool(np.count_nonzero(~talk.by_assistant) <= _SHORT_HISTORY)
