"""What only earlier messages can tell: which mistake is meant, and whether a game is on."""

from dataclasses import replace
from datetime import timedelta

from agent_memory import Transaction, clock

from ..forgetting import same_subject
from ..language import Languages
from ..language.lessons import Correction, Lesson
from ..results import MemoryEntry, Source, Turn
from ..tables import memories, sources, turns
from ..tables.scope import Scope
from .rules import lesson_of
from .rules.corrections import corrected, meant_for

_JUST_NOW = timedelta(minutes=10)
_MOST_CANDIDATES = 200
_LENGTH_OF_A_GAME = 10
"""Messages. Nothing plain marks its end."""

_LONGEST = 500
"""Characters looked at in one text, since this runs inside a write."""


def is_in_a_game(tx: Transaction, languages: Languages, scope: Scope, source: Source) -> bool:
    """Whether the user has lately taken a role in this conversation."""
    recent = _recent(tx, scope, source, _LENGTH_OF_A_GAME)[:-1]
    texts = (turn.text[:_LONGEST] for turn in recent)
    return any(x.finds(x.games, text) for text in texts for x in languages.grammars)


def fixed(
    tx: Transaction, languages: Languages, scope: Scope, source: Source, correction: Correction
) -> Lesson | None:
    """The right memory, to take the place of the wrong one, if it is plain which that is."""
    right, about = correction.right, correction.about
    fitting = [
        (entry, content)
        for entry, said in _candidates(tx, scope, source, correction)
        if max(len(entry.content), len(said)) <= _LONGEST
        and (content := corrected(entry.content, right, correction.wrong or meant_for(said, right)))
        and (not about or same_subject(about, entry.content, languages))
    ]
    if len(fitting) != 1:
        return None
    [(old, content)] = fitting
    lesson = lesson_of(languages, content)
    # A key that the rules made may hold the mistake too.
    is_ruled = lesson.key and old.key == lesson_of(languages, old.content).key
    kept = replace(lesson, category=old.category, replaces=old.id, expires_at=old.expires_at)
    return kept if is_ruled else replace(kept, key=old.key)


def _candidates(
    tx: Transaction, scope: Scope, source: Source, correction: Correction
) -> list[tuple[MemoryEntry, str]]:
    """Each memory that may be meant, with the message that it came from if that is known."""
    true, times = memories.true_at()
    own, params = f"agent = ? AND {true}", [scope.column, *times]
    newest = f"ORDER BY {memories.NEWEST_FIRST} LIMIT ?"
    # "Tea, not coffee" may be an order as well as a correction of "I love coffee".
    first = correction.wrong[:1]
    if not (correction.admitted or first.isdigit() or (correction.about and not first.islower())):
        return []
    if correction.wrong and correction.about:
        found = memories.select(tx, scope, f"{own} {newest}", *params, _MOST_CANDIDATES)
        return [(entry, "") for entry in found]
    back = 3 if correction.wrong else 1
    recent = {turn.id: turn.text for turn in _recent(tx, scope, source, back)}
    if not (recent and source.session_id):
        since = clock.micros(clock.now() - _JUST_NOW)
        rest = f"{own} AND created_at >= ? {newest}"
        return [(x, x.content) for x in memories.select(tx, scope, rest, *params, since, back)]
    said = {
        memory_id: "" if correction.wrong else recent[place.turn_id]
        for memory_id, places in sources.of_session(tx, scope.user_id, source.session_id).items()
        for place in places
        if place.turn_id is not None and place.turn_id in recent
    }
    return [(x, said[x.id]) for x in memories.by_id(tx, scope, said, own, *params).values()]


def _recent(tx: Transaction, scope: Scope, source: Source, count: int) -> list[Turn]:
    """So many of the user's turns, and then the source's own. None if that is not recorded."""
    for stored in turns.by_id(tx, scope, filter(None, [source.turn_id])).values():
        before = (each.turn for each in turns.beside(tx, scope.user_id, stored.turn, -5 * count))
        return [*[each for each in before if each.speaker == turns.USER][-count:], stored.turn]
    return []
