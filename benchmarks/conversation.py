"""A whole conversation through the agent, one thread per session, then a search by a new process.

The data is one JSON line per user:
{"user", "memories": [{"id", "text", "session", "speaker"}], "questions": [{"q", "evidence"}]}
The first speaker is the user, and a scripted model gives the other's lines. The peer is the same
agent on LangGraph's SQLite saver, which keeps the threads and nothing else.
"""

import itertools
import json
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from langchain.agents import create_agent
from langgraph.checkpoint.sqlite import SqliteSaver
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

USER = "user"
OURS, SAVER, STOCK = "Our saver and `MemoryMiddleware`", "Our saver alone", "`SqliteSaver` alone"


def exchanges(turns):
    """`(session, the user's lines, the reply)` for each run of the agent, with no line left out."""
    user = turns[0]["speaker"]
    for session, lines in itertools.groupby(turns, lambda turn: turn["session"]):
        said = []
        for by_user, run in itertools.groupby(lines, lambda turn: turn["speaker"] == user):
            texts = [turn["text"] for turn in run]
            if by_user:
                said = texts
            else:
                # An agent speaks only when spoken to.
                yield session, said or ["Hello."], "\n".join(texts)
                said = []
        if said:
            yield session, said, "Goodbye."


def converse(script, checkpointer, middleware=()):
    """Seconds for the whole script."""
    model = ScriptedModel(replies=[reply for _, _, reply in script])
    agent = create_agent(model, checkpointer=checkpointer, middleware=middleware)
    started = time.perf_counter()
    for session, said, _ in script:
        config = {"configurable": {"thread_id": session, "user_id": USER}}
        agent.invoke({"messages": said}, config)
    return time.perf_counter() - started


def search(path, turns, questions):
    """In a new process: how much of the conversation can be found again."""

    def holds(found, turn):
        return any(turn["text"].strip() in each.text for each in found)

    by_id = {turn["id"]: turn for turn in turns}
    with AgentMemory(path) as memory:
        user = UserMemory(memory, USER)
        kept = sum(holds(user.session_history(turn["session"]), turn) for turn in turns)
        # A question is left out of the search for itself, so each is asked in one word more.
        found = sum(holds(user.search_history(f"{turn['text']} too"), turn) for turn in turns)
        recalls = []
        for question in questions:
            if evidence := [by_id[each] for each in question["evidence"] if each in by_id]:
                best = user.search_history(question["q"])
                recalls.append(statistics.mean(holds(best, turn) for turn in evidence))
        return [
            ("Turns in their session's history", f"{kept} of {len(turns)}"),
            ("Turns that `search_history` finds by their words", f"{found} of {len(turns)}"),
            (f"Recall@10 on {len(recalls)} questions", f"{statistics.mean(recalls or [0]):.3f}"),
            ("Memories learned", len(user.recall(limit=1000))),
        ]


def main():
    parser = arguments(__doc__)
    parser.add_argument("data", type=Path, help="conversations, as JSON lines")
    parser.add_argument("--line", type=int, default=1, help="which conversation (default: 1)")
    options = parser.parse_args()
    record = json.loads(options.data.read_text("utf-8-sig").split("\n")[options.line - 1])
    turns = record["memories"][: 20 if options.quick else None]
    script = list(exchanges(turns))

    with tempfile.TemporaryDirectory() as folder:
        files, numbers = {}, itertools.count()

        def run(name):
            path = files[name] = Path(folder) / f"{next(numbers)}.db"
            if name == STOCK:
                with SqliteSaver.from_conn_string(str(path)) as saver:
                    return converse(script, saver)
            with AgentMemory(path) as memory:
                middleware = [MemoryMiddleware(memory)] if name == OURS else []
                return converse(script, memory.checkpointer, middleware)

        contenders = {name: lambda name=name: run(name) for name in (OURS, SAVER, STOCK)}
        seconds = interleave(contenders, rounds=1 if options.quick else 3)
        sessions = len({session for session, _, _ in script})
        print(f"{len(turns)} turns in {sessions} threads, as {len(script)} runs of the agent.\n")
        print_table(
            ["Agent", "Seconds", "Time against `SqliteSaver`", "File, MB"],
            [
                (
                    name,
                    f"{statistics.median(seconds[name]):.2f}",
                    ratio(seconds[name], seconds[STOCK]),
                    f"{files[name].stat().st_size / 1e6:.2f}",
                )
                for name in contenders
            ],
        )
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            rows = fresh.submit(search, files[OURS], turns, record["questions"]).result()
        print_table(["In a new process", ""], rows)


if __name__ == "__main__":
    main()
