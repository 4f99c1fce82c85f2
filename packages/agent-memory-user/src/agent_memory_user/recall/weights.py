"""What each signal adds to a turn's score, beside 1 for the best match of words and meaning."""

from collections.abc import Mapping

import numpy as np

from agent_memory.search import Scores

from .order import Flags

_WEIGHTS = {
    "near date": 0.8,
    "decision": 0.7,
    "speaker": 0.5,
    "on relative date": 0.5,
    "session": 0.4,
    "recent": 0.4,
    "assistant": 0.35,
    "person": 0.3,
    "time words": 0.27,
    "opening": 0.2,
    "on date": 0.15,
    "about oneself": 0.1,
    "names": 0.08,
    "answer": 0.05,
    "statement": 0.05,
}


def weighed(signals: Mapping[str, Scores | Flags]) -> Scores:
    return np.asarray(sum(_WEIGHTS[name] * signal for name, signal in signals.items()))
