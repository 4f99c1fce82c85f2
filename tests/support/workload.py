"""An agent whose every turn writes to all three plugins, and ways to check what it left."""

import json
import sqlite3
import uuid
from contextlib import closing

from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.sqlite import SqliteSaver

from agent_memory import user_id_of
from agent_memory._memory import registry_of
from agent_memory._operations.doctor import examine
from agent_memory_store import user_namespace
from agent_memory_store.agent import ToolCacheMiddleware
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel


class NoteTaker(ScriptedModel):
    """Hands each message to the tool `note`, and then repeats the tool's answer."""

    def _generate(self, messages, *args, **kwargs):
        last = messages[-1]
        words = last.text.rpartition("</user_memory>")[2].strip()
        call = {"name": "note", "args": {"text": words}, "id": uuid.uuid4().hex}
        reply = AIMessage(last.text) if last.type == "tool" else AIMessage("", tool_calls=[call])
        return ChatResult(generations=[ChatGeneration(message=reply)])


def busy_agent(memory, during_tool=lambda: None):
    @tool
    def note(text: str, runtime: ToolRuntime) -> str:
        """Keep a note."""
        during_tool()
        user_id = user_id_of(runtime.config)
        runtime.store.put(user_namespace(user_id, "notes"), text[:60], {"text": text})
        runtime.store.update(("counters",), "notes", lambda value: {"n": value["n"] + 1}, {"n": 0})
        UserMemory(memory, user_id).remember(text)
        return f"Noted: {text}"

    middleware = [MemoryMiddleware(memory), ToolCacheMiddleware(memory, tools=["note"])]
    return create_agent(
        NoteTaker(),
        [note],
        checkpointer=memory.checkpointer,
        store=memory.store,
        middleware=middleware,
    )


def config(user_id, thread=""):
    return {"configurable": {"thread_id": f"{user_id} {thread}", "user_id": user_id}}


def say(agent, user_id, text, thread=""):
    return agent.invoke({"messages": text}, config(user_id, thread))


def said(agent, user_id, thread=""):
    messages = agent.get_state(config(user_id, thread)).values.get("messages", [])
    return [message.text for message in messages if message.type == "human"]


def assert_kept(memory, agent, user_id, texts):
    """Each of these turns is in the thread, the store, the memories and the history."""
    user, notes = UserMemory(memory, user_id), user_namespace(user_id, "notes")
    everywhere = {
        "thread": said(agent, user_id),
        "store": [item.value["text"] for item in memory.store.search(notes, limit=10**6)],
        "memories": [entry.content for entry in user.list_memories()],
        "turns": [turn.text for turn in user.session_history(f"{user_id} ")],
    }
    for place, kept in everywhere.items():
        assert set(texts) <= set(kept), f"{user_id} lost a turn from the {place}."


def assert_sound(memory):
    assert [
        finding for finding in examine(registry_of(memory)) if finding.status == "problem"
    ] == []


def exported(memory, user_id):
    return json.loads(json.dumps(memory.export_user(user_id)))


def write_with_stock_saver(path, texts_by_user):
    """A file as LangGraph's own saver leaves it, with text of deleted rows in its free pages."""
    path.touch(0o600)
    with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        saver = SqliteSaver(connection)
        agent = create_agent(ScriptedModel(), checkpointer=saver)
        for thread in ("", "deleted"):
            for user_id, texts in texts_by_user.items():
                for text in texts:
                    say(agent, user_id, text, thread)
        for user_id in texts_by_user:
            saver.delete_thread(f"{user_id} deleted")
