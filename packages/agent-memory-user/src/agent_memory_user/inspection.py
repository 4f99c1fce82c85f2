"""Looking at what is known of users and at what models were sent. Looking changes nothing."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from agent_memory import AgentMemory, Transaction, blocking, clock
from agent_memory.limits import checked, checked_id, checked_text, parsed
from agent_memory.sql import chunks, marks

from .inputs import MANY, Count, Selection, checked_agent
from .limits import MAX_QUERY
from .prompt.compose import compose
from .prompt.context import Held, Reader
from .prompt.page import cost
from .prompt.wrappers import PLUGIN
from .recall import search_memories
from .results import MemoryEntry, Source, Turn
from .service import UserMemoryService
from .tables import additions, memories, profiles, sources
from .tables import turns as sessions
from .tables.additions import Line
from .tables.scope import Scope, owner
from .view import View


@dataclass(frozen=True)
class Overview:
    """How much is known of one user."""

    user_id: str
    name: str | None
    memories: int
    sessions: int
    turns: int
    last_active: datetime | None
    """The time of their latest turn or memory."""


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
    added: list[PromptLine]
    learned: list[MemoryEntry]


class Inspection:
    """An operator's view of all users. Each method has an async twin with an `a` in front."""

    def __init__(self, memory: AgentMemory) -> None:
        self._memory = memory
        self._service: UserMemoryService = memory.user_memory

    async def aoverviews(self, user_ids: Iterable[str]) -> list[Overview]:
        """One for each id, such as a page of `memory.list_users`."""
        wanted = [checked_id(user_id) for user_id in user_ids]
        return await self._service.db.aread(
            lambda tx: [each for some in chunks(wanted) for each in _overviews(tx, some)]
        )

    async def afind_users(self, text: str, *, limit: int = 50) -> list[str]:
        """Sorted ids of those with a profile whose id or name holds `text`, in any ASCII case."""
        literal = re.sub(r"[!%_]", r"!\g<0>", checked_text(text, "The text", MAX_QUERY))
        params = f"%{literal}%", f"%{literal}%", checked(Count, limit, "limit")
        # Both ignore case. LOWER would do for both engines, at three times the cost.
        like = "ILIKE" if self._service.db.location.partition("://")[1] else "LIKE"
        sql = (
            f"SELECT user_id FROM user_profiles WHERE user_id {like} ? ESCAPE '!'"
            f" OR name {like} ? ESCAPE '!' ORDER BY user_id LIMIT ?"
        )
        rows = await self._service.db.aread(lambda tx: tx.execute(sql, params).fetchall())
        return [user_id for (user_id,) in rows]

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
        """A page of the best matches or, with no query, of the newest.

        `agent` keeps one scope alone, and `""` general memory. With `ended`, those that do not
        hold now are listed too.
        """
        service, scope = self._service, owner(checked_id(user_id))
        page = {"category": category, "limit": limit, "offset": offset}
        written_by = agent if agent == "" else checked_agent(agent)
        wanted = parsed(Selection, page | {"written_by": written_by, "ended": ended})
        text = await View(service, scope).query(query)

        def read(tx: Transaction) -> list[MemoryEntry]:
            if not text:
                return memories.listed(tx, scope, wanted, memories.NEWEST_FIRST)
            zone = service.zone(tx, scope.user_id)
            return search_memories.matching(tx, service.memory_index, scope, text, zone, wanted)

        return service.accesses.seen(scope.user_id, await service.db.aread(read))

    async def acategories(self, user_id: str) -> dict[str, int]:
        """How many current memories the user has in each category."""
        scope = owner(checked_id(user_id))
        return await self._service.db.aread(lambda tx: memories.count_by_category(tx, scope))

    async def aagents(self, user_id: str) -> list[str]:
        """The agents that have memories of the user."""
        sql = "SELECT DISTINCT agent FROM user_memories WHERE user_id = ? AND agent <> ''"
        params = [checked_id(user_id)]
        rows = await self._service.db.aread(lambda tx: tx.execute(sql, params).fetchall())
        return sorted(agent for (agent,) in rows)

    async def asources(self, user_id: str, memory_id: str) -> list[Source]:
        """Every turn in which a memory was said."""
        ids = checked_id(user_id), checked_id(memory_id, "The memory's id")
        return await self._service.db.aread(lambda tx: sources.of_memory(tx, *ids))

    async def aconversation(
        self, user_id: str, session_id: str, *, limit: int = 50, offset: int = 0
    ) -> list[TurnRecord]:
        """A page of the turns of one session, oldest first."""
        user, session = checked_id(user_id), checked_id(session_id, "The session's id")
        wanted = self._page(limit, offset)
        return await self._service.db.aread(lambda tx: _conversation(tx, user, session, wanted))

    async def aturns(self, user_id: str, turn_ids: Iterable[str]) -> list[Turn]:
        """The turns with these ids, as in a `PromptLine` or a `Source`, less any that are gone."""
        scope = owner(checked_id(user_id))
        wanted = [checked_id(turn_id, "The turn's id") for turn_id in turn_ids]
        found = await self._service.db.aread(lambda tx: sessions.by_id(tx, scope, wanted))
        turns = [found[turn_id].turn for turn_id in wanted if turn_id in found]
        since = self._service.unexpired()
        return [turn for turn in turns if since is None or turn.at >= since]

    async def aposition(self, user_id: str, session_id: str, turn_id: str) -> int | None:
        """The offset of a turn in `conversation`, or `None` if it is not there."""
        user, session = checked_id(user_id), checked_id(session_id, "The session's id")
        turn, wanted = checked_id(turn_id, "The turn's id"), self._page(MANY, 0)
        return await self._service.db.aread(
            lambda tx: sessions.position(tx, user, session, turn, wanted)
        )

    async def apreview(
        self, user_id: str, message: str, budget_tokens: int = 800, *, agent: str | None = None
    ) -> list[PromptLine]:
        """What the middleware would add if this message began a new thread."""
        reader = Reader(Scope(checked_id(user_id), checked_agent(agent)))
        text = checked_text(message, "The message", MAX_QUERY)
        budget = checked(Count, budget_tokens, "budget_tokens")
        held = Held(texts={text.strip()})
        system, block = await compose(self._memory, reader, text, budget, [], held)
        return _described(system) + _described(block)

    overviews = blocking(aoverviews)
    find_users = blocking(afind_users)
    preferences = blocking(apreferences)
    memories = blocking(amemories)
    categories = blocking(acategories)
    agents = blocking(aagents)
    sources = blocking(asources)
    conversation = blocking(aconversation)
    turns = blocking(aturns)
    position = blocking(aposition)
    preview = blocking(apreview)

    def _page(self, limit: int, offset: int) -> Selection:
        page = {"limit": limit, "offset": offset, "since": self._service.unexpired()}
        return parsed(Selection, page)


def _overviews(tx: Transaction, user_ids: Sequence[str]) -> list[Overview]:
    def by_user(columns: str, table: str, rest: str = "", *params: Any) -> dict[str, Any]:
        sql = f"SELECT user_id, {columns} FROM {table} WHERE user_id IN ({marks(user_ids)}) {rest}"
        return {user_id: row for user_id, *row in tx.execute(sql, (*user_ids, *params))}

    (true, times), each = memories.true_at(), "GROUP BY user_id"
    names = by_user("name", "user_profiles")
    learned = by_user("COUNT(*), MAX(created_at)", "user_memories", f"AND {true} {each}", *times)
    spoken = by_user("COUNT(*), SUM(turn_count), MAX(updated_at)", "user_sessions", each)

    def overview(user_id: str) -> Overview:
        (name,) = names.get(user_id, [None])
        known, learned_at = learned.get(user_id, (0, None))
        count, turns, spoke_at = spoken.get(user_id, (0, 0, None))
        last = max(filter(None, (learned_at, spoke_at)), default=None)
        return Overview(user_id, name, known, count, int(turns), clock.moment(last))

    return list(map(overview, user_ids))


def _conversation(
    tx: Transaction, user_id: str, session_id: str, wanted: Selection
) -> list[TurnRecord]:
    page = _from_nearer_end(tx, user_id, session_id, wanted)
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
        )
        for stored in page
    ]


def _from_nearer_end(
    tx: Transaction, user_id: str, session_id: str, wanted: Selection
) -> list[sessions.Stored]:
    """A page of turns. Skipping rows takes time, and a long session is mostly read at its end."""
    sql = "SELECT turn_count FROM user_sessions WHERE user_id = ? AND session_id = ?"
    (total,) = tx.execute(sql, (user_id, session_id)).fetchone() or (0,)
    if wanted.since or wanted.offset <= total / 2:
        return sessions.of_session(tx, owner(user_id), session_id, wanted)
    left = max(total - wanted.offset, 0)
    count = min(wanted.most, left)
    rest = "session_id = ? AND repeated = 0 ORDER BY said_at DESC, ordinal DESC LIMIT ? OFFSET ?"
    return sessions.select(tx, owner(user_id), rest, session_id, count, left - count)[::-1]


def _described(lines: Sequence[Line]) -> list[PromptLine]:
    return [_line(line) for line in lines] if additions.text_of(lines) else []


def _line(line: Line) -> PromptLine:
    if line.record == additions.OTHER_PLUGINS:
        return PromptLine(line.text, line.state or PLUGIN, cost(line.text), None, None, None, None)
    kind, _, record_id = (line.record or "").partition(":")
    shows = kind or None, record_id or None, line.owner
    return PromptLine(line.text, PLUGIN, cost(line.text), line.score, *shows)
