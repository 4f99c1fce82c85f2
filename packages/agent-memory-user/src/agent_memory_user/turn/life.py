"""The life of a turn.

Before each call to a model, `prepare` records the user's message and gives the request its memory.
After the last, `record_reply` records the answer.
"""

from dataclasses import replace
from typing import Any, NamedTuple

from agent_memory import Transaction
from agent_memory.telemetry import span

from .. import forgetting, learning, prompt, recording
from ..memories.operations import add_vectors
from ..service import UserMemoryService
from ..tables.additions import Addition, Header
from . import branches, chain, replies, request
from .call import ModelCall
from .replies import Reply


class Prepared(NamedTuple):
    messages: list[Any]
    """For the model, in the form in which they were given."""
    addition: Header | None
    """What was added to the message that is being answered."""


async def prepare(service: UserMemoryService, call: ModelCall) -> Prepared:
    db, scope, learns = service.db, call.scope, call.options.learn

    if call.exchange.has_only_results:  # The provider keeps the conversation, and our block.
        return Prepared(list(call.exchange.given), None)

    # 1. Find where the thread stands, and take back what it has gone on without.
    branch, added = await db.aread(lambda tx: branches.follow(tx, call))
    if branch.left_behind:
        await forgetting.unsay(service, scope.user_id, branch.left_behind)
        added = await db.aread(lambda tx: chain.reread(tx, call, added))

    # 2. Choose what a new message brings. Earlier messages get what they got before.
    if is_new := not chain.reaches_the_message(call, added):
        if call.records and learns:
            await learning.before_prompt(service, scope, call.session_id)
        block = await prompt.compose(service, call.occasion(added))
        added = [*added, chain.new_addition(call, added, block)]

    # 3. In one write, record what was said, learn from it, and store the addition.
    said = [*branch.unrecorded, *replies.calls_due(call, added[-1])]
    if is_new or said or chain.is_outdated(call, added, branch.turn_id):
        ready = await recording.prepare(service, scope, said, learn=learns)

        def write(tx: Transaction) -> tuple[list[Addition], recording.Recorded]:
            if call.was_erased(tx, db):
                return added, recording.Recorded([], [])
            recorded = ready.store(tx)
            turn_id = branch.answered_turn(recorded.turn_ids)
            return chain.store(tx, service, call, added, turn_id, recorded.turn_ids), recorded

        with span("upsert_memory", "record") as counts:
            added, recorded = await db.awrite(write, scope.user_id)
            await add_vectors(service, scope.user_id, recorded.learned)
            counts["memories"] = len(recorded.learned)

    # 4. Put each addition into its message.
    return Prepared(request.with_additions(call, added), added[-1].header)


async def record_reply(service: UserMemoryService, reply: Reply) -> None:
    """Record the tool calls and the answer, and let the extractor learn from the exchange."""
    if not await reply.store(service):
        # The model was sent something that has since been forgotten, and may have repeated it.
        await replace(reply, withheld=True).store(service)
    if reply.options.learn and reply.addition.turn_id:
        await learning.after_reply(service, reply.scope, reply.addition.session_id)
