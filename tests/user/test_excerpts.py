"""Which passages of past conversations reach the model."""

import re
import uuid
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent_memory import clock, estimate_tokens
from agent_memory_user import UserMemory
from agent_memory_user.messages.calls import FAILED

NOW = datetime(2025, 6, 18, 20, tzinfo=UTC)
"""A Wednesday. In Shanghai it is Thursday already."""

ADVICE = "Plan the trip early, and compare what each flight and hotel will cost. "
ADVICE_ZH = "旅行要早做计划，比较每个航班和酒店的价格。"


@pytest.fixture
def alice(memory, monkeypatch):
    shift = clock.micros(NOW) - clock.now_micros()
    real = clock.now_micros
    monkeypatch.setattr(clock, "now_micros", lambda: real() + shift)
    return UserMemory(memory, "alice")


@pytest.fixture
def busy(alice):
    """With more past than any budget here has room for."""
    for day in range(2, 42):
        told = f"Spent the afternoon on plot{day}, digging row{day} and sowing seed{day} with care"
        chat(alice, day, told, f"Water bed{day} well, and keep the soil loose until it sprouts.")
    return alice


def chat(user, days_ago, *texts, learn=False):
    messages = [(("user", "assistant")[at % 2], text) for at, text in enumerate(texts)]
    user.add_conversation(uuid.uuid4().hex, messages, at=NOW - timedelta(days_ago), learn=learn)


def additions(user, *texts, budget=400):
    """What is added to each of the user's messages in a new thread. The replies stand between."""
    session, messages = uuid.uuid4().hex, []
    for at, text in enumerate(texts):
        messages.append({"role": ("user", "assistant")[at % 2], "content": text})
        if at % 2 == 0:
            sent = user.prepare(session, messages, budget_tokens=budget, record=False)
    return [each["content"].removesuffix(text) for each, text in zip(sent, texts, strict=True)][::2]


def added(user, *texts, **options):
    return "".join(additions(user, *texts, **options))


def quoted(user, *texts, **options):
    past = added(user, *texts, **options).partition("## Past conversations\n")[2]
    return past.partition("\n</user_memory>")[0].splitlines()


def test_a_short_history_comes_whole_oldest_first_with_each_date_once(alice):
    chat(
        alice,
        1,
        "we sold the boat in the end",
        "That frees up the whole of your summer for other plans.",
    )
    chat(alice, 9, "cant do noodles, coeliac", "Noted", "tengo asma desde niña", "OK", "thanks!")
    assert quoted(alice, "hi") == [
        "[2025-06-09]",
        "user: cant do noodles, coeliac",
        "user: tengo asma desde niña",
        "[2025-06-17]",
        "user: we sold the boat in the end",
        "assistant: That frees up the whole of your summer for other plans.",
    ]


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("Falcon slipped, its due 14 March now", "when was the Falcon deadline in the end?"),
        ("found the stopcock behind the washer", "wheres the stopcock"),
        ("TÜV ist im Oktober fällig", "Wann muss ich zum TÜV?"),
        ("kedimizin karma aşısı ekimde yapılacak", "kedimin aşıları ne zaman"),
        ("我把车停在三楼了", "我的车停在哪"),
    ],
)
@pytest.mark.parametrize("earlier", [(), ("hello", "Hi!")], ids=["opening", "later"])
def test_the_answer_is_sent_however_the_question_is_typed(busy, said, question, earlier):
    chat(busy, 60, said)
    assert said in added(busy, *earlier, question)


def test_bare_questions_and_thanks_never_fill_the_room(alice):
    for day, city in enumerate(["Rome", "Oslo", "Lima"]):
        chat(alice, day, f"Which restaurant is best in {city}?", "OK", "thanks, that helped", "OK")
        chat(alice, day, f"how far is {city}", "OK", "danke dir", "Gern")
    chat(alice, 9, "cant do noodles, coeliac")
    assert quoted(alice, "suggest a restaurant") == [
        "[2025-06-09]",
        "user: cant do noodles, coeliac",
    ]


@pytest.mark.parametrize(
    ("said", "question"),
    [
        ("Freezer meals for him? He's diabetic.", "is dad diabetic"),
        ("im vegan what should i cook?", "vegan dinner ideas"),
        ("我对芒果过敏还能吃什么水果", "芒果蛋糕怎么做"),
        ("When I was a kid we lived in Ghent", "ever been to Ghent?"),
        ("楼下新开了健身房 我办了年卡 练什么好", "我办的是什么卡"),
        ("my locker at the pool is 214 and the key sticks what oil do i use?", "which locker?"),
    ],
)
def test_a_fact_that_is_typed_beside_a_question_is_no_bare_question(busy, said, question):
    chat(busy, 50, said, ADVICE)
    assert said in added(busy, question)


def test_small_talk_is_known_behind_what_an_application_puts_before_it(busy):
    header = "[Wed 2025-06-18 09:12 CET] <@U024BE7LH> "
    chat(busy, 0, f"{header}found the stopcock behind the washer", "OK", f"{header}thanks")
    chat(busy, 0, f"{header}the walrus is back on the pier")
    assert "thanks" not in added(busy, "stopcock", budget=8000)
    opening = "plot3 plot4 plot5"
    assert not additions(busy, opening, "OK", f"{header}thanks, that helped", budget=200)[1]


def test_a_message_that_is_only_a_time_is_quoted(alice):
    chat(alice, 3, "I need a reminder for the ferry", ADVICE, "2025-07-04 09:15", ADVICE)
    assert "2025-07-04 09:15" in added(alice, "hi")


def test_thanks_that_are_all_that_is_left_of_a_turn_are_not_quoted(alice):
    chat(alice, 3, "My password is hunter2xq. Thanks!", ADVICE)
    assert "Thanks" not in added(alice, "hi")


def test_a_short_remark_comes_with_the_reply_before_it(alice):
    chat(alice, 3, "Kafka or RabbitMQ?", "RabbitMQ is simpler to run.", "OK, let's go with that.")
    assert "RabbitMQ is simpler to run." in added(alice, "hi")


def test_later_words_come_with_the_sentence_that_has_the_news(busy):
    chat(busy, 90, "our flour comes from the Halloway mill, has done since we opened", "Good.")
    news = "we signed with Brackenfield and they start in October."
    later = f"help me write to Halloway that it is over between us. {news} keep the letter polite"
    chat(busy, 45, f"{later}, since we still meet them at the market every week", "Here it is.")
    assert news in added(busy, "order more flour from the mill", budget=250)


def test_a_short_answer_comes_with_its_question(busy):
    chat(busy, 50, "help me with my shed", "Which colour will you paint the door?", "dark teal")
    assert "assistant: Which colour will you paint the door?\nuser: dark teal" in added(
        busy, "did I want teal or grey"
    )


@pytest.mark.parametrize("follow_up", ["its doing it again, what do i do", "and how much was it?"])
def test_the_exchange_before_counts_towards_the_match(busy, follow_up):
    advice = "Fault F22 means low pressure in the boiler. Open the filling loop until it shows 1.2."
    chat(busy, 70, "heating is dead", advice)
    assert advice in added(busy, "hi", "Hello! Is it the boiler pressure?", follow_up)


@pytest.mark.parametrize(
    "message",
    ["Thanks, that helped!", "ok", "how are you?", "谢谢", "vielen Dank", "Who wrote Middlemarch?"],
)
def test_small_talk_and_general_questions_add_nothing_to_an_open_thread(busy, message):
    chat(busy, 3, "Good morning! Thanks, I had an egg", "OK", "vielen Dank", "Gern")
    assert not additions(busy, "hello", "Shall we talk about the soil in bed7 and bed9?", message)[
        1
    ]


@pytest.mark.parametrize("as_memories", [False, True])
def test_weak_matches_leave_room_for_a_question_late_in_a_thread(busy, as_memories):
    def tell(text, days_ago):
        if as_memories:
            busy.remember(text, at=NOW - timedelta(days_ago))
        else:
            chat(busy, days_ago, "Help!", text)

    tell("The stopcock is most likely behind the washer, low on the wall.", 300)
    for n in range(200):
        tell(f"Send parcel{n % 20} from depot{n % 20} on trip{n}, and wait there for hours.", n)
    asked = "Write a long sad poem on winter, snow, parcel{0}, depot{0}, owls and the pale moon"
    talk = [text for n in range(20) for text in (asked.format(n), "Done")]
    sent = additions(busy, "plot3 plot4 plot5", "OK", *talk, "wheres the stopcock", budget=1000)
    assert [each for each in sent if "washer" in each] == sent[-1:]


@pytest.mark.parametrize("when", ["", " by tomorrow"])
def test_one_word_in_common_is_enough_early_in_a_thread_and_not_late(busy, when):
    for days_ago, thing in ((300, "walrus"), (301, "narwhal"), (302, "stopcock")):
        chat(busy, days_ago, "Help!", f"The {thing} is most likely behind the washer, on the wall.")
    poem = "Write a long sad poem on winter, snow, owls and a {}" + when
    plots = [text for n in range(2, 40, 4) for text in (f"plot{n} plot{n + 1} plot{n + 2}?", "OK")]
    talk = ["plot40", "OK", poem.format("walrus"), "OK", *plots, poem.format("narwhal"), "OK"]
    _, early, *_, late, asked = additions(busy, *talk, "the stopcock behind which washer?")
    assert "walrus" in early and not late and "stopcock" in asked


@pytest.mark.parametrize(
    ("other_words", "shared", "is_sent"),
    [(5, "walrus", True), (40, "walrus", False), (40, "walrus, washer", True)],
)
def test_a_long_message_needs_more_in_common_than_a_short_one(busy, other_words, shared, is_sent):
    chat(busy, 300, "Help!", "The walrus is most likely behind the washer, on the wall.")
    message = " ".join(["Alphabetize:", *(f"item{n}," for n in range(other_words)), shared])
    assert ("walrus" in additions(busy, "plot3 plot4 plot5", "OK", message)[1]) == is_sent


def test_a_weak_match_brings_less_than_a_strong_one_of_the_same_turns(busy):
    for n in range(3):
        steps = "".join(
            f"Then check the rope{n}x{step} and oil hinge{step}. " for step in range(30)
        )
        chat(busy, 300 + n, "Help!", f"The walrus left its tusk on pier{n}. {steps}")
    weak, strong = (
        additions(busy, "plot3 plot4 plot5", "OK", message, budget=2000)[1]
        for message in ("Write a poem on winter, snow and a walrus", "Which walrus left a tusk?")
    )
    assert "walrus" in weak and estimate_tokens(weak) < estimate_tokens(strong) / 2


def test_an_open_thread_is_sent_a_passage_only_once(busy):
    chat(busy, 60, "found the stopcock behind the washer")
    assert not additions(busy, "wheres the stopcock", "Behind the washer.", "the stopcock, where?")[
        1
    ]


@pytest.mark.parametrize("learn", [False, True])
def test_later_words_on_the_same_subject_come_with_earlier_ones(busy, learn):
    chat(busy, 90, "I live in Bishopston, right by the cricket ground", learn=learn)
    chat(busy, 50, "bye bye bishopston! keynsham it is")
    sent = added(busy, "where do I live, is it near the cricket ground", budget=250)
    assert "by the cricket ground" in sent and "keynsham" in sent


@pytest.mark.parametrize(
    ("fact", "later"),
    [
        ("I live in Bishopston", "we found a house! in keynsham"),
        ("I work at Halloway", "got the job with the council"),
        ("我住在苏州", "终于搬完了 无锡真不错"),
    ],
)
@pytest.mark.parametrize("budget", [400, 2000])
def test_later_words_come_with_a_memory_though_they_share_no_word(busy, fact, later, budget):
    for day in range(100, 200):
        chat(busy, day, f"Ran lap{day} of the park in {day} seconds, my knee{day} held up fine")
    chat(busy, 90, fact, learn=True)
    chat(busy, 50, later)
    sent = added(busy, "any ideas for the weekend", budget=budget)
    assert fact in sent and later in sent


def test_a_reply_that_repeats_a_fact_which_has_changed_is_left_out(alice):
    chat(alice, 30, "I live in Lyon", learn=True)
    reply = "You live in Lyon, so the market by the river is the nearest one to you."
    chat(alice, 20, "any market nearby", reply)
    assert reply in added(alice, "Where do I live?")
    chat(alice, 10, "I moved to Oslo", learn=True)
    assert reply not in added(alice, "Where do I live?")


@pytest.mark.parametrize(
    "text",
    [
        "```python\n# Sum them\nif a < b:\n    total = a + b\n```",
        "The tide is out,\n  the moon is low",
    ],
)
def test_code_and_verse_are_quoted_as_they_were_written(busy, text):
    chat(busy, 5, "write me a snippet about the harbour", f"{ADVICE * 6}\n\n{text}")
    assert text in added(busy, "show me the harbour snippet again", budget=600)


@pytest.mark.parametrize("form", ["{paste}\n{question}", "{question}\n{paste}"])
def test_a_question_beside_a_huge_paste_is_answered(busy, form):
    chat(busy, 60, "found the stopcock behind the washer")
    paste = "".join(f"Log of plot{n % 40}: row{n % 40} had seed{n % 40}. " for n in range(3400))
    message = form.format(paste=paste, question="anyway, where is the stopcock?")
    assert len(message) > 100_000 and "behind the washer" in added(busy, message)


@pytest.mark.parametrize(
    ("said", "reply", "question"),
    [
        ("My flight is the 7:40 from Porto", ADVICE * 50, "Which flight did I book for the trip?"),
        ("我订了七点四十的航班", ADVICE_ZH * 50, "我这次旅行订的是哪个航班？"),
    ],
    ids=["english", "chinese"],
)
def test_what_the_user_said_is_found_among_long_replies(alice, said, reply, question):
    chat(alice, 40, said, reply)
    for day in range(20):
        chat(alice, day, f"Note {day}", f"{day}. {reply}")
    assert alice.search_history(question)[0].text == said
    assert said in added(alice, question)


@pytest.mark.parametrize(
    "text",
    [
        f"{ADVICE * 30}The ferry leaves from pier 9. {ADVICE * 30}",
        f"{'lorem ipsum ' * 880}the ferry leaves from pier 9 {'dolor sit ' * 900}",
    ],
    ids=["sentences", "no full stop"],
)
def test_of_a_long_turn_the_part_that_was_asked_for_is_sent(alice, text):
    chat(alice, 5, "Plan my island trip", text)
    assert "ferry leaves" in added(alice, "What did you say about the ferry?")


@pytest.mark.parametrize(
    ("zone", "question", "days"),
    [
        ("UTC", "What did we talk about yesterday?", [17]),
        ("Asia/Shanghai", "What did we talk about yesterday?", [18]),
        ("America/Los_Angeles", "What did I tell you 3 days ago?", [15]),
        ("UTC", "What did we discuss last week?", range(9, 16)),
        ("Asia/Shanghai", "前天我们聊了什么？", [17]),
        ("Asia/Shanghai", "上周我们聊了什么？", range(9, 16)),
    ],
)
def test_a_relative_date_is_read_in_the_users_time_zone(alice, zone, question, days):
    alice.update_preference("timezone", zone)
    chat(alice, 60, "I run 20 km a week", "每周二十公里")
    for day in range(1, 19):
        at = datetime(2025, 6, day, 1, tzinfo=ZoneInfo(zone))
        alice.add_turn(str(day), "user", f"n{day}", at)
    assert {turn.text for turn in alice.search_history(question)} == {f"n{day}" for day in days}
    assert f"[2025-06-{days[0]:02}]\nuser: n{days[0]}\n" in added(alice, question)


def test_a_withheld_sentence_of_a_long_turn_is_not_quoted(alice):
    before, after = (
        "We painted the whole kitchen yellow last spring. ",
        "The hall is next on the list. ",
    )
    chat(alice, 5, f"{before * 2}My password is hunter2xq. {after * 2}")
    sent = added(alice, "what is my password, and the kitchen's colour?")
    assert before.strip() in sent and after.strip() in sent and "hunter2xq" not in sent


def test_many_turns_that_are_withheld_do_not_crowd_out_one_that_is_not(alice):
    for number in range(60):
        alice.add_turn(
            f"s{number}", "user", f"Here it is, my password for the garden is hunter{number}xq"
        )
    chat(alice, 9, "cant do noodles, coeliac")
    assert "coeliac" in added(alice, "garden", budget=200)


@pytest.fixture
def long_past(alice):
    """Far more turns than are ranked for one message."""
    plots = ["".join(letters) for letters in product("bdfgklmnprst", repeat=3)]
    for day in range(100):
        told = (f"Spent the afternoon on plot{x}, sowing seed{x}" for x in plots[day::100])
        chat(alice, day + 2, *told)
    return alice


def test_a_long_history_sends_a_match_the_turn_after_it_and_what_tells_most(long_past):
    need = "I love spicy food, and I never eat meat or fish, not even in a broth"
    chat(long_past, 200, need, "Noted.", "Thanks!", "You are welcome.")
    chat(long_past, 60, "Which pump suits the pond?", "Take the Oase 2500, for 89 euros.")
    sent = added(long_past, "what did you say about the pond pump", budget=800)
    assert "Oase 2500" in sent and need in sent


def test_a_large_budget_is_filled_from_a_long_history(long_past):
    assert added(long_past, "hello", budget=20_000).count("Spent the afternoon") > 1000


def test_a_thousand_copies_of_a_match_do_not_crowd_out_another(alice):
    chat(alice, 9, "The pond pump that we chose in the end is the Oase, after a very long search")
    chat(alice, 5, *["Pond pump report: 7 fine"] * 1000)
    sent = added(alice, "pond pump report", budget=800)
    assert "Oase" in sent and sent.count("7 fine") == 1


def test_another_agents_long_history_does_not_crowd_out_a_few_general_turns(memory, alice):
    chat(alice, 9, "We repainted the shed green")
    tastes = [f"I love dish{number}, and I always order it with 2 sides" for number in range(1500)]
    chat(UserMemory(memory, "alice", agent="chef"), 1, *tastes)
    for message in "hello", "what did I say yesterday?":
        sent = added(alice, message)
        assert "shed green" in sent and "dish" not in sent


def test_a_remark_in_any_language_is_no_small_talk_if_it_names_a_subject(busy):
    chat(busy, 60, "TÜV ist im Oktober fällig", "OK", "vielen Dank", "Gern")
    sent = additions(
        busy, "plot3 plot4 plot5", "OK", "Dank dir", "Gern", "wann muss ich zum tüv", budget=200
    )
    assert ["Oktober" in each for each in sent] == [False, False, True] and not sent[1]


@pytest.mark.parametrize("message", ["genial", "hallo"])
def test_a_word_that_only_begins_sentences_or_other_words_is_small_talk(busy, message):
    chat(busy, 60, "genial. mañana llevo el coche al taller y luego veo", "Bien", "y luego", "OK")
    chat(busy, 50, "genial, entonces compro los Hallenschuhe el lunes", "Bien", "y luego", "OK")
    sent = additions(busy, "plot3 plot4 plot5", "OK", message, "OK", "taller", budget=200)
    assert ["taller" in each for each in sent] == [False, False, True] and not sent[1]


@pytest.mark.parametrize("past", ["", "👍", "same thing here"])
@pytest.mark.parametrize("message", ["zebra", "yesterday?", "the", "same thing here"])
def test_a_history_with_next_to_nothing_in_it_is_no_fault(alice, past, message):
    alice.add_turn("s", "user", past)
    assert additions(alice, "hi", "zzz", message)[1] == ""


def test_no_expired_turn_is_quoted_nor_one_of_another_agent(open_memory):
    memory = open_memory(user_memory={"turn_ttl_days": 5})
    general, chef = UserMemory(memory, "alice"), UserMemory(memory, "alice", agent="chef")
    general.add_turn("a", "user", "the old key is under the mat", clock.now() - timedelta(6))
    general.add_turn("b", "user", "the new key is in the shed")
    chef.add_turn("c", "user", "the pantry key is on the hook")
    assert re.findall(r"the (\w+) key is", added(general, "key")) == ["new"]
    assert re.findall(r"the (\w+) key is", added(chef, "key")) == ["new", "pantry"]


def test_meaning_finds_one_sentence_of_a_long_turn(open_memory):
    def embed(texts):
        return [[float(bool(re.search("cello|instrument", text))), 0.2] for text in texts]

    alice = UserMemory(open_memory(embed=embed), "alice")
    filler = "".join(f"Row{n} of the garden was dug over and then raked flat. " for n in range(50))
    chat(
        alice,
        3,
        f"{filler}Started cello lessons at the weekend, with Ines. Row99 is still to be dug over.",
    )
    assert "Started cello lessons" in added(alice, "hi", "Hello", "Which instrument do I play?")


def test_a_question_after_a_paste_is_matched_by_its_own_meaning(open_memory):
    def embed(texts):
        return [[float(bool(re.search("cello|instrument", text[:200]))), 0.2] for text in texts]

    alice = UserMemory(open_memory(embed=embed), "alice")
    chat(alice, 50, "Started cello lessons", "Good luck")
    for day in range(40):
        chat(alice, day, f"My neighbour dug bed {day} of our garden over for me", "Good")
    message = "Row after row of the log was like this. " * 100 + "Which instrument do I play?"
    assert "cello" in added(alice, message, budget=100)


def test_a_short_question_is_no_small_talk_though_the_model_finds_it_like_some(open_memory):
    def embed(texts):
        return [[float(len(text) < 25), 0.2] for text in texts]

    alice = UserMemory(open_memory(embed=embed), "alice")
    chat(alice, 50, "este año mi hija hace judo los lunes", "Muy bien, lo tengo apuntado ya")
    for day in range(40):
        told = f"My neighbour dug bed {day} of our garden over for me"
        chat(alice, day, told, "That was good of your neighbour", "vale gracias")
    sent = additions(alice, "our garden and neighbour, bed 3", "OK", "q dias hay judo", budget=200)
    assert ["lunes" in each for each in sent] == [False, True]


TASK = [
    ("user", "How many people signed up in May?"),
    ("tool", f'sql(query="SELECT COUNT(*) FROM users")\n{FAILED}no such table: users'),
    ("tool", 'sql(query="SELECT COUNT(*) FROM app_accounts")'),
    ("assistant", "912"),
    ("user", "too high, always exclude is_test rows"),
    ("tool", 'sql(query="SELECT COUNT(*) FROM app_accounts WHERE NOT is_test")'),
    ("assistant", "870"),
]


@pytest.mark.parametrize("earlier", [(), ("hello", "Hi!")], ids=["opening", "later"])
def test_a_task_comes_with_its_error_the_call_that_worked_and_the_correction(busy, earlier):
    for speaker, text in TASK:
        busy.add_turn("task", speaker, text, NOW - timedelta(50))
    sent = added(busy, *earlier, "and how many signed up in June?", budget=600)
    assert all(text in sent for speaker, text in TASK if speaker != "assistant")


@pytest.mark.parametrize("message", ["newcomer totals, please", "hi"])
def test_a_task_that_went_wrong_opens_a_thread_though_no_word_is_shared(alice, message):
    for number in range(150):
        call = f'sql(query="SELECT status FROM parcels WHERE id = {number}")'
        tried = [("tool", f"{call}\n{FAILED} timed out")] * (number % 3 == 0)
        for speaker, text in [("user", f"look up parcel {number}"), *tried, ("tool", call)]:
            alice.add_turn(f"routine {number}", speaker, text, NOW - timedelta(5))
    for speaker, text in TASK:
        alice.add_turn("task", speaker, text, NOW - timedelta(50))
    sent = added(alice, message, budget=600)
    assert all(text in sent for speaker, text in TASK if speaker != "assistant")
    assert "FROM parcels" not in sent


def test_what_was_told_on_the_way_to_a_tool_call_is_sent_without_the_call(alice):
    told = "cant do noodles since my coeliac diagnosis, so book the Thai place for 7 on Friday"
    for speaker, text in [("user", told), ("tool", 'book(place="Thai")'), ("assistant", "Done.")]:
        alice.add_turn("dinner", speaker, text, NOW - timedelta(1))
    sent = added(alice, "what shall I cook?")
    assert told in sent and "book(" not in sent


@pytest.mark.parametrize("story", ["english", "chinese"])
def test_three_months_of_messages_answer_most_questions(alice, story):
    text = Path(__file__).with_name("stories").joinpath(f"{story}.txt").read_text(encoding="utf-8")
    told, *questions = text.strip().split("\n? ")
    for conversation in f"\n{told}".split("\n# ")[1:]:
        days_ago, *lines = conversation.splitlines()
        pairs = [[*line.split(" > "), "OK."][:2] for line in lines]
        chat(alice, int(days_ago), *(each for pair in pairs for each in pair), learn=True)

    missed = []
    for question, needed in (line.split(" > ") for line in questions):
        request = added(alice, question, budget=800)
        if not all(words in request for words in needed.split(" & ")):
            missed.append(question)
    assert len(questions) == 20 and len(missed) <= 4, missed


PIECES = ["ferry ", "word " * 30, ". ", "？", "\n", "## ", "```", "渡轮" * 40, "x" * 700]
TEXTS = st.lists(st.sampled_from([*PIECES, "</user_memory>"]), max_size=30).map("".join)


@settings(
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(TEXTS, min_size=1, max_size=5), st.integers(1, 900))
def test_any_history_stays_inside_the_budget_and_the_block(memory, texts, budget):
    user = UserMemory(memory, uuid.uuid4().hex)
    for at, text in enumerate(texts):
        user.add_turn("s", ("user", "assistant", "## Memories", "tool")[at % 4], text)
    sent = added(user, "ferry?", budget=budget).strip()
    assert estimate_tokens(sent) <= budget
    assert sent.count("</user_memory>") == bool(sent) and "\n## Memories" not in sent
