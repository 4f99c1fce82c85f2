import asyncio
import contextlib
import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from agent_memory_checkpointer import checks
from agent_memory_checkpointer.tables import checkpoints
from tests.checkpointer.graphs import chat, contents, copies, dialogue, on, put, say, text
from tests.support import programs


class Counting(JsonPlusSerializer):
    """Counts how often one text passes through."""

    passes = 0

    def dumps_typed(self, obj):
        typed = super().dumps_typed(obj)
        self.passes += text(0).encode() in typed[1]
        return typed

    def loads_typed(self, data):
        self.passes += text(0).encode() in data[1]
        return super().loads_typed(data)


def test_an_old_message_is_neither_dumped_nor_loaded_again(open_memory):
    serde = Counting()
    graph = chat(open_memory(serde=serde).checkpointer)
    say(graph, on("t"), text(0), "b")
    passes = serde.passes

    assert say(graph, on("t"), *"cde") == dialogue(text(0), *"bcde")
    assert serde.passes == passes > 0


def test_a_caller_may_mutate_what_it_put_and_what_it_got(saver):
    def values():
        message = AIMessage([{"type": "text", "text": text(0)}], id="m")
        return {"messages": [message], "data": {"rows": [[text(1)]]}}

    def spoil(given):
        given["messages"][0].content[0]["text"] = "spoilt"
        given["messages"][0].additional_kwargs["spoilt"] = True
        given["data"]["rows"][0].clear()

    config = put(saver, on("t"), **(given := values()))
    for _ in range(3):
        spoil(given)
        given = saver.get(config)["channel_values"]
        assert given == values()


@pytest.mark.parametrize(
    "change",
    [
        lambda message: setattr(message, "content", "edited"),
        lambda message: setattr(message, "mood", "an extra field"),
        lambda message: message.additional_kwargs.update(count=True),
        lambda message: message.additional_kwargs.update(count=1.0),
        lambda message: message.response_metadata.update(tags={"a set"}),
    ],
    ids=["content", "extra", "bool", "float", "object"],
)
def test_a_change_in_place_to_one_message_of_a_long_chat_is_saved(saver, open_memory, change):
    messages = [AIMessage(text(n), id=f"{n}", additional_kwargs={"count": 1}) for n in range(150)]
    messages = saver.get(put(saver, on("t"), messages=messages))["channel_values"]["messages"]
    others = repr(messages[:70] + messages[71:])

    change(messages[70])
    config = put(saver, on("t"), messages=messages)

    for reader in (saver, open_memory().checkpointer):
        found = reader.get(config)["channel_values"]["messages"]
        assert repr(found.pop(70)) == repr(messages[70])
        assert repr(found) == others


def test_equal_items_come_back_as_separate_objects(saver):
    config = put(saver, on("t"), rows=[{"text": text(0)}, {"text": text(0)}])

    for _ in range(2):
        first, second = saver.get(config)["channel_values"]["rows"]
        assert first == second
        assert first is not second


def test_what_another_process_writes_prunes_or_replaces_is_seen(saver, db_url):
    graph = chat(saver)
    other = """
        import sys
        from agent_memory import AgentMemory
        from tests.checkpointer.graphs import chat, on, say, text
        saver = AgentMemory(sys.argv[1], enabled_plugins=["checkpointer"]).checkpointer
        say(chat(saver), on("grown"), text(2))
        saver.delete_thread("replaced")
        say(chat(saver), on("replaced"), text(3), text(4))
    """
    for thread_id in ("grown", "replaced"):
        say(graph, on(thread_id), text(0), text(1))
    programs.run(other, db_url)

    assert say(graph, on("grown"), "x") == dialogue(text(0), text(1), text(2), "x")
    assert say(graph, on("replaced"), "x") == dialogue(text(3), text(4), "x")


def test_a_value_that_another_saver_freed_is_stored_again(saver, open_memory):
    config = put(saver, put(saver, on("t"), value=text(0)), value=text(1))
    open_memory().checkpointer.prune(["t"])
    config = put(saver, config, value=text(0))

    assert open_memory().checkpointer.get(config)["channel_values"] == {"value": text(0)}


def test_parts_of_a_transaction_that_rolled_back_are_not_trusted(saver, open_memory, monkeypatch):
    def fail(*_):
        raise OSError("after the parts, before the row")

    config = put(saver, on("t"), value=text(0))
    with monkeypatch.context() as patch, contextlib.suppress(OSError):
        patch.setattr(checkpoints, "put", fail)
        put(saver, config, value=text(1))
        pytest.fail("The put should have failed.")
    theirs = put(open_memory().checkpointer, config, value=text(2))
    ours = put(saver, config, value=text(1))

    for reader in (saver, open_memory().checkpointer):
        assert [reader.get(c)["channel_values"]["value"] for c in (ours, theirs)] == [
            text(1),
            text(2),
        ]


def test_writes_may_arrive_before_their_checkpoint_and_share_its_parts(memory):
    saver, message = memory.checkpointer, AIMessage(text(0), id="m")
    saver.put_writes(on("t", checkpoint_id="1"), [("messages", [message])], "task")
    saver.prune(["t"])
    checkpoint = {"id": "1", "channel_values": {"messages": [message]}, "channel_versions": {}}
    saver.put(on("t"), checkpoint, {}, {})

    assert saver.get_tuple(on("t")).pending_writes == [("task", "messages", [message])]
    assert copies(memory, text(0)) == 1


def test_runs_reads_and_prunes_at_once_leave_whole_threads(memory):
    graph, said = chat(memory.checkpointer), [text(n) for n in range(12)]

    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(say, graph, on(thread_id), *said) for thread_id in "abc"]
        while not all(run.done() for run in runs):
            seen = contents(graph.get_state(on("a")).values)
            assert seen == dialogue(*said)[: len(seen)]
            memory.checkpointer.prune(["a", "b"])

    assert [run.result() for run in runs] == [dialogue(*said)] * 3
    assert memory.db.read(lambda tx: list(checks.problems(tx))) == []


async def test_many_async_chats_and_sync_calls_share_one_saver(saver):
    graph = chat(saver)

    async def talk(user):
        for turn in range(3):
            await graph.ainvoke({"messages": [HumanMessage(text(turn))]}, on(user, user))

    await asyncio.gather(*(talk(str(n)) for n in range(16)))

    for n in range(16):
        assert contents(graph.get_state(on(str(n))).values) == dialogue(*map(text, range(3)))


def test_the_cache_stays_within_its_setting(open_memory):
    saver = open_memory(cache_mb=1).checkpointer
    saver.get(put(saver, on("warm-up"), value=text(0)))
    tracemalloc.start()
    try:
        for thread in range(40):
            saver.get(put(saver, on(str(thread)), value=str(thread) * 200_000))
        for version in range(40):
            saver.get(put(saver, on("long"), value=str(version) * 200_000))
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert held < 2 * 2**20
