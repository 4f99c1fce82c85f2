"""Input past a limit is refused by a process that has little memory and little time."""

import sys

import pytest

from tests.support.programs import run

PROGRAM = """
import resource, sys
from langgraph.checkpoint.base import empty_checkpoint
from agent_memory import AgentMemory, LimitExceeded
from agent_memory_user import UserMemory

memory = AgentMemory(sys.argv[1])
store, saver, user = memory.store, memory.checkpointer, UserMemory(memory, "ada")
user.remember("warm up")
user.recall("warm")

huge = "word " * 20_000_000
deep = bomb = cycle = {}
for _ in range(100_000):
    deep = {"a": deep}
for _ in range(60):
    bomb = {"a": bomb, "b": bomb}
cycle = {}
cycle["a"] = cycle

def checkpoint(thread_id="t", metadata=None):
    config = {"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}}
    saver.put(config, empty_checkpoint(), metadata or {}, {})

calls = {
    "user id": lambda: UserMemory(memory, huge),
    "thread id": lambda: checkpoint(huge),
    "namespace": lambda: store.put((huge,), "k", {}),
    "key": lambda: store.put(("n",), huge, {}),
    "memory": lambda: user.remember(huge),
    "tag": lambda: user.remember("a", tags=[huge]),
    "turn": lambda: user.add_turn("s", "user", huge),
    "recall": lambda: user.recall(huge),
    "search": lambda: store.search(("n",), query=huge),
    "context": lambda: memory.context("ada", huge),
}
for name, value in {"huge": {"a": huge}, "deep": deep, "bomb": bomb, "cycle": cycle}.items():
    calls[f"{name} value"] = lambda value=value: store.put(("n",), "k", value)
    calls[f"{name} filter"] = lambda value=value: store.search(("n",), filter=value)
    calls[f"{name} metadata"] = lambda value=value: user.remember("a", metadata=value)
    calls[f"{name} preference"] = lambda value=value: user.update_preference("a", value)
    calls[f"{name} profile"] = lambda value=value: user.update_profile(context=value)

with open("/proc/self/statm") as statm:
    mapped = int(statm.read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (mapped + 300 * 2**20,) * 2)
spent = sum(resource.getrusage(resource.RUSAGE_SELF)[:2])
resource.setrlimit(resource.RLIMIT_CPU, (int(spent) + 30,) * 2)

for name, call in calls.items():
    print(name, file=sys.stderr, flush=True)
    try:
        call()
    except LimitExceeded as error:
        assert len(str(error)) < 2000 and "limit" in str(error), error
    else:
        raise AssertionError(f"The {name} was accepted.")
assert store.list_namespaces() == saver.list_threads() == user.sessions() == []
assert [entry.content for entry in user.recall()] == ["warm up"]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces a cap on memory.")
def test_input_past_every_limit_is_refused_under_caps_on_memory_and_time(db_url):
    run(PROGRAM, db_url)
