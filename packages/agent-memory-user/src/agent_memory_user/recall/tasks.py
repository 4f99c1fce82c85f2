"""A task is a request that led to tool calls. Those are quoted with it, never by themselves."""

from itertools import islice, zip_longest

import numpy as np

from agent_memory.search import Scores, best_places, scaled

from ..tables.history import Flags
from .match import Match

_MOST_CALLS = 4
_MOST_TURNS = 60
_LATEST, _MOST_COMPARED = 2_000, 50
_SAME_CALL = 0.6

_MOST_ROUTINE, _MOST_LESSONS = 10, 20
_WENT_WRONG = 5
_NO_BEARING = 0.02


class Tasks:
    """The tasks that suit a message. `says_more` flags the turns that are no thanks or question.

    A task that failed or was corrected teaches most, and an `opening` may need it though it shares
    no word with the message. Of the routine, a few that match are enough. Any other request is
    quoted with no calls, as it may tell of the user, but seldom if it is like many others.

    Attributes:
        made_calls: For each turn, whether it is the request of a task.
        chosen: Whether it is that of a task which comes with its calls.
        weights: What its chance is multiplied by, if there is any task.
    """

    def __init__(self, match: Match, closeness: Scores, says_more: Flags, *, opening: bool) -> None:
        self._match, self._history = match, match.history
        history = match.history
        self.made_calls: Flags = np.zeros(len(history), np.bool_)
        self.made_calls[history.request[history.is_call & match.wanted]] = True
        self.chosen: Flags = np.zeros(len(history), np.bool_)
        self.weights: Scores | None = None
        if self.made_calls.any():
            self._failed = history.has(history.passages["failed"])
            self._is_remark = says_more & history.by_person & ~self.made_calls & match.wanted
            unusual = self._unusual() if opening else np.zeros(len(history))
            self.weights = self._choose(closeness * self.made_calls, unusual)[history.request]

    def _choose(self, related: Scores, unusual: Scores) -> Scores:
        weights = np.where(self.made_calls, np.maximum(scaled(unusual) ** 2, _NO_BEARING), 1)
        lessons = self._lessons(related, unusual)
        for requests, weight in (
            (best_places(related, _MOST_ROUTINE), 1),
            (best_places(unusual * lessons, _MOST_LESSONS), _WENT_WRONG),
            (best_places(related * lessons, _MOST_LESSONS), _WENT_WRONG),
        ):
            self.chosen[requests], weights[requests] = True, weight
        return weights

    def _unusual(self) -> Scores:
        """For each of the latest requests, how few of the others have its words."""
        requests = np.flatnonzero(self.made_calls)[-_LATEST:]
        own = list(map(self._match.corpus.keys_at, self._history.first[requests].tolist()))
        _, word, times = np.unique(np.concatenate(own), return_inverse=True, return_counts=True)
        sizes, scores = np.array([*map(len, own)]), np.zeros(len(self._history))
        which = np.arange(len(own)).repeat(sizes)
        scores[requests] = np.bincount(which, 1 / times[word], len(own)) / sizes.clip(1)
        return scores

    def _lessons(self, *preferences: Scores) -> Flags:
        """The requests whose tasks went wrong, among those that any of these scores prefers."""
        lessons = np.zeros(len(self._history), np.bool_)
        compared = {each for own in preferences for each in best_places(own, _MOST_COMPARED)}
        lessons[[*filter(self._went_wrong, compared)]] = True
        return lessons

    def turns_of(self, request: int) -> list[int]:
        """The request and its calls, and then what the user said next with its calls.

        That is often a correction. What they said after it comes only if it seems to be one too.
        """
        turns: list[int] = []
        earlier: list[int] = []
        for number, (asked, calls) in enumerate(self._exchanges(request)):
            if number < 2 or not calls or self._revise(calls, earlier):
                turns += asked, *self._telling(calls)
            earlier = calls or earlier
        return [turn for turn in turns if self._match.wanted[turn]]

    def _exchanges(self, request: int) -> list[tuple[int, list[int]]]:
        """This request and the user's next two turns, each with its calls."""
        found: list[tuple[int, list[int]]] = [(request, [])]
        for turn in islice(self._history.after(request), _MOST_TURNS):
            if self._history.is_call[turn]:
                found[-1][1].append(turn)
            elif self._history.by_person[turn]:
                if len(found) == 3:
                    break
                found.append((turn, []))
        return found

    def _went_wrong(self, request: int) -> bool:
        """A call that failed and was merely tried again teaches nothing."""
        (_, calls), *later = self._exchanges(request)
        if any(self._is_remark[said] or self._revise(again, calls) for said, again in later[:1]):
            return True
        return any(
            self._failed[call] and not (after and self._words(after) <= self._words(call))
            for call, after in zip_longest(calls, calls[1:])
        )

    def _revise(self, calls: list[int], earlier: list[int]) -> bool:
        """Whether the last of these calls is the last of those, with some change."""
        if not (calls and earlier):
            return False
        new, old = self._words(calls[-1]), self._words(earlier[-1])
        return len(new & old) >= _SAME_CALL * len(new | old)

    def _words(self, call: int) -> set[int]:
        return set(self._match.corpus.keys_at(self._history.first[call]).tolist())

    def _telling(self, calls: list[int]) -> list[int]:
        """The last first. Of many: that, the best match, and the last failure with the next."""
        if len(calls) <= _MOST_CALLS:
            return calls[::-1]
        chosen = [calls[-1], max(calls, key=lambda call: self._match.turn_words[call])]
        if len(failed := np.flatnonzero(self._failed[calls])):
            chosen += calls[failed[-1] : failed[-1] + 2][::-1]
        return list(dict.fromkeys(chosen))
