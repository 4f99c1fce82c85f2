"""Learning from a batch of messages: ask the extractor, check its answer, and write once.

The extractor is a model too, so it is shown only what models may see.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile, zip_longest

from agent_memory import Transaction, offload

from ..inputs import Selection
from ..language.lessons import Learned
from ..memories.add import Added
from ..recall import search_memories
from ..results import MemoryEntry, Source
from ..service import UserMemoryService
from ..tables import memories, summary, turns
from ..tables.scope import Scope, owner
from ..tables.turns import ASSISTANT, TOOL, USER, Stored
from .extractor import Extractor
from .extractor.answer import Answer
from .extractor.failures import Failure
from .extractor.question import EDGE, Question, Said
from .plan import Plan, Writer, planned
from .reading import read, readable, split

_KNOWN = 20
_KNOWN_FOR_EACH_MORE = 2
_TURNS_BEFORE = 4
_TOOL_CALLS = 4
"""The most that are shown after each message."""
_REACH = 30
"""How far to look among tool calls for the turns around a message."""


@dataclass(frozen=True)
class Batch:
    """Conversations of one scope, with the recorded turns that they were made from."""

    scope: Scope
    conversations: Sequence[Sequence[Said]]
    turns: Mapping[str, Stored]

    @property
    def new(self) -> list[Said]:
        """The messages to learn from, oldest first."""
        found = (each for some in self.conversations for each in some if each.number)
        return sorted(found, key=lambda each: each.number or 0)


@dataclass(frozen=True)
class Decision:
    """What a batch teaches, by the extractor's answer or else by the rules."""

    service: UserMemoryService
    batch: Batch
    question: Question | None
    """`None` if the extractor was not asked."""
    failure: Failure | None
    by_rules: bool
    plans: Sequence[Plan]
    summary: str

    def store(self, tx: Transaction) -> list[Added] | None:
        """`None` if something that was read is no longer there: the answer may repeat it."""
        scope, added = self.batch.scope, []
        if self._is_stale(tx):
            return None
        for said, plan in zip(self.batch.new, self.plans, strict=True):
            source = Source("rules" if self.by_rules else "extractor")
            if said.turn:
                source = replace(source, session_id=said.turn.session_id, turn_id=said.turn.id)
            added += Writer(tx, self.service, scope, source, said.at).store(plan)
        if self.summary:
            summary.learn(tx, scope.user_id, self.summary)
        return added

    def withdrawn(self, tx: Transaction) -> list[MemoryEntry]:
        """The memories that were shown, and have since been forgotten or corrected."""
        known = self.question.known if self.question else []
        now = memories.by_id(tx, self.batch.scope, (entry.id for entry in known))
        return [x for x in known if x.id not in now or now[x.id].content != x.content]

    def _is_stale(self, tx: Transaction) -> bool:
        user_id, read_before = self.batch.scope.user_id, self.batch.turns
        shown = self.question.summary if self.question else None
        return (
            turns.by_id(tx, owner(user_id), read_before) != read_before
            or bool(self.withdrawn(tx))
            or (bool(shown) and summary.learned(tx, user_id) != shown)
        )


async def decide(
    service: UserMemoryService,
    batch: Batch,
    extractor: Extractor | None,
    heartbeat: Callable[[], Awaitable[object]] | None = None,
) -> Decision:
    """Ask the extractor. If there is none, or if it fails, the rules decide."""
    languages, new = service.languages, batch.new
    question = await _question(service, batch) if extractor and new else None
    reply = await extractor.ask(question, languages, heartbeat) if extractor and question else None
    answer = reply if isinstance(reply, Answer) else None

    def taught(said: Said) -> Learned:
        """What could not wait was stored when the message came. The rules always end memories."""
        _, ruled = split(read(languages, said.text))
        if answer is None:
            return ruled
        extracted = answer.learned.get(said.number or 0, Learned())
        return replace(extracted, retractions=ruled.retractions)

    plans = await planned(service, await offload(lambda: list(map(taught, new))))
    failure = reply if isinstance(reply, Failure) else None
    by_rules = bool(new) and answer is None
    new_summary = answer.summary if answer else ""
    return Decision(service, batch, question, failure, by_rules, plans, new_summary)


async def _question(service: UserMemoryService, batch: Batch) -> Question:
    """Add the memories that match each new message, then the most important, and the summary."""
    index, scope = service.memory_index, batch.scope.for_a_model()
    # "Yes, walnuts" is about whatever the turn before it asked.
    wanted = [
        f"{some[at - 1].text[-EDGE:] if at else ''}\n{said.text}"
        for some in batch.conversations
        for at, said in enumerate(some)
        if said.number
    ]
    queries = await index.aprepare_many(wanted, query=True)
    page = Selection(limit=_KNOWN + _KNOWN_FOR_EACH_MORE * (len(queries) - 1))

    def gather(tx: Transaction) -> Question:
        zone = service.zone(tx, scope.user_id)
        ranks = zip_longest(
            *(
                search_memories.matching(tx, index, scope, x, zone, page, service.languages)
                for x in queries
            )
        )
        found = [entry for rank in ranks for entry in rank if entry]
        found += memories.listed(tx, scope, page, memories.BY_IMPORTANCE)
        known = list({entry.id: entry for entry in found}.values())[: page.most]
        # The summary is general, so it may hold nothing of one agent's.
        kept = summary.learned(tx, scope.user_id) if scope.agent is None else None
        return Question(batch.conversations, known, zone, kept)

    return await service.db.aread(gather)


async def batch_of(service: UserMemoryService, user_id: str, new: Sequence[Stored]) -> Batch:
    """These turns of one scope, with those before them and what followed each."""
    scope, languages = Scope(user_id, new[0].turn.agent if new else None), service.languages
    numbers = {stored.turn.id: number for number, stored in enumerate(new, 1)}
    found = await service.db.aread(lambda tx: _around(tx, service, scope, new))

    def conversations() -> list[list[Said]]:
        by_session: dict[str, list[Said]] = {}
        for stored in found.values():
            turn, text = stored.turn, stored.for_a_model()
            if text := readable(languages, text) if turn.speaker == USER else text:
                said = Said(turn.speaker, text, turn.at, numbers.get(turn.id), turn)
                by_session.setdefault(turn.session_id, []).append(said)
        return [some for some in by_session.values() if any(each.number for each in some)]

    return Batch(scope, await offload(conversations), found)


def _around(
    tx: Transaction, service: UserMemoryService, scope: Scope, new: Sequence[Stored]
) -> dict[str, Stored]:
    found: dict[str, Stored] = {}
    begun, since = set(), service.unexpired()
    for stored in new:
        turn = stored.turn
        count = 2 if turn.session_id in begun else _TURNS_BEFORE
        begun.add(turn.session_id)
        before = turns.beside(tx, scope.user_id, turn, -_REACH)
        before = [each for each in before if each.turn.speaker != TOOL][-count:]
        after = _responses(turns.beside(tx, scope.user_id, turn, _REACH))
        for each in (*before, stored, *after):
            is_readable = each.turn.agent in (None, scope.agent)
            if each is stored or (is_readable and not (since and each.turn.at < since)):
                found.setdefault(each.turn.id, each)
    return found


def _responses(after: Sequence[Stored]) -> list[Stored]:
    """The first tool calls and the last replies, up to the next message."""
    own = list(takewhile(lambda each: each.turn.speaker in (ASSISTANT, TOOL), after))
    calls = [each for each in own if each.turn.speaker == TOOL][:_TOOL_CALLS]
    replies = [each for each in own if each.turn.speaker == ASSISTANT][-2:]
    return [each for each in own if each in calls or each in replies]
