"""The bundled plugins keep the contract that a third party's must keep."""

import operator
import uuid
from typing import Annotated

import pytest
from langgraph.graph import START, StateGraph

from agent_memory.testing import PluginContract
from agent_memory_checkpointer import CheckpointerPlugin
from agent_memory_store import StorePlugin, user_namespace
from agent_memory_user import UserMemory, UserMemoryPlugin


class OnEitherEngine(PluginContract):
    @pytest.fixture
    def new_database(self, new_db_url):
        return new_db_url


class TestCheckpointer(OnEitherEngine):
    plugin = CheckpointerPlugin

    def graph(self, memory):
        builder = StateGraph(Annotated[list, operator.add])
        builder.add_node("echo", lambda said: [said[-1] * 20]).add_edge(START, "echo")
        return builder.compile(checkpointer=memory.checkpointer)

    def write(self, memory, user_id, text):
        self.write_in_thread(memory, user_id, uuid.uuid4().hex, text)

    def write_in_thread(self, memory, user_id, thread_id, text):
        config = {"configurable": {"thread_id": thread_id, "user_id": user_id}}
        self.graph(memory).invoke([text], config | {"metadata": {"title": text}})

    def read(self, memory, user_id):
        return {
            thread: list(
                memory.checkpointer.list({"configurable": {"thread_id": thread.thread_id}})
            )
            for thread in memory.checkpointer.list_threads(user_id)
        }


class TestCheckpointerWithStockRows(TestCheckpointer):
    settings = {"compact": False}


class TestStore(OnEitherEngine):
    plugin = StorePlugin

    def write(self, memory, user_id, text):
        memory.store.put(user_namespace(user_id, "notes"), uuid.uuid4().hex, {"text": text})

    def read(self, memory, user_id):
        namespace = user_namespace(user_id)
        found = memory.store.search(namespace, query="咖啡", limit=100)
        items = [item.dict() for item in memory.store.search(namespace, limit=100)]
        return items, {item.key for item in found}


class TestUserMemory(OnEitherEngine):
    plugin = UserMemoryPlugin

    def write(self, memory, user_id, text):
        user = UserMemory(memory, user_id)
        user.remember(text, tags=["drinks"], metadata={"source": text})
        user.remember(f"Lately: {text}", key="latest")
        user.add_turn("monday", "user", text)
        user.update_profile(name=text)
        user.update_preference("motto", text)
        user.set_summary(text)

    def write_in_thread(self, memory, user_id, thread_id, text):
        UserMemory(memory, user_id).add_turn(thread_id, "user", text)

    def read(self, memory, user_id):
        user = UserMemory(memory, user_id)
        return (
            user.list_memories(),
            user.history("latest"),
            user.session_history("monday"),
            {(turn.id, turn.text) for turn in user.search_history("咖啡", limit=100)},
            user.load_preferences(),
            user.summary(),
        )
