"""Recording turns: what is withheld of them, what they ask us to forget, and what they teach."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial

from agent_memory import Event, Transaction, blocking, clock, offload

from . import forgetting, ids, learning
from .forgetting import following
from .forgetting.screening import Context, Screened, Screener, context_of
from .forgetting.search import Search
from .inputs import NewTurn
from .memories.add import Added
from .results import Turn
from .service import UserMemoryService
from .tables import documents
from .tables import turns as table
from .tables.documents import TurnDocuments
from .tables.scope import Scope, owner
from .tables.turns import USER, Stored
from .tables.withheld import REPLY, whole

_NOW = datetime(9999, 1, 1, tzinfo=UTC)
"""The time of a turn that brings none, until the write gives it one."""

_QUICK = 5000
"""Up to this many characters, screening holds a loop up no longer than a worker's turn would."""


@dataclass(frozen=True)
class Recorded:
    turn_ids: list[str]
    """One for each turn, whether it was new or not."""
    learned: list[Added]


@dataclass(frozen=True)
class _Found:
    """What the database holds that bears on the given turns."""

    turn_ids: list[str]
    new: list[Stored]
    contexts: dict[str, Context]


@dataclass(frozen=True)
class _Ready:
    """A new turn, with all that could be worked out before the write."""

    screened: Screened
    documents: TurnDocuments
    plan: learning.Plan | None


@dataclass(frozen=True)
class Recording:
    service: UserMemoryService
    scope: Scope
    given: Sequence[NewTurn]
    learns: bool
    found: _Found
    ready: Sequence[_Ready]
    screener: Screener
    search: Search

    def store(self, tx: Transaction, *, leaving_out: Collection[str] = ()) -> Recorded:
        """A turn that is there already adds nothing. One that teaches is learned as it is added."""
        service, user_id = self.service, self.scope.user_id
        found, ready = _find(tx, self.scope, self.given, leaving_out), self.ready
        if found != self.found:  # Another write has reached the session since.
            ready = blocking(_made_ready)(service, self.screener, found, self.learns, ready)
        new = [(_dated(each.screened.stored), each.documents) for each in ready]
        learned: list[Added] = []
        for stored, each in zip(
            table.add(tx, service.turn_index, user_id, new), ready, strict=True
        ):
            service.db.announce(tx, Event("turn_recorded", user_id, stored.turn.id))
            if each.screened.requests:
                asked = following.withdrawal(tx, self.search, stored, each.screened.requests)
                forgetting.take_back(service, asked)
                learned = [added for added in learned if added.entry.id not in asked.ended]
            if each.plan:
                learned += learning.store(tx, service, self.scope, each.plan, stored.turn)
        return Recorded(found.turn_ids, learned)


async def prepare(
    service: UserMemoryService, scope: Scope, turns: Sequence[NewTurn], *, learn: bool = False
) -> Recording:
    """All that reads the turns' text, so that the write holds no other writer up."""
    given = [each if each.id else each.model_copy(update={"id": ids.new()}) for each in turns]
    found = (
        await service.db.aread(lambda tx: _find(tx, scope, given)) if given else _Found([], [], {})
    )
    screener = Screener(service.languages)
    ready = await _made_ready(service, screener, found, learn)
    search, screened = forgetting.search_of(service, scope.user_id), [x.screened for x in ready]
    if any(each.requests for each in screened):
        await service.db.aread(lambda tx: following.rehearse(tx, search, screened))
    return Recording(service, scope, given, learn, found, ready, screener, search)


async def _made_ready(
    service: UserMemoryService,
    screener: Screener,
    found: _Found,
    learns: bool,
    earlier: Sequence[_Ready] = (),
) -> list[_Ready]:
    """Of what was made ready `earlier`, that is kept which still fits."""
    screening = partial(screener.screen, found.new, found.contexts)
    is_quick = sum(len(each.turn.text) for each in found.new) <= _QUICK
    screened = screening() if is_quick or earlier else await offload(screening)
    texts = {_words(each.screened): each.documents for each in earlier}
    plans = {each.screened.stored.for_a_model(): each.plan for each in earlier if each.plan}
    if lacking := [each for each in screened if _words(each) not in texts]:
        prepared = await documents.prepare_turns(service, [each.stored.turn for each in lacking])
        texts |= zip(map(_words, lacking), prepared, strict=True)
    ready = []
    for each in screened:
        turn, shown, plan = each.stored.turn, each.stored.for_a_model(), None
        if learns and turn.speaker == USER:
            plan = plans.get(shown) or await learning.prepare(service, shown)
        ready.append(_Ready(each, texts[_words(each)], plan))
    return ready


def _words(screened: Screened) -> tuple[str, str]:
    return screened.stored.turn.speaker, screened.stored.turn.text


def _find(
    tx: Transaction, scope: Scope, given: Sequence[NewTurn], leaving_out: Collection[str] = ()
) -> _Found:
    """An agent that cannot read another's record of a message keeps one of its own."""
    copies = {each.id: ids.derived(each.id, scope.agent) for each in given}
    there = table.by_id(tx, owner(scope.user_id), filter(None, [*copies, *copies.values()]))
    turn_ids, new = [], dict[str, Stored]()
    for each in given:
        first = there.get(turn_id := each.id or "")
        is_copy = first is not None and first.turn.agent not in (None, scope.agent)
        turn_ids.append(turn_id := copies[turn_id] if is_copy else turn_id)
        if turn_id not in there and each.id not in leaving_out:
            turn = Turn(
                turn_id, each.session_id, each.speaker, each.text, each.at or _NOW, scope.agent
            )
            stored = Stored(turn, each.shown, each.repeated or is_copy)
            new.setdefault(turn_id, stored if each.shown is None else stored.less([whole(REPLY)]))
    return _Found(turn_ids, [*new.values()], context_of(tx, scope.user_id, [*new.values()]))


def _dated(stored: Stored) -> Stored:
    turn = stored.turn
    return stored._replace(turn=replace(turn, at=clock.now())) if turn.at == _NOW else stored
