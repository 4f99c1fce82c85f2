"""Following a request in words. It may be misread, so it withholds and ends, and never deletes."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from agent_memory import Transaction

from ..results import MemoryEntry
from ..tables import memories, profiles, turns
from ..tables.scope import owner
from ..tables.turns import Stored
from ..tables.withheld import FORGOTTEN, REPLY
from .hiding import NEIGHBOURS
from .requests import Reach, Request, about
from .screening import Screened
from .search import Search
from .subjects import Subject
from .topics import Sentence
from .withdrawal import Withdrawal

_SAME_MOMENT = timedelta(minutes=10)
"""A memory may be dated a little after a request that came in the same write as its source."""

_MESSAGES_ON_A_SUBJECT = 3
_LATELY, _FEW = timedelta(days=1), 16


def withdrawal(
    tx: Transaction, search: Search, asking: Stored | None, requests: Iterable[Request]
) -> Withdrawal:
    """What a message asks for. One that is not recorded has no conversation to point at."""
    plan = Withdrawal(tx, search)
    plan.is_asked_for, plan.hidden.until = True, asking
    for reaches, readings in requests:
        if Reach.EVERYTHING in reaches:
            _everything(plan)
        elif any(_subject(plan, each) for each in readings) or asking is None:
            continue
        elif Reach.SO_FAR in reaches:
            session = turns.all_of(tx, plan.user_id, asking.turn.session_id)
            earlier = list(filter(plan.hidden.reaches, session))
            _turns(plan, earlier, plan.taught_only_in(plan.taught_in(earlier)))
        elif Reach.LAST in reaches and (last := _last_exchange(plan, asking)):
            _turns(
                plan, last, memories.by_id(tx, owner(plan.user_id), plan.taught_in(last)).values()
            )
        elif readings or (Reach.LAST in reaches and Reach.AHEAD not in reaches):
            _turns(plan, _likeliest_exchange(plan, asking), [])
    return plan.without_summary() if plan.hidden.spans or plan.ended else plan


def rehearse(
    tx: Transaction, search: Search, said: Sequence[Screened], taught: Iterable[str] = ()
) -> None:
    """Analyse, in a read, all that the write needs to follow the requests of these new turns."""
    if asking := [each for each in said if each.requests]:
        for text in (*taught, *(each.stored.turn.text for each in said)):
            search.analyse(text)
        for each in asking:
            withdrawal(tx, search, *each)


def _everything(plan: Withdrawal) -> None:
    for stored in turns.everything(plan.tx, plan.user_id):
        plan.hidden.add(stored, None, FORGOTTEN)
    known = memories.everything(plan.tx, plan.user_id)
    plan.without_summary().ended |= {each.id: each for each in known if _is_older(plan, each)}


def _turns(plan: Withdrawal, said: Sequence[Stored], taught: Iterable[MemoryEntry]) -> None:
    for stored in said:
        plan.hidden.add(stored, None, FORGOTTEN if stored.is_by_a_person else REPLY)
    plan.hidden.echoes_of([each for each in said if each.is_by_a_person])
    _end(plan, taught)


def _last_exchange(plan: Withdrawal, asking: Stored) -> list[Stored]:
    """From the user's last message that told something, up to the request."""
    earlier = turns.beside(plan.tx, plan.user_id, asking.turn, -NEIGHBOURS)
    texts = [x.turn.text for x in earlier if x.is_by_a_person and x.turn.text != asking.turn.text]
    last = next(filter(plan.search.tells_something, reversed(texts)), None)
    # Each agent that got it may have recorded it.
    starts = [at for at, each in enumerate(earlier) if each.turn.text == last]
    firsts = [at for at in starts if not earlier[at].repeated]
    return earlier[(firsts or starts)[-1] :] if starts else []


def _likeliest_exchange(plan: Withdrawal, asking: Stored) -> list[Stored]:
    """For a subject in other words than were said: the last thing that the user told of themselves.

    It is a guess, so it keeps to the last few turns, and spares those that taught a memory.
    """
    recent = turns.since(plan.tx, plan.user_id, profiles.turn_count(plan.tx, plan.user_id) - _FEW)
    told = [
        each
        for each in sorted(filter(plan.hidden.reaches, recent), key=lambda each: each.place)
        if each.turn.at > asking.turn.at - _LATELY
        if each.is_by_a_person and each.turn.text != asking.turn.text
        if plan.search.tells_something(each.turn.text) and not plan.taught_in([each])
    ]
    own = [each for each in told if plan.search.words.personal.search(each.turn.text)]
    return [x for each in (own or told)[-1:] for x in (each, *plan.hidden.replies(each))]


def _subject(plan: Withdrawal, reading: Sequence[Subject]) -> bool:
    """Whether the user had said anything of it."""

    def is_named(sentence: Sentence) -> bool:
        return any(each.is_in(sentence) for each in reading)

    search, everything = plan.search, memories.everything(plan.tx, plan.user_id)
    known = [each for each in everything if any(map(is_named, search.sentences(each.content)))]
    ids = set().union(*(search.ids_with(plan.tx, x.terms, x.at_least) for x in reading))
    said = [
        (stored, named)
        for stored in turns.by_id(plan.tx, owner(plan.user_id), ids).values()
        if plan.hidden.reaches(stored) and (named := plan.hidden.where(stored, is_named))
    ]
    for stored, named in said:
        _with_sequel(plan, stored, named, _MESSAGES_ON_A_SUBJECT)
    _end(plan.without_summary(is_named), known)
    return bool(known) or any(stored.is_by_a_person for stored, _ in said)


def _with_sequel(plan: Withdrawal, stored: Stored, named: Sequence[Sentence], more: int) -> None:
    """Withhold these sentences, those that go on about them, and all that came of them."""
    search, sentences = plan.search, plan.search.sentences(stored.turn.text)
    plan.hidden.add(stored, gone := about(sentences, named, search.words), FORGOTTEN)
    if not (gone and stored.is_by_a_person and plan.hidden.reaches(stored)):
        return
    for reply in (replies := plan.hidden.replies(stored)):
        plan.hidden.add(reply, None, REPLY)
    for entry in plan.taught_only_in(plan.taught_in([stored])):
        if gone == sentences or any(map(search.topic(entry.content).is_touched_by, gone)):
            _end(plan, [entry])
    if more and gone[-1] == sentences[-1]:
        for following in turns.beside(plan.tx, plan.user_id, [stored, *replies][-1].turn, 1):
            first = search.sentences(following.turn.text)[:1]
            goes_on = [each for each in first if search.words.refers_back.search(each.text)]
            _with_sequel(plan, following, goes_on, more - 1)


def _end(plan: Withdrawal, entries: Iterable[MemoryEntry]) -> None:
    for entry in entries:
        if entry.id not in plan.ended and _is_older(plan, entry):
            plan.end(entry)


def _is_older(plan: Withdrawal, entry: MemoryEntry) -> bool:
    asking = plan.hidden.until
    return asking is None or entry.created_at < asking.turn.at + _SAME_MOMENT
