"""The checkpointer on PostgreSQL beside LangGraph's PostgresSaver, on one server.

The script starts that server itself, on loopback and with durable defaults. Every checkpoint is
kept, and bytes are those of all tables with their indexes, as they lie, with no VACUUM.
"""

import asyncio
import itertools
import random
import statistics
import string
import sys
import time
import uuid
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import psycopg
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from measure import arguments, interleave, print_table, ratio
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from agent_memory import AgentMemory

sys.path.append(str(Path(__file__).parents[1]))
from tests.support.postgres import running_server

TIMED_TURNS = 10

random.seed(0)
WORDS = ["".join(random.choices(string.ascii_lowercase, k=2 + n % 7)) for n in range(3000)]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def text():
    """500 bytes whose words repeat as a language's do, so that the server can compress them."""
    return " ".join(random.choices(WORDS, cum_weights=FREQUENCIES, k=200))[:500]


def reply(_):
    return {"messages": [AIMessage(text())]}


async def areply(state):
    return reply(state)


def chat(saver, node=reply):
    return StateGraph(MessagesState).add_node("reply", node).add_edge(START, "reply").compile(saver)


def new_thread(user="alice"):
    return {"configurable": {"thread_id": str(uuid.uuid4()), "user_id": user}}


def timed_turn(graph, config):
    asked, started = {"messages": [("user", text())]}, time.perf_counter()
    graph.invoke(asked, config)
    return time.perf_counter() - started


def size(url):
    with psycopg.connect(url) as connection:
        sql = "SELECT SUM(pg_total_relation_size(relid)) FROM pg_stat_user_tables"
        return int(connection.execute(sql).fetchone()[0])


def long_chat(server, turns):
    """For each saver, the bytes, and the seconds of the last turns. They take turns in rotation."""
    urls = {"peer": server.new_database(), "ours": server.new_database()}
    with (
        PostgresSaver.from_conn_string(urls["peer"]) as peer,
        AgentMemory(urls["ours"], enabled_plugins=["checkpointer"]) as memory,
    ):
        peer.setup()
        graphs, config = {"peer": chat(peer), "ours": chat(memory.checkpointer)}, new_thread()
        seconds = interleave({n: partial(timed_turn, g, config) for n, g in graphs.items()}, turns)
        for graph in graphs.values():
            assert len(graph.get_state(config).values["messages"]) == 2 * turns
    return {n: (size(urls[n]), statistics.median(seconds[n][-TIMED_TURNS:])) for n in urls}


@asynccontextmanager
async def peer_async(url):
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(url, max_size=20, kwargs=options, open=False) as pool:
        saver = AsyncPostgresSaver(pool)
        await saver.setup()
        yield saver


@asynccontextmanager
async def ours_async(url):
    async with AgentMemory(url, enabled_plugins=["checkpointer"]) as memory:
        yield memory.checkpointer


def turns_a_second(saver_on, server, chats, turns):
    async def talk(graph, user, count):
        config = new_thread(user)
        for _ in range(count):
            state = await graph.ainvoke({"messages": [("user", text())]}, config)
        assert len(state["messages"]) == 2 * count

    async def run():
        async with saver_on(url) as saver:
            graph = chat(saver, areply)
            await talk(graph, "warm-up", 1)
            started = time.perf_counter()
            await asyncio.gather(*(talk(graph, f"user {n}", turns) for n in range(chats)))
            return chats * turns / (time.perf_counter() - started)

    url = server.new_database()
    return asyncio.run(run())


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rounds, turns, chats = (1, 10, 4) if options.quick else (options.rounds, 200, 64)
    with running_server(on_disk=not options.quick) as server:
        results = [long_chat(server, turns) for _ in range(rounds)]
        savers = {"peer": peer_async, "ours": ours_async}
        rates = interleave(
            {n: partial(turns_a_second, s, server, chats, 5) for n, s in savers.items()}, rounds
        )
    sizes, seconds = ({n: [result[n][i] for result in results] for n in savers} for i in (0, 1))

    def row(work, figures, unit, scale, above, below):
        medians = [f"{statistics.median(figures[n]) * scale:.1f} {unit}" for n in savers]
        return [work, *medians, ratio(figures[above], figures[below])]

    print_table(
        ["Work, 1 kB of text a turn", "`PostgresSaver`", "Ours", "Times as small or fast"],
        [
            row(f"Bytes of a chat of {turns} turns", sizes, "MB", 1e-6, "peer", "ours"),
            row(f"Turn {turns} of that chat", seconds, "ms", 1e3, "peer", "ours"),
            row(f"{chats} async chats at once, 5 turns each", rates, "turns/s", 1, "ours", "peer"),
        ],
    )


if __name__ == "__main__":
    main()
