"""Tracing, correcting and forgetting one memory."""

from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage

from agent_memory import InvalidInput, clock
from agent_memory_user import Source, UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, call, config, known, sent_for, transcript


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def say(memory, text, *replies, thread="monday"):
    agent = agent_for(memory, ScriptedModel(replies=list(replies)))
    agent.invoke({"messages": text}, config(thread))


def test_each_memory_names_where_it_came_from(memory, alice):
    say(memory, "I live in Lyon.", call("remember", content="I keep bees"))
    alice.remember("I play the oboe")

    turn = alice.session_history("monday")[0]
    assert {entry.content: entry.source for entry in alice.list_memories()} == {
        "I live in Lyon": Source("rules", "monday", turn.id),
        "I keep bees": Source("tool", "monday", turn.id),
        "I play the oboe": Source("api"),
    }


def test_an_update_changes_only_what_is_given_and_keeps_the_id(memory, alice):
    given = {"tags": ["pet"], "metadata": {"vet": 1}, "key": "dog", "expires_at": "2999-01-01"}
    dog = alice.remember("My dog is Rex", "context", 0.9, **given)
    before = alice.get(dog)

    after = alice.update(dog, "My dog is Fido")
    assert vars(after) == vars(before) | {"content": "My dog is Fido"} == vars(alice.get(dog))
    after = alice.update(dog, importance=0.2, tags=[], expires_at=None)
    assert (after.importance, after.tags, after.expires_at) == (0.2, [], None)
    assert [entry.content for entry in alice.versions(dog)] == ["My dog is Rex", "My dog is Fido"]
    assert alice.recall("Rex") == [] and known(memory) == ["My dog is Fido"]


def test_a_key_made_of_the_old_words_follows_a_correction(memory, alice):
    (entry,) = alice.learn_from_interaction("I love tea.")
    alice.update(entry.id, "I love coffee")

    assert "tea" not in sent_for(memory, "Hi", recall="love")
    alice.learn_from_interaction("I hate tea.")
    assert known(memory) == ["I hate tea", "I love coffee"]


def test_versions_follow_a_key_too(alice):
    lyon, oslo = (alice.remember(f"I live in {city}", key="home") for city in ("Lyon", "Oslo"))

    assert [entry.id for entry in alice.versions(oslo)] == [lyon, oslo]
    with pytest.raises(InvalidInput, match="superseded"):
        alice.update(lyon, "I live in Rome")


def test_another_users_memory_cannot_be_read_or_changed(memory, alice):
    theirs = UserMemory(memory, "bob").remember("I keep bees")

    assert (alice.get(theirs), alice.versions(theirs), alice.forget(theirs)) == (None, [], False)
    with pytest.raises(InvalidInput, match="no memory"):
        alice.update(theirs, "I keep wasps")


@pytest.mark.parametrize(
    "given", [{"content": " "}, {"importance": 2}, {"expires_at": "soon"}, {"metadata": 1}]
)
def test_a_bad_update_is_named_and_changes_nothing(alice, given):
    bees = alice.remember("I keep bees")
    before = alice.versions(bees)

    with pytest.raises(InvalidInput, match=next(iter(given))):
        alice.update(bees, **{"content": "I keep wasps"} | given)
    assert alice.versions(bees) == before


@pytest.mark.parametrize("query", [None, "order"])
def test_recall_filters_by_metadata_and_by_date(alice, query):
    for month, city in enumerate(["Porto", "Lyon", "Porto"], 1):
        where = {"ship": {"city": city}, "total": 10 * month}
        alice.remember(f"order {month}", metadata=where, at=f"2025-0{month}-01")

    def found(**filters):
        return sorted(int(entry.content[-1]) for entry in alice.recall(query, **filters))

    assert found(where={"ship.city": "Porto"}) == [1, 3]
    assert found(where={"total": {"$gt": 10}}, until="2025-03-01") == [2]
    assert found(since="2025-02-01") == [2, 3]
    alice.update(alice.recall("order 2")[0].id, metadata={"ship": {"city": "Porto"}})
    assert found(where={"ship.city": "Porto"}) == [1, 2, 3]
    alice.remember("order 4", "context", tags=["late"], metadata={"ship.city": "Porto", "total": 5})
    assert found(where={"ship.city": "Porto"}) == [1, 2, 3, 4]
    assert found(where={"$or": [{"total": 5}, {"total": 30}]}) == [3, 4]
    assert found(category="context") == found(tags=["late"]) == [4]


def test_history_is_searched_between_dates(alice):
    for month in (1, 2, 3):
        alice.add_turn("s", "user", f"order {month}", at=f"2025-0{month}-01")

    found = alice.search_history("order", since="2025-02-01", until="2025-03-01")
    assert [turn.text for turn in found] == ["order 2"]


@pytest.mark.parametrize(
    "given", [{"where": {"a": {"$near": 1}}}, {"where": "a"}, {"since": "May"}, {"until": 5}]
)
def test_a_bad_filter_or_date_is_named(alice, given):
    with pytest.raises(InvalidInput, match=next(iter(given))):
        alice.recall("order", **given)


@pytest.mark.parametrize(
    "messages",
    [
        [
            {"role": "system", "content": "I live in Systemville."},
            {"role": "User", "content": [{"type": "text", "text": "I live in Lyon."}]},
            {"role": "assistant", "content": None, "tool_calls": [{}]},
            {"role": "assistant", "content": "I love Paris."},
        ],
        [
            SystemMessage("I live in Systemville."),
            HumanMessage("I live in Lyon."),
            ToolMessage("I live in Toolville.", tool_call_id="1"),
            AIMessage("I love Paris."),
        ],
    ],
)
def test_a_conversation_is_learned_as_of_its_time_and_twice_adds_nothing(memory, alice, messages):
    alice.learn_from_interaction("I live in Oslo.")

    (lyon,) = alice.add_conversation("old", messages, at="2020-05-01")
    assert lyon.created_at == datetime(2020, 5, 1, tzinfo=UTC) and lyon.source.session_id == "old"
    assert alice.add_conversation("old", messages, at="2020-05-01") == []
    assert transcript(memory, "old") == [
        ("user", "I live in Lyon."),
        ("assistant", "I love Paris."),
    ]
    assert known(memory) == ["I live in Oslo"]


@pytest.mark.parametrize("bad", [{"role": "robot", "content": "x"}, {"content": "x"}, 7])
def test_a_bad_message_is_named_and_none_is_stored(memory, alice, bad):
    with pytest.raises(InvalidInput, match=r"messages\[1\]"):
        alice.add_conversation("old", [("user", "I live in Lyon."), bad])
    assert alice.sessions() == known(memory) == []


@pytest.mark.parametrize(
    ("fact", "request_", "word"),
    [
        ("I have epilepsy.", "I have epilepsy. Please delete that from your memory.", "epilepsy"),
        ("我有癫痫。", "我有癫痫，这件事请你忘掉", "癫痫"),
    ],
)
def test_what_the_user_has_forgotten_is_not_learned_from_the_request(
    memory, alice, fact, request_, word
):
    say(memory, fact, f"{word}: noted.", thread="sunday")
    memory_id = alice.remember(fact)
    say(memory, request_, call("forget", memory_id=memory_id), f"{word}: forgotten.")

    assert known(memory) == []
    assert word not in sent_for(memory, "Do I have any condition? 我有什么病？", recall=word)


def test_a_forgotten_memory_takes_its_sentences_and_leaves_the_rest(memory, alice):
    say(memory, "I have epilepsy. The locker code talk is on Friday.", "Epilepsy is noted.")
    alice.forget(alice.recall("epilepsy")[0].id)

    sent = sent_for(memory, "When did I say the locker talk is?", recall="locker epilepsy")
    assert "Friday" in sent and "pilepsy" not in sent
    assert "epilepsy" in transcript(memory)[0][1]


@pytest.mark.parametrize("how", ["corrected", "superseded"])
def test_the_sentences_behind_an_old_version_reach_no_model(memory, alice, how):
    say(memory, "I live in Lyon.", "Lyon is lovely.")
    if how == "corrected":
        alice.update(alice.recall("Lyon")[0].id, "I live in Oslo")
    else:
        say(memory, "I moved to Oslo.", thread="friday")

    sent = sent_for(memory, "Where did I tell you I live?", recall="live Lyon")
    assert "Oslo" in sent and "Lyon" not in sent


def test_forgetting_undoes_the_preference_that_the_memory_set(memory, alice):
    (entry,) = alice.learn_from_interaction("Keep replies under 20 words.")
    alice.update_preference("timezone", "UTC")
    assert "max_response_length" in sent_for(memory, "Hi")

    alice.forget(entry.id)
    assert "20" not in sent_for(memory, "Hi") and alice.load_preferences().timezone == "UTC"


def test_what_the_rules_supersede_hands_on_what_the_application_noted(alice):
    (key,) = {entry.key for entry in alice.learn_from_interaction("I live in Rome.")}
    alice.remember("I live in Lyon", importance=0.95, tags=["crm"], metadata={"row": 7}, key=key)

    (oslo,) = alice.learn_from_interaction("I moved to Oslo.")
    assert (oslo.importance, "crm" in oslo.tags, oslo.metadata) == (0.95, True, {"row": 7})


def test_a_memory_dated_ahead_holds_only_from_then(memory, alice):
    later = clock.now() + timedelta(days=90)
    alice.remember("I live in Lyon", key="home")
    alice.remember("I live in Oslo", key="home", at=later)

    assert known(memory) == ["I live in Lyon"] and "Oslo" not in sent_for(
        memory, "Where do I live?"
    )
    assert [entry.content for entry in alice.recall(as_of=later)] == ["I live in Oslo"]


@pytest.mark.parametrize("by", ["key", "update"])
def test_max_versions_bounds_a_memorys_history(open_memory, by):
    memory = open_memory(user_memory={"max_versions": 3, "max_memories_per_user": 5})
    alice = UserMemory(memory, "alice")
    mood = alice.remember("mood 0", key="mood")
    for number in range(1, 12):
        text = f"mood {number}"
        mood = alice.remember(text, key="mood") if by == "key" else alice.update(mood, text).id

    assert [entry.content for entry in alice.versions(mood)] == ["mood 9", "mood 10", "mood 11"]
    assert len(memory.export_user("alice")["plugins"]["user_memory"]["memories"]) == 3


def test_a_sweep_applies_max_versions_and_turn_ttl_days_to_what_is_there(alice, open_memory):
    for number in range(5):
        alice.remember(f"mood {number}", key="mood")
    alice.add_turn("s", "user", "My locker is 417", at=clock.now() - timedelta(days=40))
    alice.add_turn("s", "user", "My locker is 9")
    memory = open_memory(user_memory={"max_versions": 2, "turn_ttl_days": 30})

    assert "417" not in sent_for(memory, "What did I say my locker is?", recall="locker")
    memory.sweep()
    assert len(alice.history("mood")) == 2 and alice.sessions()[0].turn_count == 1
    assert [turn.text for turn in alice.search_history("locker")] == ["My locker is 9"]


@pytest.mark.parametrize(
    ("said", "hidden"),
    [
        (["The wifi at my cabin is slow. My password is tulip77."], "tulip77"),
        (["My cabin is in Telemark. Don't remember that."], "Telemark"),
        (["My cabin is in Telemark.", "Please forget what I just said."], "Telemark"),
        (["我的小屋 cabin 在黄山，这个不要记住。"], "黄山"),
    ],
)
def test_secrets_and_what_was_not_to_be_remembered_reach_no_model(memory, alice, said, hidden):
    alice.add_turn("other", "user", "My cabin has a sauna.")
    agent = agent_for(memory, ScriptedModel(replies=[f"The cabin, {hidden}, I see."]))
    for text in said:
        agent.invoke({"messages": text}, config())

    sent = sent_for(memory, "What did I tell you about my cabin?", recall="cabin")
    assert "sauna" in sent and hidden not in sent


def test_history_false_shows_no_past_conversation_by_any_way(memory, alice):
    alice.add_turn("s", "user", "My locker is 417")
    question = "What did I say my locker is?"

    assert "417" in sent_for(memory, question) and "417" in memory.context("alice", question, 800)
    assert "417" not in sent_for(memory, question, recall="locker", history=False)
    assert "417" in alice.build_full_context(question)
    assert "417" not in alice.build_full_context(question, include_history=False)


@pytest.mark.parametrize("nothing", ["null", "NULL", "none", "N/A"])
def test_a_word_for_no_key_supersedes_nothing(memory, nothing):
    user = UserMemory(memory, "alice")
    for content in ("I keep bees", "I play the oboe"):
        user.call_tool("remember", {"content": content, "key": nothing})
    assert len(user.list_memories()) == 2
