"""What operators and SQLite itself do to a file that is in use."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from agent_memory import AgentMemory, StorageError
from agent_memory._sqlite import connection, wal
from tests.support.programs import finish, run, start, tell

pytestmark = pytest.mark.sqlite_only

GONE = "deleted, moved or replaced"


def add(key):
    return lambda tx: tx.execute("INSERT INTO t VALUES (?, 0)", (key,)).rowcount


def keys(db):
    return db.read(lambda tx: sorted(key for (key,) in tx.execute("SELECT k FROM t")))


def delete_all(path):
    for file in path.parent.glob(f"{path.name}*"):
        file.unlink()


LOSSES = {
    "deleted": Path.unlink,
    "deleted with its WAL": delete_all,
    "moved": lambda path: path.rename("moved.db"),
    "replaced": lambda path: Path("backup.db").replace(path),
}


@pytest.mark.parametrize("loss", LOSSES)
async def test_once_the_file_is_gone_no_call_succeeds(host, db_url, loss):
    host.backup("backup.db")
    host.notebook.add("ada", "before")
    LOSSES[loss](Path(db_url))
    with pytest.raises(StorageError, match=GONE):
        host.notebook.add("ada", "after")
    for call in (host.db.awrite, host.db.aread):
        with pytest.raises(StorageError, match=GONE):
            await call(lambda tx: None)
    with pytest.raises(StorageError, match=GONE):
        async with host.db.aconnect():
            pass
    assert GONE in host.health()["notebook"]["error"]


def test_health_is_the_first_to_notice(host, db_url):
    Path(db_url).unlink()
    assert host.health()["notebook"]["status"] == "unhealthy"


@pytest.mark.parametrize("suffix", ["", "-wal"])
def test_a_write_during_which_the_file_goes_is_not_acknowledged(db, db_url, suffix):
    with pytest.raises(StorageError, match=GONE):
        db.write(lambda tx: (add("a")(tx), Path(db_url + suffix).unlink()))


@pytest.mark.parametrize(("gone", "kept"), [("memory.db", "moved.db"), ("memory.db-wal", None)])
def test_the_file_keeps_what_was_acknowledged(db, open_memory, gone, kept):
    db.write(add("acknowledged"))
    Path(gone).rename(kept or "elsewhere")
    with pytest.raises(StorageError, match=GONE):
        db.write(add("refused"))
    assert "acknowledged" in keys(open_memory(kept, enabled_plugins=[]).db)


@pytest.mark.parametrize("ending", ["memory.close()", "pass"])
def test_the_old_wal_is_not_applied_to_the_file_that_took_its_place(db_url, open_memory, ending):
    run(
        f"""
        import os, sys
        from agent_memory import AgentMemory
        memory = AgentMemory(sys.argv[1], enabled_plugins=[])
        memory.db.write(lambda tx: tx.execute("CREATE TABLE t AS SELECT 'backed up' AS k"))
        memory.backup("backup.db")
        memory.db.write(lambda tx: tx.execute("UPDATE t SET k = 'later'"))
        os.replace("backup.db", sys.argv[1])
        {ending}
        """,
        db_url,
    )
    assert keys(open_memory(enabled_plugins=[]).db) == ["backed up"]


def test_a_new_file_works_beside_a_process_that_holds_the_deleted_one(db, db_url, open_memory):
    db.write(add("old"))
    Path(db_url).unlink()
    newcomer = start(
        """
        import sys
        from agent_memory import AgentMemory
        db = AgentMemory(sys.argv[1], enabled_plugins=[]).db
        db.write(lambda tx: tx.execute("CREATE TABLE t AS SELECT 'new' AS k"))
        print(flush=True)
        input()
        db.write(lambda tx: tx.execute("INSERT INTO t VALUES ('newer')"))
        """,
        db_url,
    )
    assert newcomer.stdout.readline(), finish(newcomer)
    with pytest.raises(StorageError, match=GONE):
        db.write(add("lost"))
    tell(newcomer)
    finish(newcomer)
    assert keys(open_memory(enabled_plugins=[]).db) == ["new", "newer"]


def test_a_deleted_folder_is_noticed(open_memory, tmp_path):
    db = open_memory(tmp_path / "data" / "m.db", enabled_plugins=[]).db
    shutil.rmtree(tmp_path / "data")
    with pytest.raises(StorageError, match=GONE):
        db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT)"))


SLOW_SCRUB = """
    import sys
    from agent_memory import AgentMemory
    from agent_memory._sqlite import file, wal

    def connect(*args, real=file.File.connect, **options):
        opened, steps = real(*args, **options), []

        def step():
            steps.append(opened.in_transaction)
            if sum(steps) == 100:  # It has the lock by now, and has not yet written to the WAL.
                opened.set_progress_handler(None, 0)
                print(flush=True)
                input()

        def trace(sql):
            if sql == "VACUUM":
                opened.set_progress_handler(step, 1)

        opened.set_trace_callback(trace)
        return opened

    file.File.connect, wal._HEARTBEAT = connect, 0.01
    memory = AgentMemory(sys.argv[1], enabled_plugins=[])
    memory.db.write(lambda tx: None, "ada")
    memory.erase_user("ada")
"""


def test_writers_outwait_a_scrub_that_works_but_not_one_that_is_frozen(db, db_url, monkeypatch):
    monkeypatch.setattr(connection, "LOCK_TIMEOUT", 1)
    scrub = start(SLOW_SCRUB, db_url)
    with ThreadPoolExecutor() as pool:
        try:
            assert scrub.stdout.readline(), finish(scrub)
            scrub.send_signal(signal.SIGSTOP)
            with pytest.raises(StorageError, match="locked"):
                db.write(add("behind a frozen one"))
            scrub.send_signal(signal.SIGCONT)
            waiting = pool.submit(db.write, add("behind a slow one"))
            with pytest.raises(TimeoutError):
                waiting.result(2)
            tell(scrub)
            finish(scrub)
        finally:
            scrub.kill()
    assert (waiting.result(), keys(db)) == (1, ["behind a slow one"])


def test_no_write_begins_while_another_connection_may_checkpoint(db_url, monkeypatch):
    """The WAL-reset bug needs both at once. SQLite checkpoints inside COMMIT, with no lock held."""
    fcntl, seen = pytest.importorskip("fcntl"), {}

    def others_must_wait():
        with Path(f"{db_url}-wal").open("rb") as stream:
            try:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def trace(sql):
        for kind in ("BEGIN IMMEDIATE", "COMMIT", "VACUUM", "PRAGMA wal_checkpoint"):
            if sql.startswith(kind):
                seen.setdefault(kind, set()).add(others_must_wait())

    def traced(*args, real=connection.File.connect, **options):
        opened = real(*args, **options)
        opened.set_trace_callback(trace)
        return opened

    monkeypatch.setattr(connection.File, "connect", traced)
    with AgentMemory(db_url, enabled_plugins=[]) as memory:
        memory.db.write(lambda tx: None, "ada")
        memory.erase_user("ada")
        memory.sweep()
        assert list(seen.values()) == [{True}] * 4
        assert not others_must_wait()
        with Path(f"{db_url}-wal").open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            monkeypatch.setattr(connection, "LOCK_TIMEOUT", 0.05)
            with pytest.raises(StorageError, match="locked"):
                memory.db.write(lambda tx: None)


@pytest.mark.parametrize(
    ("versions", "affected"),
    [
        ("3.40.1 3.44.5 3.45.0 3.49.9 3.50.6 3.51.0 3.51.2", True),
        ("3.44.6 3.44.7 3.50.7 3.51.3 3.52.0 3.53.4 4.0.0", False),
    ],
)
def test_the_versions_with_the_wal_reset_bug_are_known(versions, affected):
    assert {wal.has_reset_bug(version) for version in versions.split()} == {affected}


@pytest.mark.parametrize(("takes_turns", "status"), [(True, "ok"), (False, "warning")])
def test_doctor_names_the_wal_reset_bug_and_its_remedy(
    open_memory, monkeypatch, takes_turns, status
):
    monkeypatch.setattr("agent_memory._sqlite.engine.has_reset_bug", lambda version: True)
    monkeypatch.setattr("agent_memory._sqlite.engine.TAKES_TURNS", takes_turns)
    findings = open_memory(enabled_plugins=[]).doctor()
    (finding,) = (finding for finding in findings if "WAL-reset" in finding.detail)
    assert finding.status == status and "3.51.3" in finding.detail
