"""The speed of the checkpointer beside LangGraph's savers, and its peak memory.

All SQLite savers run with WAL and `synchronous=FULL`, on files in the same temporary folder.
A turn has 1 kB of text. Chats also pause at random, since callers in lockstep are the easiest to
batch. `InMemorySaver` shows the ceiling: most of a turn is LangGraph's own work.
"""

import asyncio
import multiprocessing
import random
import re
import resource
import statistics
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import slow_disk
from checkpointer_size import ours, stock, text
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory

TIMED_TURNS = 10
PAUSE = 0.1


def reply(_):
    return {"messages": [AIMessage(text(500))]}


def chat(saver, node=reply):
    return StateGraph(MessagesState).add_node("reply", node).add_edge(START, "reply").compile(saver)


def new_thread(user="alice"):
    return {"configurable": {"thread_id": str(uuid.uuid4()), "user_id": user}}


def question():
    return {"messages": [("user", text(500))]}


def timed_turn(graph, config):
    asked, started = question(), time.perf_counter()
    graph.invoke(asked, config)
    return time.perf_counter() - started


def one_at_a_time(folder, chats, turns, rounds):
    """Seconds for one of the chats' last turns, in each round. The savers go in rotation."""
    figures = {}
    for _ in range(rounds):
        with ExitStack() as stack:
            base = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
            graphs = {
                "ours": chat(stack.enter_context(ours(base / "ours.db"))),
                "SqliteSaver": chat(stack.enter_context(stock(base / "stock.db"))),
                "InMemorySaver": chat(InMemorySaver()),
            }
            timed = {name: [] for name in graphs}
            for _ in range(chats):
                calls = {n: partial(timed_turn, graph, new_thread()) for n, graph in graphs.items()}
                for name, seconds in interleave(calls, turns).items():
                    timed[name] += seconds[-TIMED_TURNS:]
            for name, seconds in timed.items():
                figures.setdefault(name, []).append(statistics.median(seconds))
    return [
        [
            f"`{peer}`",
            *(f"{statistics.median(figures[n]) * 1000:.1f} ms" for n in (peer, "ours")),
            ratio(figures[peer], figures["ours"]),
        ]
        for peer in ("SqliteSaver", "InMemorySaver")
    ]


@asynccontextmanager
async def ours_async(path):
    async with AgentMemory(path, enabled_plugins=["checkpointer"]) as memory:
        yield memory.checkpointer


def in_memory(_):
    return InMemorySaver()


def turns_a_second(saver_on, folder, chats, turns, pause):
    """With `pause`, each question and each reply takes up to that many seconds."""
    rng = random.Random(0)

    async def think():
        if pause:
            await asyncio.sleep(rng.uniform(0, pause))

    async def areply(state):
        await think()
        return reply(state)

    async def talk(graph, user, count):
        config = new_thread(user)
        for _ in range(count):
            await think()
            state = await graph.ainvoke(question(), config)
        assert len(state["messages"]) == 2 * count

    async def run():
        async with saver_on(str(folder / f"{uuid.uuid4()}.db")) as saver:
            graph = chat(saver, areply)
            await talk(graph, "warm-up", 1)
            started = time.perf_counter()
            await asyncio.gather(*(talk(graph, f"user {n}", turns) for n in range(chats)))
            return chats * turns / (time.perf_counter() - started)

    return asyncio.run(run())


def at_once(folder, chats, turns, rounds, pause=0):
    peers = {"AsyncSqliteSaver": AsyncSqliteSaver.from_conn_string, "InMemorySaver": in_memory}
    savers = {"ours": ours_async, **peers}
    rates = interleave(
        {n: partial(turns_a_second, s, folder, chats, turns, pause) for n, s in savers.items()},
        rounds,
    )
    return [
        [
            f"`{peer}`",
            *(f"{statistics.median(rates[n]):.0f} turns/s" for n in (peer, "ours")),
            ratio(rates["ours"], rates[peer]),
        ]
        for peer in peers
    ]


def peak_memory(path, threads, turns):
    """The most memory that a process of its own takes: kB on Linux, bytes on macOS."""
    with ours(path) as saver:
        graph = chat(saver)
        for _ in range(threads):
            config = new_thread()
            for _ in range(turns):
                graph.invoke({"messages": [("user", text(500) * 20)]}, config)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def print_growth(folder, threads):
    peaks = []
    for count in (threads, threads * 10):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            peaks.append(child.submit(peak_memory, folder / f"{count}.db", count, 10).result())
    print(
        f"Peak memory with {threads * 10} threads of 100 kB is {peaks[1] / peaks[0]:.2f} times "
        f"that with {threads}.\n"
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="a pattern for the names of the works to run")
    options = parser.parse_args()
    rounds, turn, chats, threads = (1, 10, 4, 2) if options.quick else (options.rounds, 200, 64, 50)
    few, many = (1, 2) if options.quick else (5, 20)
    short = f"A turn in chats of {TIMED_TURNS}"
    short_chats = partial(one_at_a_time, chats=few, turns=TIMED_TURNS)
    works = {short: short_chats}
    if slow_disk.AVAILABLE:
        works[f"{short}, an fsync of 2 ms"] = partial(slow_disk.on_a_slow_disk, short_chats)
    works |= {
        f"Turn {turn} of a chat": partial(one_at_a_time, chats=1, turns=turn + TIMED_TURNS // 2),
        f"{chats} chats at once, {few} turns each": partial(at_once, chats=chats, turns=few),
        f"{chats} chats at once, {many} turns each": partial(at_once, chats=chats, turns=many),
        f"{chats} chats that pause, {2 * few} turns each": partial(
            at_once, chats=chats, turns=2 * few, pause=PAUSE
        ),
    }
    with tempfile.TemporaryDirectory() as folder:
        # First, since a child starts with its parent's peak as its own.
        if re.search(options.only, "Peak memory"):
            print_growth(Path(folder), threads)
        rows = [
            [name, *row]
            for name, work in works.items()
            if re.search(options.only, name)
            for row in work(Path(folder), rounds=rounds)
        ]
    print_table(["Work, 1 kB of text a turn", "Peer", "Its figure", "Ours", "Times as fast"], rows)


if __name__ == "__main__":
    main()
