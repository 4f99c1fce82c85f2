"""The cost of a turn beside the last release's, and that of a process's first.

The last release is taken from git, and runs in processes of its own. Both have the default budget,
which was 800 tokens and is 2,000. It also measures what a thread stores.
"""

import json
import os
import resource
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

RELEASE = "bd24c96"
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


def timed_turns(agents, model, prose, message, length, tool_calls, turns):
    """For each agent, the CPU time of each of its turns."""
    spent = [[] for _ in agents]
    for _ in range(turns // length):
        config = {"configurable": {"thread_id": uuid.uuid4().hex, "user_id": "alice"}}
        for _ in range(length):
            said = {"messages": message.format(prose(6))}
            for agent, own in zip(agents, spent, strict=True):
                model.replies += replies(prose, tool_calls)
                started = time.process_time()
                agent.invoke(said, config)
                own.append(time.process_time() - started)
    return spent


def whole_time(memory, prose, message, length, tool_calls, turns):
    """The median CPU time of a turn, with the graph's work and that of our checkpointer."""
    model, middleware = ScriptedModel(), [MemoryMiddleware(memory)]
    tools = [weather] * tool_calls
    agent = create_agent(model, tools, middleware=middleware, checkpointer=memory.checkpointer)
    [spent] = timed_turns([agent], model, prose, message, length, tool_calls, turns)
    return statistics.median(spent)


def added_time(memory, prose, message, length, tool_calls, turns):
    """The median CPU time that the middleware adds to a turn, shared among its model calls."""
    model = ScriptedModel()
    agents = [
        create_agent(model, [weather] * tool_calls, middleware=own, checkpointer=InMemorySaver())
        for own in ([], [MemoryMiddleware(memory)])
    ]
    spent = timed_turns(agents, model, prose, message, length, tool_calls, turns)
    added = statistics.median(ours - bare for bare, ours in zip(*spent, strict=True))
    return added / (1 + tool_calls)


MEASURES = {"The middleware's work on a model call": added_time, "A whole turn": whole_time}


def serve(path, memories, turns):
    """Answers each line, which is a measure, a case and a number of turns, with a time."""
    with AgentMemory(path, enabled_plugins=PLUGINS) as memory:
        furnish(memory, prose := Prose(0), int(memories), int(turns))
        for line in sys.stdin:
            measure, *case = json.loads(line)
            print(MEASURES[measure](memory, prose, *case), flush=True)


def first_prompt(path):
    """Prints the seconds of CPU and the megabytes that a large history adds to a first prompt."""

    def used():
        usage = resource.getrusage(resource.RUSAGE_SELF)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024

    with AgentMemory(path, enabled_plugins=PLUGINS) as memory:
        agent = create_agent(ScriptedModel(), middleware=[MemoryMiddleware(memory, record=False)])
        said = {"messages": QUESTION.format(Prose(0)(6))}
        before = used()
        agent.invoke(said, {"configurable": {"thread_id": uuid.uuid4().hex, "user_id": "alice"}})
        print(json.dumps([now - then for now, then in zip(used(), before, strict=True)]))


def cold_start(folder, released, turns, rounds):
    def run(name, *options):
        env = os.environ | ({"PYTHONPATH": released} if name == RELEASE else {})
        command = [sys.executable, __file__, options[0], folder / f"large-{name}.db", *options[1:]]
        return subprocess.check_output(command, env=env, input=b"")

    names = RELEASE, "Ours"
    for name in names:
        run(name, "--serve", "0", str(turns))
    found = interleave({x: lambda x=x: json.loads(run(x, "--first")) for x in names}, rounds)
    rows = []
    for at, what in enumerate(["Seconds of CPU", "Megabytes added"]):
        then, now = ([each[at] for each in found[name]] for name in names)
        medians = (f"{statistics.median(each):.2f}" for each in (then, now))
        rows.append([what, *medians, ratio(now, [max(each, 0.01) for each in then])])
    print_table([f"A process's first prompt, after {turns:,} turns", *names, "Ratio"], rows)


def released_sources(folder):
    root = Path(__file__).parents[1]
    files = subprocess.check_output(["git", "-C", root, "archive", RELEASE, "packages"])
    subprocess.run(["tar", "-x", "-C", folder], input=files, check=True)
    return os.pathsep.join(map(str, folder.glob("packages/*/src")))


def speed(folder, released, measure, memories, turns, calls, rounds):
    def start(name, **env):
        path = folder / f"{name}-{uuid.uuid4().hex}.db"
        command = [sys.executable, __file__, "--serve", path, str(memories), str(turns)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return running.enter_context(subprocess.Popen(command, env=os.environ | env, **pipes))

    def round_of(process, case):
        def play():
            print(json.dumps([measure, *case, calls]), file=process.stdin, flush=True)
            return float(process.stdout.readline()) * 1000

        return play

    rows = []
    with ExitStack() as running:
        both = {"peer": start("then", PYTHONPATH=released), "ours": start("now")}
        for name, case in CASES.items():
            contenders = {who: round_of(process, case) for who, process in both.items()}
            interleave(contenders, 1)
            ms = interleave(contenders, rounds)
            medians = [f"{statistics.median(each):.1f} ms" for each in ms.values()]
            rows.append([name, *medians, ratio(ms["ours"], ms["peer"])])
    what = f"{measure}, with {memories} memories and {turns:,} turns"
    print_table([what, RELEASE, "Ours", "Times as long"], rows)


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
    parser.add_argument("--first", help="be the process whose first prompt is measured")
    parser.add_argument("--only", choices=["speed", "start", "growth"])
    args = parser.parse_args()
    if args.serve:
        serve(*args.serve)
    elif args.first:
        first_prompt(args.first)
    else:
        with tempfile.TemporaryDirectory() as folder:
            compare(Path(folder), args.only, args.quick)


def compare(folder, only, quick):
    sizes, released = (5, 40) if quick else (500, 10_000), released_sources(folder)
    for measure in MEASURES if only in (None, "speed") else ():
        speed(folder, released, measure, *sizes, *((10, 1) if quick else (30, 5)))
    if only in (None, "start"):
        cold_start(folder, released, *((40, 1) if quick else (100_000, 3)))
    if only in (None, "growth"):
        growth(folder, *sizes, (2, 4) if quick else (20, 100, 200))


if __name__ == "__main__":
    main()
