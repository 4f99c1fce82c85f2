"""What must hold with no plugin installed."""

from importlib.util import find_spec

import pytest

from agent_memory import PluginNotInstalled


@pytest.mark.parametrize("library", ["langgraph", "langchain_core", "fastapi", "psycopg"])
def test_no_plugins_library_is_installed(library):
    assert find_spec(library) is None


@pytest.mark.parametrize(
    ("name", "extra"),
    [("store", "store"), ("checkpointer", "checkpointer"), ("user_memory", "user")],
)
def test_a_missing_plugin_names_the_command_that_installs_it(memory, name, extra):
    with pytest.raises(PluginNotInstalled, match=rf'pip install "\.\[{extra}\]"'):
        getattr(memory, name)
