"""Items from a file of LangGraph's `SqliteStore`, or from JSON Lines."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from agent_memory import InvalidInput, Transaction, UserErased, clock
from agent_memory.json_input import parse_json, read_json_lines
from agent_memory.sql import chunks

from ..batch.plan import prepare_puts
from ..batch.run import Tables
from ..items import table as items
from ..items.table import Put, Row
from . import records, sqlite_store

OUTCOMES = ("imported", "already_present", "expired", "of_erased_users")


def read(tables: Tables, path: Path) -> Iterator[tuple[Row, Put]]:
    """Each item of a file, with its put. A bad one raises, and says where it is."""
    now = clock.now_micros()

    def parse(record: object) -> tuple[Row, Put]:
        return records.read_item(tables.planner, record, now)

    if not path.is_file():
        raise InvalidInput(
            f"{path} is read twice, so it cannot be a pipe. Save it to a file first."
        )
    if (stock := sqlite_store.rows(tables.db, path)) is not None:
        for record in map(sqlite_store.record, stock):
            with _located(f"{path}, the item {record['key']!r} in {record['namespace']!r}"):
                yield parse(record | {"value": parse_json(record["value"], "Its value")})
        return
    latest = {}
    for number, record in read_json_lines(path, f"Nothing was imported. {path}"):
        with _located(f"{path}, line {number}"):
            row, put = parse(record)
        latest[row[:2]] = row, put
    yield from latest.values()


def write(
    tables: Tables, given: Iterator[tuple[Row, Put]], replace: bool, advance: Callable[[int], None]
) -> dict[str, int]:
    """Store items a chunk at a time, so that other writers get their turns."""
    counts: Counter[str] = Counter()
    for chunk in chunks(given):
        prepare_puts(tables.index, [put for _, put in chunk])
        counts += tables.db.write(partial(_write, tables=tables, pairs=chunk, replace=replace))
        advance(len(chunk))
    return {outcome: counts[outcome] for outcome in OUTCOMES}


def _write(
    tx: Transaction, tables: Tables, pairs: list[tuple[Row, Put]], replace: bool
) -> Counter[str]:
    now = clock.now_micros()
    present = {} if replace else items.fetch(tx, [row[:2] for row, _ in pairs], now)

    def outcome(row: Row) -> str:
        if not row.is_live(now):
            return "expired"
        if row[:2] in present:
            return "already_present"
        try:
            if row.user_id is not None:
                tables.db.admit(tx, row.user_id)
        except UserErased:
            return "of_erased_users"
        return "imported"

    outcomes = [outcome(row) for row, _ in pairs]
    fresh = [pair for pair, result in zip(pairs, outcomes, strict=True) if result == "imported"]
    items.replace(tx, tables.index, fresh)
    return Counter(outcomes)


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"Nothing was imported. {where}: {error}") from None
