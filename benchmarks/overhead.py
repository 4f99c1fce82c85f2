"""What memory adds to a model call, and to the start of a program."""

import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from checkpointer_size import text
from langchain.agents import create_agent
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

STOCK = """
import sqlite3, sys
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.sqlite import SqliteStore
connection = sqlite3.connect(sys.argv[1] + ".stock", isolation_level=None)
SqliteSaver(connection).setup()
SqliteStore(connection).setup()
"""
OURS = "import sys; from agent_memory import AgentMemory; AgentMemory(sys.argv[1])"


def seconds(call, *args):
    started = time.perf_counter()
    call(*args)
    return time.perf_counter() - started


def turns(path, memories, count, rounds):
    """Seconds for a turn of one model call, which answers at once."""
    with AgentMemory(path) as memory:
        for _ in range(memories):
            UserMemory(memory, "alice").remember(text(80))

        def round_of(*middleware):
            agent = create_agent(ScriptedModel(), middleware=middleware)
            config = {"configurable": {"thread_id": "1", "user_id": "alice"}}
            return lambda: statistics.median(
                seconds(agent.invoke, {"messages": text(120)}, config) for _ in range(count)
            )

        return interleave({"peer": round_of(), "ours": round_of(MemoryMiddleware(memory))}, rounds)


def starts(path, rounds):
    def start(*args):
        run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL)
        return partial(seconds, run, [sys.executable, *args])

    programs = {
        "peer": start("-c", STOCK, path),
        "ours": start("-c", OURS, path),
        "help": start("-m", "agent_memory", "--help"),
    }
    interleave(programs, 1)
    return interleave(programs, rounds)


def row(work, peer, figures, ours="ours"):
    medians = [f"{statistics.median(figures[name]) * 1000:,.1f} ms" for name in ("peer", ours)]
    return work, peer, *medians, ratio(figures[ours], figures["peer"])


def main():
    memories, count, rounds = (5, 2, 1) if arguments(__doc__).parse_args().quick else (500, 100, 7)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.db")
        turn, start = turns(path, memories, count, rounds), starts(path, rounds)
    stock = "Opening `SqliteSaver` and `SqliteStore`"
    print_table(
        ["Work", "Peer", "Its time", "Ours", "Times as long"],
        [
            row(f"A turn, for a user with {memories} memories", "No middleware", turn),
            row("A new process that opens `AgentMemory`", stock, start),
            row("`agent-memory --help`", stock, start, "help"),
        ],
    )


if __name__ == "__main__":
    main()
