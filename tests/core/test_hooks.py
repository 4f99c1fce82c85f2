"""Plugins that declare hooks, wrap each other, need each other and listen."""

import itertools
import logging

import pytest
from pydantic import BaseModel
from structlog.testing import capture_logs

from agent_memory import (
    AgentMemory,
    CheckWarning,
    ConfigError,
    Event,
    Finding,
    InvalidInput,
    MemoryPlugin,
    MemoryPluginConfig,
    MemoryPluginManager,
    PluginDisabled,
    PluginFailed,
    ServiceFactory,
    get_logger,
    hookimpl,
    hookspec,
)
from agent_memory._plugins.validation import RESERVED
from agent_memory_checkpointer import Checkpointer
from tests.core.test_search import by_topic
from tests.support.notebook import NotebookPlugin, install


def plugin(name, **members):
    """A plugin class. Each function is a hook, marked or not."""
    marked = {
        key: hookimpl(value) if key.startswith("memory_") and not vars(value) else value
        for key, value in members.items()
    }
    return type(name, (MemoryPlugin,), {"name": name, **marked})


@pytest.fixture
def with_plugins(open_memory):
    def open_(*classes, **settings):
        settings.setdefault("enabled_plugins", [each.name for each in classes])
        return open_memory(plugins=classes, **settings)

    return open_


def states(memory):
    return {row["name"]: row["state"] for row in memory.plugins.list_plugins()}


class BellSpecs:
    @hookspec
    def bell_rang(self, times): ...


class DoorSpecs:
    @hookspec(firstresult=True)
    def door_opens(self, who): ...


Bell = plugin("bell", memory_hookspecs=lambda self: BellSpecs)
Dog = plugin("dog", bell_rang=hookimpl(lambda self, times: "woof" * times))
Cat = plugin("cat", bell_rang=hookimpl(optionalhook=True)(lambda self: "meow"))


class Echo(MemoryPlugin):
    name = "echo"

    @hookimpl(wrapper=True)
    def bell_rang(self):
        return sorted((yield)) * 2


def test_a_class_with_no_entry_point_takes_settings_as_any_other(open_memory, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_NOTEBOOK__SWEEP_INTERVAL", "7")
    memory = open_memory(plugins=[NotebookPlugin], notebook={"colour": "red"})
    assert memory.plugins.get("notebook").settings.model_dump() == {
        "sweep_interval": 7,
        "colour": "red",
    }
    memory.notebook.add("ada", "works")
    with pytest.raises(ConfigError, match=r"notebook\.color"):
        open_memory(plugins=[NotebookPlugin], notebook={"color": "red"})


@pytest.mark.parametrize("given", [["store"], "store", NotebookPlugin, [NotebookPlugin()], [int]])
def test_plugins_takes_only_a_list_of_classes(open_memory, given):
    with pytest.raises(ConfigError, match="list of subclasses"):
        open_memory(plugins=given)


def test_a_plugins_own_hook_works_in_any_order_of_registration(with_plugins):
    for order in itertools.permutations([Bell, Dog, Cat, Echo]):
        with with_plugins(*order) as memory:
            assert memory.plugins.hook.bell_rang(times=2) == ["meow", "woofwoof"] * 2, order


def test_two_plugins_may_implement_each_others_hooks(with_plugins):
    one = plugin(
        "one", memory_hookspecs=lambda _: BellSpecs, door_opens=hookimpl(lambda _, who: who)
    )
    two = plugin("two", memory_hookspecs=lambda _: DoorSpecs, bell_rang=hookimpl(lambda _: 2))
    hook = with_plugins(one, two).plugins.hook
    assert (hook.door_opens(who="ada"), hook.bell_rang(times=1)) == ("ada", [2])


def test_a_caller_that_is_kept_follows_who_is_enabled(with_plugins):
    memory = with_plugins(Bell, Dog, Cat, enabled_plugins=["cat"])
    ring = memory.plugins.hook.bell_rang
    assert ring(times=1) == ["meow"]
    memory.plugins.enable("dog")
    memory.plugins.disable("cat")
    assert ring(times=1) == ["woof"]
    memory.plugins.unregister("dog")
    assert ring(times=1) == []


def test_a_plugin_waits_in_error_for_a_hook_unless_it_is_optional(with_plugins):
    memory = with_plugins(Dog, Cat, enabled_plugins=["cat"])
    assert "Unknown hook bell_rang" in memory.plugins.get("dog").error
    assert not memory.plugins.enable("dog")
    for _ in range(2):
        memory.plugins.unregister("bell")
        assert memory.plugins.register(Bell).error is None
    assert memory.plugins.enable("dog")
    assert sorted(memory.plugins.hook.bell_rang(times=1)) == ["meow", "woof"]


def test_an_optional_hook_that_does_not_fit_fails_its_own_plugin(with_plugins):
    deaf = plugin("deaf", bell_rang=hookimpl(optionalhook=True)(lambda self, volume: 1))
    memory = with_plugins(deaf, Cat)
    assert memory.plugins.register(Bell).error is None
    assert "no argument 'volume'" in memory.plugins.get("deaf").error
    assert memory.plugins.hook.bell_rang(times=1) == ["meow"]


class Impostor:
    @hookspec
    def memory_erase(self): ...


@pytest.mark.parametrize(
    ("members", "why"),
    [
        ({"memory_hookspecs": lambda self: BellSpecs}, "declared by bell"),
        ({"memory_hookspecs": lambda self: Impostor}, "declared by the core"),
        ({"memory_hookspecs": lambda self: dict}, "marked with @agent_memory.hookspec"),
        ({"memory_hookspecs": lambda self: 1 / 0}, "ZeroDivisionError"),
        ({"memory_context": hookimpl(wrapper=True)(lambda self: "")}, "must yield"),
        ({"memory_erase": lambda self, *, user_id=None: 0}, "keyword-only"),
    ],
)
def test_a_bad_declaration_or_wrapper_is_named(with_plugins, members, why):
    memory = with_plugins(Bell, Dog, plugin("bad", **members), enabled_plugins=["bell", "dog"])
    assert why in memory.plugins.get("bad").error
    assert memory.plugins.hook.bell_rang(times=1) == ["woof"]


class Redactor(MemoryPlugin):
    name = "redactor"

    @hookimpl(wrapper=True, specname="memory_context")
    def hide(self, user_id):
        return [text.replace("4111", f"[{user_id}'s card]") for text in (yield)]

    @hookimpl
    def memory_context(self):
        return "Never say 4111."


def test_a_stranger_wraps_the_prompt_of_every_plugin_while_enabled(with_plugins):
    memory = with_plugins(NotebookPlugin, Redactor)
    memory.notebook.add("ada", "Pays with 4111")
    assert memory.context_by_plugin("ada", "pays") == {
        "notebook": "Pays with [ada's card]",
        "redactor": "Never say [ada's card].",
    }
    memory.plugins.disable("redactor")
    assert memory.context("ada", "pays") == "Pays with 4111"


def test_a_wrapper_can_stop_an_erasure_and_is_no_eraser_itself(with_plugins):
    class LegalHold(MemoryPlugin):
        name = "legal_hold"

        @hookimpl(wrapper=True)
        def memory_erase(self, user_id):
            if user_id == "ada":
                raise InvalidInput("On hold.")
            return (yield)

    memory = with_plugins(NotebookPlugin, LegalHold)
    for user in ("ada", "bob"):
        memory.notebook.add(user, "evidence")
    with pytest.raises(InvalidInput, match="On hold"):
        memory.erase_user("ada")
    assert memory.erase_user("bob", scrub=False) == {"notebook": 1}
    assert memory.notebook.all("ada") == ["evidence"]


def test_a_parameter_with_a_default_gets_its_argument(with_plugins):
    memory = with_plugins(plugin("p", memory_context=lambda self, agent=None: f"for {agent}"))
    assert memory.context("ada", agent="billing") == "for billing"


@pytest.mark.parametrize("agent", ["", 1.5, ["billing"], "x" * 2000])
def test_a_bad_agent_is_refused_by_name(with_plugins, agent):
    with pytest.raises(InvalidInput, match="The agent"):
        with_plugins().context("ada", agent=agent)


def test_an_index_with_its_own_embedder_is_searched_by_meaning_in_a_prompt(with_plugins):
    class Own(NotebookPlugin):
        @hookimpl
        def memory_setup(self, db):
            db.index("notebook", embed=by_topic)
            return super().memory_setup(db)

    memory = with_plugins(Own)
    memory.notebook.add("ada", "Quokkas drink espresso")
    assert memory.context("ada", "coffee") == "Quokkas drink espresso"


def test_a_plugin_gives_an_embedder_by_name_with_its_settings_even_while_disabled(with_plugins):
    class Settings(BaseModel):
        prefix: str

    models = plugin(
        "models",
        Settings=Settings,
        memory_embedder=lambda self, name: (
            by_topic if name == f"{self.settings.prefix}:1" else None
        ),
    )
    failing = plugin("failing", memory_embedder=lambda self: 1 / 0)
    memory = with_plugins(
        NotebookPlugin,
        models,
        failing,
        enabled_plugins=["notebook"],
        embed="topics:1",
        models={"prefix": "topics"},
    )
    memory.notebook.add("ada", "Quokkas drink espresso")
    assert memory.notebook.find("ada", "coffee") == ["Quokkas drink espresso"]


Reader = plugin("a_reader", memory_setup=lambda self, memory: memory.notebook)


def test_a_setup_gets_the_service_of_a_plugin_that_comes_later(with_plugins):
    memory = with_plugins(Reader, NotebookPlugin)
    memory.a_reader.add("ada", "shared")
    assert memory.notebook.all("ada") == ["shared"]


@pytest.mark.sqlite_only
def test_a_manager_on_its_own_gives_a_setup_a_memory_too(db_url):
    manager = MemoryPluginManager(db_url)
    reader = manager.register(Reader)
    manager.register(NotebookPlugin)
    assert manager.enable("a_reader")
    assert reader.service is manager.get("notebook").service
    manager.close()


def test_two_setups_that_need_each_other_fail_with_the_cause(with_plugins):
    hen = plugin("hen", memory_setup=lambda self, memory: memory.egg)
    egg = plugin("egg", memory_setup=lambda self, memory: memory.hen)
    with pytest.raises(PluginFailed, match="during its own setup"):
        with_plugins(hen, egg)


NEEDY = {
    "settings": """
        from pydantic import BaseModel
        from agent_memory import MemoryPlugin, hookimpl

        class Plugin(MemoryPlugin):
            name = "needy"

            class Settings(BaseModel):
                token: str
                region: str = "eu"

            @hookimpl
            def memory_setup(self, settings):
                return settings.token
        """,
    "setup": """
        from pydantic import BaseModel
        from agent_memory import ConfigError, MemoryPlugin, hookimpl

        class Plugin(MemoryPlugin):
            name = "needy"

            class Settings(BaseModel):
                token: str = ""
                region: str = "eu"

            @hookimpl
            def memory_setup(self, settings):
                if not settings.token:
                    raise ConfigError("Set needy.token.")
                return settings.token
        """,
}


@pytest.mark.parametrize("where", NEEDY)
def test_a_required_setting_stops_only_those_who_ask_for_the_plugin(site, open_memory, cli, where):
    install(site, "needy", NEEDY[where])
    memory = open_memory()
    assert {name for name, state in states(memory).items() if state != "enabled"} == {"needy"}
    assert "needy.token" in memory.plugins.get("needy").error
    assert memory.erase_user("ada", scrub=False)
    assert "needy.token" in cli("plugins").stdout
    cli("init")
    for asked in ({"enabled_plugins": ["needy"]}, {"needy": {"region": "us"}}):
        with pytest.raises(ConfigError, match=r"needy\.token"):
            open_memory(**asked)
    assert open_memory(needy={"token": "t"}).needy == "t"


def test_the_reserved_names_are_the_attributes_of_the_memory():
    assert {name for name in dir(AgentMemory) if not name.startswith("_")} == RESERVED


def test_a_plugin_cannot_take_the_name_of_a_method(with_plugins):
    memory = with_plugins(plugin("stats", memory_setup=lambda self: 7), enabled_plugins=[])
    assert "already taken" in memory.plugins.get("stats").error
    assert "core" in [row.plugin for row in memory.stats()]


def test_a_lazy_memory_enables_a_plugin_that_only_stores_when_it_is_used(db_url):
    with AgentMemory.from_config(MemoryPluginConfig(db_path=db_url), lazy=True) as memory:
        assert [states(memory)[name] for name in ("user_memory", "store")] == [
            "enabled",
            "disabled",
        ]
        memory.store.put(("notes",), "one", {"text": "Milk"})
        assert [states(memory)[name] for name in ("store", "checkpointer")] == [
            "enabled",
            "disabled",
        ]
        assert list(memory.service(Checkpointer).list(None)) == []


def test_the_settings_still_say_what_a_lazy_memory_may_enable(db_url):
    config = MemoryPluginConfig(db_path=db_url, enabled_plugins=["store"])
    with AgentMemory.from_config(config, lazy=True) as memory:
        assert memory.store.search(("notes",)) == []
        with pytest.raises(PluginDisabled):
            memory.service(Checkpointer)


def listener(name, heard):
    return plugin(name, memory_event=lambda self, event: heard.append(event))


def test_a_listener_hears_of_an_erasure_after_the_commit_and_costs_it_nothing(with_plugins):
    heard = []
    memory = with_plugins(
        NotebookPlugin,
        plugin("failing", memory_event=lambda self, event: {}[event.user_id]),
        plugin("looking", memory_event=lambda self: heard.append(memory.notebook.all("ada"))),
        listener("listening", heard),
    )
    memory.notebook.add("ada", "secret")
    with capture_logs() as logs:
        assert memory.erase_user("ada", scrub=False) == {"notebook": 1}
    assert heard == [[], Event("user_erased", "ada", "ada")]
    assert [(log["event"], log["plugin"], log["error"]) for log in logs] == [
        ("listener_failed", "failing", "KeyError")
    ]


async def test_a_write_that_is_undone_tells_nobody_and_a_disabled_plugin_hears_nothing(
    with_plugins,
):
    heard, unheard = [], []
    memory = with_plugins(listener("on", heard), listener("off", unheard))
    memory.plugins.disable("off")
    db, event = memory.db, Event("memory_stored", "ada", "1")
    with pytest.raises(ZeroDivisionError):
        await db.awrite(lambda tx: db.announce(tx, event) or 1 / 0)
    await db.awrite(lambda tx: db.announce(tx, event))
    assert (heard, unheard) == ([event], [])


async def test_a_servers_factory_opens_the_listeners_too(site, db_url, monkeypatch):
    install(site, "notebook", target="tests.support.notebook:NotebookPlugin")
    install(site, "ear", target=f"{__name__}:Ear")
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", db_url)
    async with ServiceFactory("notebook", states) as opened:
        assert [opened[name] for name in ("notebook", "ear")] == ["enabled"] * 2
        assert opened["checkpointer"] == "disabled"
    monkeypatch.setenv("AGENT_MEMORY_ENABLED_PLUGINS", "notebook")
    async with ServiceFactory("notebook", states) as opened:
        assert opened["ear"] == "disabled"


Ear = listener("ear", [])


def test_a_check_may_give_a_mere_warning(with_plugins):
    memory = with_plugins(plugin("p", memory_check=lambda self: ["Mend.", CheckWarning("Look.")]))
    assert [finding for finding in memory.doctor() if finding.check == "plugin p"] == [
        Finding("plugin p", "problem", "Mend."),
        Finding("plugin p", "warning", "Look."),
    ]


def test_a_handler_on_the_cores_logger_gets_a_plugins_lines(caplog):
    with caplog.at_level(logging.INFO, "agent_memory"):
        get_logger("agent_memory_notes.service").info("noted")
    assert [record.name for record in caplog.records] == ["agent_memory.notes.service"]
