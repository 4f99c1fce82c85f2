"""The public calls through Python, HTTP, MCP and the command, on a small and a large database.

Each is given as a ratio to the same call on the small database, and to the least that its interface
can cost: a bare committed insert, `/health`, a list of tools, or `--version`.
"""

import itertools
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from fastapi.testclient import TestClient
from langgraph.graph import START, MessagesState, StateGraph
from mcp import Client, StdioServerParameters
from measure import arguments, interleave, print_table, ratio
from user_speed import Prose, fill

from agent_memory import AgentMemory
from agent_memory.http import ApiKeys, create_app
from agent_memory_user import UserMemory

FLOOR = "the least"


class Database:
    """Alice has `size` turns, and a tenth as many memories, items, threads and other users."""

    def __init__(self, path, size, closing_later):
        self.path, self.later, self.prose = str(path), closing_later, Prose(7)
        self.memory = memory = closing_later.enter_context(AgentMemory(path))
        self.alice, self.numbers = UserMemory(memory, "alice"), itertools.count()
        graph = StateGraph(MessagesState).add_node("answer", lambda _: {"messages": ("ai", "OK")})
        self.graph = graph.add_edge(START, "answer").compile(memory.checkpointer)
        fill(memory, self.prose, ["alice"], size // 10)
        fill(memory, self.prose, [f"user-{n}" for n in range(size // 10)], 1)
        for number in range(size // 20):
            self.alice.add_conversation(f"old-{number}", self.messages(10), learn=False)
        for number in range(size // 10):
            memory.store.put(("users", "alice"), str(number), {"text": self.prose()})
            self.chat(f"thread-{number}")

    def new(self):
        return f"new-{next(self.numbers)}"

    def messages(self, exchanges=1):
        roles = (("user", 14), ("assistant", 60)) * exchanges
        return [{"role": role, "content": self.prose(words)} for role, words in roles]

    def chat(self, thread):
        config = {"configurable": {"thread_id": thread, "user_id": "alice"}}
        self.graph.invoke({"messages": self.prose()}, config)
        return thread

    def fact(self):
        return self.alice.remember(self.prose())

    def turn(self):
        return self.alice.add_turn(self.new(), "user", self.prose())

    def stranger(self):
        UserMemory(self.memory, user_id := self.new()).remember(self.prose())
        return user_id

    def asked(self):
        self.alice.prepare(session := self.new(), self.prose())
        return session


# Each of these gives, by name, a function that sets a call up and returns it, ready to be timed.


def python(db):
    memory, alice, prose, saver = db.memory, db.alice, db.prose, db.memory.checkpointer
    bare = db.later.enter_context(closing(sqlite3.connect(f"{db.path}.bare", isolation_level=None)))
    bare.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE t (x)")
    items, thread = ("users", "alice"), {"configurable": {"thread_id": "thread-0"}}
    return {
        FLOOR: lambda: partial(bare.execute, "INSERT INTO t VALUES (?)", [prose()]),
        "remember": lambda: partial(alice.remember, prose()),
        "recall": lambda: partial(alice.recall, prose(5)),
        "list_memories": lambda: partial(alice.list_memories, limit=50),
        "get": lambda: partial(alice.get, db.fact()),
        "versions": lambda: partial(alice.versions, db.fact()),
        "update": lambda: partial(alice.update, db.fact(), prose()),
        "forget a memory": lambda: partial(alice.forget, db.fact()),
        "forget a turn": lambda: partial(alice.forget, db.turn()),
        "add_turn": lambda: db.turn,
        "add_conversation": lambda: partial(alice.add_conversation, db.new(), db.messages()),
        "prepare": lambda: partial(alice.prepare, db.new(), prose()),
        "record_reply": lambda: partial(alice.record_reply, db.asked(), prose(60)),
        "call_tool": lambda: partial(alice.call_tool, "recall", {"query": prose(5)}),
        "sessions": lambda: partial(alice.sessions, limit=50),
        "session_history": lambda: partial(alice.session_history, "old-0"),
        "search_history": lambda: partial(alice.search_history, prose(5)),
        "learn_from_interaction": lambda: partial(alice.learn_from_interaction, "I love jazz."),
        "update_profile": lambda: partial(alice.update_profile, db.new()),
        "update_preference": lambda: partial(alice.update_preference, "theme", db.new()),
        "summary": lambda: alice.summary,
        "proposals": lambda: alice.proposals,
        "clear another user": lambda: UserMemory(memory, db.stranger()).clear,
        "context": lambda: partial(memory.context, "alice", prose(5)),
        "list_users": lambda: partial(memory.list_users, limit=50),
        "health": lambda: memory.health,
        "export another user": lambda: partial(memory.export_user, db.stranger()),
        "erase another user": lambda: partial(memory.erase_user, db.stranger()),
        "erase_thread": lambda: partial(memory.erase_thread, db.chat(db.asked())),
        "store.put": lambda: partial(memory.store.put, items, db.new(), {"text": prose()}),
        "store.get": lambda: partial(memory.store.get, items, "0"),
        "store.search": lambda: partial(memory.store.search, items, query=prose(5)),
        "a turn of a graph": lambda: partial(db.chat, db.new()),
        "get_tuple": lambda: partial(saver.get_tuple, thread),
        "list_threads": lambda: partial(saver.list_threads, limit=50),
        "delete_thread": lambda: partial(saver.delete_thread, db.chat(db.asked())),
    }


def http(db):
    key, prose = ApiKeys(db.memory).create("alice"), db.prose
    client = TestClient(create_app(db.memory), headers={"Authorization": f"Bearer {key}"})
    db.later.enter_context(client)

    def route(method, tail, **body):
        url = f"/users/alice/{tail}"
        return lambda: client.request(method, url, json=body or None).raise_for_status()

    return {
        FLOOR: lambda: partial(client.get, "/health"),
        "remember": lambda: route("POST", "memory", content=prose()),
        "list memories": lambda: route("GET", "memory"),
        "recall": lambda: route("POST", "memory/search", query=prose(5)),
        "update": lambda: route("PATCH", f"memory/{db.fact()}", content=prose()),
        "forget": lambda: route("DELETE", f"memory/{db.fact()}"),
        "sessions": lambda: route("GET", "sessions"),
        "add_conversation": lambda: route("POST", f"sessions/{db.new()}", messages=db.messages()),
        "prepare": lambda: route(
            "POST", f"sessions/{db.new()}/prepare", messages=db.messages()[:1]
        ),
        "reply": lambda: route("POST", f"sessions/{db.asked()}/reply", message=prose(60)),
        "search turns": lambda: route("POST", "turns/search", query=prose(5)),
        "tools": lambda: route("GET", "tools"),
        "context": lambda: route("GET", f"context?query={prose(5)}"),
        "summary": lambda: route("GET", "summary"),
    }


def mcp(db):
    command = ["-m", "agent_memory", "--db", db.path, "mcp", "--user", "alice"]
    portal = db.later.enter_context(start_blocking_portal())
    server = Client(StdioServerParameters(command=sys.executable, args=command))
    client, prose = db.later.enter_context(portal.wrap_async_context_manager(server)), db.prose

    def tool(name, **given):
        def call():
            assert not portal.call(client.call_tool, name, given).is_error

        return call

    return {
        FLOOR: lambda: partial(portal.call, client.list_tools),
        "context": lambda: tool("context", message=prose(5)),
        "recall": lambda: tool("recall", query=prose(5)),
        "remember": lambda: tool("remember", content=prose()),
        "correct": lambda: tool("correct", memory_id=db.fact(), content=prose()),
        "forget": lambda: tool("forget", memory_id=db.fact()),
    }


def command(db):
    def run(*words):
        line = [sys.executable, "-m", "agent_memory", "--db", db.path, *words]
        return partial(subprocess.run, line, check=True, capture_output=True)

    hers, prose = ("--user", "alice"), db.prose
    return {
        FLOOR: lambda: run("--version"),
        "memories add": lambda: run("memories", "add", prose(), *hers),
        "memories search": lambda: run("memories", "search", prose(5), *hers),
        "memories forget": lambda: run("memories", "forget", db.fact(), "--yes", *hers),
        "sessions search": lambda: run("sessions", "search", prose(5), *hers),
        "threads list": lambda: run("threads", "list"),
        "export-user": lambda: run("export-user", "alice"),
        "doctor": lambda: run("doctor"),
    }


def milliseconds(set_up):
    call = set_up()
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1000


def measured(interface, small, large, rounds):
    few, many, rows = interface(small), interface(large), []
    for name in list(many)[1:]:
        calls = {"small": few[name], "large": many[name], FLOOR: many[FLOOR]}
        timed = {key: partial(milliseconds, set_up) for key, set_up in calls.items()}
        interleave(timed, 1)
        ms = interleave(timed, rounds)
        times = (f"{statistics.median(ms[key]):,.1f} ms" for key in ("small", "large"))
        growth, weight = (ratio(ms["large"], ms[key]) for key in ("small", FLOOR))
        rows.append([interface.__name__, name, *times, growth, weight])
    return rows


def main():
    sizes, rounds = ((20, 40), 1) if arguments(__doc__).parse_args().quick else ((100, 20_000), 7)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as later:
        both = [Database(Path(folder, f"{size}.db"), size, later) for size in sizes]
        rows = [row for each in (python, http, mcp) for row in measured(each, *both, rounds)]
        rows += measured(command, *both, min(rounds, 3))
    header = ["Through", "Call", "Small", "Large", "Large to small", f"Large to {FLOOR}"]
    print_table(header, sorted(rows, key=lambda row: -row[4].median))


if __name__ == "__main__":
    main()
