import asyncio
import contextvars
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import MappingProxyType

import pytest
from langgraph.store.base import (
    BaseStore,
    GetOp,
    InvalidNamespaceError,
    ListNamespacesOp,
    PutOp,
    SearchOp,
)

from agent_memory import (
    AgentMemoryError,
    InvalidInput,
    LimitExceeded,
    NestedTransaction,
    PluginDisabled,
    UserErased,
)
from agent_memory_store import Store
from agent_memory_store.items import table
from tests.store.embedders import Recording, by_topic
from tests.support import programs

NOTES = ("notes",)


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"in": value}
    return value


def test_an_item_outlives_the_memory_that_wrote_it(open_memory):
    value = {"text": "咖啡\x00😀", "big": 2**80, "real": 1e-7, "none": None, "list": [True, {}]}
    with open_memory() as first:
        assert isinstance(first.service(Store), BaseStore)
        first.store.put(("users", "alice"), "a", MappingProxyType(value))
    item = open_memory().store.get(("users", "alice"), "a")
    assert (item.namespace, item.key, item.value) == (("users", "alice"), "a", value)
    assert abs((datetime.now(UTC) - item.created_at).total_seconds()) < 60


def test_putting_again_keeps_the_time_of_creation(store):
    store.put(NOTES, "a", {"n": 1})
    first = store.get(NOTES, "a")
    store.put(NOTES, "a", {"n": 2})
    second = store.get(NOTES, "a")
    assert second.created_at == first.created_at == first.updated_at < second.updated_at


def test_changing_a_returned_value_changes_nothing_stored(store):
    store.put(NOTES, "a", {"tags": ["x"]})
    store.get(NOTES, "a").value["tags"].append("y")
    assert store.get(NOTES, "a").value == {"tags": ["x"]}


def test_the_reads_of_a_batch_see_its_earlier_puts(store):
    results = store.batch(
        [
            GetOp(NOTES, "a"),
            PutOp(NOTES, "a", {"text": "tea"}),
            PutOp(NOTES, "a", {"text": "coffee"}),
            GetOp(NOTES, "a"),
            SearchOp(NOTES, query="coffee"),
            SearchOp(NOTES, query="tea"),
            ListNamespacesOp(),
            PutOp(NOTES, "a", None),
            SearchOp(NOTES),
        ]
    )
    before, _, _, after, coffee, tea, listed, _, left = results
    assert (before, after.value, coffee[0].key) == (None, {"text": "coffee"}, "a")
    assert (tea, listed, left) == ([], [NOTES], [])


def test_a_batch_that_fails_late_writes_nothing(memory, store):
    memory.erase_user("gone", scrub=False)
    with pytest.raises(UserErased):
        store.batch(
            [
                PutOp(NOTES, "a", {"text": "tea"}),
                SearchOp(NOTES, query="tea"),
                PutOp(("users", "gone"), "a", {}),
            ]
        )
    assert store.search(()) == store.search((), query="tea") == []


async def test_one_callers_failure_is_not_shared_by_those_who_put_with_it(memory, store):
    await memory.aerase_user("gone", scrub=False)
    outcomes = await asyncio.gather(
        store.aput(("users", "ann"), "a", {"n": 1}),
        store.aput(("users", "gone"), "a", {"n": 2}),
        store.aput(("users", "bo"), "a", {"n": object()}),
        store.aput(("users", "cy"), "a", {"n": 4}),
        return_exceptions=True,
    )
    assert [type(outcome) for outcome in outcomes[1:3]] == [UserErased, InvalidInput]
    assert sorted(item.value["n"] for item in await store.asearch(())) == [1, 4]


async def test_many_callers_each_get_their_own_answer(store):
    async def caller(number):
        namespace = ("users", str(number % 7))
        await store.aput(namespace, str(number), {"n": number})
        return (await store.aget(namespace, str(number))).value["n"]

    assert await asyncio.gather(*map(caller, range(600))) == list(range(600))


async def test_puts_made_together_share_a_call_to_the_embedder(open_store):
    store = open_store(embed=(embedder := Recording()))
    await asyncio.gather(*(store.aput(NOTES, str(n), {"text": f"dog {n}"}) for n in range(20)))
    assert len(embedder.calls[0]) == 20


async def test_a_cancelled_put_does_not_land_on_a_later_one(open_store):
    started, release = asyncio.Event(), asyncio.Event()

    async def embed(texts):
        if texts == ["old"]:
            started.set()
            await release.wait()
        return by_topic(texts)

    store = open_store(embed=embed)
    slow = asyncio.create_task(store.aput(NOTES, "a", {"text": "old"}))
    await started.wait()
    slow.cancel()
    await store.aput(NOTES, "a", {"text": "new"})
    release.set()
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True)
    assert (await store.aget(NOTES, "a")).value == {"text": "new"}


@pytest.mark.parametrize("later", [{"n": 2}, None])
async def test_a_sync_write_does_not_overtake_a_cancelled_put_in_a_shared_batch(
    store, monkeypatch, later
):
    started, go_on, put = threading.Event(), threading.Event(), table.put

    def first_is_slow(*arguments):
        if not started.is_set():
            started.set()
            assert go_on.wait(60)
        put(*arguments)

    monkeypatch.setattr(table, "put", first_is_slow)
    kept, cancelled = (asyncio.create_task(store.aput(NOTES, key, {"n": 1})) for key in "ab")
    assert await asyncio.to_thread(started.wait, 60)
    cancelled.cancel()
    threading.Timer(0.2, go_on.set).start()
    store.batch([PutOp(NOTES, "b", later)])
    await kept
    assert getattr(store.get(NOTES, "b"), "value", None) == later


@pytest.mark.parametrize("embed", [None, by_topic])
async def test_writes_made_together_take_effect_in_their_order(open_store, embed):
    store = open_store(embed=embed)
    await asyncio.gather(
        *(store.aput(NOTES, "a", {"text": "dog"}), store.adelete(NOTES, "a")),
        *(store.adelete(NOTES, "b"), store.aput(NOTES, "b", {"n": 1})),
        *(store.aput(NOTES, "c", {"n": 1}), store.aupdate(NOTES, "c", add_one)),
        *(store.aput(NOTES, "d", {"n": 1}), store.abatch([PutOp(NOTES, "d", {"n": 5})] * 2)),
    )
    left = {item.key: item.value["n"] for item in await store.asearch(NOTES)}
    assert left == {"b": 1, "c": 2, "d": 5}


async def test_updates_made_together_each_see_their_callers_variables(store):
    name = contextvars.ContextVar("name")

    async def caller(key):
        name.set(key)
        return await store.aupdate(NOTES, key, lambda _: {"by": name.get()})

    assert await asyncio.gather(*map(caller, "ab")) == [{"by": "a"}, {"by": "b"}]


def test_namespaces_can_be_paged_through_at_any_depth(store):
    namespaces = [("users", f"{n:02}", part) for n in range(60) for part in "abc"]
    store.batch(PutOp(namespace, key, {}) for namespace in namespaces for key in "xy")
    for depth in (None, 2, 1):
        pages = [store.list_namespaces(max_depth=depth, limit=25, offset=25 * n) for n in range(8)]
        listed = [namespace for page in pages for namespace in page]
        assert listed == sorted({namespace[:depth] for namespace in namespaces})


def test_one_store_serves_several_loops_and_sync_calls_on_them(store):
    async def use(key):
        await store.aput(NOTES, key, {})
        return store.get(NOTES, key).key

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda key: asyncio.run(use(key)), "abcdefgh")) == list("abcdefgh")


async def test_a_disabled_store_refuses_calls_until_it_is_enabled(memory, store):
    store.put(NOTES, "a", {})
    memory.plugins.disable("store")
    outcomes = await asyncio.gather(
        store.aget(NOTES, "a"), store.aget(NOTES, "b"), return_exceptions=True
    )
    assert [type(outcome) for outcome in outcomes] == [PluginDisabled] * 2
    memory.plugins.enable("store")
    assert await store.aget(NOTES, "a")


def test_a_prefix_matches_whole_labels_exactly(store):
    labels = ["1", "10", "1 ", "1!", "1/x", "%", "_", "a", "A", "*", "a%", "1!20"]
    store.batch(PutOp(("users", label, "notes"), "k", {"text": "tea"}) for label in labels)
    for label in labels:
        for query in (None, "tea"):
            found = store.search(("users", label), query=query)
            assert [item.namespace for item in found] == [("users", label, "notes")]


def test_a_namespace_is_listed_only_while_it_holds_an_item(store):
    store.put(NOTES, "a", {})
    store.get(("only", "read"), "a")
    assert store.list_namespaces() == [NOTES]
    store.delete(NOTES, "a")
    assert store.list_namespaces() == []


@pytest.mark.parametrize(
    ("value", "error", "cause"),
    [
        ({"a": {1, 2}}, InvalidInput, "set"),
        ({"a": datetime.now(UTC)}, InvalidInput, "datetime"),
        ({"a": float("nan")}, InvalidInput, "nan"),
        ({1: "a"}, InvalidInput, "key of type int"),
        ({"a": "\ud800"}, InvalidInput, "surrogate"),
        (["a"], InvalidInput, "must be a dict"),
        ({"a": "x" * 2**24}, LimitExceeded, "16,777,216 bytes"),
        (nested(100), LimitExceeded, "100 levels"),
        (nested(50_000), LimitExceeded, "100 levels"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_bad_value_is_refused_with_its_key_and_the_cause(store, value, error, cause):
    store.put(NOTES, "my-key", {"kept": True})
    with pytest.raises(error, match=f"'my-key'.*{cause}"):
        store.put(NOTES, "my-key", value)
    assert store.get(NOTES, "my-key").value == {"kept": True}


def test_input_at_the_limits_is_stored(store):
    namespace, key = ("n" * 1535,), "键" * 341
    store.put(namespace, key, nested(99))
    assert store.get(namespace, key).value == nested(99)


@pytest.mark.parametrize(
    "op",
    [
        PutOp(NOTES, "键" * 342, {}),
        PutOp(NOTES, "\udc80", {}),
        PutOp(("n" * 1536,), "a", {}),
        PutOp(("n",) * 10**6, "a", {}),
        PutOp(NOTES, "a", {}, index="text"),
        PutOp(NOTES, "a", {}, index=["f"] * 101),
        PutOp(NOTES, "a", {"a": ["x" * 2**20]}, index=["{" + "a," * 500 + "a}"]),
        PutOp(NOTES, "a", {}, ttl=0),
        PutOp(NOTES, "a", {}, ttl=float("nan")),
        PutOp(NOTES, "a", {}, ttl="5"),
        SearchOp(NOTES, limit=-1),
        SearchOp(NOTES, offset="1"),
        SearchOp(NOTES, query="q" * 32_001),
        SearchOp(NOTES, filter={"a": "x" * 70_000}),
        ListNamespacesOp(max_depth=-1),
        "get",
    ],
    ids=range(16),
)
def test_a_bad_operation_is_refused(store, op):
    with pytest.raises(InvalidInput):
        store.batch([op])


@pytest.mark.parametrize("namespace", ["notes", (), ("a.b",), ("",), (1,), ([],), ("langgraph",)])
def test_a_batch_refuses_the_namespaces_that_put_does(store, namespace):
    with pytest.raises(InvalidNamespaceError) as refusal:
        store.batch([PutOp(namespace, "a", {})])
    assert isinstance(refusal.value, AgentMemoryError)


def add_one(value):
    return {"n": value["n"] + 1}


def test_eight_workers_adding_one_a_hundred_times_reach_800(db_url, store):
    program = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        from agent_memory import AgentMemory

        store = AgentMemory(sys.argv[1], enabled_plugins=["store"]).store

        def work(_):
            for _ in range(100):
                store.update(("counts",), "n", lambda value: {"n": value["n"] + 1}, {"n": 0})

        list(ThreadPoolExecutor(4).map(work, range(4)))
    """
    for process in [programs.start(program, db_url) for _ in range(2)]:
        programs.finish(process)
    assert store.get(("counts",), "n").value == {"n": 800}


async def test_concurrent_updates_each_see_another_value(store):
    updates = (store.aupdate(NOTES, "n", add_one, {"n": 0}) for _ in range(30))
    assert sorted(value["n"] for value in await asyncio.gather(*updates)) == list(range(1, 31))


def test_update_works_on_a_copy_of_its_default(store):
    default = {"seen": []}
    new = store.update(NOTES, "a", lambda value: value["seen"].append(1) or value, default)
    assert (new, default) == ({"seen": [1]}, {"seen": []})
    assert store.update(NOTES, "b", lambda value: {"was": value}) == {"was": None}


def test_an_update_that_goes_wrong_leaves_the_item_as_it_was(store):
    store.put(NOTES, "a", {"n": 1})
    for fn, error in [
        (lambda value: 1 / 0, ZeroDivisionError),
        (lambda value: value.update(n=2), InvalidInput),
        (lambda value: store.get(NOTES, "a").value, NestedTransaction),
    ]:
        with pytest.raises(error):
            store.update(NOTES, "a", fn)
    assert store.get(NOTES, "a").value == {"n": 1}
