"""`erase_thread` and `delete_thread`, with the saver and user memory behind a real agent."""

import pytest
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import CachePolicy

from agent_memory import AgentMemoryError, MemoryPlugin, clock, hookimpl, search
from agent_memory_store.agent import ToolCacheMiddleware
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, call, config, known, sent_for, transcript
from tests.support.programs import occurrences

SAID = "I love zugzwangs. My locker is at Quillingham station. 我的储物柜在鹦鹉洲。"
REPLY = "Xylographic lockers are rare."
QUESTION = "Where did I say my locker is?"


def say(memory, thread, text, *replies, user="alice", tools=()):
    model = ScriptedModel(replies=list(replies))
    options = {"checkpointer": memory.checkpointer, "tools": tools}
    agent_for(memory, model, options=options).invoke({"messages": text}, config(thread, user))
    return repr(model.prompts[-1])


def talk(memory):
    """A thread to remove, and another that was shown its turns and what it taught."""
    say(memory, "other", "I live in Lyon.")
    say(memory, "doomed", f"{SAID} I live in Lyon.", REPLY)
    quoted = say(memory, "quoting", QUESTION)
    assert all(word in quoted for word in ("Quillingham", "Xylographic", "zugzwangs"))


@pytest.mark.sqlite_only
def test_no_byte_of_it_is_left_even_where_it_was_quoted(memory, db_url):
    talk(memory)
    traces = "zugzwang", "uillingham", "ylograph", "鹦鹉", "储物"
    assert all(occurrences(db_url, *traces).values())

    memory.erase_thread("doomed")
    assert not any(occurrences(db_url, *traces).values())


def test_the_quoting_thread_goes_on_and_the_rest_is_unchanged(memory, cli):
    talk(memory)
    alice = UserMemory(memory, "alice")
    before = [
        alice.session_history("other"),
        alice.session_history("quoting"),
        alice.recall("Lyon"),
    ]

    memory.erase_thread("doomed")

    assert [alice.session_history("other"), alice.session_history("quoting")] == before[:2]
    assert [(e.id, e.source) for e in alice.list_memories()] == [
        (e.id, e.source) for e in before[2]
    ]
    sent = say(memory, "quoting", "And my locker?")
    assert QUESTION in sent and "Quillingham" not in sent and "zugzwangs" not in sent
    cli("doctor")


def test_a_memory_that_was_also_said_elsewhere_stays_with_that_source(memory):
    for thread in ("doomed", "other"):
        say(memory, thread, "I live in Lyon.")
    say(memory, "doomed", "I love bees.")
    UserMemory(memory, "alice").remember("I love bees")

    memory.erase_thread("doomed")
    sources = {e.content: e.source.session_id for e in UserMemory(memory, "alice").list_memories()}
    assert sources == {"I live in Lyon": "other", "I love bees": None}


def test_with_a_user_only_what_is_theirs_goes(memory):
    for user in ("alice", "bob"):
        UserMemory(memory, user).add_conversation("default", [("user", "I love bees.")])

    memory.erase_thread("default", user_id="alice")
    assert (known(memory), transcript(memory, "default")) == ([], [])
    assert known(memory, "bob") and transcript(memory, "default", "bob")


@pytest.mark.parametrize("saver", ["ours", "another"])
def test_a_run_in_flight_cannot_write_it_back_and_a_new_run_starts_empty(memory, saver):
    @tool
    def wait() -> str:
        """Take so long that the user erases the thread."""
        memory.erase_thread("doomed")
        return "Done."

    model = ScriptedModel(replies=[call("wait"), call("remember", content="I love bees"), REPLY])
    options = {"tools": [wait]} | ({"checkpointer": memory.checkpointer} if saver == "ours" else {})
    try:
        agent_for(memory, model, options=options).invoke({"messages": SAID}, config("doomed"))
    except AgentMemoryError:
        assert saver == "ours"

    assert known(memory) == transcript(memory, "doomed") == []
    assert "Quillingham" not in repr(memory.export_user("alice"))
    assert "Quillingham" not in say(memory, "doomed", "Hello again")
    assert transcript(memory, "doomed") == [("user", "Hello again"), ("assistant", "OK.")]


@pytest.mark.parametrize("erasing", [False, True])
def test_a_deleted_thread_is_never_shown_again(open_memory, erasing):
    memory = open_memory(user_memory={"erase_deleted_threads": erasing})
    talk(memory)

    memory.checkpointer.delete_thread("doomed")

    sent = sent_for(memory, QUESTION, recall="locker") + say(memory, "quoting", "And my locker?")
    assert "Quillingham" not in sent and "Xylographic" not in sent
    assert transcript(memory, "doomed") == []
    assert ("I love zugzwangs" in known(memory)) != erasing


def test_an_export_keeps_what_was_withheld_and_what_was_added(memory, open_memory, new_db_url):
    talk(memory)
    sent = say(memory, "quoting", "Thanks")
    memory.checkpointer.delete_thread("other")
    elsewhere = open_memory(new_db_url())

    elsewhere.import_user(memory.export_user("alice"))

    ours = [each.export_user("alice")["plugins"]["user_memory"] for each in (memory, elsewhere)]
    assert ours[0] == ours[1]
    assert "Quillingham" in sent and "Quillingham" in say(elsewhere, "quoting", "Bye")
    elsewhere.erase_thread("doomed")
    assert "Quillingham" not in repr(elsewhere.export_user("alice"))


@pytest.mark.parametrize("asking", [None, "alice"])
async def test_the_results_that_its_runs_cached_go_with_it(memory, db_url, asking):
    @tool
    def locker(owner: str) -> str:
        """Find a locker."""
        return f"Locker of {owner}"

    graph = StateGraph(MessagesState).add_node(
        "echo", lambda state: {"messages": state["messages"][0].text}, cache_policy=CachePolicy()
    )
    app = graph.add_edge(START, "echo").compile(cache=memory.store.node_cache())
    runs = [("doomed", "alice", "Quimby"), ("other", "alice", "Wimble"), ("his", "bob", "Oxley")]
    for thread, user, word in runs:
        model = ScriptedModel(replies=[call("locker", owner=word)])
        caching = [ToolCacheMiddleware(memory, ["locker"])]
        agent = agent_for(memory, model, after=caching, options={"tools": [locker]})
        agent.invoke({"messages": "Where is it?"}, config(thread, user))
        await app.ainvoke({"messages": word}, config(thread, user))

    assert memory.erase_thread("doomed", user_id="bob")["store"] == 0
    assert memory.erase_thread("doomed", user_id=asking)["store"] == 2
    assert memory.health()["store"]["cached_results_count"] == 4
    assert "://" in db_url or occurrences(db_url, "Quimby") == {"Quimby": 0}


@pytest.mark.parametrize("asking", [None, "alice"])
async def test_a_run_in_flight_caches_nothing_after_its_thread_is_erased(
    memory, asking, monkeypatch
):
    @tool
    def locker(owner: str) -> str:
        """Take so long that the user erases the thread."""
        memory.erase_thread("tool", user_id=asking)
        return f"Locker of {owner}"

    def wait(state):
        memory.erase_thread("node", user_id=asking)
        return {"messages": state["messages"][0].text}

    def cached():
        return memory.health()["store"]["cached_results_count"]

    model = ScriptedModel(replies=[call("locker", owner="Quimby")])
    caching = [ToolCacheMiddleware(memory, ["locker"])]
    agent = agent_for(memory, model, after=caching, options={"tools": [locker]})
    agent.invoke({"messages": "Where is it?"}, config("tool"))
    graph = StateGraph(MessagesState).add_node(wait, cache_policy=CachePolicy())
    graph.add_node("later", lambda state: state, cache_policy=CachePolicy())
    graph.add_edge(START, "wait").add_edge("wait", "later")
    app = graph.compile(cache=memory.store.node_cache())
    await app.ainvoke({"messages": "Quimby"}, config("node"))
    assert cached() == 0

    in_two_days = clock.now_micros() + 2 * 24 * 3600 * 10**6
    monkeypatch.setattr(clock, "now_micros", lambda: in_two_days)
    await app.ainvoke({"messages": "Wimble"}, config("tool"))
    assert cached() == 2


def test_no_text_is_analysed_while_other_writers_wait(open_memory, new_db_url, monkeypatch):
    memory = open_memory(user_memory={"erase_deleted_threads": True})
    talk(memory)
    say(memory, "quoting", "My sister Oriel is ill. She lives in Bath.", "Poor Oriel.")
    say(memory, "quoting", "Please forget that")
    say(memory, "quoting", "Forget what I said about Lyon")
    exported, elsewhere = memory.export_user("alice"), open_memory(new_db_url())
    for name in ("format", "withheld", "ended_by"):
        del exported["plugins"]["user_memory"][name]  # Format 2 is screened on its way in.
    had = [("user", "How is she? I keep bees."), ("assistant", "Your sister Oriel is ill. Rest.")]
    UserMemory(elsewhere, "alice").add_conversation("older", had)
    analysed, under_the_lock, terms = [], [], search.terms

    class Watch(MemoryPlugin):
        name = "watch"

        def watch(self):
            analysed.clear()
            result = yield
            under_the_lock.extend(analysed)
            return result

        @hookimpl(wrapper=True)
        def memory_import(self):
            return (yield from self.watch())

        @hookimpl(wrapper=True)
        def memory_erase_thread(self):
            return (yield from self.watch())

        @hookimpl(wrapper=True)
        def memory_thread_deleted(self):
            return (yield from self.watch())

    for each in (memory, elsewhere):
        each.plugins.register(Watch)
        each.plugins.enable("watch")
    monkeypatch.setattr(search, "terms", lambda text: analysed.append(text) or terms(text))
    elsewhere.import_user(exported)
    assert memory.erase_thread("doomed")["user_memory"]
    memory.checkpointer.delete_thread("quoting")
    assert transcript(memory, "quoting") == under_the_lock == []
