"""The contract suite passes a sound plugin, and fails each plugin that breaks one of its rules."""

import inspect
import os

import pytest

from agent_memory import AgentMemoryError
from agent_memory.testing import PluginContract
from tests.support.faulty_plugins import FAULTS, Sociable
from tests.support.notebook import install


class Jottings(PluginContract):
    @pytest.fixture
    def new_database(self, new_db_url):
        return new_db_url

    @pytest.fixture(autouse=True)
    def _installed(self, plugin, tmp_path_factory, monkeypatch, pytestconfig):
        self.plugin, site = plugin, tmp_path_factory.mktemp("site")
        target = getattr(plugin, "target", f"{plugin.__module__}:{plugin.__name__}")
        install(site, getattr(plugin, "entry_point", plugin.name), target=target)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath), prepend=os.pathsep)

    def write(self, memory, user_id, text):
        memory.jottings.add(user_id, text)

    def write_in_thread(self, memory, user_id, thread_id, text):
        memory.jottings.add(user_id, text, thread_id)

    def read(self, memory, user_id):
        return memory.jottings.all(user_id)


class TestSoundPlugin(Jottings):
    @pytest.fixture
    def plugin(self):
        return Sociable


RULES = {name for name in dir(PluginContract) if name.startswith("test_")}


class TestFaultyPlugins(Jottings):
    @pytest.mark.parametrize(
        ("plugin", "rule", "says"), FAULTS, ids=[plugin.__name__ for plugin, *_ in FAULTS]
    )
    def test_the_rule_fails(self, rule, says, request):
        check = getattr(PluginContract, rule)
        _, *needs = inspect.signature(check).parameters
        fixtures = [request.getfixturevalue(name) for name in needs]
        with pytest.raises((AssertionError, AgentMemoryError, pytest.fail.Exception), match=says):
            check(self, *fixtures)


# The faulty plugins meet only the rule that each breaks.
for rule in RULES:
    setattr(TestFaultyPlugins, rule, None)


def test_every_rule_is_shown_to_fail():
    assert {rule for _, rule, _ in FAULTS} == RULES
