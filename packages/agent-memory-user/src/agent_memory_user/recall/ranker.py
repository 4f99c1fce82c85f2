"""How likely each passage is to be needed.

There are several reasons to need one: it may answer the message, or tell of the user something
that the reply should honour. Each reason has a weight for each signal, and their chances are added.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Scores, scaled

from ..tables.documents import Role
from ..tables.history import Flags, History, Places, beside
from . import weights
from .dates import DAY
from .match import Match
from .similarity import like_each_of

Signals = dict[str, NDArray[Any]]

_SHORT = 60
_MONTH = 30 * DAY
_RANKED = 200
_BARE_QUESTION, _OF_A_REPLY = 0.5, 0.35
_SEEDS = 5
_RARE = 0.05
_MOST_HAVING = 200


def chances(match: Match) -> Scores:
    """For each passage, on a scale of its own. It is 0 outside the turns that are wanted."""
    table = weights.BY_WORDS if match.meaning is None else weights.WITH_MEANING
    of_passages, of_turns, of_all = signals(match)
    by_turn = _weighed(of_turns, table) + _weighed(of_all, table)
    by_reason = _weighed(of_passages, table) + by_turn.take(match.history.turn, axis=1)
    total: Scores = np.exp(by_reason).sum(axis=0, dtype=np.float64)
    return total * match.wanted[match.history.turn]


def _weighed(given: Signals, table: Mapping[str, tuple[float, ...]]) -> NDArray[np.float32]:
    """A row for each reason."""
    factors = np.array([table[name] for name in given], np.float32).T
    return factors @ np.array(list(given.values()), np.float32)


def signals(match: Match) -> tuple[Signals, Signals, Signals]:
    """Those of each passage, those of each turn, and those that only tell which reason counts."""
    history = match.history
    previous, following = history.previous, history.following
    of_passages, of_turns = _of_the_text(history, match.corpus.lengths)
    of_passages |= {"words": match.passage_words, "closeness": match.passage_closeness}
    of_turns |= {
        "words of its turn": match.turn_words,
        "words around it": match.words_around,
        "rank of those": _rank(match.words_around),
        "words before": beside(match.turn_words, previous),
        "words after": beside(match.turn_words, following),
        "words of its session": match.session_words,
        "like the best": _like_the_best(match),
        "closeness of its turn": match.closeness,
        "named speaker": match.by_named,
    }
    if match.context_closeness.any():
        of_turns["closeness to the exchange before"] = match.context_closeness
    if match.dates:
        # People tell of a thing in the days after it, seldom before.
        of_turns["near the date"] = match.dates.nearness(before=1, after=5)
        of_turns["on the date"] = match.dates.inside
    if match.meaning is not None:
        in_session = np.zeros(len(history))
        np.maximum.at(in_session, history.session, match.turn_meaning)
        of_passages["meaning"] = match.meaning
        of_turns |= {
            "meaning of its turn": match.turn_meaning,
            "meaning before": beside(match.turn_meaning, previous),
            "meaning after": beside(match.turn_meaning, following),
            "meaning of its session": in_session[history.session],
        }
    of_all = {"best closeness": match.closeness.max(keepdims=True), "always": np.ones(1)}
    return of_passages, of_turns, of_all


def _of_the_text(history: History, lengths: Scores) -> tuple[Signals, Signals]:
    """How much a passage tends to tell, whatever the message."""
    passages, by_person = history.passages, history.by_person
    size = np.log1p(passages["size"], dtype=np.float32)
    of_passages = {
        "size": size,
        "short": np.maximum(np.float32(np.log(_SHORT)) - size, 0),
        "long words": size - np.log1p(lengths, dtype=np.float32),
        "asks": passages["asks"],
        "has a number": passages["has_a_number"],
        "takes a stand": passages["takes_a_stand"],
        "begins its turn": passages["start"] == 0,
    }
    turn_size = np.log1p(history.size, dtype=np.float32)
    usual = np.bincount(by_person, turn_size) / np.bincount(by_person).clip(1)
    of_turns = {
        "by a person": by_person,
        "by a name": history.role == Role.NAMED,
        "size of its turn": turn_size,
        "size for its speaker": turn_size - usual.take(by_person),
        "size of the next turn": beside(turn_size, history.following),
        "about oneself": history.has(passages["about_oneself"]),
        "quotes": history.has(passages["quotes"]),
        "depth in its session": np.log1p(history.depth, dtype=np.float32),
        "closes its session": history.closes,
        "lateness": (history.at - history.at.min()) / max(np.ptp(history.at), _MONTH),
    }
    return of_passages, of_turns


def _rank(scores: Scores) -> Scores:
    """From 1 for the best to 0. Unlike a share of the best score, it tells close scores apart."""
    best, ranks = best_places(scores, _RANKED), np.zeros(len(scores))
    ahead = (-scores[best]).searchsorted(-scores[best])
    ranks[best] = 1 - np.log1p(ahead) / np.log1p(_RANKED)
    return ranks


def _like_the_best(match: Match) -> Scores:
    """A turn that shares rare words with the best matches is about the same thing."""
    scores = match.passage_words
    seeds = best_places(scores, _SEEDS)
    most = min(max(_RARE * len(scores), 3), _MOST_HAVING)
    best, places, shares = like_each_of(match.corpus, seeds, most)
    alike = np.bincount(places, shares * scores[best] ** 2, len(scores)).astype(float)
    return scaled(match.history.best(alike))


def best_places(scores: Scores, count: int) -> Places:
    """Those of the highest scores above 0, best first. Of equals, the later comes first."""
    places = np.flatnonzero(scores > 0)[::-1]
    if len(places) > count:
        places = places[scores[places] >= np.partition(scores[places], -count)[-count]]
    return places[np.argsort(-scores[places], kind="stable")[:count]]


def turn_scores(match: Match) -> Scores:
    """For a search: only turns at or beside a match have a score."""
    hits = match.near_words()
    if match.meaning is not None:
        hits |= match.turn_meaning > 0
    history = match.history
    found = chances(match) * np.where(history.passages["only_asks"], _BARE_QUESTION, 1)
    # People mostly look for what they said, and a reply must not win by its length.
    scores = np.where(history.by_person, history.total(found), _OF_A_REPLY * history.best(found))
    scores *= match.dates.hits(hits)
    if match.query.is_keywords:
        # What is wanted is where they were said.
        return put_first(scores, match.keywords_held == max(match.keywords_held.max(), 1))
    return scaled(scores)


def put_first(scores: Scores, chosen: Flags) -> Scores:
    """Raise the chosen hits above all other hits, whatever the other signals say."""
    chosen = chosen & (scores > 0)
    return scaled(scores + chosen * scores[~chosen].max(initial=0))
