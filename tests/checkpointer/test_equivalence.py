"""The same random operations, through this saver and through `InMemorySaver`."""

import random

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.types import Command

from agent_memory_checkpointer import checks
from tests.checkpointer.graphs import ACTIONS, canonical, history, on, text, view, workbench

CONFIG = on("t")
SETTINGS = [
    {},
    {},
    {"cache_mb": 0},
    {"serde": EncryptedSerializer.from_pycryptodome_aes(key=b"k" * 32)},
    {"compact": False},
]


def operate(graph, seed):
    rng = random.Random(seed)
    # Not "async", under which what a mutated value is saved as depends on timing in any saver.
    options = {"durability": rng.choice(["sync", "sync", "exit"])}
    order = {"order": (rng.choice(ACTIONS), seed)}
    past = list(graph.get_state_history(CONFIG, limit=8))
    roll = rng.random()
    if past and past[0].interrupts and roll < 0.8:
        graph.invoke(Command(resume=text(seed)), CONFIG, **options)
    elif past and roll < 0.1:
        graph.invoke(order, rng.choice(past).config, **options)
    elif past and roll < 0.15:
        graph.invoke(None, rng.choice(past).config, **options)
    elif past and roll < 0.25:
        update = {"messages": [HumanMessage(text(seed), id=f"u{seed}")], "journal": [seed]}
        graph.update_state(rng.choice(past).config, update, as_node="part")
    else:
        graph.invoke(order, CONFIG, **options)
    return canonical(view(graph.get_state(CONFIG)))


def drive(open_memory, seed, steps):
    settings = SETTINGS[seed % len(SETTINGS)]
    memories = [open_memory(**settings) for _ in range(2)]
    ours = [workbench(memory.checkpointer) for memory in memories]
    reference = workbench(InMemorySaver())
    for step in range(steps):
        # Two savers take turns, so each must notice what the other wrote.
        graph = ours[step // 7 % 2]
        assert operate(graph, seed * 1000 + step) == operate(reference, seed * 1000 + step), step

    expected = canonical(history(reference, CONFIG))
    assert canonical(history(ours[0], CONFIG)) == expected
    assert canonical(history(workbench(open_memory(**settings).checkpointer), CONFIG)) == expected

    latest = view(ours[0].get_state(CONFIG))
    memories[1].checkpointer.prune(["t"])
    assert history(ours[0], CONFIG)[0][0] == history(ours[1], CONFIG)[0][0]
    assert view(ours[0].get_state(CONFIG)) == latest
    assert memories[0].db.read(lambda tx: list(checks.problems(tx))) == []


@pytest.mark.parametrize("seed", range(5))
def test_every_state_and_history_equals_in_memory_savers(open_memory, seed):
    drive(open_memory, seed, 16)


@pytest.mark.stress
@pytest.mark.parametrize("seed", range(10))
def test_every_state_and_history_equals_in_memory_savers_in_long_runs(open_memory, seed):
    drive(open_memory, seed, 80)
