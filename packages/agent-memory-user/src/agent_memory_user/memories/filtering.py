"""Which of a user's indexed memories pass a filter.

A filter reads few fields, and many memories agree in those. So the memories are grouped by them,
once for each version of the index, and a filter is tried on each group. Every change to a
category, a tag or metadata makes a new version.
"""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from agent_memory import Transaction
from agent_memory.search import Corpus
from agent_memory.sql import chunks, marks

from ..inputs import Selection

_KEPT = 16


class _Fields(NamedTuple):
    category: bool
    tags: bool
    metadata: frozenset[str]


class _Groups(NamedTuple):
    """The first memories of a corpus, each with the number of its group."""

    numbers: NDArray[np.int32]
    by_text: dict[str, int]
    values: list[tuple[str, list[str], dict[str, Any]]]


class _Known:
    """Lives with a corpus. Its entries never change, so threads can share them."""

    def __init__(self, corpus: Corpus) -> None:
        self.groups: dict[_Fields, _Groups] = {}
        self.verdicts: dict[str, NDArray[np.bool_]] = {}

    def extended(self, corpus: Corpus, start: int) -> Self:
        longer = type(self)(corpus)
        longer.groups = dict(self.groups)
        return longer


def passing(tx: Transaction, corpus: Corpus, user_id: str, wanted: Selection) -> NDArray[np.bool_]:
    """For each document of the corpus, whether it has the category and tags, and passes `where`."""
    known, key = corpus.derived(_Known), json.dumps([wanted.category, wanted.tags, wanted.where])
    if (verdicts := known.verdicts.get(key)) is None:
        fields = _Fields(bool(wanted.category), bool(wanted.tags), frozenset(_names(wanted.where)))
        groups = _grouped(tx, corpus, user_id, fields, known.groups.get(fields))
        each = [
            category == (wanted.category or "") and wanted.admits(tags, metadata)
            for category, tags, metadata in groups.values
        ]
        verdicts = np.array([*each, False])[groups.numbers]
        _keep(known.groups, fields, groups)
        _keep(known.verdicts, key, verdicts)
    return verdicts


def _keep(cache: dict[Any, Any], key: Any, value: Any) -> None:
    if key not in cache and len(cache) >= _KEPT:
        cache.clear()
    cache[key] = value


def _names(where: Mapping[str, Any]) -> Iterator[str]:
    for name, wanted in where.items():
        if name in ("$and", "$or"):
            yield from (inner for each in wanted for inner in _names(each))
        else:
            yield from (name, name.partition(".")[0])


def _grouped(
    tx: Transaction, corpus: Corpus, user_id: str, fields: _Fields, old: _Groups | None
) -> _Groups:
    old = old or _Groups(np.empty(0, np.int32), {}, [])
    if (start := len(old.numbers)) == len(corpus):
        return old
    by_text, values, found = dict(old.by_text), list(old.values), {}
    ids = [corpus.ids[place] for place in range(start, len(corpus))]
    for some in chunks(ids):
        for memory_id, category, tags, metadata in tx.execute(
            "SELECT id, category, tags, metadata FROM user_memories"
            f" WHERE user_id = ? AND id IN ({marks(some)})",
            (user_id, *some),
        ):
            whole = from_json(metadata)
            read = (
                category if fields.category else "",
                from_json(tags) if fields.tags else [],
                {name: whole[name] for name in fields.metadata if name in whole},
            )
            found[memory_id] = by_text.setdefault(repr(read), len(values))
            if len(by_text) > len(values):
                values.append(read)
    added = np.array([found.get(memory_id, -1) for memory_id in ids], np.int32)
    return _Groups(np.concatenate([old.numbers, added]), by_text, values)
