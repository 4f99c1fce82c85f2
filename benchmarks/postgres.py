"""The checkpointer and the store on PostgreSQL beside LangGraph's own classes, on one server.

The script starts that server itself, on loopback and with durable defaults. Every checkpoint is
kept, and bytes are those of all tables with their indexes, as they lie, with no VACUUM.
A turn has 1 kB of text. Each work also runs through a relay that adds delay, and chats also pause
at random, since callers in lockstep are the easiest to batch.
"""

import asyncio
import itertools
import random
import re
import statistics
import string
import sys
import time
import uuid
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import psycopg
from langchain_core.messages import AIMessage
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.postgres.aio import AsyncPostgresStore
from measure import arguments, interleave, print_table, ratio
from psycopg.rows import dict_row
from psycopg_pool import AsyncConnectionPool

from agent_memory import AgentMemory

sys.path.append(str(Path(__file__).parents[1]))
from tests.postgres.relay import far_away
from tests.support.postgres import running_server

TIMED_TURNS = 10
DELAY = 0.002
PAUSE = 0.1

random.seed(0)
WORDS = ["".join(random.choices(string.ascii_lowercase, k=2 + n % 7)) for n in range(3000)]
FREQUENCIES = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def text():
    """500 bytes whose words repeat as a language's do, so that the server can compress them."""
    return " ".join(random.choices(WORDS, cum_weights=FREQUENCIES, k=200))[:500]


def reply(_):
    return {"messages": [AIMessage(text())]}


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
async def peer(url):
    """LangGraph's saver and store, on a pool of ten connections."""
    options = {"autocommit": True, "prepare_threshold": 0, "row_factory": dict_row}
    async with AsyncConnectionPool(url, min_size=10, kwargs=options, open=False) as pool:
        await pool.wait()
        services = SimpleNamespace(
            checkpointer=AsyncPostgresSaver(pool), store=AsyncPostgresStore(pool)
        )
        await services.checkpointer.setup()
        await services.store.setup()
        yield services


def ours(url):
    return AgentMemory(url, enabled_plugins=["checkpointer", "store"])


async def chatting(services, chats, turns, pause=0):
    """Turns a second. With `pause`, each reply and each question takes up to that many seconds."""
    rng = random.Random(0)

    async def slow_reply(state):
        if pause:
            await asyncio.sleep(rng.uniform(0, pause))
        return reply(state)

    async def talk(user, count):
        config = new_thread(user)
        for _ in range(count):
            if pause:
                await asyncio.sleep(rng.uniform(0, pause))
            state = await graph.ainvoke({"messages": [("user", text())]}, config)
        assert len(state["messages"]) == 2 * count

    graph = chat(services.checkpointer, slow_reply)
    await talk("warm-up", 2)
    started = time.perf_counter()
    await asyncio.gather(*(talk(f"user {n}", turns) for n in range(chats)))
    return {"": chats * turns / (time.perf_counter() - started)}


async def storing(services, callers, each):
    """Puts and gets a second, with a namespace for each caller."""
    store, rates = services.store, {}
    values = [{"text": text()[:80], "number": number} for number in range(each)]

    async def putting(namespace):
        for number, value in enumerate(values):
            await store.aput(namespace, f"note-{number}", value)

    async def getting(namespace):
        for number, value in enumerate(values):
            assert (await store.aget(namespace, f"note-{number}")).value == value

    for work in (putting, getting):
        await work(("warm-up",))
        started = time.perf_counter()
        await asyncio.gather(*(work(("users", f"user-{n}", "notes")) for n in range(callers)))
        rates[f" {work.__name__}"] = callers * each / (time.perf_counter() - started)
    return rates


def rates(open_services, work, server, port):
    async def run():
        async with open_services(url) as services:
            return await work(services)

    url = server.new_database().replace(f":{server.port}/", f":{port}/")
    return asyncio.run(run())


def import_seconds(server, count):
    """Of so many memories, a third of them with a key, into a new database."""
    memories = [
        {"content": f"{n} {text()[:60]}", "key": None if n % 3 else f"key {n}"}
        for n in range(count)
    ]
    export = {"format": 1, "user_id": "alice", "plugins": {"user_memory": {"memories": memories}}}
    with AgentMemory(server.new_database(), enabled_plugins=["user_memory"]) as memory:
        started = time.perf_counter()
        memory.import_user(export)
        seconds = time.perf_counter() - started
        assert len(memory.export_user("alice")["plugins"]["user_memory"]["memories"]) == count
    return seconds


def print_imports(server, count, rounds):
    sizes = {f"{n:,} memories": partial(import_seconds, server, n) for n in (count, 10 * count)}
    few, many = interleave(sizes, rounds).values()
    medians = [f"{statistics.median(seconds):.2f} s" for seconds in (few, many)]
    print_table(
        ["Work", *sizes, "Times as long"],
        [["Import into a new database", *medians, ratio(many, few)]],
    )


def row(work, figures, unit, scale=1, *, less_is_better=False):
    medians = [f"{statistics.median(figures[n]) * scale:,.1f} {unit}" for n in ("peer", "ours")]
    above, below = ("peer", "ours") if less_is_better else ("ours", "peer")
    return [work, *medians, ratio(figures[above], figures[below])]


def long_chat_rows(server, turns, rounds):
    results = [long_chat(server, turns) for _ in range(rounds)]
    sizes, seconds = ({n: [one[n][i] for one in results] for n in results[0]} for i in (0, 1))
    yield row(f"Bytes of a chat of {turns} turns", sizes, "MB", 1e-6, less_is_better=True)
    yield row(f"Turn {turns} of that chat", seconds, "ms", 1e3, less_is_better=True)


def rate_rows(name, work, server, port, rounds):
    sides = {"peer": peer, "ours": ours}
    runs = interleave({n: partial(rates, s, work, server, port) for n, s in sides.items()}, rounds)
    for part in runs["ours"][0]:
        figures = {side: [run[part] for run in runs[side]] for side in sides}
        yield row(name.format(part), figures, "calls/s" if part else "turns/s")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", default="", help="a pattern for the works to run")
    options = parser.parse_args()
    rounds, long, many, turns = (1, 10, 4, 2) if options.quick else (options.rounds, 200, 64, 5)
    works = {
        "One chat": partial(chatting, chats=1, turns=6 * turns),
        f"{many} chats": partial(chatting, chats=many, turns=turns),
        f"{many} chats that pause": partial(chatting, chats=many, turns=turns, pause=PAUSE),
        f"{many} callers{{}}": partial(storing, callers=many, each=6 * turns),
    }
    rows = []
    with running_server(on_disk=not options.quick) as server, far_away(server.url(), DELAY) as far:
        if re.search(options.only, "long chat"):
            rows += long_chat_rows(server, long, rounds)
        places = {"on loopback": server.port, f"{DELAY * 1000:.0f} ms away": far}
        for (name, work), (place, port) in itertools.product(works.items(), places.items()):
            if re.search(options.only, label := f"{name}, {place}"):
                rows += rate_rows(label, work, server, port, rounds)
        if rows:
            print_table(["Work", "LangGraph's", "Ours", "Times as small or fast"], rows)
        if re.search(options.only, "import"):
            print_imports(server, long, rounds)


if __name__ == "__main__":
    main()
