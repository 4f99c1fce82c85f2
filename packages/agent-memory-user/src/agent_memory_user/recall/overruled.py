"""Later words win: what the user said afterwards on the same subject, and what no longer holds."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import compress
from typing import NamedTuple

import numpy as np

from agent_memory import Transaction
from agent_memory.search import Scores, keys_of, keywords, terms
from agent_memory.sql import marks

from ..language import talk
from ..tables import memories
from ..tables.documents import passage_id
from ..tables.history import NONE, Places, beside
from ..tables.memories import Fact
from ..tables.scope import Scope
from .candidates import Candidates
from .match import Match
from .similarity import resemblance

_SAME_SUBJECT, _SURELY = 0.045, 0.15
_RARE = 0.03
_FEWEST_HAVING, _MOST_HAVING = 6, 40
_IN_THE_REPLY = 0.7
_BY_MEANING = 0.25
_ALIKE_IN_MEANING = 0.3
_SHORT_TURN = 400
_MOST_ENDED = 100
_REPEATS = 0.6


class _Statement(NamedTuple):
    """Something that may have been overruled."""

    keys: Places
    at: float
    place: int | None
    """Its passage, if it has one."""


def _said_as(match: Match, fact: Fact) -> _Statement:
    place = match.corpus.place(passage_id(fact.source_turn)) if fact.source_turn else None
    # "We found a house" overrules "I live in Oslo", though they share no word.
    subject = talk.words_about(fact.key, match.query.languages).split()
    whole_words = [terms(word)[-1] for word in subject]  # Not the single characters of a pair.
    keys = keys_of([*terms(fact.content), *whole_words])
    return _Statement(keys, fact.created_at.timestamp(), place)


def later_words(
    found: Candidates, passages: Sequence[int], facts: Sequence[Fact], eager: int
) -> list[list[int]]:
    """For each passage and then each fact, the user's later passages on its subject, if any.

    A slight likeness is enough for the first `eager` passages, and as many facts.
    """
    match = found.match
    history, size = match.history, len(match.corpus)
    said = [
        _Statement(match.corpus.keys_at(at), history.at[history.turn[at]], at) for at in passages
    ]
    said += (_said_as(match, fact) for fact in facts)
    if not said:
        return []
    most = np.clip(_RARE * size, _FEWEST_HAVING, _MOST_HAVING)
    rows, places, shares = resemblance(match.corpus, [each.keys for each in said], most)
    # A reply often names the subject that the user only hinted at.
    turns = history.turn[places]
    in_reply = ~history.by_person[turns]
    places = np.where(in_reply, history.first[history.request[turns]], places)
    shares = shares * np.where(in_reply, _IN_THE_REPLY, 1)
    if match.meaning is not None:
        more = _by_meaning(match, said)
        rows, places = np.append(rows, more[0]), np.append(places, more[1])
        shares = np.append(shares, more[2])

    turns = history.turn[places]
    times = np.array([each.at for each in said])[rows]
    own = np.array([NONE if x.place is None else history.turn[x.place] for x in said])[rows]
    # The next exchange goes on with the subject, and seldom changes it.
    at = history.at[turns]
    is_later = (at > times + 60) | ((at >= times) & (own != NONE) & (turns > own + 2))
    kept = is_later & found.tells(places) & history.by_person[turns] & match.wanted[turns]
    # Nobody overrules what another person said of themselves.
    speakers = beside(history.name, own)
    kept &= (speakers == 0) | (speakers == history.name[turns])
    pairs, which = np.unique(rows[kept] * size + places[kept], return_inverse=True)
    totals = np.bincount(which, shares[kept])
    is_early = np.append(np.arange(len(passages)), np.arange(len(facts))) < eager
    alike = np.flatnonzero(totals >= np.where(is_early[pairs // size], _SAME_SUBJECT, _SURELY))
    best = dict(
        divmod(pair, size) for pair in pairs[alike[totals[alike].argsort(kind="stable")]].tolist()
    )
    return [_with_its_turn(found, best[r]) if r in best else [] for r in range(len(said))]


def _with_its_turn(found: Candidates, place: int) -> list[int]:
    """One sentence names the subject, and often the next has the news."""
    history = found.match.history
    turn = history.turn[place]
    if not history.is_split[turn] or history.size[turn] > _SHORT_TURN:
        return [place]
    others = [each for each in history.passages_of(turn) if each != place]
    return [place, *compress(others, found.tells(others))]


def _by_meaning(match: Match, said: Sequence[_Statement]) -> tuple[Places, Places, Scores]:
    likeness = np.zeros((len(said), len(match.corpus)), np.float32)
    groups = list(match.corpus.vectors())
    own: dict[bytes, list[tuple[int, Scores]]] = defaultdict(list)
    seeds = np.array([-1 if each.place is None else each.place for each in said])
    for model, places, matrix in groups:
        rows = np.flatnonzero(np.isin(seeds, places))
        own[model] += zip(rows, matrix[places.searchsorted(seeds[rows])], strict=True)
    for model, places, matrix in groups:
        if own[model]:
            rows, vectors = map(np.array, zip(*own[model], strict=True))
            # Row by row: one product would start threads that keep the other cores busy.
            likeness[np.ix_(rows, places)] = (matrix[:, None, :] @ vectors.T)[:, 0].T
    usual = likeness.sum(axis=1, keepdims=True) / (len(match.corpus) + 1)
    above = (likeness - usual) / (1 - usual) - _ALIKE_IN_MEANING
    rows, places = np.nonzero(above > 0)
    return rows, places, _BY_MEANING * above[rows, places]


class Ended:
    """The facts of a scope that have changed, to know a reply that repeats one."""

    def __init__(self, tx: Transaction, scope: Scope) -> None:
        latest = "superseded_at IS NOT NULL ORDER BY superseded_at DESC LIMIT ?"
        ended = list(memories.select(tx, scope, latest, _MOST_ENDED))
        current: dict[str | None, list[str]] = defaultdict(list)
        if keys := {old.key for old in ended if old.key}:
            # With that order, SQLite uses the index of the keys.
            order = "ORDER BY memory_key, created_at"
            rest = f"memory_key IN ({marks(keys)}) AND superseded_at IS NULL {order}"
            for entry in memories.select(tx, scope, rest, *keys):
                current[entry.key].append(entry.content)
        self._facts = []
        for old in ended:
            was, now = _words([old.content]), _words(current[old.key])
            if old.superseded_at and was - now:
                self._facts.append((old.superseded_at, was - now, now - was))

    def is_repeated(self, text: str, at: datetime) -> bool:
        """Whether a text from before the change has the old fact's words, and not the new one's."""
        facts = [(was, now) for ended, was, now in self._facts if at <= ended]
        words = set(terms(text)) if facts else set()
        return any(_has(words, was) and not _has(words, now) for was, now in facts)


def _words(texts: Iterable[str]) -> set[str]:
    return {word for text in texts for word in keywords(terms(text))}


def _has(words: set[str], wanted: set[str]) -> bool:
    return len(words & wanted) >= max(_REPEATS * len(wanted), 1)
