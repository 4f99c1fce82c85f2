"""Expiry, the limit on memories, and the sweep."""

from datetime import UTC, datetime, timedelta

import pytest

from agent_memory import ConfigError
from agent_memory_user import UserMemory, UserMemoryPlugin
from agent_memory_user.memories import retention
from tests.support.programs import wait_until


def days(number):
    return datetime.now(UTC) + timedelta(days=number)


def kept(user):
    return {entry.content for entry in user.list_memories()}


@pytest.fixture
def alice_with(open_memory):
    return lambda **settings: UserMemory(open_memory(user_memory=settings), "alice")


def test_an_expired_memory_is_gone_before_any_sweep(memory):
    alice = UserMemory(memory, "alice")
    expired = alice.remember("away in Rome", key="trip", at=days(-9), expires_at=days(-1))
    alice.remember("away in Bern", expires_at=days(1))

    assert [entry.content for entry in alice.recall("away")] == ["away in Bern"]
    assert "Rome" not in alice.build_full_context("Rome") + alice.summary()
    assert alice.history("trip") == []
    assert memory.health()["user_memory"]["memories_count"] == 1
    assert alice.remember("away in Rome") != expired
    assert [memory.sweep()["user_memory"] for _ in range(2)] == [1, 0]


def test_with_no_setting_nothing_is_evicted_or_swept(memory):
    alice = UserMemory(memory, "alice")
    alice.remember("trifle", importance=0, at=days(-5000))
    assert memory.sweep()["user_memory"] == 0
    assert kept(alice) == {"trifle"}


def test_past_the_limit_the_least_important_go_first(alice_with):
    alice = alice_with(max_memories_per_user=3)
    for importance in (0.9, 0.1, 0.5, 0.7, 0.2):
        alice.remember(str(importance), importance=importance)
    assert kept(alice) == {"0.9", "0.7", "0.5"}


def test_among_equals_the_least_used_goes_and_a_newcomer_gets_its_chance(alice_with, open_memory):
    alice = alice_with(max_memories_per_user=3)
    for fruit in ("apple", "pear", "plum"):
        alice.remember(fruit)
    for fruit in ("apple", "apple", "pear", "plum", "plum"):
        alice.recall(fruit)
    elsewhere = UserMemory(open_memory(), "alice")
    wait_until(lambda: sum(entry.access_count for entry in elsewhere.list_memories()) == 5)

    alice.remember("fig")
    assert kept(alice) == {"apple", "plum", "fig"}


def test_history_and_expired_memories_push_no_current_one_out(alice_with):
    alice = alice_with(max_memories_per_user=2)
    alice.remember("trifle", importance=0.1)
    alice.remember("lapsed", importance=1, expires_at=days(-1))
    for city in ("Lyon", "Oslo", "Bern"):
        alice.remember(city, key="home")
    assert kept(alice) == {"trifle", "Bern"}
    assert len(alice.history("home")) == 3


def test_a_sweep_drops_only_what_is_both_unimportant_and_long_unused(open_memory):
    memory = open_memory(user_memory={"auto_cleanup_threshold": 0.1})
    alice = UserMemory(memory, "alice")
    for content in ("stale", "recalled", "repeated"):
        alice.remember(content, importance=0.05, at=days(-31))
    alice.remember("recent", importance=0.05, at=days(-29))
    alice.remember("borderline", importance=0.1, at=days(-999))
    alice.remember("repeated", importance=0.05)
    alice.recall("recalled")
    elsewhere = UserMemory(open_memory(), "alice")
    wait_until(lambda: any(entry.access_count for entry in elsewhere.list_memories()))

    assert memory.sweep(dry_run=True)["user_memory"] == 1
    assert len(alice.list_memories()) == 5
    assert memory.sweep()["user_memory"] == 1
    assert kept(alice) == {"recalled", "repeated", "recent", "borderline"}


def test_a_sweep_applies_a_lowered_limit_batch_by_batch(memory, open_memory, monkeypatch):
    monkeypatch.setattr(retention, "SWEEP_BATCH", 3)
    monkeypatch.setattr(UserMemoryPlugin, "sweep_batch", 3)
    users = [UserMemory(memory, name) for name in ("alice", "bob")]
    for user in users:
        for number in range(6):
            user.remember(f"note {number}", importance=number / 10)
            user.remember(f"lapsed {number}", expires_at=days(-1))

    assert open_memory(user_memory={"max_memories_per_user": 2}).sweep()["user_memory"] == 20
    assert [kept(user) for user in users] == [{"note 4", "note 5"}] * 2
    assert memory.db.read(memory.plugins.get("user_memory").memory_check) == []


@pytest.mark.parametrize(
    "setting",
    [
        {"max_memories_per_user": 0},
        {"auto_cleanup_threshold": 2},
        {"default_preferences": {"timezone": "Mars/Olympus"}},
        {"extractor": 5},
    ],
)
def test_a_bad_setting_is_named(alice_with, setting):
    with pytest.raises(ConfigError, match=f"user_memory.{next(iter(setting))}"):
        alice_with(**setting)
