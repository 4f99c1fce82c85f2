"""The commands that read, change, trace and erase."""

import json
from pathlib import Path

import pytest

from agent_memory_user import UserMemory


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


@pytest.fixture
def result(cli):
    return lambda *args: json.loads(cli(*args, "--user", "alice", "--json").stdout)


@pytest.fixture
def error(cli):
    def run(*args, user="alice", **options):
        done = cli(*args, "--user", user, check=False, **options)
        assert done.returncode != 0
        return done.stderr

    return run


def contents(entries):
    return [entry["content"] for entry in entries]


def test_a_memory_is_added_searched_listed_and_forgotten(cli, result, error, alice):
    added = cli("memories", "add", "我喜欢喝咖啡\x1b[2J", "--tag=drink", "--key=k", "--user=alice")
    memory_id = added.stdout.strip()
    (found,) = result("memories", "search", "咖啡")
    assert (found["id"], found["tags"], found["key"]) == (memory_id, ["drink"], "k")
    assert "我喜欢喝咖啡\\x1b[2J" in cli("memories", "list", "--user", "alice").stdout

    assert "has no memory" in error("memories", "forget", memory_id, "--yes", user="bob")
    assert "--yes" in error("memories", "forget", memory_id, input="n\n")
    assert alice.list_memories()[0].access_count == 1
    result("memories", "forget", memory_id, "--yes")
    assert alice.list_memories() == []


def test_an_update_changes_only_what_is_given_and_leaves_a_version(cli, result, error, alice):
    memory_id = alice.remember("Cellar 14", tags=["keys"], expires_at="2999-01-01")
    changed = result("memories", "update", memory_id, "Cellar 41", "--importance", "0")
    assert changed == result("memories", "show", memory_id)
    assert (changed["importance"], changed["tags"]) == (0, ["keys"]) and changed["expires_at"]
    cleared = result("memories", "update", memory_id, "--tag=", "--expires-at=never")
    assert (cleared["content"], cleared["tags"], cleared["expires_at"]) == ("Cellar 41", [], None)
    assert contents(result("memories", "versions", memory_id)) == ["Cellar 14", "Cellar 41"]
    assert "Cellar 14" in cli("memories", "versions", memory_id, "--user", "alice").stdout
    assert "CONTENT" in error("memories", "update", memory_id)
    assert "has no memory" in error("memories", "update", memory_id, "Mine", user="bob")


def test_a_search_takes_filters_dates_and_a_scope(result, error):
    result("memories", "add", "Green tea", '--metadata={"stars": 5}', "--at=2020-01-01")
    stored = result("memories", "add", "Black tea", "--agent=chef", "--at=2022-01-01")
    for option in ('--where={"stars": {"$gt": 4}}', "--until=2021-01-01", "--agent=nurse"):
        assert contents(result("memories", "search", "tea", option)) == ["Green tea"]
    assert contents(result("memories", "search", "tea", "--since=2021-01-01")) == ["Black tea"]
    assert "has no memory" in error("memories", "show", stored["memory_id"], "--agent=nurse")
    for name in ("where", "since", "until"):
        assert name in error("memories", "search", "tea", f"--{name}=last week")
    assert "agent" in error("memories", "add", "Mint tea", "--agent=")
    assert len(result("memories", "list")) == 2


CHAT = [
    {"role": "user", "content": "I live in Lyon."},
    {"role": "assistant", "content": "The ferry runs on Sundays."},
]


def test_a_conversation_is_added_read_searched_traced_and_erased(cli, result, error, alice):
    for saved in (CHAT, {"messages": CHAT}):
        Path("chat.json").write_text(json.dumps(saved), encoding="utf-8-sig")
        result("sessions", "add", "monday", "chat.json", "--at", "2024-03-05")
    said, replied = result("sessions", "show", "monday")
    assert [each["turn_count"] for each in result("sessions", "list")] == [2]
    assert result("sessions", "search", "ferry", "--since=2024-01-01")[0]["id"] == replied["id"]
    assert result("sessions", "search", "ferry", "--until=2024-01-01") == []
    assert result("memories", "show", alice.recall()[0].id)["source"]["turn_id"] == said["id"]
    assert "has no session" in error("sessions", "show", "monday", user="bob")

    cli("erase-thread", "monday", "--user", "bob", "--yes")
    assert "--yes" in error("erase-thread", "monday", input="n\n")
    assert alice.sessions()
    result("erase-thread", "monday", "--yes")
    assert alice.sessions() == alice.list_memories() == []


@pytest.mark.parametrize(
    ("text", "named"),
    [("[{", "line 1"), ("{}", "list of messages"), (json.dumps([*CHAT, {"content": "x"}]), "[2]")],
)
def test_a_bad_conversation_is_named_and_nothing_is_written(error, alice, text, named):
    Path("chat.json").write_text(text)
    assert named in error("sessions", "add", "monday", "chat.json")
    assert alice.sessions() == []


def test_users_are_listed_by_prefix_and_in_pages(cli, memory):
    for user_id in ("b", "a2", "a1"):
        UserMemory(memory, user_id).remember("Here")
    assert cli("list-users").stdout.split() == ["user_id", "a1", "a2", "b"]
    assert json.loads(cli("list-users", "--prefix=a", "--offset=1", "--json").stdout) == ["a2"]


def test_a_turn_is_forgotten_by_its_id_and_a_user_is_cleared(result, error, alice):
    alice.add_conversation("s", [("user", "I live in Lyon."), ("user", "I'm allergic to sesame.")])
    turn_id = result("sessions", "show", "s")[0]["id"]
    assert "--yes" in error("sessions", "forget", turn_id)
    result("sessions", "forget", turn_id, "--yes")
    assert contents(result("memories", "list")) == ["I'm allergic to sesame"]
    assert "no memory, turn or proposal" in error("memories", "forget", turn_id, "--yes")
    assert "--yes" in error("memories", "clear")
    result("memories", "clear", "--yes")
    assert result("memories", "list") == result("sessions", "list") == []


def test_tool_calls_are_listed_when_asked_for_and_cannot_steer_the_terminal(cli, result, alice):
    call = {"role": "assistant", "tool_calls": [{"id": "c", "name": "track\x1b[2J", "args": {}}]}
    alice.add_conversation(
        "s", [("user", "Go"), call, {"role": "tool", "tool_call_id": "c", "content": ""}]
    )
    for command in (("show", "s"), ("search", "track")):
        assert "track" not in str(result("sessions", *command))
        assert "track\\x1b[2J()" in cli("sessions", *command, "--tools", "--user", "alice").stdout


def test_proposals_are_listed_accepted_and_refused(memory, result, alice):
    for content in ("The office is shut on Friday", "Lunch is free"):
        arguments = {"content": content, "share": True}
        UserMemory(memory, "bob").call_tool("remember", arguments, propose_to="alice")
    shut, lunch = result("memories", "proposals")
    result("memories", "accept", shut["id"])
    result("memories", "forget", lunch["id"], "--yes")
    assert result("memories", "proposals") == []
    assert contents(result("memories", "list")) == ["The office is shut on Friday"]
