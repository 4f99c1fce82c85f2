"""The rules of `_TranscriptWrite`, with `InMemorySaver` as the judge."""

import random

import pytest
from langgraph.checkpoint.base import TranscriptConflictError, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.types import _TranscriptEntry, _TranscriptRef, _TranscriptWrite

from agent_memory_checkpointer import get_checkpointer
from tests.checkpointer.graphs import TranscriptState, chat, dialogue, on, say, text


def outcome(call):
    try:
        return call()
    except TranscriptConflictError:
        return "conflict"
    except ValueError:
        return "refused"


def some_write(rng, pointer):
    """Most follow the rules from `pointer`, and the others break one of them."""
    fresh = f"t{rng.randrange(1000)}"
    name, base, fork = fresh, 0, (None, None)
    if pointer and rng.random() < 0.6:
        name, base = pointer
    elif pointer:
        base = rng.randint(0, pointer.head)
        fork = pointer.transcript_id, base
    count = rng.randrange(3)
    seqs = range(base + 1, base + count + 1)
    entries = [_TranscriptEntry(seq, f"m{rng.randrange(2)}", text(rng.random())) for seq in seqs]
    write = _TranscriptWrite(name, base, base + count, entries, *fork)
    faults = [
        {"base": base + 1},
        {"head": base + count + 1},
        {"fork_seq": 1},
        {"parent_transcript_id": fresh, "fork_seq": base},
        {"entries": [entry._replace(message_id="") for entry in entries]},
        {"entries": entries[::-1]},
    ]
    return write._replace(**rng.choice(faults)) if rng.random() < 0.25 else write


@pytest.mark.parametrize("seed", range(3))
def test_puts_are_accepted_and_read_back_as_by_in_memory_saver(saver, seed):
    rng, savers = random.Random(seed), (saver, InMemorySaver())
    pointers, puts, outcomes = {None: None}, [], set()
    for step in range(120):
        parent = rng.choice(list(pointers)[-3:])
        write, versioned = some_write(rng, pointers[parent]), rng.random() < 0.9
        checkpoint_id = f"{step:04}"
        if puts and rng.random() < 0.15:
            checkpoint_id, parent, repeated, versioned = rng.choice(puts)
            write = repeated if rng.random() < 0.6 else repeated._replace(head=repeated.head + 1)
        versions = {"log": checkpoint_id}
        checkpoint = empty_checkpoint() | {"id": checkpoint_id, "channel_versions": versions}
        checkpoint["channel_values"] = {"log": write}
        given = (
            on("t", checkpoint_ns="", checkpoint_id=parent),
            checkpoint,
            {},
            versions if versioned else {},
        )

        ours, theirs = (
            outcome(lambda s=s, given=given: s.put(*given) and "stored") for s in savers
        )
        assert ours == theirs, (step, write)
        outcomes.add(ours)
        if ours == "stored" and versioned:
            pointers[checkpoint_id] = _TranscriptRef(write.transcript_id, write.head)
            puts.append((checkpoint_id, parent, write, versioned))

    assert outcomes == {"stored", "conflict", "refused"}
    for name, head in filter(None, pointers.values()):
        for ref in (_TranscriptRef(name, head), _TranscriptRef(name, head + 1)):
            ours, theirs = (
                outcome(lambda s=s, ref=ref: s.get_transcript(config=on("t"), ref=ref))
                for s in savers
            )
            assert ours == theirs


async def test_a_transcript_goes_on_behind_the_servers_adapter(db_url, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", db_url)
    async with get_checkpointer() as saver:
        monkeypatch.setattr(saver, "get_transcript", None)

        assert say(chat(saver, TranscriptState), on("t"), *"abc") == dialogue(*"abc")
