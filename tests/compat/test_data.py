"""The databases and exports that the releases wrote open whole."""

import pytest
from langgraph.types import Command

from agent_memory import UserErased
from agent_memory.http import ApiKeys
from agent_memory_checkpointer import NotYourThread
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.compat import scenario
from tests.compat.recorded import COMMITS, load_database, recorded
from tests.compat.scenario import COMPANY, DANA

format_2 = pytest.mark.parametrize("version", [2])


def as_released(now, then):
    """`now`, less the fields that `then` does not have."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_released(now[name], then[name]) for name in then if name in now}
    if isinstance(then, list) and len(then) == 1 and "Middleware." in str(then[0])[:40]:
        return then  # The next node of an old checkpoint, which today's graph need not have.
    if (then, now) == ("Asia/Shanghai", "UTC"):
        return then  # The default, which no user of the scenario has set.
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return now


@pytest.fixture(params=COMMITS)
def version(request):
    return request.param


@pytest.fixture
def readings(version):
    return recorded("readings", version)


@pytest.fixture
def database(db_url, open_memory, version):
    load_database(db_url, version)
    return open_memory()


@pytest.fixture
def imported(memory, version):
    for export in recorded("exports", version).values():
        memory.import_user(export)
    return memory


@pytest.fixture(params=["database", "imported"])
def either(request, version):
    return request.getfixturevalue(request.param)


def test_the_database_reads_as_it_did_and_doctor_is_content(database, cli, readings):
    then = readings["read"]
    assert as_released(scenario.read(database, then["users"]), then) == then
    cli("doctor")


def test_the_exports_read_as_the_database_did(imported, cli, readings):
    for user_id, then in readings["read"]["users"].items():
        assert as_released(scenario.read_user(imported, user_id), then) == then
    cli("doctor")


def test_every_search_finds_what_it_did(either, readings):
    for user_id, then in readings["found"].items():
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


def test_keys_and_erasures_still_hold(database, readings):
    keys = [ApiKeys(database).verify(key) for key in readings["keys"].values()]
    assert [(key.user_id, key.admin) for key in keys] == [("alice", False), ("root", True)]
    with pytest.raises(UserErased):
        UserMemory(database, scenario.ERASED).remember("I am back")
    UserMemory(database, scenario.READMITTED).remember("I am back")


def test_the_vectors_need_no_reindex(database, cli, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_EMBED", "tests.compat.scenario:embed")
    assert "reindex" not in cli("doctor").stdout


def test_old_data_can_be_exported_again_and_erased(database, open_memory, new_db_url, readings):
    elsewhere, then = open_memory(new_db_url()), readings["read"]["users"]["alice"]
    elsewhere.import_user(database.export_user("alice"))
    assert as_released(scenario.read_user(elsewhere, "alice"), then) == then
    database.erase_user("alice")
    assert not any(scenario.search(database, "alice").values())
    assert {thread.user_id for thread in database.checkpointer.list_threads()} <= {DANA}


def test_an_export_that_is_imported_and_exported_again_is_the_same(
    either, open_memory, new_db_url, version
):
    for user_id in scenario.users(version):
        first, elsewhere = either.export_user(user_id), open_memory(new_db_url())
        elsewhere.import_user(first)
        assert elsewhere.export_user(user_id) == first


def request_for(memory, text, thread_id, **options):
    model = ScriptedModel()
    graph = scenario.agent(memory, model, shared=[COMPANY], **options)
    graph.invoke({"messages": text}, scenario.config(thread_id, DANA))
    return "\n".join(message.text for message in model.prompts[-1])


@format_2
def test_a_new_thread_gets_what_holds_and_nothing_that_was_taken_back(either):
    question = "What about my boiler, my cat, my landlord, my hobby and my customer number?"
    sent = request_for(either, question, "new")
    assert [word for word in ("Graz", "Miso", "F28") if word not in sent] == []
    hidden = ("origami", "Mizo", "Quimby", "wombat", "invoices", "Z-4471")
    assert [word for word in hidden if word in sent] == []
    assert "invoices" in request_for(either, "Send invoices?", "newer", agent="billing")


@format_2
def test_a_thread_that_the_old_middleware_began_goes_on(either):
    sent = request_for(either, "And my cat?", "dana-home")
    assert "Miso" in sent and "Reply 2." in sent
    turns = UserMemory(either, DANA).session_history("dana-home")
    said = [turn.text for turn in turns if turn.speaker == "user"]
    assert said == [*scenario.CONVERSATIONS["dana-home"][1], "And my cat?"]
