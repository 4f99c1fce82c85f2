"""What answers a message of the user's: tool calls, and the reply."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from agent_memory import Transaction

from .. import ids, recording
from ..inputs import NewTurn
from ..messages import ChatMessage, calls
from ..results import Turn
from ..service import UserMemoryService
from ..tables import additions, forgotten, turns
from ..tables.additions import Addition, Header
from ..tables.scope import Scope
from ..tables.turns import ASSISTANT, TOOL
from . import chain
from .call import ModelCall
from .exchange import storable
from .options import Options


@dataclass(frozen=True)
class Reply:
    """The end of an exchange.

    Attributes:
        addition: That of the message which is answered.
        text: What the user got.
        mark: Stands for the model's last message.
        after: The messages that followed the user's, with the tool calls.
        withheld: Whether no model may be shown it.
    """

    scope: Scope
    addition: Header
    text: str
    mark: str | None
    after: Sequence[ChatMessage] = ()
    node: str = ""
    options: Options = field(default_factory=Options)
    off_record: bool = False
    withheld: bool = False

    async def store(self, service: UserMemoryService) -> bool:
        """False, with nothing stored, if it must be `withheld` and is not."""
        asked = self.addition.turn_id
        said = self._answers(asked) if asked and self.options.record and not self.off_record else []
        if self.withheld:
            said = [turn.model_copy(update={"shown": ""}) for turn in said]
        ready = await recording.prepare(service, self.scope, said, learn=False)
        return await service.db.awrite(lambda tx: self._write(tx, ready), self.scope.user_id)

    def _write(self, tx: Transaction, ready: recording.Recording) -> bool:
        user_id, recorded = self.scope.user_id, []
        # It is gone if the thread was deleted or erased meanwhile.
        if (now := additions.header(tx, user_id, self.addition.id)) is None:
            return True
        if not self.withheld and chain.lost_a_line_since(tx, user_id, now):
            return False
        was_forgotten = now.turn_id and not turns.for_a_model(tx, user_id, [now.turn_id])
        if was_forgotten or self.off_record:
            forgotten.add(tx, user_id, now.session_id, self._answers(""))
        else:
            recorded = ready.store(tx).turn_ids
        turn_ids = list(dict.fromkeys(now.turn_ids + recorded))
        answered = now._replace(reply=now.reply or self.mark, turn_ids=turn_ids)
        additions.save_turns(tx, user_id, answered)
        return True

    def _answers(self, asked: str) -> list[NewTurn]:
        session, results = self.addition.session_id, self.options.record_results
        return answers(session, asked, self.node, self.after, results, self.text)


def answers(
    session_id: str,
    asked: str,
    node: str,
    after: Sequence[ChatMessage],
    record_results: Collection[str],
    text: str,
) -> list[NewTurn]:
    """The turns for the calls in `after` and for the reply `text`, to the turn `asked`."""

    def turn(speaker: str, words: str) -> NewTurn:
        turn_id = ids.derived(asked, node, words)
        return NewTurn(id=turn_id, session_id=session_id, speaker=speaker, text=words)

    made = [turn(TOOL, call) for _, call in calls.finished(after, record_results)]
    return [*made, turn(ASSISTANT, storable(text))] if text else made


def is_by(node: str, asked: Turn, answer: Turn) -> bool:
    """Whether this agent gave that answer, and not another of the same graph."""
    return answer.id == ids.derived(asked.id, node, answer.text)


def calls_due(call: ModelCall, addition: Addition) -> list[NewTurn]:
    """The tool calls that should not wait for a reply, which may never come."""
    after, asked, most = call.exchange.after, addition.turn_id, call.calls_held_back
    if not (call.records and asked) or sum(len(each.results) for each in after) <= most:
        return []
    made = answers(call.session_id, asked, call.node, after, call.options.record_results, "")
    waiting = [turn for turn in made if turn.id not in addition.turn_ids]
    return waiting if len(waiting) > most else []
