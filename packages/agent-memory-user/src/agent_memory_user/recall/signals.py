"""What the ranker knows of each passage. A signal is a number, and has a name in `weights`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Scores, scaled

from ..tables.documents import Role
from ..tables.history import REACH, History, Places, beside
from .match import Match
from .similarity import best_places, like_each_of

Named = dict[str, NDArray[Any]]

_SHORT = 60
_SEEDS = 5
_RARE = 0.05
_MOST_HAVING = 200


class Signals(NamedTuple):
    of_passages: Named
    of_turns: Named

    def only(self, places: Places, turns: Places) -> "Signals":
        of_passages = {name: values[places] for name, values in self.of_passages.items()}
        of_turns = {name: values[turns] for name, values in self.of_turns.items()}
        return Signals(of_passages, of_turns)


def of_the_match(match: Match) -> Signals:
    """How well a passage suits this message."""
    history = match.history
    previous, following = history.previous, history.following
    of_passages = {"words": match.passage_words}
    of_turns: Named = {
        "words of its turn": match.turn_words,
        "words with the turn before": match.words_near(1, 0),
        "words around it": match.words_near(REACH, 2),
        "words before": beside(match.turn_words, previous),
        "words after": beside(match.turn_words, following),
        "words of its session": match.session_words,
        "like the best": _like_the_best(match),
        "closeness": match.closeness,
        "named speaker": match.by_named,
    }
    if match.context_closeness.any():
        of_turns["closeness to the exchange before"] = match.context_closeness
    if match.dates:
        of_turns["near the date"] = match.near_the_date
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
    return Signals(of_passages, of_turns)


def of_the_text(history: History, lengths: Scores) -> Signals:
    """How much a passage tends to tell, whatever the message."""
    passages, by_person = history.passages, history.by_person
    size = np.log1p(passages["size"], dtype=np.float32)
    of_passages = {
        "size": size,
        "short": np.maximum(np.float32(np.log(_SHORT)) - size, 0),
        "long words": size - np.log1p(lengths, dtype=np.float32),
        "asks": passages["asks"],
        "has a number": passages["has_a_number"],
        "takes a stand": passages["takes_a_stand"] & passages["about_oneself"],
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
        "quotes": history.has(passages["quotes"]),
        "depth in its session": np.log1p(history.depth, dtype=np.float32),
        "closes its session": history.closes,
        "always": np.ones(len(history), np.bool_),
    }
    return Signals(of_passages, of_turns)


def _like_the_best(match: Match) -> Scores:
    """A turn that shares rare words with the best matches is about the same thing."""
    scores = match.passage_words
    seeds = best_places(scores, _SEEDS)
    most = min(max(_RARE * len(scores), 3), _MOST_HAVING)
    best, places, shares = like_each_of(match.corpus, seeds, most)
    alike = np.bincount(places, shares * scores[best] ** 2, len(scores)).astype(float, copy=False)
    return scaled(match.history.best(alike))
