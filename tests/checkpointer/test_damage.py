import pytest
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import MessagesState

from agent_memory import StorageError
from agent_memory_checkpointer import ThreadDamaged, checks
from tests.checkpointer.graphs import DeltaState, TranscriptState, chat, dialogue, on, say, text

HERE = "thread_id = 'monday'"
FIRST = f"{HERE} AND checkpoint_id = (SELECT MIN(checkpoint_id) FROM checkpoints WHERE {HERE})"


def flip_a_bit(table, column):
    def damage(sql):
        (blob,) = sql(f"SELECT {column} FROM {table} WHERE {HERE} AND type <> 'null' LIMIT 1")[0]
        flipped = blob[:-9] + bytes([blob[-9] ^ 1]) + blob[-8:]
        sql(f"UPDATE {table} SET {column} = ? WHERE {HERE} AND {column} = ?", flipped, blob)

    return damage


def run(statement, *params):
    return lambda sql: sql(statement, *params)


DAMAGE = {
    "missing part": (MessagesState, run(f"DELETE FROM checkpoint_parts WHERE {HERE} AND seq = 2")),
    "no parts": (MessagesState, run(f"DELETE FROM checkpoint_parts WHERE {HERE}")),
    "bit in a part": (MessagesState, flip_a_bit("checkpoint_parts", "value")),
    "bit in a checkpoint": (MessagesState, flip_a_bit("checkpoints", "checkpoint")),
    "bit in a write": (MessagesState, flip_a_bit("writes", "value")),
    "null row": (MessagesState, run(f"UPDATE checkpoints SET checkpoint = NULL WHERE {FIRST}")),
    "wrong type": (MessagesState, run(f"UPDATE checkpoints SET type = 'msgpack' WHERE {FIRST}")),
    "metadata": (MessagesState, run(f"UPDATE checkpoints SET metadata = ? WHERE {FIRST}", b"{")),
    "no thread row": (MessagesState, run(f"DELETE FROM checkpoint_threads WHERE {HERE}")),
    "missing delta": (DeltaState, run(f"DELETE FROM writes WHERE {FIRST}")),
    "missing ancestor": (DeltaState, run(f"DELETE FROM checkpoints WHERE {FIRST}")),
    "missing append": (
        TranscriptState,
        run(f"DELETE FROM checkpoint_transcripts WHERE {HERE} AND head = 2"),
    ),
}


@pytest.mark.parametrize("state, damage", DAMAGE.values(), ids=DAMAGE)
def test_damage_is_an_error_that_names_the_thread(open_memory, saver, sql, state, damage):
    for thread_id in ("monday", "tuesday"):
        say(chat(saver, state), on(thread_id, "alice"), text(0), text(1))
    damage(sql)
    memory = open_memory()
    graph = chat(memory.checkpointer, state)

    with pytest.raises(ThreadDamaged, match="'monday'") as caught:
        list(graph.get_state_history(on("monday")))
    assert isinstance(caught.value, StorageError)
    (problem,) = memory.db.read(lambda tx: list(checks.problems(tx)))
    assert "'monday'" in problem
    assert say(graph, on("tuesday"), "x") == dialogue(text(0), text(1), "x")
    assert memory.erase_user("alice", scrub=False) == {"checkpointer": 2}


@pytest.mark.parametrize("table", ["writes", "checkpoints"])
def test_a_gap_in_a_delta_channel_is_noticed_by_both_ways_of_reading(saver, sql, table):
    say(chat(saver, DeltaState), on("monday"), "a", "b")
    sql(f"DELETE FROM {table} WHERE {FIRST}")

    for kind in (type(saver), BaseCheckpointSaver):
        with pytest.raises(ThreadDamaged, match="'monday'"):
            kind.get_delta_channel_history(saver, config=on("monday"), channels=["messages"])


def test_a_wrong_key_is_an_error_and_not_an_empty_thread(open_memory):
    right, wrong = (EncryptedSerializer.from_pycryptodome_aes(key=k * 16) for k in (b"a", b"b"))
    say(chat(open_memory(serde=right).checkpointer), on("monday"), "hello")

    for serde in (wrong, None):
        with pytest.raises(ThreadDamaged, match=r"'monday'.*key"):
            say(chat(open_memory(serde=serde).checkpointer), on("monday"), "again")


def test_the_doctor_names_leftover_rows_and_its_advice_works(saver, sql, cli):
    say(chat(saver), on("monday"), text(0))
    for table in ("checkpoints", "checkpoint_threads"):
        sql(f"DELETE FROM {table}")

    sick = cli("doctor", check=False)
    assert sick.returncode != 0
    assert "'monday'" in sick.stdout + sick.stderr
    cli("threads", "delete", "monday", "--yes")
    assert sql("SELECT COUNT(*) FROM checkpoint_parts") == [(0,)]
