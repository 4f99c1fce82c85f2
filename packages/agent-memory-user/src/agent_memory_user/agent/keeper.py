"""What happens around each model call, for the middleware and for `with_memory` alike."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig

from agent_memory import (
    AgentMemory,
    InvalidInput,
    PluginDisabled,
    Transaction,
    blocking,
    clock,
    get_logger,
    user_id_of,
)
from agent_memory.telemetry import span

from .. import ids
from .. import learning as learn
from .. import recording as record
from ..forgetting.withholding import ASSISTANT
from ..inputs import NewTurn
from ..memories import operations
from ..prompt import chain
from ..prompt.chain import Spot
from ..prompt.compose import compose
from ..prompt.context import Held, Reader
from ..prompt.news import still_stored
from ..service import UserMemoryService
from ..tables import additions, turns
from ..tables.additions import Addition, fingerprint, text_of
from ..tables.scope import Scope, owner
from .exchange import Exchange
from .options import Options
from .request import with_additions
from .run import Run

log = get_logger("agent_memory.user_memory")


@dataclass(frozen=True)
class Prepared:
    """A request as it goes to the model."""

    messages: Sequence[BaseMessage]
    system: str = ""
    """For the end of the system prompt."""
    user_id: str | None = None
    addition: Addition | None = None


@dataclass(frozen=True)
class _Call:
    run: Run
    reader: Reader
    exchange: Exchange
    spots: list[Spot]

    @property
    def user_id(self) -> str:
        return self.reader.scope.user_id

    @property
    def spot(self) -> Spot:
        return next(spot for spot in self.spots if spot.at == self.exchange.anchor)


class Keeper:
    def __init__(self, memory: AgentMemory, options: Options) -> None:
        if not isinstance(memory, AgentMemory):
            raise InvalidInput(f"memory must be an AgentMemory, not {type(memory).__name__}.")
        self._memory, self._options = memory, options
        self._warned: set[str] = set()

    async def abefore(
        self,
        config: RunnableConfig,
        messages: Sequence[BaseMessage],
        written: Collection[str | None] | None = None,
    ) -> Prepared:
        """Record the user's message, and give the request its additions: the old, and a new one."""
        try:
            return await self._prepare(Run(config), messages, written)
        except PluginDisabled:  # Switching user memory off must not take the agent down with it.
            self._warn_once("user_memory_disabled", "Enable the plugin user_memory.")
        if (user_id := user_id_of(config)) is None:
            return Prepared(messages)
        query = Exchange(messages, user_id).query
        known = await self._memory.acontext(
            user_id, query, self._options.budget_tokens, agent=self._options.agent
        )
        return Prepared(messages, known)

    async def aafter(
        self,
        config: RunnableConfig,
        messages: Sequence[BaseMessage],
        reply: Callable[[Exchange], str] = Exchange.reply,
        sent: Prepared | None = None,
    ) -> None:
        """Record the reply with which `messages` end, if their question reached a model."""
        run = Run(config)
        try:
            await self._finish(run, Exchange(messages, user_id_of(config)), reply, sent)
        except PluginDisabled:
            self._warn_once("user_memory_disabled", "Enable the plugin user_memory.")

    before = blocking(abefore)
    after = blocking(aafter)

    async def _prepare(
        self, run: Run, messages: Sequence[BaseMessage], written: Collection[str | None] | None
    ) -> Prepared:
        db = self._memory.user_memory.db
        if (call := await self._call(run, messages, written)) is None:
            self._warn_once("no_user", 'Pass user_id in config["configurable"] or in context=.')
            return Prepared(messages)
        added = await db.aread(lambda tx: chain.find(tx, call.user_id, call.spots))
        reached = {spot.place: spot.at for spot in call.spots}
        if not added or reached[added[-1].place] < call.exchange.anchor:
            added = [*added, await self._add(call, added)]
        elif renewed := _renewed(call, added, reached[added[-1].place]):
            added[-1] = await db.awrite(
                lambda tx: self._store(tx, call, _current(tx, call.user_id, renewed)), call.user_id
            )
        request = with_additions(call.exchange, call.spots, added)
        return Prepared(request, text_of(added[0].system), call.user_id, added[-1])

    async def _call(
        self, run: Run, messages: Sequence[BaseMessage], written: Collection[str | None] | None
    ) -> _Call | None:
        """The call as that of the user who sent the message, if there is one."""
        db, options, named = self._memory.db, self._options, user_id_of(run.config)
        exchange, seed = Exchange(messages, named, written), options.seed(run)
        user_id, resumed = await run.sender(db, exchange), None
        if user_id is None:
            return None
        if user_id != named:
            exchange = Exchange(messages, user_id, written)
            asked = user_id, run.session_id, exchange.message, seed
            resumed = await db.aread(lambda tx: additions.of_message(tx, *asked))
        # The config of staff need not say what is shared with the customer. The addition does.
        shared = [] if resumed else options.shared_with(run, user_id)
        seed = resumed.place.partition(":")[0] if resumed else seed + fingerprint(repr(shared))
        history = options.history and exchange.anchor >= 0
        reader = Reader(Scope(user_id, options.agent), shared, history)
        return _Call(run, reader, exchange, exchange.spots(seed))

    async def _add(self, call: _Call, earlier: Sequence[Addition]) -> Addition:
        """The addition for a message that is new, stored with the message and what it teaches."""
        service: UserMemoryService = self._memory.user_memory
        run, exchange, scope = call.run, call.exchange, call.reader.scope
        records = self._options.record and not run.in_a_tool
        step = run.step or ids.new()
        asked = exchange.asked(run.session_id, step)
        turn_ids = {turn_id for each in earlier for turn_id in each.turn_ids}
        held = Held(turn_ids.union(turn.id or "" for turn in asked), exchange.texts)
        if records and self._options.learn:
            await learn.before_prompt(service, scope, run.session_id)
        system, block = await compose(
            self._memory, call.reader, exchange.query, self._options.budget_tokens, earlier, held
        )
        recording = await record.prepare(service, scope, asked * records, learn=self._options.learn)
        new = Addition(
            id=ids.derived(
                call.spot.place, exchange.message_id or step, *(e.id for e in earlier[-1:])
            ),
            session_id=run.session_id,
            place=call.spot.place,
            parent=earlier[-1].id if earlier else None,
            message=exchange.message,
            basis="",
            thinking_from=len(exchange.after),
            created_at=clock.now_micros(),
            reply=None,
            turn_id=None,
            turn_ids=[],
            system=system,
            block=block,
        )

        def write(tx: Transaction) -> tuple[Addition, record.Recorded]:
            recorded = record.Recorded([], [])
            if not run.was_erased(tx, service.db, scope.user_id, exchange):
                recorded = recording.store(tx, leaving_out=_of_others(tx, call, asked))
            turn_ids = recorded.turn_ids
            if records and not exchange.own:  # A summary has taken the place of the message.
                last = turns.latest(tx, scope, run.session_id, 1)
                turn_ids = [each.turn.id for each in last if each.turn.speaker == record.USER]
            kept = _current(tx, scope.user_id, new)
            made = kept._replace(
                basis=chain.bases([*earlier, kept])[-1],
                turn_id=turn_ids[-1] if turn_ids else None,
                turn_ids=turn_ids,
            )
            return self._store(tx, call, made), recorded

        with span("upsert_memory", "record") as counts:
            addition, recorded = await service.db.awrite(write, scope.user_id)
            await operations.add_vectors(service, scope.user_id, recorded.learned)
            counts["memories"] = len(recorded.learned)
        return addition

    def _store(self, tx: Transaction, call: _Call, addition: Addition) -> Addition:
        """The one that is stored, which is another agent's if that ran at the same time."""
        if call.run.was_erased(tx, self._memory.user_memory.db, call.user_id, call.exchange):
            return addition
        return additions.add(tx, call.user_id, addition)

    async def _finish(
        self, run: Run, exchange: Exchange, reply: Callable[[Exchange], str], sent: Prepared | None
    ) -> None:
        service: UserMemoryService = self._memory.user_memory
        if not exchange.after or (user_id_of(run.config) is None and not run.has_saver):
            return

        def find(tx: Transaction) -> tuple[str, Addition] | None:
            if sent is not None:
                return (sent.user_id, sent.addition) if sent.user_id and sent.addition else None
            user_id, _ = run.known_sender(tx, exchange)
            found = user_id and additions.of_message(
                tx, user_id, run.session_id, exchange.message, self._options.seed(run)
            )
            return (user_id, found) if user_id and found else None

        if (found := await service.db.aread(find)) is None:
            return
        user_id, addition = found
        scope, replies = Scope(user_id, self._options.agent), []
        if addition.turn_id and (text := reply(exchange)):
            turn_id = ids.derived(addition.turn_id, run.node, exchange.answers())
            # "I have forgotten your diagnosis" would bring it back as an excerpt.
            shown = "" if exchange.has_called("forget") else None
            session = run.session_id
            replies.append(
                NewTurn(id=turn_id, session_id=session, speaker=ASSISTANT, text=text, shown=shown)
            )
        recording = await record.prepare(service, scope, replies)

        def write(tx: Transaction) -> None:
            # It is gone if the thread was deleted or erased meanwhile.
            if now := additions.by_id(tx, user_id, [addition.id]).get(addition.id):
                turn_ids = list(dict.fromkeys(now.turn_ids + recording.store(tx).turn_ids))
                mark = now.reply or exchange.reply_mark()
                additions.answered(tx, user_id, now._replace(reply=mark, turn_ids=turn_ids))

        await service.db.awrite(write, user_id)
        if self._options.learn and addition.turn_id:
            await learn.after_reply(service, scope)

    def _warn_once(self, event: str, remedy: str) -> None:
        if event not in self._warned:
            self._warned.add(event)
            log.warning(event, hint=f"The agent runs without user memory. {remedy}")


def _renewed(call: _Call, added: Sequence[Addition], at: int) -> Addition | None:
    """A copy of the last addition, if a line has left the request or its message has a new id.

    The original stays, since a fork of the thread may hold thinking that was done after it.
    """
    last, basis = added[-1], chain.bases(added)[-1]
    message = call.exchange.message if at == call.exchange.anchor else last.message
    if (basis, message) == (last.basis, last.message):
        return None
    since = len(call.exchange.messages) - at - 1
    return last._replace(
        id=ids.derived(last.id, basis, message),
        message=message,
        basis=basis,
        thinking_from=last.thinking_from if basis == last.basis else since,
        created_at=max(clock.now_micros(), last.created_at + 1),
        reply=None,
    )


def _current(tx: Transaction, user_id: str, addition: Addition) -> Addition:
    system, block = (still_stored(tx, user_id, part) for part in (addition.system, addition.block))
    return addition._replace(system=system, block=block)


def _of_others(tx: Transaction, call: _Call, asked: Sequence[NewTurn]) -> set[str]:
    """The turns that another user's run sent first, in a thread that several can write to."""
    if not call.run.has_saver or (len(asked) < 2 and not call.exchange.is_answered):
        return set()
    others = turns.users_of(tx, call.run.session_id) - {call.user_id}
    wanted = [turn.id or "" for turn in asked]
    return {turn_id for other in others for turn_id in turns.by_id(tx, owner(other), wanted)}
