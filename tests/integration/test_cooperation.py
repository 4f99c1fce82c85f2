"""A stranger's two plugins, installed beside ours and written with public names alone."""

import pytest
from fastapi.testclient import TestClient

from agent_memory.http import ApiKeys, create_app
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, call, config
from tests.support.notebook import install

PINS = '''
from agent_memory import MemoryPlugin, Migration, hookimpl, hookspec

class Specs:
    @hookspec
    def pins_added(self, user_id, text): ...

class Plugin(MemoryPlugin):
    name, tables = "pins", ("pins",)

    @hookimpl
    def memory_hookspecs(self):
        return Specs

    @hookimpl
    def memory_migrations(self):
        return [Migration("create", "CREATE TABLE pins (user_id TEXT, thread_id TEXT, body TEXT)")]

    @hookimpl
    def memory_setup(self, db, memory):
        self.db, self.hook, self.events = db, memory.plugins.hook, []
        return self

    @hookimpl
    def memory_tools(self):
        def pin(caller, text: str) -> str:
            """Pin a text to this conversation."""
            row = caller.user_id, caller.thread_id, text
            insert = "INSERT INTO pins VALUES (?, ?, ?)"
            self.db.write(lambda tx: tx.execute(insert, row).rowcount, caller.user_id)
            return " ".join(self.hook.pins_added(user_id=caller.user_id, text=text))

        return [pin]

    @hookimpl
    def memory_routes(self, routes):
        @routes.user.get("/pins")
        def pins(user_id: str) -> list[str]:
            select = "SELECT body FROM pins WHERE user_id = ? ORDER BY body"
            return self.db.read(lambda tx: [body for (body,) in tx.execute(select, (user_id,))])

    @hookimpl
    def memory_event(self, event):
        self.events.append(event)

    @hookimpl
    def memory_thread_deleted(self, tx, thread_id):
        tx.execute("DELETE FROM pins WHERE thread_id = ?", (thread_id,))
'''

APPLAUSE = """
from agent_memory import MemoryPlugin, hookimpl

class Plugin(MemoryPlugin):
    name = "applause"

    @hookimpl
    def pins_added(self, user_id):
        return f"Well done, {user_id}."
"""


@pytest.fixture
def memory(open_memory, tmp_path, monkeypatch):
    (site := tmp_path / "site").mkdir()
    monkeypatch.syspath_prepend(site)
    install(site, "applause", APPLAUSE)
    install(site, "pins", PINS)
    return open_memory()


def test_a_stranger_adds_a_hook_a_tool_a_route_and_a_listener_and_follows_threads(
    memory, open_memory
):
    model = ScriptedModel()
    agent = agent_for(memory, model, options={"checkpointer": memory.checkpointer})
    for thread in ("monday", "tuesday", "wednesday"):
        model.replies[:] = [call("pin", text=f"pinned on {thread}"), "Done."]
        state = agent.invoke({"messages": "I live in Lyon. Pin that."}, config(thread))
        assert state["messages"][2].content == "Well done, alice."
    assert {"memory_stored", "turn_recorded"} <= {event.kind for event in memory.pins.events}

    key = ApiKeys(memory).create("alice")
    client = TestClient(create_app(memory), headers={"Authorization": f"Bearer {key}"})
    assert len(client.get("/users/alice/pins").json()) == 3
    assert client.get("/users/bob/pins").status_code == 403

    memory.pins.events.clear()
    memory.checkpointer.delete_thread("monday")
    memory.erase_thread("tuesday", user_id="bob", scrub=False)
    assert client.get("/users/alice/pins").json() == ["pinned on tuesday", "pinned on wednesday"]
    memory.erase_thread("tuesday", user_id="alice", scrub=False)
    open_memory(enabled_plugins=["checkpointer"]).checkpointer.delete_thread("wednesday")
    assert client.get("/users/alice/pins").json() == []
    assert [(e.user_id, e.id) for e in memory.pins.events if e.kind == "thread_deleted"] == [
        ("alice", "monday"),
        ("alice", "tuesday"),
    ]
