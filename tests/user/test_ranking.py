"""Of equals the later comes first, so each test stores first what its signal must raise."""

from datetime import UTC, datetime, timedelta

import pytest

from agent_memory.sql import count_rows
from agent_memory_user import UserMemory


@pytest.fixture
def ada(memory):
    return UserMemory(memory, "ada")


def on(month, day, year=2024, hour=4):
    return datetime(year, month, day, hour, tzinfo=UTC)


def recalled(user, query):
    return [entry.content for entry in user.recall(query)]


def said(user, query):
    return [turn.text for turn in user.search_history(query)]


def talk(user, session, *texts, speakers=("Ann", "Bob"), at=None):
    for number, text in enumerate(texts):
        moment = (at or on(1, 1)) + timedelta(seconds=number)
        user.add_turn(session, speakers[number % len(speakers)], text, moment)


def by_drink(texts):
    return [[1.0, 3.0 * ("espresso" in text or "coffee" in text)] for text in texts]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("Where did I run on March 5?", "run lake"),
        ("Where did I run on 7 March?", "run lake"),
        ("七月下旬 run", "run hill"),
        ("run in March 2023", "run park"),
        ("run on January 1st", "run pier"),
    ],
)
def test_a_memory_from_near_a_named_date_comes_first_and_the_rest_stay(ada, query, first):
    times = {"lake": on(3, 5), "hill": on(7, 25), "park": on(3, 20, 2023), "pier": on(12, 30)}
    for place, at in {**times, "road": on(7, 2)}.items():
        ada.remember(f"run {place}", at=at)
    assert recalled(ada, query)[0] == first
    assert len(recalled(ada, query)) == 5


def test_a_date_is_read_in_the_users_time_zone(ada):
    ada.remember("run east", at=on(3, 4, hour=18))
    ada.remember("run west", at=on(3, 6, hour=2))
    ada.update_preference("timezone", "Asia/Shanghai")
    assert recalled(ada, "run on March 5")[0] == "run east"
    ada.update_preference("timezone", "America/Los_Angeles")
    assert recalled(ada, "run on March 5")[0] == "run west"


def test_a_memory_with_every_keyword_beats_one_from_the_date(ada):
    ada.remember("The flight is on March 5", at=on(1, 10))
    ada.remember("A flight to March airfield", at=on(3, 5))
    assert recalled(ada, "When is my flight on March 5?")[0] == "The flight is on March 5"


@pytest.mark.parametrize("query", ["run on 30 February", "run on 31 December", "run 1900-01-01"])
def test_odd_dates_and_distant_memories_are_no_fault(ada, query):
    for year in (2, 1969, 9998):
        ada.remember(f"run {year}x", at=on(6, 1, year))
    assert len(ada.recall(query, as_of=on(12, 31, 9998))) == 3


@pytest.fixture
def diary(ada):
    for number in range(20):
        ada.remember(f"filler{number}", at=on(5, 1))
    ada.remember("plan Kyoto ryokan", at=on(5, 2))
    ada.remember("plan ryokan Kyoto, old", at=on(5, 2, 2020))
    ada.remember("plan garden shed", at=on(5, 2))
    ada.remember("Kyoto ryokan paid", at=on(5, 2))
    ada.remember("holiday plan: Kyoto ryokan", at=on(5, 3))
    return ada


def test_what_resembles_the_best_hit_and_is_from_its_weeks_follows_it(diary):
    assert recalled(diary, "summer holiday plan") == [
        "holiday plan: Kyoto ryokan",
        "plan Kyoto ryokan",
        "plan garden shed",
        "plan ryokan Kyoto, old",
    ]


def test_no_signal_brings_in_a_memory_that_matches_no_word(diary):
    assert recalled(diary, "holiday") == ["holiday plan: Kyoto ryokan"]
    assert recalled(diary, "zebras on May 2") == []


def test_scores_fall_from_one(diary):
    scores = [entry.score for entry in diary.recall("holiday plan in May")]
    assert scores == sorted(scores, reverse=True)
    assert 1 == scores[0] > scores[-1] > 0


def test_a_question_finds_the_answer_that_repeats_none_of_its_words(ada):
    talk(ada, "s", "Hello", "Hi", "Nice day", "Where was your holiday?", "Portugal", "Very good")
    assert "Portugal" in said(ada, "Where did I spend the holiday?")[:2]


@pytest.mark.parametrize("query", ["holiday", "the holiday", "holiday destination"])
def test_a_turn_with_the_keywords_ranks_above_those_beside_it(ada, query):
    reply = "We flew to Lisbon with Rita and saw Sintra, then drove through Porto to Braga"
    talk(ada, "s", "Holiday?", reply)
    assert said(ada, query) == ["Holiday?", reply]


def test_a_query_that_matches_nothing_finds_no_turn(ada):
    assert said(ada, "zebra") == []
    talk(ada, "s", "I met Rita yesterday")
    assert said(ada, "When were the zebras seen, on January 1?") == said(ada, "?") == []


def test_a_question_about_a_day_finds_what_was_told_just_after_it(ada):
    talk(ada, "march", "We cook every Sunday", at=on(3, 1))
    talk(ada, "december", "Made a stew yesterday", at=on(12, 5))
    talk(ada, "june", "Made a pie yesterday", at=on(6, 5))
    found = said(ada, "What did Ann cook on 4 December 2024?")
    assert set(found) == {"Made a stew yesterday", "We cook every Sunday"}


def test_words_are_lent_to_two_turns_on_each_side_in_the_same_session_only(ada):
    for number in range(7):
        ada.add_turn("a", "Ann", "peanut" if number == 3 else f"a{number}", on(1, 1))
        ada.add_turn("b", "Ann", f"b{number}", on(1, 1))
    assert set(said(ada, "peanut")) == {"a1", "a2", "peanut", "a4", "a5"}
    assert set(said(ada, "a6")) == {"a4", "a5", "a6"}
    assert set(said(ada, "b0")) == {"b0", "b1", "b2"}


@pytest.mark.parametrize(
    ("speakers", "query"),
    [
        (("Ann Lee", "Bob Ray"), "Which tea does Ann drink?"),
        (("王小明", "李明"), "小明喝什么 tea？"),
    ],
)
def test_the_speaker_that_a_query_names_beats_a_mention_of_them(ada, speakers, query):
    talk(ada, "a", "tea", speakers=speakers[:1], at=on(1, 2))
    talk(ada, "b", f"tea, {speakers[0]}", speakers=speakers[1:])
    assert said(ada, query)[0] == "tea"


def test_a_turn_from_just_after_a_date_beats_one_from_just_before(ada):
    talk(ada, "a", "swim lake", at=on(3, 7))
    talk(ada, "b", "swim pool", at=on(3, 3))
    assert said(ada, "Where did I swim on March 5?") == ["swim lake", "swim pool"]


def test_a_statement_comes_before_a_question(ada):
    talk(ada, "a", "I swim in the lake", at=on(1, 2))
    talk(ada, "b", "Can I swim in the pool?", at=on(1, 3))
    assert said(ada, "Where did I swim?")[0] == "I swim in the lake"


def test_a_long_turn_is_found_once_and_whole(ada):
    text = (
        "The ferry leaves at nine. " + "Bring a coat, since it gets cold on deck. " * 30 + "Ferry!"
    )
    ada.add_turn("s", "assistant", text)
    assert said(ada, "ferry") == [text]


def test_tool_calls_are_found_only_when_they_are_asked_for(ada):
    talk(ada, "s", "count them", 'sql(query="SELECT 1 FROM parcels")', speakers=("user", "tool"))
    assert said(ada, "parcels") == []
    assert ada.search_history("parcels", tools=True)[0].speaker == "tool"


def test_the_rest_of_a_session_counts_for_its_turns(ada):
    talk(ada, "opening", "red blue")
    talk(ada, "a", "red tent", "x", "x", "x", "Norway", at=on(1, 2))
    talk(ada, "b", "blue tent", "x", "x", "x", "Sweden", at=on(1, 1))
    hits = said(ada, "Which tent did I take to Norway?")
    assert hits.index("red tent") < hits.index("blue tent")


def test_meaning_finds_memories_and_turns_that_share_no_word(open_memory):
    ada = UserMemory(open_memory(embed=by_drink), "ada")
    talk(ada, "s", "an espresso")
    assert said(ada, "coffee") == ["an espresso"]
    talk(ada, "s", "a puppy", "a railway", at=on(1, 2))
    for text in ("an espresso", "a puppy"):
        ada.remember(text)
    assert said(ada, "coffee")[0] == recalled(ada, "coffee")[0] == "an espresso"


def test_turns_rank_alike_whatever_the_order_they_were_stored_in(memory):
    texts = ["Hello", "Any pets?", "A parrot named Pip", "Does it talk?", "All day", "Poor you"]
    results = []
    for name, order in {"ada": range(6), "bob": [4, 1, 5, 0, 3, 2]}.items():
        user = UserMemory(memory, name)
        for number in order:
            user.add_turn("s", "Ann", texts[number], on(1, 1 + number))
        results.append(said(user, "Do my pets bite?"))
    assert results[0] == results[1]
    assert set(results[0]) == set(texts[:4])


def test_a_long_history_is_packed_and_a_new_process_finds_the_same(open_memory, monkeypatch):
    monkeypatch.setattr("agent_memory._search.packing.PACK_SIZE", 100)
    ada = UserMemory(memory := open_memory(), "ada")
    ada.add_conversation("s", [("user", f"note{n} on tea") for n in range(300)], learn=False)
    assert memory.db.read(lambda tx: count_rows(tx, "search_packs")) == 1
    assert said(UserMemory(open_memory(), "ada"), "note7")[0] == "note7 on tea"
    ada.forget(ada.search_history("note7")[0].id)
    again = UserMemory(open_memory(), "ada")
    assert said(again, "note8")[0] == "note8 on tea" and said(again, "note7") == []


def test_a_long_sentence_finds_the_turn_that_said_it_before_the_one_that_follows(memory):
    alice = UserMemory(memory, "alice")
    said = "Either the orders table was renamed in the warehouse move or your analyst role lost it"
    answer = "Ah, they renamed things in the move. Orders now live in the marts, same columns."
    alice.add_conversation("monday", [("user", "Help!"), ("assistant", said), ("user", answer)])
    assert [turn.text for turn in alice.search_history(said, limit=2)] == [said, answer]
