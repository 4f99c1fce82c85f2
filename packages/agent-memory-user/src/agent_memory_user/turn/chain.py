"""What was sent: the additions of a thread, each of which follows the one before it."""

from collections.abc import Iterable, Sequence

from agent_memory import Transaction, clock
from agent_memory.sql import chunks

from .. import ids, prompt
from ..service import UserMemoryService
from ..tables import additions, forgotten
from ..tables.additions import Addition, Header, Line, fingerprint, text_of
from .call import ModelCall


def find(tx: Transaction, call: ModelCall, *, is_repeat: bool) -> list[Addition]:
    """The additions that earlier requests had, first to last.

    An earlier message is known by its text, since a client may give it a new id each time. The
    last is known by its text only if it `is_repeat`: the same words may also be a new message.
    """
    exchange, user_id = call.exchange, call.scope.user_id
    for some in chunks(reversed(call.places), first=2):
        rivals = additions.at_places(tx, user_id, [call.places[at] for at in some])
        for at in some:
            own = rivals.get(call.places[at], [])
            reply = exchange.reply_mark(at) if len(own) > 1 else None
            ranked = [
                (same, reply is not None and each.reply == reply, each.created_at, each.id)
                for each in own
                if (same := each.message == exchange.id_mark(at))
                or at != exchange.current
                or is_repeat
            ]
            if ranked:
                return additions.chain(tx, user_id, max(ranked)[-1])
    return []


def reread(tx: Transaction, call: ModelCall, added: Sequence[Addition]) -> list[Addition]:
    """The same additions, less the lines that have been taken out since they were read."""
    if not additions.any_lost_lines(tx, call.scope.user_id, call.session_id):
        return list(added)
    quoting = [each.id for each in added if each.block]
    now = additions.by_id(tx, call.scope.user_id, quoting)
    return [each._replace(block=now[each.id].block) if each.id in now else each for each in added]


def place_of(call: ModelCall, addition: Addition) -> int:
    """Where in the request the message is that has this addition."""
    return next(at for at in reversed(call.places) if call.places[at] == addition.place)


def reaches_the_message(call: ModelCall, added: Sequence[Addition]) -> bool:
    return bool(added) and place_of(call, added[-1]) >= call.exchange.current


def new_addition(call: ModelCall, earlier: Sequence[Addition], block: list[Line]) -> Addition:
    exchange, parent = call.exchange, earlier[-1].id if earlier else None
    place = call.places[exchange.current]
    return Addition(
        id=ids.derived(place, exchange.message.id or call.attempt, parent),
        session_id=call.session_id,
        place=place,
        parent=parent,
        message=exchange.mark,
        basis="",
        thinking_from=len(exchange.after),
        created_at=clock.now_micros(),
        reply=None,
        turn_id=None,
        turn_ids=[],
        system=[],
        block=block,
        origin=call.origin,
    )


def bases(call: ModelCall, blocks: Iterable[str]) -> list[str]:
    """The `basis` that each block gives now. It differs from a line that was taken out onwards."""
    system = (each.text for each in call.exchange.messages[:1] if each.role == "system")
    preamble = fingerprint(call.preamble + "".join(system))
    return [f"{mark}:{preamble}" for mark in _blocks_so_far(blocks)]


def lost_a_line_since(tx: Transaction, user_id: str, last: Header) -> bool:
    """Whether something was forgotten after the model was sent it."""
    if not additions.any_lost_lines(tx, user_id, last.session_id):
        return False
    now = _blocks_so_far(texts_of(additions.chain(tx, user_id, last.id)))
    return bool(now) and not last.basis.startswith(now[-1])


def texts_of(added: Iterable[Addition]) -> list[str]:
    return [text_of(each.block) for each in added]


def _blocks_so_far(blocks: Iterable[str]) -> list[str]:
    mark, marks = "", []
    for block in blocks:
        marks.append(mark := fingerprint(f"{mark}\0{block}"))
    return marks


def is_outdated(call: ModelCall, added: Sequence[Addition], turn_id: str | None) -> bool:
    last = added[-1]
    return _renewed(call, added) is not last or turn_id not in (None, last.turn_id)


def store(
    tx: Transaction,
    service: UserMemoryService,
    call: ModelCall,
    added: Sequence[Addition],
    turn_id: str | None,
    recorded: Sequence[str],
) -> list[Addition]:
    """Store the last addition with its turns. Recording those may have taken lines out of all."""
    user_id, exchange = call.scope.user_id, call.exchange
    *earlier, last = reread(tx, call, added)
    last = last._replace(block=prompt.still_true(tx, service, user_id, last.block))
    # On PostgreSQL, this write must not overlap the erasure of a shared id that it quotes.
    service.db.admit(tx, *{line.owner for line in last.block if line.owner})
    if not last.basis:
        last = last._replace(basis=bases(call, texts_of([*earlier, last]))[-1])
    else:
        last = _renewed(call, [*earlier, last])
    last = _with_turns(last, turn_id, recorded)
    # Another agent may have stored its own meanwhile, and both must go on from the same.
    if (stored := additions.add(tx, user_id, last)) is not last:
        last = _with_turns(stored, turn_id, recorded)
        additions.save_turns(tx, user_id, last.header)
    if call.off_record:
        unanswered = (call.as_turn(exchange.messages[at]) for at in exchange.unanswered)
        forgotten.add(tx, user_id, call.session_id, unanswered)
    return [*earlier, last]


def _with_turns(addition: Addition, turn_id: str | None, recorded: Sequence[str]) -> Addition:
    turn_ids = dict.fromkeys(filter(None, [*addition.turn_ids, turn_id, *recorded]))
    return addition._replace(turn_id=turn_id or addition.turn_id, turn_ids=list(turn_ids))


def _renewed(call: ModelCall, added: Sequence[Addition]) -> Addition:
    """The last addition, or a copy if what precedes it has changed or its message has a new id.

    The original stays, since a fork of the thread may hold thinking that was done after it.
    """
    last, basis, exchange = added[-1], bases(call, texts_of(added))[-1], call.exchange
    at = place_of(call, last)
    message = exchange.mark if at == exchange.current else last.message
    if (basis, message) == (last.basis, last.message):
        return last
    return last._replace(
        id=ids.derived(last.id, basis, message),
        message=message,
        basis=basis,
        thinking_from=last.thinking_from if basis == last.basis else len(exchange.given) - at - 1,
        created_at=max(clock.now_micros(), last.created_at + 1),
        reply=None,
    )
