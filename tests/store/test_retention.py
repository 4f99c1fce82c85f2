import time as real_time

import pytest
from langgraph.store.base import GetOp, PutOp
from structlog.testing import capture_logs

from agent_memory import ConfigError
from tests.support.programs import wait_until

NOTES = ("notes",)
DAY = 24 * 60


def keys(store, prefix=NOTES):
    return sorted(item.key for item in store.search(prefix, limit=100, refresh_ttl=False))


def rows(memory, table="long_term_memory"):
    return memory.db.read(lambda tx: tx.execute(f"SELECT COUNT(*) FROM {table}").fetchone()[0])


def test_an_item_past_its_ttl_is_gone_before_any_sweep(memory, store, time):
    store.put(NOTES, "a", {"text": "tea"}, ttl=5)
    time.passes(4)
    assert keys(store) == ["a"]
    time.passes(2)
    assert store.get(NOTES, "a") is None
    assert store.search(()) == store.search((), query="tea") == store.list_namespaces() == []
    assert list(store.key_value(NOTES).yield_keys()) == []
    assert (memory.health()["store"]["records_count"], rows(memory)) == (0, 1)


def test_an_expired_item_takes_no_place_on_a_page(store, time):
    store.put(NOTES, "lasting", {"text": "tea and much else"})
    store.batch(PutOp(NOTES, str(n), {"text": "tea"}, ttl=1) for n in range(30))
    time.passes(2)
    for query in (None, "tea"):
        assert [item.key for item in store.search(NOTES, query=query, limit=1)] == ["lasting"]


def test_an_item_put_over_an_expired_one_is_new(store, time):
    store.batch(PutOp(NOTES, key, {"n": 5}, ttl=1) for key in "ab")
    time.passes(2)
    store.put(NOTES, "a", {})
    assert (item := store.get(NOTES, "a")).created_at == item.updated_at
    assert store.update(NOTES, "b", lambda value: value, {"n": 0}) == {"n": 0}


@pytest.mark.parametrize(
    ("settings", "read", "survivors"),
    [
        ({}, lambda store: store.get(NOTES, "a"), ["a"]),
        ({}, lambda store: store.search(NOTES, query="tea"), ["a"]),
        ({}, lambda store: store.search(NOTES, limit=1), ["b"]),
        ({}, lambda store: store.batch([PutOp(("x",), "x", {}), GetOp(NOTES, "a")]), ["a"]),
        ({}, lambda store: store.get(NOTES, "a", refresh_ttl=False), []),
        ({"refresh_on_read": False}, lambda store: store.get(NOTES, "a"), []),
        ({"refresh_on_read": False}, lambda store: store.key_value(NOTES).mget(["a"]), []),
        ({"refresh_on_read": False}, lambda store: store.get(NOTES, "a", refresh_ttl=True), ["a"]),
    ],
)
def test_a_read_renews_the_ttl_of_what_it_returns(open_memory, time, settings, read, survivors):
    with open_memory(enabled_plugins=["store"], store=settings) as memory:
        memory.store.put(NOTES, "a", {"text": "tea"}, ttl=10)
        memory.store.put(NOTES, "b", {"text": "milk"}, ttl=10)
        time.passes(8)
        read(memory.store)
    store = open_memory(enabled_plugins=["store"]).store
    time.passes(8)
    assert keys(store) == survivors
    time.passes(3)
    assert keys(store) == []


def test_ttl_days_applies_unless_the_item_says_otherwise(open_store, time):
    store = open_store(ttl_days=7)
    store.put(NOTES, "default", {})
    store.batch([PutOp(NOTES, "batched", {})])
    store.update(NOTES, "updated", dict, {})
    store.put(NOTES, "short", {}, ttl=5)
    store.put(NOTES, "forever", {}, ttl=None)
    for key in ("short", "forever"):
        store.update(NOTES, key, dict)
    time.passes(6 * DAY)
    assert keys(store) == ["batched", "default", "forever", "updated"]
    time.passes(2 * DAY)
    assert keys(store) == ["forever"]


def test_a_sweep_deletes_what_expired_with_its_search_documents(memory, store, time):
    store.put(NOTES, "lasting", {"text": "tea"})
    store.batch(PutOp(NOTES, str(n), {"text": "tea"}, ttl=1) for n in range(2100))
    store.node_cache().set({(("n",), "brief"): (1, 5), (("n",), "lasting"): (2, None)})
    assert memory.sweep(dry_run=True) == {"store": 2101}
    assert rows(memory) == 2101
    assert memory.sweep() == {"store": 2101}
    assert [rows(memory, t) for t in ("long_term_memory", "search_documents", "store_cache")] == [
        1
    ] * 3


def test_the_background_sweep_runs_by_itself(open_memory):
    memory = open_memory(enabled_plugins=["store"], store={"sweep_interval": 0.05})
    memory.store.put(NOTES, "a", {}, ttl=0.002)
    wait_until(lambda: rows(memory) == 0)


def test_a_full_namespace_drops_its_least_recently_used_and_logs_it(open_memory):
    settings = {"enabled_plugins": ["store"], "store": {"max_items_per_namespace": 3}}
    with open_memory(**settings) as memory:
        memory.store.batch(PutOp(NOTES, key, {"text": f"secret {key}"}) for key in "wxy")
        memory.store.put((*NOTES, "below"), "other", {})
        memory.store.get(NOTES, "w")
    store = open_memory(**settings).store
    with capture_logs() as logs:
        store.put(NOTES, "y", {"text": "again"})
        store.put(NOTES, "z", {})
    assert keys(store) == ["other", "w", "y", "z"]
    assert [item.key for item in store.search(NOTES, query="secret")] == ["w"]
    assert [(e["event"], e["namespace"], e["count"]) for e in logs] == [("items_evicted", NOTES, 1)]


def test_peek_and_browse_put_off_neither_eviction_nor_expiry(open_memory, time):
    settings = {"enabled_plugins": ["store"], "store": {"max_items_per_namespace": 3}}
    with open_memory(**settings) as memory:
        store = memory.store
        store.batch([PutOp(NOTES, "old", {"text": "tea"}), PutOp(NOTES, "new", {})])
        store.put(NOTES, "brief", {"text": "tea"}, ttl=10)
        time.passes(9)
        assert store.peek(NOTES, "old") and store.peek(NOTES, "brief")
        assert len(store.browse(NOTES, "tea")) == 2
    store = open_memory(**settings).store
    store.put(NOTES, "newest", {})
    time.passes(2)
    assert keys(store) == ["new", "newest"]


def test_expired_items_make_room_before_live_ones(open_store, time):
    store = open_store(max_items_per_namespace=2)
    store.batch([PutOp(NOTES, "old", {}), PutOp(NOTES, "expired", {}, ttl=1)])
    time.passes(2)
    with capture_logs() as logs:
        store.put(NOTES, "new", {})
    assert (keys(store), logs) == (["new", "old"], [])


def test_of_a_batch_larger_than_the_namespace_the_last_items_stay(open_store):
    store = open_store(max_items_per_namespace=2)
    store.batch(PutOp(NOTES, key, {}) for key in "edcba")
    assert keys(store) == ["a", "b"]


def test_one_users_own_item_never_pushes_out_anothers(open_store):
    store = open_store(max_items_per_namespace=1)
    store.batch(PutOp(("users",), user, {}) for user in ("ann", "bo"))
    assert keys(store, ("users",)) == ["ann", "bo"]


def test_a_ttl_runs_on_the_real_clock(store):
    store.put(NOTES, "a", {}, ttl=0.001)
    real_time.sleep(0.1)
    assert store.get(NOTES, "a") is None


@pytest.mark.parametrize(
    "setting",
    [
        {"ttl_days": 0},
        {"max_items_per_namespace": 0},
        {"sweep_interval": "often"},
        {"user_namespaces": ["users"]},
        {"user_namespaces": ["users.{user_id}"]},
        {"user_namespaces": ["a/{user_id}/{other}"]},
        {"index_fields": "text"},
        {"embed": "./missing.py:embed"},
        {"embed": "no_such_thing:model"},
    ],
    ids=str,
)
def test_an_invalid_setting_is_named(open_store, setting):
    with pytest.raises(ConfigError, match=next(iter(setting))):
        open_store(**setting)
