"""A conversation that is given in parts, or again, is stored once."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage

from agent_memory import LimitExceeded
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.exports import minute

MOVES = ("I live in Lyon.", "I live in Oslo.", "I live in Lyon.")


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def chat(*texts, first=0):
    roles = ("user", "assistant")
    return [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts, first)]


def texts(user, session="s", **options):
    return [turn.text for turn in user.session_history(session, **options)]


def numbered(first, last):
    return chat(*(f"Message {n}" for n in range(first, last + 1)), first=first - 1)


def as_objects(messages):
    """LangChain makes up a new id for each."""
    kinds = {"user": HumanMessage, "assistant": AIMessage}
    return [kinds[each["role"]](each["content"]) for each in messages]


@pytest.mark.parametrize("form", [list, as_objects])
@pytest.mark.parametrize(
    "parts",
    [
        [(1, 6), (5, 8)],
        [(1, 2), (1, 4), (3, 6), (5, 8)],
        [(1, 4), (4, 8)],
        [(1, 4), (5, 8), (1, 4), (3, 6), (1, 8)],
        [(5, 8), (1, 8), (1, 8)],
        [(3, 6), (1, 8), (1, 2)],
    ],
)
def test_parts_that_overlap_are_stored_once_and_in_order(alice, parts, form):
    for part in parts:
        alice.add_conversation("s", form(numbered(*part)))
    assert texts(alice) == [f"Message {n}" for n in range(1, 9)]


def test_parts_that_overlap_are_stored_once_though_each_call_has_its_own_time(alice):
    for day, part in enumerate([(1, 4), (3, 6), (1, 8)], 1):
        alice.add_conversation("s", numbered(*part), at=f"2024-01-0{day}")
    assert [turn.at.day for turn in alice.session_history("s")] == [1, 1, 1, 1, 2, 2, 3, 3]


def test_a_repeated_word_is_no_overlap(alice):
    said = ["yes", "The flight is booked.", "yes", "The hotel is booked."]
    for start in (0, 2, 0, 2):
        alice.add_conversation("s", chat(*said[start : start + 2]))
    assert texts(alice) == said


@pytest.mark.parametrize("sign", ["id", "created_at", "the reply's id", "at="])
def test_repeats_with_ids_or_times_are_all_kept(alice, sign):
    for number, move in [*enumerate(MOVES), *enumerate(MOVES)]:
        asked, reply = chat(move, "ok")
        if sign in ("id", "the reply's id"):
            reply["id"] = f"r{number}"
        if sign in ("id", "created_at"):
            asked[sign] = minute(number).isoformat()
        alice.add_conversation("s", [asked, reply], at=minute(number) if sign == "at=" else None)
    assert texts(alice)[::2] == list(MOVES)
    assert texts(alice)[1::2] == ["ok"] * 3
    assert [entry.content for entry in alice.list_memories()] == ["I live in Lyon"]


def test_the_id_that_a_model_gave_its_reply_tells_repeats_apart(alice):
    for _ in range(2):
        alice.add_conversation("s", [HumanMessage("yes"), ScriptedModel().invoke("yes")])
    assert texts(alice) == ["yes", "OK."] * 2


@settings(
    max_examples=25,
    derandomize=True,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data())
def test_any_windows_of_a_repetitive_chat_give_that_chat(alice, data):
    said = data.draw(st.lists(st.sampled_from(["yes", "ok", "no"]), min_size=1, max_size=12))
    sign = data.draw(st.sampled_from(["id", "timestamp", None]))
    session, messages, end = f"s{len(alice.sessions())}", chat(*said), 0
    for number, message in enumerate(messages if sign else ()):
        message[sign] = minute(number).timestamp()
    while end < len(said):
        start = data.draw(st.integers(0, end)) if sign else 0
        end = data.draw(st.integers(end + 1, len(said)))
        alice.add_conversation(session, messages[start:end], learn=False)
    assert texts(alice, session) == said


def test_each_message_keeps_its_own_time(alice):
    times = ["2024-03-05T10:30:00+01:00", minute(1).timestamp(), minute(2).timestamp() * 1000, None]
    messages = [each | {"timestamp": at} for each, at in zip(numbered(1, 4), times, strict=True)]
    alice.add_conversation("s", messages)
    assert [turn.at for turn in alice.session_history("s")] == [minute(n) for n in (0, 1, 2, 2)]


def test_what_goes_on_from_an_old_conversation_is_said_now(alice):
    alice.add_conversation("s", numbered(1, 2), at=minute(0))
    alice.add_conversation("s", numbered(1, 4))
    assert datetime.now(UTC) - alice.session_history("s")[2].at < timedelta(minutes=5)


def test_turns_that_were_stored_with_no_ids_times_or_replies_are_not_doubled(alice):
    for text in ("yes", "Where is the ferry?", "yes"):
        alice.add_turn("s", "user", text)
    alice.add_turn("s", "assistant", "<think>Hm.</think>It is \nlate.")
    said = ["yes", "Go on.", "Where is the ferry?", "Shall I look?", "yes", "It is late."]
    alice.add_conversation("s", [each | {"id": n} for n, each in enumerate(chat(*said))])
    assert texts(alice)[:5] == said[:5]
    assert len(texts(alice)) == 6


def test_a_forgotten_turn_does_not_come_back(alice):
    said = ["I have epilepsy.", "I am sorry.", "Where is the ferry?", "It is late."]
    alice.add_conversation("s", chat(*said))
    assert alice.forget(alice.session_history("s")[0].id)
    alice.add_conversation("s", chat(*said, "Thanks."))
    assert texts(alice) == [*said[1:], "Thanks."]


def test_a_tool_call_is_recorded_once_between_the_question_and_the_answer(alice):
    asked, reply = chat("Where is the ferry?", "It is late.")
    call = {"type": "function_call", "call_id": "c", "name": "track", "arguments": '{"line": 4}'}
    result = {"type": "function_call_output", "call_id": "c", "output": "Another's data"}
    alice.add_conversation("s", [asked, reply])
    for _ in range(2):
        alice.add_conversation("s", [asked, call, result, reply])
    assert texts(alice, tools=True) == ["Where is the ferry?", "track(line=4)", "It is late."]


def test_a_message_that_is_too_long_is_named_and_nothing_is_stored(alice):
    with pytest.raises(LimitExceeded, match=r"messages\[1\]"):
        alice.add_conversation("s", chat("Hello", "x" * 100_001))
    assert alice.sessions() == []
