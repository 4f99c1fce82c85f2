"""Turns wait for the extractor in the database, and each is learned once."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from structlog.testing import capture_logs

from agent_memory import blocking
from agent_memory_user import UserMemory, learning
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.learning import pending as queued
from agent_memory_user.learning import workers
from agent_memory_user.learning.extractor import model as extractor
from agent_memory_user.results import Source
from agent_memory_user.tables import queue
from agent_memory_user.tables.scope import Scope
from tests.support import programs
from tests.support.agents import agent_for, call, config, known, sent_for
from tests.support.extractors import Reader, add, echo, new_messages
from tests.support.programs import wait_until
from tests.support.providers import providers

DOWN = ConnectionError("The server is down.")


@pytest.fixture
def model():
    reader = Reader()
    yield reader
    reader.gate.set()


@pytest.fixture
def memory(open_memory, model, monkeypatch):
    monkeypatch.setattr(queue, "SHORTEST_QUIET", 900)
    return open_memory(user_memory={"extractor": model, "extract_in_background": True})


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def say(user, *texts, session="monday", **options):
    """The user and the assistant take turns."""
    roles = ["user", "assistant"] * len(texts)
    return user.add_conversation(session, list(zip(roles, texts, strict=False)), **options)


def pending(memory):
    return memory.health()["user_memory"]["pending_turns_count"]


def problems(memory):
    return [x for x in memory.doctor() if "user_memory" in x.check and x.status != "ok"]


def in_a_thread(call_):
    pool = ThreadPoolExecutor(1)
    future = pool.submit(call_)
    pool.shutdown(wait=False)
    return future


def test_twenty_turns_take_two_calls_and_no_run_waits_for_one(memory, model):
    model.gate.clear()
    agent, said = agent_for(memory, ScriptedModel()), [f"Hive {n:02} swarmed" for n in range(20)]

    for text in said[:10]:
        agent.invoke({"messages": text}, config())
    assert model.asked.wait(60)
    for text in said[10:]:
        agent.invoke({"messages": text}, config())
    assert (pending(memory), known(memory)) == (20, [])
    model.gate.set()

    wait_until(lambda: pending(memory) == 0)
    assert known(memory) == said and len(model.questions) == 2


def test_a_thread_that_goes_quiet_is_learned(memory, monkeypatch):
    monkeypatch.setattr(queue, "SHORTEST_QUIET", 0.05)
    say(UserMemory(memory, "alice"), "I keep bees")

    wait_until(lambda: known(memory) == ["I keep bees"])


def test_a_slow_writers_pauses_are_not_taken_for_the_end(memory, alice, monkeypatch):
    monkeypatch.setattr(queue, "SHORTEST_QUIET", 0)
    alice.add_turn("monday", "user", "Hello", at=datetime.now(UTC) - timedelta(minutes=2))
    say(alice, "I keep bees")

    assert 7 * 60 < memory.user_memory.db.read(lambda tx: queue.soonest(tx, 1))["alice"] < 900


def test_another_process_learns_what_a_closed_one_left(memory, open_memory, model, monkeypatch):
    monkeypatch.setattr(queue, "SHORTEST_QUIET", 0)
    monkeypatch.setattr(workers, "GLANCE", 0.01)
    memory.user_memory.workers.stop()
    say(UserMemory(memory, "alice"), "I keep bees")
    memory.close()

    later = open_memory(user_memory={"extractor": model, "extract_in_background": True})
    wait_until(lambda: known(later) == ["I keep bees"])


async def test_learn_pending_returns_the_entries_with_their_sources(memory, alice):
    say(alice, "I keep bees", "Nice.", "I keep hens")
    say(alice, "I keep goats", session="friday")
    assert memory.health()["user_memory"]["pending_turns_count"] == 3

    learned = await alice.alearn_pending()

    asked = [
        t for s in ("monday", "friday") for t in alice.session_history(s) if t.speaker == "user"
    ]
    assert [(entry.content, entry.source, entry.created_at) for entry in learned] == [
        (turn.text, Source("extractor", turn.session_id, turn.id), turn.at) for turn in asked
    ]
    assert alice.learn_pending() == [] and pending(memory) == 0


def test_it_sees_the_turns_before_and_their_dates(alice, model):
    alice.update_preference("timezone", "America/New_York")
    alice.add_turn("monday", "assistant", "Any food allergies?", at="2026-03-02T23:00:00Z")
    say(alice, "Yes, walnuts.", "Noted.", at="2026-03-04T02:00:00Z")
    alice.learn_pending()

    assert model.questions[0]["conversations"] == [
        [
            {"date": "Monday 2026-03-02", "assistant": "Any food allergies?"},
            {"id": 1, "date": "Tuesday 2026-03-03", "user": "Yes, walnuts."},
            {"assistant": "Noted."},
        ]
    ]


def test_long_messages_are_split_over_calls_in_order(alice, model):
    model.otherwise = lambda question: []
    say(alice, *(text for n in range(5) for text in (f"{n}. " + "Word. " * 1500, "x" * 5000)))
    alice.learn_pending()

    assert [[m["user"][0] for m in new_messages(q)] for q in model.questions] == [
        ["0", "1", "2"],
        ["3", "4"],
    ]
    assert len(model.shown) < 5 * 9000 + 20 * 700


def test_an_agents_batch_holds_nothing_of_another_agents(memory, alice, model):
    billing, clinic = (UserMemory(memory, "alice", agent=name) for name in ("billing", "clinic"))
    alice.remember("I speak Polish")
    clinic.remember("I have asthma")
    say(clinic, "My inhaler is empty", "Sorry.")
    clinic.learn_pending()
    say(billing, "My invoice is late")
    model.answers = [{"changes": [add("I pay late"), END], "summary": "Owes money."}]

    assert [(e.content, e.agent) for e in billing.learn_pending()] == [("I pay late", "billing")]
    assert model.questions[1]["known"] == [{"id": "1", "content": "I speak Polish"}]
    assert "inhaler" not in json.dumps(model.questions[1])
    assert "I speak Polish" in known(memory) and alice.get_profile().summary == ""


END = {"action": "end", "supersedes": 1}


def test_the_name_and_preferences_do_not_wait_and_go_with_their_thread(memory, alice):
    say(alice, "My name is Alice. Always answer in French.")
    assert (alice.get_profile().name, alice.load_preferences().language) == ("Alice", "fr")

    memory.erase_thread("monday", scrub=False)
    assert (alice.get_profile().name, alice.load_preferences().language) == (None, "zh-CN")


# A model that fails


def test_a_failing_model_is_tried_after_growing_pauses_and_then_the_rules_decide(
    memory, alice, model, monkeypatch
):
    monkeypatch.setattr(queue, "SHORTEST_QUIET", 0)
    monkeypatch.setattr(queued, "PAUSES", pauses := (0.02, 0.05, 0.1, 0.2))
    times = []
    model.otherwise = lambda question: times.append(time.time()) or DOWN
    with capture_logs() as logs:
        say(alice, "I live in Lyon.")
        wait_until(lambda: pending(memory) == 0)

    [entry] = alice.list_memories()
    assert (entry.content, entry.source.by) == ("I live in Lyon", "rules")
    assert len(times) == 5 and all(times[n + 1] - times[n] >= pauses[n] for n in range(4))
    assert "could not be reached" in repr(logs) and "Lyon" not in repr(logs)


def test_a_model_that_recovers_still_decides(alice, model, monkeypatch):
    monkeypatch.setattr(queued, "PAUSES", (0.01,) * 4)
    model.answers = [DOWN, DOWN, [add("I keep bees")]]
    say(alice, "I live in Lyon.")

    assert [entry.content for entry in alice.learn_pending()] == ["I keep bees"]


def test_with_the_extractor_gone_the_rules_learn_what_waits(alice, open_memory):
    say(alice, "I live in Lyon.", "OK.", "I moved to Oslo.")
    plain = open_memory()
    UserMemory(plain, "alice").learn_pending()

    assert known(plain) == ["I live in Oslo"] and pending(plain) == 0


# Forgetting

MEANWHILE = {
    "erase_user": lambda memory, alice: memory.erase_user("alice", scrub=False),
    "erase and readmit": lambda memory, alice: (
        memory.erase_user("alice", scrub=False),
        memory.readmit_user("alice"),
    ),
    "erase_thread": lambda memory, alice: memory.erase_thread("monday", scrub=False),
    "delete_thread": lambda memory, alice: memory.checkpointer.delete_thread("monday"),
    "forget": lambda memory, alice: alice.forget(alice.remember("Suffers from epilepsy")),
    "correct": lambda memory, alice: alice.update(alice.remember("I have epilepsy"), "I am well"),
    "forget that": lambda memory, alice: say(alice, "Please forget that."),
    "a request elsewhere": lambda memory, alice: say(
        alice, "Forget that I have epilepsy.", session="friday"
    ),
    "a request in Chinese": lambda memory, alice: say(alice, "这件事请你忘掉"),
}


@pytest.mark.parametrize("while_it_reads", [False, True])
@pytest.mark.parametrize("what", MEANWHILE)
def test_what_was_forgotten_meanwhile_is_never_learned(memory, alice, model, what, while_it_reads):
    model.otherwise = lambda question: echo(question) | {"summary": json.dumps(question)[-500:]}
    agent = agent_for(
        memory,
        ScriptedModel(replies=["Epilepsy can be treated."]),
        options={"checkpointer": memory.checkpointer},
    )
    agent.invoke({"messages": "I have epilepsy."}, config())
    if while_it_reads:
        model.gate.clear()
        reading = in_a_thread(alice.learn_pending)
        assert model.asked.wait(60)

    MEANWHILE[what](memory, alice)
    model.gate.set()
    assert "pilepsy" not in repr(reading.result(60) if while_it_reads else alice.learn_pending())

    alice.learn_pending()
    assert "pilepsy" not in json.dumps(model.questions[while_it_reads:])
    assert "pilepsy" not in repr([known(memory), alice.get_profile()])
    assert pending(memory) == 0 and not problems(memory)


def test_a_memory_forgotten_while_it_reads_does_not_come_back_reworded(memory, alice, model):
    secret = alice.remember("I have epilepsy")
    say(alice, "It has got worse.")
    model.answers = [lambda question: alice.forget(secret) and [add("My epilepsy is worse")], []]

    assert alice.learn_pending() == [] and model.questions[1]["known"] == []


def test_the_same_holds_for_learn_from_interaction(memory, alice, model):
    secret = alice.remember("I have epilepsy")
    model.answers = [lambda question: alice.forget(secret) and [add("My epilepsy is worse")]]

    alice.learn_from_interaction("My epilepsy is worse. I keep bees.")
    assert known(memory) == ["I keep bees."]


def test_a_request_to_forget_spares_the_other_turns(memory, alice):
    say(alice, "I have epilepsy.", "I see.", "I keep bees.", "OK.", "Forget that I have epilepsy.")
    alice.learn_pending()

    assert known(memory) == ["I keep bees."]


def test_it_sees_no_secret_and_no_turn_that_was_withheld(alice, model):
    say(alice, "My password is hunter2.", "What is your PIN?", "4821", learn=False)
    say(alice, "I keep bees. My card number is 4111 1111 1111 1111.")
    alice.learn_pending()

    assert "bees" in model.shown
    assert not any(secret in model.shown for secret in ("hunter2", "4821", "4111"))


# The summary


def summarize(alice, model, text):
    model.answers = [{"changes": [], "summary": text}]
    say(alice, f"Message {len(model.questions)}")
    alice.learn_pending()
    return alice.get_profile().summary


def test_it_keeps_the_summary_current_unless_the_application_set_one(alice, model):
    assert summarize(alice, model, "Plans a trip.") == "Plans a trip."
    assert summarize(alice, model, None) == "Plans a trip."
    assert summarize(alice, model, "Is back. My password is hunter2.") == "Is back."
    assert model.questions[-1]["summary"] == "Plans a trip."

    alice.set_summary("A gold customer.")
    assert summarize(alice, model, "Plans a wedding.") == "A gold customer."
    assert "summary" not in model.questions[-1]
    alice.forget(alice.remember("I keep bees"))
    assert alice.get_profile().summary == "A gold customer."

    alice.set_summary("")
    assert summarize(alice, model, "Plans a wedding.") == "Plans a wedding."


@pytest.mark.parametrize("what", list(MEANWHILE)[2:])
def test_a_summary_of_what_was_forgotten_reaches_no_prompt(memory, alice, model, what):
    chat = ScriptedModel()
    agent = agent_for(memory, chat, options={"checkpointer": memory.checkpointer})
    agent.invoke({"messages": "I have epilepsy."}, config())
    # A correction takes out only the sentences that hold the old words.
    summarize(alice, model, "Epilepsy, with seizures." if what == "correct" else "Has seizures.")
    agent.invoke({"messages": "Hello"}, config("sunday"))
    assert "seizures" in chat.memory_sent

    MEANWHILE[what](memory, alice)

    agent.invoke({"messages": "What about me?"}, config("sunday"))
    assert "seizures" not in repr(chat.prompts[-1]) + sent_for(memory, "How is my health?")


def test_the_queue_and_the_summary_move_with_an_export(
    memory, alice, model, open_memory, new_db_url
):
    summarize(alice, model, "Plans a trip.")
    say(alice, "I keep bees", session="friday")
    data = json.loads(json.dumps(memory.export_user("alice")))

    other = open_memory(new_db_url(), user_memory={"extractor": model})
    other.import_user(data)
    assert other.export_user("alice")["plugins"] == data["plugins"]

    assert [entry.content for entry in UserMemory(other, "alice").learn_pending()] == [
        "I keep bees"
    ]
    other.import_user(data)
    assert pending(other) == 0 and model.questions[-1]["summary"] == "Plans a trip."


# Runs that wait


def test_by_default_a_run_has_learned_when_it_returns(open_memory, model):
    memory = open_memory(user_memory={"extractor": model, "extractor_instructions": "Keep hives."})
    agent_for(memory, ScriptedModel()).invoke({"messages": "I keep bees"}, config())

    assert known(memory) == ["I keep bees"] and "Keep hives." in model.system_prompt
    learned = say(UserMemory(memory, "alice"), "I keep hens", "OK.", "I keep goats", session="s")
    assert (len(learned), len(model.questions)) == (2, 2)


def test_what_a_run_that_never_ended_said_is_known_in_the_next_thread(open_memory, model):
    class HangsUp(ScriptedModel):
        def _generate(self, *args, **kwargs):
            raise ConnectionResetError

    memory = open_memory(user_memory={"extractor": model})
    with pytest.raises(ConnectionResetError):
        agent_for(memory, HangsUp()).invoke({"messages": "I'm allergic to penicillin"}, config())

    agent_for(memory, chat := ScriptedModel()).invoke({"messages": "Hello"}, config("friday"))
    assert "penicillin" in chat.memory_sent


def test_a_live_conversation_does_not_wait_for_an_import(open_memory, model):
    memory = open_memory(user_memory={"extractor": model})
    service, alice = memory.user_memory, UserMemory(memory, "alice")
    service.workers.stop()
    alice.add_turn("old", "user", "I keep hens", at="2020-05-01")
    alice.add_turn("monday", "user", "I keep bees")
    service.db.write(lambda tx: queue.add_unread(tx, "alice", "user"))

    blocking(learning.after_reply)(service, Scope("alice"), "monday")

    assert (known(memory), pending(memory)) == (["I keep bees"], 1)


def test_what_the_tool_remembered_of_a_turn_is_not_stored_twice(open_memory, model):
    memory = open_memory(user_memory={"extractor": model})
    model.answers = [[add("I live in Oslo, Norway")]]
    chat = ScriptedModel(replies=[call("remember", content="I live in Oslo")])
    agent_for(memory, chat).invoke({"messages": "Oslo is home now."}, config())

    assert [entry.content for entry in UserMemory(memory, "alice").history("home")] == [
        "I live in Oslo"
    ]


# One at a time


def test_a_slow_call_keeps_its_hold_and_a_second_learner_waits(
    memory, alice, model, open_memory, monkeypatch
):
    monkeypatch.setattr(extractor, "HEARTBEAT", 0.01)
    second = Reader()
    other = UserMemory(open_memory(user_memory={"extractor": second}), "alice")
    say(alice, "I keep bees")
    model.gate.clear()
    first = in_a_thread(alice.learn_pending)
    assert model.asked.wait(60)

    def held_until():
        sql = "SELECT held_until FROM user_queues"
        return memory.user_memory.db.read(lambda tx: tx.execute(sql).fetchone()[0])

    waiting, since = in_a_thread(other.learn_pending), held_until()
    wait_until(lambda: held_until() > since + 300_000)
    model.gate.set()

    assert first.result(60) != [] and second.questions == []
    waiting.result(60)


def test_a_learner_whose_hold_has_lapsed_stores_nothing(
    memory, alice, model, open_memory, monkeypatch
):
    monkeypatch.setattr(queue, "HOLD", 0)
    other = UserMemory(open_memory(user_memory={"extractor": Reader()}), "alice")
    say(alice, "I keep bees")
    model.answers = [lambda question: other.learn_pending() and [add("I am a beekeeper")]]

    assert [entry.content for entry in alice.learn_pending()] == ["I keep bees"] == known(memory)


def test_a_hold_from_a_clock_that_ran_ahead_keeps_nobody_out(memory, alice):
    say(alice, "I keep bees")
    sql = "UPDATE user_queues SET holder = 'gone', held_until = due_at + 3600000000"
    memory.user_memory.db.write(lambda tx: tx.execute(sql))

    assert len(alice.learn_pending()) == 1


LEARNER = """
    import os, random, sys, time
    from agent_memory import AgentMemory
    from agent_memory_user import UserMemory
    from agent_memory_user.learning import pending
    from agent_memory_user.tables import queue
    from tests.support.extractors import Reader, add, new_messages
    from tests.support.labelled import by_rules

    queue.HOLD, queue.SHORTEST_QUIET, pending.MOST_TURNS = 0.3, 0, 3
    by_rules("I live in Lyon. 我住在北京。")

    def answer(question):
        time.sleep(random.random() / 100)
        mark = os.urandom(6).hex()  # So that a turn which is learned twice gives two memories.
        return [add(f"{m['user']} {mark}", m["id"]) for m in new_messages(question)]

    def learn(name):
        settings = {"extractor": Reader(otherwise=answer), "extract_in_background": True}
        memory = AgentMemory(sys.argv[1], user_memory=settings)
        for number in range(10**6):
            user = UserMemory(memory, random.choice(["alice", "bob"]))
            user.add_conversation(f"{name}-{number}", [("user", f"{name}-{number}")])
            if number == 3:
                os.write(ready, b"x")
            if random.random() < 0.3:
                user.learn_pending()

    def spawn(name):
        if (pid := os.fork()) == 0:
            try:
                learn(name)
            finally:
                os._exit(1)
        return pid

    AgentMemory(sys.argv[1]).close()
    is_ready, ready = os.pipe()
    chance, kills = random.Random(int(sys.argv[3])), int(sys.argv[2])
    running = [spawn(f"p{number}") for number in range(4)]
    for number in range(4, kills + 4):
        os.read(is_ready, 1)
        time.sleep(chance.random() / 10)
        os.kill(victim := running.pop(chance.randrange(len(running))), 9)
        assert os.waitpid(victim, 0)[1] == 9, "It ended by itself."
        running.append(spawn(f"p{number}"))
    for pid in running:
        os.kill(pid, 9)
        assert os.waitpid(pid, 0)[1] == 9, "It ended by itself."
"""


@pytest.mark.parametrize("kills", [6, pytest.param(100, marks=pytest.mark.stress)])
def test_four_processes_killed_at_random_learn_each_turn_once_and_in_order(
    db_url, open_memory, model, kills
):
    programs.run(LEARNER, db_url, kills, random.randrange(1000))

    memory = open_memory(user_memory={"extractor": model})
    for user in (UserMemory(memory, "alice"), UserMemory(memory, "bob")):
        user.learn_pending()
        entries = user.list_memories()
        assert sorted(entry.content.split()[0] for entry in entries) == sorted(
            session.session_id for session in user.sessions()
        )
        assert all(entry.source.session_id == entry.content.split()[0] for entry in entries)
        assert entries == sorted(entries, key=lambda entry: entry.id, reverse=True)
    assert len(known(memory) + known(memory, "bob")) >= 4
    assert pending(memory) == 0 and not problems(memory)


# The backlog


@pytest.fixture
def server(monkeypatch):
    with providers() as running:
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "test-key")
        monkeypatch.setenv("AGENT_MEMORY_USER_MEMORY__EXTRACTOR", "openai:gpt-4o-mini")
        running.answer = {"changes": [add("I keep bees")]}
        yield running


def test_the_command_works_off_the_backlog_of_one_user_or_all(memory, cli, server):
    for name in ("alice", "bob", "carol"):
        say(UserMemory(memory, name), "The hives are fine.")

    cli("memories", "learn", "--user", "bob")
    assert (known(memory), known(memory, "bob"), pending(memory)) == ([], ["I keep bees"], 2)

    done = cli("memories", "learn", "--json")
    assert json.loads(done.stdout) == {"turns": 2, "by_rules": 0, "memories": 2}
    assert (known(memory), pending(memory)) == (["I keep bees"], 0)


def test_the_command_learns_from_imported_conversations_once(memory, cli, server):
    turns = [{"session_id": "old", "speaker": "user", "text": "Hives", "at": "2020-05-01"}]
    data = memory.export_user("alice") | {"plugins": {"user_memory": {"turns": turns}}}
    memory.import_user(data)
    assert cli("memories", "learn", "--history", check=False).returncode and not pending(memory)

    for _ in range(2):
        cli("memories", "learn", "--history", "--yes")

    [entry] = UserMemory(memory, "alice").list_memories()
    assert (entry.content, entry.created_at.year, len(server.requests)) == ("I keep bees", 2020, 1)


def test_with_no_extractor_the_command_asks_before_the_rules_decide(memory, alice, cli):
    say(alice, "I live in Lyon.")

    assert "--rules" in cli("memories", "learn", check=False).stderr and pending(memory) == 1
    cli("memories", "learn", "--rules")
    assert known(memory) == ["I live in Lyon"]


def test_the_command_stops_when_the_model_keeps_failing(memory, alice, cli, server, monkeypatch):
    monkeypatch.setattr(queued, "PAUSES", (0.01,) * 4)
    monkeypatch.setattr(queued, "MOST_TURNS", 1)
    server.answer = {"changes": "not a list"}
    for day in range(5):
        say(alice, "I live in Lyon.", session=f"day {day}")

    done = cli("memories", "learn", check=False)
    assert done.returncode == 1 and "still wait" in done.stderr and pending(memory) == 2


def test_doctor_tells_of_an_old_backlog_and_of_a_lost_queue(memory, alice):
    def change(sql):
        memory.user_memory.db.write(lambda tx: tx.execute(sql))

    say(alice, "I keep bees")
    change("UPDATE user_turns SET queued_at = queued_at - 86400000000")
    assert memory.health()["user_memory"]["oldest_pending_seconds"] >= 86_400
    assert "1 turns wait for the extractor" in repr(problems(memory))

    change("DELETE FROM user_queues")
    assert "none of user_queues" in repr(problems(memory))
    assert len(alice.learn_pending()) == 1 and not problems(memory)
