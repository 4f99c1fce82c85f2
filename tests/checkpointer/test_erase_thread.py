"""Deleting and erasing one thread: who hears of it, and what runs in flight can still write."""

import uuid

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.runtime import RunControl

from agent_memory import AgentMemory, MemoryPlugin, UserErased, clock, hookimpl
from agent_memory_checkpointer import ThreadErased
from tests.checkpointer.graphs import chat, contents, copies, dialogue, on, put, say, stored, text

SECRET = f"peanuts {text(0)}"


def pausing(saver, meanwhile):
    """A graph that calls `meanwhile` in its first node, and then goes on in a subgraph."""

    def pause(_):
        meanwhile()
        return {"messages": [AIMessage(SECRET)]}

    builder = StateGraph(MessagesState).add_sequence([pause, ("inner", chat(None))])
    return builder.add_edge(START, "pause").compile(saver)


@pytest.fixture
def heard(db_url):
    """A memory, and the threads of whose deletion a plugin has heard."""
    calls = []

    class Listener(MemoryPlugin):
        name = "listener"

        @hookimpl
        def memory_thread_deleted(self, tx, thread_id, user_id):
            left = tx.execute("SELECT 1 FROM checkpoints WHERE thread_id = ?", (thread_id,))
            assert tx.writable and not left.fetchall()
            if thread_id == "kept":
                raise OSError("This plugin cannot let go of it.")
            calls.append((thread_id, user_id))

    options = {"enabled_plugins": ["checkpointer", "listener"], "checkpointer": {"ttl_days": 1}}
    with AgentMemory(db_url, plugins=[Listener], **options) as memory:
        yield memory, calls


def test_other_plugins_hear_of_a_deleted_thread_but_not_of_an_expired_one(heard):
    memory, calls = heard
    saver = memory.checkpointer
    for thread_id in ("deleted", "pruned", "erased", "expired"):
        put(saver, on(thread_id, "alice"))

    saver.delete_thread("deleted")
    saver.delete_thread("never written")
    saver.prune(["pruned"], strategy="delete")
    memory.erase_thread("erased", user_id="bob", scrub=False)
    memory.erase_thread("erased", user_id="alice", scrub=False)
    memory.db.write(lambda tx: tx.execute("UPDATE checkpoint_threads SET updated_at = 0"))
    assert memory.sweep()["checkpointer"] == 1

    assert calls == [
        ("deleted", "alice"),
        ("never written", None),
        ("pruned", "alice"),
        ("erased", "alice"),
    ]


def test_a_thread_stays_if_another_plugin_fails_to_delete_its_share(heard):
    saver = heard[0].checkpointer
    put(saver, on("kept"))

    with pytest.raises(Exception, match="cannot let go"):
        saver.delete_thread("kept")
    assert saver.get(on("kept"))


def test_erasure_takes_a_thread_only_for_its_owner_or_for_no_user(memory, saver):
    for thread_id, user in (("hers", "alice"), ("also hers", "alice"), ("nobody's", None)):
        say(chat(saver), on(thread_id, user, run_id="run"), SECRET)

    def erase(thread_id, user):
        return memory.erase_thread(thread_id, user_id=user, scrub=False)["checkpointer"]

    assert [erase("hers", "bob"), erase("nobody's", "bob"), erase("absent", None)] == [0, 0, 0]
    assert len(saver.list_threads()) == 3
    with saver.hold("hers"):
        assert [erase("hers", "alice"), erase("also hers", None), erase("nobody's", None)] == [
            1
        ] * 3
        assert stored(memory) == b""


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("thread_id", ["t", uuid.UUID(int=1)], ids=["text", "uuid"])
@pytest.mark.parametrize("begun", [False, True], ids=["first run", "later run"])
@pytest.mark.parametrize("reused", [False, True], ids=["left", "reused"])
def test_a_run_in_flight_cannot_write_an_erased_thread_back(
    open_memory, memory, saver, durability, thread_id, begun, reused
):
    config, elsewhere = on(thread_id, "alice"), open_memory()

    def erase():
        elsewhere.erase_thread(str(thread_id), user_id="alice", scrub=False)
        if reused:
            assert say(chat(saver), config, "new") == dialogue("new")

    if begun:
        say(chat(saver), config, SECRET)
    with pytest.raises(ThreadErased, match="erased while this run"):
        say(pausing(saver, erase), config, SECRET, durability=durability)

    assert copies(memory, "peanuts") == 0
    after = say(pausing(saver, lambda: None), config, "again", durability=durability)
    assert after == [*dialogue(*["new"] * reused), "again", *dialogue(SECRET)]
    assert contents(chat(elsewhere.checkpointer).get_state(config).values) == after


@pytest.mark.parametrize("error", [-1e9, 1e9], ids=["slow", "fast"])
async def test_the_erasing_machines_clock_does_not_matter(memory, saver, monkeypatch, error):
    def erase():
        with monkeypatch.context() as patch:
            wrong = clock.now_micros() + int(error)
            patch.setattr(clock, "now_micros", lambda: wrong)
            memory.erase_thread("t", scrub=False)

    control = RunControl()  # As a server has it, that drains all its runs with one.
    for _ in range(2):
        with pytest.raises(ThreadErased):
            await pausing(saver, erase).ainvoke(
                {"messages": SECRET}, on("t"), durability="exit", control=control
            )
        assert stored(memory) == b""
    assert say(chat(saver), on("t"), "a", "b", control=control) == dialogue("a", "b")


@pytest.mark.parametrize("durability", ["async", "exit"])
def test_another_users_erasure_of_the_same_id_does_not_disturb_a_run(memory, saver, durability):
    graph = pausing(saver, lambda: memory.erase_thread("t", user_id="bob", scrub=False))

    assert len(say(graph, on("t", "alice"), "a", "b", durability=durability)) == 6


@pytest.mark.parametrize("user", ["staff", None])
@pytest.mark.parametrize("error", [ThreadErased, UserErased])
def test_a_run_for_someone_else_cannot_write_the_owners_text_back(open_memory, user, error):
    memory = open_memory(owner_check=False, cache_mb=0)
    say(chat(memory.checkpointer), on("t", "alice"), SECRET)

    def erase():
        if error is UserErased:
            memory.erase_user("alice", scrub=False)
        else:
            memory.erase_thread("t", user_id="alice", scrub=False)

    with pytest.raises(error):
        say(pausing(memory.checkpointer, erase), on("t", user), "more")
    assert stored(memory) == b""


def test_outside_a_run_nothing_can_be_built_on_an_erased_checkpoint(memory, saver):
    old = put(saver, on("t", "alice"), value=SECRET)
    memory.erase_thread("t", user_id="alice", scrub=False)

    for _ in ("the id is free", "the id is in use again"):
        with pytest.raises(ThreadErased):
            put(saver, old, value=SECRET)
        with pytest.raises(ThreadErased):
            saver.put_writes(old, [("value", SECRET)], "task")
        new = put(saver, put(saver, on("t", "alice"), value=1), value=2)
        saver.put_writes(new, [("value", 3)], "task")
    assert copies(memory, "peanuts") == 0


def test_importing_a_stock_file_again_leaves_an_erased_thread_out(memory, saver, stock, cli):
    for thread_id in ("erased", "kept"):
        say(chat(stock), on(thread_id, "alice"), "hello")
    cli("threads", "import", "stock.db")
    memory.erase_thread("erased", user_id="alice", scrub=False)

    assert "was erased" in cli("threads", "import", "stock.db", check=False).stderr
    assert [thread.thread_id for thread in saver.list_threads()] == ["kept"]
