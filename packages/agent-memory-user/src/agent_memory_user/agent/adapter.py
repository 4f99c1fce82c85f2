"""From a LangGraph run to a turn, for the middleware and for `with_memory` alike."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import BaseMessage, convert_to_messages
from langchain_core.runnables import RunnableConfig

from agent_memory import (
    AgentMemory,
    InvalidInput,
    PluginDisabled,
    Transaction,
    blocking,
    get_logger,
    user_id_of,
)

from .. import ids, turn
from ..messages.quirks import without_bound_thinking
from ..messages.tags import CLOSE, OPEN, harmless
from ..messages.writing import with_text_first
from ..tables import additions
from ..tables.additions import Header
from ..tables.scope import Scope
from ..turn import Exchange, ModelCall, Options, Reply
from ..turn.call import TASK, thread_mark
from . import outer_run
from .langgraph_private import step_began_at
from .run import Run
from .shared import Shared, checked_shared, shared_with

log = get_logger("agent_memory.user_memory")

_CALLS_HELD_BACK = 10


class WithMemory(NamedTuple):
    messages: list[BaseMessage]
    user_id: str | None = None
    addition: Header | None = None


class Adapter:
    def __init__(self, memory: AgentMemory, options: Options, shared: Shared) -> None:
        if not isinstance(memory, AgentMemory):
            raise InvalidInput(f"memory must be an AgentMemory, not {type(memory).__name__}.")
        self._memory, self._options, self._shared = memory, options, checked_shared(shared)
        self._warned: set[str] = set()

    async def abefore(
        self,
        config: RunnableConfig,
        messages: Sequence[BaseMessage],
        preamble: str,
        state: Sequence[BaseMessage] | None = None,
    ) -> WithMemory:
        """The request with its memory. `state` is the agent's own list of messages."""
        run = Run(config)
        try:
            service = self._memory.user_memory
            if call := await self._call(run, messages, preamble, state):
                sent = await turn.prepare(service, call)
                grew = len(sent.messages) > len(messages)
                request = convert_to_messages(sent.messages) if grew else sent.messages
                return WithMemory(request, call.scope.user_id, sent.addition)
            self._warn_once("no_user", 'Pass user_id in config["configurable"] or in context=.')
        except PluginDisabled:  # Switching user memory off must not take the agent down with it.
            self._warn_once("user_memory_disabled", "Enable the plugin user_memory.")
        return WithMemory(await self._without_user_memory(run, messages))

    async def aafter(
        self,
        config: RunnableConfig,
        messages: Sequence[BaseMessage],
        reply: Callable[[Exchange], str],
        sent: WithMemory | None = None,
    ) -> None:
        """Record the reply with which `messages` end, if their question reached a model."""
        run, options = Run(config), self._options
        exchange = Exchange(last_exchange(messages), user_id_of(config))
        if not exchange.after or (user_id_of(config) is None and not run.has_saver):
            return

        def find(tx: Transaction) -> tuple[str | None, Header | None]:
            user_id, _ = run.known_sender(tx, exchange)
            asked = run.session_id, exchange.mark, self._start(run)
            return user_id, additions.of_message(tx, user_id, *asked) if user_id else None

        try:
            service = self._memory.user_memory
            user_id, addition = sent[1:] if sent else await service.db.aread(find)
            if user_id and addition:
                text, after = reply(exchange), exchange.after
                # A structured answer comes as a call of a tool, but is the reply.
                is_structured = text and any(each.text != text for each in after[-1].results)
                ended = Reply(
                    Scope(user_id, options.agent),
                    addition,
                    text,
                    exchange.reply_mark(exchange.current),
                    after[:-1] if is_structured else after,
                    _node(run, is_agent=sent is None),
                    options,
                    run.off_record,
                )
                await turn.record_reply(service, ended)
        except PluginDisabled:
            self._warn_once("user_memory_disabled", "Enable the plugin user_memory.")

    before = blocking(abefore)
    after = blocking(aafter)

    async def _call(
        self, run: Run, messages: Sequence[Any], preamble: str, state: Sequence[Any] | None
    ) -> ModelCall | None:
        """The call as that of the user who sent the message, if there is one."""
        db, options, named = self._memory.db, self._options, user_id_of(run.config)
        exchange, resumed = Exchange(messages, named, state), None
        if (user_id := await run.sender(db, exchange)) is None:
            return None
        if user_id != named:
            exchange = Exchange(messages, user_id, state)
            asked = user_id, run.session_id, exchange.mark, self._start(run)
            resumed = await db.aread(lambda tx: additions.of_message(tx, *asked))
        # The config of staff need not say what is shared with the customer. The addition does.
        shared = [] if resumed else shared_with(self._shared, run.config, user_id)
        thread = TASK * run.in_a_tool + thread_mark(run.session_id, options, shared)
        is_handed_on = run.is_nested or (
            state is None and not outer_run.is_in_state(run.config, exchange.message)
        )
        return ModelCall(
            Scope(user_id, options.agent),
            run.session_id,
            exchange,
            options,
            shared,
            thread=resumed.place.partition(":")[0] if resumed else thread,
            node=_node(run, is_agent=state is not None),
            attempt=run.step or ids.new(),
            preamble=preamble,
            spoken=outer_run.spoken(run.config, exchange.message) if is_handed_on else None,
            off_record=run.off_record,
            replaces=await run.replaced_turn(db, user_id, exchange),
            origin=run.origin,
            began_at=step_began_at(run.config),
            calls_held_back=_CALLS_HELD_BACK,
        )

    async def _without_user_memory(
        self, run: Run, messages: Sequence[BaseMessage]
    ) -> list[BaseMessage]:
        """Other plugins still speak. Thinking that was done beside our blocks cannot be sent."""
        memory, user_id = self._memory, user_id_of(run.config)
        exchange, sent = Exchange(messages, user_id), list(messages)
        known = user_id and await memory.acontext(
            user_id, exchange.query[-1000:], self._options.budget_tokens, agent=self._options.agent
        )
        if known and exchange.current >= 0:
            block = f"{OPEN}\n{harmless(known)}\n{CLOSE}"
            sent[exchange.current] = with_text_first(sent[exchange.current], block)
        unbound = [without_bound_thinking(message) for message in sent]
        if known or unbound == sent or not has_tables(memory):
            return unbound if known else sent
        had_blocks = await memory.db.aread(lambda tx: additions.users_of(tx, run.session_id))
        return unbound if had_blocks else sent

    def _start(self, run: Run) -> str:
        """How the places of this agent's additions begin."""
        return TASK * run.in_a_tool + self._options.mark

    def _warn_once(self, event: str, remedy: str) -> None:
        if event not in self._warned:
            self._warned.add(event)
            log.warning(event, hint=f"The agent runs without user memory. {remedy}")


def last_exchange(messages: Sequence[Any]) -> Sequence[Any]:
    """The messages from the user's last one on, if that is plain. A thread can be long."""
    humans = [at for at, each in enumerate(messages) if getattr(each, "type", None) == "human"]
    if not humans or any(messages[at].name for at in humans):
        return messages
    return messages if messages[humans[-1]].additional_kwargs else messages[humans[-1] :]


def has_tables(memory: AgentMemory) -> bool:
    """Whether user memory was ever set up, though it may be disabled now."""
    plugin = memory.plugins.get("user_memory")
    return plugin is not None and plugin.service is not None


def _node(run: Run, *, is_agent: bool) -> str:
    """The names of the nodes around whoever answers. An agent's own nodes do not count."""
    names = [part.partition(":")[0] for part in run.step.split("|")]
    return "|".join(names[: len(names) - is_agent])
