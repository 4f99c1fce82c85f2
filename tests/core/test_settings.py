from pathlib import Path

import pytest

from agent_memory import AgentMemory, ConfigError, MemoryPluginConfig, PluginNotInstalled

pytestmark = [pytest.mark.sqlite_only, pytest.mark.usefixtures("notebook_installed")]

TOML = Path("agent-memory.toml")


def settings(**arguments):
    with AgentMemory(**arguments) as memory:
        return memory.plugins.get("notebook").settings


def test_the_default_path_is_under_data(tmp_path):
    with AgentMemory() as memory:
        assert memory.db.location == str(tmp_path / "data" / "agent_memory.db")


def test_arguments_come_before_variables_and_those_before_the_file(monkeypatch):
    TOML.write_text('db_path = "file.db"\n[notebook]\ncolour = "file"\nsweep_interval = 7')
    assert (settings().colour, MemoryPluginConfig().db_path) == ("file", "file.db")
    monkeypatch.setenv("AGENT_MEMORY_NOTEBOOK__COLOUR", "variable")
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", "variable.db")
    assert (settings().colour, MemoryPluginConfig().db_path) == ("variable", "variable.db")
    merged = settings(notebook={"colour": "argument"})
    assert (merged.colour, merged.sweep_interval) == ("argument", 7)


@pytest.mark.parametrize("value", ["store, notebook", '["store", "notebook"]'])
def test_a_list_in_a_variable_is_json_or_commas(monkeypatch, value):
    monkeypatch.setenv("AGENT_MEMORY_ENABLED_PLUGINS", value)
    assert MemoryPluginConfig().enabled_plugins == ["store", "notebook"]


async def test_from_config_works_on_a_loop(tmp_path):
    config = MemoryPluginConfig(db_path=tmp_path / "c.db", notebook={"colour": "红"})
    async with AgentMemory.from_config(config) as memory:
        assert memory.plugins.get("notebook").settings.colour == "红"


def test_a_file_saved_on_windows_reads_the_same():
    TOML.write_bytes('\ufeff[notebook]\r\n\r\ncolour = "红"\r\n'.encode())
    assert settings().colour == "红"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"notebok": {"colour": "red"}}, "'notebok'.*Did you mean notebook"),
        ({"notebok": None}, "'notebok'"),
        ({"notebook": {"color": "red"}}, "'notebook.color'.*Did you mean notebook.colour"),
        ({"notebook": {"sweep_interval": -1}}, "notebook.sweep_interval.*greater than 0"),
        ({"notebook": 7}, "notebook must be a table"),
        ({"store": {"ttl_days": "soon"}}, "store.ttl_days"),
        ({"db_path": ""}, "db_path"),
        ({"db_path": ":memory:"}, "db_path"),
        ({"db_path": "mysql://ada:hunter2@localhost/db"}, "No plugin opens mysql://"),
        ({"db_path": "postgresql:/ada:hunter2@localhost/db"}, "db_path.*is a URL"),
        ({"db_path": "host=localhost password=hunter2"}, "db_path.*is a URL"),
        ({"encryption_key": "hunter2"}, "encryption_key.*64 hex digits"),
        ({"encryption_key": b"hunter2"}, "encryption_key"),
        ({"encryption_key": ""}, "encryption_key"),
        ({"encryption_key": "ab" * 32, "db_path": "postgresql://ada:hunter2@/db"}, "server's own"),
        ({"embed_batch_size": 0}, "embed_batch_size"),
        ({"embed_timeout": float("nan")}, "embed_timeout"),
        ({"search_cache_mb": -1}, "search_cache_mb"),
        ({"embed": 5}, "embed"),
        ({"embed": "nowhere:embed"}, "embed: cannot import nowhere:embed"),
        ({"embed": "openai"}, "embed"),
    ],
)
def test_a_wrong_argument_is_named_and_creates_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.delenv("AGENT_MEMORY_ENCRYPTION_KEY", raising=False)
    with pytest.raises(ConfigError, match=message) as raised:
        AgentMemory(**arguments)
    assert "hunter2" not in str(raised.value)
    assert [path.name for path in tmp_path.iterdir()] == ["site"]


def test_the_key_is_in_no_form_of_the_settings(monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_ENCRYPTION_KEY", "AB" * 32 + "\n")
    config = MemoryPluginConfig()
    assert config.key() == "ab" * 32
    assert "abab" not in f"{config} {config!r} {config.model_dump()} {config.model_dump_json()}"


def test_a_missing_plugin_creates_nothing():
    with pytest.raises(PluginNotInstalled, match="'diary'"):
        AgentMemory(enabled_plugins=["diary"])
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("AGENT_MEMORY_DBPATH", "x.db", "Did you mean db_path"),
        ("AGENT_MEMORY_NOTEBOOK_COLOUR", "red", "notebook_colour"),
        ("AGENT_MEMORY_NOTEBOOK__SIZE", "1", "notebook.size"),
        ("AGENT_MEMORY_NOTEBOOK", "{broken", "AGENT_MEMORY_NOTEBOOK is not valid JSON"),
    ],
)
def test_a_wrong_variable_is_named(monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    with pytest.raises(ConfigError, match=message):
        AgentMemory()


def test_the_variables_of_a_kubernetes_service_are_not_settings(monkeypatch):
    for name in ("PORT", "PORT_8000_TCP_ADDR", "SERVICE_HOST", "SERVICE_PORT_HTTP"):
        monkeypatch.setenv(f"AGENT_MEMORY_{name}", "8000")
    assert settings().colour == "blue"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[notebook\n", "agent-memory.toml.*line 1"),
        ('db_path = "数据.db"'.encode("gbk"), "UTF-8"),
        (b'colour = "red"', "'colour'"),
        (b'[Notebook]\ncolour = "red"', "Did you mean notebook"),
    ],
)
def test_a_wrong_file_is_named(content, message):
    TOML.write_bytes(content)
    with pytest.raises(ConfigError, match=message):
        AgentMemory()
