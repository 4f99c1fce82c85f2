"""All that the store holds of one user: erased, exported and imported."""

from typing import Any

from agent_memory import Index, InvalidInput, Transaction, clock

from ..batch.plan import Planner, prepare_puts
from ..cache import table as cache
from ..items import ownership
from ..items import table as items
from ..namespaces import Owners, namespace_of
from ..settings import StoreSettings
from . import records


def erase(tx: Transaction, index: Index, owners: Owners, user_id: str) -> int:
    return items.delete(tx, index, ownership.owned(tx, owners, user_id)) + cache.erase(tx, user_id)


def export(tx: Transaction, owners: Owners, user_id: str) -> dict[str, Any]:
    now = clock.now_micros()
    rows = items.fetch(tx, ownership.owned(tx, owners, user_id), now)
    return {
        "items": [records.item_record(rows[address]) for address in sorted(rows)],
        "cache": [records.entry_record(entry) for entry in cache.of_user(tx, user_id, now)],
    }


def import_(
    tx: Transaction, index: Index, settings: StoreSettings, user_id: str, data: dict[str, Any]
) -> None:
    """Store an export. An item that has been updated since keeps its newer value."""
    now, planner = clock.now_micros(), Planner(settings, ownership.in_force(tx, settings))
    given = [records.read_item(planner, record, now) for record in data["items"]]
    present = items.fetch(tx, [row[:2] for row, _ in given], now)
    fresh = []
    for row, put in given:
        old = present.get(row[:2])
        if row.user_id != user_id or (old and old.user_id not in (None, user_id)):
            raise InvalidInput(
                f"Nothing was imported: the item {row.key!r} in {namespace_of(row.path)} is not "
                "this user's. If it should be, add its pattern to store.user_namespaces."
            )
        if old is None or old.updated_at <= row.updated_at:
            fresh.append((row, put))
    prepare_puts(index, [put for _, put in fresh])
    items.replace(tx, index, fresh)
    cache.put(tx, [records.read_entry(user_id, record) for record in data["cache"]])
