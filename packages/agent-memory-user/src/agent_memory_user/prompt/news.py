"""What a later message of a thread adds: what has changed, and what was not yet shown."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile

from agent_memory import Transaction

from .. import recall
from ..memories import add
from ..tables import additions, memories, summary, turns
from ..tables.additions import Line
from ..tables.memories import Fact
from ..tables.scope import Scope, owner
from .context import Draft, Offer, offer, state_of, turn_state
from .page import CHANGES

Shown = Mapping[tuple[str | None, str | None], Line]
"""The last line that was shown of each record, by its owner and name."""

_MEMORY, _TURN = additions.of_memory(""), additions.of_turn("")
_MOST_VITAL = 20


def shown_in(lines: Iterable[Line]) -> Shown:
    return {(line.owner, line.record): line for line in lines if line.record}


def offers(draft: Draft, shown: Shown) -> list[Offer]:
    own, query = draft.reader.scope, draft.query
    small_talk = not query or recall.is_small_talk(query)
    about_user = [*draft.profile_lines(), *draft.preference_lines()]
    changes = [
        line
        for scope in (own, *draft.shared)
        for line in _changed_memories(draft, scope, shown, small_talk)
    ] + list(_changed_settings(draft, about_user, shown))
    if small_talk:
        return [offer(CHANGES, changes, 1)]
    told, texts = {*shown, *shown_in(changes)}, {line.text for line in shown.values()}

    def new(lines: Iterable[Line]) -> list[Line]:
        fresh = (line for key, line in shown_in(lines).items() if key not in told)
        return [line for line in fresh if line.text not in texts]

    def vital(scope: Scope) -> list[Fact]:
        return memories.foremost(draft.tx, scope, _MOST_VITAL, vital=True)

    def calls_for(scope: Scope) -> bool:
        corpus = draft.service.memory_index.corpus(draft.tx, scope.user_id)
        return recall.calls_for_memories(corpus, query)

    personal = recall.is_personal(query)
    facts = [
        *takewhile(lambda fact: fact.vital, draft.foremost),
        *(draft.matches(own) if calls_for(own) else ()),
        # "What shall I cook?" shares no word with a diet that was stored after the thread began.
        *(draft.foremost if personal else ()),
    ]
    lines = (
        draft.memory_line(fact, own)
        for fact in facts
        if (None, additions.of_memory(fact.id)) not in told and not _said_here(draft, fact)
    )
    shared = draft.shared_lines(vital) if any(map(calls_for, draft.shared)) else []
    gist = [line for line in draft.summary_lines() if _differs(line, shown)] if personal else []
    return [
        offer(CHANGES, changes, 1),
        offer("Preferences", new(draft.preference_lines()), 1 / 3),
        offer("Memories", new(lines), 2 / 3),
        offer("Shared memory", new(shared), 2 / 3),
        offer("Profile", new(draft.profile_lines()) if personal else [], 1 / 3),
        offer("Summary", gist, 1 / 3),
    ]


def _said_here(draft: Draft, fact: Fact) -> bool:
    return fact.source_turn in draft.held.turn_ids


def _differs(line: Line, shown: Shown) -> bool:
    before = shown.get((line.owner, line.record))
    return before is None or before.state != line.state


def _ended(draft: Draft, line: Line) -> Line:
    said = line.text.removeprefix("- ")
    return line._replace(text=f"- {draft.say('No longer true')}: {said}", state="", score=None)


def _changed_settings(draft: Draft, present: Sequence[Line], shown: Shown) -> Iterator[Line]:
    now = shown_in(present)
    for key, old in shown.items():
        if (key[1] or "").startswith((additions.of_profile(""), additions.of_preference(""))):
            if key in now and now[key].state != old.state:
                yield now[key]
            elif key not in now and old.state:
                yield _ended(draft, old)


def _changed_memories(draft: Draft, scope: Scope, shown: Shown, small_talk: bool) -> Iterator[Line]:
    whose = None if scope is draft.reader.scope else scope.user_id
    lines = {
        record.removeprefix(_MEMORY): line
        for (of, record), line in shown.items()
        if of == whose and record and record.startswith(_MEMORY) and line.state
    }
    current = memories.facts(draft.tx, scope, lines)
    for memory_id, line in lines.items():
        if fact := current.get(memory_id):
            if state_of(fact) != line.state:
                yield draft.memory_line(fact, scope)
            continue
        successor = _successor(draft.tx, scope, memory_id)
        if successor is None or (whose, additions.of_memory(successor.id)) in shown:
            yield _ended(draft, line)
        elif not (small_talk and _said_here(draft, successor)):
            yield _ended(draft, line)
            yield draft.memory_line(successor, scope)


def _successor(tx: Transaction, scope: Scope, memory_id: str) -> Fact | None:
    old = memories.get(tx, scope, memory_id)
    later = memories.versions(tx, scope.user_id, old) if old else []
    ids = [entry.id for entry in later] + [add.successor_id(tx, scope.user_id, memory_id) or ""]
    return next(iter(memories.facts(tx, scope, ids).values()), None)


def still_stored(tx: Transaction, user_id: str, lines: Sequence[Line]) -> list[Line]:
    """The lines less those whose records were deleted or withheld since they were read."""
    wanted: dict[tuple[str, str], list[str]] = {}
    for line in lines:
        kind, _, record_id = (line.record or "").partition(":")
        wanted.setdefault((f"{kind}:", line.owner or user_id), []).append(record_id)
    gone: set[tuple[str, str | None]] = set()
    states: dict[str | None, str] = {}
    for (kind, whose), ids in wanted.items():
        if kind == _MEMORY:
            gone |= {(whose, kind + id_) for id_ in memories.missing(tx, whose, ids)}
        elif kind == _TURN:
            found = turns.by_id(tx, owner(whose), ids)
            states = {kind + id_: turn_state(found[id_]) if id_ in found else "" for id_ in ids}
        elif kind == f"{additions.SUMMARY}:" and not summary.stored(tx, whose)[0]:
            gone.add((whose, additions.SUMMARY))
    return [
        line
        for line in lines
        if (line.owner or user_id, line.record) not in gone
        and states.get(line.record, line.state) == line.state
    ]
