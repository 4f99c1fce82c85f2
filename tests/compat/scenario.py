"""An application's data, written and read with the API of the releases.

`record.py` runs both halves on a release. The tests run `read` on today's code.
"""

import dataclasses
import json
import operator
import zlib
from datetime import datetime
from typing import Annotated, TypedDict

from langchain.agents import create_agent
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.channels.transcript import TranscriptChannel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from agent_memory import AgentMemory, MemoryPlugin, hookimpl
from agent_memory_store import user_namespace
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

try:
    from agent_memory.http import ApiKeys
except ImportError:  # The release of format 1.
    from agent_memory_user.api import ApiKeys

USERS = ("alice", "小明", "ivan@example.com")
ERASED, READMITTED = "gone", "back"

DANA, COMPANY = "dana", "company:acme"
"""They have what only format 2 can hold."""

CONVERSATIONS = {
    "dana-home": (None, ["I live in Lyon.", "My boiler shows the error F28.", "I moved to Graz."]),
    "dana-hobby": (None, ["I love origami.", "Where do I live, and can I get a refund?"]),
    "dana-billing": ("billing", ["I prefer invoices.", "My customer number is Z-4471."]),
    "dana-deleted": (None, ["My landlord is called Quimby, by the way."]),
    "dana-erased": (None, ["I keep a wombat."]),
}
"""For each thread that ran through the middleware: the agent's name, and what Dana said."""

TURNS = {
    ("alice", "queue", "2025-03-03"): [
        "Kafka or RabbitMQ for the order queue?",
        "RabbitMQ is simpler at your size.",
        "ok, let's go with that",
        "RabbitMQ it is.",
    ],
    ("alice", "ferry", "2025-04-07"): ["Does the ferry to Kiel run in winter?", "It does."],
    ("小明", "旅行", "2025-05-01"): ["我们五月去成都看熊猫，住哪里好？", "住在春熙路附近最方便。"],
    ("ivan@example.com", "переезд", "2025-06-02"): [
        "Мы переехали в Казань и ищем школу для дочери.",
        "Посмотрите лицеи рядом с домом.",
    ],
}

QUERIES = {
    "alice": ["ferries in winter", "RabbitMQ", "peanut", "puppy"],
    "小明": ["熊猫", "咖啡"],
    "ivan@example.com": ["школу", "Казани", "шахматы"],
}


def users(version):
    return USERS if version == 1 else (*USERS, DANA, COMPANY)


def embed(texts):
    """A vector for each text, with no model."""
    return [[zlib.crc32(f"{n}{text}".encode()) % 201 - 100 for n in range(8)] for text in texts]


def _extend(state, batches):
    return [*state, *(message for batch in batches for message in batch)]


class _Delta(TypedDict):
    messages: Annotated[list, DeltaChannel(_extend, snapshot_frequency=4)]


class _Transcript(TypedDict):
    messages: Annotated[list, TranscriptChannel(list)]


class _Refund(TypedDict):
    steps: Annotated[list, operator.add]


def _chat(state, saver):
    def reply(state):
        number = len(state["messages"])
        return {"messages": [AIMessage(f"Answer {number}. " * 8, id=f"answer-{number}")]}

    return StateGraph(state).add_node(reply).add_edge(START, "reply").compile(saver)


def _refund(saver):
    """Stops for approval inside a subgraph, while a task beside it has finished."""

    def approve(state):
        return {"steps": [f"approved by {interrupt({'refund': 40})}"]}

    inner = StateGraph(_Refund).add_node(approve).add_edge(START, "approve").compile()
    outer = StateGraph(_Refund).add_node("review", inner)
    outer.add_node("log", lambda state: {"steps": ["logged"]})
    return outer.add_edge(START, "review").add_edge(START, "log").compile(saver)


def agent(memory, model, **options):
    middleware = [MemoryMiddleware(memory, **options)]
    return create_agent(model, checkpointer=memory.checkpointer, middleware=middleware)


def graphs(memory):
    """The graph of each thread. All are Alice's."""
    saver = memory.checkpointer
    return {
        "chat": _chat(MessagesState, saver),
        "stock-rows": _chat(MessagesState, saver),
        "delta": _chat(_Delta, saver),
        "transcript": _chat(_Transcript, saver),
        "refund": _refund(saver),
        "agent": agent(memory, ScriptedModel(replies=["Noted, no shellfish."])),
    }


def config(thread_id, user_id="alice"):
    return {"configurable": {"thread_id": thread_id, "user_id": user_id}}


def say(graph, thread_id, number):
    message = HumanMessage(f"Question {number}. " * 8, id=f"question-{number}")
    return graph.invoke({"messages": [message]}, config(thread_id))


def write(location):
    """Fill a new database. Returns its API keys by user."""
    with AgentMemory(location, checkpointer={"compact": False}) as memory:
        say(graphs(memory)["stock-rows"], "stock-rows", 0)
    with AgentMemory(location, embed=embed) as memory:
        _write_threads(memory)
        _write_items(memory.store)
        _write_users(memory)
        for user_id in (ERASED, READMITTED):
            UserMemory(memory, user_id).remember("I keep a quokka")
            memory.erase_user(user_id)
        memory.readmit_user(READMITTED)
        keys = ApiKeys(memory)
        return {"alice": keys.create("alice"), "root": keys.create("root", admin=True)}


def _write_threads(memory):
    graph = graphs(memory)
    for thread_id, turns in {"chat": 2, "delta": 3, "transcript": 2}.items():
        for number in range(turns):
            say(graph[thread_id], thread_id, number)
    graph["refund"].invoke({"steps": ["asked"]}, config("refund"))
    graph["agent"].invoke({"messages": "I'm allergic to shellfish."}, config("agent"))


def _write_items(store):
    store.put(user_namespace("alice", "notes"), "pet", {"text": "Walks two puppies", "stars": 5})
    store.put(user_namespace("alice", "notes"), "lease", {"text": "Renews"}, ttl=50_000_000)
    store.put(user_namespace("alice", "notes"), "hidden", {"text": "puppy"}, index=False)
    store.put(user_namespace("小明", "notes"), "饮料", {"text": "每天早上喝咖啡"})
    store.put(user_namespace("ivan@example.com"), "досуг", {"text": "Играет в шахматы по средам"})
    store.put(("docs",), "1", {"title": "Refunds", "meta": {"by": "Ada"}}, index=["title"])
    store.key_value(("pages",)).mset([("raw", b"\xff\x00"), ("list", [1, 2])])


def _write_users(memory):
    alice, ming, ivan = (UserMemory(memory, user_id) for user_id in USERS)
    alice.remember("I'm allergic to peanuts", importance=0.9, tags=["health"], metadata={"n": 1})
    for city, at in {"Lyon": "2021-05-01", "Porto": "2023-02-01", "Oslo": "2024-09-01"}.items():
        alice.remember(f"I live in {city}", key="home", at=at)
    alice.remember("My passport is valid", "context", expires_at="2199-01-01")
    alice.forget(alice.remember("I collect stamps"))
    alice.update_profile(name="Alice", context={"role": "chef"})
    alice.update_preference("timezone", "Europe/Oslo")
    alice.update_preference("theme", "dark")
    alice.set_summary("Opening a restaurant in spring.")
    ming.learn_from_interaction("我叫小明，我喜欢喝咖啡。")
    ivan.remember("Я живу в Казани")
    for (user_id, session_id, day), texts in TURNS.items():
        for number, text in enumerate(texts):
            speaker = ("user", "assistant")[number % 2]
            UserMemory(memory, user_id).add_turn(session_id, speaker, text, f"{day}T10:0{number}")


class _Plans(MemoryPlugin):
    name = "plans"

    @hookimpl
    def memory_context(self):
        return "The user is on the plan Gold."


def write_conversations(location):
    """Add what format 2 brought: sources, agents' scopes, shared memory and the prompts' record."""
    with AgentMemory(location, embed=embed, plugins=[_Plans]) as memory:
        dana = UserMemory(memory, DANA)
        UserMemory(memory, COMPANY).remember("A refund is possible for 30 days")
        UserMemory(memory, COMPANY).update_profile(name="Acme")
        typo = dana.remember("My cat is called Mizo")
        for thread_id, (name, texts) in CONVERSATIONS.items():
            model = ScriptedModel(replies=[f"Reply {n}." for n in range(len(texts))])
            graph = agent(memory, model, agent=name, shared=[COMPANY])
            for text in texts:
                graph.invoke({"messages": text}, config(thread_id, DANA))
        dana.update(typo, "My cat is called Miso")
        dana.forget(dana.recall("origami")[0].id)
        memory.checkpointer.delete_thread("dana-deleted")
        memory.erase_thread("dana-erased")


def read(memory, user_ids):
    """All that the API shows of the data, ready for JSON."""
    return plain(
        {
            "users": {user_id: read_user(memory, user_id) for user_id in user_ids},
            "shared items": memory.store.search(("docs",), refresh_ttl=False),
            "values": memory.store.key_value(("pages",)).mget(["raw", "list"]),
            "namespaces": memory.store.list_namespaces(),
            "keys": ApiKeys(memory).issued(),
        }
    )


def read_user(memory, user_id):
    """The part of `read` that a user's export holds."""
    user, graph = UserMemory(memory, user_id), graphs(memory)
    items = memory.store.search(user_namespace(user_id), refresh_ttl=False)
    threads = memory.checkpointer.list_threads(user_id)
    return plain(
        {
            "profile": user.get_or_create_profile(),
            "preferences": user.load_preferences(),
            "memories": user.list_memories(),
            "versions": {entry.id: user.versions(entry.id) for entry in user.list_memories()}
            if user_id == DANA
            else {},
            "homes": user.history("home"),
            "sessions": [[s, user.session_history(s.session_id)] for s in user.sessions()],
            "items": items,
            "threads": {t.thread_id: [t, _history(graph, t.thread_id, user_id)] for t in threads},
        }
    )


def _history(graphs, thread_id, user_id):
    graph = graphs.get(thread_id, graphs["agent"])
    return [
        [state.config["configurable"]["checkpoint_id"], state.values, state.next, state.interrupts]
        for state in graph.get_state_history(config(thread_id, user_id))
    ]


def search(memory, user_id):
    """For each query, the texts that it finds. It counts as access, so it comes after `read`."""
    user, store = UserMemory(memory, user_id), memory.store
    return {
        query: [
            *(entry.content for entry in user.recall(query)),
            *(turn.text for turn in user.search_history(query)),
            *(item.value["text"] for item in store.search(user_namespace(user_id), query=query)),
        ]
        for query in QUERIES[user_id]
    }


def plain(value):
    return json.loads(json.dumps(value, default=_plain))


def _plain(value):
    if isinstance(value, BaseMessage):
        return [value.type, value.id, value.content]
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, datetime):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.hex()
    return value.dict() if hasattr(value, "dict") else list(value)
