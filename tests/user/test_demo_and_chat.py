import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent_memory_checkpointer import NotYourThread
from agent_memory_user.commands.chat import chat
from tests.support.agents import known
from tests.support.openai_server import openai_server

MODEL = ["--model", "openai:gpt-4o-mini"]


@pytest.fixture
def server():
    with openai_server() as running:
        yield running


@pytest.mark.sqlite_only
def test_the_demo_shows_two_processes_and_two_users_and_leaves_no_file():
    command = [sys.executable, "-m", "agent_memory", "demo"]
    shown = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout

    assert "scripted" in shown and len(set(re.findall(r"[Pp]rocess (\d+)", shown))) == 2
    assert "the 6 earlier messages" in shown and "the 4 earlier messages" in shown
    alice, bob = re.findall(r"(?:^  \|.*\n)+", shown, re.MULTILINE)
    assert "Oslo" in alice and "peanuts" in alice and "Lyon" not in alice and "咖啡" not in alice
    assert "不喜欢香菜" in bob and "Oslo" not in bob
    assert "no stairs for me" in alice and "RabbitMQ" not in bob
    assert "no stairs for me" in shown.partition("never asks for it")[2]
    assert list(Path().iterdir()) == []


def test_the_demo_keeps_its_data_in_the_database_given(cli, memory):
    cli("demo")

    assert "I live in Oslo" in known(memory, "demo-alice")


def test_chat_streams_calls_tools_and_remembers_in_the_next_process(cli, server, memory, db_url):
    server.replies = ["Hello!\nWelcome.", ("remember", {"content": "我养蜜蜂"}), "好\x1b[2J"]
    alice = ["chat", "--user", "alice", "--thread", "monday", *MODEL]

    said = "\ufeffI live in Lyon.\r\n\r\n蜂箱都很好\r\n/exit\r\nnever sent\r\n"
    assert cli(*alice, input=said, env=server.env).stdout == "Hello!\nWelcome.\n好\\x1b[2J\n"
    assert known(memory) == ["I live in Lyon", "我养蜜蜂"]

    cli(*alice, input="And now?", env=server.env)
    system, first, *_, last = server.requests[-1]["messages"]
    assert system == server.requests[0]["messages"][0]
    assert (first["content"], last["content"]) == ("I live in Lyon.", "And now?")

    env = {**server.env, "AGENT_MEMORY_DB_PATH": db_url}
    refused = CliRunner().invoke(chat, [*alice[1:], "--user", "bob"], input="Hi", env=env)
    assert isinstance(refused.exception, NotYourThread) and len(server.requests) == 4


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("openai:gpt-4o-mini", "OPENAI_API_KEY"),
        ("groq:llama", "langchain-groq"),
        ("nonsense", "PROVIDER:NAME"),
    ],
)
def test_a_missing_key_or_package_is_one_line_and_makes_no_file(model, cause):
    done = CliRunner().invoke(chat, ["--user", "alice", "--model", model])

    (line,) = done.stderr.splitlines()
    assert done.exit_code == 1 and cause in line and list(Path().iterdir()) == []


def test_a_refused_key_is_one_line(server, db_url):
    env = {**server.env, "OPENAI_API_KEY": "wrong", "AGENT_MEMORY_DB_PATH": db_url}
    done = CliRunner().invoke(chat, ["--user", "alice", *MODEL], input="Hi\n", env=env)

    (line,) = done.stderr.splitlines()
    assert done.exit_code == 1 and "Incorrect API key" in line
