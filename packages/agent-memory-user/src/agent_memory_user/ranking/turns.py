"""The signals that rank turns. Words and meaning find them; the others only reorder them."""

import re
from collections.abc import Collection
from datetime import datetime, tzinfo

import numpy as np

from agent_memory import Text
from agent_memory.search import Corpus, Matches, Scores, cosine, fuse, keywords, matches, scaled

from .conversation import Conversation
from .date_score import nearness
from .dates import periods
from .order import has_every_keyword, put_first

_WEIGHTS = {
    "match": 1.0,
    "session": 0.4,
    "speaker": 0.5,
    "date": 1.0,
    "time words": 0.3,
    "new words": 0.1,
    "names": 0.2,
    "statement": 0.1,
}

_ASKS_WHEN = re.compile(
    r"\b(?:when|how long|(?:what|which) (?:year|month|day|date))\b"
    r"|什么时候|何时|多久|哪一?[天年]|几[月号]",
    re.ASCII | re.IGNORECASE,
)


def scores(
    corpus: Corpus,
    query: Text,
    zone: tzinfo,
    without: Collection[str],
    since: datetime | None,
    until: datetime | None,
) -> Scores:
    found = matches([corpus], query)
    left_out = set(without)
    wanted = np.array([id_ not in left_out for id_ in corpus.ids])
    kept = wanted[found.places]
    found = Matches(found.keywords[kept], found.places[kept], found.counts[kept], found.lengths)
    times = corpus.derived(Conversation).times
    if since:
        wanted &= times >= int(since.timestamp())
    if until:
        wanted &= times < until.timestamp()
    signals = _signals(corpus, found, query, zone)
    total: Scores = np.sum([_WEIGHTS[name] * signal for name, signal in signals.items()], axis=0)
    total *= signals["match"] > 0
    if len(keywords(query.terms)) == len(set(query.terms)):
        # Bare keywords, not a question: what is wanted is where they were said.
        total = put_first(total, found.coverage() > 0)
    return put_first(total, has_every_keyword(found, query)) * wanted


def _signals(corpus: Corpus, found: Matches, query: Text, zone: tzinfo) -> dict[str, Scores]:
    talk = corpus.derived(Conversation)
    likeness = cosine(corpus, query)
    # Any two texts are somewhat alike, so only what exceeds the usual is spread. A lone turn is
    # the usual, hence the one more in the divisor.
    meaning = talk.spread(likeness - likeness.sum() / (len(corpus) + 1))
    # People tell of a thing in the days after it, seldom before.
    date = nearness(talk.times, periods(query.text), zone, before=1, after=5)
    return {
        "match": fuse(talk.with_neighbours(found).bm25(length_weight=0), meaning),
        "session": scaled(talk.by_session(found).bm25(length_weight=0.75))[talk.sessions],
        "speaker": talk.said_by_one_of(keywords(query.terms)).astype(np.float64),
        "date": date,
        "time words": talk.tells_time * np.maximum(date, bool(_ASKS_WHEN.search(query.text))),
        "new words": np.log1p(talk.new_words),
        "names": np.log1p(talk.names),
        "statement": 1 - talk.asks,
    }
