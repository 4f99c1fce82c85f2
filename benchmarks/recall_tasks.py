"""Whether an agent is sent what it did before: the call that worked, and the user's correction.

Each of three users has the tasks of one kind of agent in a file of `tasks`, among generated ones:
2,000 other calls in all. Each later task is then asked in a new thread, through the middleware.
"""

import json
import random
import statistics
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from measure import arguments, print_table
from recall import GREETING, Agent
from recall_data import embedder, fed, holds

from agent_memory_user import UserMemory

ASIDE = Path(__file__).with_name("tasks") / "aside.json"
TOOLS = {"sql": "run_sql", "coding": "shell", "support": "helpdesk"}
OTHER_TASKS = {
    "sql": (
        [
            ("how many {a} do we have per {b}?", "SELECT {b}, COUNT(*) FROM {a} GROUP BY 1"),
            ("show the latest {n} {a}", "SELECT * FROM {a} ORDER BY id DESC LIMIT {n}"),
            ("which {a} have no {b}", "SELECT id FROM {a} WHERE {b} IS NULL"),
            ("top {b} among {a} last month", "SELECT {b} FROM {a} GROUP BY 1 ORDER BY COUNT(*)"),
            ("look up number {n} in {a}, I need its {b}", "SELECT {b} FROM {a} WHERE id = {n}"),
        ],
        "orders customers suppliers reviews payments coupons products sessions shipments leads",
        "country status channel category owner currency language source region rating",
    ),
    "coding": (
        [
            ("where is {b} used in the {a} code?", "grep -rn {b} src/{a}"),
            ("open the {b} file of {a}", "cat src/{a}/{b}.py"),
            ("who last changed {b} in {a}", "git log -{n} -- src/{a}/{b}.py"),
            ("show what I changed in {a}, mainly the {b}", "git diff src/{a}/{b}.py"),
            ("check how long the {a} {b} module is", "wc -l src/{a}/{b}.py"),
        ],
        "cart billing search api frontend worker accounts reports server database",
        "config models views client schema errors cache routes labels tests",
    ),
    "support": (
        [
            ("what is the {b} of {a} {n}?", "get_{a} id={n} field={b}"),
            ("add a note to {a} {n} about the {b}", "add_note {a}={n} topic={b}"),
            ("customer asks about the {b} on their {a}", "search_{a} about={b}"),
            ("tag {a} {n}, the {b} looks wrong", "tag {a}={n} label=check_{b}"),
            ("send them the help page on {a} {b}", "send_article slug={a}-{b}"),
        ],
        "order ticket account invoice subscription parcel payment plan user company",
        "status history address owner date total email language priority currency",
    ),
}
ERRORS = ["timed out", "connection reset", "not found", "invalid argument"]


def calling(agent, command, error=None):
    id_, status = uuid.uuid4().hex, "error" if error else "success"
    call = {"name": TOOLS[agent], "args": {"command": command}, "id": id_}
    return [
        AIMessage("", tool_calls=[call]),
        ToolMessage(error or "ok", tool_call_id=id_, status=status),
    ]


def messages_of(task):
    agent, messages = task["agent"], [HumanMessage(task["request"])]
    if "failed" in task:
        messages += calling(agent, task["failed"], task["error"])
    messages += [*calling(agent, task["worked"]), AIMessage("Here is the result.")]
    if "correction" in task:
        again = calling(agent, task["corrected"]) if "corrected" in task else []
        messages += [HumanMessage(task["correction"]), *again, AIMessage("Understood.")]
    return messages


def other_task(agent, rng):
    forms, *words = OTHER_TASKS[agent]
    a, b = (rng.choice(each.split()) for each in words)
    n = rng.randrange(2, 900)
    request, command = (each.format(a=a, b=b, n=n) for each in rng.choice(forms))
    task = {"agent": agent, "request": request, "worked": command}
    return task | ({"failed": command, "error": rng.choice(ERRORS)} if rng.random() < 0.1 else {})


def feed(memory, agent, ours, calls, rng):
    """Conversations of three tasks. Each of ours is at some place in one of them."""
    others = []
    while calls > 0:
        others.append(other_task(agent, rng))
        calls -= 1 + ("failed" in others[-1])
    tasks = others + ours
    rng.shuffle(tasks)
    for first in range(0, len(tasks), 3):
        messages = [each for task in tasks[first : first + 3] for each in messages_of(task)]
        at = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=8 * first)
        UserMemory(memory, agent).add_conversation(f"t{first}", messages, at=at)


def is_sent(task, request):
    needed = [task.get("corrected", task["worked"]), task.get("correction", "")]
    return all(holds(request, each) for each in needed)


def figures(agent, tasks):
    first = [agent.request(task["agent"], task["later"]) for task in tasks]
    later = [agent.request(task["agent"], task["later"], [GREETING]) for task in tasks]
    failed = [(task, sent) for task, sent in zip(tasks, first, strict=True) if "error" in task]
    shares = (
        list(map(is_sent, tasks, first)),
        [holds(sent, task["error"]) for task, sent in failed],
        list(map(is_sent, tasks, later)),
    )
    return [len(tasks), *(f"{statistics.mean(each):.0%}" for each in shares)]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--embed", help='an `embed` setting, such as "local"')
    parser.add_argument("--cache", help="a file that keeps vectors from run to run")
    parser.add_argument("--tasks", type=Path, default=ASIDE)
    args = parser.parse_args()
    tasks = json.loads(args.tasks.read_bytes())["tasks"]
    by_kind = {kind: [each for each in tasks if each["agent"] == kind] for kind in TOOLS}
    with embedder(args.embed, args.cache) as embed, fed([], embed) as memory:
        rng = random.Random(0)
        for kind in TOOLS:
            feed(memory, kind, by_kind[kind], (30 if args.quick else 2000) / len(TOOLS), rng)
        agent = Agent(memory, 2000)
        rows = [[kind, *figures(agent, own)] for kind, own in by_kind.items()]
        print_table(
            ["Agent", "Tasks", "Call and correction", "The error", "Both, after a greeting"],
            [*rows, ["all", *figures(agent, tasks)]],
        )


if __name__ == "__main__":
    main()
