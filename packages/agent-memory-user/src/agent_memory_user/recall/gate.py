"""Whether a message calls for anything that is stored about the user."""

import re
from collections.abc import Collection

import numpy as np

from agent_memory import Text
from agent_memory.search import Corpus, terms

from . import cues
from .conversation import Conversation
from .message import Message, read
from .order import Flags
from .synonyms import SYNONYMS
from .turns import counted, named_speakers
from .word_score import rarity

_OWN_QUESTION = 0.12
_OWN_STATEMENT = 0.3
_OTHER = 0.6
"""How much of a message's subject one stored text must hold, for each kind of message."""

_ENOUGH = 5
"""No more than the weight of so many keywords is asked of a text, however long the message."""

_SURNAME = (
    "[王李张刘陈杨赵吴周徐孙朱胡郭林罗郑梁宋韩冯邓曹彭肖董袁潘蒋蔡杜魏吕沈姚卢崔谭汪廖贾邹孟]"
)
"""Common ones that seldom begin another word."""

_SOMEONE = re.compile(
    r"\b(?i:who is|who's|who was|does|did|has|is|was|will) ([A-Z][a-z]+)\b(?! [A-Z])"
    r"|\b(?!(?:What|Who|That|It|There|Here|How|Where|Let)')([A-Z][a-z]+)'s\b"
    rf"|^(?!周[末一二三四五六日天期围边])({_SURNAME}[一-鿿]|[小老]{_SURNAME})"
)


def is_small_talk(message: Message) -> bool:
    if message.asks_about_user or message.has(cues.ABOUT_ME):
        return False
    return not message.substance and not _is_only_a_date(message)


def is_personal(message: Message) -> bool:
    return message.looks_back or message.says_own or _is_only_a_date(message)


def calls_for_history(corpus: Corpus, query: Text, without: Collection[str]) -> bool:
    message = read(query)
    if is_small_talk(message):
        return False
    if message.asks_about_user or _is_only_a_date(message):
        return True
    if _is_a_remark(message):
        return False
    talk = corpus.derived(Conversation)
    if message.asks and named_speakers(talk, message).any():
        return True
    said = counted(corpus, talk, message, without)
    if is_personal(message):
        # With vectors, a turn may be about the same thing in other words.
        least = _OWN_QUESTION if message.asks else _OWN_STATEMENT
        return query.vector is not None or _share(corpus, message, said) >= least
    # An assistant's replies hold all manner of general knowledge.
    return _is_familiar(corpus, message, said & ~talk.by_assistant)


def calls_for_memories(corpus: Corpus, query: Text) -> bool:
    message = read(query)
    if is_small_talk(message):
        return False
    return is_personal(message) or _is_familiar(corpus, message, np.ones(len(corpus), np.bool_))


def _is_a_remark(message: Message) -> bool:
    """Such as "I'm starving": one word among common ones. No list holds all small talk."""
    # A Chinese word is most often two characters, and their pair is a term too.
    words = sum(
        1 if term.isascii() or len(term) > 2 else len(term) % 2 / 2 for term in message.substance
    )
    is_bare = len(message.substance) == len(message.query.terms)
    return words <= 1 and not (message.asks or is_bare or message.has(cues.MINE))


def _is_only_a_date(message: Message) -> bool:
    """Such as "What happened yesterday?", but not "How are you today?"."""
    dated = message.has_relative_date or bool(message.periods)
    return dated and message.asks_about_past and not message.subject and not message.has(cues.YOU)


def _is_familiar(corpus: Corpus, message: Message, among: Flags) -> bool:
    """Whether it asks about someone whom the user has named, or is nearly all in one text."""
    for match in _SOMEONE.finditer(message.text):
        if among[corpus.counts(terms(match[1] or match[2] or match[3])[-1:])[1]].any():
            return True
    # "When is the flight?" takes something as known. "What is jazz?" does not.
    is_specific = len(message.subject) > 1 or (
        bool(message.subject) and "the" in message.query.terms
    )
    return is_specific and _share(corpus, message, among) >= _OTHER


def _share(corpus: Corpus, message: Message, among: Flags) -> float:
    """The most that one text has of the subject, with rare keywords weighing more."""
    subject = message.subject
    if not subject:
        return 1
    sought = [
        (at, term) for at, word in enumerate(subject) for term in (word, *SYNONYMS.get(word, ()))
    ]
    stands_for, words = zip(*sought, strict=True)
    which, places, _ = corpus.counts(words)
    kept = among[places]
    which, places = np.take(stands_for, which[kept]), places[kept]
    size = int(np.count_nonzero(among))
    weights = rarity(np.minimum(np.bincount(which, minlength=len(subject)), size), size)
    best = np.bincount(places, weights[which]).max(initial=0)
    return float(best / np.sort(weights)[-_ENOUGH:].sum())
