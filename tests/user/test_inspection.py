from dataclasses import astuple

import pytest
from langchain.agents import create_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from agent_memory import InvalidInput, estimate_tokens
from agent_memory.phrases import Phrase
from agent_memory_user import Inspection, Overview, UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, config, known

QUESTION = "What did we decide about the queue?"


def text_of(lines):
    return "\n".join(line.text for line in lines)


@pytest.fixture
def look(memory):
    return Inspection(memory)


@pytest.fixture
def alice(memory):
    alice = UserMemory(memory, "alice")
    alice.update_profile(name="Alice")
    alice.remember("I am allergic to peanuts", at="2025-01-01")
    alice.add_turn("old", "user", "Let's use RabbitMQ for the queue.", at="2025-02-01")
    return alice


def test_an_overview_counts_what_a_user_has(look, alice):
    known, unknown = look.overviews(["alice", "nobody"])

    assert known == Overview("alice", "Alice", 1, 1, 1, alice.sessions()[0].updated_at)
    assert unknown == Overview("nobody", None, 0, 0, 0, None)


def test_users_are_found_by_a_part_of_their_id_or_name(memory, look, alice):
    UserMemory(memory, "u_17").update_profile(name="Malice")
    alice.update_preference("timezone", "UTC")

    assert look.find_users("ALIC") == ["alice", "u_17"]
    assert (look.find_users("_"), look.find_users("%")) == (["u_17"], [])
    assert (look.preferences("alice"), look.preferences("u_17")) == ({"timezone": "UTC"}, {})


@pytest.mark.parametrize("query", ["", "live"])
def test_memories_are_filtered_and_paged(memory, look, query):
    for city in ("Lyon", "Oslo"):
        UserMemory(memory, "bob").remember(f"I live in {city}", key="home")
    UserMemory(memory, "bob", agent="billing").remember("I live on credit", "context")

    def listed(**options):
        return [entry.content.split()[-1] for entry in look.memories("bob", query, **options)]

    assert sorted(listed()) == ["Oslo", "credit"]
    assert listed(limit=1) + listed(offset=1) == listed()
    assert listed(agent="billing") == listed(category="context") == ["credit"]
    assert sorted(listed(agent="", ended=True)) == ["Lyon", "Oslo"]
    assert (look.agents("bob"), look.categories("bob")) == (["billing"], {"context": 1, "fact": 1})


def test_a_conversation_shows_what_each_turn_was_sent_and_what_it_taught(memory, look, alice):
    model = ScriptedModel()
    agent = agent_for(memory, model)
    for said in (QUESTION, "I live in Lyon. My password is tulip77."):
        agent.invoke({"messages": said}, config())

    first, reply, second, _ = look.conversation("alice", "monday")
    assert model.prompts[0][-1].text.startswith(text_of(first.added)) and first.system == []
    (excerpt,) = (line for line in first.added if line.kind == "turn")
    assert excerpt.record_id == alice.session_history("old")[0].id and excerpt.score
    assert reply.system == reply.added == reply.learned == first.learned == []
    (lyon,) = second.learned
    assert (lyon.content, second.shown) == ("I live in Lyon", "I live in Lyon.")
    assert look.sources("alice", lyon.id) == [lyon.source]
    assert look.position("alice", "monday", lyon.source.turn_id) == 2
    assert look.conversation("alice", "monday", limit=1, offset=2) == [second]
    assert look.turns("alice", ["gone", lyon.source.turn_id]) == [second.turn]
    whole = look.conversation("alice", "monday")
    for offset in range(6):
        assert look.conversation("alice", "monday", limit=2, offset=offset) == whole[offset:][:2]
    assert look.turns("bob", [lyon.source.turn_id]) == []
    assert look.position("bob", "monday", lyon.source.turn_id) is None
    assert look.conversation("bob", "monday") == look.sources("bob", lyon.id) == []


def test_two_agents_that_read_one_message_show_at_one_turn(memory, look, alice):
    graph = StateGraph(MessagesState).add_edge(START, "triage").add_edge("triage", "billing")
    for name in ("triage", "billing"):
        middleware = [MemoryMiddleware(memory, agent=name)]
        graph.add_node(name, create_agent(ScriptedModel(), middleware=middleware))
    graph.compile(InMemorySaver()).invoke({"messages": "I live in Lyon."}, config())

    asked, *replies = look.conversation("alice", "monday")
    assert len(replies) == 2 and sum("peanuts" in line.text for line in asked.added) == 2
    assert len(look.held("alice", asked.turn.id)) == 2
    assert sorted(entry.agent for entry in asked.learned) == ["billing", "triage"]
    assert {look.position("alice", "monday", e.source.turn_id) for e in asked.learned} == {0}


def test_a_preview_is_what_a_new_thread_gets_and_changes_nothing(memory, look, alice):
    before = memory.export_user("alice")["plugins"]
    lines = look.preview("alice", QUESTION, 300)
    look.memories("alice", "peanuts")
    assert memory.export_user("alice")["plugins"] == before

    model = ScriptedModel()
    agent_for(memory, model, budget_tokens=300).invoke({"messages": QUESTION}, config())
    text = text_of(lines)
    assert model.prompts[0][-1].text.split() == [*text.split(), *QUESTION.split()]
    assert "RabbitMQ" in text
    assert estimate_tokens(text) <= sum(line.tokens for line in lines) <= 300


def test_exact_text_is_found_in_any_case_and_script(memory, look, alice):
    UserMemory(memory, "ΟΔΥΣΣΕΥΣ").remember("Sails")
    alice.update_profile(name="Işık Straße")
    for text in ("Привет, ИВАН", "What do you\nthink?", "50% of it"):
        alice.add_turn("new", "user", text)
    alice.remember("Our database is PostgreSQL", at="2024-01-01")
    alice.remember("I like to post letters")

    def said(text):
        return [turn.text for turn in look.find_turns("alice", text)]

    assert (look.find_users("οδυσσεύς"), look.find_users("ISIK STRASSE")) == (
        ["ΟΔΥΣΣΕΥΣ"],
        ["alice"],
    )
    assert (said("иван"), said("%"), said("_")) == (["Привет, ИВАН"], ["50% of it"], [])
    assert said("what do you think?") == ["What do you\nthink?"] and len(said("rabbit")) == 1
    assert look.find_turns("bob", "rabbit") == []
    found = [entry.content for entry in look.memories("alice", "postgres")]
    assert found == ["Our database is PostgreSQL"]


def test_exact_text_is_found_as_turns_come_and_go(memory, open_memory, look):
    def said():
        return [turn.text for turn in look.find_turns("zoe", "ebra")]

    zoe = UserMemory(open_memory(), "zoe")  # As another process would.
    assert said() == []
    zoe.add_turn("a", "user", long := "A zebra stood there, and did not move at all. " * 9)
    assert said() == [long]
    zoe.add_turn("b", "user", "Algebra", at="2020-01-01")
    zoe.add_turn("c", "user", "ZEBRAS")
    assert said() == ["ZEBRAS", long, "Algebra"]
    memory.erase_thread("a")
    assert said() == ["ZEBRAS", "Algebra"]


def test_similar_turns_share_a_word_and_come_once_each(memory, look):
    zoe, long = UserMemory(memory, "zoe"), "We hiked for a very long time that day. " * 9
    for text in ("Good morning", long, "Nice", "Hiking boots"):
        zoe.add_turn("a", "user", text)

    found = [turn.text for turn in look.similar_turns("zoe", "hikes boot")]
    assert found == ["Hiking boots", long] and len(look.similar_turns("zoe", "hike", limit=1)) == 1


def test_extents_count_what_an_erasure_then_deletes(memory, look):
    def say(user, session, *texts):
        said = [{"role": "user", "content": text} for text in texts]
        UserMemory(memory, user).add_conversation(session, said)

    say("liam", "1", "I live in Cork.", "I love jazz.", "I have a cat.")
    say("liam", "2", "I love jazz.")
    say("mona", "1", "Hello\nthere")

    assert list(map(astuple, look.extents("1"))) == [("liam", 3, 2, 1), ("mona", 1, 0, 0)]
    cork = look.conversation("liam", "1")[0].turn
    assert astuple(look.extents("1", cork.id)[0])[2:] == (1, 0)
    assert look.first_lines({"1": "mona", "2": "mona"}) == {"1": "Hello"}
    memory.erase_thread("1", user_id="liam")
    assert known(memory, "liam") == ["I love jazz"]


def test_each_passage_that_was_left_out_has_its_own_reason(memory, look):
    wen = UserMemory(memory, "wen")
    trips = [f"The boat trip number {n} went to the island of {n} goats." for n in range(10)]
    letter = "We had a long and rainy week at home. " * 5 + "The boat password is tulip77."
    for number, text in enumerate([letter, "Is the boat big?", *trips, *["My boat is red."] * 2]):
        wen.add_turn(str(number), "user", text)
    UserMemory(memory, "wen", agent="harbour").add_turn("fee", "user", "The boat fee is paid.")

    def explained(budget):
        found = look.explain("wen", "boat", budget)
        assert found.lines == look.preview("wen", "boat", budget)
        return "".join(line.text for line in found.lines), found.left_out

    assert {each.text: each.reasons for each in explained(5000)[1]} == {
        "The boat password is tulip77.": ["secret"],
        "Is the boat big?": ["empty"],
        "My boat is red.": ["repeat"],
        "The boat fee is paid.": ["agent"],
    }
    sent, left_out = explained(200)
    no_room = {each.text: each.rank for each in left_out if each.reasons == ["budget"]}
    assert no_room and all((trip in sent) != (trip in no_room) for trip in trips)
    first = sum(trip in sent for trip in trips) + 2  # The red boat comes before them.
    assert (
        list(no_room.values()) == sorted(set(no_room.values())) and min(no_room.values()) >= first
    )


def test_an_expired_turn_is_neither_explained_nor_paged(open_memory):
    memory = open_memory(user_memory={"turn_ttl_days": 5})
    look, wen = Inspection(memory), UserMemory(memory, "wen", agent="harbour")
    wen.add_turn("fee", "user", "The boat fee is due.", at="2020-01-01")
    for text in ("The boat fee is paid.", "Thanks"):
        wen.add_turn("fee", "user", text)

    left_out = look.explain("wen", "boat").left_out
    assert [each.text for each in left_out] == ["The boat fee is paid."]
    pages = [look.conversation("wen", "fee", limit=1, offset=offset) for offset in range(3)]
    texts = [[record.turn.text for record in page] for page in pages]
    assert texts == [["The boat fee is paid."], ["Thanks"], []]


def test_pages_of_memories_go_from_the_exact_text_to_the_ranked_matches(memory, look):
    zoe, texts = UserMemory(memory, "zoe"), ["Hiking boots", "HIKING maps", "Hitchhiking", "Hikes"]
    for number, text in enumerate(texts):
        zoe.remember(text, at=f"{2024 - number}-01-01")

    pages = [look.memories("zoe", "hiking", limit=1, offset=offset) for offset in range(5)]
    assert [entry.content for page in pages for entry in page] == texts


@pytest.mark.sqlite_only
@pytest.mark.parametrize("table, column", [("memory_users", "user_id"), ("user_profiles", "name")])
def test_ids_and_names_that_need_folding_come_from_an_index(memory, table, column):
    listed = f"SELECT user_id, {column} FROM {table} WHERE user_id >= ''"
    sql, params = Phrase("garcia").narrowed("sqlite", listed, column)
    plan = memory.db.read(lambda tx: tx.execute(f"EXPLAIN QUERY PLAN {sql}", params).fetchall())
    assert f"{table}_unusual" in str(plan)
    assert all("COVERING INDEX" in step for *_, step in plan if table in step)


def test_a_bad_argument_is_named(look):
    with pytest.raises(InvalidInput, match="limit"):
        look.conversation("alice", "monday", limit=-1)
    with pytest.raises(InvalidInput, match="agent"):
        look.preview("alice", "Hi", agent=" ")
