"""What one message adds to its thread, from every plugin, inside the budget."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

from agent_memory import Text, Transaction, estimate_tokens
from agent_memory.telemetry import span

from ..inputs import INSTRUCTION
from ..language import talk
from ..messages.tags import CLOSE
from ..service import UserMemoryService
from ..tables import additions, summary
from ..tables.additions import Line, text_of
from ..tables.memories import Fact
from . import excerpts, plugins
from .block import (
    CHANGES,
    INSTRUCTIONS,
    MEMORIES,
    PAST,
    PREFERENCES,
    PROFILE,
    SHARED,
    SUMMARY,
    Block,
)
from .changes import changes, unsent
from .known import Known
from .occasion import Occasion, Reader
from .room import Room, room_for

_QUERY_EDGE = 1000
_LEAST_FOR_FACTS = 100
_TOKENS_FOR_A_MATCH = 80
_LEAST_FOR_PASSAGES = 25
"""In an open thread, less room than this is saved up for a later message."""


async def compose(service: UserMemoryService, occasion: Occasion) -> list[Line]:
    memory, query = service.memory, _ends(occasion.message)
    with span("search_memory", "prompt") as counts:
        if occasion.earlier and talk.is_small_talk(query, service.languages):
            # Nothing is searched for, so nothing is embedded either. Changes are still told.
            text, before = Text(query, ()), None
            occasion = replace(occasion, reader=replace(occasion.reader, history=False))
        else:
            text, before = await _searched_for(service, query, occasion.before)
        room = room_for(occasion)
        theirs = await plugins.their_lines(memory, occasion, query, room.for_all)
        kept_for_them = min(_cost(theirs), room.for_all // 2)

        def ours(tx: Transaction) -> Block:
            known = Known(tx, service, occasion.reader, text, before)
            block = Block(known.say, room.for_all - kept_for_them)
            _fill(block, known, occasion, room)
            return block

        block = await service.db.aread(ours)
        lines = await plugins.wrapped(memory, occasion, query, block.lines())
        if theirs:
            lines = lines or block.lines(even_if_empty=True)
            if _cost(theirs) > (left := room.for_all - _cost(lines)):
                theirs = await plugins.their_lines(memory, occasion, query, left - 1)
            end = len(lines) - (lines[-1].text == CLOSE)
            lines[end:end] = theirs
        counts["tokens"] = estimate_tokens(text_of(lines))
    return lines if text_of(lines) else []


async def _searched_for(
    service: UserMemoryService, query: str, before: Sequence[str]
) -> tuple[Text, Text | None]:
    """The message, with the meaning of its question alone, and the exchange before it."""
    question = talk.question_in(query, service.languages)
    texts = [question, "\n".join(map(_ends, before))] if before else [question]
    text, *earlier = await service.turn_index.aprepare_many(texts, query=True)
    if question != query:
        from agent_memory.search import terms  # It loads NumPy, which a writer does not need.

        text = replace(text, text=query, terms=terms(query))
    return text, next(iter(earlier), None)


async def preview(
    service: UserMemoryService,
    reader: Reader,
    message: str,
    budget: int,
    watch: excerpts.Watch | None = None,
) -> list[Line]:
    """What would be added if this message began a new thread."""
    occasion = Occasion(reader, message, budget, held_texts={message.strip()}, watch=watch)
    return await compose(service, occasion)


def whole(
    tx: Transaction, service: UserMemoryService, reader: Reader, query: Text, budget: int
) -> str:
    """Our part of the same, for a caller that has a transaction."""
    known = Known(tx, service, reader, query)
    block = Block(known.say, budget)
    occasion = Occasion(reader, query.text, budget, held_texts={query.text.strip()})
    _fill(block, known, occasion, room_for(occasion))
    return text_of(block.lines())


def _fill(block: Block, known: Known, occasion: Occasion, room: Room) -> None:
    opening = not occasion.earlier
    if not opening:
        block.fill(CHANGES, changes(known, occasion))
        block.leave_out(line.text for line in occasion.shown.values() if line.state)
    standing = unsent(occasion, None, known.standing(known.own))
    _add_memories(block, known, standing, 2 / 3)
    block.room -= min(room.for_all - room.for_matches, max(block.room, 0))

    # The facts take their share, passages take what they need, and the facts have the rest.
    for_passages = max(block.room - max(occasion.budget // 5, _LEAST_FOR_FACTS), 0)
    limit, strictness = max(10, occasion.budget // _TOKENS_FOR_A_MATCH), 0.0
    if not opening:
        limit, strictness = max(round(limit / 3 / room.strictness), 3), room.strictness
    matches = unsent(occasion, None, known.matches(known.own, limit, strictness))
    shared = _shared_lines(known, occasion, limit, strictness)
    block.room -= for_passages
    _add_facts(block, known, occasion, matches, shared, 1 / 2)
    block.room += for_passages
    left = block.room_under(PAST)
    if occasion.reader.history and left >= (1 if opening else _LEAST_FOR_PASSAGES):
        wanted = _wanted(known, occasion, room.strictness, block.lines())
        quoted = excerpts.choose(
            known.tx, known.service, known.own, wanted, known.say, left, occasion.watch
        )
        block.add(PAST, quoted)
    block.lengthen(fully=False)
    _add_memories(block, known, standing)
    _add_facts(block, known, occasion, matches, shared, 1)
    block.lengthen(fully=True)


def _add_facts(
    block: Block,
    known: Known,
    occasion: Occasion,
    matches: Sequence[Fact],
    shared: Sequence[Line],
    share: float,
) -> None:
    """Each kind takes a share of the room that is left, so that none crowds out the rest."""

    def new(lines: Iterable[Line]) -> list[Line]:
        return [line for line in lines if (None, line.record) not in occasion.shown]

    _add_memories(block, known, matches[:1])
    block.fill(SHARED, shared[:1])
    block.fill(PROFILE, new(known.profile()), share)
    block.fill(PREFERENCES, new(known.preferences()), share)
    block.fill(SUMMARY, _summary(known, occasion), share)
    block.fill(SHARED, shared, share)
    _add_memories(block, known, matches)
    if not occasion.earlier:
        block.fill(MEMORIES, known.lines(known.foremost(known.own), known.own))


def _add_memories(block: Block, known: Known, facts: Sequence[Fact], share: float = 1) -> None:
    for heading, is_instruction in ((MEMORIES, False), (INSTRUCTIONS, True)):
        some = (fact for fact in facts if (fact.category == INSTRUCTION) == is_instruction)
        block.fill(heading, known.lines(some, known.own), share)


def _summary(known: Known, occasion: Occasion) -> list[Line]:
    """The extractor's changes to it come from the thread itself, so they are no news."""
    sent = occasion.shown.get((None, additions.SUMMARY), Line(""))
    lines = [line for line in known.summary() if line.state != sent.state]
    if lines and occasion.earlier and summary.learned(known.tx, known.own.user_id) is not None:
        return []
    return lines


def _shared_lines(known: Known, occasion: Occasion, limit: int, strictness: float) -> list[Line]:
    """The best of each shared id first."""
    ranked = []
    for scope in known.shared:
        facts = [*known.matches(scope, limit, strictness), *known.standing(scope)]
        if not occasion.earlier:
            facts += (
                fact for fact, _ in zip(known.foremost(scope), range(8 * limit), strict=False)
            )
        ranked.append(known.lines(unsent(occasion, scope.user_id, facts), scope))
    return list(filter(None, chain.from_iterable(zip_longest(*ranked))))


def _wanted(
    known: Known, occasion: Occasion, strictness: float, lines: Sequence[Line]
) -> excerpts.Wanted:
    shown: dict[str, str] = defaultdict(str)
    for line in chain.from_iterable(occasion.earlier):
        kind, _, turn_id = (line.record or "").partition(":")
        if kind == "turn":
            shown[turn_id] += line.text
    facts = [known.offered[line.record] for line in lines if line.record in known.offered]
    opening, held = not occasion.earlier, (occasion.held_turns, occasion.held_texts)
    return excerpts.Wanted(known.query, strictness, opening, *held, dict(shown), facts)


def _ends(text: str) -> str:
    """In a long message, the question is at one of the ends."""
    text = text if len(text) <= 2 * _QUERY_EDGE else f"{text[:_QUERY_EDGE]}\n{text[-_QUERY_EDGE:]}"
    return text.encode(errors="replace").decode()


def _cost(lines: Sequence[Line]) -> int:
    return estimate_tokens("".join(f"{line.text}\n" for line in lines))
