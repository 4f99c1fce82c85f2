"""The command `rekey`."""

import itertools
import json
import os
import signal
import stat
from pathlib import Path

import pytest

from agent_memory import AgentMemory, ConfigError
from agent_memory._sqlite.file import File
from tests.compat.recorded import load_database
from tests.support.programs import finish, run, start, tell

pytestmark = pytest.mark.sqlite_only

ONE, TWO = "0123456789abcdef" * 4, "fedcba9876543210" * 4


@pytest.fixture(autouse=True)
def use_key(monkeypatch):
    def use(key):
        monkeypatch.setenv("AGENT_MEMORY_ENCRYPTION_KEY", key or "")

    use(None)
    return use


def dump(path, key):
    """Every table, index and row, and the settings that the file holds."""
    with File(Path(path).resolve(), key).opened() as connection:
        schema = connection.execute("SELECT name, type, sql FROM sqlite_master").fetchall()
        tables = [name for name, kind, _ in schema if kind == "table"]
        queries = [f"SELECT * FROM {table}" for table in tables]
        queries += ["PRAGMA integrity_check", "PRAGMA auto_vacuum", "PRAGMA user_version"]
        return set(schema), {sql: connection.execute(sql).fetchall() for sql in queries}


def test_a_key_is_set_changed_and_removed_with_nothing_lost(cli, db_url, use_key, tmp_path):
    load_database(db_url)
    with File(Path(db_url)).opened() as connection:
        connection.execute("PRAGMA user_version = 7")
    Path(db_url).chmod(0o640)
    before = dump(db_url, None)
    for old, new in itertools.pairwise([None, ONE, TWO, None]):
        use_key(old)
        done = cli("rekey", input=f"{new}\n") if new else cli("rekey", "--remove", "--yes")
        assert not any(key in done.stdout + done.stderr for key in (ONE, TWO))
        assert list(tmp_path.iterdir()) == [Path(db_url)]
        assert stat.S_IMODE(Path(db_url).stat().st_mode) == 0o640
        assert (b"RabbitMQ" in Path(db_url).read_bytes()) == (new is None)
        assert dump(db_url, new) == before
        with pytest.raises(ConfigError, match="encrypted"):
            AgentMemory(db_url)


@pytest.mark.parametrize(
    ("arguments", "typed", "setting"),
    [
        ([], f"\ufeff{ONE.upper()}\r\n", None),
        (["--new-key", ONE], "", None),
        ([], ONE, ONE),
        ([], "", ONE),
    ],
)
def test_the_ways_to_give_a_first_key(cli, db_url, use_key, arguments, typed, setting):
    AgentMemory(db_url, enabled_plugins=[]).close()
    use_key(setting)
    assert json.loads(cli("rekey", *arguments, "--json", input=typed).stdout)["changed"]
    use_key(ONE)
    AgentMemory(db_url, enabled_plugins=[]).close()
    assert "Nothing was changed" in cli("rekey", input=ONE).stdout


@pytest.mark.parametrize(
    ("arguments", "typed", "setting", "cause"),
    [
        ([], TWO[:-1], ONE, "64 hex digits"),
        ([], "", ONE, "64 hex digits"),
        ([], f"{TWO[:-2]}'\"", ONE, "64 hex digits"),
        ([TWO], "", ONE, "standard input"),
        (["--remove", "--new-key", TWO], "", ONE, "not both"),
        (["--remove"], "n\n", ONE, "Nothing was changed"),
        ([], TWO, None, "encryption_key is not set"),
        ([], TWO, TWO, "not its key"),
    ],
)
def test_a_mistake_changes_nothing_and_shows_no_key(
    cli, db_url, use_key, arguments, typed, setting, cause
):
    AgentMemory(db_url, enabled_plugins=[], encryption_key=ONE).close()
    before = Path(db_url).read_bytes()
    use_key(setting)
    done = cli("rekey", *arguments, input=typed, check=False)
    assert done.returncode and cause in done.stderr and TWO[:20] not in done.stderr
    assert Path(db_url).read_bytes() == before


def test_it_refuses_while_the_file_is_open_and_the_other_process_loses_nothing(cli, db_url):
    with AgentMemory(db_url, enabled_plugins=[]):
        assert "is in use" in cli("rekey", input=ONE, check=False).stderr
    other = start(
        """
        import sys
        from agent_memory import AgentMemory
        db = AgentMemory(sys.argv[1], enabled_plugins=[]).db
        db.write(lambda tx: tx.execute("CREATE TABLE t AS SELECT 'before'"))
        print(flush=True)
        input()
        db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('after')"))
        """,
        db_url,
    )
    assert other.stdout.readline(), finish(other)
    assert "is in use" in cli("rekey", input=ONE, check=False).stderr
    tell(other)
    finish(other)
    cli("rekey", input=ONE)
    assert dump(db_url, ONE)[1]["SELECT * FROM t"] == [("before",), ("after",)]


def test_a_process_that_starts_meanwhile_writes_nothing_to_the_old_file(
    cli, db_url, monkeypatch, tmp_path
):
    AgentMemory(db_url, enabled_plugins=[]).close()
    late = start(
        """
        import sys
        from agent_memory import AgentMemory, StorageError
        from agent_memory._sqlite import connection
        connection.random.uniform = lambda *_: print(flush=True) or input() or 0
        input()
        try:
            AgentMemory(sys.argv[1], enabled_plugins=[])
        except StorageError as error:
            print(error)
        """,
        db_url,
    )

    def while_locked(file):
        tell(late)
        assert late.stdout.readline(), finish(late)

    monkeypatch.setattr("agent_memory._sqlite.rekey._verify", while_locked)
    cli("rekey", input=ONE)
    tell(late)
    assert "replaced" in finish(late)
    assert list(tmp_path.iterdir()) == [Path(db_url)]
    assert dump(db_url, ONE)[1]["PRAGMA integrity_check"] == [("ok",)]


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root gives files away")
def test_the_file_keeps_its_owner(cli, db_url):
    AgentMemory(db_url, enabled_plugins=[]).close()
    os.chown(db_url, 65534, 65534)
    cli("rekey", input=ONE)
    assert Path(db_url).stat().st_uid == 65534


KILLED_AT_EACH_STEP = """
    import itertools, os, pathlib, shutil, signal, sys
    from agent_memory._sqlite import cipher, file, rekey

    old, new = (key or None for key in sys.argv[1:3])

    def step(*_, steps=itertools.count()):
        if next(steps) == last:
            os.kill(os.getpid(), signal.SIGKILL)

    def connect(*args, real=file.File.connect, **options):
        connection = real(*args, **options)
        connection.set_progress_handler(step, 1500)
        return connection

    def before_each_line(frame, event, argument):
        if frame.f_code.co_filename == rekey.__file__:
            step()
            return before_each_line

    for last in itertools.count(0, int(sys.argv[3])):
        path = pathlib.Path(shutil.copytree("crashed", f"run{last}"), "m.db").resolve()
        if (child := os.fork()) == 0:
            file.File.connect = connect
            sys.settrace(before_each_line)
            rekey.rekey(file.File(path, old), new)
            os._exit(0)
        if (status := os.waitpid(child, 0)[1]) != signal.SIGKILL:
            sys.exit(status)
"""


@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.stress)])
@pytest.mark.parametrize(
    ("old", "new"), [(None, ONE), (ONE, TWO), (ONE, None)], ids=["set", "change", "remove"]
)
def test_a_kill_at_any_step_leaves_the_whole_file_under_one_of_the_keys(
    cli, use_key, tmp_path, old, new, stride
):
    use_key(old)
    writer = start(
        """
        from agent_memory import AgentMemory
        db = AgentMemory("crashed/m.db", enabled_plugins=[]).db
        db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT PRIMARY KEY)"))
        db.write(lambda tx: tx.executemany("INSERT INTO t VALUES (?)", zip(range(2000))))
        print(flush=True)
        input()
        """
    )
    assert writer.stdout.readline(), finish(writer)
    writer.send_signal(signal.SIGKILL)  # So the rows are in the WAL alone.
    writer.communicate()
    run(KILLED_AT_EACH_STEP, old or "", new or "", stride)
    whole, keys = dump("crashed/m.db", old), {}
    for path in tmp_path.glob("run*/m.db"):
        try:
            found, keys[path] = dump(path, new), new
        except ConfigError:
            found, keys[path] = dump(path, old), old
        assert found == whole
    assert len(whole[1]["SELECT * FROM t"]) == 2000 and set(keys.values()) == {old, new}
    cut_short = next(path for path in keys if list(path.parent.glob(".m.db.rekey/*")))
    cli("rekey", *(["--new-key", new] if new else ["--remove", "--yes"]), db=cut_short)
    assert list(cut_short.parent.iterdir()) == [cut_short]
