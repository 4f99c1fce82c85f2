"""The time of `remember` beside a bare committed insert, and of `recall` among many users."""

import asyncio
import itertools
import random
import sqlite3
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory
from agent_memory_user import UserMemory


class Prose:
    """Made-up notes, half in English letters and half in Chinese, with words by Zipf's law."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        syllables = [c + v for c in "bdfgklmnprstv" for v in "aeiou"]
        english = ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(5000)]
        han = [chr(0x4E00 + n) for n in range(2500)]
        chinese = ["".join(rng.choices(han, k=2)) for _ in range(5000)]
        self.languages = [(english, " "), (chinese, "")]
        self.weights = list(itertools.accumulate(1 / rank for rank in range(1, 5001)))

    def __call__(self, words=14):
        vocabulary, space = self.random.choice(self.languages)
        return space.join(self.random.choices(vocabulary, cum_weights=self.weights, k=words))


def times(call, inputs):
    """Milliseconds for each call."""
    spent = []
    for each in inputs:
        start = time.perf_counter()
        call(each)
        spent.append((time.perf_counter() - start) * 1000)
    return spent


def fill(memory, prose, users, each):
    async def remember_all():
        notes = ((user, prose()) for user in users for _ in range(each))
        while batch := list(itertools.islice(notes, 500)):
            await asyncio.gather(*(UserMemory(memory, u).aremember(note) for u, note in batch))

    asyncio.run(remember_all())


def opened(path, **settings):
    return AgentMemory(path, enabled_plugins=["user_memory"], user_memory=settings)


def remembering(folder, prose, size, calls, rounds):
    with (
        closing(sqlite3.connect(folder / "bare.db")) as bare,
        opened(folder / "plain.db") as plain,
        opened(folder / "capped.db", max_memories_per_user=size // 2) as capped,
    ):
        bare.execute("PRAGMA journal_mode = WAL")
        bare.execute("PRAGMA synchronous = FULL")
        bare.execute("CREATE TABLE notes (user_id TEXT, content TEXT)")

        def insert(note):
            with bare:
                bare.execute("INSERT INTO notes VALUES ('alice', ?)", (note,))

        fill(plain, prose, ["alice"], size)
        fill(capped, prose, ["alice"], size // 2)
        alice = UserMemory(plain, "alice")
        writers = {
            "bare committed insert": insert,
            "`remember`": alice.remember,
            "`remember`, superseding": lambda note: alice.remember(note, key="mood"),
            "`remember`, evicting": UserMemory(capped, "alice").remember,
        }

        def round_of(write):
            return lambda: statistics.median(times(write, [prose() for _ in range(calls)]))

        figures = interleave({name: round_of(write) for name, write in writers.items()}, rounds)
    base = figures["bare committed insert"]
    print_table(
        ["One write", "Median ms", "Times the bare insert"],
        [[name, f"{statistics.median(ms):.3f}", ratio(ms, base)] for name, ms in figures.items()],
    )


def recalling(folder, size, others, calls, rounds):
    with opened(folder / "alone.db") as alone, opened(folder / "crowd.db") as crowd:
        crowd_prose = Prose(1)
        fill(crowd, crowd_prose, [f"{n}-user" for n in range(others // 2)], 5)
        for memory in (alone, crowd):
            fill(memory, prose := Prose(1), ["alice"], size)
        fill(crowd, crowd_prose, [f"user-{n}" for n in range(others // 2)], 5)
        queries = [prose(6) for _ in range(calls)]
        works = {
            "`recall(query)`": lambda memory, query: UserMemory(memory, "alice").recall(query),
            "`recall()`": lambda memory, _: UserMemory(memory, "alice").recall(),
            "`context(query)`": lambda memory, query: memory.context("alice", query),
        }
        rows = []
        for name, work in works.items():
            spent = []

            def round_of(memory, work=work, spent=spent):
                ms = times(lambda query: work(memory, query), queries)
                memory.db.write(lambda tx: None)  # Its access counts are not the next round's work.
                spent += ms if memory is crowd else []
                return statistics.median(ms)

            figures = interleave(
                {"alone": lambda: round_of(alone), "crowd": lambda: round_of(crowd)}, rounds
            )
            medians = [f"{statistics.median(ms):.2f}" for ms in figures.values()]
            slow = f"{statistics.quantiles(spent, n=20)[-1]:.2f}"
            rows.append([name, *medians, slow, ratio(figures["crowd"], figures["alone"])])
    among = f"Among {others:,} users"
    print_table([f"Over {size:,} memories", "Alone, ms", f"{among}, ms", "p95", "Ratio"], rows)

    def first_recall(query):
        with opened(folder / "crowd.db") as memory:
            return times(UserMemory(memory, "alice").recall, [query])[0]

    cold = statistics.median(map(first_recall, queries[:rounds]))
    print(f"A user's first `recall`, which loads their index: {cold:.1f} ms")


def main():
    parser = arguments(__doc__)
    parser.add_argument("--folder", help="where to put the files, to measure another disk")
    parser.add_argument("--only", choices=["remember", "recall"])
    args = parser.parse_args()
    size, others, calls, rounds = (50, 20, 10, 2) if args.quick else (1000, 10_000, 100, 9)
    with tempfile.TemporaryDirectory(dir=args.folder) as folder:
        if args.only != "recall":
            remembering(Path(folder), Prose(0), size, calls, rounds)
        if args.only != "remember":
            recalling(Path(folder), size, others, calls, rounds)


if __name__ == "__main__":
    main()
