"""Finding the memory that holds the slip which a user puts right."""

from datetime import timedelta

from agent_memory import Transaction, clock

from ..language.lessons import Correction, Learned, Lesson
from ..language.text import keywords
from ..results import MemoryEntry, Source
from ..tables import memories, sources, turns
from ..tables.scope import Scope

_JUST_NOW = timedelta(minutes=10)
_MOST_CANDIDATES = 200


def applied(tx: Transaction, scope: Scope, source: Source, correction: Correction) -> Learned:
    """The mended memory, to take the place of the old. Nothing if it is not plain which that is."""
    from .rules import corrected, reworded  # Importing the rules compiles their patterns.

    fitting = [
        (entry, content)
        for entry in _candidates(tx, scope, source, correction)
        if (content := corrected(entry.content, correction))
    ]
    if len(fitting) != 1:
        return Learned()
    [(old, content)] = fitting
    lesson = Lesson(old.content, old.category, old.importance, old.key, (), old.id, old.expires_at)
    return reworded(content, lesson)


def _candidates(
    tx: Transaction, scope: Scope, source: Source, correction: Correction
) -> list[MemoryEntry]:
    """A correction that names no subject is about what was said just before."""
    true, times = memories.true_at()
    own, params = f"agent = ? AND {true}", [scope.column, *times]
    newest = f"ORDER BY {memories.NEWEST_FIRST} LIMIT ?"
    if correction.wrong and keywords(correction.about):
        return list(memories.select(tx, scope, f"{own} {newest}", *params, _MOST_CANDIDATES))
    # "Tea, not coffee" may be an order as well as a correction of "I love coffee".
    if not (correction.admitted or correction.wrong[:1].isdigit()):
        return []
    back = 3 if correction.wrong else 1
    turn = turns.by_id(tx, scope, filter(None, [source.turn_id])).get(source.turn_id or "")
    if turn is None:
        since = clock.micros(clock.now() - _JUST_NOW)
        rest = f"{own} AND created_at >= ? {newest}"
        return list(memories.select(tx, scope, rest, *params, since, back))
    before = turns.beside(tx, scope.user_id, turn.turn, -4 * back)
    asked = [x.turn.id for x in before if x.turn.speaker == turn.turn.speaker][-back:]
    said = sources.of_session(tx, scope.user_id, turn.turn.session_id)
    wanted = [id_ for id_, places in said.items() if any(x.turn_id in asked for x in places)]
    return list(memories.by_id(tx, scope, wanted, own, *params).values())
