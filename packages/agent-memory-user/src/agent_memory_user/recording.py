"""Recording turns, and learning from the user's in the same transaction."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agent_memory import Event, Text, Transaction

from . import ids, learning
from .forgetting import showable, withholding
from .inputs import NewTurn
from .memories.add import Added
from .service import UserMemoryService
from .tables import turns as table
from .tables.scope import Scope, owner
from .tables.turns import USER as USER


@dataclass(frozen=True)
class Recorded:
    turn_ids: list[str]
    """One for each turn, whether it was new or not."""
    learned: list[Added]


@dataclass(frozen=True)
class Recording:
    """Turns with all that could be worked out before the write. Each has an id."""

    service: UserMemoryService
    scope: Scope
    turns: Sequence[NewTurn]
    texts: Sequence[Text]
    plans: Sequence[learning.Plan | None]

    def store(self, tx: Transaction, *, leaving_out: Collection[str] = ()) -> Recorded:
        """A turn that is there already adds nothing. One that teaches is learned as it is added."""
        service, user_id = self.service, self.scope.user_id
        there = table.by_id(tx, owner(user_id), (turn.id or "" for turn in self.turns))
        wanted = [
            (self._in_scope(turn, there.get(turn.id or "")), text, plan)
            for turn, text, plan in zip(self.turns, self.texts, self.plans, strict=True)
            if turn.id not in leaving_out
        ]
        turns = [turn for turn, _, _ in wanted]
        fresh = table.add(tx, service.turn_index, user_id, turns, [text for _, text, _ in wanted])
        withholding.follow_all(tx, user_id, fresh)
        plans, learned = {turn.id: plan for turn, _, plan in wanted}, []
        for stored in fresh:
            service.db.announce(tx, Event("turn_recorded", user_id, stored.turn.id))
            if plan := plans[stored.turn.id]:
                learned += learning.store(tx, service, self.scope, plan, stored.turn)
        return Recorded([turn.id or "" for turn in turns], learned)

    def _in_scope(self, turn: NewTurn, there: table.Stored | None) -> NewTurn:
        """An agent that cannot read another's record of a message keeps one of its own."""
        if there is None or there.turn.agent in (None, self.scope.agent):
            return turn
        own_id = ids.derived(turn.id, self.scope.agent)
        return turn.model_copy(update={"id": own_id, "repeated": True})


async def prepare(
    service: UserMemoryService, scope: Scope, turns: Sequence[NewTurn], *, learn: bool = False
) -> Recording:
    own = []
    for turn in turns:
        left = showable(turn.text, service.languages)
        shown = None if left == turn.text else left
        fields = {"id": turn.id or ids.new(), "agent": scope.agent, "shown": shown}
        own.append(turn.model_copy(update=fields))
    # With no speaker in it, a message has the same vector as a turn and as a query.
    bare = await service.turn_index.aprepare_many([turn.text for turn in own])
    texts = [text.prefixed(f"{turn.speaker}: ") for turn, text in zip(own, bare, strict=True)]
    plans = [
        await learning.prepare(service, turn.text) if learn and turn.speaker == USER else None
        for turn in own
    ]
    return Recording(service, scope, own, texts, plans)
