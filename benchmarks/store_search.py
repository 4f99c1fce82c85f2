"""Searching the store where a cliff could be: many namespaces, and one that is very large."""

import random
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from langgraph.store.base import PutOp
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory
from agent_memory.sql import chunks

DIMENSIONS = 3072

rng = random.Random(0)
VOCABULARY = ["".join(rng.choices("aeioubcdfglmnprst", k=rng.randint(3, 9))) for _ in range(2000)]


def words(count):
    return " ".join(rng.choices(VOCABULARY, k=count))


def long_vectors(texts):
    return np.random.default_rng(len(texts[0])).standard_normal((len(texts), DIMENSIONS))


def fill(store, namespaces):
    """An item for each of `namespaces`."""
    puts = (PutOp(each, str(n), {"text": words(12)}) for n, each in enumerate(namespaces))
    for some in chunks(puts):
        store.batch(some)


def milliseconds(store, prefix, repeats=1, before=lambda: None):
    times = []
    for _ in range(repeats):
        before()
        query, start = words(8), time.perf_counter()
        assert store.search(prefix, query=query)
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def row(work, peer, measured, usual, rounds):
    first = measured(1)
    times = interleave({"it": partial(measured, 20), "peer": partial(usual, 20)}, rounds)
    it, other = (f"{statistics.median(times[name]):.2f}" for name in times)
    return work, f"{first:,.0f}", it, peer, other, ratio(times["it"], times["peer"])


def under_a_prefix(path, count, rounds):
    with AgentMemory(path, enabled_plugins=["store"]) as memory:
        fill(memory.store, [("one",)] * count + [("many", str(n)) for n in range(count)])
        many, one = (partial(milliseconds, memory.store, (name,)) for name in ("many", "one"))
        return row(f"{count:,} namespaces of one item", "the same in one", many, one, rounds)


def beside_another(path, count, what, embed, rounds):
    with AgentMemory(path, enabled_plugins=["store"], embed=embed) as memory:
        fill(memory.store, [("large",)] * count + [("small",)] * 10)
        alone = partial(milliseconds, memory.store, ("large",))
        in_turn = partial(alone, before=partial(memory.store.search, ("small",), query=words(8)))
        work = f"{count:,} {what}, in turn with another namespace"
        return row(work, "with no other", in_turn, alone, rounds)


def main():
    options = arguments(__doc__).parse_args()
    scale, rounds = (1, 1) if options.quick else (10, 5)
    with tempfile.TemporaryDirectory() as folder:
        files = (Path(folder) / f"{number}.db" for number in range(3))
        vectors = f"vectors of {DIMENSIONS:,}"
        rows = [
            under_a_prefix(next(files), 500 * scale, rounds),
            beside_another(next(files), 1000 * scale**2, "items", None, rounds),
            beside_another(next(files), 110 * scale**2, vectors, long_vectors, rounds),
        ]
    print_table(("Searched", "First, ms", "Later, ms", "Against", "ms", "Times as long"), rows)


if __name__ == "__main__":
    main()
