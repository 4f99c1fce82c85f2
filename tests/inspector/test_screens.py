"""Threads, the store and health; and what holds for every screen."""

import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from agent_memory_inspector.paging import PAGE_SIZE
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.checkpointer.graphs import DeltaState, TranscriptState, chat
from tests.support.agents import agent_for, config
from tests.support.api import all_rows
from tests.support.notebook import NotebookPlugin


class Order(TypedDict, total=False):
    messages: Annotated[list, operator.add]
    note: object


def graph_of(memory, node):
    return (
        StateGraph(Order).add_node("ask", node).add_edge(START, "ask").compile(memory.checkpointer)
    )


def test_a_thread_shows_its_interrupt_until_it_is_answered(memory, site):
    graph = graph_of(memory, lambda state: {"note": interrupt("Refund 40 euros?")})
    graph.invoke({"note": "undecided"}, config())

    page = site("/threads").follow("monday")
    assert "Waiting for an answer Refund 40 euros?" in page.text and "Next to run ask" in page.text
    graph.invoke(Command(resume="approved"), config())
    page = site("/threads", user="alice").follow("monday")
    assert page.texts(".data") == ['"approved"'] and "Waiting" not in page.text
    assert page.follow("Step 0").texts(".data") == ['"undecided"']


@pytest.mark.parametrize("state", [DeltaState, TranscriptState])
def test_messages_read_as_a_chat_in_every_kind_of_channel(memory, site, state):
    graph = chat(memory.checkpointer, state)
    said = graph.invoke({"messages": [{"role": "user", "content": "Hello"}]}, config())["messages"]
    assert site("/thread", id="monday").texts(".bubble")[0] == "Hello"
    assert len(site("/thread", id="monday").texts(".bubble")) == len(said)


@pytest.mark.parametrize(
    "messages",
    [
        [{"content": [{"type": "image", "url": "x"}, "Look", {"text": 1}], "tool_calls": 1}],
        [{"content": None, "role": 5}, {"content": {"a": 1}}],
        ["plain", ("user", "a pair"), None],
    ],
)
def test_any_state_is_shown_and_a_huge_one_is_cut_short(memory, site, messages):
    graph_of(memory, lambda state: {}).invoke({"messages": messages, "note": "é" * 10**5}, config())
    page = site("/thread", id="monday")
    assert page.status == 200 and "cut short" in page.text and len(page.response.text) < 40_000
    download = site.http.get(page.html.select_one("[href*=export]")["href"])
    assert download.json()["note"] == "é" * 10**5


def test_the_store_is_browsed_and_searched(memory, site):
    memory.store.put(("docs",), "index", {"text": "All about tea"})
    memory.store.put(("docs", "zh"), "龙井", {"text": "杭州的绿茶"})

    docs = site("/store").follow("docs")
    assert (docs.texts(".folders a"), docs.texts(".row")) == (["zh"], ["index"])
    assert docs.follow("zh").follow("龙井").texts(".data") == ['{ "text": "杭州的绿茶" }']
    assert site("/store").submit("Search", q="绿茶").texts(".row") == ["龙井"]


def test_health_shows_plugins_sizes_and_fresh_findings_on_request(memory, site, alice):
    alice.add_turn("monday", "user", "Hello")
    page = site("/health")
    assert {"checkpointer", "store", "user_memory"} <= set(page.texts(".chart dt"))
    assert "turns 1" in page.text and not page.texts(".tag.bad")

    memory.db.write(lambda tx: tx.execute("DELETE FROM user_sessions").rowcount)
    page = page.submit("Check again")
    assert "Has problems" in page.text and "are in no session" in page.texts(".tight li")[0]


def test_health_shows_the_learning_backlog(open_memory, open_site):
    settings = {"extractor": ScriptedModel(), "extract_in_background": True}
    memory = open_memory(user_memory=settings)
    agent_for(memory, ScriptedModel()).invoke({"messages": "I live in Lyon."}, config())

    waiting = memory.health()["user_memory"]["pending_turns_count"]
    (tile,) = (t for t in open_site(memory)("/health").texts(".tiles .card") if "backlog" in t)
    assert waiting and tile.startswith(f"Learning backlog {waiting} message")


@pytest.mark.parametrize(
    "plugin, menu, tabs",
    [
        ("notebook", "Users Health", "Preview"),
        ("store", "Users Store Health", "Preview"),
        ("checkpointer", "Users Threads Health", "Preview Threads"),
        ("user_memory", "Users Health", "Memories Conversations Profile Preview"),
    ],
)
def test_only_the_screens_of_the_plugins_are_there(open_memory, open_site, plugin, menu, tabs):
    memory = open_memory(
        plugins=[NotebookPlugin], enabled_plugins={"inspector", "notebook", plugin}
    )
    memory.notebook.add("alice", "Bought hiking boots")
    site = open_site(memory)

    page = site("/user/preview", user="alice", message="boots")
    assert (page.texts(".menu a"), page.texts(".tabs a")) == (menu.split(), tabs.split())
    assert "Bought hiking boots" in page.text
    assert {answer.status_code for answer in site.crawl().values()} == {200}
    assert (site("/store").status == 404) == (plugin != "store")


def test_looking_changes_nothing(open_memory, open_site, say):
    say("I live in Lyon.", "I love hiking.")
    memory = open_memory(store={"ttl_days": 1, "max_items_per_namespace": 9})
    memory.store.put(("docs",), "tea", {"text": "Tea in Lyon"})
    age = "UPDATE long_term_memory SET expires_at = expires_at - 3600000000"
    memory.db.write(lambda tx: tx.execute(age).rowcount)
    site, before = open_site(memory), all_rows(memory)

    site.crawl()
    for path in ("/user/memories", "/user/conversations", "/user/preview", "/store"):
        assert "Lyon" in site(path, user="alice", q="Lyon", message="Lyon").texts(".card")[-1]
    memory.close()  # It writes the counts that it has put off.
    assert all_rows(open_memory()) == before


def test_every_list_is_paged(memory, site, alice):
    many = range(PAGE_SIZE + 2)
    graph = graph_of(memory, lambda state: {})
    graph.update_state(config("long"), {"messages": [{"content": f"Tea {n}"} for n in many]}, "ask")
    versioned = alice.remember("Tea")
    for n in many[1:]:
        UserMemory(memory, f"tea{n}").update_profile()
        alice.remember(f"Tea number {n}")
        alice.update(versioned, f"Tea version {n}")
        alice.add_turn(f"session {n}", "user", "Hello")
        graph.update_state(config(f"thread {n}"), {}, "ask")
        graph.update_state(config("long"), {"note": n}, "ask")
    for n in many:
        alice.add_turn("long", "user", f"Tea {n}")
        memory.store.put(("items",), str(n), {"text": "tea"})
        memory.store.put(("tree", str(n)), "leaf", {})
    UserMemory(memory, "tea").update_profile()

    def count(page, selector, pager="main"):
        first, second = page.texts(selector), page.follow("", f"{pager} [rel=next]").texts(selector)
        assert len(first) == PAGE_SIZE and not set(first) & set(second)
        return len(first + second)

    hers = {"user": "alice"}
    assert count(site(), ".row") == len(many) + 2
    assert {
        count(site(q="tea"), ".row"),
        count(site("/user/memories", **hers), ".row"),
        count(site("/user/memories", q="tea", **hers), ".row"),
        count(site("/user/memory", id=versioned, **hers), ".timeline .text"),
        count(site("/user/conversations", **hers), ".row"),
        count(site("/user/conversations", q="tea", **hers), ".row"),
        count(site("/user/conversation", id="long", **hers), ".bubble"),
        count(site("/threads"), ".row"),
        count(site("/threads", **hers), ".row"),
        count(site("/thread", id="long"), ".bubble", ".stack"),
        count(site("/thread", id="long"), ".timeline a", "section"),
        count(site("/store", ns="items"), ".row"),
        count(site("/store", q="tea"), ".row"),
        count(site("/store", ns="tree"), ".folders a"),
    } == {len(many)}
