"""Lining a request up with the recorded turns, so that memory follows the branch that goes on.

Trimming and summaries take messages from the start of a request. So where the request goes on from
a recorded message, whatever was recorded after that and is not in the request was edited,
regenerated or rolled back. In doubt, nothing counts as left behind.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from agent_memory import Transaction

from .. import ids
from ..inputs import NewTurn
from ..results import Turn
from ..tables import additions, exchanges, forgotten, turns
from ..tables.additions import Addition
from ..tables.turns import ASSISTANT, USER
from . import chain, replies
from .call import ModelCall
from .exchange import storable

NO_THREAD = "default"
"""The session of runs with no thread. Many conversations share it, so it has no branches."""

_LOOKED_BACK = 500


@dataclass
class Branch:
    turn_id: str | None = None
    """The message that is being answered, if it was recorded before."""
    unrecorded: list[NewTurn] = field(default_factory=list)
    left_behind: list[str] = field(default_factory=list)

    def answered_turn(self, recorded: Sequence[str]) -> str | None:
        """`turn_id`, once `unrecorded` has been stored under these ids."""
        stored = zip(self.unrecorded, recorded, strict=False)
        asked = [turn_id for turn, turn_id in stored if turn.speaker == USER]
        return self.turn_id or (asked[-1] if asked else None)


def follow(tx: Transaction, call: ModelCall) -> tuple[Branch, list[Addition]]:
    """What is to be recorded and taken back, and the additions that the request had before."""
    exchange, session = call.exchange, _Alignment(tx, call)
    branch = session.branch() if call.records else Branch()
    is_repeat = (
        any(each.results for each in exchange.after)
        or (exchange.is_answered and not exchange.message.id)
        or (branch.turn_id is not None and call.spoken is None)
    )
    added = chain.find(tx, call, is_repeat=is_repeat)
    if call.records and exchange.state is not None and session.breaks_off(added):
        session.add_reworded(branch)
    if branch.unrecorded:
        is_old = exchange.is_answered or chain.reaches_the_message(call, added)
        session.leave_out_forgotten(branch, is_old)
    return branch, added


class _Alignment:
    def __init__(self, tx: Transaction, call: ModelCall) -> None:
        self._tx, self._call, self._exchange = tx, call, call.exchange
        self._user_id = call.scope.user_id
        self._later: dict[str, list[Turn]] = {}

    def branch(self) -> Branch:
        call, exchange = self._call, self._exchange
        last = next(iter(self._asked(1)), None)
        if call.spoken is not None:
            return self._on_behalf(last)
        if not exchange.own:  # A summary has taken the place of the message.
            return Branch(last.id if last and exchange.humans else None)
        if last is None or not exchange.message.text:
            return Branch(unrecorded=self._new_after(-1))
        if self._is_current(last) or self._is_sent_again(last):
            return self._again(last)
        if call.session_id == NO_THREAD:
            return Branch(unrecorded=self._new_after(-1))
        return self._going_on(last)

    def _on_behalf(self, last: Turn | None) -> Branch:
        spoken = [self._call.as_turn(each) for each in self._call.spoken or ()]
        if last and spoken and last.text == spoken[-1].text and not self._replies_to(last):
            return Branch(last.id)
        return Branch(unrecorded=spoken)

    def _going_on(self, last: Turn) -> Branch:
        """The usual case is that the user's message before this one is the last on record."""
        earlier = [at for at in self._exchange.own if at < self._exchange.current]
        if earlier and self._text(earlier[-1]) == last.text and not self._recorded_current:
            return self._after(last, earlier[-1], [])
        if self._recorded_current:
            return self._again(self._recorded_current)
        restored: list[NewTurn] = []
        forgotten_at: list[int | None] = []
        for at in reversed(earlier):
            if shared := self._recorded(at, last):
                return self._after(shared, at, restored)
            if (mark := self._mark(self._as_turn(at))) in self._marks:
                forgotten_at.append(self._marks[mark])
                continue
            if not (said := self._once_recorded(at)):
                break
            restored = said + restored
        branch = Branch(unrecorded=restored + self._new_after(-1))
        if first := self._turn(self._call.replaces or (last.id if restored else None)):
            branch.left_behind = self._left_behind([first, *self._later_than(first)])
        elif forgotten_at and forgotten_at[0]:
            branch.left_behind = self._left_behind(
                self._said_after(max(filter(None, forgotten_at)))
            )
        return branch

    def _again(self, asked: Turn) -> Branch:
        """The message is on record. Its run goes on, or is repeated."""
        later = self._later_than(asked)
        discarded = [
            turn.id
            for turn in self._answers_in(later)
            if replies.is_by(self._call.node, asked, turn) and not self._is_held(turn)
        ]
        was_answered = any(t.speaker == ASSISTANT and t.id in discarded for t in later)
        return Branch(asked.id, [], discarded * was_answered + self._left_behind(later))

    def _after(self, shared: Turn, at: int, restored: list[NewTurn]) -> Branch:
        """The message is new, and the request goes on from `shared`, which it holds at `at`."""
        later = self._later_than(shared)
        following = next((turn for turn in later if turn.speaker == USER), None)
        if following and not restored and following.text == self._text(self._exchange.current):
            return self._again(following)
        branch = Branch(None, restored + self._new_after(at), self._left_behind(later))
        # The reply that the thread went on with may be another than the one on record, or none is.
        stored = [turn for turn in self._answers_in(later) if turn.speaker == ASSISTANT]
        if all(
            replies.is_by(self._call.node, shared, turn) and not self._is_held(turn)
            for turn in stored
        ):
            given = self._answers_in_request(shared.id, at)
            if not stored or any(turn.speaker == ASSISTANT for turn in given):
                branch.left_behind += (turn.id for turn in stored)
                branch.unrecorded[:0] = given
        return branch

    def _left_behind(self, later: Sequence[Turn]) -> list[str]:
        """Of these turns, the exchanges that were this agent's, and that the thread has lost."""
        call, asked = self._call, [turn for turn in later if turn.speaker == USER]
        sent = additions.of_turns(self._tx, self._user_id, call.session_id, [t.id for t in asked])
        left: list[str] = []
        for turn in asked:
            answers = self._answers_in(later[later.index(turn) + 1 :])
            is_ours = not answers or any(replies.is_by(call.node, turn, each) for each in answers)
            if is_ours and sent.get(turn.id) and turn.text not in self._exchange.hidden_texts:
                left += (each.id for each in (turn, *answers))
        return left if call.session_id != NO_THREAD else []

    def breaks_off(self, added: Sequence[Addition]) -> bool:
        """Whether an earlier message of the request is not as it was last sent."""
        earlier = self._exchange.own[-2:-1]
        return bool(earlier) and (not added or chain.place_of(self._call, added[-1]) < earlier[0])

    def add_reworded(self, branch: Branch) -> None:
        """An earlier message may have been edited where it stands, under its own id."""
        call, exchange = self._call, self._exchange
        places = {exchange.id_mark(at): at for at in exchange.own[:-1] if exchange.id_mark(at)}
        recorded = additions.turns_of(self._tx, self._user_id, call.session_id, places)
        for turn_id, stored in turns.by_id(self._tx, call.scope, recorded).items():
            at = places[recorded[turn_id]]
            if stored.turn.text != self._text(at) and stored.turn.text not in exchange.hidden_texts:
                branch.left_behind.append(turn_id)
                edited = call.as_turn(exchange.messages[at])
                branch.unrecorded.insert(0, edited.model_copy(update={"at": stored.turn.at}))

    def leave_out_forgotten(self, branch: Branch, is_old: bool) -> None:
        """What was forgotten stays so, unless the user says it again now."""
        if self._marks:
            said_now = [] if is_old else branch.unrecorded[-1:]
            branch.unrecorded = [
                x for x in branch.unrecorded if x in said_now or self._mark(x) not in self._marks
            ]

    def _new_after(self, start: int) -> list[NewTurn]:
        """The unanswered messages. One that another user's run sent first is theirs."""
        exchange = self._exchange
        by_text = {
            self._text(at): self._as_turn(at)
            for at in exchange.unanswered
            if at > start and (at == exchange.current or not self._is_anothers(at))
        }
        return list(by_text.values())

    def _is_anothers(self, at: int) -> bool:
        senders = additions.senders(self._tx, self._call.session_id, self._exchange.id_mark(at))
        return bool(senders) and self._user_id not in senders

    def _as_turn(self, at: int) -> NewTurn:
        is_current = at == self._exchange.current
        return self._current if is_current else self._call.as_turn(self._exchange.messages[at])

    @cached_property
    def _current(self) -> NewTurn:
        return self._call.as_turn(self._exchange.message)

    @cached_property
    def _current_ids(self) -> list[str]:
        """A named agent may have its own record of a message."""
        turn_id = self._current.id or ""
        return [turn_id, ids.derived(turn_id, self._call.scope.agent)]

    @cached_property
    def _recorded_current(self) -> Turn | None:
        found = turns.by_id(self._tx, self._call.scope, self._current_ids)
        return next((stored.turn for stored in found.values()), None)

    def _is_current(self, turn: Turn) -> bool:
        return turn.id in self._current_ids

    def _is_sent_again(self, last: Turn) -> bool:
        """A client that retries, or that runs tools itself, sends the same words with no id."""
        return last.text == self._text(self._exchange.current) and (
            self._exchange.is_answered or not self._replies_to(last)
        )

    def _recorded(self, at: int, last: Turn) -> Turn | None:
        """The turn of an earlier message. People repeat themselves, so its reply must agree too."""
        if last.text == self._text(at):
            return last
        own = self._turn(self._as_turn(at).id)
        given = {storable(each.text) for each in self._exchange.following(at)}
        alike = (turn for turn in self._all_asked if turn.text == self._text(at))
        return own or next((t for t in alike if given & self._replies_to(t)), None)

    @cached_property
    def _marks(self) -> dict[int, int | None]:
        return forgotten.marks_of(self._tx, self._user_id, self._call.session_id)

    def _mark(self, turn: NewTurn) -> int:
        return forgotten.mark(self._call.session_id, turn)

    def _once_recorded(self, at: int) -> list[NewTurn]:
        """An exchange that was left behind, and to which the thread has come back."""
        place = self._call.places[at]
        sent = additions.at_places(self._tx, self._user_id, [place]).get(place, [])
        if not (turn_id := next((each.turn_id for each in sent if each.turn_id), None)):
            return []
        asked = self._as_turn(at).model_copy(update={"id": turn_id})
        if self._turn(turn_id):
            return []
        return [asked, *self._answers_in_request(turn_id, at)]

    def _answers_in_request(self, asked: str, at: int) -> list[NewTurn]:
        call, after = self._call, self._exchange.following(at)
        last = next((each for each in reversed(after) if each.role == "assistant"), None)
        text = last.text if last and not (last.calls or last.generated) else ""
        results = call.options.record_results
        return replies.answers(call.session_id, asked, call.node, after, results, text)

    def _is_held(self, turn: Turn) -> bool:
        if turn.speaker != ASSISTANT:
            return any(turn.text == each.text for each in self._current_answers)
        texts = self._exchange.texts
        return turn.text in texts or turn.text in map(storable, texts | self._exchange.hidden_texts)

    @cached_property
    def _current_answers(self) -> list[NewTurn]:
        return self._answers_in_request("", self._exchange.current)

    @cached_property
    def _all_asked(self) -> list[Turn]:
        return self._asked(_LOOKED_BACK)

    def _asked(self, count: int) -> list[Turn]:
        return exchanges.last_asked(self._tx, self._call.scope, self._call.session_id, count)

    def _later_than(self, turn: Turn) -> list[Turn]:
        if turn.id not in self._later:
            self._later[turn.id] = exchanges.later_than(self._tx, self._call.scope, turn)
        return self._later[turn.id]

    def _said_after(self, micros: int) -> list[Turn]:
        rest = "session_id = ? AND said_at > ? ORDER BY said_at, ordinal"
        found = turns.select(self._tx, self._call.scope, rest, self._call.session_id, micros)
        return [each.turn for each in found]

    def _answers_in(self, later: Sequence[Turn]) -> Sequence[Turn]:
        end = next((at for at, turn in enumerate(later) if turn.speaker == USER), len(later))
        return later[:end]

    def _replies_to(self, asked: Turn) -> set[str]:
        answers = self._answers_in(self._later_than(asked))
        return {turn.text for turn in answers if turn.speaker == ASSISTANT}

    def _turn(self, turn_id: str | None) -> Turn | None:
        found = turns.by_id(self._tx, self._call.scope, filter(None, [turn_id]))
        return found[turn_id].turn if turn_id in found else None

    def _text(self, at: int) -> str:
        return storable(self._exchange.messages[at].text)
