import shutil

import pytest

from agent_memory import (
    AgentMemory,
    MemoryPlugin,
    MemoryPluginManager,
    Migration,
    NewerSchema,
    PluginDisabled,
    PluginFailed,
    PluginNotInstalled,
    PluginState,
    hookimpl,
)
from tests.support.notebook import Notebook, NotebookPlugin, install

HEAD = """
from agent_memory import MemoryPlugin, Migration, hookimpl

class Plugin(MemoryPlugin):
    name = "faulty"
"""

BROKEN = {
    "No module named 'nowhere'": "import nowhere",
    "SystemExit": "raise SystemExit(3)",
    "not a subclass": "class Plugin: pass",
    "no hooks": HEAD + "    def memory_setup(self): pass",
    "Unknown hook memory_setpu": HEAD + "    @hookimpl\n    def memory_setpu(self): pass",
    "async def": HEAD + "    @hookimpl\n    async def memory_setup(self): pass",
    "no argument 'conn'": HEAD + "    @hookimpl\n    def memory_setup(self, conn): pass",
    "'sweep' is already taken": HEAD + "    name = 'sweep'",
    "must be an identifier": HEAD + "    name = 'my notes'",
    "must be a tuple": HEAD + "    tables = 'notes'",
    "ZeroDivisionError": HEAD + "    @hookimpl\n    def memory_setup(self): 1 / 0",
    "syntax error": HEAD
    + "    @hookimpl\n    def memory_migrations(self): return [Migration('a', 'CRAETE TABLE x')]",
}


@pytest.fixture
def manager(db_url):
    manager = MemoryPluginManager(db_url)
    if "://" in db_url:
        from agent_memory_postgres import PostgresPlugin

        manager.register(PostgresPlugin)
    yield manager
    manager.close()


def migrating(*migrations):
    class Migrating(MemoryPlugin):
        name = "migrating"

        @hookimpl
        def memory_migrations(self):
            return migrations

    return Migrating


def tables(manager):
    return set(manager.db.read(manager.db.tables))


@pytest.mark.sqlite_only
def test_a_manager_starts_empty_and_touches_nothing(manager, tmp_path):
    assert manager.list_plugins() == []
    assert {"checkpointer", "store", "user_memory"} <= set(manager.discover())
    assert manager.discover() == []
    assert {plugin["state"] for plugin in manager.list_plugins()} == {"disabled"}
    assert list(tmp_path.iterdir()) == []


async def test_a_plugin_goes_through_its_states(manager):
    plugin = manager.register(NotebookPlugin)
    assert manager.register(NotebookPlugin) is manager.get("notebook") is plugin
    assert manager.list_plugins()[-1] == {
        "name": "notebook",
        "version": "1.0",
        "description": "Pages about each user",
        "state": "disabled",
    }
    assert (await plugin.health_check())["status"] == "unhealthy"
    assert await manager.enable_plugin("notebook")
    assert await plugin.health_check() == {
        "plugin": "notebook",
        "status": "healthy",
        "state": "enabled",
        "pages_count": 0,
    }
    await manager.disable_all()
    assert plugin.state is PluginState.DISABLED
    await manager.enable_all()
    assert plugin.state is PluginState.ENABLED
    assert manager.unregister("notebook")
    assert manager.get("notebook") is None


async def test_an_unknown_name_is_false(manager):
    assert not await manager.enable_plugin("nothing")
    assert not await manager.disable_plugin("nothing")
    assert not manager.unregister("nothing")


def test_a_service_keeps_its_identity_and_data_while_disabled(host):
    notebook = host.notebook
    notebook.add("ada", "kept")
    host.plugins.disable("notebook")
    for call in (lambda: notebook.add("ada", "refused"), lambda: notebook.all("ada")):
        with pytest.raises(PluginDisabled, match="enable"):
            call()
    assert "notebook" not in host.health()
    host.plugins.enable("notebook")
    assert host.notebook is host.service(Notebook) is notebook
    assert notebook.all("ada") == ["kept"]


def test_setup_and_teardown_run_once(manager):
    calls = []

    class Counting(MemoryPlugin):
        name = "counting"

        @hookimpl
        def memory_setup(self, db):
            calls.append(("setup", self.state, db.read(lambda tx: "usable")))

        @hookimpl
        def memory_teardown(self):
            calls.append("teardown")

    manager.register(Counting)
    for step in (manager.enable, manager.disable, manager.enable, manager.enable):
        assert step("counting")
    manager.close()
    manager.close()
    assert calls == [("setup", PluginState.INIT, "usable"), "teardown"]


@pytest.mark.parametrize("why", BROKEN)
def test_a_broken_plugin_is_listed_with_its_reason_and_the_rest_run(
    why, site, notebook_installed, open_memory, monkeypatch
):
    install(site, "faulty", BROKEN[why])
    monkeypatch.delenv("AGENT_MEMORY_ENABLED_PLUGINS")
    memory = open_memory()
    (listed,) = [plugin for plugin in memory.plugins.list_plugins() if plugin["state"] != "enabled"]
    assert (listed["name"], listed["state"]) == ("faulty", "error")
    assert why in listed["error"]
    assert why in memory.health()["faulty"]["error"]
    memory.notebook.add("ada", "works")
    with pytest.raises(PluginFailed, match="faulty"):
        memory.faulty  # noqa: B018
    with pytest.raises(PluginFailed) as raised:
        open_memory(enabled_plugins=["faulty"])
    assert why in str(raised.value)


def test_a_second_plugin_of_one_name_fails_and_the_first_stays(host):
    class Impostor(NotebookPlugin):
        pass

    impostor = host.plugins.register(Impostor)
    assert (impostor.state, "already taken" in impostor.error) == (PluginState.ERROR, True)
    assert type(host.plugins.get("notebook")) is NotebookPlugin


def test_a_running_process_finds_a_plugin_installed_later(site, open_memory):
    memory = open_memory(enabled_plugins=[])
    assert not hasattr(memory, "notebook")
    info = install(site, "notebook", target="tests.support.notebook:NotebookPlugin")
    assert memory.plugins.discover() == ["notebook"]
    with pytest.raises(PluginDisabled):
        memory.service(Notebook)
    assert memory.plugins.enable("notebook")
    memory.notebook.add("ada", "hello")
    shutil.rmtree(info)
    with pytest.raises(PluginNotInstalled, match="notebook"):
        open_memory(enabled_plugins=["notebook"])


def test_discovery_tries_a_plugin_again_once_its_dependency_is_there(site, open_memory):
    install(site, "notebook", "from its_dependency import NotebookPlugin as Plugin")
    memory = open_memory(enabled_plugins=[])
    assert not memory.plugins.enable("notebook")
    (site / "its_dependency.py").write_text("from tests.support.notebook import NotebookPlugin")
    assert memory.plugins.discover() == ["notebook"]
    assert memory.plugins.enable("notebook")


def test_a_missing_bundled_plugin_names_the_install_command(open_memory):
    memory = open_memory(enabled_plugins=[])
    memory.plugins.unregister("store")
    with pytest.raises(PluginNotInstalled, match=r'pip install "\.\[store\]"'):
        memory.store  # noqa: B018


def test_migrations_take_three_forms_and_apply_once(manager):
    steps = [
        Migration("statement", "CREATE TABLE a (n INTEGER)"),
        Migration("list", ["CREATE TABLE b (n INTEGER)", "INSERT INTO a VALUES (1)"]),
        Migration("function", lambda tx: tx.execute("UPDATE a SET n = n + 1")),
    ]
    for count in (2, 3, 3):
        manager.register(migrating(*steps[:count]))
        assert manager.enable("migrating")
        manager.unregister("migrating")
    assert manager.db.read(lambda tx: tx.execute("SELECT n FROM a").fetchall()) == [(2,)]


def test_a_migration_has_a_form_for_each_engine(manager, db_url):
    step = Migration(
        "a", "CREATE TABLE on_file (n INTEGER)", postgres="CREATE TABLE served (n INT)"
    )
    manager.register(migrating(step))
    manager.enable("migrating")
    assert tables(manager) & {"on_file", "served"} == {"served" if "://" in db_url else "on_file"}


def test_a_failed_migration_leaves_nothing_of_itself(manager):
    manager.register(
        migrating(
            Migration("good", "CREATE TABLE a (n INTEGER)"),
            Migration("bad", ["CREATE TABLE b (n INTEGER)", "INSERT INTO missing VALUES (1)"]),
        )
    )
    assert not manager.enable("migrating")
    assert tables(manager) & {"a", "b"} == {"a"}


@pytest.mark.parametrize("plugin", ["core", "notebook"])
def test_a_database_from_a_newer_release_is_refused(host, db_url, plugin):
    row = (plugin, "from the future", 0)
    host.db.write(lambda tx: tx.execute("INSERT INTO memory_migrations VALUES (?, ?, ?)", row))
    with pytest.raises(NewerSchema, match=r"from the future.*Upgrade"):
        AgentMemory(db_url)


def test_a_failing_health_hook_is_reported_not_raised(host):
    host.db.write(lambda tx: tx.execute("DROP TABLE pages"))
    report = host.health()["notebook"]
    assert (report["status"], "pages" in report["error"]) == ("unhealthy", True)
