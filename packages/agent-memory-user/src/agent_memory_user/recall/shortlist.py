"""The passages that are ranked for a prompt. With a long history, they are a small part of it."""

import numpy as np

from agent_memory.search import Scores, best_places, scaled

from ..tables.history import REACH, Flags
from .match import Match
from .ranker import chances, prior
from .tasks import Tasks

LEAST = 300
"""A history of up to this many turns is always ranked whole."""

_LONG_TURN = 1_500
"""In bytes."""

_REST_OF_A_LONG_TURN = 0.2


class Shortlist:
    """The `size` turns that match best, those around the very best, and some that tell much.

    Those are the turns of the `size` passages that tell most for their length.

    Attributes:
        places: Their passages, in rising order. A longer shortlist has them too.
        scores: The chance of each of those, as a share of the best.
        total: The sum of the scores of all passages, on the list or not. It is an estimate.
    """

    def __init__(self, match: Match, closeness: Scores, tasks: Tasks, size: int) -> None:
        self.size, self._match, history = size, match, match.history
        allowed = match.wanted if tasks.weights is None else match.wanted * tasks.weights
        chosen = self._near_the_best(closeness)
        telling = best_places(prior(match).worth * allowed.take(history.turn), size)
        chosen[history.turn[telling]] = True
        if tasks.weights is not None:
            chosen |= tasks.chosen[history.request]
        # An even sample stands for the other turns.
        listed, step = chosen.copy(), 1 if size == len(history) else len(history) // LEAST + 1
        listed[::step] = True
        self.places = np.flatnonzero((listed & match.wanted).take(history.turn))
        self.turns = history.turn[self.places]
        self.scores = scaled(chances(match, self.places) * self._shares() * allowed[self.turns])
        self.total = float((self.scores * np.where(chosen[self.turns], 1, step)).sum())

    def find(self, place: int) -> int | None:
        """Where that passage is in `places`."""
        at = int(self.places.searchsorted(place))
        return at if at < len(self.places) and self.places[at] == place else None

    def _near_the_best(self, closeness: Scores) -> Flags:
        match = self._match
        rough = closeness + match.turn_words
        rough += match.like_the_best
        if match.dates:
            rough = (rough + match.near_the_date) * match.wanted
        best = best_places(rough, self.size)
        near = match.history.around(best[: self.size // (2 * REACH)], REACH)
        near[best] = True
        return near

    def _shares(self) -> Scores | int:
        """A long turn is about many things, so its match is no reason to quote all of it."""
        match, places, turns = self._match, self.places, self.turns
        if not (is_long := match.history.size[turns] > _LONG_TURN).any():
            return 1
        own = match.passage_words[places] + (0 if match.meaning is None else match.meaning[places])
        best = np.zeros(len(match.history))
        np.maximum.at(best, turns, own * is_long)
        shares = np.divide(own, best[turns], out=np.ones(len(own)), where=best[turns] > 0)
        return np.maximum(shares, _REST_OF_A_LONG_TURN)
