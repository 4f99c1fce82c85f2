"""Storing what users' turns teach.

The rules learn inside the write that records a turn. With an extractor that write queues the turn,
and a batch of turns is learned later: when the run ends, or in the background.
"""

from .extractor import extractor_of
from .intake import after_reply, before_prompt, learn_from, prepare, store
from .pending import learn_pending, start
from .plan import Plan, finish
from .reading import reread

__all__ = [
    "Plan",
    "after_reply",
    "before_prompt",
    "extractor_of",
    "finish",
    "learn_from",
    "learn_pending",
    "prepare",
    "reread",
    "start",
    "store",
]
