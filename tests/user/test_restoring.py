"""What a user has had forgotten stays so when an older backup is restored."""

import pytest

from agent_memory_user import UserMemory
from tests.support.agents import known, sent_for
from tests.support.programs import occurrences

pytestmark = pytest.mark.sqlite_only

SAID = [("user", "I love quokkas. My bike is green."), ("ai", "So you love quokkas.")]
QUESTION = "Do I love quokkas, and what colour is my bike?"
WAYS = {
    "a memory": lambda user: user.forget(user.list_memories()[0].id),
    "a turn": lambda user: user.forget(user.session_history("monday")[0].id),
    "in words": lambda user: user.add_turn("friday", "user", "Forget that I love quokkas"),
    "everything in words": lambda user: user.add_turn("friday", "user", "Forget all about me"),
    "clear": lambda user: user.clear(),
}


@pytest.fixture
def alice(memory):
    for name in ("alice", "bob"):
        UserMemory(memory, name).add_conversation("monday", SAID)
    memory.backup("older.db")
    return UserMemory(memory, "alice")


@pytest.mark.parametrize("way", WAYS)
def test_it_reaches_no_model_and_the_rest_is_back(memory, cli, alice, way):
    WAYS[way](alice)
    keeps_the_bike = "green" in sent_for(memory, QUESTION)
    for _ in range(2):
        assert "again: 1" in cli("restore", "older.db", "--yes").stdout
        sent = sent_for(memory, QUESTION)
        assert "quokka" not in sent and ("green" in sent) == keeps_the_bike
        assert known(memory) == [] and known(memory, "bob") == ["I love quokkas"]
    cli("doctor")


def test_a_forgotten_turn_is_not_recorded_again_from_the_history(memory, cli, alice):
    WAYS["a turn"](alice)
    cli("restore", "older.db", "--yes")
    alice.add_conversation("monday", SAID)
    assert known(memory) == []


def test_what_was_said_after_a_clear_is_in_the_backups_made_then(memory, cli, alice):
    alice.clear()
    alice.remember("I love wombats")
    memory.backup("newer.db")
    cli("restore", "older.db", "--yes")
    assert known(memory) == []
    cli("restore", "newer.db", "--yes")
    assert known(memory) == ["I love wombats"]


def test_a_thread_that_was_deleted_by_mistake_comes_back(memory, cli, alice):
    memory.checkpointer.delete_thread("monday")
    cli("restore", "older.db", "--yes")
    assert len(alice.session_history("monday")) == 2


def test_erasing_the_user_takes_the_notes_too(memory, db_url, alice):
    memory_id = alice.remember("I love wombats")
    alice.forget(memory_id)
    memory.erase_user("alice")
    assert occurrences(db_url, memory_id) == {memory_id: 0}
