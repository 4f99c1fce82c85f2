"""The turns that settle something. "Let's go with that" shares no word with its subject."""

from __future__ import annotations

import copy

import numpy as np

from agent_memory.search import Corpus, Scores, keys_of, terms

from .conversation import Conversation, pages
from .order import Flags, Places

_ENGLISH = """
    let's go with, let's go for, let's use, let's do, let's take, let's pick, let's keep,
    let's stick, let's switch, let's make it, let's book, 'll go with, 'll go for, 'll use,
    'll take, 'll pick, 'll do that, 'll stick, will go with, will use, 'm going with,
    're going with, we went with, go with that, go with it, go with the, go with your, go ahead,
    sticking with, settled on, that settles, 's settled, decided, final decision, I chose,
    we chose, I picked, we picked, opted, agreed, it is then, works for me, sounds good,
    sounds like a plan, book it
"""
_CHINESE = """
    就用 就选 就按 就这样 就这么 就这个 就那个 就它 就定 就买 就去 就订 那就 决定 決定
    定了 敲定 说定 选了 我选 听你的 按你说的 同意 还是用 还是选
"""
# The terms of Chinese text begin with its single characters, in order.
_PHRASES = [*map(terms, _ENGLISH.split(",")), *map(list, _CHINESE.split())]
_LONGEST = max(map(len, _PHRASES))
_MIX = 1_000_003

_LEAD_UP = (0.9, 0.8)
"""The shares of the two turns before, which say what was on offer."""


class _Marks:
    """Whether each turn has one of the phrases."""

    def __init__(self, corpus: Corpus) -> None:
        self._phrases = np.sort([_runs(keys_of(each))[len(each) - 1][0] for each in _PHRASES])
        self.flags = self._found(corpus, 0)

    def extended(self, corpus: Corpus, start: int) -> _Marks:
        longer = copy.copy(self)
        longer.flags = np.concatenate([self.flags, self._found(corpus, start)])
        return longer

    def _found(self, corpus: Corpus, start: int) -> Flags:
        flags = np.zeros(len(corpus) - start, np.bool_)
        for page in pages(corpus, start):
            keys, places = corpus.keys_between(page.start, page.stop)
            for runs in _runs(keys):
                nearest = self._phrases.take(self._phrases.searchsorted(runs), mode="clip")
                flags[places[np.flatnonzero(nearest == runs)] - start] = True
        return flags


def _runs(keys: Places) -> list[Places]:
    """One number for each run of one term, then of two, and so on."""
    runs = [keys]
    for length in range(1, _LONGEST):
        runs.append(runs[-1][:-1] * _MIX + keys[length:])
    return runs


def decisions(corpus: Corpus, talk: Conversation, said: Flags) -> Scores:
    """Up to 1 for a turn in which a person settles something, and nearly that for its lead-up."""
    settles = np.sqrt(talk.shrink) * (corpus.derived(_Marks).flags & said & ~talk.by_assistant)
    later = talk.beside(settles, -len(_LEAD_UP))
    best: Scores = np.max([settles, *map(np.multiply, _LEAD_UP, later)], axis=0)
    return best
