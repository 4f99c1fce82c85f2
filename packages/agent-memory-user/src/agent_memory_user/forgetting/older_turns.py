"""Screening turns that an earlier release recorded."""

from collections.abc import Mapping, Sequence
from typing import Any

from agent_memory import Transaction, offload

from ..inputs import NewMemory
from ..language import Languages
from ..language.text import spans
from ..preferences import KINDS
from ..results import MemoryEntry
from ..service import UserMemoryService
from ..tables import turns, withheld
from ..tables.turns import Stored
from ..tables.withheld import FORGOTTEN, UNREVIEWED, Span
from . import actions, following
from .screening import Screened, Screener
from .search import Search, search_of
from .taking_back import withhold
from .withdrawal import Withdrawal


def from_shown(stored: Stored) -> Stored:
    """With spans for a turn that has only what was left of it, as in format 2."""
    text, left = stored.turn.text, stored.shown
    if left is None or stored.withheld:
        return stored
    gone, at = [], 0
    for start, stop in spans(text):
        found = left.find(text[start:stop].strip(), at, at + stop - start + 10)
        at = at if found < 0 else found + len(text[start:stop].strip())
        gone += [Span(start, stop, FORGOTTEN)] * (found < 0)
    return stored.less(gone if left.strip() else [withheld.whole(FORGOTTEN)])


def settings_made(entry: MemoryEntry | NewMemory, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What a memory set, as far as its key tells: formats 1 and 2 did not note it."""
    name = (entry.key or "").removeprefix("answers:")
    if entry.agent or not (name in ("name", "timezone") or name in KINDS.keys() - {entry.key}):
        return {}
    value = settings.get(name)
    is_named = name != entry.key or str(value).casefold() in entry.content.casefold()
    return {name: value if is_named and entry.superseded_at is None else None}


def screened(said: Sequence[Stored], languages: Languages) -> list[Screened]:
    return Screener(languages).screen(sorted(said, key=lambda each: each.place), {})


def apply(tx: Transaction, search: Search, said: Sequence[Screened]) -> None:
    """Withhold what the screening found, and follow the requests. A read only prepares for it."""
    found = Withdrawal(tx, search)
    found.hidden.spans |= {x.turn.id: {*x.withheld} for x, _ in said if x.withheld}
    for plan in (found, *(following.withdrawal(tx, search, *x) for x in said if x.requests)):
        if tx.writable:
            withhold(plan)


def waiting(tx: Transaction) -> dict[str, int]:
    """How many turns of format 1 each user has that are not let in yet."""
    sql = "SELECT user_id, COUNT(*) FROM user_turns WHERE withheld LIKE ? GROUP BY user_id"
    return dict(tx.execute(sql, (f'%"{UNREVIEWED}"%',)).fetchall())


async def let_in(service: UserMemoryService, user_id: str) -> int:
    """Screen a user's turns of format 1, show them to models from now on, and count them."""
    db, search = service.db, search_of(service, user_id)
    held = await db.aread(lambda tx: turns.withheld_for(tx, user_id, UNREVIEWED))
    lifted = [each.less(lifting=UNREVIEWED) for each in held]
    said = await offload(lambda: screened(lifted, service.languages))

    def write(tx: Transaction) -> None:
        apply(tx, search, said)
        now = turns.withheld_for(tx, user_id, UNREVIEWED)
        ids = {each.turn.id for each in held}
        turns.save_withheld(
            tx, user_id, (x.less(lifting=UNREVIEWED) for x in now if x.turn.id in ids)
        )

    while await actions.settle(service, user_id):
        pass
    await db.aread(lambda tx: apply(tx, search, said))
    await db.awrite(write, user_id, exclusive=True)
    return len(held)
