"""A database like a real one: 400 users, 70 threads, and a conversation of 400 messages."""

import asyncio
import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.messages import RemoveMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph

from agent_memory_store import user_namespace
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.checkpointer.graphs import DeltaState, chat
from tests.support.agents import agent_for, call, config

USERS, THREADS = 400, 70
NAMES = {"u1": "María García", "u2": "Émile Zola", "u3": "Иван Петров"}
QUESTION = "What do you think I should do about it?"
PHRASE = "green folder on the top shelf"
REPLY = """## Steps

1. Run **this** first
2. Then `make`

```sh
echo "<b>done</b>"
```

| Host | Port |
|:-|-:|
| db | 5432 |

![chart](http://127.0.0.1:1/chart.png) [the manual](https://docs.example/a)
<script>console.error(1)</script>
"""


@tool
def send_email(to: str, subject: str) -> str:
    """Send an e-mail."""
    return "Sent."


def talk(memory, user, thread, *messages, replies=(), **settings):
    """A real agent's conversation. Returns its model, which has every request."""
    model = ScriptedModel(replies=list(replies))
    options = {"checkpointer": memory.checkpointer, "tools": [send_email]}
    agent = agent_for(memory, model, options=options, **settings)
    for message in messages:
        agent.invoke({"messages": message}, config(thread, user))
    return model


def fill(memory, exchanges=200):
    """Returns the requests of Nora's long conversation."""
    _stopped_threads(memory)
    with ThreadPoolExecutor() as other:  # Playwright keeps a loop running in this thread.
        other.submit(asyncio.run, _everyone(memory)).result()
    _other_kinds(memory)
    return _long_conversation(memory, exchanges)


def _stopped_threads(memory):
    """They are the oldest, so none is on the first page."""
    asking = [HumanInTheLoopMiddleware({"send_email": True})]
    for n in range(3):
        mail = call("send_email", to=f"boss{n}@example.com", subject="Kündigung")
        talk(
            memory, f"user-{n:03}", f"approval-{n}", "Write to them.", replies=[mail], after=asking
        )

    def charge(state):
        raise ValueError("The card was declined")

    graph = StateGraph(MessagesState).add_node(charge).add_edge(START, "charge")
    for n in range(2):
        with contextlib.suppress(ValueError):
            graph.compile(memory.checkpointer).invoke(
                {"messages": "Pay"}, config(f"payment-{n}", f"user-{n:03}")
            )
    graph = StateGraph(MessagesState).add_node("ship", lambda _: {}).add_edge(START, "ship")
    graph = graph.compile(memory.checkpointer, interrupt_before=["ship"])
    graph.invoke({"messages": "Send it"}, config("parcel", "user-000"))


async def _everyone(memory):
    graph = StateGraph(MessagesState).add_node("chat", lambda _: {}).add_edge(START, "chat")
    graph = graph.compile(memory.checkpointer)

    async def add(n):
        user = UserMemory(memory, f"user-{n:03}")
        await user.aupdate_profile(f"Person {n}")
        await memory.store.aput(user_namespace(user.user_id), f"order-{n}", {"item": "A lamp"})
        if n < THREADS:
            thread, said = str(uuid.UUID(int=n)), [{"role": "user", "content": f"Ticket {n}\nHelp"}]
            await user.aadd_conversation(thread, said, learn=False)
            await graph.aupdate_state(config(thread, user.user_id), {"messages": said}, "chat")

    await asyncio.gather(*map(add, range(USERS)))
    for user_id, name in NAMES.items():
        await UserMemory(memory, user_id).aupdate_profile(name)
    await memory.store.aput(user_namespace("ada@example.com"), "Invoice-77", {"total": 12})


def _other_kinds(memory):
    graph = chat(memory.checkpointer, DeltaState)
    graph.invoke(
        {"messages": [{"role": "user", "content": "Hi", "id": "m1"}]}, config("delta", "dee")
    )
    graph.update_state(config("delta", "dee"), {"messages": [RemoveMessage("m1")]})
    talk(memory, "dee", "deploy", "How do I deploy?", replies=[REPLY])


def _long_conversation(memory, exchanges):
    """Of 200 exchanges, the 61st calls `recall`, and the 151st has only common words."""
    nora = UserMemory(memory, "nora")
    nora.update_profile("Nora")
    nora.remember("I am allergic to peanuts")
    nora.remember("Our database is PostgreSQL 16")
    nora.remember("I take an espresso every morning")
    UserMemory(memory, "nora", agent="billing").remember("Pays by invoice")
    UserMemory(memory, "acme").remember("The office closes at six")
    nora.add_turn("old", "user", "We chose RabbitMQ for the queue.", at="2025-02-01")
    buried = "The shelf is fine. " * 150 + f"The contract is in the {PHRASE}. " + "Bye now. " * 300
    nora.add_turn("older", "user", buried, at="2025-01-01")

    said = [f"Note {n}: the top folder, a green shelf, a green folder." for n in range(exchanges)]
    replies = ["Noted."] * exchanges
    said[exchanges * 3 // 4] = QUESTION
    recalling = exchanges * 3 // 10
    said[recalling] = "Look up our queue."
    replies.insert(recalling, call("recall", query="queue"))
    return talk(memory, "nora", "long", *said, replies=replies, shared=["acme"]).prompts
