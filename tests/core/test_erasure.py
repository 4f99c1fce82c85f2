import json
import shutil
from contextlib import closing
from pathlib import Path

import pytest

from agent_memory import (
    ErasePending,
    IncompleteErase,
    IncompleteExport,
    InvalidInput,
    MemoryPlugin,
    Migration,
    NewerSchema,
    PluginNotInstalled,
    UserErased,
    hookimpl,
)
from agent_memory._sqlite import engine
from tests.core.test_search import by_topic
from tests.support.files import connect
from tests.support.programs import finish, occurrences, start, tell

ADA = "ada@example.org"


@pytest.fixture
def host(host):
    host.notebook.add(ADA, "Quokkas drink espresso")
    host.notebook.add("bob", "Bob drinks tea")
    return host


def traces(db_url):
    return sum(occurrences(db_url, ADA, "Quokkas", "quokka").values())


class Hoarder(MemoryPlugin):
    name, tables = "hoarder", ("hoard",)

    @hookimpl
    def memory_migrations(self):
        return [Migration("create", "CREATE TABLE hoard (user_id TEXT)")]


def test_erasure_counts_by_plugin_and_spares_others(host):
    assert host.erase_user(ADA) == {"notebook": 1}
    assert host.notebook.find(ADA, "espresso") == []
    assert host.notebook.find("bob", "tea") == ["Bob drinks tea"]
    with pytest.raises(UserErased):
        host.notebook.add(ADA, "back again")
    assert host.erase_user(ADA) == host.erase_user("nobody") == {"notebook": 0}


def test_a_plugin_that_this_process_never_enabled_is_erased_too(host, open_memory):
    other = open_memory(enabled_plugins=[])
    assert other.erase_user(ADA) == {"notebook": 1}
    assert other.plugins.get("notebook").state == "disabled"


def test_tables_of_an_uninstalled_plugin_stop_the_erasure(host, notebook_installed, open_memory):
    shutil.rmtree(notebook_installed)
    other = open_memory(enabled_plugins=[])
    with pytest.raises(IncompleteErase, match="'notebook', which is not installed"):
        other.erase_user(ADA)
    host.notebook.add(ADA, "still allowed")
    with pytest.raises(IncompleteExport, match="'notebook', which is not installed"):
        other.export_user(ADA)
    assert other.export_user(ADA, skip=["notebook"])["left_out"] == {"notebook": "was skipped"}
    assert other.erase_user(ADA, skip=["notebook"]) == {}
    assert len(host.notebook.all(ADA)) == 2


def test_tables_of_a_plugin_with_no_erase_hook_stop_the_erasure(host):
    host.plugins.register(Hoarder)
    host.plugins.enable("hoarder")
    with pytest.raises(IncompleteErase, match="no memory_erase hook"):
        host.erase_user(ADA)
    assert host.erase_user(ADA, skip="hoarder") == {"notebook": 1}


def test_one_failing_hook_undoes_the_whole_erasure(host):
    class Stubborn(Hoarder):
        name = "stubborn"

        @hookimpl
        def memory_erase(self):
            raise KeyError

    host.plugins.register(Stubborn)
    host.plugins.enable("stubborn")
    with pytest.raises(KeyError):
        host.erase_user(ADA)
    host.notebook.add(ADA, "still allowed")
    assert len(host.notebook.all(ADA)) == 2


@pytest.mark.sqlite_only
def test_no_byte_of_the_text_or_the_id_is_left(host, db_url):
    assert traces(db_url) > 0
    host.erase_user(ADA)
    assert traces(db_url) == 0


@pytest.mark.sqlite_only
def test_without_a_scrub_the_next_sweep_of_any_process_removes_the_bytes(host, db_url, cli):
    host.erase_user(ADA, scrub=False)
    assert traces(db_url) > 0
    assert "bytes are still in the file" in cli("doctor").stdout
    cli("sweep")
    assert traces(db_url) == 0


@pytest.mark.sqlite_only
def test_a_reader_that_blocks_the_scrub_leaves_it_pending(host, db_url, monkeypatch):
    monkeypatch.setattr(engine, "_SCRUB_PATIENCE", 0.1)
    with closing(connect(db_url)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM pages").fetchall()
        with pytest.raises(ErasePending, match=r"rows are gone.*sweep") as raised:
            host.erase_user(ADA)
        assert (raised.value.counts, host.notebook.all(ADA)) == ({"notebook": 1}, [])
        with pytest.raises(ErasePending):
            host.sweep()
    host.sweep()
    assert traces(db_url) == 0


@pytest.mark.stress
@pytest.mark.sqlite_only
def test_eight_processes_that_erase_at_once_share_their_rewrites(host, db_url):
    def rewrites():
        """Each VACUUM adds one to it."""
        return host.db.read(lambda tx: tx.execute("PRAGMA schema_version").fetchone()[0])

    eight = [f"user{number}" for number in range(8)]
    for user in eight:
        host.notebook.add(user, "Numbats eat termites")
    program = """
        import sys
        from agent_memory import AgentMemory
        memory = AgentMemory(sys.argv[1])
        print(flush=True)
        input()
        memory.erase_user(sys.argv[2])
    """
    before, processes = rewrites(), [start(program, db_url, user) for user in eight]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        tell(process)
    for process in processes:
        finish(process)
    assert 1 <= rewrites() - before <= 2
    assert occurrences(db_url, "Numbats") == {"Numbats": 0}


def test_an_export_survives_json_and_its_import_gets_vectors(host, open_memory, new_db_url):
    data = json.loads(json.dumps(host.export_user(ADA)))
    other = open_memory(new_db_url(), embed=by_topic)
    other.import_user(data)
    assert other.export_user(ADA) == data
    assert other.notebook.find(ADA, "coffee") == ["Quokkas drink espresso"]
    assert other.notebook.all("bob") == []


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"plugins": []}, InvalidInput, "not the result of export_user"),
        ({"format": 2}, NewerSchema, "Upgrade"),
        ({"format": None}, InvalidInput, "format"),
        ({"user_id": ""}, InvalidInput, "user_id"),
        ({"plugins": {"notebook": ["a"]}}, InvalidInput, "'notebook' is malformed"),
        ({"plugins": {"notebook": {"a": "fine", "b": 5}}}, InvalidInput, "must be text"),
        ({"plugins": {"notebook": {"a": "fine"}, "diary": 1}}, PluginNotInstalled, "diary"),
        ({"plugins": {"diary": {"days": [{}], "n": 0}}}, PluginNotInstalled, "diary"),
    ],
)
def test_a_bad_import_names_the_cause_and_writes_nothing(host, change, error, message):
    with pytest.raises(error, match=message):
        host.import_user({"format": 1, "user_id": "eve", "plugins": {}} | change)
    assert host.notebook.all("eve") == []


@pytest.mark.parametrize("empty", [None, [], {}, {"threads": [], "more": {"cache": []}}])
def test_an_empty_part_needs_no_plugin(host, empty):
    host.import_user(
        {"format": 1, "user_id": "eve", "plugins": {"diary": empty, "notebook": {"1": "a"}}}
    )
    assert host.notebook.all("eve") == ["a"]


def test_an_import_cannot_bring_an_erased_user_back(host):
    data = host.export_user(ADA)
    host.erase_user(ADA)
    with pytest.raises(UserErased):
        host.import_user(data)


@pytest.mark.sqlite_only
class TestRestore:
    @pytest.fixture
    def backup(self, host, tmp_path):
        host.backup(tmp_path / "backup.db")
        return tmp_path / "backup.db"

    def test_a_running_process_sees_the_restored_data_in_its_searches(self, host, backup, cli):
        host.notebook.add("bob", "later rain")
        assert host.notebook.find("bob", "rain") == ["later rain"]
        cli("restore", backup, "--yes")
        host.notebook.add("bob", "other snow")
        assert host.notebook.find("bob", "rain or snow") == ["other snow"]

    def test_an_erased_user_stays_erased(self, host, backup, cli, db_url):
        host.erase_user(ADA)
        before = backup.read_bytes()
        assert "Erasures applied again: 1" in cli("restore", backup, "--yes").stdout
        assert traces(db_url) == 0
        assert host.notebook.all("bob") == ["Bob drinks tea"]
        assert backup.read_bytes() == before
        with pytest.raises(UserErased):
            host.notebook.add(ADA, "back again")

    def test_a_readmitted_user_gets_only_what_they_stored_since(self, host, backup, cli):
        host.erase_user(ADA)
        host.readmit_user(ADA)
        host.notebook.add(ADA, "a fresh start")
        host.backup("newer.db")
        cli("restore", backup, "--yes")
        assert host.notebook.all(ADA) == []
        host.notebook.add(ADA, "allowed")
        cli("restore", "newer.db", "--yes")
        assert host.notebook.all(ADA) == ["a fresh start"]

    @pytest.mark.parametrize("loss", ["deleted", "overwritten"])
    def test_a_lost_file_comes_back_with_a_warning(
        self, host, backup, cli, db_url, open_memory, loss
    ):
        host.close()
        Path(db_url).unlink() if loss == "deleted" else Path(db_url).write_bytes(b"junk" * 2000)
        assert "record of erasures was lost" in cli("restore", backup, "--yes").stdout
        assert open_memory().notebook.all("bob") == ["Bob drinks tea"]
        assert len(list(backup.parent.glob("*.damaged-*"))) == (loss == "overwritten")

    @pytest.mark.parametrize("fault", ["empty", "text", "cut short", "newer"])
    def test_a_bad_backup_changes_nothing(self, host, backup, cli, fault):
        if fault == "newer":
            with closing(connect(backup)) as connection, connection:
                connection.execute("INSERT INTO memory_migrations VALUES ('notebook', 'next', 0)")
        else:
            content = {
                "empty": b"",
                "text": b"hello" * 999,
                "cut short": backup.read_bytes()[:30000],
            }
            backup.write_bytes(content[fault])
        host.notebook.add("bob", "later")
        done = cli("restore", backup, "--yes", check=False)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
        assert "later" in host.notebook.all("bob")

    def test_a_backup_needs_no_file_beside_it(self, backup):
        with closing(connect(backup)) as connection:
            assert connection.execute("SELECT COUNT(*) FROM pages").fetchone() == (2,)
            assert list(backup.parent.glob("backup.db*")) == [backup]

    def test_a_backup_never_overwrites(self, backup, cli, db_url):
        for target in (backup, db_url):
            assert "already exists" in cli("backup", target, check=False).stderr
