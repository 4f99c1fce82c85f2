"""Which passages are worth a place in a prompt, best first, and what must come with each."""

from collections.abc import Collection, Iterator
from functools import cached_property

import numpy as np

from agent_memory import Transaction
from agent_memory.search import Corpus, Scores, scaled

from ..service import UserMemoryService
from ..tables.documents import Role, turn_of
from ..tables.history import NONE, Flags, History, beside
from ..tables.scope import Scope
from .match import Match
from .query import Query
from .ranker import chances
from .similarity import CLOSE, best_places
from .tasks import Tasks

_RELATED = 0.1
"""The closeness from which a turn has to do with the message."""

_LINE_TOKENS = 6
_OF_EACH_TURN = 4
_SPARE = 10
_SURPLUS = 1.3
_PAGES = 5
_REST_OF_A_LONG_TURN = 0.2
_SHORT_ANSWER, _LONG_TURN = 50, 1_500
"""In bytes."""

_PRICE = 1e-5
"""In an open thread, a passage must be worth this much, times the scarcity of room."""


class _Traits:
    """What can be said of each turn, whatever the message."""

    def __init__(self, corpus: Corpus) -> None:
        history = corpus.derived(History)
        passages, after_question = history.passages, beside(history.ends_asking, history.previous)
        is_short = (history.size <= _SHORT_ANSWER) & ~history.ends_asking
        self.is_answer = ~history.by_person | after_question
        self.is_short_answer = after_question & is_short
        # In any language, the last few words of a conversation are thanks or a goodbye.
        is_goodbye = passages["may_be_thanks"][history.first] & history.closes & is_short
        is_goodbye &= (history.previous != NONE) & ~after_question
        says_something = history.has(~(passages["says_nothing"] | passages["only_asks"]))
        self.says_more = says_something & ~is_goodbye

        is_short_remark = is_short & self.says_more & history.by_person
        is_slight = (history.role == Role.ASSISTANT) & (history.size <= _SHORT_ANSWER)
        is_slight &= ~beside(is_short_remark, history.following)  # "OK, let's do that."
        self.says_little = is_goodbye | is_slight
        # With no punctuation, a fact and the question after it look like one long question.
        has_a_fact = history.has(passages["has_a_number"]) & (history.size > _SHORT_ANSWER)
        self.does_more_than_ask = history.is_split | has_a_fact
        self.places_in_long_turns = np.flatnonzero((history.size > _LONG_TURN)[history.turn])


class Candidates:
    """For a thread's `opening`, all that tells something. Later, only what matches well."""

    def __init__(self, match: Match, *, opening: bool) -> None:
        self.match, self._history = match, match.history
        self._traits = traits = match.corpus.derived(_Traits)
        history = match.history
        self._is_short_answer = traits.is_short_answer & beside(match.wanted, history.previous)
        closeness = self._closeness_of_turns(opening)
        self._tasks = tasks = Tasks(match, closeness, traits.says_more, opening=opening)
        self._related = np.where(tasks.made_calls, tasks.chosen, closeness >= _RELATED)
        self.tells = self._telling()
        self._eligible: Flags | Scores = self.tells
        if not opening:
            matters = (closeness >= _RELATED) & (closeness.max() >= CLOSE)
            self._eligible = self.tells * (closeness * matters)[history.turn]
        self._price = 0 if opening else _PRICE

    @cached_property
    def _chances(self) -> Scores:
        match, history, long = self.match, self._history, self._traits.places_in_long_turns
        found = chances(match)
        if len(long):
            # A long turn is about many things, so its match is no reason to quote all of it.
            own = match.passage_words + (0 if match.meaning is None else match.meaning)
            best = history.best(own)[history.turn[long]]
            share = np.divide(own[long], best, out=np.ones(len(long)), where=best > 0)
            found[long] *= np.maximum(share, _REST_OF_A_LONG_TURN)
        if self._tasks.made_calls.any():
            found *= self._tasks.weights[history.request[history.turn]]
        return scaled(found)

    @cached_property
    def _worth(self) -> Scores:
        """For each token of a passage, its share of all the chances."""
        costs = self._history.passages["tokens"] + _LINE_TOKENS
        worth: Scores = self._chances / max(self._chances.sum(), 1) / costs * self._eligible
        return worth

    def rank(self, place: int) -> int | None:
        """Its number in the order of `pages`, or `None` if it is no candidate."""
        worth, own = self._worth, self._worth[place]
        before = np.count_nonzero(worth[:place] > own) + np.count_nonzero(worth[place:] >= own)
        return int(before) if own else None

    def pages(self, tokens: int, scarcity: float) -> Iterator[list[int]]:
        """Best first, by their chance for their length. The first page is about enough.

        The others, ever longer, are for when much of it is withheld or said twice.
        """
        if not self._eligible.any():
            return
        costs = self._history.passages["tokens"] + _LINE_TOKENS
        worth = self._worth * (self._worth >= self._price * scarcity)
        for number in range(_PAGES):
            wanted = int(tokens * _SURPLUS) * 3**number
            best = best_places(worth, wanted // _LINE_TOKENS + _SPARE)
            # A long one may not fit, and must not use up the page.
            fitting = np.minimum(costs[best], tokens / _SPARE).cumsum().searchsorted(wanted)
            if not (page := best[: fitting + _SPARE].tolist()):
                return
            worth[page] = 0
            yield page

    def score(self, place: int) -> float:
        return float(self._chances[place])

    def question_of(self, place: int) -> list[int]:
        """The question without which a short answer cannot be understood."""
        history = self._history
        turn = history.turn[place]
        if not self._is_short_answer[turn]:
            return []
        return history.passages_of(history.previous[turn])[-1:]

    def task_of(self, place: int) -> list[int]:
        """The passages that come with it because its exchange called tools."""
        history = self._history
        request = int(history.request[history.turn[place]])
        if not (self._tasks.made_calls[request] and self._related[history.turn[place]]):
            return []
        places = []
        for turn in self._tasks.turns_of(request):
            own = [p for p in history.passages_of(turn) if not history.passages["says_nothing"][p]]
            places += sorted(own, key=lambda each: -self._chances[each])[:_OF_EACH_TURN]
        return places

    def _closeness_of_turns(self, opening: bool) -> Scores:
        match, history = self.match, self._history
        if match.query.is_small_talk or (not opening and match.is_like_small_talk()):
            return np.zeros(len(history))
        closeness = match.closeness
        if opening or match.query.asks:
            closeness = np.maximum(closeness, match.context_closeness)
        if match.dates:
            closeness = np.where(match.dates.hits(closeness >= CLOSE), 1.0, closeness)
        # An answer has to do with whatever its question has to do with.
        lent: Scores = beside(closeness, history.previous) * self._traits.is_answer
        return np.maximum(closeness, lent)

    def _telling(self) -> Flags:
        """Not thanks, a bare question, or a reply that says little and has no bearing."""
        history, passages, turn = self._history, self._history.passages, self._history.turn
        unwanted = history.is_call | (self._traits.says_little & ~self._related)
        may_ask = self._related & (self._traits.does_more_than_ask | self._tasks.made_calls)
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
    corpus = service.turn_index.corpus(tx, scope.user_id, unneeded=lambda x: turn_of(x) in without)
    if not corpus:
        return None
    history = corpus.derived(History)
    wanted = history.readable(corpus, scope, without, service.unexpired())
    return Candidates(Match(corpus, history, query, wanted), opening=opening)
