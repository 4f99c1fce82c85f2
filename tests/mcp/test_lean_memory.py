"""Which plugins `agent-memory mcp` starts, and when."""

import pytest

from agent_memory import MemoryPluginConfig, PluginDisabled, PluginNotInstalled
from agent_memory_checkpointer import Checkpointer
from agent_memory_mcp.lean_memory import LeanMemory


def enabled(memory):
    return {each["name"] for each in memory.plugins.list_plugins() if each["state"] == "enabled"}


def test_the_plugins_for_graphs_start_when_a_tool_uses_them(db_url, memory):
    with LeanMemory(MemoryPluginConfig(db_path=db_url)) as lean:
        assert enabled(memory) - enabled(lean) == {"checkpointer", "store"}
        lean.store.put(("notes",), "one", {"text": "Milk"})
        assert enabled(memory) - enabled(lean) == {"checkpointer"}
        assert list(lean.service(Checkpointer).list(None)) == []
    assert memory.store.get(("notes",), "one").value == {"text": "Milk"}


def test_the_setting_still_says_which_may_start(db_url):
    config = MemoryPluginConfig(db_path=db_url, enabled_plugins=["user_memory", "store"])
    with LeanMemory(config) as lean:
        assert enabled(lean) == {"user_memory"}
        assert lean.store.search(("notes",)) == []
        with pytest.raises(PluginDisabled):
            lean.service(Checkpointer)
    with pytest.raises(PluginNotInstalled, match="user_memroy"):
        LeanMemory(MemoryPluginConfig(db_path=db_url, enabled_plugins=["user_memroy"]))
