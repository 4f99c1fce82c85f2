"""A search with a filter finds just what the filter, tried on each memory, admits."""

import random

import pytest

from agent_memory.filters import compile_filter
from agent_memory_user import UserMemory

BIG = 2**53
SCALARS = [
    *(0, 1, 1.0, 1.5, -2, 10, BIG - 1, BIG, BIG + 1, -BIG - 1, 1e300),
    *("", "1", "1.0", "10", "9", "a", "a\0", "ab", "é", "北京", "2025-03-01", "x" * 64, "x" * 65),
]
VALUES = [*SCALARS, True, False, None, [], [1], ["a", 1], {"b": 1}, {"b": "a"}, {"b": 2}]
NAMES = ["a", "b", "a.b"]


def some_filter(rng, depth=0):
    if depth < 2 and rng.random() < 0.3:
        return {rng.choice(["$and", "$or"]): [some_filter(rng, depth + 1) for _ in range(2)]}
    conditions = [
        rng.choice(VALUES),
        {rng.choice(["$eq", "$ne", "$contains"]): rng.choice(VALUES)},
        {rng.choice(["$gt", "$gte", "$lt", "$lte"]): rng.choice(SCALARS)},
        {"$gt": rng.choice(SCALARS), "$lte": rng.choice(SCALARS)},
    ]
    return {rng.choice(NAMES): rng.choice(conditions)}


@pytest.mark.parametrize("seed", range(2))
def test_each_memory_gets_its_own_verdict(memory, seed):
    rng, alice, entries, admitted = random.Random(seed), UserMemory(memory, "alice"), [], 0
    for _ in range(3):
        for _ in range(30):
            metadata = {name: rng.choice(VALUES) for name in NAMES if rng.random() < 0.7}
            labels = {"category": rng.choice("pq"), "tags": rng.sample("xy", rng.randrange(3))}
            new = alice.remember(f"note {len(entries)}", metadata=metadata, **labels)
            entries.append(alice.get(new))
        for _ in range(60):
            where, category = some_filter(rng), rng.choice([None, None, "p"])
            tags, passes = rng.choice([[], [], ["x"]]), compile_filter(where)
            expected = {
                each.id
                for each in entries
                if passes(each.metadata)
                and category in (None, each.category)
                and set(tags) <= set(each.tags)
            }
            found = alice.recall("note", category=category, tags=tags, limit=100, where=where)
            assert {each.id for each in found} == expected, where
            admitted += len(expected)
    assert admitted > 500
