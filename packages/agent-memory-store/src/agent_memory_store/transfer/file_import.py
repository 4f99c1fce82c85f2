"""Items from a file of LangGraph's `SqliteStore`, or from JSON Lines."""

import itertools
import json
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from agent_memory import InvalidInput, Text, Transaction, UserErased
from agent_memory.cli import read_text

from .. import clock
from ..items import table as items
from ..items.table import Row
from ..store import Store
from . import records

OUTCOMES = ("imported", "already_present", "expired", "of_erased_users")

_CHUNK = 500


def read(store: Store, path: Path) -> Iterator[tuple[Row, str]]:
    """Each item of a file, with the words to index. A bad one raises, and says where it is."""
    now = clock.now()

    def parse(record: object) -> tuple[Row, str]:
        row, put = records.read_item(store._planner, record, now)
        return row, put.words

    if not path.is_file():
        raise InvalidInput(
            f"{path} is read twice, so it cannot be a pipe. Save it to a file first."
        )
    if _is_sqlite(path):
        yield from _from_stock(path, parse)
        return
    latest = {}
    # Not splitlines, which also splits at separators that JSON allows inside a string.
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            with _located(f"{path}, line {number}"):
                row, words = parse(_json(line))
            latest[row[:2]] = row, words
    yield from latest.values()


def write(
    store: Store, given: Iterator[tuple[Row, str]], replace: bool, advance: Callable[[int], None]
) -> dict[str, int]:
    """Store items a chunk at a time, so that other writers get their turns."""
    counts: Counter[str] = Counter()
    while chunk := list(itertools.islice(given, _CHUNK)):
        texts = store._index.prepare_many([words for _, words in chunk])
        pairs = list(zip((row for row, _ in chunk), texts, strict=True))
        counts += store._db.write(partial(_write, store=store, pairs=pairs, replace=replace))
        advance(len(chunk))
    return {outcome: counts[outcome] for outcome in OUTCOMES}


def _write(
    tx: Transaction, store: Store, pairs: list[tuple[Row, Text]], replace: bool
) -> Counter[str]:
    now = clock.now()
    present = {} if replace else items.fetch(tx, [row[:2] for row, _ in pairs], now)

    def outcome(row: Row) -> str:
        if row.expires_at is not None and row.expires_at <= now:
            return "expired"
        if row[:2] in present:
            return "already_present"
        try:
            if row.user_id is not None:
                store._db.admit(tx, row.user_id)
        except UserErased:
            return "of_erased_users"
        return "imported"

    outcomes = [outcome(row) for row, _ in pairs]
    fresh = [pair for pair, result in zip(pairs, outcomes, strict=True) if result == "imported"]
    items.replace(tx, store._index, [row for row, _ in fresh], [text for _, text in fresh])
    return Counter(outcomes)


def _is_sqlite(path: Path) -> bool:
    # Asks SQLite, since to open and close a file would drop this process's locks on it.
    with closing(_connect(path)) as connection:
        try:
            return bool(connection.execute("PRAGMA page_count").fetchone()[0])
        except sqlite3.DatabaseError as error:
            return error.sqlite_errorcode != sqlite3.SQLITE_NOTADB


def _connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _from_stock(
    path: Path, parse: Callable[[object], tuple[Row, str]]
) -> Iterator[tuple[Row, str]]:
    with closing(_connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        try:
            for row in connection.execute("SELECT * FROM store"):
                with _located(f"{path}, the item {row['key']!r} in {row['prefix']!r}"):
                    record = dict(row) | {"value": _json(row["value"])}
                    record["namespace"] = record.pop("prefix")
                    ttl = record.pop("ttl_minutes", None)
                    if isinstance(ttl, int | float) and ttl > 0:
                        record["ttl"] = ttl
                    yield parse(record)
        except (sqlite3.DatabaseError, IndexError) as error:
            raise InvalidInput(
                f"Cannot read {path} as a file of LangGraph's SqliteStore: {error}."
            ) from None


def _json(text: str | bytes) -> object:
    try:
        return json.loads(text)
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidInput(
            f"This is not JSON ({getattr(error, 'msg', error)}). "
            'Each record is one line: {"namespace": […], "key": "…", "value": {…}}.'
        ) from None


@contextmanager
def _located(where: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"Nothing was imported. {where}: {error}") from None
