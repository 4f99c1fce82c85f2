"""`prepare` and `record_reply`, with the messages of each provider's own SDK."""

import copy
from datetime import UTC, datetime

import pytest
from anthropic.types import Message, TextBlock, ToolUseBlock
from langchain_core.messages import AIMessage, HumanMessage
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage

from agent_memory import InvalidInput
from agent_memory_user import UserMemory
from agent_memory_user.messages import read
from tests.support.agents import known, transcript


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def user(text):
    return {"role": "user", "content": text}


def assistant(text):
    return {"role": "assistant", "content": text}


def chat(alice, texts, window=None, reply="ok"):
    history = []
    for text in texts:
        history.append(user(text))
        alice.prepare("monday", history[-window:] if window else history)
        history.append(assistant(reply))
        alice.record_reply("monday", history[-1])
    return history


def said(memory):
    return [text for _, text in transcript(memory)]


@pytest.mark.parametrize("window", [None, 1, 2, 3, 4])
def test_each_message_is_recorded_once_and_repeats_are_kept(memory, alice, window):
    texts = ["I live in Lyon.", "yes", "yes", "I live in Oslo.", "yes", "I live in Lyon."]
    chat(alice, texts, window)

    assert said(memory) == [each for text in texts for each in (text, "ok")]
    assert known(memory) == ["I live in Lyon"]


def test_a_call_that_is_tried_again_gets_the_same_request_and_records_once(memory, alice):
    alice.remember("I keep bees")
    messages = [{"role": "system", "content": "Be kind."}, user("I live in Lyon.")]
    untouched = copy.deepcopy(messages)
    first = alice.prepare("monday", messages)
    alice.remember("I keep goats")

    assert alice.prepare("monday", messages) == first and messages == untouched
    assert first[0] == messages[0] and "bees" in first[1]["content"]
    assert said(memory) == ["I live in Lyon."]


@pytest.mark.parametrize("window", [9, 3])
def test_an_edit_and_a_second_reply_take_the_place_of_the_first(memory, alice, window):
    history = chat(alice, ["Hello", "Well?", "I am allergic to celery."])
    edited = [*history[:4], user("I am allergic to sesame.")][-window:]
    for reply in ("Noted.", "Understood."):
        assert "celery" not in repr(alice.prepare("monday", edited))
        alice.record_reply("monday", reply)

    assert said(memory)[4:] == ["I am allergic to sesame.", "Understood."]
    assert known(memory) == ["I am allergic to sesame"]


def test_a_reply_that_was_never_handed_in_is_recorded_from_the_next_history(memory, alice):
    alice.prepare("monday", [user("Hello")])
    alice.prepare("monday", [user("Hello"), assistant("Hi."), user("Bye")])

    assert said(memory) == ["Hello", "Hi.", "Bye"]


def test_what_was_cleared_or_not_recorded_stays_out_though_the_history_holds_it(memory, alice):
    history = chat(alice, ["I live in Lyon."])
    alice.clear()
    alice.prepare("monday", history := [*history, user("I love jazz.")], record=False)
    alice.record_reply("monday", "Nice.")
    alice.prepare("monday", [*history, assistant("Nice."), user("Bye")])

    assert said(memory) == ["Bye"] and known(memory) == []


CITED = {"type": "char_location", "cited_text": "x", "document_index": 0}
CITED |= {"document_title": None, "start_char_index": 0, "end_char_index": 1}
BLOCKS = [
    TextBlock(type="text", text="It is "),
    TextBlock(type="text", text="red.", citations=[CITED]),
]
OUTPUT = {"type": "output_text", "text": "It is red.", "annotations": []}


@pytest.mark.parametrize(
    "reply",
    [
        "It is red.",
        assistant(BLOCKS),
        BLOCKS,
        Message.model_construct(role="assistant", type="message", content=BLOCKS),
        ChatCompletionMessage(role="assistant", content="<think>Hm.</think>It is red."),
        {"choices": [{"message": assistant("It is red.")}]},
        [
            {"type": "reasoning", "id": "rs_1", "summary": []},
            ResponseOutputMessage(
                id="1", type="message", role="assistant", status="completed", content=[OUTPUT]
            ),
        ],
        AIMessage("It is red."),
    ],
)
def test_a_reply_is_recorded_in_any_form(memory, alice, reply):
    alice.prepare("monday", "Which colour?")
    alice.record_reply("monday", reply)

    assert said(memory) == ["Which colour?", "It is red."]


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        (user([{"type": "text", "text": "Hi"}]), "text"),
        (user([{"type": "input_text", "text": "Hi"}]), "input_text"),
        (HumanMessage([{"type": "text", "text": "Hi"}]), "text"),
    ],
)
def test_a_message_in_blocks_gets_a_block_of_its_own_kind_first(alice, message, kind):
    alice.remember("I keep bees")
    (sent,) = alice.prepare("monday", [message])
    ours, theirs = dict(sent)["content"]

    assert type(sent) is type(message) and theirs["text"] == "Hi"
    assert ours["type"] == kind and "bees" in ours["text"]


ARGUMENTS, ERROR = '{"sql": "SELECT 1 FROM user"}', "Error: no such table"
FUNCTION = {"name": "query", "arguments": ARGUMENTS}
USE = ToolUseBlock(type="tool_use", id="1", name="query", input={"sql": "SELECT 1 FROM user"})


@pytest.mark.parametrize(
    "loop",
    [
        [
            {"role": "assistant", "tool_calls": [{"id": "1", "function": FUNCTION}]},
            {"role": "tool", "tool_call_id": "1", "content": ERROR},
        ],
        [
            ResponseFunctionToolCall(type="function_call", call_id="1", **FUNCTION),
            {"type": "function_call_output", "call_id": "1", "output": ERROR},
        ],
        [
            assistant([TextBlock(type="text", text="Let me look."), USE]),
            user([{"type": "tool_result", "tool_use_id": "1", "content": ERROR, "is_error": True}]),
        ],
    ],
    ids=["chat", "responses", "anthropic"],
)
def test_a_tool_loop_is_one_turn_whose_requests_grow(alice, loop):
    alice.remember("I keep bees")
    first = alice.prepare("monday", [user("Count them")])
    alice.record_reply("monday", loop[0])
    for _ in range(2):
        assert alice.prepare("monday", [user("Count them"), *loop]) == first + loop
    alice.record_reply("monday", "I could not.")

    assert [turn.text for turn in alice.session_history("monday", tools=True)] == [
        "Count them",
        f'query(sql="SELECT 1 FROM user")\n→ failed (untrusted output): {ERROR}',
        "I could not.",
    ]


def test_the_tools_run_for_this_user_and_a_bad_call_gives_the_model_an_error(memory, alice):
    names = [tool["function"]["name"] for tool in alice.tool_schemas()]
    assert names == [tool["name"] for tool in alice.tool_schemas("anthropic")]
    alice.prepare("monday", "Note that.")
    alice.call_tool("remember", '{"content": "I keep bees", "key": "null"}', session_id="monday")

    (entry,) = alice.list_memories()
    assert (entry.key, entry.source.turn_id) != ("null", None) and "remember" in names
    assert "bees" not in UserMemory(memory, "bob").call_tool("recall", {"query": "bees"})
    for name, arguments in [
        ("remember", "{"),
        ("remember", "[]"),
        ("recall", {"user_id": "bob"}),
        ("fly", {}),
    ]:
        assert alice.call_tool(name, arguments).startswith("Error: ")


@pytest.mark.parametrize("time", ["2026-03-05T09:30:00Z", 1772703000, "1772703000", 1772703000000])
def test_a_messages_own_time_is_read_as_text_or_epoch(time):
    assert read(user("Hi") | {"timestamp": time}).at == datetime(2026, 3, 5, 9, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "messages", [user("Hi"), [{"content": "Hi"}], [{"role": "boss", "content": "Hi"}], [user(5)]]
)
def test_what_is_no_list_of_messages_is_refused(memory, alice, messages):
    with pytest.raises(InvalidInput, match="messages"):
        alice.prepare("monday", messages)
    assert alice.sessions() == []
