"""`sessions import` on a made-up export, under a cap on memory, while another process chats.

The peer is `json.load` of the same file, which only reads it. It needs Linux, for the cap.
"""

import itertools
import json
import os
import random
import resource
import statistics
import string
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import arguments, print_table

from agent_memory import AgentMemory
from agent_memory_user import UserMemory

CAP = 500_000_000
MESSAGES = 20
"""In each conversation. A user's has 2 sentences, and a reply has 16."""


def write_export(file, megabytes):
    """Returns the number of messages. Words are as unevenly common as in a language."""
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=3 + n % 6)) for n in range(50_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def node(at, number):
        sentences = (
            chance.choices(words, cum_weights=weights, k=14) for _ in range(2 + number % 2 * 14)
        )
        text = " ".join(f"{' '.join(each).capitalize()}." for each in sentences)
        message = {
            "id": f"{at}-{number}",
            "author": {"role": ("user", "assistant")[number % 2]},
            "create_time": at + number,
            "content": {"content_type": "text", "parts": [text]},
            # In real exports, most of the bytes are not the messages' text.
            "metadata": {f"field_{n}": "x" * 40 for n in range(25)},
        }
        return {"message": message, "parent": str(number - 1)}

    with file.open("w", encoding="utf-8") as out:
        for count in itertools.count(1):
            at = 1_750_000_000 - count * 3600
            mapping = {str(number): node(at, number) for number in range(MESSAGES)}
            record = {"id": str(at), "mapping": mapping, "current_node": str(MESSAGES - 1)}
            out.write(("[" if count == 1 else ",") + json.dumps(record))
            if out.tell() >= megabytes * 1_000_000:
                out.write("]")
                break
    return count * MESSAGES


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (CAP, CAP))


def run(command, meanwhile, **options):
    """Seconds of CPU, and the most memory in MB."""
    process = subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL, **options)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        meanwhile()
        time.sleep(0.5)
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    assert process.returncode == 0, command
    return ended[2].ru_utime + ended[2].ru_stime, ended[2].ru_maxrss / 1024


def measured(folder, megabytes):
    file, db = folder / "conversations.json", folder / "memory.db"
    messages, waits = write_export(file, megabytes), []
    with AgentMemory(db) as memory:

        def chat():
            bob, session, started = UserMemory(memory, "bob"), str(len(waits)), time.perf_counter()
            bob.prepare(session, [{"role": "user", "content": f"Where is ferry {session}?"}])
            bob.record_reply(session, "It is late.")
            waits.append(time.perf_counter() - started)

        chat()
        command = "-m", "agent_memory", "--db", db, "sessions", "import", file, "--user", "alice"
        seconds, most = run(command, chat, preexec_fn=cap_memory)
        assert sum(each.turn_count for each in UserMemory(memory, "alice").sessions()) == messages
    _, peers_most = run(
        ["-c", "import json, sys; json.load(open(sys.argv[1]))", file], lambda: None
    )
    return [
        *(megabytes, f"{messages:,}", f"{messages / seconds:,.0f}", f"{most:.0f}"),
        f"{most / peers_most:.2f}",
        f"{statistics.median(waits[1:]) * 1000:.0f} / {max(waits[1:]) * 1000:,.0f}",
    ]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[10, 40])
    given, rows = parser.parse_args(), []
    for megabytes in [1] if given.quick else given.megabytes:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(measured(Path(folder), megabytes))
    header = "File, MB", "Messages", "Messages per CPU second", "Memory, MB", "× `json.load`'s"
    print_table([*header, "Another user's turn, median / longest ms"], rows)


if __name__ == "__main__":
    main()
