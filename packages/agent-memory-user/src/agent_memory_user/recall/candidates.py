"""Which passages are worth a place in a prompt, best first, and what must come with each."""

from collections.abc import Collection, Iterator

import numpy as np

from agent_memory import Transaction
from agent_memory.search import Corpus, Scores, best_places

from ..service import UserMemoryService
from ..tables.documents import Role, turn_of
from ..tables.history import NONE, Flags, History, Places, beside
from ..tables.scope import Scope
from .match import Match
from .query import Query
from .ranker import LINE_TOKENS
from .shortlist import LEAST, Shortlist
from .similarity import CLOSE
from .tasks import Tasks

_RELATED = 0.1
"""The closeness from which a turn has to do with the message."""

_OF_EACH_TURN = 4
_SPARE = 10
_SURPLUS = 1.3
_PAGES = 5
_SHORT_ANSWER = 50
"""In bytes."""

_PRICE = 2e-5
"""In an open thread, a passage must be worth this much, and more as the room runs out.

The weaker the best match, the less likely it is that any is needed, so the price rises then too.
"""

_VERY_CLOSE = 0.5
"""The strength of a match that is enough however little room is left."""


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


class Candidates:
    """For a thread's `opening`, all that tells something. Later, only what matches well."""

    def __init__(self, match: Match, *, opening: bool) -> None:
        self.match, self._history = match, match.history
        self._traits = traits = match.corpus.derived(_Traits)
        self._opening = opening
        self._closeness, self._strength = self._closeness_and_strength()
        self._tasks = Tasks(match, self._closeness, traits.says_more, opening=opening)
        self._list: Shortlist | None = None
        self._worth: Scores = np.zeros(0)

    def pages(self, tokens: int, strictness: float) -> Iterator[list[int]]:
        """Best first, by their chance for their length. The first page is about enough.

        The others, ever longer, are for when much of it is withheld or said twice.
        """
        bar = 0 if self._opening else strictness**0.5
        if self._strength < min(CLOSE * bar, _VERY_CLOSE):
            return
        price = bar and _PRICE * bar / min(self._strength, 1) ** 2
        offered: list[int] = []
        for number in range(_PAGES):
            wanted = int(tokens * _SURPLUS) * 3**number
            most = wanted // LINE_TOKENS + _SPARE
            size = min(max(most, LEAST), len(self._history))
            places = self._listed(size)
            worth = self._worth * (self._worth >= price)
            worth[places.searchsorted(offered)] = 0
            best = places[best_places(worth, most)]
            # A long one may not fit, and must not use up the page.
            fitting = np.minimum(self._costs(best), tokens / _SPARE).cumsum().searchsorted(wanted)
            if page := best[: fitting + _SPARE].tolist():
                yield page
            if fitting == len(best) and (size == len(self._history) or not self._opening):
                return
            offered += page

    def _listed(self, size: int) -> Places:
        """A shortlist's passages. Each token of one is worth its share of all the chances."""
        if self._list is None or self._list.size < size:
            self._list = own = Shortlist(self.match, self._closeness, self._tasks, size)
            self._worth = own.scores / own.total / self._costs(own.places) * self.tells(own.places)
            if not self._opening:
                self._worth *= self._closeness[own.turns] >= _RELATED
        return self._list.places

    def _costs(self, places: Places) -> Places:
        costs: Places = self._history.passages["tokens"][places] + LINE_TOKENS
        return costs

    def rank(self, place: int) -> int | None:
        """Its number in the order of `pages`, or `None` if it is not on the shortlist."""
        if self._list is None or (at := self._list.find(place)) is None:
            return None
        worth, own = self._worth, self._worth[at]
        return int(np.count_nonzero(worth[:at] > own) + np.count_nonzero(worth[at:] >= own))

    def score(self, place: int) -> float:
        if self._list is None or (at := self._list.find(place)) is None:
            return 0.0
        return float(self._list.scores[at])

    def question_of(self, place: int) -> list[int]:
        """The question without which a short answer cannot be understood."""
        history = self._history
        turn = history.turn[place]
        if not (self._traits.is_short_answer[turn] and self.match.wanted[history.previous[turn]]):
            return []
        return history.passages_of(history.previous[turn])[-1:]

    def task_of(self, place: int) -> list[int]:
        """The passages that come with it because its exchange called tools."""
        history = self._history
        request = int(history.request[history.turn[place]])
        if not (self._tasks.made_calls[request] and self._are_related(history.turn[place])):
            return []
        places = []
        for turn in self._tasks.turns_of(request):
            own = [p for p in history.passages_of(turn) if not history.passages["says_nothing"][p]]
            places += sorted(own, key=lambda each: -self.score(each))[:_OF_EACH_TURN]
        return places

    def _closeness_and_strength(self) -> tuple[Scores, float]:
        """Those of the match, with what the exchange before and a date add to them."""
        match, history, dates = self.match, self._history, self.match.dates
        if match.query.is_small_talk or (not self._opening and match.is_like_small_talk()):
            return np.zeros(len(history)), 0
        closeness, strength = match.closeness.copy(), match.strength
        if match.context_closeness is not None and (self._opening or match.query.asks):
            closeness = np.maximum(closeness, match.context_closeness)
            strength = max(strength, match.context_closeness.max())
        if dates and (dated := dates.hits(closeness >= CLOSE) & dates.inside).any():
            closeness[dated] = strength = 1
        # An answer has to do with whatever its question has to do with.
        asked = np.flatnonzero(closeness > 0)
        answers = history.following[asked]
        lent = closeness[asked] * beside(self._traits.is_answer, answers)
        np.maximum.at(closeness, answers, lent)
        return closeness, strength

    def _are_related(self, turns: Places) -> Flags:
        tasks = self._tasks
        return np.where(
            tasks.made_calls[turns], tasks.chosen[turns], self._closeness[turns] >= _RELATED
        )

    def tells(self, places: Places | list[int]) -> Flags:
        """Not thanks, a bare question, or a reply that says little and has no bearing."""
        history, traits, passages = self._history, self._traits, self._history.passages
        turns = history.turn[places]
        related = self._are_related(turns)
        unwanted = history.is_call[turns] | (traits.says_little[turns] & ~related)
        may_ask = related & (traits.does_more_than_ask[turns] | self._tasks.made_calls[turns])
        may_agree = related & traits.is_short_answer[turns] & history.by_person[turns]
        may_agree &= beside(self.match.wanted, history.previous[turns])
        telling: Flags = (
            ~unwanted
            & (~passages["only_asks"][places] | may_ask)
            & (~passages["says_nothing"][places] | may_agree)
            & (passages["size"][places] > 0)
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
