"""Finding the turns that say something, without holding up other writers."""

from collections.abc import Callable, Collection
from functools import cache, cached_property
from typing import TYPE_CHECKING

from agent_memory import Index, Transaction

from ..language import Languages
from ..service import UserMemoryService
from ..tables import profiles, turns
from ..tables.scope import owner
from ..tables.turns import Stored
from . import requests, words
from .topics import Sentence, Topic, sentences_of, terms

if TYPE_CHECKING:
    from agent_memory.search import Corpus

_COMMON = 100
_ENOUGH = 4
"""Turns that must have all of many terms are looked up by so many of the rarest."""


class Search:
    """A search of one user's turns that remembers its work.

    It is run in a read first. Run again in the write, it has only the text left to analyse that
    has arrived meanwhile. With no index, as in a migration, it reads every turn.
    """

    def __init__(self, user_id: str, languages: Languages, index: Index | None) -> None:
        self.user_id, self.words, self._index = user_id, words.of(languages), index
        self._corpus: Corpus | None = None
        self._hits: dict[object, Collection[str]] = {}
        self._read_up_to = None if index else 0
        self._newer: dict[str, frozenset[str]] = {}

    @cached_property
    def sentences(self) -> Callable[[str], list[Sentence]]:
        return cache(sentences_of)

    @cached_property
    def terms(self) -> Callable[[str], frozenset[str]]:
        return cache(terms)

    @cached_property
    def topic(self) -> Callable[[str], Topic]:
        return cache(lambda text: Topic(text, self.words))

    @cached_property
    def tells_something(self) -> Callable[[str], bool]:
        return cache(lambda text: requests.tells_something(text, self.words))

    def analyse(self, text: str) -> None:
        """Read now a text that the write may need, and that no search in a read would find."""
        for each in (self.terms, self.topic, self.tells_something):
            each(text)
        for sentence in self.sentences(text):
            self.topic(sentence.text)

    def turns_with(self, tx: Transaction, wanted: frozenset[str], at_least: int) -> list[Stored]:
        """The turns that hold at least that many of these terms, and perhaps a few others."""
        ids = self.ids_with(tx, wanted, at_least)
        return list(turns.by_id(tx, owner(self.user_id), ids).values())

    def ids_with(
        self,
        tx: Transaction,
        wanted: frozenset[str],
        at_least: int,
        replies_in: Collection[str] | None = None,
    ) -> set[str]:
        """With `replies_in`, it may leave out all but the replies and calls of those sessions."""
        asked = wanted, at_least, None if replies_in is None else frozenset(replies_in)
        if not wanted or asked[2] == frozenset():
            return set()
        if (corpus := self._corpus_in(tx)) and asked not in self._hits:
            self._hits[asked] = _turns_in(corpus, *asked)
        newer = (id_ for id_, own in self._newer.items() if len(own & wanted) >= at_least)
        return {*self._hits.get(asked, ()), *newer}

    def uncommon(self, tx: Transaction, terms: frozenset[str]) -> frozenset[str]:
        """Those of these terms that few passages have."""
        if not (terms and (corpus := self._corpus_in(tx))):
            return terms
        counts = zip(terms, corpus.frequency(list(terms)).tolist(), strict=True)
        return frozenset(term for term, count in counts if count <= _COMMON)

    def _corpus_in(self, tx: Transaction) -> "Corpus | None":
        """The same for all questions, since a write would load it anew for each."""
        self._read_newer(tx)
        if self._index and self._corpus is None:
            self._corpus = self._index.corpus(tx, self.user_id)
        return self._corpus

    def _read_newer(self, tx: Transaction) -> None:
        count = profiles.turn_count(tx, self.user_id)
        if self._read_up_to is not None and self._read_up_to < count:
            newer = turns.since(tx, self.user_id, self._read_up_to)
            self._newer |= {each.turn.id: self.terms(each.turn.text) for each in newer}
        self._read_up_to = count


def search_of(service: UserMemoryService, user_id: str) -> Search:
    return Search(user_id, service.languages, service.turn_index)


def _turns_in(
    corpus: "Corpus", terms: Collection[str], at_least: int, replies_in: Collection[str] | None
) -> list[str]:
    from ..tables.history import History

    history, sought = corpus.derived(History), list(terms)
    if at_least == len(sought) > _ENOUGH:
        sought, at_least = (
            [sought[at] for at in corpus.frequency(sought).argsort()[:_ENOUGH]],
            _ENOUGH,
        )
    which, places, _ = corpus.counts(sought)
    if replies_in is not None:
        fits = (history.in_sessions(replies_in) & ~history.by_person)[history.turn[places]]
        which, places = which[fits], places[fits]
    return [history.id_of(corpus, turn) for turn in history.with_many(which, places, at_least)]
