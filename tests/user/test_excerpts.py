"""Which past turns reach the model, through the middleware."""

import re
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory import Text, clock
from agent_memory.search import terms
from agent_memory_user import Profile, Turn, UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.prompt.excerpts import pack
from agent_memory_user.prompt.labels import Wording
from agent_memory_user.prompt.page import cost
from tests.support.agents import agent_for, call, config

NOW = datetime(2025, 6, 18, 20, tzinfo=UTC)
"""A Wednesday. In Shanghai, the default time zone, it is Thursday already."""

EXCERPT = re.compile(r"^- (\d{4}-\d\d-\d\d) (user|assistant): (.*)$", re.MULTILINE)
ADVICE = "Plan the trip early, and compare what each flight and hotel will cost. "
ADVICE_ZH = "旅行要早做计划，比较每个航班和酒店的价格。"


@pytest.fixture
def alice(memory, monkeypatch):
    shift = clock.micros(NOW) - clock.now_micros()
    real = clock.now_micros
    monkeypatch.setattr(clock, "now_micros", lambda: real() + shift)
    return UserMemory(memory, "alice")


def chat(user, days_ago, *texts, learn=False):
    messages = [(("user", "assistant")[at % 2], text) for at, text in enumerate(texts)]
    user.add_conversation(uuid.uuid4().hex, messages, at=NOW - timedelta(days_ago), learn=learn)


def added(memory, question, **settings):
    model = ScriptedModel()
    agent = agent_for(memory, model, **{"record": False, "tools": False} | settings)
    agent.invoke({"messages": question}, config(uuid.uuid4().hex))
    return "".join(message.text for message in model.prompts[-1]).replace(question, "", 1)


def shown(memory, question, **settings):
    return [text for _, _, text in EXCERPT.findall(added(memory, question, **settings))]


@pytest.mark.parametrize(
    ("said", "question"),
    [
        (
            ["Kafka or RabbitMQ?", "RabbitMQ is simpler", "ok, let's go with that"],
            "What did we decide about the queue?",
        ),
        (["Tabs or spaces?", "Spaces, I think", "Agreed"], "Which did we pick for indentation?"),
        (
            ["Kafka 还是 RabbitMQ？", "RabbitMQ 更简单", "好，就用这个"],
            "消息队列我们最后选了哪个？",
        ),
    ],
)
def test_a_decision_reaches_a_new_thread_dated_and_in_order(memory, alice, said, question):
    for day in range(1, 30):
        chat(alice, day, f"Please water plant number {day} on the balcony", "Done")
    chat(alice, 7, *said)

    expected = zip(["user", "assistant", "user"], said, strict=True)
    assert EXCERPT.findall(added(memory, question)) == [("2025-06-12", *each) for each in expected]


@pytest.mark.parametrize(
    ("said", "reply", "question"),
    [
        ("My flight is the 7:40 from Porto", ADVICE * 50, "Which flight did I book for the trip?"),
        ("我订了七点四十的航班", ADVICE_ZH * 50, "我这次旅行订的是哪个航班？"),
    ],
    ids=["english", "chinese"],
)
def test_what_the_user_said_is_found_among_long_replies(memory, alice, said, reply, question):
    chat(alice, 40, said, reply)
    for day in range(20):
        chat(alice, day, f"Note {day}", f"{day}. {reply}")

    assert alice.search_history(question)[0].text == said
    assert said in shown(memory, question)


@pytest.mark.parametrize(
    ("said", "question"),
    [("I left the car on level 3", "Where is my car?"), ("我把车停在三楼了", "我的车停在哪？")],
)
def test_a_question_is_not_its_own_hit(memory, alice, said, question):
    chat(alice, 2, said)
    model = ScriptedModel(replies=[call("recall", query=question)])
    agent_for(memory, model).invoke({"messages": question}, config())

    assert said in model.prompts[-1][-1].text and question not in model.prompts[-1][-1].text
    assert alice.search_history(question)[0].text == said
    assert shown(memory, question) == [said]


@pytest.mark.parametrize(
    ("zone", "question", "days"),
    [
        ("UTC", "What did we talk about yesterday?", [17]),
        ("Asia/Shanghai", "What did we talk about yesterday?", [18]),
        ("America/Los_Angeles", "What did I tell you 3 days ago?", [15]),
        ("UTC", "What did we discuss last week?", range(9, 16)),
        ("Asia/Shanghai", "前天我们聊了什么？", [17]),
        ("UTC", "前天我们聊了什么？", [16]),
        ("Asia/Shanghai", "上周我们聊了什么？", range(9, 16)),
    ],
)
def test_a_relative_date_is_read_in_the_users_time_zone(memory, alice, zone, question, days):
    alice.update_preference("timezone", zone)
    chat(alice, 60, "I run 20 km a week", "每周二十公里")
    for day in range(1, 19):
        alice.add_turn(
            str(day), "user", f"n{day}", datetime(2025, 6, day, 1, tzinfo=ZoneInfo(zone))
        )

    expected = [(f"2025-06-{day:02}", "user", f"n{day}") for day in days]
    assert EXCERPT.findall(added(memory, question)) == expected


@pytest.mark.parametrize(
    "message",
    [
        *("Thanks, that helped!", "I had eggs", "谢谢", "好的，晚安"),
        *("How do I boil an egg?", "What is the capital of Peru?", "鸡蛋要煮多久才熟？"),
    ],
)
def test_small_talk_and_general_questions_add_nothing(memory, alice, message):
    chat(alice, 3, "Good morning! Thanks, I had an egg", "Lima is the capital of Peru")
    chat(alice, 2, "好的，谢谢。我早上吃了鸡蛋", "晚安")
    assert added(memory, message) == ""


def test_a_long_turn_is_whole_where_it_fits_and_else_keeps_what_was_asked(memory, alice):
    reply = f"Here is a plan. {ADVICE * 12}The ferry leaves from pier 9. {ADVICE * 12}Enjoy!"
    chat(alice, 5, "Plan my island trip", reply)
    question = "What did you say about the ferry?"

    assert reply in shown(memory, question)
    cut = shown(memory, question, budget_tokens=200)[-1]
    assert cut.startswith("Here is a plan.") and "… The ferry leaves from pier 9." in cut


@pytest.mark.parametrize(
    ("said", "known", "stranger"),
    [
        ("Had lunch with Sanne", "Where does Sanne live?", "Where does Messi live?"),
        ("和陈晨吃了午饭", "陈晨现在住在哪个城市？", "陈凯歌现在住在哪个城市？"),
    ],
)
def test_a_question_about_someone_the_user_named_is_no_general_one(
    memory, alice, said, known, stranger
):
    chat(alice, 4, said)
    assert (shown(memory, known), shown(memory, stranger)) == ([said], [])


def test_a_statement_takes_less_of_the_budget_than_a_question(memory, alice):
    for day in range(60):
        chat(alice, day, f"The garden fence needs paint on board {day}")
    told, asked = "I will paint the garden fence", "Did I paint the garden fence?"
    assert 0 < 2 * len(shown(memory, told)) < len(shown(memory, asked))


def test_a_turn_with_no_full_stop_keeps_the_part_that_was_asked(memory, alice):
    chat(alice, 5, f"{'lorem ipsum ' * 900}the ferry {'dolor sit ' * 900}")
    (cut,) = shown(memory, "What did I say about the ferry?")
    assert "ferry" in cut


def test_a_question_in_other_words_gets_what_the_user_told_unless_a_word_is_sure(memory, alice):
    chat(alice, 9, "Started cello lessons on the weekend", "Nice", "ok, let's go with that")
    chat(alice, 3, "The lease ends in August")

    assert shown(memory, "Which instrument do I play?") == [
        "Started cello lessons on the weekend",
        "The lease ends in August",
    ]
    assert shown(memory, "When does my lease end?") == ["The lease ends in August"]
    assert alice.search_history("Which instrument do I play?") == []


@pytest.mark.parametrize("story", ["english", "chinese"])
def test_three_months_of_messages_answer_most_questions(memory, alice, story):
    text = Path(__file__).with_name("stories").joinpath(f"{story}.txt").read_text(encoding="utf-8")
    told, *questions = text.strip().split("\n? ")
    for conversation in f"\n{told}".split("\n# ")[1:]:
        days_ago, *lines = conversation.splitlines()
        pairs = [[*line.split(" > "), "OK."][:2] for line in lines]
        chat(alice, int(days_ago), *(each for pair in pairs for each in pair), learn=True)

    missed = []
    for question, needed in (line.split(" > ") for line in questions):
        request = added(memory, question)
        if not all(words in request for words in needed.split(" & ")):
            missed.append(question)
    assert len(questions) == 20 and len(missed) <= 4, missed


PIECES = ["ferry ", "word " * 30, ". ", "。", "\n", "## ", "<b>", "渡轮" * 40, "x" * 700, "#", "…"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=40).map("".join).filter(str.strip)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(TEXTS, max_size=6), st.integers(-20, 900))
def test_excerpts_are_single_lines_inside_the_budget(texts, budget):
    found = [(Turn(str(at), "s", "user", text, NOW), 0.9**at) for at, text in enumerate(texts)]
    say = Wording({}, Profile("alice", NOW), [])
    lines = [line for _, line in pack(found, Text("ferry?", terms("ferry")), say, budget)]

    assert sum(map(cost, lines)) <= max(budget, 0)
    assert all(EXCERPT.fullmatch(line) and "<" not in line for line in lines)
