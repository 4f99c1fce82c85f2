"""Keeping sentences from every model. The turn stays as it was said; its column `shown` changes.

What a turn gives away by itself, such as a password, is left out when it is read. This is for
what only its neighbours or a memory can tell.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import takewhile

from agent_memory import Transaction

from ..tables import additions, turns
from ..tables.scope import Scope, owner
from ..tables.turns import ASSISTANT as ASSISTANT
from ..tables.turns import Stored
from .requests import asks_to_forget, looks_back, sentences
from .secrets import announces_secret
from .topics import Topic

NEIGHBOURS = 4
"""How far a turn may be from its last reply, where several agents answer."""

_MOST_HINTS = 20


def withhold(tx: Transaction, user_id: str, stored: Stored, gone: Callable[[str], bool]) -> Stored:
    """Withhold the sentences of a turn for which `gone` is true."""
    before = stored.turn.text if stored.shown is None else stored.shown
    after = "".join(sentence for sentence in sentences(before) if not gone(sentence))
    if after == before:
        return stored
    sql = "UPDATE user_turns SET shown = ? WHERE user_id = ? AND id = ?"
    tx.execute(sql, (after, user_id, stored.turn.id))
    return stored._replace(shown=after)


def withhold_session(tx: Transaction, user_id: str, session_id: str) -> None:
    sql = "UPDATE user_turns SET shown = '' WHERE user_id = ? AND session_id = ?"
    tx.execute(sql, (user_id, session_id))
    additions.take_out(tx, user_id, map(additions.of_turn, turns.ids_of(tx, user_id, session_id)))


def follow_all(
    tx: Transaction, user_id: str, new: Iterable[Stored], *, from_start: bool = False
) -> None:
    """Apply to turns just stored what the turns before them call for, and the reverse."""
    by_session = defaultdict(list)
    for stored in new:
        by_session[stored.turn.session_id].append(stored)
    for own in by_session.values():
        own.sort(key=lambda stored: stored.turn.at)
        earlier = [] if from_start else turns.beside(tx, user_id, own[0].turn, -NEIGHBOURS)
        _follow(tx, user_id, earlier, own)


def _follow(tx: Transaction, user_id: str, earlier: Sequence[Stored], new: list[Stored]) -> None:
    recent = list(earlier)
    for stored in new:
        turn = stored.turn
        asked = next((at for at in reversed(range(len(recent))) if _is_asked(recent[at])), None)
        if turn.speaker == ASSISTANT:
            if asked is not None and (repeats := _repeats_what_is_withheld(recent[asked])):
                stored = withhold(tx, user_id, stored, repeats)
        elif asked is not None and looks_back(turn.text):
            recent[asked:] = [withhold(tx, user_id, each, _all) for each in recent[asked:]]
            additions.take_out(tx, user_id, (additions.of_turn(s.turn.id) for s in recent[asked:]))
        elif recent and turn.text and announces_secret(_last_sentence(recent[-1].turn.text)):
            stored = withhold(tx, user_id, stored, sentences(turn.text)[0].__eq__)
        recent = [*recent[1 - NEIGHBOURS :], stored]


def _is_asked(stored: Stored) -> bool:
    return stored.turn.speaker != ASSISTANT


def _all(sentence: str) -> bool:
    return True


def _last_sentence(text: str) -> str:
    return "".join(sentences(text[-300:].rstrip())[-1:])


def _repeats_what_is_withheld(asked: Stored) -> Callable[[str], bool] | None:
    text, left = asked.turn.text, asked.for_a_model()
    if left == text.strip():
        return None
    if asks_to_forget(text):
        return _all  # "I have forgotten your diagnosis" need share no word with the request.
    return Topic("".join(s for s in sentences(text) if s.strip() not in left)).is_touched_by


def behind(tx: Transaction, user_id: str, content: str, turn_ids: Collection[str]) -> list[str]:
    """Withhold a memory from the turns in which it was said, and from their replies.

    Returns the ids of those turns.
    """
    topic, touched = Topic(content), []
    for stored in turns.by_id(tx, owner(user_id), turn_ids).values():
        # "Yes, that one" has no word of the memory that was made of it.
        tells = any(map(topic.is_touched_by, sentences(stored.turn.text)))
        withhold(tx, user_id, stored, topic.is_touched_by if tells else _all)
        after = turns.beside(tx, user_id, stored.turn, NEIGHBOURS)
        replies = list(takewhile(lambda each: each.repeated or not _is_asked(each), after))
        for reply in replies:
            withhold(tx, user_id, reply, topic.is_touched_by)
        touched += [each.turn.id for each in (stored, *replies)]
    return touched


def from_request(tx: Transaction, user_id: str, content: str, turn_id: str) -> None:
    """Withhold a memory from the turn that had it forgotten, whatever its words."""
    for stored in turns.by_id(tx, owner(user_id), [turn_id]).values():
        withhold(tx, user_id, stored, Topic(content).is_touched_by)


def everywhere(tx: Transaction, scope: Scope, contents: Iterable[str]) -> list[str]:
    """Withhold every sentence that states one of these memories. Returns the ids of their turns."""
    if not turns.select(tx, scope, "1 = 1 LIMIT 1") or not (topics := list(map(Topic, contents))):
        return []
    hints = {topic.hint for topic in topics}
    patterns = [f"%{hint}%" for hint in hints] if len(hints) <= _MOST_HINTS else ["%"]
    likely = " OR ".join(["LOWER(body) LIKE ?"] * len(patterns))
    touched = []
    for stored in turns.select(tx, scope, f"({likely})", *patterns):
        plain = stored.turn.text.lower()
        near = [topic for topic in topics if topic.hint in plain]
        stating = {
            sentence
            for sentence in (sentences(stored.turn.text) if near else ())
            if any(topic.is_stated_by(sentence) for topic in near)
        }
        if stating:
            withhold(tx, scope.user_id, stored, stating.__contains__)
            touched.append(stored.turn.id)
    return touched
