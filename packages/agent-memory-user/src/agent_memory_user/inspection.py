"""Looking at what is known of users and at what models were sent. Looking changes nothing."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from agent_memory import AgentMemory, Transaction, blocking, clock
from agent_memory.limits import DEFAULT_BUDGET_TOKENS, checked, checked_id, checked_text, parsed
from agent_memory.phrases import Phrase
from agent_memory.sql import chunks

from . import prompt
from .inputs import MANY, Count, Selection, checked_agent
from .limits import MAX_QUERY
from .prompt import PLUGIN
from .prompt.excerpts import Watch
from .prompt.left_out import LeftOut, explain, reasons_for
from .prompt.wording import cost
from .recall import search_memories
from .results import MemoryEntry, Source, Turn
from .service import UserMemoryService
from .tables import additions, finding, memories, overviews, profiles, sources
from .tables import turns as sessions
from .tables.additions import Addition, Line
from .tables.documents import turn_of
from .tables.overviews import Correction, Extent, Overview, Proposal
from .tables.scope import Scope, owner

if TYPE_CHECKING:
    from .prompt.quotes import Quotes
    from .recall.candidates import Candidates


@dataclass(frozen=True)
class PromptLine:
    """One line of what was, or would be, added to a request."""

    text: str
    plugin: str
    tokens: int
    score: float | None
    kind: str | None
    """memory, turn, profile, preference or summary. `None` for a heading or another's line."""
    record_id: str | None
    shared_by: str | None
    """Whose record it is, if not the user's."""


@dataclass(frozen=True)
class TurnRecord:
    """A turn, with what went to the model beside it and what was learned from it."""

    turn: Turn
    shown: str
    """As much of its text as a model may still be shown."""
    system: list[PromptLine]
    """Empty, but for turns from releases that added to the system prompt."""
    added: list[PromptLine]
    learned: list[MemoryEntry]
    was_sent: bool
    """Whether a request is stored for it, which `held` shows."""
    lost_lines: bool
    """Whether lines that were sent with it have been deleted since."""
    reasons: list[str]
    """Why less than all may be shown: secret, forgotten, changed or unreviewed."""


@dataclass(frozen=True)
class Sent:
    """What was added to one message, and sent again with every later one."""

    turn_id: str | None
    at: datetime
    lines: list[PromptLine]
    lost_lines: bool


@dataclass(frozen=True)
class Explained:
    """A preview, and the matching passages that it lacks."""

    lines: list[PromptLine]
    left_out: list[LeftOut]


class Inspection:
    """An operator's view of all users. Each method has an async twin with an `a` in front."""

    def __init__(self, memory: AgentMemory) -> None:
        self._memory = memory
        self._service: UserMemoryService = memory.user_memory

    async def aoverviews(self, user_ids: Iterable[str]) -> list[Overview]:
        """One for each id, such as a page of `memory.list_users`."""
        wanted = [checked_id(user_id) for user_id in user_ids]
        return await self._service.db.aread(
            lambda tx: [each for some in chunks(wanted) for each in overviews.of_users(tx, some)]
        )

    async def afind_users(self, text: str, *, limit: int = 50) -> list[str]:
        """Sorted ids of the users whose id or name holds `text`, in any case."""
        phrase, most = Phrase(text), checked(Count, limit, "limit")
        db, by_id = self._service.db, await self._memory.afind_users(text, limit=most)
        named = await db.aread(
            lambda tx: list(islice(finding.users_named(tx, db.dialect, phrase), most))
        )
        return sorted({*by_id, *named})[:most]

    async def apreferences(self, user_id: str) -> dict[str, Any]:
        """Those that the user set, without the defaults."""
        user = checked_id(user_id)
        return await self._service.db.aread(lambda tx: profiles.own_preferences(tx, user))

    async def amemories(
        self,
        user_id: str,
        query: str = "",
        *,
        category: str | None = None,
        agent: str | None = None,
        ended: bool = False,
        limit: int = 50,
        offset: int = 0,
    ) -> list[MemoryEntry]:
        """A page of those that hold `query`, then of the best matches; with none, of the newest.

        `agent` keeps one scope alone, and `""` general memory. With `ended`, those that do not
        hold now are listed too.
        """
        service, scope = self._service, owner(checked_id(user_id))
        page = {"category": category, "limit": limit, "offset": offset}
        written_by = agent if agent == "" else checked_agent(agent)
        wanted = parsed(Selection, page | {"written_by": written_by, "ended": ended})
        phrase = Phrase(query)
        text = await service.memory_index.aprepare(query, query=True)

        def read(tx: Transaction) -> list[MemoryEntry]:
            if not phrase:
                return memories.listed(tx, scope, wanted, memories.NEWEST_FIRST)
            end = wanted.offset + wanted.most
            ids = finding.memories_holding(tx, service.db.dialect, scope.user_id, phrase, wanted)
            found = memories.by_id(tx, scope, ids[wanted.offset : end])
            if len(ids) < end:
                first = wanted.model_copy(update={"limit": end, "offset": 0})
                zone = service.zone(tx, scope.user_id)
                ranked = search_memories.matching(
                    tx, service.memory_index, scope, text, zone, first, service.languages
                )
                found |= {entry.id: entry for entry in ranked}
                ids = list(dict.fromkeys(ids + [entry.id for entry in ranked]))
            return [found[id_] for id_ in ids[wanted.offset : end]]

        return service.accesses.seen(scope.user_id, await service.db.aread(read))

    async def acategories(self, user_id: str) -> dict[str, int]:
        """How many current memories the user has in each category."""
        scope = owner(checked_id(user_id))
        return await self._service.db.aread(lambda tx: memories.count_by_category(tx, scope))

    async def aagents(self, user_id: str) -> list[str]:
        """The agents that have memories of the user, or have talked with them lately."""
        user = checked_id(user_id)
        return await self._service.db.aread(lambda tx: overviews.agents(tx, user))

    async def acorrections(
        self, user_id: str, memory_ids: Iterable[str]
    ) -> dict[str, list[Correction]]:
        """For each of these memories whose content was changed, the changes, oldest first."""
        user, ids = checked_id(user_id), [checked_id(id_, "The memory's id") for id_ in memory_ids]
        return await self._service.db.aread(lambda tx: overviews.corrections(tx, user, ids))

    async def asources(self, user_id: str, memory_id: str) -> list[Source]:
        """Every turn in which a memory was said."""
        ids = checked_id(user_id), checked_id(memory_id, "The memory's id")
        return await self._service.db.aread(lambda tx: sources.of_memory(tx, *ids))

    async def aconversation(
        self, user_id: str, session_id: str, *, limit: int = 50, offset: int = 0
    ) -> list[TurnRecord]:
        """A page of the turns of one session, with its tool calls, oldest first."""
        user, session = checked_id(user_id), checked_id(session_id, "The session's id")
        wanted = self._page(limit, offset)
        return await self._service.db.aread(lambda tx: _conversation(tx, user, session, wanted))

    async def aheld(self, user_id: str, turn_id: str) -> list[list[Sent]]:
        """For each agent that answered a message, all of ours in its request, first to last."""
        user, found = checked_id(user_id), await self.aturns(user_id, [turn_id])

        def read(tx: Transaction) -> list[list[Sent]]:
            return [
                list(map(_sent, additions.chain(tx, user, last.id) or [last]))
                for turn in found
                for last in additions.of_turns(tx, user, turn.session_id, [turn.id])[turn.id]
            ]

        return await self._service.db.aread(read)

    async def aturns(self, user_id: str, turn_ids: Iterable[str]) -> list[Turn]:
        """The turns with these ids, as in a `PromptLine` or a `Source`, less any that are gone."""
        scope = owner(checked_id(user_id))
        wanted = [checked_id(turn_id, "The turn's id") for turn_id in turn_ids]
        found = await self._service.db.aread(lambda tx: sessions.by_id(tx, scope, wanted))
        turns = [found[turn_id].turn for turn_id in wanted if turn_id in found]
        since = self._service.unexpired()
        return [turn for turn in turns if since is None or turn.at >= since]

    async def afind_turns(self, user_id: str, text: str, *, limit: int = 50) -> list[Turn]:
        """The turns that hold `text`, in any case. The latest come first."""
        user, phrase, wanted = checked_id(user_id), Phrase(text), self._page(limit, 0)

        def read(tx: Transaction) -> list[str]:
            ids = finding.turns_holding(tx, self._service.turn_index, user, phrase)
            return list(islice(ids, wanted.most))

        return await self.aturns(user, await self._service.db.aread(read))

    async def asimilar_turns(self, user_id: str, text: str, *, limit: int = 50) -> list[Turn]:
        """The turns with its words or its meaning, best first. Their neighbours do not count."""
        scope, most = owner(checked_id(user_id)), checked(Count, limit, "limit")
        index, since = self._service.turn_index, self._service.unexpired()
        query = await index.aprepare(checked_text(text, "The text to find", MAX_QUERY), query=True)

        def read(tx: Transaction) -> list[Turn]:
            hits = index.ranked(tx, [scope.user_id], query)
            ids = ((turn_of(passage), score) for _, passage, score in hits)
            found: dict[str, Turn] = {}
            for stored, _ in sessions.ranked(tx, scope, ids, most + 1):
                if len(found) == most:
                    break
                if since is None or stored.turn.at >= since:
                    found[stored.turn.id] = stored.turn
            return list(found.values())

        return await self._service.db.aread(read)

    async def aposition(self, user_id: str, session_id: str, turn_id: str | None) -> int | None:
        """The offset in `conversation` of a turn, or of the last one. `None` if it is gone."""
        user, session = checked_id(user_id), checked_id(session_id, "The session's id")
        turn = None if turn_id is None else checked_id(turn_id, "The turn's id")
        since = self._page(MANY, 0).span[0]
        return await self._service.db.aread(
            lambda tx: overviews.position(tx, user, session, turn, since)
        )

    async def afirst_lines(self, owners: Mapping[str, str]) -> dict[str, str]:
        """How each of some sessions begins. `owners` has the user's id under each session's."""
        valid = {checked_id(id_, "The session's id"): checked_id(owners[id_]) for id_ in owners}
        since = self._page(MANY, 0).span[0]
        return await self._service.db.aread(lambda tx: overviews.first_lines(tx, valid, since))

    async def aextents(self, session_id: str, turn_id: str | None = None) -> list[Extent]:
        """For each user with a session of that id, what it taught, or what one turn of it did."""
        session = checked_id(session_id, "The session's id")
        turn = None if turn_id is None else checked_id(turn_id, "The turn's id")
        return await self._service.db.aread(lambda tx: overviews.extents(tx, session, turn))

    async def aproposals(self) -> list[Proposal]:
        """All that wait, for every shared id, oldest first."""
        return await self._service.db.aread(overviews.proposals)

    async def apreview(
        self,
        user_id: str,
        message: str,
        budget_tokens: int = DEFAULT_BUDGET_TOKENS,
        *,
        agent: str | None = None,
        shared: Iterable[str] = (),
    ) -> list[PromptLine]:
        """What the middleware would add if this message began a new thread."""
        return await self._preview(_reader(user_id, agent, shared), message, budget_tokens)

    async def aexplain(
        self,
        user_id: str,
        message: str,
        budget_tokens: int = DEFAULT_BUDGET_TOKENS,
        *,
        agent: str | None = None,
        shared: Iterable[str] = (),
    ) -> Explained:
        """A `preview`, with up to 20 passages that match the message and why each was left out."""
        reader, since = _reader(user_id, agent, shared), self._service.unexpired()
        found: list[LeftOut] = []

        def watch(tx: Transaction, candidates: "Candidates", quotes: "Quotes") -> None:
            found[:] = explain(tx, reader.scope, since, candidates, quotes)

        return Explained(await self._preview(reader, message, budget_tokens, watch), found)

    async def ashared_ids(self, user_id: str) -> list[str]:
        """The ids whose shared memory this user's latest conversations were sent."""
        user = checked_id(user_id)
        return await self._service.db.aread(lambda tx: overviews.shared_ids(tx, user))

    overviews = blocking(aoverviews)
    find_users = blocking(afind_users)
    preferences = blocking(apreferences)
    memories = blocking(amemories)
    categories = blocking(acategories)
    agents = blocking(aagents)
    corrections = blocking(acorrections)
    sources = blocking(asources)
    conversation = blocking(aconversation)
    held = blocking(aheld)
    turns = blocking(aturns)
    find_turns = blocking(afind_turns)
    similar_turns = blocking(asimilar_turns)
    position = blocking(aposition)
    first_lines = blocking(afirst_lines)
    extents = blocking(aextents)
    proposals = blocking(aproposals)
    preview = blocking(apreview)
    explain = blocking(aexplain)
    shared_ids = blocking(ashared_ids)

    async def _preview(
        self, reader: prompt.Reader, message: str, budget_tokens: int, watch: Watch | None = None
    ) -> list[PromptLine]:
        text = checked_text(message, "The message", MAX_QUERY)
        budget = checked(Count, budget_tokens, "budget_tokens")
        return _described(await prompt.preview(self._service, reader, text, budget, watch))

    def _page(self, limit: int, offset: int) -> Selection:
        page = {"limit": limit, "offset": offset, "since": self._service.unexpired()}
        return parsed(Selection, page)


def _conversation(
    tx: Transaction, user_id: str, session_id: str, wanted: Selection
) -> list[TurnRecord]:
    page = overviews.page(tx, user_id, session_id, wanted.span[0], wanted.most, wanted.offset)
    sent = additions.of_turns(tx, user_id, session_id, [stored.turn.id for stored in page])
    # A second agent has its own record of a message, and may have learned from that.
    shown_as = {each.turn_id: turn_id for turn_id, own in sent.items() for each in own}
    shown_as |= {stored.turn.id: stored.turn.id for stored in page}
    taught = defaultdict(list)
    for memory_id, said_in in sources.of_session(tx, user_id, session_id).items():
        for turn_id in {shown_as[s.turn_id] for s in said_in if s.turn_id in shown_as}:
            taught[turn_id].append(memory_id)
    wanted_ids = {memory_id for own in taught.values() for memory_id in own}
    entries = memories.by_id(tx, owner(user_id), wanted_ids, "corrected = 0")
    return [
        TurnRecord(
            stored.turn,
            stored.for_a_model(),
            [line for each in sent[stored.turn.id] for line in _described(each.system)],
            [line for each in sent[stored.turn.id] for line in _described(each.block)],
            [entries[id_] for id_ in taught[stored.turn.id] if id_ in entries],
            bool(sent[stored.turn.id]),
            any(each.lost_lines for each in sent[stored.turn.id]),
            reasons_for(stored.withheld),
        )
        for stored in page
    ]


def _reader(user_id: str, agent: str | None, shared: Iterable[str]) -> prompt.Reader:
    scope = Scope(checked_id(user_id), checked_agent(agent))
    return prompt.Reader(scope, [checked_id(id_, "A shared id") for id_ in shared])


def _sent(addition: Addition) -> Sent:
    lines = _described(addition.system) + _described(addition.block)
    return Sent(addition.turn_id, clock.moment(addition.created_at), lines, addition.lost_lines)


def _described(lines: Sequence[Line]) -> list[PromptLine]:
    return [_line(line) for line in lines if line.text] if additions.text_of(lines) else []


def _line(line: Line) -> PromptLine:
    if line.record in (additions.OTHER_PLUGINS, additions.REWRITTEN):
        return PromptLine(line.text, line.state or PLUGIN, cost(line.text), None, None, None, None)
    kind, _, record_id = (line.record or "").partition(":")
    shows = kind or None, record_id or None, line.owner
    return PromptLine(line.text, PLUGIN, cost(line.text), line.score, *shows)
