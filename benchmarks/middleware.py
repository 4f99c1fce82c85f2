"""The middleware's work on a model call, beside the first release's, and what a thread stores.

The first release is taken from git, and runs in a process of its own.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import ExitStack
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from measure import arguments, interleave, print_table, ratio
from user_speed import Prose, fill

from agent_memory import AgentMemory
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

RELEASE = "7fe5111"
PLUGINS = ["checkpointer", "store", "user_memory"]
QUESTION = "What did I tell you about {}?"
"""It calls for past conversations, which is the most work."""

CASES = {
    "A question about the past, opening a thread": (QUESTION, 1, 0),
    "The same, in threads of 10 messages": (QUESTION, 10, 0),
    "The same, with one tool call before the reply": (QUESTION, 10, 1),
    "A general question, in threads of 10": ("How long does an egg take to boil?", 10, 0),
    "Small talk, in threads of 10": ("Thanks, that helped!", 10, 0),
}
"""The user's message, how many a thread has, and the tool calls for each."""


def furnish(memory, prose, memories, turns):
    fill(memory, prose, ["alice"], memories)
    for session in range(turns // 20):
        said = [pair for _ in range(10) for pair in (("user", prose()), ("assistant", prose(60)))]
        day = f"2025-{session % 12 + 1:02}-{session % 28 + 1:02}"
        UserMemory(memory, "alice").add_conversation(f"old-{session}", said, at=day, learn=False)


def weather() -> str:
    """Today's weather."""
    return "Sunny"


def replies(prose, tool_calls):
    calls = ({"name": "weather", "args": {}, "id": uuid.uuid4().hex} for _ in range(tool_calls))
    return [*(AIMessage("", tool_calls=[call]) for call in calls), prose(60)]


def added_time(memory, prose, message, length, tool_calls, turns):
    """The median seconds that the middleware adds to a turn, shared among its model calls."""
    spent, model = ([], []), ScriptedModel()
    agents = [
        create_agent(model, [weather] * tool_calls, middleware=own, checkpointer=InMemorySaver())
        for own in ([], [MemoryMiddleware(memory)])
    ]
    for _ in range(turns // length):
        config = {"configurable": {"thread_id": uuid.uuid4().hex, "user_id": "alice"}}
        for _ in range(length):
            said = {"messages": message.format(prose(6))}
            for agent, own in zip(agents, spent, strict=True):
                model.replies += replies(prose, tool_calls)
                started = time.perf_counter()
                agent.invoke(said, config)
                own.append(time.perf_counter() - started)
    added = statistics.median(ours - bare for bare, ours in zip(*spent, strict=True))
    return added / (1 + tool_calls)


def serve(path, memories, turns):
    """Answers each line, which is a case and a number of turns, with a time."""
    with AgentMemory(path, enabled_plugins=PLUGINS) as memory:
        furnish(memory, prose := Prose(0), int(memories), int(turns))
        for line in sys.stdin:
            print(added_time(memory, prose, *json.loads(line)), flush=True)


def released_sources(folder):
    root = Path(__file__).parents[1]
    files = subprocess.check_output(["git", "-C", root, "archive", RELEASE, "packages"])
    subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
    return os.pathsep.join(map(str, folder.glob("packages/*/src")))


def speed(folder, memories, turns, calls, rounds):
    def start(name, past, **env):
        command = [sys.executable, __file__, "--serve", folder / name, str(memories), str(past)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return running.enter_context(subprocess.Popen(command, env=os.environ | env, **pipes))

    def round_of(process, case):
        def play():
            print(json.dumps([*case, calls]), file=process.stdin, flush=True)
            return float(process.stdout.readline()) * 1000

        return play

    rows = []
    with ExitStack() as running:
        peer = start("then.db", 0, PYTHONPATH=released_sources(folder))
        both = {"peer": peer, "ours": start("now.db", turns)}
        for name, case in CASES.items():
            contenders = {who: round_of(process, case) for who, process in both.items()}
            interleave(contenders, 1)
            ms = interleave(contenders, rounds)
            medians = [f"{statistics.median(each):.1f} ms" for each in ms.values()]
            rows.append([name, *medians, ratio(ms["ours"], ms["peer"])])
    header = f"{RELEASE}, {memories} memories", f"Ours, with {turns:,} turns too", "Times as long"
    print_table(["The middleware's work on a model call", *header], rows)


def growth(folder, memories, turns, lengths):
    sql = "SELECT SUM(LENGTH(lines) + LENGTH(turn_ids)) FROM user_additions"
    with AgentMemory(folder / "growth.db", enabled_plugins=PLUGINS) as memory:
        furnish(memory, prose := Prose(0), memories, turns)
        middleware, rows = [MemoryMiddleware(memory)], []
        agent = create_agent(ScriptedModel(), middleware=middleware, checkpointer=InMemorySaver())
        config = {"configurable": {"thread_id": "long", "user_id": "alice"}}
        for number in range(1, max(lengths) + 1):
            agent.invoke({"messages": QUESTION.format(prose(6))}, config)
            if number in lengths:
                (size,) = memory.db.read(lambda tx: tx.execute(sql).fetchone())
                rows.append([number, f"{size:,}", f"{size / number:,.0f}"])
    print_table(["Messages in a thread", "Characters of stored additions", "For each"], rows)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--serve", nargs=3, help="be one of the two processes")
    parser.add_argument("--only", choices=["speed", "growth"])
    args = parser.parse_args()
    if args.serve:
        serve(*args.serve)
        return
    sizes = (5, 40) if args.quick else (500, 10_000)
    with tempfile.TemporaryDirectory() as folder:
        if args.only != "growth":
            speed(Path(folder), *sizes, *((10, 1) if args.quick else (30, 7)))
        if args.only != "speed":
            growth(Path(folder), *sizes, (2, 4) if args.quick else (20, 100, 200))


if __name__ == "__main__":
    main()
