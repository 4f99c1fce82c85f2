"""How the lines that a thread was sent compare with what is stored now."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from agent_memory import Text, Transaction

from ..memories import add
from ..service import UserMemoryService
from ..tables import additions, memories, turns
from ..tables.additions import Line, fingerprint
from ..tables.memories import Fact
from ..tables.scope import Scope, owner
from .known import Known, state_of
from .occasion import Occasion, Reader

_MEMORY, _TURN = additions.of_memory(""), additions.of_turn("")
_SETTINGS = (additions.of_profile(""), additions.of_preference(""))
_ENDED = "No longer true"


def changes(known: Known, occasion: Occasion) -> Iterator[Line]:
    """Word of each line that has stopped being true, and of what holds in its place."""
    for scope in (known.own, *known.shared):
        yield from _of_memories(known, occasion, scope)
    now = {line.record: line for line in (*known.profile(), *known.preferences())}
    for (_, record), old in occasion.shown.items():
        if record.startswith(_SETTINGS):
            if record in now and now[record].state != old.state:
                yield now[record]
            elif record not in now and old.state:
                yield _ended(known, old, old.text)


def _of_memories(known: Known, occasion: Occasion, scope: Scope) -> Iterator[Line]:
    whose = None if scope is known.own else scope.user_id
    lines = {
        record.removeprefix(_MEMORY): line
        for (of, record), line in occasion.shown.items()
        if of == whose and record.startswith(_MEMORY) and line.state
    }
    current = memories.facts(known.tx, scope, lines)
    for memory_id, line in lines.items():
        if fact := current.get(memory_id):
            if state_of(fact) != line.state:
                yield from known.lines([fact], scope)
        elif old := memories.get(known.tx, scope, memory_id):
            yield _ended(known, line, known.say.memory(old))
            later = memories.versions(known.tx, scope.user_id, old)
            ids = [each.id for each in later]
            ids += filter(None, [add.successor_id(known.tx, scope.user_id, memory_id)])
            yield from known.lines(
                unsent(occasion, whose, memories.facts(known.tx, scope, ids).values()), scope
            )


def unsent(occasion: Occasion, whose: str | None, facts: Collection[Fact]) -> list[Fact]:
    """Those that the thread was not sent, and that were not said in it."""
    return [
        fact
        for fact in facts
        if fact.source_turn not in occasion.held_turns
        and not occasion.shown.get((whose, additions.of_memory(fact.id)), Line("")).state
    ]


def _ended(known: Known, line: Line, text: str) -> Line:
    said = f"- {known.say(_ENDED)}: {text.removeprefix('- ')}"
    return line._replace(text=said, state="", score=None)


def still_true(
    tx: Transaction, service: UserMemoryService, user_id: str, lines: Sequence[Line]
) -> list[Line]:
    """The lines less those whose records were taken back between choosing and storing them."""
    wanted = defaultdict(list)
    for line in lines:
        kind, _, record_id = (line.record or "").partition(":")
        wanted[f"{kind}:", line.owner].append(record_id)
    states: dict[tuple[str | None, str | None], str] = {}
    for (kind, whose), ids in wanted.items():
        scope = owner(whose or user_id)
        if kind == _MEMORY:
            facts = memories.facts(tx, scope, ids)
            ended = {*ids} - {*facts}
            ended -= memories.missing(tx, scope.user_id, list(ended))
            states |= {(whose, kind + id_): "" for id_ in ended}
            states |= {(whose, kind + id_): state_of(fact) for id_, fact in facts.items()}
        elif kind == _TURN:
            found = turns.for_a_model(tx, scope.user_id, ids).items()
            states |= {(None, kind + id_): fingerprint(text) for id_, text in found}
    if any(kind.startswith((*_SETTINGS, additions.SUMMARY)) for kind, _ in wanted):
        known = Known(tx, service, Reader(Scope(user_id), memories=False), Text("", ()))
        now = (*known.profile(), *known.preferences(), *known.summary())
        states |= {(None, line.record): line.state for line in now}

    def is_false(line: Line) -> bool:
        if line.record in (None, additions.OTHER_PLUGINS, additions.REWRITTEN):
            return False
        absent = "" if (line.record or "").startswith(_SETTINGS) else None
        return states.get((line.owner, line.record), absent) != line.state

    return additions.without(lines, is_false, marked=False)
