"""The rows of the search indexes: one for each document, and a version for each scope.

A scope's `version` rises with every change, and a document carries the version that wrote it, so
a cached corpus can fetch just what is new. `removed_in` is the last version that deleted
something. `epoch` is random: a scope that is emptied and filled again, or restored from a backup,
must not pass for its earlier self.

A document that was put with no text has `BORROWED` for its terms. Its text stays with the plugin.
"""

import json
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..engine import Transaction
from ..sql import chunks, for_rows, marks
from . import terms
from .text import Text

DocumentId = str | int

Texts = Callable[[Transaction, Sequence[tuple[str, str]]], Iterable[str]]
"""Gives the text of each `(scope, id)`."""

BORROWED = "*"

LATEST = 2**62
"""Later than any version."""

_PAGE = 64
_ROW = "scope, id, terms, body, id_is_integer, version, attributes, embedder, vector"
_BETWEEN = "index_name = ? AND scope >= ? AND scope < ?"
_PUT = """INSERT INTO search_documents (index_name, version, scope, id, id_is_integer,
    user_id, attributes, terms, body, embedder, vector)
    SELECT ?, (SELECT version FROM search_scopes WHERE index_name = ? AND scope = column1),
    column1, column2, column3, %s FROM (VALUES {}) AS given WHERE 1 = 1
    ON CONFLICT (index_name, scope, id) DO UPDATE SET id_is_integer = excluded.id_is_integer,
    user_id = excluded.user_id, attributes = excluded.attributes, embedder = excluded.embedder,
    vector = excluded.vector, terms = excluded.terms, body = excluded.body,
    version = excluded.version"""
_PUT_WHOLE = _PUT % (
    "column4, column5, column6, column7, CAST(column8 AS BLOB), CAST(column9 AS BLOB)"
)
_PUT_BARE = _PUT % f"NULL, NULL, '{BORROWED}', '', NULL, NULL"


Document = tuple[str, DocumentId, Text | None, str | None, Any]
"""The scope, id, text, user and attributes."""


class Origin(NamedTuple):
    """An index, and where its borrowed texts come from."""

    name: str
    texts: Texts | None


class Version(NamedTuple):
    epoch: int
    number: int
    removed_in: int


class Summary(NamedTuple):
    """Of a range of scopes. Any change to one of them changes it."""

    scopes: int
    first: str
    versions: int
    epochs: int


class Row(NamedTuple):
    id: DocumentId
    version: int
    terms: list[str]
    attributes: Any
    embedder: bytes | None
    vector: bytes | None


def advance(tx: Transaction, index: str, scopes: Iterable[str]) -> None:
    for_rows(
        tx,
        "INSERT INTO search_scopes (index_name, epoch, scope, version, removed_in)"
        " SELECT ?, ?, column1, 1, 0 FROM (VALUES {}) AS given WHERE 1 = 1"
        " ON CONFLICT (index_name, scope) DO UPDATE SET version = search_scopes.version + 1",
        "(?)",
        zip(scopes),
        (index, secrets.randbits(47)),
    )


def put(tx: Transaction, index: str, documents: Iterable[Document]) -> None:
    # One statement may not change a row twice, so only the last put of an id is kept.
    latest = {(each[0], str(each[1])): each for each in documents}
    advance(tx, index, sorted({scope for scope, _ in latest}))
    whole, bare = [], []
    for (scope, key), (_, id_, text, user_id, attributes) in latest.items():
        place = (scope, key, int(isinstance(id_, int)))
        if text is None and user_id is None and attributes is None:
            bare.append(place)  # Binding the six other values would take as long as storing them.
        else:
            attributes = None if attributes is None else json.dumps(attributes, ensure_ascii=False)
            whole.append((*place, user_id, attributes, *_held(text)))
    for_rows(tx, _PUT_WHOLE, "(?, ?, ?, ?, ?, ?, ?, ?, ?)", whole, (index, index))
    for_rows(tx, _PUT_BARE, "(?, ?, ?)", bare, (index, index))


def _held(text: Text | None) -> tuple[str, str, bytes | None, bytes | None]:
    if text is None:
        return BORROWED, "", None, None
    return terms.stored(text.terms, text.text), text.text, text.embedder, text.vector


def assign(tx: Transaction, index: str, scope: str, id_: DocumentId, user_id: str | None) -> None:
    tx.execute(
        "UPDATE search_documents SET user_id = ? WHERE index_name = ? AND scope = ? AND id = ?",
        (user_id, index, scope, str(id_)),
    )


def delete(tx: Transaction, index: str, wanted: Iterable[tuple[str, DocumentId]]) -> int:
    found = for_rows(
        tx,
        "SELECT index_name, scope, id FROM (VALUES {}) AS wanted CROSS JOIN search_documents"
        " WHERE index_name = wanted.column1 AND scope = wanted.column2 AND id = wanted.column3",
        "(?, ?, ?)",
        sorted({(index, scope, str(id_)) for scope, id_ in wanted}),
    )
    if found:
        tx.executemany(
            "DELETE FROM search_documents WHERE index_name = ? AND scope = ? AND id = ?", found
        )
        _note_removal(tx, sorted({row[:2] for row in found}))
    return len(found)


def erase(tx: Transaction, user_id: str) -> None:
    scopes = tx.execute(
        "SELECT DISTINCT index_name, scope FROM search_documents WHERE user_id = ?", (user_id,)
    ).fetchall()
    tx.execute("DELETE FROM search_documents WHERE user_id = ?", (user_id,))
    _note_removal(tx, scopes)


def _note_removal(tx: Transaction, scopes: Sequence[tuple[str, str]]) -> None:
    tx.executemany(
        "UPDATE search_scopes SET version = version + 1, removed_in = version + 1"
        " WHERE index_name = ? AND scope = ?",
        scopes,
    )
    drop_stale_packs(tx, scopes)
    # The name of a scope may be a user's id, so it goes with its last document.
    tx.executemany(
        "DELETE FROM search_scopes WHERE index_name = ? AND scope = ?"
        " AND NOT EXISTS (SELECT 1 FROM search_documents WHERE index_name = ? AND scope = ?)",
        [scope * 2 for scope in scopes],
    )


def drop_stale_packs(tx: Transaction, scopes: Sequence[tuple[str, str]]) -> None:
    """Those that hold a document which has since been deleted or replaced."""
    tx.executemany(
        "DELETE FROM search_packs AS p WHERE index_name = ? AND scope = ? AND size <>"
        " (SELECT COUNT(*) FROM search_documents d WHERE d.index_name = p.index_name"
        " AND d.scope = p.scope AND d.version BETWEEN p.first_version AND p.last_version)",
        scopes,
    )


def packed(tx: Transaction, index: str, scope: str) -> list[tuple[int, int]]:
    """The first and the last version of each pack, in order."""
    return tx.execute(
        "SELECT first_version, last_version FROM search_packs"
        " WHERE index_name = ? AND scope = ? ORDER BY first_version",
        (index, scope),
    ).fetchall()


def start_new_epoch(tx: Transaction) -> None:
    tx.execute("UPDATE search_scopes SET epoch = ?", (secrets.randbits(47),))


def count(tx: Transaction, index: str, ending: str) -> int:
    total: int = tx.execute(
        "SELECT COUNT(*) FROM search_documents"
        f" WHERE index_name = ? AND SUBSTR(id, LENGTH(id) + 1 - {len(ending)}) = ?",
        (index, ending),
    ).fetchone()[0]
    return total


def version(tx: Transaction, index: str, scope: str) -> Version | None:
    row = tx.execute(
        "SELECT epoch, version, removed_in FROM search_scopes WHERE index_name = ? AND scope = ?",
        (index, scope),
    ).fetchone()
    return None if row is None else Version(*row)


def versions_of(
    tx: Transaction, wanted: Iterable[tuple[str, str]]
) -> dict[tuple[str, str], Version]:
    """Of each `(index, scope)` that has documents."""
    found = for_rows(
        tx,
        "SELECT index_name, scope, epoch, version, removed_in FROM (VALUES {}) AS wanted"
        " CROSS JOIN search_scopes WHERE index_name = wanted.column1 AND scope = wanted.column2",
        "(?, ?)",
        wanted,
    )
    return {row[:2]: Version(*row[2:]) for row in found}


def summary(tx: Transaction, index: str, low: str, high: str) -> Summary:
    return Summary(
        *tx.execute(
            "SELECT COUNT(*), MIN(scope), SUM(version), SUM(epoch % 2147483648)"
            f" FROM search_scopes WHERE {_BETWEEN}",
            (index, low, high),
        ).fetchone()
    )


def versions(tx: Transaction, index: str, low: str, high: str) -> dict[str, tuple[int, int, int]]:
    """The fields of each scope's `Version`."""
    found = tx.execute(
        f"SELECT scope, epoch, version, removed_in FROM search_scopes WHERE {_BETWEEN}",
        (index, low, high),
    )
    return {row[0]: row[1:] for row in found.fetchall()}


def between(tx: Transaction, index: Origin, low: str, high: str) -> Iterator[tuple[str, Row]]:
    found = tx.execute(
        f"SELECT {_ROW} FROM search_documents WHERE {_BETWEEN} ORDER BY scope, version, id",
        (index.name, low, high),
    )
    return ((cells[0], _row(*cells[1:])) for cells in with_texts(tx, index.texts, found))


def written_since(
    tx: Transaction, index: Origin, scope: str, number: int, last: int = LATEST
) -> Iterator[Row]:
    found = tx.execute(
        f"SELECT {_ROW} FROM search_documents"
        " WHERE index_name = ? AND scope = ? AND version > ? AND version <= ? ORDER BY version, id",
        (index.name, scope, number, last),
    )
    return (_row(*cells[1:]) for cells in with_texts(tx, index.texts, found))


def fetch(tx: Transaction, index: Origin, scope: str, wanted: Iterable[str]) -> Iterator[Row]:
    for some in chunks(wanted):
        found = tx.execute(
            f"SELECT {_ROW} FROM search_documents"
            f" WHERE index_name = ? AND scope = ? AND id IN ({marks(some)}) ORDER BY version, id",
            (index.name, scope, *some),
        )
        yield from (_row(*cells[1:]) for cells in with_texts(tx, index.texts, found))


def with_texts(
    tx: Transaction, texts: Texts | None, rows: Iterable[tuple[Any, ...]]
) -> Iterator[tuple[Any, ...]]:
    """Rows that begin with scope, id, terms and body, with each borrowed text as its body."""
    if texts is None:
        yield from rows
        return
    for page in chunks(rows, _PAGE):
        wanted = [row[:2] for row in page if row[2] == BORROWED]
        found = dict(zip(wanted, texts(tx, wanted), strict=True)) if wanted else {}
        for row in page:
            yield (*row[:3], found[row[:2]], *row[4:]) if row[2] == BORROWED else row


def _row(
    id_: str, held: str, body: str, is_integer: int, number: int, attributes: Any, *vector: Any
) -> Row:
    found = terms.terms(body) if held == BORROWED else terms.loaded(held, body)
    return Row(
        int(id_) if is_integer else id_,
        number,
        found,
        attributes and json.loads(attributes),
        *vector,
    )


def size(tx: Transaction, index: str, scope: str) -> int:
    total: int = tx.execute(
        "SELECT COUNT(*) FROM search_documents WHERE index_name = ? AND scope = ?", (index, scope)
    ).fetchone()[0]
    return total


def ids(tx: Transaction, index: str, scope: str) -> set[str]:
    rows = tx.execute(
        "SELECT id FROM search_documents WHERE index_name = ? AND scope = ?", (index, scope)
    )
    return {id_ for (id_,) in rows}


def ids_since(tx: Transaction, index: str, scope: str, number: int, most: int) -> list[str]:
    rows = tx.execute(
        "SELECT id FROM search_documents WHERE index_name = ? AND scope = ? AND version > ?"
        " ORDER BY version LIMIT ?",
        (index, scope, number, most),
    )
    return [id_ for (id_,) in rows]


def ids_between(
    tx: Transaction, index: str, scope: str, ranges: Iterable[tuple[str, str]]
) -> list[str]:
    found = for_rows(
        tx,
        "SELECT id FROM (VALUES {}) AS wanted CROSS JOIN search_documents"
        " WHERE index_name = wanted.column1 AND scope = wanted.column2"
        " AND id >= wanted.column3 AND id < wanted.column4",
        "(?, ?, ?, ?)",
        ((index, scope, low, high) for low, high in ranges),
    )
    return [id_ for (id_,) in found]
