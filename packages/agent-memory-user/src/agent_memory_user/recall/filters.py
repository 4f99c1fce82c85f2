"""Which of a user's indexed memories pass a filter.

A filter reads few fields. Those are kept as columns, for each version of the index, and the filter
is tried on one of each class of memories that it cannot tell apart. Every change to a category, a
tag or metadata makes a new version.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from agent_memory import Transaction
from agent_memory.search import Corpus
from agent_memory.sql import chunks, marks

from ..inputs import Selection
from .columns import Column

_KEPT = 16
_ABSENT = ...

_Field = tuple[str, str]
"""A column of the table and, in `metadata`, a name."""

_CATEGORY, _TAGS = ("category", ""), ("tags", "")


class _Known:
    """Lives with a corpus. Its entries never change, so threads can share them."""

    def __init__(self, corpus: Corpus) -> None:
        self.columns: dict[_Field, Column] = {}
        self.verdicts: dict[str, NDArray[np.bool_]] = {}

    def extended(self, corpus: Corpus, start: int) -> Self:
        longer = type(self)(corpus)
        longer.columns = dict(self.columns)
        return longer


def passing(tx: Transaction, corpus: Corpus, user_id: str, wanted: Selection) -> NDArray[np.bool_]:
    """For each document of the corpus, whether it has the category and tags, and passes `where`."""
    known, key = corpus.derived(_Known), json.dumps([wanted.category, wanted.tags, wanted.where])
    if (verdicts := known.verdicts.get(key)) is None:
        fields = [_CATEGORY] * bool(wanted.category) + [_TAGS] * bool(wanted.tags)
        fields += [("metadata", name) for name in _names(wanted.where)]
        old = {field: known.columns.get(field) or Column() for field in fields}
        columns = _completed(tx, corpus, user_id, old)
        verdicts = _verdicts(columns, wanted, len(corpus))
        _keep(known.columns, columns)
        _keep(known.verdicts, {key: verdicts})
    return verdicts


def _verdicts(columns: Mapping[_Field, Column], wanted: Selection, size: int) -> NDArray[np.bool_]:
    operands = [wanted.category, *_operands(wanted.where)]
    classes = np.zeros(size, np.int64)
    examples = classes[:1]
    for column in columns.values():
        _, examples, classes = np.unique(column.classes(operands) * size + classes, True, True)

    def passes(place: int) -> bool:
        own = {field: column.values[place] for field, column in columns.items()}
        category, tags = own.pop(_CATEGORY, wanted.category), own.pop(_TAGS, [])
        metadata = {name: value for (_, name), value in own.items() if value is not _ABSENT}
        return category == wanted.category and wanted.admits(tags, metadata)

    return np.array([passes(place) for place in examples.tolist()], np.bool_)[classes]


def _keep(cache: dict[Any, Any], new: Mapping[Any, Any]) -> None:
    if len(cache) + sum(key not in cache for key in new) > _KEPT:
        cache.clear()
    cache.update(new)


def _names(where: Mapping[str, Any]) -> Iterator[str]:
    for name, wanted in where.items():
        if name in ("$and", "$or"):
            yield from (inner for each in wanted for inner in _names(each))
        else:
            yield from (name, name.partition(".")[0])


def _operands(wanted: Any) -> Iterator[Any]:
    if isinstance(wanted, dict | list):
        for each in wanted.values() if isinstance(wanted, dict) else wanted:
            yield from _operands(each)
    else:
        yield wanted


def _completed(
    tx: Transaction, corpus: Corpus, user_id: str, columns: Mapping[_Field, Column]
) -> dict[_Field, Column]:
    start = min((len(column.values) for column in columns.values()), default=len(corpus))
    ids, rows = corpus.ids[start:], {}
    for some in chunks(ids):
        for memory_id, category, tags, metadata in tx.execute(
            "SELECT id, category, tags, metadata FROM user_memories"
            f" WHERE user_id = ? AND id IN ({marks(some)})",
            (user_id, *some),
        ):
            whole = from_json(metadata)
            own = {field: whole.get(field[1], _ABSENT) for field in columns}
            rows[memory_id] = own | {_CATEGORY: category, _TAGS: from_json(tags)}
    return {
        field: column.extended([rows.get(id_, {}).get(field, []) for id_ in lacking])
        if (lacking := ids[len(column.values) - start :])
        else column
        for field, column in columns.items()
    }
