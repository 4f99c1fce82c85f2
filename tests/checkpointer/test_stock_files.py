"""Moving in from LangGraph's SqliteSaver, and out again."""

import json
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import MessagesState
from langgraph.types import Command

from agent_memory_checkpointer import NotYourThread
from tests.checkpointer.graphs import (
    DeltaState,
    Ticket,
    TranscriptState,
    approval,
    chat,
    contents,
    copies,
    dialogue,
    history,
    on,
    put,
    say,
    text,
)

IMPORT = ("threads", "import", "stock.db", "--allow", "tests.checkpointer.graphs.Ticket")


class State(MessagesState):
    tickets: list


def fill(saver, **configured):
    """`Ticket` is a class that the command's process cannot import."""
    graph = chat(saver, State)
    first = {"messages": [HumanMessage("hi")], "tickets": [Ticket(text(0), {1}), Ticket("", set())]}
    graph.invoke(first, on("chat", "alice", **configured))
    say(graph, on("chat", "alice"), *map(text, range(1, 9)))
    say(chat(saver, DeltaState), on("delta", "bob"), *"abcde")
    say(approval(saver), on("pay", "alice"), "Pay")


def everything(saver):
    return [
        (found.checkpoint, found.pending_writes, found.parent_config, found.metadata["step"])
        for thread_id in ("chat", "delta", "pay")
        for found in saver.list(on(thread_id))
    ]


def assert_goes_on(saver):
    resumed = approval(saver).invoke(Command(resume="yes"), on("pay", "alice"))
    assert contents(resumed) == ["Pay", "Answer: yes"]
    assert say(chat(saver, DeltaState), on("delta", "bob"), "f") == dialogue(*"abcdef")
    assert len(say(chat(saver, State), on("chat", "alice"), "more")) == 20


@pytest.mark.clear_only
@pytest.mark.parametrize("old", [False, True], ids=["current", "before task_path"])
def test_a_stock_file_opens_in_place_with_its_owners(open_memory, stock, old):
    fill(stock)
    expected = everything(stock)
    if old:
        stock.conn.execute("ALTER TABLE writes DROP COLUMN task_path")
    saver = open_memory("stock.db").checkpointer

    assert everything(saver) == expected
    owners = [(thread.thread_id, thread.user_id) for thread in saver.list_threads()]
    assert owners == [("pay", "alice"), ("delta", "bob"), ("chat", "alice")]
    with pytest.raises(NotYourThread):
        saver.get_tuple(on("pay", "bob"))
    assert_goes_on(saver)


@pytest.mark.clear_only
def test_a_stock_saver_that_goes_on_writing_is_followed(open_memory, stock):
    old = {"ts": "2020-01-01T00:00:00+00:00", "channel_values": {}, "channel_versions": {}}
    for thread_id in ("idle", "resumed"):
        stock.put(on(thread_id, checkpoint_ns=""), old | {"id": "0"}, {}, {})
    memory = open_memory("stock.db", ttl_days=30)
    put(stock, on("resumed"))
    say(chat(stock), on("new", "alice"), "hello")

    with pytest.raises(NotYourThread):
        say(chat(memory.checkpointer), on("new", "bob"), "mine")
    assert memory.sweep() == {"checkpointer": 1}
    assert [thread.thread_id for thread in memory.checkpointer.list_threads()] == ["new", "resumed"]


@pytest.mark.clear_only
def test_compacting_shrinks_the_file_and_changes_no_history(open_memory, stock, cli):
    fill(stock, api_token="hunter2")
    say(chat(stock), on("long"), *(text(n, 5000) for n in range(20, 32)))
    expected = everything(stock)
    stock.conn.close()
    before = Path("stock.db").stat().st_size

    assert json.loads(cli("threads", "compact", "--json", db="stock.db").stdout)["threads"] == 4
    assert Path("stock.db").stat().st_size < before / 4
    memory = open_memory("stock.db")
    assert everything(memory.checkpointer) == expected
    assert_goes_on(memory.checkpointer)
    assert [copies(memory, said) for said in (text(0), f"You said: {text(1)}", "hunter2")] == [
        1,
        1,
        0,
    ]


def test_import_then_export_gives_the_stock_saver_the_same_histories(memory, saver, stock, cli):
    fill(stock, api_token="hunter2")
    expected = everything(stock)
    say(chat(saver, TranscriptState), on("transcript"), "a", "b", context={"user_id": "carol"})

    told = cli(*IMPORT).stdout
    assert "3 threads" in told and "`agent-memory sessions backfill`" in told
    assert json.loads(cli(*IMPORT, "--json").stdout)["checkpoints"] == 0
    assert everything(saver) == expected
    assert [copies(memory, said) for said in (text(0), "hunter2")] == [1, 0]
    cli("threads", "export", "out.db")

    assert stat.S_IMODE(Path("out.db").stat().st_mode) == 0o600
    with closing(sqlite3.connect("out.db", check_same_thread=False)) as connection:
        exported = SqliteSaver(connection)
        assert everything(exported) == expected
        assert exported.get_tuple(on("transcript")).metadata["user_id"] == "carol"
        ours, theirs = (chat(of, TranscriptState) for of in (saver, exported))
        assert history(theirs, on("transcript")) == history(ours, on("transcript"))
        assert_goes_on(exported)
    assert_goes_on(saver)


def test_an_import_skips_threads_that_are_taken_or_whose_user_was_erased(memory, saver, stock, cli):
    fill(stock)
    say(chat(stock), on("other", "alice"), "theirs")
    for thread_id, user in (("pay", "carol"), ("other", "alice")):
        say(chat(saver), on(thread_id, user), "ours")
    memory.erase_user("bob")

    done = cli(*IMPORT, "--json", check=False)

    assert done.returncode == 1
    assert sorted(json.loads(done.stdout)["skipped"]) == ["delta", "other", "pay"]
    assert sorted(t.thread_id for t in saver.list_threads()) == ["chat", "other", "pay"]
    assert contents(chat(saver).get_state(on("pay")).values) == dialogue("ours")


def test_encrypted_threads_move_with_the_serde_that_the_settings_name(
    open_memory, stock, cli, monkeypatch
):
    Path("thread_keys.py").write_text(
        "from langgraph.checkpoint.serde.encrypted import EncryptedSerializer\n"
        "serde = EncryptedSerializer.from_pycryptodome_aes(key=b'k' * 16)\n"
    )
    stock.serde = EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16)
    fill(stock)
    with monkeypatch.context() as patch:
        patch.setenv("AGENT_MEMORY_CHECKPOINTER__SERDE", "thread_keys:serde")
        patch.syspath_prepend(Path.cwd())
        cli(*IMPORT)
        cli("threads", "export", "out.db")

    memory = open_memory(serde=stock.serde)
    assert copies(memory, text(1)) == 0 < copies(memory, "compact/1")
    with closing(sqlite3.connect("out.db")) as connection:
        exported = SqliteSaver(connection, serde=stock.serde)
        assert everything(exported) == everything(memory.checkpointer) == everything(stock)
    assert text(1).encode() not in Path("out.db").read_bytes()


def test_a_wrong_file_is_one_clear_line_and_is_left_alone(cli):
    Path("notes.txt").write_text("not a database, but long enough to be taken for one")

    for verb, cause in (("import", "SqliteSaver"), ("export", "already exists")):
        done = cli("threads", verb, "notes.txt", check=False)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
        assert cause in done.stderr
    assert Path("notes.txt").read_text().startswith("not a database")
