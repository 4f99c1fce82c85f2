"""The bytes that threads take, beside LangGraph's SqliteSaver. Every checkpoint is kept."""

import random
import sqlite3
import string
import tempfile
import uuid
from contextlib import closing, contextmanager
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from measure import arguments, print_table

from agent_memory import AgentMemory


def text(length):
    return "".join(random.choices(string.ascii_letters + " " * 10, k=length))


class State(MessagesState):
    document: str
    summary: str


def chat(saver, also=dict):
    """The user and the reply each bring 500 bytes of text a turn."""

    def reply(_):
        return {"messages": [AIMessage(text(500))], **also()}

    return StateGraph(State).add_node(reply).add_edge(START, "reply").compile(saver)


def summarizing_chat(saver):
    return chat(saver, lambda: {"summary": text(300)})


class ToolUser(BaseChatModel):
    """A scripted model that calls a tool and then answers."""

    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        call = {"name": "look_up", "args": {}, "id": str(uuid.uuid4())}
        asked = messages[-1].type == "human"
        reply = AIMessage("", tool_calls=[call]) if asked else AIMessage(text(250))
        return ChatResult(generations=[ChatGeneration(message=reply)])


def look_up() -> str:
    """Look something up."""
    return text(250)


def agent(saver):
    return create_agent(ToolUser(), [look_up], checkpointer=saver)


@contextmanager
def ours(path):
    with AgentMemory(path, enabled_plugins=["checkpointer"]) as memory:
        yield memory.checkpointer


@contextmanager
def stock(path):
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        yield SqliteSaver(connection)


def size(saver_on, build, turns, first=None):
    """The bytes of the closed file, with its WAL if one is left."""
    random.seed(0)
    config = {"configurable": {"thread_id": str(uuid.uuid4()), "user_id": "alice"}}
    with tempfile.TemporaryDirectory() as folder:
        with saver_on(Path(folder) / "threads.db") as saver:
            graph = build(saver)
            for turn in range(turns):
                extra = first if first and turn == 0 else {}
                graph.invoke({"messages": [("user", text(500))], **extra}, config)
            assert sum(1 for _ in saver.list(config, filter={"source": "input"})) == turns
        return sum(file.stat().st_size for file in Path(folder).iterdir())


def main():
    quick = arguments(__doc__).parse_args().quick
    short, long = (2, 20) if quick else (20, 200)
    cases = [
        (f"Chat, {short} turns", chat, short, None),
        (f"Chat, {long} turns", chat, long, None),
        (f"Chat with a new summary each turn, {long} turns", summarizing_chat, long, None),
        (f"`create_agent` with a tool call each turn, {long // 2} turns", agent, long // 2, None),
        (
            f"A 200 kB value, {short * 3 // 2} turns",
            chat,
            short * 3 // 2,
            {"document": text(200_000)},
        ),
    ]
    rows = []
    for name, *case in cases:
        mine = size(ours, *case)
        theirs = size(stock, *case)
        rows.append([name, f"{theirs / 1e6:.2f}", f"{mine / 1e6:.2f}", f"1/{theirs / mine:.0f}"])
    print_table(["Thread", "`SqliteSaver`, MB", "Ours, MB", "Share"], rows)

    # An empty file's pages would flatter the short thread, so they are left out.
    empty = size(ours, chat, 0)
    rows = []
    for name, build in (("Chat", chat), ("Chat with a new summary each turn", summarizing_chat)):
        small, large = (size(ours, build, turns) - empty for turns in (long // 2, long * 5))
        rows.append([name, f"{small / 1e6:.2f}", f"{large / 1e6:.2f}", f"{large / small:.1f}"])
    print_table(
        ["Ours, less an empty file", f"{long // 2} turns, MB", f"{long * 5} turns, MB", "Times"],
        rows,
    )


if __name__ == "__main__":
    main()
