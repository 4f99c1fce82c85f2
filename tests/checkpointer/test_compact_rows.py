import operator
import sqlite3
from contextlib import closing
from typing import Annotated

import pytest
from langchain_core.messages import AIMessage, HumanMessage, HumanMessageChunk
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Send

from agent_memory import ConfigError, InvalidInput, LimitExceeded
from agent_memory_checkpointer.compact import splitter
from tests.checkpointer.graphs import (
    DeltaState,
    Ticket,
    TranscriptState,
    chat,
    contents,
    copies,
    dialogue,
    on,
    put,
    say,
    stored,
    text,
)
from tests.support.programs import occurrences

ENCRYPTED = EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 32)


@pytest.mark.parametrize("state", [MessagesState, DeltaState, TranscriptState])
@pytest.mark.parametrize("cache_mb", [16, 0])
def test_a_message_is_stored_once(open_memory, state, cache_mb):
    memory = open_memory(cache_mb=cache_mb)
    graph = chat(memory.checkpointer, state)
    for turn in range(10):
        graph.invoke({"messages": [HumanMessage(text(turn), id=str(turn))]}, on("t"))

    assert copies(memory, "You said: " + text(0)) == 1
    assert copies(memory, text(0)) == 2


@pytest.mark.parametrize(
    "document",
    [
        text(1, 200_000),
        text(1, 200_000).encode(),
        [text(n, 50) for n in range(4000)],
        {f"k{n}": text(n, 50) for n in range(4000)},
        {"a": {"b": [text(n, 2000) for n in range(100)]}},
        Ticket(text(1, 200_000), {1}),
    ],
    ids=["text", "bytes", "list", "dict", "nested", "object"],
)
def test_a_large_unchanged_value_is_stored_once(memory, document):
    class State(MessagesState):
        document: object

    graph = chat(memory.checkpointer, State)
    graph.invoke({"messages": "hello", "document": document}, on("t"))
    say(graph, on("t"), *"abcdefgh")

    assert graph.get_state(on("t")).values["document"] == document
    assert len(stored(memory)) < 280_000


def test_bytes_grow_in_step_with_a_chat_that_other_values_interrupt(memory):
    sizes, messages, config = [], [], on("t")
    for turn in range(1, 601):
        messages.append(AIMessage(text(turn, 20)))
        config = put(memory.checkpointer, config, messages=messages, summary=text(-turn, 150))
        if turn in (60, 600):
            sizes.append(len(stored(memory)))

    assert sizes[1] < 11 * sizes[0]
    memory.checkpointer.prune(["t"])
    assert memory.checkpointer.get(on("t"))["channel_values"]["messages"] == messages


def test_the_state_inside_a_send_shares_the_messages(memory):
    class State(MessagesState):
        seen: Annotated[list, operator.add]

    builder = StateGraph(State).add_node("tool", lambda task: {"seen": [len(task["state"])]})
    builder.add_conditional_edges(START, lambda state: [Send("tool", {"state": state})] * 2)
    graph = builder.compile(memory.checkpointer)
    say(graph, on("t"), text(0), "b", "c")

    assert copies(memory, text(0)) == 1


@pytest.mark.parametrize("before, after", [(1, True), (1, 1.0), (0.0, -0.0), ("a", b"a")])
def test_a_change_that_equality_would_miss_is_saved(saver, before, after):
    message = AIMessage(text(0), additional_kwargs={"flag": before})
    first = put(saver, on("t"), messages=[message])
    message.additional_kwargs["flag"] = after
    second = put(saver, first, messages=[message])

    for config, flag in ((first, before), (second, after)):
        (loaded,) = saver.get(config)["channel_values"]["messages"]
        assert repr(loaded.additional_kwargs["flag"]) == repr(flag)


@pytest.mark.parametrize("position", [0, 63, 64, 139])
def test_any_change_to_one_message_of_a_long_chat_is_saved(saver, position):
    messages = [HumanMessage(text(n, 100), id=str(n)) for n in range(140)]
    config = put(saver, on("t"), messages=messages)
    for change in (
        lambda message: setattr(message, "content", "edited"),
        lambda message: message.additional_kwargs.update(flag=1),
        lambda message: message.additional_kwargs.update(flag=True),
        lambda message: setattr(message, "__class__", HumanMessageChunk),
        lambda message: setattr(message, "mood", "an extra field"),
        lambda message: setattr(message, "mood", {"a set"}),
    ):
        change(messages[position])
        config = put(saver, config, messages=messages)

        expected = saver.serde.loads_typed(saver.serde.dumps_typed(messages))
        assert repr(saver.get(config)["channel_values"]["messages"]) == repr(expected)


def test_a_message_reads_back_as_the_serializer_gives_it(saver):
    class Loud(AIMessage):
        pass

    odd = [
        AIMessage(text(0), additional_kwargs={"pair": (1, 2), "ticket": Ticket("t", {1})}),
        HumanMessage(text(1), mood="extra field"),
        HumanMessage(text(2) + "\ud800"),
        Loud(text(3)),
    ]
    config = put(saver, on("t"), messages=odd)

    expected = saver.serde.loads_typed(saver.serde.dumps_typed(odd))
    for _ in range(2):
        assert saver.get(config)["channel_values"]["messages"] == expected


@pytest.mark.clear_only
def test_the_stock_saver_fails_loudly_on_compact_rows_and_reads_stock_ones(open_memory, db_url):
    say(chat(open_memory().checkpointer), on("compact"), "hello")
    say(chat(open_memory(compact=False).checkpointer), on("stock"), "hello")

    with closing(sqlite3.connect(db_url, check_same_thread=False)) as connection:
        graph = chat(SqliteSaver(connection))
        assert say(graph, on("stock"), "again") == dialogue("hello", "again")
        with pytest.raises(NotImplementedError, match="compact/1"):
            graph.get_state(on("compact"))


@pytest.mark.sqlite_only
@pytest.mark.parametrize("serde, readable", [(None, True), (ENCRYPTED, False)])
def test_text_can_be_found_with_grep_unless_it_is_encrypted(open_memory, db_url, serde, readable):
    saver = open_memory(serde=serde).checkpointer
    say(chat(saver), on("t"), "peanuts " * 30)
    say(chat(saver, TranscriptState), on("u"), "walnuts " * 30)
    put(saver, on("v"), small="almonds", files={"cashews.txt": text(0)})

    found = occurrences(db_url, "peanuts", "walnuts", "almonds", "cashews")
    assert {count > 0 for count in found.values()} == {readable}


def test_equal_text_gives_unrelated_digests_in_two_threads(open_memory, sql):
    saver = open_memory(serde=ENCRYPTED).checkpointer
    for thread_id in "tu":
        put(saver, put(saver, on(thread_id), guess=text(0)), guess=text(0))

    assert len({digest for (digest,) in sql("SELECT digest FROM checkpoint_parts")}) == 2
    assert {type_ for (type_,) in sql("SELECT secret_type FROM checkpoint_threads")} == {
        "msgpack+aes"
    }


def test_no_clear_text_is_left_once_a_thread_goes_on_encrypted_and_is_pruned(open_memory):
    say(chat(open_memory().checkpointer), on("t"), text(0))
    memory = open_memory(serde=ENCRYPTED)
    graph = chat(memory.checkpointer)
    say(graph, on("t"), "more")
    memory.checkpointer.prune(["t"])

    assert copies(memory, text(0)) == 0
    assert contents(graph.get_state(on("t")).values) == dialogue(text(0), "more")


class Opaque:
    def __init__(self, value):
        self.value = value


PICKLING = JsonPlusSerializer(pickle_fallback=True)


def test_a_serializer_can_be_named_and_may_pickle(open_memory):
    saver = open_memory(serde=f"{__name__}:PICKLING").checkpointer
    config = put(saver, on("t"), small=Opaque(1), large=[Opaque(text(0))])

    values = saver.get(config)["channel_values"]
    assert (values["small"].value, values["large"][0].value) == (1, text(0))


@pytest.mark.parametrize("serde", ["no.such:thing", 7, JsonPlusSerializer])
def test_a_wrong_serializer_is_named(open_memory, serde):
    with pytest.raises(ConfigError, match=r"checkpointer\.serde"):
        open_memory(serde=serde)


def test_an_allowlist_holds_for_what_a_laxer_saver_has_cached(open_memory):
    strict = open_memory(serde=JsonPlusSerializer(allowed_msgpack_modules=None)).checkpointer
    lax = strict.with_allowlist([(Ticket.__module__, "Ticket")])
    config = put(lax, on("t"), ticket=Ticket(text(0), {1}))

    assert isinstance(lax.get(config)["channel_values"]["ticket"], Ticket)
    assert isinstance(strict.get(config)["channel_values"]["ticket"], dict)


def test_what_cannot_be_saved_is_refused_and_nothing_is_written(saver, monkeypatch):
    loop, deep = {}, []
    loop["self"] = loop
    for _ in range(5000):
        deep = [deep]
    monkeypatch.setattr(splitter, "MAX_STATE_BYTES", 10_000)

    with pytest.raises(InvalidInput, match="Opaque"):
        put(saver, on("t"), value=Opaque(1))
    for value in (loop, deep, "x" * 10_001, ["x" * 1000] * 11):
        with pytest.raises(LimitExceeded):
            put(saver, on("t"), value=value)
    with pytest.raises(LimitExceeded):
        put(saver, on("t" * 2000))
    with pytest.raises(InvalidInput, match="thread_id"):
        saver.put({"configurable": {}}, empty_checkpoint(), {}, {})
    assert saver.list_threads() == []
