"""One user's calls, with a million items of other users in the file and with ten thousand."""

import itertools
import random
import statistics
import tempfile
import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from langgraph.store.base import PutOp
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory
from agent_memory_store import user_namespace

ITEMS_PER_USER = 100
OWN_ITEMS = 500
# Sorts among the other users, not at an end of the tables.
OWN = user_namespace("user-50-measured", "notes")

rng = random.Random(0)
VOCABULARY = ["".join(rng.choices("aeioubcdfglmnprst", k=rng.randint(3, 9))) for _ in range(2000)]


def note():
    return {"text": " ".join(rng.choices(VOCABULARY, k=12)), "stars": rng.randint(1, 5)}


def fill(store, others):
    """Through the store itself, with the measured user's items spread among the others'."""
    users, share = others // ITEMS_PER_USER, others // OWN_ITEMS
    for first in range(0, others, share):
        ops = [
            PutOp(user_namespace(f"user-{n // ITEMS_PER_USER % users}", "notes"), f"n{n}", note())
            for n in range(first, first + share)
        ]
        store.batch([*ops, PutOp(OWN, f"n{first // share}", note())])


def calls(store):
    keys = itertools.cycle(f"n{number}" for number in range(OWN_ITEMS))

    def search():
        return store.search(OWN[:2], query=" ".join(rng.choices(VOCABULARY, k=8)))

    def put():
        store.put(OWN, next(keys), note())
        return True

    return {
        "get": lambda: store.get(OWN, next(keys)),
        "put": put,
        "search by words": search,
        "put, then search by words": lambda: put() and search(),
        "search, newest first": lambda: store.search(OWN[:2]),
        "search with a filter": lambda: store.search(OWN[:2], filter={"stars": {"$gt": 4}}),
    }


def microseconds(call, repeats):
    start = time.perf_counter()
    for _ in range(repeats):
        assert call()
    return (time.perf_counter() - start) / repeats * 1e6


def main():
    options = arguments(__doc__).parse_args()
    few, many, repeats, rounds = (500, 1000, 3, 1) if options.quick else (10**4, 10**6, 200, 9)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as opened:
        work = {}
        for size in (few, many):
            memory = AgentMemory(Path(folder) / f"{size}.db", enabled_plugins=["store"])
            fill(opened.enter_context(memory).store, size)
            assert memory.health()["store"]["records_count"] == size + OWN_ITEMS
            work[size] = calls(memory.store)
        rows = []
        for name in work[few]:
            contenders = {size: partial(microseconds, work[size][name], repeats) for size in work}
            times = interleave(contenders, rounds)
            medians = (f"{statistics.median(times[size]):,.0f}" for size in work)
            rows.append((name, *medians, ratio(times[many], times[few])))
    print_table(("Call", f"µs, {few:,} others", f"µs, {many:,} others", "Times as long"), rows)


if __name__ == "__main__":
    main()
