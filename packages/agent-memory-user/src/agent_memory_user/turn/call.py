"""One call to a model: whose it is, what it holds, and what the framework knows of it."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from agent_memory import Database, Transaction, estimate_tokens

from .. import ids
from ..inputs import NewTurn
from ..messages import ChatMessage
from ..prompt import Occasion, Reader
from ..tables import additions
from ..tables.additions import Addition, fingerprint
from ..tables.scope import Scope
from ..tables.turns import USER
from .exchange import Exchange, storable
from .options import Options

TASK = "task"
"""How the place of an addition begins when a tool called the agent."""


@dataclass(frozen=True)
class ModelCall:
    """A framework that knows no more than the messages leaves the fields from `node` on alone.

    Attributes:
        thread: Stands for the session and the options. Calls with the same share their additions.
        node: Which of a graph's agents answers.
        attempt: The same when the call is retried. It stands in for a message's missing id.
        preamble: The system prompt and the tools, to which some models bind their thinking.
        spoken: The user's own words, where the message was written for them by a program.
        off_record: Whether the user's message must never be recorded, even by a later import.
        replaces: A turn from which on the thread is known to have been written anew.
        origin: What the framework wants stored with the addition.
        began_at: When the call was first tried, in seconds since 1970.
        calls_held_back: How many tool calls may wait to be recorded with the reply.
    """

    scope: Scope
    session_id: str
    exchange: Exchange
    options: Options
    shared: Sequence[str]
    thread: str
    node: str = ""
    attempt: str = field(default_factory=ids.new)
    preamble: str = ""
    spoken: Sequence[ChatMessage] | None = None
    off_record: bool = False
    replaces: str | None = None
    origin: str | None = None
    began_at: float | None = None
    calls_held_back: int = 0

    @property
    def records(self) -> bool:
        return self.options.record and not self.off_record and not self.thread.startswith(TASK)

    @cached_property
    def places(self) -> dict[int, str]:
        """For each human message, what stands for the text of all of them up to there."""
        so_far, places = hashlib.blake2b(self.thread.encode(), digest_size=12), {}
        for at in self.exchange.humans or [-1]:
            words = self.exchange.messages[at].text if at >= 0 else ""
            so_far.update(f"{len(words)}:{words}".encode(errors="replace"))
            places[at] = f"{self.thread}:{so_far.hexdigest()}"
        return places

    def as_turn(self, message: ChatMessage) -> NewTurn:
        """A message of the user's. Its id is the same however often a run is retried or resumed."""
        text, session = storable(message.text), self.session_id
        source = hashlib.sha256(f"{message.id or self.attempt}\n{text}".encode()).hexdigest()[:32]
        turn_id = ids.derived(session, source)
        return NewTurn(id=turn_id, session_id=session, speaker=USER, text=text)

    def occasion(self, earlier: Sequence[Addition]) -> Occasion:
        exchange, options = self.exchange, self.options
        return Occasion(
            Reader(self.scope, self.shared, history=options.history),
            exchange.query,
            options.budget_tokens,
            before=exchange.before,
            earlier=[addition.block for addition in earlier],
            held_turns={turn_id for addition in earlier for turn_id in addition.turn_ids},
            held_texts=exchange.texts,
            held_tokens=estimate_tokens("".join([each.text for each in exchange.messages])),
        )

    def was_erased(self, tx: Transaction, db: Database) -> bool:
        return was_erased(tx, db, self.scope.user_id, self.session_id, self.exchange, self.began_at)


def thread_mark(session_id: str, options: Options, shared: Sequence[str]) -> str:
    return options.mark + fingerprint(repr((session_id, sorted(shared))))


def was_erased(
    tx: Transaction,
    db: Database,
    user_id: str,
    session_id: str,
    exchange: Exchange,
    began_at: float | None,
) -> bool:
    """Whether the thread was erased while this message was being answered."""
    if (erased_at := db.thread_erased_at(tx, session_id, user_id)) is None:
        return False
    if exchange.is_answered and not additions.senders(tx, session_id, exchange.mark):
        return True
    return began_at is not None and erased_at > began_at * 1e6
