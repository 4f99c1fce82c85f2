"""A database and the exports that the first release wrote open whole."""

import json

import pytest
from langgraph.types import Command

from agent_memory import UserErased
from agent_memory_checkpointer import NotYourThread
from agent_memory_user import UserMemory
from agent_memory_user.api import ApiKeys
from tests.compat import scenario
from tests.compat.recorded import load_database, recorded
from tests.support.agents import sent_for

# The middleware's node has another name now, so a graph no longer knows the old one as next.
READINGS = json.loads(
    json.dumps(recorded("readings")).replace('["MemoryMiddleware.after_agent"]', "[]")
)


def as_released(now, then):
    """`now`, less the fields that `then` does not have."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_released(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return now


@pytest.fixture
def database(db_url, open_memory):
    load_database(db_url)
    return open_memory()


@pytest.fixture
def imported(memory):
    for export in recorded("exports").values():
        memory.import_user(export)
    return memory


@pytest.fixture(params=["database", "imported"])
def either(request):
    return request.getfixturevalue(request.param)


def test_the_database_reads_as_it_did_and_doctor_is_content(database, cli):
    then = READINGS["read"]
    assert as_released(scenario.read(database), then) == then
    cli("doctor")


def test_the_exports_read_as_the_database_did(imported, cli):
    for user_id, then in READINGS["read"]["users"].items():
        assert as_released(scenario.read_user(imported, user_id), then) == then
    cli("doctor")


def test_every_search_finds_what_it_did(either):
    for user_id, then in READINGS["found"].items():
        for query, texts in scenario.search(either, user_id).items():
            assert then[query] and set(texts) >= set(then[query]), query


def test_threads_go_on_and_keep_their_owner(either):
    graphs = scenario.graphs(either)
    for thread_id, turns in {"chat": 2, "stock-rows": 1, "delta": 3, "transcript": 2}.items():
        messages = scenario.say(graphs[thread_id], thread_id, turns)["messages"]
        assert [m.id for m in messages[::2]] == [f"question-{n}" for n in range(turns + 1)]
    done = graphs["refund"].invoke(Command(resume="Ada"), scenario.config("refund"))
    assert {"logged", "approved by Ada"} < set(done["steps"])
    with pytest.raises(NotYourThread):
        graphs["chat"].get_state(scenario.config("chat", "bob"))


def test_a_repeat_and_a_new_version_meet_the_old_memories(either):
    alice = UserMemory(either, "alice")
    ids = {entry.content: entry.id for entry in alice.list_memories()}
    assert alice.remember("i'm allergic to peanuts.") == ids["I'm allergic to peanuts"]
    alice.remember("I live in Bergen", key="home")
    cities = [entry.content.split()[-1] for entry in alice.history("home")]
    assert cities == ["Lyon", "Porto", "Oslo", "Bergen"]


def test_keys_and_erasures_still_hold(database):
    keys = [ApiKeys(database).verify(key) for key in READINGS["keys"].values()]
    assert [(key.user_id, key.admin) for key in keys] == [("alice", False), ("root", True)]
    with pytest.raises(UserErased):
        UserMemory(database, scenario.ERASED).remember("I am back")
    UserMemory(database, scenario.READMITTED).remember("I am back")


def test_the_vectors_need_no_reindex(database, cli, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_EMBED", "tests.compat.scenario:embed")
    assert "reindex" not in cli("doctor").stdout


def test_old_data_can_be_exported_again_and_erased(database, open_memory, new_db_url):
    elsewhere, then = open_memory(new_db_url()), READINGS["read"]["users"]["alice"]
    elsewhere.import_user(database.export_user("alice"))
    assert as_released(scenario.read_user(elsewhere, "alice"), then) == then
    database.erase_user("alice")
    assert not any(scenario.search(database, "alice").values())
    assert database.checkpointer.list_threads() == []


def test_old_turns_reach_the_prompt_unless_history_is_off(either):
    question = "What did we decide about the queue?"
    assert "RabbitMQ is simpler" in sent_for(either, question)
    assert "RabbitMQ" not in sent_for(either, question, history=False)
    assert "春熙路" in sent_for(either, "上次说去成都住哪里？", user="小明")
