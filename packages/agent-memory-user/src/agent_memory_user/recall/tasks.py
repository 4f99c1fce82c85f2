"""A task is a request that led to tool calls. Those are quoted with it, never by themselves."""

import numpy as np

from agent_memory.search import Scores

from ..tables.history import Flags
from .match import Match

_MOST_CALLS = 4
_MOST_TURNS = 60
_MOST_COMPARED = 100
_SAME_CALL = 0.6

_WENT_WRONG = 5
_NO_BEARING = 0.02


class Tasks:
    def __init__(self, match: Match) -> None:
        self._match, self._history = match, match.history
        history = match.history
        self.made_calls: Flags = np.zeros(len(history), np.bool_)
        self.made_calls[history.request[history.is_call & match.wanted]] = True

    def weights(self, closeness: Scores, chances: Scores) -> Scores:
        """For each turn, what its chance is multiplied by if it is part of a task.

        A task that failed or was corrected teaches most. Many that match alike teach little more
        than one of them, and one that does not match tells nothing of the user.
        """
        history = self._history
        weights = np.where(self.made_calls & (closeness == 0), _NO_BEARING, 1)
        tasks = np.flatnonzero(self.made_calls & (closeness > 0))
        closest = tasks[closeness[tasks].argsort(kind="stable")[-_MOST_COMPARED:]].tolist()
        failed = history.request[history.turn[history.passages["failed"]]]
        weights[[*failed[closeness[failed] > 0], *filter(self._was_revised, closest)]] = _WENT_WRONG

        tasks = tasks[np.lexsort((-(chances * weights)[tasks], closeness[tasks]))]
        weights[tasks] /= (
            1 + np.arange(len(tasks)) - closeness[tasks].searchsorted(closeness[tasks])
        )
        of_turns: Scores = weights[history.request]
        return of_turns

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
        for turn in self._history.after(request, _MOST_TURNS):
            if self._history.is_call[turn]:
                found[-1][1].append(turn)
            elif self._history.by_person[turn]:
                if len(found) == 3:
                    break
                found.append((turn, []))
        return found

    def _was_revised(self, request: int) -> bool:
        (_, calls), *later = self._exchanges(request)
        return bool(later) and self._revise(later[0][1], calls)

    def _revise(self, calls: list[int], earlier: list[int]) -> bool:
        """Whether the last of these calls is the last of those, with some change."""
        if not (calls and earlier):
            return False
        corpus, first = self._match.corpus, self._history.first
        new, old = (set(corpus.keys_at(first[each[-1]]).tolist()) for each in (calls, earlier))
        return len(new & old) >= _SAME_CALL * len(new | old)

    def _telling(self, calls: list[int]) -> list[int]:
        """The last first. Of many: that, the best match, and the last failure with the next."""
        if len(calls) <= _MOST_CALLS:
            return calls[::-1]
        chosen = [calls[-1], max(calls, key=lambda call: self._match.turn_words[call])]
        if len(
            failed := np.flatnonzero(self._history.passages["failed"][self._history.first[calls]])
        ):
            chosen += calls[failed[-1] : failed[-1] + 2][::-1]
        return list(dict.fromkeys(chosen))
