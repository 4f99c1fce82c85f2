"""Real graphs for the checkpointer's tests, and ways to compare what they leave behind."""

import dataclasses
import functools
import json
import operator
import random
import re
import string
from typing import Annotated, Any, TypedDict

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.graph import END, START, MessagesState, StateGraph, add_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite, Send, interrupt


@functools.cache
def text(seed, length=500):
    return "".join(random.Random(seed).choices(string.ascii_letters + "   ", k=length))


def on(thread_id, user_id=None, **more):
    user = {} if user_id is None else {"user_id": user_id}
    return {"configurable": {"thread_id": thread_id, **user, **more}}


def extend(value, updates):
    return [*value, *(item for update in updates for item in update)]


class DeltaState(TypedDict):
    messages: Annotated[list, DeltaChannel(extend, snapshot_frequency=7)]


class TranscriptState(TypedDict):
    messages: Annotated[list, TranscriptChannel(list)]


def chat(saver, state=MessagesState):
    def reply(state):
        return {"messages": [AIMessage(f"You said: {state['messages'][-1].content}")]}

    builder = StateGraph(state).add_node("reply", reply, input_schema=state)
    return builder.add_edge(START, "reply").compile(saver)


def say(graph, config, *texts, **options):
    for content in texts:
        result = graph.invoke({"messages": [HumanMessage(content)]}, config, **options)
    return contents(result)


def contents(values):
    return [message.content for message in values.get("messages", [])]


def dialogue(*texts):
    return [line for said in texts for line in (said, f"You said: {said}")]


def approval(saver, act=lambda: None):
    """A graph that stops for an answer inside a subgraph, then acts."""

    def ask(state):
        answer = interrupt("Go ahead?")
        act()
        return {"messages": [AIMessage(f"Answer: {answer}")]}

    inner = StateGraph(MessagesState).add_node("ask", ask).add_edge(START, "ask").compile()
    return (
        StateGraph(MessagesState).add_node("inner", inner).add_edge(START, "inner").compile(saver)
    )


@dataclasses.dataclass
class Ticket:
    title: str
    seen: set


def merge_in_place(files, changes):
    files.update(changes)
    return files


class Workbench(TypedDict, total=False):
    order: tuple
    messages: Annotated[list, add_messages]
    plain: Annotated[list, operator.add]
    files: Annotated[dict, merge_in_place]
    journal: Annotated[list, DeltaChannel(extend, snapshot_frequency=4)]
    transcript: Annotated[list, TranscriptChannel(list)]
    anything: Any


def _anything(rng, seed):
    return rng.choice(
        [
            None,
            True,
            1,
            1.0,
            [],
            {},
            text(seed).encode(),
            text(seed % 3, 3000),
            "咖啡" * 200,
            list(range(rng.randrange(900))),
            {1: text(seed), 2: [True, 1, 1.0]},
            {f"key {n}": text(n, rng.choice([5, 300])) for n in range(rng.choice([3, 20, 70]))},
            {"a": {"b": {"c": [text(n) for n in range(3)]}}, "pair": (1, text(seed))},
            [Ticket(text(n), {n}) for n in range(3)],
            [text(0)] * 40,
            [0, 5],
        ]
    )


def _work(state):
    action, seed = state["order"]
    rng, messages = random.Random(seed), state["messages"]
    new = AIMessage(text(seed, rng.choice([3, 500])), id=f"m{seed}")
    victim = rng.choice(messages) if messages else None
    if action == "edit" and victim:
        return {"messages": [victim.model_copy(update={"content": text(seed)})]}
    if action == "mutate" and victim:
        victim.content += "!"
        victim.additional_kwargs.setdefault("flags", []).append(rng.choice([1, True, 1.0]))
        return {"messages": [new]}
    if action == "remove" and victim:
        return {"messages": [RemoveMessage(victim.id)]}
    if action == "trim":
        return {"messages": Overwrite(messages[-2:])}
    if action == "reorder":
        shuffled = rng.sample(messages, len(messages))
        return {"messages": [RemoveMessage(REMOVE_ALL_MESSAGES), *shuffled]}
    if action == "tool":
        result = ToolMessage(text(seed), tool_call_id="c", id=f"t{seed}", artifact=Ticket("t", {1}))
        return {"messages": [result]}
    if action == "plain":
        same = HumanMessage(text(1))
        same.id = None
        return {"plain": [same, {"role": "user", "content": text(seed, rng.choice([5, 300]))}]}
    if action == "files":
        return {"files": {f"file{rng.randrange(60)}": text(seed + n) for n in range(9)}}
    if action == "anything":
        return {"anything": _anything(rng, seed)}
    if action == "rewrite" and state["transcript"]:
        return {"transcript": [AIMessage(text(seed), id=rng.choice(state["transcript"]).id)]}
    if action == "ask":
        return {"journal": [interrupt({"question": text(seed)})]}
    return {"messages": [new], "journal": [text(seed, 200)], "transcript": [new]}


ACTIONS = (
    *("say", "say", "edit", "mutate", "remove", "trim", "reorder", "tool", "plain", "files"),
    *("anything", "anything", "rewrite", "ask", "send", "subgraph", "subgraph_ask"),
)


def workbench(saver):
    """Does to its state whatever `order` says: one of `ACTIONS`, and a seed."""

    def route(state):
        action, seed = state["order"]
        if action == "send":
            return [Send("part", {"n": seed + n, "state": dict(state)}) for n in range(3)]
        return "inner" if action.startswith("subgraph") else END

    def part(task):
        return {"journal": [f"{task['n']} saw {len(task['state']['messages'])}"]}

    class Inner(MessagesState):
        order: tuple

    def nested(state):
        action, seed = state["order"]
        said = interrupt("inner?") if action == "subgraph_ask" else text(seed + 1)
        return {"messages": [AIMessage(said, id=f"inner{seed}")]}

    inner = StateGraph(Inner).add_node("nested", nested).add_edge(START, "nested").compile()
    builder = StateGraph(Workbench).add_node("work", _work).add_node("part", part)
    builder.add_node("inner", inner).add_edge(START, "work").add_conditional_edges("work", route)
    return builder.compile(saver)


_RANDOM = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32}\b")


def canonical(value):
    """Text that tells `1` from `True`, with random ids numbered in order of appearance."""
    numbers = {}
    return _RANDOM.sub(lambda id_: str(numbers.setdefault(id_[0], len(numbers))), repr(value))


def view(snapshot):
    return (
        sorted(snapshot.values.items()),
        snapshot.next,
        json.dumps(snapshot.metadata, sort_keys=True),
        [(task.name, task.path, task.interrupts, task.result) for task in snapshot.tasks],
        snapshot.config["configurable"].get("checkpoint_id"),
        snapshot.parent_config and snapshot.parent_config["configurable"]["checkpoint_id"],
    )


def history(graph, config):
    return [view(snapshot) for snapshot in graph.get_state_history(config)]


def put(saver, config, metadata=None, **values):
    """Store a checkpoint with these channel values, as the child of the one in `config`."""
    versions = dict.fromkeys(values, 1)
    checkpoint = empty_checkpoint() | {"channel_values": values, "channel_versions": versions}
    config = {"configurable": {"checkpoint_ns": "", **config["configurable"]}}
    return saver.put(config, checkpoint, metadata or {}, versions)


def stored(memory):
    """The bytes of every value in the checkpointer's tables."""

    def cells(tx):
        tables = memory.plugins.get("checkpointer").tables
        rows = [row for table in tables for row in tx.execute(f"SELECT * FROM {table}")]
        return b"".join(c if isinstance(c, bytes) else str(c).encode() for r in rows for c in r)

    return memory.db.read(cells)


def copies(memory, needle):
    return stored(memory).count(needle.encode())
