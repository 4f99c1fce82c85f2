"""BM25 for turns, where a reply seldom repeats the words of what it replies to."""

from dataclasses import replace

import numpy as np

from agent_memory import Text
from agent_memory.search import Corpus, Matches, Scores, keywords, matches, scaled

from ..tables.documents import ROLES
from .conversation import NONE, Conversation
from .order import Flags, Places
from .synonyms import SYNONYMS

_BEFORE = (0.1, 0.3, 0.07, 0.07)
_AFTER = (0.2, 0.1, 0.07, 0.07)
"""How much the words of the turns before and after one count for it, the nearest first."""

_REACH = 2
"""Further neighbours add to a turn's score, but do not make it a hit."""

_ANSWER = 0.45
"""How much more the words of a question count for the turn that follows it."""

_ECHO = 0.25
"""What a word loses when one of the two turns before has it: the first to say it tells more."""

_SYNONYM = 0.4
_SATURATION = 1.5
_RARITY = 0.75
_SESSION_LENGTH = 0.75
_SPREAD = 2.4
"""About how many turns have a word, their own or lent, for each that says it."""

_MOST_KEYWORDS = 48


def found_in(corpus: Corpus, talk: Conversation, query: Text) -> Matches:
    found = matches([corpus], query)
    if ROLES.isdisjoint(query.terms):
        return found
    # A turn is indexed with its speaker, but "user accounts" is not about all that a user said.
    counts = found.counts
    for index, word in enumerate(keywords(query.terms)):
        if word in ROLES:
            labelled = talk.speakers_with([word])[talk.speakers[found.places]]
            counts = counts - (labelled & (found.keywords == index))
    kept = np.flatnonzero(counts > 0)
    return Matches(
        found.keywords[kept], found.places[kept], counts[kept], found.lengths, distinct=True
    )


def rarest(corpus: Corpus, query: Text) -> Text:
    """A long query cut down to its most telling keywords, which bounds the work."""
    wanted = keywords(query.terms)
    if len(wanted) <= _MOST_KEYWORDS:
        return query
    having = corpus.frequency(wanted)
    order = np.argsort(np.where(having, having, len(corpus) + 1), kind="stable")
    return replace(query, terms=[wanted[index] for index in order[:_MOST_KEYWORDS]])


def with_synonyms(corpus: Corpus, query: Text, found: Matches) -> Matches:
    """A keyword may then be given twice for one turn."""
    wanted = keywords(query.terms)
    pairs = [(at, other) for at, word in enumerate(wanted) for other in SYNONYMS.get(word, ())]
    if not pairs:
        return found
    stands_for, others = zip(*pairs, strict=True)
    which, places, _ = corpus.counts(others)
    return Matches(
        np.append(found.keywords, np.take(stands_for, which)),
        np.append(found.places, places),
        np.append(found.counts, np.full(len(places), _SYNONYM)),
        found.lengths,
        distinct=True,
    )


class WordScore:
    """Scores of turns and sessions for the keywords that were `found` in those that are `said`."""

    def __init__(self, talk: Conversation, found: Matches, said: Flags) -> None:
        self._talk, self._said, self._lengths = talk, said, found.lengths
        self._keywords, self._places = found.keywords, found.places
        # A repeat counts for less: this is the power 0.75, which `**` takes far longer over.
        repeats = np.sqrt(found.counts * np.sqrt(found.counts))
        self._counts = repeats * (talk.shrink * said)[found.places]
        having = _sums(self._keywords, np.minimum(self._counts, 1), 0)
        size = int(np.count_nonzero(said))
        self._rarity = rarity(np.minimum(_SPREAD * having, size), size) ** _RARITY

    def rough(self) -> Scores:
        """Each turn's own score, plus shares of its neighbours'. Quick, for all turns."""
        gains = self._rarity[self._keywords] * self._counts / (self._counts + _SATURATION)
        return spread(self._talk, _sums(self._places, gains, len(self._said)))

    def exact(self, places: Places) -> Scores:
        """Lends words, not scores, so a neighbour adds most with a word that the turn lacks."""
        rows = self._talk.around(places, len(_BEFORE) + 2, len(_AFTER))
        counts = self._counts_at(rows)
        echoes = (counts[:-2] + counts[1:-1]) > 0
        shares = np.array([*reversed(_BEFORE), 1, *_AFTER])[:, None].repeat(len(places), axis=1)
        shares[len(_BEFORE) - 1] += _ANSWER * self._talk.asks[self._talk.previous[places]]
        lent = np.einsum("rp,rpk->pk", shares, counts[2:] * (1 - _ECHO * echoes))
        scores: Scores = (lent / (lent + _SATURATION) * self._rarity).sum(axis=1)
        return scores

    def of_sessions(self, wanted: Flags) -> Scores:
        """For each turn, the BM25 of its session as one document, as a share of the best."""
        sessions, count = self._talk.sessions, self._talk.session_count
        unsaid = np.flatnonzero(~self._said)
        lengths = self._talk.session_lengths - self._talk.by_session(unsaid, self._lengths)
        cells = self._keywords * count + sessions[self._places]
        counts = _sums(cells, self._counts, len(self._rarity) * count).reshape(-1, count)
        # A session of which nothing counts as said is no document.
        size = max(int(np.count_nonzero(lengths)), 1)
        relative = lengths * size / max(float(lengths.sum()), 1)
        gains = counts / (counts + _SATURATION * (1 - _SESSION_LENGTH + _SESSION_LENGTH * relative))
        weights = rarity(np.minimum(counts, 1).sum(axis=1), size)
        return scaled((weights[:, None] * gains).sum(axis=0).take(sessions) * wanted)

    def _counts_at(self, rows: Places) -> Scores:
        """For each of these places, the count of each keyword."""
        slots = np.zeros(len(self._said) + 1, np.intp)
        slots[rows.ravel()] = np.arange(1, rows.size + 1)
        slots[NONE] = 0
        table = np.zeros((rows.size + 1, len(self._rarity)))
        near = np.flatnonzero((slots > 0)[self._places])
        np.add.at(table, (slots[self._places[near]], self._keywords[near]), self._counts[near])
        return table[slots[rows]]


def spread(talk: Conversation, scores: Scores) -> Scores:
    """Each turn's score, plus the shares of its nearest neighbours'."""
    lenders = np.flatnonzero(scores != 0)
    own, total = scores[lenders], np.append(scores, 0)  # What is lent to `NONE` goes to the end.
    total[talk.following[lenders]] += _ANSWER * (own * talk.asks[lenders])
    for shares, links in ((_BEFORE, talk.following), (_AFTER, talk.previous)):
        places: Places = lenders
        for share in shares[:_REACH]:
            places = links[places]
            total[places] += share * own
    return total[:-1]


def rarity(having: Scores, size: int) -> Scores:
    """The weight of a word that so many of `size` documents have."""
    weights: Scores = np.log1p((size - having + 0.5) / (having + 0.5))
    return weights


def _sums(places: Places, values: Scores, size: int) -> Scores:
    return np.bincount(places, values, size).astype(np.float64, copy=False)
