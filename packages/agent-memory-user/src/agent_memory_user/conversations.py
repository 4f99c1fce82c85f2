"""Recording a conversation that was held elsewhere, of which a part may be here already.

The messages are lined up with the session's turns. An id or a time tells which turn a message is.
Without them, the place where the words overlap tells.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Collection, Hashable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from agent_memory import Transaction, clock, offload
from agent_memory.limits import parsed
from agent_memory.sql import chunks

from . import ids, learning, recording
from .inputs import NewTurn
from .memories.add import Added
from .messages import ChatMessage, calls, quirks, read_all
from .results import MemoryEntry, Turn
from .service import UserMemoryService
from .tables import forgotten, turns
from .tables.scope import Scope, owner
from .tables.turns import ASSISTANT, TOOL, USER

_BY_ID, _BY_TIME = "m", "t"
"""A turn's id begins with one of these if it was made from its message's id, or from its time."""

_LOOK_BACK = 1000
_TURNS_IN_A_WRITE = 100


class _Entry(NamedTuple):
    """A message that was given, or a turn that is stored."""

    id: str
    speaker: str
    text: str
    at: datetime | None

    @property
    def words(self) -> tuple[str, str]:
        """Less what an earlier release stored differently."""
        text = quirks.without_reasoning(self.text) if self.speaker == ASSISTANT else self.text
        return self.speaker, "".join(text.split())

    def differs_from(self, other: "_Entry") -> bool:
        """Whether the two are known to be different messages, whatever their words."""
        kinds = {self.id[0], other.id[0]}
        if kinds == {_BY_ID}:
            return self.id != other.id
        return kinds <= {_BY_ID, _BY_TIME} and len({self.at, other.at} - {None}) > 1


async def add(
    service: UserMemoryService,
    scope: Scope,
    session_id: str,
    messages: object,
    *,
    at: datetime | None,
    learn: bool,
) -> list[MemoryEntry]:
    """Record the messages that are new, all or none, and return what was learned from them."""
    given = await offload(lambda: _given(session_id, _with_lasting_ids(messages), at))
    stored, marks = await _stored(service, scope.for_a_model(), session_id, len(given))
    new = await offload(lambda: _new(session_id, given, stored, marks, at=at))
    learned = await _store(service, scope, session_id, new, learn)
    entries = await learning.finish(service, scope.user_id, learned)
    return entries + (await learning.after_reply(service, scope, session_id) if learn else [])


async def add_whole(
    service: UserMemoryService,
    user_id: str,
    session_id: str,
    messages: Sequence[ChatMessage],
    learn: bool,
) -> tuple[int, int]:
    """Record a conversation from its beginning, in short writes, between which others can chat.

    Returns how many turns it has, and how many of them were added.
    """
    given = _given(session_id, messages)
    stored, marks = await _stored(service, owner(user_id), session_id, len(given))
    oldest, new = service.unexpired(), _new(session_id, given, stored, marks, whole=True)
    new = [turn for turn in new if not (oldest and turn.at and turn.at < oldest)]
    # What is missing from a named agent's conversation must not reach the other agents.
    scope = Scope(user_id, stored[-1].agent if stored else None)
    for some in chunks(new, _TURNS_IN_A_WRITE):
        learned = await _store(service, scope, session_id, some, learn)
        await learning.finish(service, user_id, learned)
    return len(given), len(new)


async def _stored(
    service: UserMemoryService, scope: Scope, session_id: str, given: int
) -> tuple[list[Turn], Collection[int]]:
    """The session's turns that so many messages may overlap, and the marks of those forgotten."""

    def read(tx: Transaction) -> tuple[list[Turn], Collection[int]]:
        found = turns.latest(tx, scope, session_id, 2 * given + _LOOK_BACK)
        once = [each.turn for each in found if not (scope.as_owner and each.repeated)]
        return once, forgotten.marks_of(tx, scope.user_id, session_id)

    return await service.db.aread(read)


async def _store(
    service: UserMemoryService, scope: Scope, session_id: str, new: list[NewTurn], learn: bool
) -> list[Added]:
    ready = await recording.prepare(service, scope, new, learn=learn)
    by_mark = {turn.id or "": forgotten.mark(session_id, turn) for turn in new}

    def write(tx: Transaction) -> list[Added]:
        marks = forgotten.marks_of(tx, scope.user_id, session_id)
        forgotten_meanwhile = {turn_id for turn_id, mark in by_mark.items() if mark in marks}
        return ready.store(tx, leaving_out=forgotten_meanwhile).learned

    return await service.db.awrite(write, scope.user_id, exclusive=len(new) > _TURNS_IN_A_WRITE)


def _with_lasting_ids(messages: object) -> list[ChatMessage]:
    """A caller may build the same message again, so an id that it did not choose tells nothing."""
    return [x._replace(id=None) if quirks.is_made_up(x.id) else x for x in read_all(messages)]


def _given(
    session_id: str, messages: Sequence[ChatMessage], at: datetime | None = None
) -> list[_Entry]:
    """What was said and done, in order. The same call always gives the same ids.

    `at` tells the last message alone from its repeats, since earlier ones may have come before.
    """
    spoken: list[tuple[int, str, str, str | None, datetime | None]] = [
        (place, TOOL, text, None, None) for place, text in calls.finished(messages)
    ]
    spoken += [
        (place, each.role, each.text, each.id, each.at)
        for place, each in enumerate(messages)
        if each.role in (USER, ASSISTANT) and each.text and not each.generated
    ]
    spoken.sort(key=lambda each: each[0])
    call = ids.derived(session_id, repr(spoken), clock.micros(at))
    said, seen = [], Counter[object]()
    for number, (place, speaker, text, message_id, time) in enumerate(spoken, 1):
        turn = {"session_id": session_id, "speaker": speaker, "text": text}
        parsed(NewTurn, turn, f"messages[{place}]")
        time = time or (at if number == len(spoken) else None)
        sign = message_id or clock.micros(time)
        seen[sign, speaker, text] += 1
        turn_id = ids.derived(session_id, sign or call, speaker, text, seen[sign, speaker, text])
        kind = _BY_ID if message_id else _BY_TIME if sign else ""
        said.append(_Entry(kind + turn_id, speaker, text, time))
    return said


def _new(
    session_id: str,
    all_given: list[_Entry],
    all_stored: list[Turn],
    marks: Collection[int],
    *,
    at: datetime | None = None,
    whole: bool = False,
) -> list[NewTurn]:
    """The messages that are not stored, each with the time that puts it in its place."""
    given = list(_unforgotten(session_id, all_given, marks))
    there = [_Entry(turn.id, turn.speaker, turn.text, turn.at) for turn in all_stored]
    known = _line_up(given, list(_unforgotten(session_id, there, marks)), whole)
    own = [known[n].at if n in known else said.at for n, said in enumerate(given)]
    times = _filled(own, max(known, default=-1), at)
    return [
        NewTurn.model_construct(**said._replace(at=times[n])._asdict(), session_id=session_id)
        for n, said in enumerate(given)
        if n not in known
    ]


def _unforgotten(
    session_id: str, all_said: list[_Entry], marks: Collection[int]
) -> Iterator[_Entry]:
    """What answers a forgotten message is left out too, since it often repeats that message."""
    asked_is_gone = False
    for said in all_said:
        is_gone = bool(marks) and forgotten.mark(session_id, said) in marks
        if said.speaker == USER:
            asked_is_gone = is_gone
        if not (is_gone or asked_is_gone):
            yield said


def _filled(
    times: list[datetime | None], last_known: int, at: datetime | None
) -> list[datetime | None]:
    """A message with no time has `at` if it follows all that is stored, or else its neighbour's."""
    first = next(filter(None, times), None)
    before = first and first - timedelta(microseconds=1)
    filled = []
    for place, time in enumerate(times):
        before = time or before
        filled.append(time or (at if at and place > last_known else before))
        if place == last_known:
            before = None  # What goes on from here, with no time of its own, is said now.
    return filled


def _line_up(given: list[_Entry], stored: list[_Entry], whole: bool) -> dict[int, _Entry]:
    """The stored turn of each message that has one, by the message's place."""
    by_id = {turn.id: turn for turn in stored}
    exact = {n: by_id[said.id] for n, said in enumerate(given) if said.id in by_id}
    if len(exact) == len(given) or not stored:
        return exact
    # Either the turns begin among the messages, or the messages begin among the turns.
    among_messages, _ = _overlap(stored, given)
    from_the_start = max((_matched(given, stored, exact, n) for n in (among_messages, 0)), key=len)
    if whole:
        return from_the_start
    among_turns, to_an_end = _overlap(given, stored)
    from_later = _matched(given, stored[among_turns:], exact, 0)
    # One "yes" in common says nothing, unless one of the lists ends with it.
    likely = [from_later if to_an_end or len(from_later) > 1 else exact]
    if among_messages < len(given) and len(from_the_start) > 1:
        likely.append(from_the_start)
    return max(likely, key=len)


def _matched(
    given: list[_Entry], stored: list[_Entry], exact: dict[int, _Entry], first: int
) -> dict[int, _Entry]:
    """From `first` on, each message takes the earliest turn with its words that is still free."""
    found, taken = dict(exact), {turn.id for turn in exact.values()}
    free: defaultdict[Hashable, deque[_Entry]] = defaultdict(deque)
    for turn in stored:
        if turn.id not in taken:
            free[turn.words].append(turn)
    for place in range(first, len(given)):
        same = free[given[place].words]
        while same and place not in found:
            if not given[place].differs_from(turn := same.popleft()):
                found[place] = turn
    return found


def _overlap(one: list[_Entry], other: list[_Entry]) -> tuple[int, bool]:
    """Where in `other` most of the start of `one` stands, and whether up to the end of either.

    Of equal places it takes the last. Tool calls do not count: not every record has them.
    """
    start = [said for said in one if said.speaker != TOOL]
    places = [place for place, said in enumerate(other) if said.speaker != TOOL]
    runs = _runs([said.words for said in start], [other[place].words for place in places])
    best, longest, to_an_end = len(other), 1, False
    for n, run in enumerate(runs):
        ends = ((start[k], other[places[n + k]]) for k in range(max(run - 2, 0), run))
        if run >= longest and not any(a.differs_from(b) for a, b in ends):
            best = places[n - 1] + 1 if n else 0
            longest, to_an_end = run, run in (len(start), len(places) - n)
    return best, to_an_end


def _runs(start: Sequence[Hashable], items: Sequence[Hashable]) -> list[int]:
    """For each place in `items`, how many from there are those of `start`: the Z algorithm."""
    joined = [*start, None, *items]
    runs, left, right = [0] * len(joined), 0, 0
    for at in range(1, len(joined)):
        run = min(right - at, runs[at - left]) if at < right else 0
        while at + run < len(joined) and joined[run] == joined[at + run]:
            run += 1
        runs[at] = run
        if at + run > right:
            left, right = at, at + run
    return runs[len(start) + 1 :]
