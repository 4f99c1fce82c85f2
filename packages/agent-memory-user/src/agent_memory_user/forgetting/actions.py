"""Forgetting on a caller's word. Each action is planned in a read, and again in its write."""

from collections.abc import Callable, Collection, Iterable
from functools import cache

from agent_memory import InvalidInput, Transaction

from .. import ids
from ..service import UserMemoryService
from ..tables import memories, recalls, turns
from ..tables.scope import Scope, owner
from ..tables.turns import Stored
from ..tables.withheld import FORGOTTEN, OFF_RECORD, VALUE, whole
from . import erasure, following, requests
from .search import search_of
from .taking_back import take_back
from .withdrawal import Withdrawal

_SETTLED_AT_ONCE = 20


def require_own(scope: Scope, agent: str | None) -> None:
    """Refuse a named agent's change to a record that all agents read."""
    if scope.agent not in (None, agent):
        raise InvalidInput(
            f"That is general memory, which the agent {scope.agent!r} may read but not change."
            " Nothing was changed."
        )


def require_on_record(tx: Transaction, user_id: str, turn_id: str, content: str) -> None:
    """Refuse a memory that a model makes of a message which is off the record, or of its secret."""
    for stored in turns.by_id(tx, owner(user_id), [turn_id]).values():
        values = (stored.turn.text[a:b] for a, b, cause in stored.withheld if cause == VALUE)
        is_private = stored.has(OFF_RECORD) or whole(FORGOTTEN) in stored.withheld
        if is_private or any(value and value in content for value in values):
            raise InvalidInput("Not saved: that is a secret, or the user said it off the record.")


async def forget(
    service: UserMemoryService, scope: Scope, record_id: str, *, asked_in: str | None = None
) -> bool:
    """Delete a memory or a turn; false if there is none. `asked_in` is the turn that asks it."""
    search = search_of(service, scope.user_id)

    def plan(tx: Transaction) -> Withdrawal | None:
        withdrawal = Withdrawal(tx, search, scope.agent)
        if entry := memories.get(tx, scope, record_id):
            require_own(scope, entry.agent)
            return withdrawal.forget(entry).asked_in(asked_in, entry.content)
        if stored := turns.by_id(tx, scope, [record_id]).get(record_id):
            require_own(scope, stored.turn.agent)
            records = _with_copies(tx, scope, stored)
            return withdrawal.forget_turn(records).asked_in(asked_in, stored.turn.text)
        return None

    return await _carry_out(service, scope.user_id, plan)


def _with_copies(tx: Transaction, scope: Scope, stored: Stored) -> list[Stored]:
    """For the owner, a message is one turn, however many agents have recorded it."""
    others = turns.select(tx, scope, "session_id = ? AND repeated = 1", stored.turn.session_id)
    copies = (x for x in others if x.turn.id == ids.derived(stored.turn.id, x.turn.agent))
    return [stored, *copies]


async def unsay(service: UserMemoryService, user_id: str, turn_ids: Collection[str]) -> None:
    """Make it as if turns that were edited, regenerated or rolled back had never been said."""
    search = search_of(service, user_id)

    def plan(tx: Transaction) -> Withdrawal:
        gone = list(turns.by_id(tx, owner(user_id), turn_ids).values())
        asked = [each for each in gone if each.is_by_a_person]
        withdrawal, told = Withdrawal(tx, search).unsay(gone), [x.turn.text for x in asked]
        withdrawal.hidden.echoes_of(asked)
        return withdrawal.without_summary(
            lambda sentence: any(search.topic(text).is_touched_by(sentence) for text in told)
        )

    await _carry_out(service, user_id, plan)


async def follow(service: UserMemoryService, user_id: str, message: str) -> None:
    """Do what a message that is not recorded asks in words."""
    search = search_of(service, user_id)
    if asked := requests.find(message, search.words).requests:
        await _carry_out(service, user_id, lambda tx: following.withdrawal(tx, search, None, asked))


async def settle(service: UserMemoryService, user_id: str) -> bool:
    """Withhold the sentences behind some of the memories that have ended. False if none was left.

    A write only ends a memory, so that no other write waits while its sentences are looked for.
    """
    search = cache(lambda: search_of(service, user_id))

    def plan(tx: Transaction) -> Withdrawal | None:
        if not (ended := memories.unsettled(tx, user_id, _SETTLED_AT_ONCE)):
            return None
        withdrawal = Withdrawal(tx, search())
        for entry in ended:
            withdrawal.outdate(entry)
        return withdrawal

    return await _carry_out(service, user_id, plan)


async def clear(service: UserMemoryService, user_id: str) -> None:
    """Delete a user's memories, turns, profile and preferences. They can go on chatting."""
    await service.db.awrite(lambda tx: erasure.clear(tx, service, user_id), user_id, exclusive=True)


def note_recalled(
    service: UserMemoryService, user_id: str, thread_id: str | None, records: Iterable[str]
) -> None:
    """Note what the tool `recall` gave to a thread, whose state holds it from now on."""
    if given := [(record, thread_id) for record in records if thread_id]:
        service.db.defer(lambda tx: recalls.add(tx, user_id, given), user_id)


async def _carry_out(
    service: UserMemoryService, user_id: str, plan: Callable[[Transaction], Withdrawal | None]
) -> bool:
    """False if there is nothing to take back, as for a user who was erased."""

    def write(tx: Transaction) -> bool:
        if withdrawal := plan(tx):
            take_back(service, withdrawal)
        return withdrawal is not None

    return bool(await service.db.aread(plan)) and await service.db.awrite(write, subject=user_id)
