import pytest
from langgraph.store.base import PutOp

from agent_memory import InvalidInput

VALUES = {
    "nine": {"size": 9, "flag": 1, "tags": ["a"], "颜色": "红", "on": "2026-01-31"},
    "ten": {"size": 10, "flag": True, "tags": ["a", "b"], "box": {"flags": [True]}},
    "two": {"size": 2.0, "flag": 0, "tags": "a", "box": {"flags": [1]}, "on": "2025-12-01"},
    "big": {"size": "big", "flag": False, "box.flags": 7},
    "odd": {"size": True, "id": 2**60 + 1},
    "word": {"size": "infinity", "id": 2**60},
}


@pytest.mark.parametrize(
    ("wanted", "keys"),
    [
        ({"颜色": "红"}, "nine"),
        ({"size": {"$gt": 9}}, "ten"),
        ({"size": {"$gt": 3}}, "nine ten"),
        ({"size": {"$gte": 0, "$lt": 9}}, "two"),
        ({"size": 2}, "two"),
        ({"id": {"$gt": 2**60}}, "odd"),
        ({"flag": True}, "ten"),
        ({"flag": 1}, "nine"),
        ({"flag": {"$eq": False}}, "big"),
        ({"flag": {"$ne": 0}}, "big nine odd ten word"),
        ({"box": {"flags": [True]}}, "ten"),
        ({"box": {"$eq": {"flags": [1]}}}, "two"),
        ({"box.flags": 7}, "big"),
        ({"box.flags": [1]}, "two"),
        ({"box.flags": {"$contains": True}}, "ten"),
        ({"box.flags.deeper": 7}, ""),
        ({"box.flags": None}, "nine odd word"),
        ({"tags": {"$eq": ["a"]}}, "nine"),
        ({"tags": ("a", "b")}, "ten"),
        ({"tags": None}, "big odd word"),
        ({"tags": {"$contains": "a"}}, "nine ten"),
        ({"tags": {"$contains": ["b", "a"]}}, "ten"),
        ({"on": {"$gte": "2026-01-01"}}, "nine"),
        ({"$and": [{"size": {"$gt": 3}}, {"flag": 1}]}, "nine"),
        ({"$or": [{"size": "big"}, {"size": 10}], "flag": False}, "big"),
    ],
    ids=str,
)
def test_a_filter_gives_the_right_items(store, wanted, keys):
    store.batch(PutOp(("things",), key, value) for key, value in VALUES.items())
    assert sorted(item.key for item in store.search(("things",), filter=wanted)) == keys.split()


@pytest.mark.parametrize(
    "wanted",
    [{"a": {"$like": "x"}}, {"a": {"$gt": 1, "b": 2}}, {"a": {"$gt": None}}, {"$or": {}}, ["a"]],
    ids=str,
)
def test_a_malformed_filter_is_refused_even_by_an_empty_store(store, wanted):
    with pytest.raises(InvalidInput):
        store.search((), filter=wanted)
