"""Gathering what the extractor is shown. It is a model too, so it sees only what models may."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile, zip_longest

from agent_memory import Transaction

from ..forgetting.withholding import ASSISTANT
from ..inputs import Selection
from ..recall import search_memories
from ..results import MemoryEntry
from ..service import UserMemoryService
from ..tables import memories, summary
from ..tables import turns as sessions
from ..tables.scope import Scope, owner
from ..tables.turns import Stored
from .question import Message, Question

_KNOWN = 20
_KNOWN_FOR_EACH_MORE = 2
_TURNS_BEFORE = 4
_EDGE = 300
"""Characters shown of each end of a turn that is only there to make another clear."""


@dataclass(frozen=True)
class Material:
    """A question, with what it was made from."""

    scope: Scope
    question: Question
    turns: Mapping[str, Stored]

    def is_stale(self, tx: Transaction) -> bool:
        """Whether any of it was forgotten, corrected or deleted since. The answer may repeat it."""
        user_id, shown = self.scope.user_id, self.question.summary
        return (
            sessions.by_id(tx, owner(user_id), self.turns) != self.turns
            or bool(self.withdrawn(tx))
            or (bool(shown) and summary.learned(tx, user_id) == "")
        )

    def withdrawn(self, tx: Transaction) -> list[MemoryEntry]:
        known = self.question.known
        now = memories.by_id(tx, self.scope, (entry.id for entry in known))
        return [x for x in known if x.id not in now or now[x.id].content != x.content]


async def gather(
    service: UserMemoryService,
    scope: Scope,
    conversations: Sequence[Sequence[Message]],
    turns: Mapping[str, Stored],
) -> Material:
    """Add the memories that match each new message, then the most important, and the summary."""
    index = service.memory_index
    # "Yes, walnuts" is about whatever the turn before it asked.
    wanted = [
        f"{some[at - 1].text[-_EDGE:] if at else ''}\n{message.text}"
        for some in conversations
        for at, message in enumerate(some)
        if message.number
    ]
    queries = await index.aprepare_many(wanted, query=True)
    page = Selection(limit=_KNOWN + _KNOWN_FOR_EACH_MORE * (len(queries) - 1))

    def read(tx: Transaction) -> Question:
        zone = service.zone(tx, scope.user_id)
        ranks = zip_longest(
            *(search_memories.matching(tx, index, scope, x, zone, page) for x in queries)
        )
        found = [entry for rank in ranks for entry in rank if entry]
        found += memories.listed(tx, scope, page, memories.BY_IMPORTANCE)
        known = list({entry.id: entry for entry in found}.values())[: page.most]
        # The summary is general, so it may hold nothing of one agent's.
        kept = summary.learned(tx, scope.user_id) if scope.agent is None else None
        return Question(conversations, known, zone, kept)

    return Material(scope, await service.db.aread(read), turns)


def around(
    tx: Transaction, service: UserMemoryService, scope: Scope, batch: Sequence[Stored]
) -> dict[str, Stored]:
    """The turns of a batch, with those before them and their replies. Each session's in order."""
    found: dict[str, Stored] = {}
    begun, since = set(), service.unexpired()
    for stored in batch:
        turn = stored.turn
        count = 2 if turn.session_id in begun else _TURNS_BEFORE
        begun.add(turn.session_id)
        before = sessions.beside(tx, scope.user_id, turn, -count)
        after = sessions.beside(tx, scope.user_id, turn, 2)
        replies = takewhile(lambda each: each.turn.speaker == ASSISTANT, after)
        for each in (*before, stored, *replies):
            readable = each.turn.agent in (None, scope.agent)
            if each is stored or (readable and not (since and each.turn.at < since)):
                found.setdefault(each.turn.id, each)
    return found


def conversations(turns: Mapping[str, Stored], numbers: Mapping[str, int]) -> list[list[Message]]:
    """The sessions that have something to learn from. `numbers` has the ids of the new turns."""
    by_session: dict[str, list[Message]] = {}
    for stored in turns.values():
        turn = stored.turn
        if text := shown(stored.for_a_model(), whole=turn.id in numbers):
            message = Message(turn.speaker, text, turn.at, numbers.get(turn.id))
            by_session.setdefault(turn.session_id, []).append(message)
    return [some for some in by_session.values() if any(each.number for each in some)]


def shown(text: str, *, whole: bool) -> str:
    from .rules import readable  # Importing the rules compiles their patterns.

    if whole:
        return readable(text)
    return text if len(text) <= 2 * _EDGE else f"{text[:_EDGE]} … {text[-_EDGE:]}"
