"""Calls of many chats that wait together, and so share their statements."""

import asyncio
import uuid

import pytest
from langchain_core.messages import HumanMessage
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.graph import MessagesState

from agent_memory import UserErased
from agent_memory_checkpointer import NotYourThread, ThreadDamaged, ThreadErased, checks
from agent_memory_checkpointer import saver as saver_module
from agent_memory_checkpointer.tables import checkpoints
from tests.checkpointer.graphs import DeltaState, approval, chat, contents, copies, on, put, text


def aput(saver, config, value):
    checkpoint = empty_checkpoint() | {"channel_values": {"v": value}, "channel_versions": {"v": 1}}
    return saver.aput(config, checkpoint, {}, {"v": 1})


def together(calls):
    return asyncio.gather(*calls, return_exceptions=True)


def value_or_error(found):
    return type(found) if isinstance(found, Exception) else found["channel_values"]["v"]


async def test_puts_of_many_threads_are_stored_together_and_read_back_apart(
    memory, saver, open_memory, monkeypatch
):
    sizes, real = [], checkpoints.put
    monkeypatch.setattr(checkpoints, "put", lambda tx, r: sizes.append(len(r)) or real(tx, r))
    # More than one statement holds, and some with no owner.
    configs = [on(f"t{n}", f"user {n}" if n % 3 else None) for n in range(70)]

    for step in range(3):
        configs = await together(aput(saver, c, text(step * n)) for n, c in enumerate(configs))

    assert sizes == [70] * 3
    for reader in (saver, open_memory().checkpointer):
        found = await together(map(reader.aget, configs))
        assert list(map(value_or_error, found)) == [text(2 * n) for n in range(70)]
    assert memory.db.read(lambda tx: list(checks.problems(tx))) == []


@pytest.mark.parametrize("cache_mb", [16, 0])
async def test_what_happened_to_one_thread_elsewhere_costs_the_others_nothing(
    open_memory, cache_mb
):
    saver, elsewhere = open_memory(cache_mb=cache_mb).checkpointer, open_memory()
    names = ["plain", "grown", "erased", "gone", "taken", "last"]
    configs = [put(saver, on(name, name), v=text(0)) for name in names]
    put(elsewhere.checkpointer, configs[1], v=text(1))
    elsewhere.erase_thread("erased", scrub=False)
    elsewhere.erase_user("gone", scrub=False)
    elsewhere.checkpointer.delete_thread("taken")
    put(elsewhere.checkpointer, on("taken", "another"), v=text(1))

    results = await together(aput(saver, config, text(2)) for config in configs)

    errors = [ThreadErased, UserErased, NotYourThread]
    assert list(map(type, results)) == [dict, dict, *errors, dict]
    assert copies(elsewhere, text(2)) == 3
    assert elsewhere.db.read(lambda tx: list(checks.problems(tx))) == []


async def test_a_refused_or_damaged_read_fails_alone(saver, open_memory, sql):
    for name in ("sound", "damaged"):
        put(saver, on(name, "alice"), v=text(0))
    sql("DELETE FROM checkpoint_parts WHERE thread_id = 'damaged'")
    configs = [on("damaged", "alice"), on("sound", "bob"), on("sound", "alice")]

    found = await together(map(open_memory().checkpointer.aget, configs))

    assert list(map(value_or_error, found)) == [ThreadDamaged, NotYourThread, text(0)]


@pytest.mark.parametrize("state", [MessagesState, DeltaState])
@pytest.mark.parametrize("options", [{}, {"max_concurrency": 1}])
async def test_a_run_never_waits_for_writes_that_linger_for_its_next_checkpoint(
    saver, monkeypatch, state, options
):
    monkeypatch.setattr(saver_module, "_LINGER", 3600)
    for graph in (chat(saver, state), approval(saver)):
        for durability in ("async", "sync", "exit"):
            config = on(str(uuid.uuid4())) | options
            run = graph.ainvoke({"messages": [HumanMessage("a")]}, config, durability=durability)
            assert contents(await asyncio.wait_for(run, 30))[0] == "a"
