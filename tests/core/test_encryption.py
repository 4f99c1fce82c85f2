"""The setting `encryption_key`. `--engine encrypted` runs the other tests with it."""

import logging
import os
import sqlite3
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from agent_memory import AgentMemory, ConfigError, StorageError
from agent_memory._sqlite import sizes
from agent_memory._sqlite.file import File
from tests.support.programs import run

pytestmark = pytest.mark.sqlite_only

KEY, OTHER = "0123456789abcdef" * 4, "fedcba9876543210" * 4
SECRET = "Quokkas drink espresso"


@pytest.fixture
def use_key(monkeypatch):
    def use(key):
        monkeypatch.setenv("AGENT_MEMORY_ENCRYPTION_KEY", key or "")

    use(KEY)
    return use


@pytest.fixture
def host(use_key, notebook_installed, open_memory):
    host = open_memory()
    host.notebook.add("ada", SECRET)
    return host


def in_clear(folder):
    """The files that show the secret, or that they are a database."""
    return run(
        """
        import pathlib, sys
        for file in sorted(pathlib.Path(sys.argv[1]).rglob("*.db*")):
            if file.is_file() and any(w in file.read_bytes() for w in (b"uokka", b"CREATE TABLE")):
                print(file.name)
        """,
        folder,
    ).split()


def test_the_file_its_wal_and_its_copies_show_nothing(host, cli, open_memory, tmp_path, use_key):
    host.backup("backup.db")
    cli("copy", "copy.db")
    for copy in ("backup.db", "copy.db"):
        assert open_memory(copy).notebook.find("ada", "espresso") == [SECRET]
    use_key(None)
    open_memory("clear.db").notebook.add("ada", SECRET)
    assert in_clear(tmp_path) == ["clear.db-wal"]


@pytest.mark.parametrize("backup_key", [KEY, None])
def test_a_restore_makes_no_clear_copy(
    host, cli, open_memory, use_key, tmp_path, tmp_path_factory, monkeypatch, backup_key
):
    backup, seen = tmp_path_factory.mktemp("backups") / "backup.db", []
    use_key(backup_key)
    earlier = open_memory(backup.with_name("earlier.db"))
    earlier.notebook.add("bob", "Quokkas smile")
    earlier.notebook.add("ada", SECRET)
    earlier.backup(backup)
    use_key(KEY)
    host.erase_user("ada")

    def look(tx):
        seen.append((len(list(tmp_path.glob(".memory.db.*/memory.db"))), in_clear(tmp_path)))

    monkeypatch.setattr("agent_memory._search.documents.start_new_epoch", look)
    cli("restore", backup, "--yes")
    assert (seen, in_clear(tmp_path)) == ([(1, [])], [])
    assert [host.notebook.all(user) for user in ("ada", "bob")] == [[], ["Quokkas smile"]]


@pytest.mark.skipif(sys.platform != "linux", reason="reads deleted files through /proc")
def test_the_temporary_files_of_a_scrub_and_a_sort_show_nothing(use_key, db_url, monkeypatch):
    temporary = []

    def look():
        for link in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):
                if "etilqs" in os.fspath(link.readlink()) and (data := link.read_bytes()):
                    temporary.append(b"uokka" in data)

    def watched(*args, real=File.connect, **options):
        connection = real(*args, **options)
        connection.set_progress_handler(look, 2000)
        return connection

    monkeypatch.setattr(File, "connect", watched)
    with AgentMemory(db_url, enabled_plugins=[]) as memory:
        memory.db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT)"))
        rows = [(SECRET * 400,)] * 3000
        memory.db.write(lambda tx: tx.executemany("INSERT INTO t VALUES (?)", rows), "ada")
        memory.db.read(lambda tx: tx.execute("SELECT k FROM t ORDER BY random()").fetchone())
        memory.erase_user("ada")
    assert temporary and not any(temporary)


@pytest.mark.parametrize("still_open", [True, False])
@pytest.mark.parametrize(
    ("written", "given", "cause"),
    [
        (KEY, None, "encryption_key is not set"),
        (KEY, OTHER, "encryption_key is not its key"),
        (None, KEY, "not encrypted.*rekey"),
    ],
)
def test_a_key_that_does_not_fit_is_one_clear_error(
    use_key, open_memory, cli, capfd, written, given, cause, still_open
):
    use_key(written)
    first = open_memory(enabled_plugins=[])
    first.db.write(lambda tx: tx.execute("CREATE TABLE t AS SELECT 'kept'"))
    still_open or first.close()
    use_key(given)
    with pytest.raises(ConfigError, match=cause) as raised:
        open_memory()
    said = cli("doctor", check=False).stderr
    assert said == f"Error: {raised.value}\n" and KEY not in said and OTHER not in said
    assert capfd.readouterr().err == ""
    use_key(written)
    db = open_memory(enabled_plugins=[]).db
    assert db.read(lambda tx: tx.execute("SELECT * FROM t").fetchall()) == [("kept",)]


@pytest.mark.parametrize(
    ("live", "backup", "given"),
    [
        (KEY, None, None),
        (KEY, OTHER, OTHER),
        (None, KEY, KEY),
        (KEY, OTHER, KEY),
        (None, KEY, None),
    ],
)
def test_restore_never_takes_another_key_for_damage(use_key, cli, tmp_path, live, backup, given):
    for name, key in {"memory.db": live, "backup.db": backup}.items():
        use_key(key)
        AgentMemory(name, enabled_plugins=[]).close()
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    use_key(given)
    done = cli("restore", "backup.db", "--yes", check=False)
    assert done.returncode == 1 and "encryption_key" in done.stderr
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_changed_byte_is_damage_that_restore_mends(host, cli, db_url, open_memory):
    host.backup("backup.db")
    sql = "SELECT rootpage FROM sqlite_master WHERE name = 'pages'"
    (page,) = host.db.read(lambda tx: tx.execute(sql).fetchone())
    host.close()
    data = bytearray(Path(db_url).read_bytes())
    data[(page - 1) * 4096 + 2000] ^= 1
    Path(db_url).write_bytes(data)
    with AgentMemory(db_url) as memory, pytest.raises(StorageError, match="corrupt"):
        memory.notebook.all("ada")
    assert "corrupt" in cli("doctor", check=False).stdout
    assert "damaged file" in cli("restore", "backup.db", "--yes").stdout
    assert open_memory().notebook.all("ada") == [SECRET]


def test_a_file_that_is_no_database_is_not_blamed_on_the_key(use_key, tmp_path):
    (tmp_path / "list.txt").write_bytes(b"milk and eggs\n\n\n" * 512)
    with pytest.raises(StorageError, match="file is not a database"):
        AgentMemory(tmp_path / "list.txt")


def test_errors_are_those_of_sqlite3(use_key, db):
    def insert_twice(tx):
        tx.execute("INSERT INTO t VALUES ('a', 0)")
        with pytest.raises(sqlite3.IntegrityError) as raised:
            tx.executemany("INSERT INTO t VALUES (?, 0)", [("a",)])
        return raised.value.sqlite_errorname

    assert db.write(insert_twice).startswith("SQLITE_CONSTRAINT")
    late = "SELECT abs(column1) FROM (VALUES (1), (2), (3), (-9223372036854775808))"
    for fetch in (list, lambda cursor: cursor.fetchall(), lambda cursor: cursor.fetchmany(9)):
        with pytest.raises(sqlite3.OperationalError, match="overflow"):
            db.read(lambda tx, fetch=fetch: fetch(tx.execute(late)))


async def test_aconnect_reads_and_nothing_shows_the_key(host, caplog):
    caplog.set_level(logging.DEBUG)
    async with host.db.aconnect() as connection:
        connection.row_factory = sqlite3.Row
        async with connection.execute("SELECT body FROM pages") as cursor:
            assert [row["body"] async for row in cursor] == [SECRET]
        with pytest.raises(sqlite3.OperationalError, match="readonly"):
            await connection.execute("DELETE FROM pages")
    shown = [caplog.text, host, await host.ahealth(), await host.adoctor(), File(Path(), KEY)]
    assert caplog.text and KEY not in repr(shown)


def test_sizes_are_estimated_without_dbstat(use_key, open_memory):
    def fill(tx):
        for table, rows in {"small": 300, "large": 3000}.items():
            tx.execute(f"CREATE TABLE {table} (k TEXT PRIMARY KEY, v TEXT)")
            values = [(f"{n:020}", "é" * 100) for n in range(rows)]
            tx.executemany(f"INSERT INTO {table} VALUES (?, ?)", values)

    memory = open_memory(enabled_plugins=[])
    memory.db.write(fill)
    found = memory.db.read(lambda tx: sizes.estimated_sizes(tx, memory.db.tables(tx)))
    assert 8 < found["large"] / found["small"] <= 10
    total = sum(plugin.bytes for plugin in memory.stats())
    memory.close()
    assert total == pytest.approx(Path("memory.db").stat().st_size, rel=0.02)


def test_without_the_extra_the_error_names_it_and_no_file_is_made(use_key, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "agent_memory._sqlite.cipher", None)
    monkeypatch.delattr("agent_memory._sqlite.cipher", raising=False)
    with pytest.raises(ConfigError, match=r"\[encrypted\]"):
        AgentMemory("memory.db")
    assert list(tmp_path.iterdir()) == []


def test_a_server_refuses_the_setting(use_key, cli):
    with pytest.raises(ConfigError, match="server's own means"):
        AgentMemory("postgresql:///memory")
    assert "works on a file" in cli("rekey", db="postgresql:///memory", check=False).stderr
