"""Which passages are worth a place in a prompt, best first, and what must come with each."""

from collections.abc import Collection

import numpy as np

from agent_memory import Transaction
from agent_memory.search import Scores

from ..service import UserMemoryService
from ..tables.documents import Role
from ..tables.history import NONE, Flags, History, beside
from ..tables.scope import Scope
from .match import CLOSE, Match
from .query import Query
from .ranker import best_places, chances

_RELATED = 0.1
"""The closeness from which a turn has to do with the message."""

_LINE_TOKENS = 6
_SHORT_ANSWER = 50
"""In bytes."""

_WORTH_ADDING = 0.03
"""In an open thread, the share of the best passage's worth that another needs."""

_MOST_CALLS = 4
_TURNS_OF_A_TASK = 60
_CORRECTIONS = 2


class Candidates:
    """For a thread's `opening`, all that tells something. Later, only what matches well."""

    def __init__(self, match: Match, *, opening: bool) -> None:
        self.match, self._history = match, match.history
        history, passages = match.history, match.history.passages
        after_question = beside(history.ends_asking, history.previous)
        is_short = (history.size <= _SHORT_ANSWER) & ~history.ends_asking
        self._is_short_answer = after_question & is_short & beside(match.wanted, history.previous)
        self._made_calls = np.zeros(len(history), np.bool_)
        self._made_calls[history.request[history.is_call & match.wanted]] = True
        # In any language, the last few words of a conversation are thanks or a goodbye.
        self._is_goodbye = passages["may_be_thanks"][history.first] & history.closes & is_short
        self._is_goodbye &= (history.previous != NONE) & ~after_question

        closeness = self._closeness(opening)
        self._related = closeness >= _RELATED
        self.tells = self._telling()
        self.chances = chances(match)
        self._best_chance = self.chances.max() or 1
        worth = self.chances / (passages["tokens"] + _LINE_TOKENS) * self.tells
        if not opening:
            worth *= (closeness >= CLOSE)[history.turn]
            worth *= worth >= _WORTH_ADDING * worth.max()
        self.worth: Scores = worth

    def best(self, count: int) -> list[int]:
        places: list[int] = best_places(self.worth, count).tolist()
        return places

    def as_many_as_fit(self, places: list[int], tokens: int) -> list[int]:
        needed = (self._history.passages["tokens"][places] + 2).cumsum()
        return places[: needed.searchsorted(tokens) + 1]

    def score(self, place: int) -> float:
        return float(self.chances[place] / self._best_chance)

    def is_related(self, place: int) -> bool:
        return bool(self._related[self._history.turn[place]])

    def question_of(self, place: int) -> list[int]:
        """The question without which a short answer cannot be understood."""
        history = self._history
        turn = history.turn[place]
        if not self._is_short_answer[turn]:
            return []
        return history.passages_of(history.previous[turn])[-1:]

    def task_of(self, place: int) -> list[int]:
        """If its exchange called tools: the request, the calls, and what the user said next.

        That is often a correction, so the calls that it led to come too.
        """
        history = self._history
        request = int(history.request[history.turn[place]])
        if not (self._made_calls[request] and self.is_related(place)):
            return []
        exchanges: dict[int, list[int]] = {request: []}
        for turn in history.after(request, _TURNS_OF_A_TASK):
            if history.is_call[turn]:
                exchanges[int(history.request[turn])].append(turn)
            elif history.by_person[turn]:
                if len(exchanges) > _CORRECTIONS:
                    break
                exchanges[turn] = []
        places = []
        for asked, calls in exchanges.items():
            said = history.passages_of(asked)
            if asked == request or not history.passages["says_nothing"][said].all():
                places += sorted(said, key=lambda each: -self.chances[each])[:2]
                places += (
                    p for call in self._telling_calls(calls) for p in history.passages_of(call)
                )
        return [each for each in places if self.match.wanted[history.turn[each]]]

    def _telling_calls(self, calls: list[int]) -> list[int]:
        """Of many: the last, the best match, and the last that failed with the one after it."""
        if len(calls) <= _MOST_CALLS:
            return calls[::-1]
        history = self._history
        failed = [history.passages["failed"][history.passages_of(call)[0]] for call in calls]
        chosen = [calls[-1], max(calls, key=lambda call: self.match.turn_words[call])]
        if any(failed):
            last = max(at for at, fails in enumerate(failed) if fails)
            chosen += calls[last : last + 2][::-1]
        return list(dict.fromkeys(chosen))

    def _closeness(self, opening: bool) -> Scores:
        match, history = self.match, self._history
        if match.query.is_small_talk:
            return np.zeros(len(history))
        closeness = match.closeness
        if opening or match.query.asks:
            closeness = np.maximum(closeness, match.context_closeness)
        if not match.query.asks:
            closeness = closeness * ~self._is_goodbye
        if match.dates:
            closeness = np.where(match.dates.hits(closeness >= CLOSE), 1.0, closeness)
        # An answer has to do with whatever its question has to do with.
        is_answer = ~history.by_person | beside(history.ends_asking, history.previous)
        lent: Scores = beside(closeness, history.previous) * is_answer
        return np.maximum(closeness, lent)

    def _telling(self) -> Flags:
        """Not thanks, a bare question, or a reply that says little and has no bearing."""
        history, passages, turn = self._history, self._history.passages, self._history.turn
        is_slight = (history.role == Role.ASSISTANT) & (history.size <= _SHORT_ANSWER)
        unwanted = history.is_call | ((self._is_goodbye | is_slight) & ~self._related)
        is_part = np.diff(history.bounds) > 1
        may_ask = self._related & (is_part | self._made_calls)
        may_agree = self._related & self._is_short_answer & history.by_person
        telling: Flags = (
            ~unwanted[turn]
            & (~passages["only_asks"] | may_ask[turn])
            & (~passages["says_nothing"] | may_agree[turn])
            & (passages["size"] > 0)
        )
        return telling


def candidates_for(
    tx: Transaction,
    service: UserMemoryService,
    scope: Scope,
    query: Query,
    without: Collection[str],
    *,
    opening: bool,
) -> Candidates | None:
    """None if the user has no history. The turns in `without` count as never said."""
    if not (corpus := service.turn_index.corpus(tx, scope.user_id)):
        return None
    history = corpus.derived(History)
    wanted = history.readable(corpus, scope, without, service.unexpired())
    return Candidates(Match(corpus, history, query, wanted), opening=opening)
