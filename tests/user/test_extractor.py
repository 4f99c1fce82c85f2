"""The extractor, through OpenAI's real client and a scripted server on loopback."""

import asyncio
import json
import threading

import pytest
from langchain_openai import ChatOpenAI
from structlog.testing import capture_logs

from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.learning.extractor import model as extractor
from tests.support.agents import agent_for, call, config, known, transcript
from tests.support.openai_server import openai_server


@pytest.fixture
def server(monkeypatch):
    with openai_server() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def memory(server, open_memory):
    return open_memory(user_memory={"extractor": "openai:gpt-4o-mini"})


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def changes(*each):
    return json.dumps({"changes": each})


def add(content, **more):
    return {"action": "add", "content": content, **more}


class Stalled(ScriptedModel):
    started: threading.Event
    release: threading.Event

    def _generate(self, *args, **kwargs):
        self.started.set()
        self.release.wait(30)
        return super()._generate(*args, **kwargs)


@pytest.fixture
def stalled():
    replies = [call("MemoryChanges", changes=[add("I keep bees")])]
    model = Stalled(replies=replies, started=threading.Event(), release=threading.Event())
    yield model
    model.release.set()


def test_it_adds_what_no_rule_knows_in_the_users_language(server, alice):
    server.replies = [changes(add("J'élève des abeilles", category="skill"))]

    (entry,) = alice.learn_from_interaction("Mes ruches vont bien.", "Tant mieux !")

    assert (entry.content, entry.category) == ("J'élève des abeilles", "skill")
    [[said, reply]] = json.loads(server.requests[0]["messages"][-1]["content"])["conversations"]
    assert (said["user"], reply["assistant"]) == ("Mes ruches vont bien.", "Tant mieux !")


def test_it_takes_a_model_as_well_as_a_name(server, open_memory):
    server.replies = [changes(add("I keep bees"))]
    memory = open_memory(user_memory={"extractor": ChatOpenAI(model="gpt-4o-mini")})
    UserMemory(memory, "alice").learn_from_interaction("The hives are fine.")

    assert known(memory) == ["I keep bees"]


@pytest.mark.parametrize("key", [None, "bees"])
def test_it_sees_this_users_memories_alone_and_supersedes_one(server, memory, alice, key):
    alice.remember("I keep three hives", key=key)
    UserMemory(memory, "bob").remember("I keep nine hives")
    server.replies = [changes({"action": "supersede", "supersedes": "1", "content": "I keep one"})]

    alice.learn_from_interaction("Two of the hives died.")

    turn = json.loads(server.requests[0]["messages"][-1]["content"])
    assert turn["known"] == [{"id": "1", "content": "I keep three hives"}]
    assert (known(memory), known(memory, "bob")) == (["I keep one"], ["I keep nine hives"])


@pytest.mark.parametrize("answer", [changes(), changes({"action": "nothing", "content": "x"})])
def test_its_nothing_overrules_the_rules_but_feedback_still_counts(server, alice, answer):
    server.replies = [answer]

    assert alice.learn_from_interaction("I live in Lyon.", feedback="too long") == []
    assert alice.load_preferences().response_style == "concise"


def test_secrets_are_neither_sent_to_it_nor_taken_from_it(server, memory, alice):
    server.replies = [changes(add("My PIN is 4821"), add(""), add("x " * 999), add("I keep bees"))]

    alice.learn_from_interaction("I keep bees. My password is hunter2.", "Your password is hunter2")

    assert "hunter2" not in json.dumps(server.requests) and known(memory) == ["I keep bees"]


@pytest.mark.parametrize("answer", [400, "I live in Lyon, not JSON", changes({"action": "drop"})])
def test_when_it_fails_the_run_goes_on_and_the_rules_stand_in(server, memory, answer):
    server.replies = [answer]
    with capture_logs() as logs:
        state = agent_for(memory, ScriptedModel()).invoke({"messages": "I live in Lyon."}, config())

    assert state["messages"][-1].text == "OK." and len(transcript(memory)) == 2
    assert known(memory) == ["I live in Lyon"]
    assert "extractor_failed" in repr(logs) and "Lyon" not in repr(logs)


def test_a_model_that_cannot_be_built_is_a_failure_like_any_other(open_memory):
    memory = open_memory(user_memory={"extractor": "nosuchprovider:model"})
    UserMemory(memory, "alice").learn_from_interaction("I live in Lyon.")

    assert known(memory) == ["I live in Lyon"]


async def test_a_model_that_hangs_is_given_up_on(open_memory, stalled, monkeypatch):
    monkeypatch.setattr(extractor, "TIMEOUT", 0.05)
    memory = open_memory(user_memory={"extractor": stalled})

    UserMemory(memory, "alice").learn_from_interaction("I live in Lyon.")
    await UserMemory(memory, "alice").alearn_from_interaction("I love jazz.")
    stalled.release.set()

    assert known(memory) == ["I live in Lyon", "I love jazz"]


async def test_it_runs_after_the_reply_and_outlasts_a_cancelled_run(open_memory, stalled):
    memory = open_memory(user_memory={"extractor": stalled})
    agent = agent_for(memory, ScriptedModel())
    run = asyncio.create_task(agent.ainvoke({"messages": "The hives are fine."}, config()))
    await asyncio.to_thread(stalled.started.wait, 30)
    assert transcript(memory)[-1] == ("assistant", "OK.")

    run.cancel()
    await asyncio.wait([run])
    stalled.release.set()

    async with asyncio.timeout(30):
        while known(memory) != ["I keep bees"]:
            await asyncio.sleep(0.01)


async def test_its_tokens_reach_no_stream(server, memory):
    server.replies = [changes(add(f"I keep {animals}")) for animals in ("bees", "hens", "goats")]
    agent, said = agent_for(memory, ScriptedModel()), {"messages": "The animals are fine."}

    streamed = [chunk for chunk, _ in agent.stream(said, config(), stream_mode="messages")]
    streamed += [c async for c, _ in agent.astream(said, config(), stream_mode="messages")]
    events = [event async for event in agent.astream_events(said, config(), version="v2")]

    assert [chunk.text for chunk in streamed] == ["OK.", "OK."]
    assert sum(event["event"] == "on_chat_model_start" for event in events) == 1
    assert len(known(memory)) == 3
