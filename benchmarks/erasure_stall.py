"""How long another user's chat waits while a thread is erased from a large file.

The longest turn is given as a ratio to that during the same erasure with `scrub=False`.
"""

import itertools
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from checkpointer_size import text
from checkpointer_speed import chat, new_thread, timed_turn
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory


def fill(memory, path, megabytes):
    """With copies of one chat of 200 kB, which is much quicker than having them all."""
    saver, config = memory.checkpointer, new_thread("bob")
    chat(saver).invoke({"messages": [("user", text(500)) for _ in range(400)]}, config)
    for number in itertools.count():
        saver.copy_thread(config["configurable"]["thread_id"], f"copy {number}")
        if path.stat().st_size >= megabytes * 1e6:
            return


def longest_turn(memory, scrub):
    graph, erased = chat(memory.checkpointer), new_thread("alice")
    timed_turn(graph, erased)
    with ThreadPoolExecutor(1) as pool:
        erasure = pool.submit(memory.erase_thread, erased["configurable"]["thread_id"], scrub=scrub)
        seconds = [timed_turn(graph, new_thread("carol"))]
        while not erasure.done():
            seconds.append(timed_turn(graph, new_thread("carol")))
    assert erasure.result()["checkpointer"] == 1
    return max(seconds)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    options = parser.parse_args()
    megabytes, rounds = (1, 1) if options.quick else (options.megabytes, 3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.db")
        with AgentMemory(path, enabled_plugins=["checkpointer"]) as memory:
            fill(memory, path, megabytes)
            ways = {"scrub": True, "no scrub": False}
            seconds = interleave(
                {n: partial(longest_turn, memory, s) for n, s in ways.items()}, rounds
            )
    medians = [f"{statistics.median(each):.2f} s" for each in seconds.values()]
    print_table(
        ["File", "Longest turn", "With `scrub=False`", "Times as long"],
        [[f"{megabytes:,} MB", *medians, ratio(*seconds.values())]],
    )


if __name__ == "__main__":
    main()
