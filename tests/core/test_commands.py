import io
import json
import re
import shutil
import sys
import tomllib
from dataclasses import asdict
from pathlib import Path

import pytest

from agent_memory import AgentMemory
from agent_memory._commands import main
from tests.support.notebook import install, past
from tests.support.programs import run

SHOUTING = """
import click
from agent_memory import MemoryPlugin, hookimpl
from agent_memory.cli import json_option, show

class Plugin(MemoryPlugin):
    name = "shouting"

    @hookimpl
    def memory_commands(self, cli):
        @cli.command()
        @json_option
        def shout():
            show([{"text": "[bold]:smile:\\x1b[2J\\x9b\\nnext"}])
"""


def test_help_and_the_import_load_no_heavy_library():
    output = run(
        """
        import sys
        from agent_memory._commands import main
        try:
            main(["--help"])
        except SystemExit:
            heavy = {"fastapi", "langchain", "langchain_core", "langgraph", "numpy", "psycopg"}
            print(heavy & set(sys.modules))
        """
    )
    assert "threads" in output
    assert output.endswith("set()\n")


@pytest.mark.sqlite_only
def test_init_writes_settings_that_change_nothing_until_uncommented(cli, db_url):
    cli("init")
    file = Path("agent-memory.toml")
    assert {key: value for key, value in tomllib.loads(file.read_text()).items() if value} == {
        "db_path": db_url
    }
    file.write_text(re.sub(r"(?m)^# (\w+ = (\d|true|false))", r"\1", file.read_text()))
    with AgentMemory() as memory:
        assert memory.plugins.get("checkpointer").settings.ttl_days == 30
        assert memory.plugins.get("store").settings.max_items_per_namespace == 1000
        assert memory.plugins.get("user_memory").settings.max_memories_per_user == 500
    edited = file.read_text()
    assert "left as it is" in cli("init").stdout
    assert file.read_text() == edited


def test_plugins_lists_states_as_a_table_and_as_json(cli, site, notebook_installed):
    install(site, "faulty", "import nowhere")
    assert re.search(r"faulty .*error .*No module named 'nowhere'", cli("plugins").stdout)
    listed = json.loads(cli("plugins", "--json").stdout)
    assert listed == json.loads(cli("--json", "plugins").stdout)
    assert {plugin["name"]: plugin["state"] for plugin in listed}["notebook"] == "enabled"


def test_a_plugins_command_prints_stored_text_as_text(cli, site):
    install(site, "shouting", SHOUTING)
    assert cli("shout").stdout.splitlines()[1] == r"[bold]:smile:\x1b[2J\x9b\nnext"
    output = cli("shout", "--json").stdout
    assert json.loads(output) == [{"text": "[bold]:smile:\x1b[2J\x9b\nnext"}]
    assert not {"\x1b", "\x9b"} & set(output)


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("args", "env", "cause"),
    [
        (["plugins"], {"AGENT_MEMORY_STORE__TTL_DAZE": "1"}, "store.ttl_daze"),
        (["plugins"], {"AGENT_MEMORY_ENABLED_PLUGINS": "diary"}, "'diary' is not installed"),
        (["--db", "notes.txt", "init"], {}, "not a database"),
        (["erase-user", "ada", "--yes"], {}, "No database is at"),
        (["memories", "forget", "1", "--user", "ada", "--yes"], {}, "No database is at"),
        (["sessions", "let-in"], {}, "No database is at"),
        (["threads", "list", "--db", "x.db"], {}, "`agent-memory --db PATH threads list`"),
        (["plugins"], {"AGENT_MEMORY_TTL_DAYS": "1"}, "under checkpointer or store, as in"),
        (["frobnicate"], {}, "No such command"),
        (["import-user", "missing.json"], {}, "does not exist"),
        (["import-user", "notes.txt"], {}, "notes.txt is not JSON"),
    ],
)
def test_an_error_is_one_line_and_changes_nothing(cli, tmp_path, monkeypatch, args, env, cause):
    Path("notes.txt").write_text("some notes")
    for variable, value in env.items():
        monkeypatch.setenv(variable, value)
    done = cli(*args, check=False)
    assert (done.returncode != 0, done.stdout, len(done.stderr.splitlines())) == (True, "", 1)
    assert cause in done.stderr
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


@pytest.mark.sqlite_only
def test_a_terminal_is_told_when_a_command_creates_the_database(db_url, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    for is_new in (True, False):
        with pytest.raises(SystemExit):
            main(["--db", db_url, "threads", "list"])
        assert (f"No database was at {db_url}" in capsys.readouterr().err) == is_new


@pytest.mark.parametrize("command", ["erase-user", "erase-thread"])
def test_a_mistyped_id_does_not_pass_for_an_erasure(host, cli, command):
    host.notebook.add("ada", "here")
    assert cli(command, "adda", "--yes").stdout.startswith("No record was found")
    assert cli("erase-user", "ada", "--yes").stdout.startswith("Erased: ")


def test_erase_user_asks_first(host, cli):
    host.notebook.add("ada", "here")
    for answer in ("n\n", ""):
        assert "--yes" in cli("erase-user", "ada", input=answer, check=False).stderr
    assert host.notebook.all("ada") == ["here"]
    assert json.loads(cli("erase-user", "ada", "--json", input="y\n").stdout) == {"notebook": 1}
    cli("readmit-user", "ada")
    host.notebook.add("ada", "back")


def test_a_user_moves_between_databases_through_a_file(host, cli, new_db_url, open_memory):
    host.notebook.add("张三", "喜欢咖啡")
    printed = cli("export-user", "张三").stdout
    cli("export-user", "张三", "--output", "private.json")
    assert json.loads(printed) == json.loads(Path("private.json").read_text(encoding="utf-8"))
    Path("windows.json").write_text(printed, encoding="utf-8-sig", newline="\r\n")
    cli("import-user", "windows.json", db=(other := new_db_url()))
    assert open_memory(other).notebook.find("张三", "咖啡") == ["喜欢咖啡"]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("code_page", ["cp1252", "gbk"])
def test_what_is_piped_is_utf8_whatever_the_code_page(host, db_url, monkeypatch, code_page):
    host.notebook.add("张三", "喜欢咖啡 ☕")
    streams = {name: io.TextIOWrapper(io.BytesIO(), code_page) for name in ("stdout", "stderr")}
    for name, stream in streams.items():
        monkeypatch.setattr(sys, name, stream)
    for args in (["export-user", "张三"], ["import-user", "没有☕.json"]):
        with pytest.raises(SystemExit):
            main(["--db", db_url, *args])
    out, errors = (stream.buffer.getvalue().decode() for stream in streams.values())
    assert json.loads(out) == host.export_user("张三")
    assert "没有☕.json" in errors


async def test_doctor_and_stats_give_python_what_the_commands_print(host, cli):
    host.notebook.add("ada", "here")
    for name, found in (("doctor", await host.adoctor()), ("stats", await host.astats())):
        assert json.loads(cli(name, "--json").stdout) == [asdict(each) for each in found]
        assert getattr(host, name)() == found


def test_stats_and_sweep_report_by_plugin(host, cli):
    host.notebook.add("ada", "x" * 100_000, past())
    assert json.loads(cli("sweep", "--dry-run", "--json").stdout) == {"notebook": 1}
    stats = {row["plugin"]: row for row in json.loads(cli("stats", "--json").stdout)}
    assert (stats["notebook"]["rows"], stats["notebook"]["counts"]) == (1, {"pages_count": 1})
    assert stats["notebook"]["bytes"] > 0
    assert cli("sweep").stdout == "Removed: notebook 1.\n"


@pytest.mark.sqlite_only
def test_doctor_says_what_to_do(host, cli, db_url, notebook_installed, monkeypatch):
    assert {row["status"] for row in json.loads(cli("doctor", "--json").stdout)} == {"ok"}
    Path(db_url).chmod(0o644)
    Path(".memory.db.left").mkdir()
    host.db.write(lambda tx: tx.execute("DROP TABLE memory_erased_threads").rowcount)
    shutil.rmtree(notebook_installed)
    monkeypatch.setenv("AGENT_MEMORY_ENABLED_PLUGINS", "[]")
    done = cli("doctor", check=False)
    assert done.returncode == 1
    assert "'memory_erased_threads' is gone" in done.stdout
    assert "chmod 600" in done.stdout
    assert "that was cut short" in done.stdout
    assert "'notebook' has tables here but is not installed" in done.stdout
