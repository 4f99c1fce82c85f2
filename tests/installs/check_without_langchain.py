"""Real work for user memory where neither LangChain nor LangGraph is installed."""

import json
from importlib.metadata import distributions
from pathlib import Path

import pytest

from agent_memory import AgentMemoryError
from agent_memory_user import UserMemory
from tests.support.exports import chatgpt, in_a_row


def test_neither_is_installed():
    names = [each.name for each in distributions()]
    assert [name for name in names if name.startswith(("langchain", "langgraph"))] == []


def test_a_chat_and_an_import_reach_the_next_conversation(memory, cli):
    alice = UserMemory(memory, "alice")
    alice.prepare("monday", [{"role": "user", "content": "I live in Lyon."}])
    alice.record_reply("monday", {"role": "assistant", "content": "Nice."})
    Path("in.json").write_text(json.dumps([chatgpt("c", *in_a_row("我对花生过敏。", "好"))]))
    Path("in.csv").write_text("content,created_at\nOwns a kayak,5 March 2024\n")
    cli("sessions", "import", "in.json", "--user", "alice")
    cli("memories", "import", "in.csv", "--user", "alice")

    [sent] = alice.prepare("friday", [{"role": "user", "content": "hi"}])
    assert [fact for fact in ("Lyon", "花生", "kayak") if fact not in sent["content"]] == []
    assert "recall" in str(alice.tool_schemas("anthropic"))
    assert "Lyon" in alice.call_tool("recall", {"query": "Lyon"})
    cli("doctor")
    cli("erase-user", "alice", "--yes")


@pytest.mark.parametrize("command", [["demo"], ["chat", "--user", "a", "--model", "openai:x"]])
def test_a_command_that_needs_langchain_says_how_to_get_it(cli, command):
    [line] = cli(*command, check=False).stderr.splitlines()
    assert 'pip install ".[user]"' in line


@pytest.mark.parametrize(
    "settings", [{"embed": "openai:x"}, {"user_memory": {"extractor": "openai:x"}}]
)
def test_a_named_model_says_how_to_get_it(open_memory, settings):
    with pytest.raises(AgentMemoryError, match="needs LangChain, which is not installed"):
        UserMemory(open_memory(**settings), "alice").remember("Tea")
