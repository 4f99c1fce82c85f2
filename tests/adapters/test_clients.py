"""Each real client holds a long chat, and all of them share one memory."""

import json
from itertools import pairwise

import pytest

from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.adapters.clients import CLIENTS
from tests.support.agents import agent_for, config, sent_for

CALLS = {
    3: ("track", {"line": 4}),
    6: ("remember", {"content": "Owns a red kayak"}),
    13: ("recall", {"query": "kayak"}),
    16: ("track", {"line": 7}),
}


def messages(request):
    return request.get("messages") or request["input"]


@pytest.mark.parametrize("kind", CLIENTS)
async def test_twenty_turns_with_tools_streaming_and_a_restart(open_memory, server, kind):
    memory = open_memory()
    UserMemory(memory, "alice").remember("Is allergic to sesame")
    client, expected = kind(memory, "monday"), []
    for turn in range(20):
        if turn == 10:
            memory.close()
            client = kind(memory := open_memory(), "monday", client.saved())
        said, reply = (
            ("yes", "ok") if turn in (8, 9, 10) else (f"Question {turn}?", f"Reply {turn}.")
        )
        server.replies += [*filter(None, [CALLS.get(turn)]), reply]
        await client.say(said, stream=turn % 2)
        done = [f"track(line={CALLS[turn][1]['line']})"] if turn in (3, 16) else []
        expected += [said, *done, reply]
        assert client.user.session_history("monday")[-1].text == reply

    assert [turn.text for turn in client.user.session_history("monday", tools=True)] == expected
    assert (len(server.requests), server.refused) == (24, [])
    for before, after in pairwise(server.requests):
        assert messages(after)[: len(messages(before))] == messages(before)
        assert after["tools"] == before["tools"]
    assert "sesame" in json.dumps(messages(server.requests[0])[0])
    assert "red kayak" in json.dumps(messages(server.requests[16])[-1])
    assert "user_memory" not in client.saved()
    assert client.user.recall("kayak")[0].source.session_id == "monday"


async def test_what_was_said_through_one_reaches_the_others_and_the_middleware(memory, server):
    animals = ["otter", "heron", "badger", "marten", "curlew", "gecko"]
    for kind, animal in zip(CLIENTS, animals, strict=False):
        await kind(memory, animal).say(f"My neighbour has adopted a young {animal}.", stream=False)
    said = {"messages": "My neighbour has adopted a young gecko."}
    agent_for(memory, ScriptedModel()).invoke(said, config())

    question = "What has my neighbour adopted?"
    prompts = [sent_for(memory, question)]
    for kind in CLIENTS:
        await kind(memory, kind.__name__).say(question, stream=False)
        prompts.append(json.dumps(messages(server.requests[-1])))
    assert [[each for each in animals if each not in prompt] for prompt in prompts] == [[]] * 6
