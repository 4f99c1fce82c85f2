"""What the ranker knows of each passage. A signal is a number, and has a name in `weights`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Scores

from ..tables.documents import Role
from ..tables.history import REACH, History, Places, beside
from .match import Match

Signals = dict[str, NDArray[Any]]

_SHORT = 60


def of_the_match(match: Match, places: Places) -> Signals:
    """How well each of these passages suits the message."""
    history = match.history
    turns = history.turn[places]
    previous, following = history.previous[turns], history.following[turns]
    signals: Signals = {
        "words": match.passage_words[places],
        "words of its turn": match.turn_words[turns],
        "words with the turn before": match.words_near(turns, 1, 0),
        "words around it": match.words_near(turns, REACH, 2),
        "words before": beside(match.turn_words, previous),
        "words after": beside(match.turn_words, following),
        "words of its session": match.session_words(turns),
        "like the best": match.like_the_best[turns],
        "closeness": match.closeness[turns],
        "named speaker": match.by_named(turns),
    }
    if match.context_closeness is not None:
        signals["closeness to the exchange before"] = match.context_closeness[turns]
    if match.dates:
        signals["near the date"] = match.near_the_date[turns]
        signals["on the date"] = match.dates.inside[turns]
    if match.meaning is not None:
        in_session = np.zeros(len(history))
        np.maximum.at(in_session, history.session, match.turn_meaning)
        signals |= {
            "meaning": match.meaning[places],
            "meaning of its turn": match.turn_meaning[turns],
            "meaning before": beside(match.turn_meaning, previous),
            "meaning after": beside(match.turn_meaning, following),
            "meaning of its session": in_session[history.session[turns]],
        }
    return signals


def of_the_text(history: History, lengths: Scores) -> tuple[Signals, Signals]:
    """How much each passage, and each turn, tends to tell whatever the message."""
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
    return of_passages, of_turns
