"""The speed of the checkpointer beside LangGraph's savers, and its peak memory.

All SQLite savers run with WAL and `synchronous=FULL`, on files in the same temporary folder.
"""

import asyncio
import multiprocessing
import resource
import statistics
import tempfile
import time
import uuid
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from checkpointer_size import ours, stock, text
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory

TIMED_TURNS = 10


def reply(_):
    return {"messages": [AIMessage(text(500))]}


async def areply(state):
    return reply(state)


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


def late_turn(folder, turn, rounds):
    """Seconds for a turn near `turn`, in each round: the savers take the turns in rotation."""
    figures = {}
    for _ in range(rounds):
        with ExitStack() as stack:
            base = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder)))
            savers = {
                "ours": stack.enter_context(ours(base / "ours.db")),
                "SqliteSaver": stack.enter_context(stock(base / "stock.db")),
                "InMemorySaver": InMemorySaver(),
            }
            turns = {n: partial(timed_turn, chat(s), new_thread()) for n, s in savers.items()}
            for name, seconds in interleave(turns, turn + TIMED_TURNS // 2).items():
                figures.setdefault(name, []).append(statistics.median(seconds[-TIMED_TURNS:]))
    return figures


@asynccontextmanager
async def ours_async(path):
    async with AgentMemory(path, enabled_plugins=["checkpointer"]) as memory:
        yield memory.checkpointer


def in_memory(_):
    return InMemorySaver()


def turns_a_second(saver_on, folder, chats, turns):
    async def talk(graph, user, count):
        config = new_thread(user)
        for _ in range(count):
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


def peak_memory(path, threads, turns):
    """The most memory that a process of its own takes: kB on Linux, bytes on macOS."""
    with ours(path) as saver:
        graph = chat(saver)
        for _ in range(threads):
            config = new_thread()
            for _ in range(turns):
                graph.invoke({"messages": [("user", text(500) * 20)]}, config)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    rounds, turn, chats, threads = (1, 10, 4, 2) if options.quick else (options.rounds, 200, 64, 50)
    rows = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        # First, since a child starts with its parent's peak as its own.
        peaks = []
        for count in (threads, threads * 10):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
                peaks.append(child.submit(peak_memory, folder / f"{count}.db", count, 10).result())

        seconds = late_turn(folder, turn, rounds)
        for peer in ("SqliteSaver", "InMemorySaver"):
            medians = [f"{statistics.median(seconds[n]) * 1000:.1f} ms" for n in (peer, "ours")]
            speedup = ratio(seconds[peer], seconds["ours"])
            rows.append([f"Turn {turn} of a chat", f"`{peer}`", *medians, speedup])

        for turns in (2,) if options.quick else (5, 20):
            # InMemorySaver shows the ceiling: most of a turn is LangGraph's own work.
            peers = {
                "AsyncSqliteSaver": AsyncSqliteSaver.from_conn_string,
                "InMemorySaver": in_memory,
            }
            savers = {"ours": ours_async, **peers}
            rates = interleave(
                {n: partial(turns_a_second, s, folder, chats, turns) for n, s in savers.items()},
                rounds,
            )
            for peer in peers:
                medians = [f"{statistics.median(rates[n]):.0f} turns/s" for n in (peer, "ours")]
                work = f"{chats} chats at once, {turns} turns each"
                rows.append([work, f"`{peer}`", *medians, ratio(rates["ours"], rates[peer])])

    print_table(["Work, 1 kB of text a turn", "Peer", "Its figure", "Ours", "Times as fast"], rows)
    print(
        f"Peak memory with {threads * 10} threads of 100 kB is {peaks[1] / peaks[0]:.2f} times "
        f"that with {threads}."
    )


if __name__ == "__main__":
    main()
