"""The file under strain: other processes, forks, a full disk, damage."""

import os
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from agent_memory import AgentMemory, StorageError
from agent_memory._sqlite import connection
from tests.support.files import connect
from tests.support.programs import finish, run, start, tell


def keys(db):
    return db.read(lambda tx: sorted(key for (key,) in tx.execute("SELECT k FROM t")))


def test_a_program_that_never_closes_exits_with_its_writes_on_disk(db, db_url):
    run(
        """
        import asyncio, sys
        from agent_memory import AgentMemory
        db = AgentMemory(sys.argv[1], enabled_plugins=[]).db
        db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('sync', 0)"))
        asyncio.run(db.awrite(lambda tx: tx.execute("INSERT INTO t VALUES ('async', 0)")))
        asyncio.run(db.aread(lambda tx: None))
        """,
        db_url,
    )
    assert keys(db) == ["async", "sync"]


def test_eight_processes_may_create_the_database_at_once(new_db_url, open_memory):
    urls = [new_db_url() for _ in range(5)]
    source = """
        import sys
        from agent_memory import AgentMemory
        from tests.support.notebook import NotebookPlugin
        for url in sys.argv[1:]:
            print(flush=True)
            input()
            with AgentMemory(url, enabled_plugins=[]) as memory:
                memory.plugins.register(NotebookPlugin)
                assert memory.plugins.enable("notebook"), memory.plugins.list_plugins()
                memory.notebook.add("ada", "here")
        """
    programs = [start(source, *urls) for _ in range(8)]
    for _ in urls:
        assert all(program.stdout.readline() for program in programs), list(map(finish, programs))
        for program in programs:
            tell(program)
    list(map(finish, programs))
    for url in urls:
        db = open_memory(url, enabled_plugins=[]).db
        assert db.read(lambda tx: tx.execute("SELECT COUNT(*) FROM pages").fetchone()) == (8,)


def test_a_forked_child_works_even_after_its_parent_closes(db_url, open_memory):
    run(
        """
        import asyncio, os, sys
        from agent_memory import AgentMemory
        memory = AgentMemory(sys.argv[1], enabled_plugins=[])
        db = memory.db
        db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT)"))

        def work(name):
            db.write(lambda tx: tx.execute("INSERT INTO t VALUES (?)", (name,)))
            asyncio.run(db.awrite(lambda tx: tx.execute("INSERT INTO t VALUES (?)", (name + "!",))))
            asyncio.run(db.aread(lambda tx: tx.execute("SELECT * FROM t").fetchall()))

        work("before")
        child_began, parent_closed = os.pipe(), os.pipe()
        if (child := os.fork()) == 0:
            work("child")
            os.write(child_began[1], b".")
            os.read(parent_closed[0], 1)
            work("orphan")
            os._exit(0)
        os.close(child_began[1])
        os.read(child_began[0], 1)
        work("parent")
        memory.close()
        os.write(parent_closed[1], b".")
        assert os.waitpid(child, 0)[1] == 0
        """,
        db_url,
    )
    names = ("before", "child", "orphan", "parent")
    assert keys(open_memory(enabled_plugins=[]).db) == [n + end for n in names for end in ("", "!")]


def test_a_fork_while_other_threads_write_loses_and_repeats_nothing(db_url):
    run(
        """
        import itertools, os, sys, threading
        from agent_memory import AgentMemory
        db = AgentMemory(sys.argv[1], enabled_plugins=[]).db
        db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT)"))
        numbers, written, stop = itertools.count(), [], threading.Event()

        def add(key):
            db.write(lambda tx: tx.execute("INSERT INTO t VALUES (?)", (key,)))
            written.append(key)

        def churn():
            while not stop.is_set():
                add(str(next(numbers)))

        threads = [threading.Thread(target=churn) for _ in range(3)]
        [thread.start() for thread in threads]
        for n in range(8):
            if (child := os.fork()) == 0:
                add(f"child {n}")
                os._exit(0)
            assert os.waitpid(child, 0)[1] == 0
            written.append(f"child {n}")
        stop.set()
        [thread.join() for thread in threads]
        stored = db.read(lambda tx: [key for (key,) in tx.execute("SELECT k FROM t")])
        assert sorted(stored) == sorted(written)
        """,
        db_url,
    )


@pytest.mark.sqlite_only
def test_a_full_disk_is_a_storage_error_and_mends(db_url):
    run(
        """
        import asyncio, resource, signal, sys
        from agent_memory import AgentMemory, StorageError
        db = AgentMemory(sys.argv[1], enabled_plugins=[]).db
        db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT)"))

        def add(key):
            return lambda tx: tx.execute("INSERT INTO t VALUES (?)", (key,)).rowcount

        async def together():
            calls = [db.awrite(add(key)) for key in ("a", "x" * 3_000_000, "b")]
            return await asyncio.gather(*calls, return_exceptions=True)

        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        _, ceiling = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, ceiling))
        first, error, last = asyncio.run(together())
        assert (first, last) == (1, 1) and isinstance(error, StorageError), (first, error, last)
        assert sys.argv[1] in str(error) and "full" in str(error)
        resource.setrlimit(resource.RLIMIT_FSIZE, (ceiling, ceiling))
        db.write(add("y" * 3_000_000))
        rows = db.read(lambda tx: tx.execute("SELECT k FROM t").fetchall())
        assert [key[0] for (key,) in rows] == ["a", "b", "y"]
        """,
        db_url,
    )


@pytest.mark.sqlite_only
def test_a_read_only_folder_is_a_storage_error_and_mends():
    run(
        """
        import os, pathlib, tempfile
        from agent_memory import AgentMemory, StorageError
        AgentMemory("warm-up.db", enabled_plugins=[]).close()
        os.chdir("/")
        if os.getuid() == 0:  # Root may write anywhere.
            os.setuid(65534)
        with tempfile.TemporaryDirectory() as name:
            folder = pathlib.Path(name)
            with AgentMemory(folder / "old.db", enabled_plugins=[]) as memory:
                memory.db.write(lambda tx: tx.execute("CREATE TABLE t AS SELECT 'kept' AS k"))
            folder.chmod(0o500)
            for file in ("old.db", "new.db"):
                try:
                    AgentMemory(folder / file, enabled_plugins=[])
                except StorageError as error:
                    assert file in str(error) and "may write" in str(error), error
                else:
                    raise AssertionError(file)
            folder.chmod(0o700)
            with AgentMemory(folder / "old.db", enabled_plugins=[]) as memory:
                rows = memory.db.write(lambda tx: tx.execute("SELECT k FROM t").fetchall())
            assert rows == [("kept",)]
        """
    )


@pytest.mark.sqlite_only
@pytest.mark.parametrize("content", [b"x", b"my shopping list\n", b"\xff" * 10_000])
def test_a_file_that_is_not_a_database_is_named_and_left_alone(tmp_path, content):
    path = tmp_path / "list.txt"
    path.write_bytes(content)
    with pytest.raises(StorageError, match=r"list\.txt.*not a database"):
        AgentMemory(path)
    assert path.read_bytes() == content
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.sqlite_only
def test_a_folder_is_not_a_database(tmp_path):
    with pytest.raises(StorageError, match="folder"):
        AgentMemory(tmp_path)


@pytest.mark.sqlite_only
def test_damage_is_a_storage_error_and_fails_doctor(db_url, cli):
    with AgentMemory(db_url, enabled_plugins=[]) as memory:
        memory.db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT)"))
        memory.db.write(lambda tx: tx.executemany("INSERT INTO t VALUES (?)", [("k" * 99,)] * 9999))
    with Path(db_url).open("r+b") as file:
        file.seek(-200_000, os.SEEK_END)
        file.write(b"\xff" * 100_000)
    memory = AgentMemory(db_url, enabled_plugins=[])
    with memory, pytest.raises(StorageError, match=r"corrupt.*restore"):
        keys(memory.db)
    report = cli("doctor", check=False)
    assert report.returncode == 1
    assert "corrupt" in report.stdout


@pytest.mark.sqlite_only
def test_a_writer_waits_for_another_programs_lock_and_then_gives_up(db, db_url, monkeypatch):
    def add(tx):
        return tx.execute("INSERT INTO t VALUES ('a', 0)").rowcount

    with closing(connect(db_url, check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        with monkeypatch.context() as patch, pytest.raises(StorageError, match="locked"):
            patch.setattr(connection, "LOCK_TIMEOUT", 0.1)
            db.write(add)
        threading.Timer(0.2, other.rollback).start()
        assert db.write(add) == 1


@pytest.mark.sqlite_only
def test_the_wal_stays_bounded_under_readers_that_overlap(db, db_url):
    stop = threading.Event()

    def read():
        while not stop.is_set():
            db.read(lambda tx: (tx.execute("SELECT COUNT(*) FROM t").fetchone(), stop.wait(0.02)))

    sizes = []
    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read) for _ in range(4)]
        for n in range(120):
            row = (f"{n}" + "x" * 500_000,)
            db.write(lambda tx, row=row: tx.execute("INSERT INTO t VALUES (?, 0)", row))
            sizes.append(Path(f"{db_url}-wal").stat().st_size)
        stop.set()
        [reader.result() for reader in readers]
    assert max(sizes) < 40 * 2**20 < Path(db_url).stat().st_size


@pytest.mark.sqlite_only
def test_new_files_are_private(open_memory, tmp_path):
    folder = tmp_path / "a folder? #1 100% 数据"
    memory = open_memory(folder / "m.db", enabled_plugins=[])
    memory.backup(folder / "backup.db")
    modes = {file.name: stat.S_IMODE(file.stat().st_mode) for file in folder.iterdir()}
    assert modes == dict.fromkeys(["m.db", "m.db-wal", "m.db-shm", "backup.db"], 0o600)


@pytest.mark.sqlite_only
def test_two_instances_on_one_file_close_apart_and_the_last_leaves_one_file(tmp_path):
    one, other = (AgentMemory(tmp_path / "m.db", enabled_plugins=[]) for _ in range(2))
    one.close()
    one.close()
    other.db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT)"))
    assert keys(other.db) == []
    other.close()
    assert list(tmp_path.iterdir()) == [tmp_path / "m.db"]
