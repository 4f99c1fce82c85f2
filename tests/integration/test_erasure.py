"""Erasure, export and backup across all three plugins."""

import random
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import tool
from langgraph.types import Command

from agent_memory import UserErased
from agent_memory_store import user_namespace
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import call
from tests.support.programs import finish, occurrences, start, wait_until
from tests.support.workload import (
    assert_kept,
    busy_agent,
    config,
    exported,
    said,
    say,
    write_with_stock_saver,
)

ADA = "ada-lovelace"
TEXT = "I love Quokkas. 我喜欢魑魅魍魉"
VECTOR = [0.6, 0.8] * 4
# Her id, her words, and their terms in the index.
TRACES = (ADA, "Quokkas", "quokka", "魑魅", "魍")


def embed(texts):
    return [VECTOR if "Quokkas" in text else [1.0] + [0.0] * 7 for text in texts]


@pytest.fixture
def bystander(db_url):
    """Call it to have another process open the file, and keep it open."""
    programs = []

    def open_():
        source = """
            import sys
            from agent_memory import AgentMemory
            memory = AgentMemory(sys.argv[1], enabled_plugins=[])
            print(flush=True)
            sys.stdin.read()
            memory.db.read(memory.db.tables)
            """
        programs.append(start(source, db_url))
        assert programs[-1].stdout.readline()

    yield open_
    list(map(finish, programs))


def fill(memory, user_id, text):
    say(busy_agent(memory), user_id, text)
    user = UserMemory(memory, user_id)
    user.remember(f"{text} once", key="pet", tags=[text[7:14]], metadata={"source": text})
    user.remember(f"{text} now", key="pet")
    user.update_profile(name=text, context={"about": text})
    user.update_preference("motto", text)
    user.set_summary(text)
    memory.store.put(("users",), user_id, {"bio": text})
    memory.store.put(("user_preferences", user_id), "ui", {"motto": text})


@pytest.mark.sqlite_only
def test_nothing_of_a_user_is_left_after_a_busy_run(open_memory, db_url, bystander, cli):
    memory = open_memory(embed=embed)
    bystander()
    fill(memory, ADA, TEXT)
    fill(memory, "bob", "I love wombats")
    cli("keys", "create", ADA)
    bob, vector = exported(memory, "bob"), struct.pack("<8f", *(x / 2 for x in VECTOR))
    assert all(occurrences(db_url, *TRACES, vector).values())
    counts = memory.erase_user(ADA)
    assert sorted(name for name in counts if counts[name]) == [
        "checkpointer",
        "store",
        "user_memory",
    ]
    assert occurrences(db_url, *TRACES, vector) == dict.fromkeys((*TRACES, vector), 0)
    assert exported(memory, "bob") == bob
    assert ADA not in cli("keys", "list").stdout
    cli("doctor")


def churn(memory, rng, users):
    """Rows of many sizes that grow, shrink, move between pages and go."""
    agent = busy_agent(memory)
    for step in range(60):
        user_id, word = rng.choice(list(users.items()))
        text = f"{word} {step} " * rng.choice([1, 5, 40, 300])
        user, key = UserMemory(memory, user_id), str(rng.randrange(6))
        match rng.randrange(12):
            case 0:
                say(agent, user_id, text, thread=key)
            case 1:
                memory.checkpointer.prune([f"{user_id} {key}"], strategy="keep_latest")
            case 2:
                memory.checkpointer.delete_thread(f"{user_id} {key}")
            case 3:
                memory.store.delete(user_namespace(user_id), key)
            case 4:
                user.forget(user.remember(text))
            case 5 | 6:
                user.remember(text, key=key)
            case 7:
                user.add_turn(key, "user", text)
            case 8:
                user.recall(word)
            case _:
                memory.store.put(user_namespace(user_id), key, {"text": text})


@pytest.mark.sqlite_only
@pytest.mark.parametrize("rounds", [8, pytest.param(30, marks=pytest.mark.stress)])
def test_erasure_holds_in_rounds_of_churn(memory, db_url, bystander, rounds):
    bystander()
    for seed in range(rounds):
        user_id, word = f"leaver-{seed}-x", f"Zq{seed}xylophone"
        churn(memory, random.Random(seed), {user_id: word, "bob": "wombat", "eve": "numbat"})
        assert occurrences(db_url, word)[word] > 0
        others = [exported(memory, "bob"), exported(memory, "eve")]
        memory.erase_user(user_id)
        assert not any(occurrences(db_url, user_id, word, word.lower()[:-1]).values()), seed
        assert [exported(memory, "bob"), exported(memory, "eve")] == others


@pytest.mark.clear_only
@pytest.mark.parametrize("enabled", [None, []])
def test_erasure_holds_for_a_file_that_the_stock_saver_began(db_url, open_memory, enabled):
    write_with_stock_saver(Path(db_url), {ADA: [TEXT] * 5, "bob": ["hello"]})
    assert open_memory(enabled_plugins=enabled).erase_user(ADA)["checkpointer"] == 1
    assert not any(occurrences(db_url, *TRACES).values())
    assert said(busy_agent(open_memory()), "bob") == ["hello"]


def test_a_run_in_flight_cannot_write_the_user_back(memory, open_memory):
    operator = open_memory()
    nothing = exported(memory, ADA)
    agent = busy_agent(memory, during_tool=lambda: operator.erase_user(ADA))
    with pytest.raises(UserErased):
        say(agent, ADA, TEXT)
    assert exported(memory, ADA) == nothing
    assert memory.checkpointer.list_threads() == memory.store.list_namespaces() == []


@pytest.mark.sqlite_only
def test_writers_wait_for_a_scrub_and_do_not_fail(memory, cli):
    fill(memory, ADA, TEXT)
    agent, stop, texts = busy_agent(memory), threading.Event(), []

    def talk():
        while not stop.is_set():
            texts.append(f"turn {len(texts)}")
            say(agent, "bob", texts[-1])

    with ThreadPoolExecutor() as pool:
        talking = pool.submit(talk)
        try:
            cli("erase-user", ADA, "--yes")
        finally:
            stop.set()
        talking.result()
    assert_kept(memory, agent, "bob", texts)


@pytest.mark.sqlite_only
def test_an_older_backup_does_not_bring_the_user_back(memory, db_url, cli):
    fill(memory, ADA, TEXT)
    fill(memory, "bob", "I love wombats")
    bob, agent = exported(memory, "bob"), busy_agent(memory)
    memory.backup("older.db")
    memory.erase_user(ADA)
    say(agent, "bob", "after the backup")
    cli("restore", "older.db", "--yes")
    assert not any(occurrences(db_url, *TRACES).values())
    assert exported(memory, "bob") == bob
    say(agent, "bob", "after the restore")
    assert said(agent, "bob") == ["I love wombats", "after the restore"]
    with pytest.raises(UserErased):
        say(agent, ADA, "hello again")


@pytest.mark.sqlite_only
def test_a_backup_under_load_holds_what_was_acknowledged(memory, open_memory, cli):
    agent, stop, done = busy_agent(memory), threading.Event(), {user: [] for user in "abc"}

    def talk(user_id):
        while not stop.is_set():
            say(agent, user_id, text := f"turn {len(done[user_id])}")
            done[user_id].append(text)

    with ThreadPoolExecutor() as pool:
        talkers = [pool.submit(talk, user_id) for user_id in done]
        try:
            wait_until(lambda: all(len(texts) > 2 for texts in done.values()))
            before = {user_id: list(texts) for user_id, texts in done.items()}
            memory.backup("busy.db")
        finally:
            stop.set()
        [talker.result() for talker in talkers]
    cli("doctor", db="busy.db")
    backup = open_memory("busy.db")
    for user_id, texts in before.items():
        assert_kept(backup, busy_agent(backup), user_id, texts)


def test_an_export_imports_to_equal_data_and_its_threads_resume(memory, open_memory, new_db_url):
    @tool
    def pay() -> str:
        """Pay the bill."""
        return "paid"

    def payer(memory, *replies):
        return create_agent(
            ScriptedModel(replies=list(replies)),
            [pay],
            middleware=[HumanInTheLoopMiddleware({"pay": True})],
            checkpointer=memory.checkpointer,
        )

    fill(memory, ADA, TEXT)
    fill(memory, "bob", "I love wombats")
    assert "__interrupt__" in say(payer(memory, call("pay")), ADA, "Pay it", thread="bill")
    data, other = exported(memory, ADA), open_memory(new_db_url())
    for _ in range(2):
        other.import_user(data)
        assert exported(other, ADA) == data
    assert "wombats" not in str(data)
    approval = Command(resume={"decisions": [{"type": "approve"}]})
    assert payer(other).invoke(approval, config(ADA, "bill"))["messages"][-2].text == "paid"
    agent = busy_agent(other)
    say(agent, ADA, "and more")
    assert_kept(other, agent, ADA, [TEXT, "and more"])
    assert UserMemory(other, ADA).recall("quokka")
