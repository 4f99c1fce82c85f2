"""64 callers putting and getting items at once: our store against LangGraph's AsyncSqliteStore.

Both commit with synchronous=FULL before a put returns. Ours also enters each item in its search
index, and checks that its user has not been erased.
"""

import asyncio
import random
import statistics
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

from langgraph.store.sqlite.aio import AsyncSqliteStore
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory

CALLERS = 64


@asynccontextmanager
async def ours(path):
    async with AgentMemory(path, enabled_plugins=["store"]) as memory:
        yield memory.store


@asynccontextmanager
async def stock(path):
    async with AsyncSqliteStore.from_conn_string(str(path)) as store:
        await store.setup()
        yield store


def workload(each, words, shared, index=None):
    """For each caller, the `(namespace, key, value, index)` of its items."""
    rng = random.Random(0)
    vocabulary = [
        "".join(rng.choices("aeioubcdfglmnprst", k=rng.randint(3, 9))) for _ in range(3000)
    ]
    return [
        [
            (
                ("notes",) if shared else ("users", f"user-{caller}", "notes"),
                f"note-{caller}-{number}",
                {"text": " ".join(rng.choices(vocabulary, k=words)), "number": number},
                index,
            )
            for number in range(each)
        ]
        for caller in range(CALLERS)
    ]


async def rates(open_store, work):
    """Puts and gets a second, on a new file."""

    async def put(items):
        for item in items:
            await store.aput(*item)

    async def get(items):
        for namespace, key, value, _ in items:
            assert (await store.aget(namespace, key)).value == value

    found = {}
    with tempfile.TemporaryDirectory() as folder:
        async with open_store(Path(folder) / "store.db") as store:
            for caller in (put, get):
                start = time.perf_counter()
                await asyncio.gather(*map(caller, work))
                found[caller.__name__] = sum(map(len, work)) / (time.perf_counter() - start)
    return found


def compare(work, rounds):
    runs = interleave(
        {
            "ours": lambda: asyncio.run(rates(ours, work)),
            "stock": lambda: asyncio.run(rates(stock, work)),
        },
        rounds,
    )
    for call in ("put", "get"):
        mine, theirs = ([run[call] for run in runs[name]] for name in ("ours", "stock"))
        medians = (f"{statistics.median(figures):,.0f}" for figures in (mine, theirs))
        yield call, *medians, ratio(mine, theirs)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    each, rounds = (2, 1) if options.quick else (50, options.rounds)
    cases = {
        "a user each, 12 words": workload(each, 12, shared=False),
        "a user each, 150 words": workload(each, 150, shared=False),
        "one namespace, 12 words": workload(each, 12, shared=True),
        "a user each, 150 words, `index=False`": workload(each, 150, shared=False, index=False),
    }
    print_table(
        (f"{CALLERS} callers", "Call", "Ours, a second", "AsyncSqliteStore", "Times as fast"),
        [(name, *row) for name, work in cases.items() for row in compare(work, rounds)],
    )


if __name__ == "__main__":
    main()
