"""What the ranker knows of each passage. A signal is a number, and has a name in `weights`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Scores

from ..tables.documents import Role
from ..tables.history import History, Places, beside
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
        "words around it": match.words_near(turns),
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


def of_the_text(history: History, lengths: Scores, places: Places) -> Signals:
    """How much each of these passages tends to tell, whatever the message.

    That changes only when its session grows, or with the history's `usual_log_size`.
    """
    passages, turns = history.passages, history.turn[places]
    size = np.log1p(passages["size"][places], dtype=np.float32)
    by_person, turn_size = history.by_person[turns], history.log_size[turns]
    return {
        "size": size,
        "short": np.maximum(np.float32(np.log(_SHORT)) - size, 0),
        "long words": size - np.log1p(lengths[places], dtype=np.float32),
        "asks": passages["asks"][places],
        "has a number": passages["has_a_number"][places],
        "takes a stand": passages["takes_a_stand"][places] & passages["about_oneself"][places],
        "begins its turn": passages["start"][places] == 0,
        "by a person": by_person,
        "by a name": history.role[turns] == Role.NAMED,
        "size of its turn": turn_size,
        "size for its speaker": turn_size - history.usual_log_size.take(by_person),
        "size of the next turn": beside(history.log_size, history.following[turns]),
        "quotes": history.quotes[turns],
        "depth in its session": np.log1p(history.depth[turns], dtype=np.float32),
        "closes its session": history.closes[turns],
        "always": np.ones(len(places), np.bool_),
    }
