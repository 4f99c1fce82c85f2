import asyncio
import operator
import sys
from dataclasses import dataclass
from typing import Annotated, TypedDict

import pytest
from langgraph.cache.memory import InMemoryCache
from langgraph.func import entrypoint, task
from langgraph.graph import START, StateGraph
from langgraph.types import CachePolicy

from agent_memory import InvalidInput, UserErased, user_id_of
from agent_memory_store import langgraph_private


class State(TypedDict):
    question: str
    answers: Annotated[list, operator.add]


@dataclass
class Context:
    user_id: str


ASK = {"question": "balance"}


def as_user(user):
    return {"configurable": {"user_id": user}}


def graph(cache, runs, ttl=None, during=lambda: None):
    """Two nodes at once, so that results are cached from worker threads."""

    def answer(state, config):
        runs.append(user := user_id_of(config))
        during()
        return {"answers": [f"{state['question']} of {user}"]}

    builder = StateGraph(State, context_schema=Context)
    for name in ("one", "two"):
        builder.add_node(name, answer, cache_policy=CachePolicy(ttl=ttl)).add_edge(START, name)
    return builder.compile(cache=cache)


CALLS = {
    "invoke": lambda app, user: app.invoke(ASK, as_user(user)),
    "ainvoke": lambda app, user: asyncio.run(app.ainvoke(ASK, as_user(user))),
    "context": lambda app, user: app.invoke(ASK, context=Context(user)),
    "subgraph": lambda app, user: (
        StateGraph(State).add_node("inner", app).add_edge(START, "inner").compile()
    ).invoke(ASK, as_user(user)),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_node_runs_once_for_each_user(open_store, call):
    runs = []
    for user in ("ann", "bo", None, "ann", "bo", None):
        app = graph(open_store().node_cache(), runs)
        assert call(app, user)["answers"] == [f"balance of {user}"] * 2
    assert runs == ["ann", "ann", "bo", "bo", None, None]


async def test_users_who_run_at_once_get_their_own_results(store):
    app, users = graph(store.node_cache(), runs := []), [f"user{n}" for n in range(10)]
    for _ in range(2):
        results = await asyncio.gather(*(app.ainvoke(ASK, as_user(user)) for user in users))
        assert [result["answers"][0] for result in results] == [f"balance of {u}" for u in users]
    assert len(runs) == 20


def test_a_task_is_cached_for_each_user(store):
    runs = []

    @task(cache_policy=CachePolicy())
    def double(number):
        runs.append(number)
        return number * 2

    @entrypoint(cache=store.node_cache())
    def flow(number):
        return double(number).result()

    assert [flow.invoke(4, as_user(user)) for user in ("ann", "bo", "ann")] == [8, 8, 8]
    assert len(runs) == 2


def test_a_ttl_is_in_seconds_and_a_hit_does_not_renew_it(store, time):
    app = graph(store.node_cache(), runs := [], ttl=60)
    for expected in (2, 2, 4):
        app.invoke(ASK)
        assert len(runs) == expected
        time.passes(0.7)


def test_clearing_a_node_clears_it_for_all_users(store):
    app = graph(store.node_cache(), runs := [])
    for _ in range(2):
        for user in ("ann", "bo"):
            app.invoke(ASK, as_user(user))
        app.clear_cache(["one"])
    assert runs[4:] == ["ann", "bo"]


async def test_the_cache_can_be_called_directly(store):
    cache, one, two = store.node_cache(), (("a", "b.c"), "k"), (("a",), "k")
    await cache.aset({one: ({"x": b"1"}, None), two: (None, 60), (("a",), "now"): (1, 0)})
    assert cache.get([one, two, (("a",), "now")]) == {one: {"x": b"1"}, two: None}
    await cache.aclear([("a",)])
    assert list(await cache.aget([one, two])) == [one]
    assert store.list_namespaces() == []
    cache.clear()
    assert cache.get([one]) == {}


def test_a_run_in_flight_cannot_cache_an_erased_users_result(memory, store):
    app = graph(store.node_cache(), [], during=lambda: memory.erase_user("ann", scrub=False))
    with pytest.raises(UserErased):
        app.invoke(ASK, as_user("ann"))
    assert memory.health()["store"]["cached_results_count"] == 0


def test_a_cache_that_cannot_see_the_run_refuses_to_mix_users(store):
    class Wrapper(InMemoryCache):
        def get(self, keys):
            return store.node_cache().get(keys)

    with pytest.raises(InvalidInput, match="whose run"):
        graph(Wrapper(), []).invoke(ASK, as_user("ann"))


def test_langgraph_still_is_as_the_cache_assumes():
    """If this fails, mend `langgraph_private`: until then the cache may mix users' results."""
    seen = []

    class Watching(InMemoryCache):
        def __getattribute__(self, name):
            if name in ("get", "set"):
                seen.append((name, user_id_of(langgraph_private.config_of_run(sys._getframe(1)))))
            return super().__getattribute__(name)

    builder = StateGraph(dict).add_node("n", lambda state: state, cache_policy=CachePolicy())
    graph = builder.set_entry_point("n").compile(cache=(cache := Watching()))
    graph.invoke({"n": 1}, {"configurable": {"user_id": "ann"}})
    assert set(seen) == {("get", "ann"), ("set", "ann")}
    assert {namespace[0] for namespace in cache._cache} == {langgraph_private.NODE_RESULTS}
