"""The signals that rank turns. Words and meaning find them, or else what the query points to."""

from collections.abc import Collection
from datetime import datetime, tzinfo

import numpy as np

from agent_memory import Text
from agent_memory.search import Corpus, Matches, Scores, cosine, fuse, keywords, scaled, terms

from ..tables.documents import ROLES
from . import cues
from .conversation import USUAL_LENGTH, Conversation
from .date_score import DAY, Dates, between
from .decisions import decisions
from .guesses import guesses, has_room
from .message import Message, read
from .order import Flags, Places, has_every_keyword, put_first
from .weights import weighed
from .word_score import WordScore, found_in, rarest, spread, with_synonyms

_RESCORED = 80
_RECENT_DAYS = 14

_TIME_WORDS = """
    yesterday today tonight tomorrow ago last next recently week weekend month year
    monday tuesday wednesday thursday friday saturday sunday
    昨天 昨晚 前天 今天 今晚 明天 后天 最近 上周 下周 周末 星期 个月 去年 今年 明年
"""
_TIME_TERMS = [terms(word)[-1] for word in _TIME_WORDS.split()]

_Signals = dict[str, Scores | Flags]


def scores(
    corpus: Corpus,
    query: Text,
    zone: tzinfo,
    without: Collection[str],
    since: datetime | None,
    until: datetime | None,
    for_prompt: bool,
) -> Scores:
    talk, message = corpus.derived(Conversation), read(query)
    said = counted(corpus, talk, message, without)
    wanted = said & between(talk.times, since, until)
    if not wanted.any():
        return np.zeros(len(corpus))
    dates = Dates(message, talk.times, zone)
    sought = rarest(corpus, message.words_said)
    found = found_in(corpus, talk, sought)
    words = WordScore(talk, with_synonyms(corpus, sought, found), said)
    meaning = None if query.vector is None else _meaning(corpus, talk, query, said) * wanted
    match = _fused(words.rough() * wanted, meaning)
    session = words.of_sessions(wanted)

    signals = _about_speakers(talk, message) | _about_time(corpus, talk, message, dates, wanted)
    hits = match > 0
    if message.asks_for_decision:
        signals["decision"] = decisions(corpus, talk, said)
        hits |= signals["decision"] > 0
    hits = dates.hits(hits) & wanted
    rest = weighed(signals | {"session": session}) + talk.telling + 0.01

    if for_prompt and not dates and has_room(talk, message, hits):
        sure = (has_every_keyword(found, sought) & said) | (signals.get("decision", 0) > 0)
        likely = guesses(corpus, talk, message, session, bool(sure.any())) * wanted
        rest *= np.maximum(hits, likely)
        hits |= likely > 0
    if not hits.any():
        # "Where did we leave off?" is after the latest conversation.
        vague = message.looks_back and not (message.subject or dates)
        return scaled(rest * wanted * vague / (1 + 2 * _sessions_since(talk, wanted)))
    total = (match + rest) * hits
    best = _best(total)
    exact = _fused(words.exact(best), None if meaning is None else meaning[best]) + rest[best]
    total *= 0.99 * exact.min() / total[best].min()
    total[best] = exact
    return _keywords_first(total * talk.brevity if for_prompt else total, found, message, dates)


def counted(
    corpus: Corpus, talk: Conversation, message: Message, without: Collection[str]
) -> Flags:
    """The turns that count as said: not those left out, nor a question that is the query itself."""
    said = ~talk.saying(message.query.terms) if message.asks else np.ones(len(corpus), np.bool_)
    said[[place for place in map(corpus.place, without) if place is not None]] = False
    return said


def named_speakers(talk: Conversation, message: Message) -> Flags:
    """For each speaker, whether the message has their name."""
    return talk.speakers_with(set(keywords(message.query.terms)) - ROLES)


def _meaning(corpus: Corpus, talk: Conversation, query: Text, said: Flags) -> Scores:
    likeness = cosine(corpus, query) * said
    # Any two texts are somewhat alike, so only what exceeds the usual is spread. A lone turn is
    # the usual, hence the one more in the divisor.
    return spread(talk, (likeness - likeness.sum() / (np.count_nonzero(said) + 1)) * said)


def _fused(words: Scores, meaning: Scores | None) -> Scores:
    return scaled(words) if meaning is None else fuse(words, meaning)


def _about_speakers(talk: Conversation, message: Message) -> _Signals:
    signals: _Signals = {}
    if message.has(cues.ASSISTANT_SAID):
        signals["assistant"] = talk.by_assistant
    if (named := named_speakers(talk, message)).any():
        signals["speaker"] = named[talk.speakers]
    return signals


def _about_time(
    corpus: Corpus, talk: Conversation, message: Message, dates: Dates, wanted: Flags
) -> _Signals:
    signals: _Signals = {}
    if dates:
        # People tell of a thing in the days after it, seldom before.
        signals["near date"] = dates.nearness(before=1, after=5)
        signals["on relative date" if dates.are_relative else "on date"] = dates.inside
    elif message.asks_for_decision or message.has(cues.LAST_TIME):
        age = np.abs(talk.times[wanted].max() - talk.times)
        signals["recent"] = 1 / (1 + age / (_RECENT_DAYS * DAY))
    if (asks_when := message.has(cues.WHEN)) or message.periods:
        tells_time = np.bincount(corpus.counts(_TIME_TERMS)[1], minlength=len(corpus)) > 0
        weight = 1.0 if asks_when else signals.get("near date", 0.0)
        signals["time words"] = np.where(tells_time, weight, 0.0)
    return signals


def _best(total: Scores) -> Places:
    """The places of the best. Of equals, the later are taken, as in the order of results."""
    places = np.flatnonzero(total > 0)
    if len(places) > _RESCORED:
        values = total[places]
        places = places[values >= np.partition(values, -_RESCORED)[-_RESCORED]]
    return places[np.argsort(total[places], kind="stable")[-_RESCORED:]]


def _sessions_since(talk: Conversation, wanted: Flags) -> Scores:
    """For each turn, how many sessions went on later than its own."""
    ends = np.full(talk.session_count, -np.inf)
    np.maximum.at(ends, talk.sessions[wanted], talk.times[wanted])
    return ends.argsort(kind="stable")[::-1].argsort().astype(np.float64)[talk.sessions]


def _keywords_first(total: Scores, found: Matches, message: Message, dates: Dates) -> Scores:
    query = message.query
    if message.asks or message.looks_back or dates.are_relative:
        return scaled(total)
    if len(keywords(query.terms)) == len(set(query.terms)):
        # Bare keywords: what is wanted is where they were said.
        total = put_first(total, found.coverage() > 0)
    # A long turn has every keyword by chance.
    return put_first(total, has_every_keyword(found, query) & (found.lengths <= 2 * USUAL_LENGTH))
