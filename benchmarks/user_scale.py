"""A filtered `recall` beside a plain one for a large user, and `list_users` among many users."""

import asyncio
import itertools
import statistics
import tempfile
from pathlib import Path

from measure import arguments, interleave, print_table, ratio
from user_speed import Prose, fill, opened, times

from agent_memory_user import UserMemory

FILTERS = {
    "None": lambda n: {},
    "`where`, half pass": lambda n: {"where": {"half": 1}},
    "`where`, 1 in 1,000 pass": lambda n: {"where": {"project": "p7"}},
    "`where`, a new text in each call": lambda n: {"where": {"project": f"p{n % 1000}"}},
    "`where`, a new range in each call": lambda n: {"where": {"stars": {"$gte": n % 997 / 10}}},
    "The same, on a field that differs in every memory": lambda n: {"where": {"n": {"$gte": n}}},
    "`since` and `until`, one month": lambda n: {"since": "2025-03-01", "until": "2025-04-01"},
}


def furnish(user, prose, memories, turns):
    async def remember_all():
        for start in range(0, memories, 500):
            await asyncio.gather(*map(remember, range(start, min(start + 500, memories))))

    def remember(n):
        metadata = {"half": n % 2, "project": f"p{n % 1000}", "stars": n % 101, "n": n}
        return user.aremember(prose(), metadata=metadata, at=f"2025-{n % 12 + 1:02}-15")

    asyncio.run(remember_all())
    for session in range(0, turns, 1000):
        said = [(("user", "assistant")[n % 2], prose()) for n in range(min(1000, turns))]
        user.add_conversation(f"s{session}", said, learn=False)


def filtering(folder, memories, turns, calls, rounds):
    with opened(folder / "large.db") as memory:
        furnish(user := UserMemory(memory, "alice"), prose := Prose(0), memories, turns)
        queries, numbers = [prose(6) for _ in range(calls)], itertools.count()

        def round_of(filters):
            def recall(query):
                user.recall(query, **filters(next(numbers)))

            return lambda: statistics.median(times(recall, queries))

        ms = interleave({name: round_of(each) for name, each in FILTERS.items()}, rounds)
    print_table(
        [f"Filter, over {memories:,} memories and {turns:,} turns", "ms", "Times as long"],
        [
            [name, f"{statistics.median(own):.2f}", ratio(own, ms["None"])]
            for name, own in ms.items()
        ],
    )


def paging(folder, few, many, calls, rounds):
    pages = {"The first 50": {}, "50 with a prefix": {"prefix": "user-1"}}
    with opened(folder / "few.db") as small, opened(folder / "many.db") as large:
        for memory, count in ((small, few), (large, many)):
            fill(memory, lambda: "A note", (f"user-{n}" for n in range(count)), 1)
        rows = []
        for name, page in pages.items():

            def round_of(memory, page=page):
                spent = times(lambda _: memory.list_users(**page, limit=50), range(calls))
                return statistics.median(spent)

            ms = interleave(
                {"few": lambda: round_of(small), "many": lambda: round_of(large)}, rounds
            )
            medians = [f"{statistics.median(each):.3f}" for each in ms.values()]
            rows.append([name, *medians, ratio(ms["many"], ms["few"])])
    print_table(
        ["`list_users`", f"Among {few:,}, ms", f"Among {many:,}, ms", "Times as long"], rows
    )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["filters", "users"])
    args = parser.parse_args()
    scale, calls, rounds = (10, 5, 1) if args.quick else (10_000, 40, 7)
    with tempfile.TemporaryDirectory() as folder:
        if args.only != "users":
            filtering(Path(folder), scale, 10 * scale, calls, rounds)
        if args.only != "filters":
            paging(Path(folder), scale // 10, 10 * scale, calls, rounds)


if __name__ == "__main__":
    main()
