"""Random operations give what `InMemoryStore` gives, but for the differences in docs/store.md."""

import random

import pytest
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

LABELS = ["a", "A", "a b", "a!", "a-b", "a/b", "a%", "a_", "1", "10", "用户", "\x01", "\U0010ffff"]
KEYS = ["k", "K", "", "k 2", "键", "1"]
FIELDS = ["kind", "颜色", "a.b", "a-b", "it's", "$ref"]
# No 0 or 1, which InMemoryStore would take for False and True.
SCALARS = [None, True, False, 2, 2.0, 2.5, -3, 2**70, "2", "red", "Red", "红", "", "%"]
NUMBERS = [-3, 2, 2.5, 9, 10, "10", "9.5"]


def namespace(rng, least=1, labels=LABELS):
    return tuple(rng.choices(labels, k=rng.randint(least, 3)))


def json_value(rng, depth=2):
    match rng.randrange(5) if depth else 0:
        case 3:
            return [json_value(rng, depth - 1) for _ in range(rng.randrange(3))]
        case 4:
            return {name: json_value(rng, depth - 1) for name in rng.sample(FIELDS[:5], 2)}
    return rng.choice(SCALARS)


def value(rng):
    fields = {name: json_value(rng) for name in rng.sample(FIELDS, rng.randrange(5))}
    return fields | {"size": rng.choice(NUMBERS), "box": {"size": rng.choice(NUMBERS)}}


def filter_(rng, values):
    name = rng.choice(FIELDS)
    operand = rng.choice(values).get(name) if rng.random() < 0.7 else json_value(rng)
    ordering = {op: rng.choice(NUMBERS) for op in rng.sample(["$gt", "$gte", "$lt", "$lte"], 2)}
    parts = [
        {},
        {name: operand},
        {name: {rng.choice(["$eq", "$ne"]): operand}},
        {name: dict(list(operand.items())[:1]) if isinstance(operand, dict) else {}},
        {"size": ordering},
        {"box": {"size": ordering}},
    ]
    return rng.choice(parts) | rng.choice(parts[:3])


def seen(item):
    return item and (item.namespace, item.key, item.value)


def without_empty_namespaces(reference):
    """InMemoryStore goes on listing a namespace that was emptied, or only read."""
    fresh = InMemoryStore()
    fresh.batch(PutOp(*seen(item)) for item in reference.search((), limit=10**6))
    return fresh


@pytest.mark.parametrize("seed", range(12))
def test_random_operations_agree_with_the_in_memory_store(store, seed):
    rng, reference, values, matched = random.Random(seed), InMemoryStore(), [{}], 0
    labels = rng.sample(LABELS, 4)
    places = [(namespace(rng, labels=labels), rng.choice(KEYS)) for _ in range(40)]
    for _ in range(120):
        puts = [
            PutOp(*rng.choice(places), value(rng) if rng.random() < 0.8 else None)
            for _ in range(rng.randint(1, 3))
        ]
        values += [op.value for op in puts if op.value]
        assert store.batch(puts) == reference.batch(puts)

        gets = [GetOp(*place) for place in rng.sample(places, 3)]
        assert list(map(seen, store.batch(gets))) == list(map(seen, reference.batch(gets)))

        prefix, wanted = namespace(rng, 0, labels)[: rng.randrange(3)], filter_(rng, values)
        everything = reference.search(prefix, filter=wanted, limit=1000)
        everything.sort(key=lambda item: store.get(item.namespace, item.key).updated_at)
        offset, limit = rng.choice([0, 0, 1, 5]), rng.choice([0, 1, 3, 100])
        page = store.search(prefix, filter=wanted, offset=offset, limit=limit)
        assert list(map(seen, page)) == list(map(seen, everything[::-1][offset : offset + limit]))
        matched += bool(page and wanted)

        listing = {
            "prefix": namespace(rng, 0, [*labels, "*", "*"])[: rng.randrange(4)],
            "suffix": namespace(rng, 0, [*labels, "*", "*"])[: rng.randrange(3)],
            "max_depth": rng.choice([None, None, 0, 1, 2, 5]),
            "offset": offset,
            "limit": limit,
        }
        expected = without_empty_namespaces(reference).list_namespaces(**listing)
        assert store.list_namespaces(**listing) == expected
    assert matched > 5
