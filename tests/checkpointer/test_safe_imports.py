"""An imported thread holds only safe types, unless the caller allows more."""

import json
import pickle
from base64 import b64encode
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import ormsgpack
import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from agent_memory import InvalidInput
from tests.checkpointer.graphs import Ticket, TranscriptState, approval, chat, on, put, say, text

TICKET = "tests.checkpointer.graphs.Ticket"


def call(*parts, code=0):
    return ormsgpack.Ext(code, ormsgpack.packb(parts))


MKDIR = call("os", "mkdir", "called")
ROWS = {
    "a call": ("msgpack", ormsgpack.packb(MKDIR)),
    "inside a safe type": ("msgpack", ormsgpack.packb([call("builtins", "set", [MKDIR])])),
    "inside a snapshot": ("msgpack", ormsgpack.packb(call(MKDIR, code=7))),
    "before a fault": ("msgpack", ormsgpack.packb([MKDIR, "cut short"])[:-3]),
    "pickle": ("pickle", pickle.dumps(Path("called"))),
}


@pytest.mark.parametrize("row", ROWS)
def test_a_stock_thread_that_names_a_callable_is_skipped(saver, stock, cli, row):
    for thread_id in ("bad", "good"):
        say(chat(stock), on(thread_id, "alice"), "hello")
    with stock.conn:
        stock.conn.execute(
            "UPDATE writes SET type = ?, value = ? WHERE thread_id = 'bad'", ROWS[row]
        )

    done = cli("threads", "import", "stock.db", "--json", check=False)

    assert done.returncode == 1 and "--allow" in json.loads(done.stdout)["skipped"]["bad"]
    assert [thread.thread_id for thread in saver.list_threads()] == ["good"]
    assert not Path("called").exists()


@pytest.mark.parametrize("place", ["writes", "secret"])
def test_an_edited_export_of_a_user_is_refused(memory, saver, open_memory, new_db_url, place):
    say(chat(saver), on("t", "alice"), text(0))
    export = memory.export_user("alice")
    (thread,) = export["plugins"]["checkpointer"]["threads"]
    type_, value = "msgpack", b64encode(ormsgpack.packb(MKDIR)).decode()
    if place == "secret":
        thread.update(secret_type=type_, secret=value)
    else:
        thread["writes"][0].update(type=type_, value=value)

    target = open_memory(new_db_url())
    with pytest.raises(InvalidInput, match=r"'os\.mkdir'.*import_types"):
        target.import_user(export)
    assert target.checkpointer.list_threads() == [] and not Path("called").exists()


@pytest.mark.parametrize("encrypted", [False, True])
@pytest.mark.parametrize("title", ["small", text(0)], ids=["in its row", "in a part"])
def test_an_own_class_comes_in_once_it_is_allowed(open_memory, new_db_url, title, encrypted):
    serde = EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 16) if encrypted else None
    source = open_memory(serde=serde)
    put(source.checkpointer, on("t", "alice"), ticket=Ticket(title, set()))
    export = source.export_user("alice")

    with pytest.raises(InvalidInput, match=TICKET):
        open_memory(new_db_url(), serde=serde).import_user(export)
    for allowed in (TICKET, "*"):
        target = open_memory(new_db_url(), serde=serde, import_types=[allowed])
        target.import_user(export)
        assert target.checkpointer.get(on("t"))["channel_values"]["ticket"].title == title


def test_what_agents_usually_store_needs_no_permission(memory, saver, open_memory, new_db_url):
    say(approval(saver), on("pay", "alice"), "Pay")
    say(chat(saver, TranscriptState), on("transcript", "alice"), text(0))
    usual = [datetime.now(UTC), UUID(int=1), Decimal(1), {1}, b"x", AIMessage(text(1))]
    put(saver, on("t", "alice"), usual=usual)

    target = open_memory(new_db_url(), serde=JsonPlusSerializer(pickle_fallback=True))
    target.import_user(memory.export_user("alice"))
    assert target.checkpointer.get(on("t"))["channel_values"]["usual"] == usual
