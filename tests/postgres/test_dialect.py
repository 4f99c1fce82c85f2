"""The same SQL gives the same Python values on a file and on a server."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory import InvalidInput, LimitExceeded, MemoryPlugin, Migration, hookimpl

pytestmark = pytest.mark.postgres_only


@pytest.fixture
def on_both(open_memory, postgres_server, tmp_path):
    """Runs a function on both engines, whose results must be alike, down to their types."""
    # A locale in which "a" < "B", unlike in SQLite.
    url = postgres_server.new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'")
    dbs = [open_memory(place, enabled_plugins=[]).db for place in (tmp_path / "file.db", url)]

    def run(fn):
        on_file, on_server = (db.write(fn) for db in dbs)
        assert repr(on_server) == repr(on_file)
        return on_server

    return run


def test_queries_give_what_sqlite_gives(on_both):
    on_both(lambda tx: tx.execute("CREATE TABLE v (t TEXT, i INTEGER, r REAL, b BLOB)").fetchall())
    rows = [
        ("a", 2**63 - 1, 1766678400.123456, b"\0\xff\\x"),
        ("B", -5, 0.1, b""),
        ("咖", True, 3, None),
    ]
    on_both(lambda tx: tx.executemany("INSERT INTO v VALUES (?, ?, ?, ?)", iter(rows)).rowcount)
    for sql, *params in [
        ("SELECT * FROM v ORDER BY t",),
        ("SELECT MAX(t), COUNT(*), SUM(i), AVG(i), SUM(r) FROM v WHERE i < ?", 10),
        ("SELECT SUM(i) FROM v WHERE t = 'none'",),
        ("SELECT i > 0, EXISTS (SELECT 1 FROM v) FROM v ORDER BY t",),
        ("SELECT ?, ?, ?, ?, ?", "text", 7, 2.5, b"bytes", None),
        ("SELECT ? * ?, 7 % ?, substr('abcdef', ?, ?)", 300, 300, 4, 2, 3),
        ("SELECT '?', '100%', 'it''s ?', '%s \\', ? AS \"why?\"", 1),
        ("SELECT /* ? ' */ ? -- and ? '\n, ?", 1, 2),
        ("SELECT ?2, ?1, ?2, ?", "one", "two", "three"),
        ("SELECT t FROM v WHERE ? IS NULL OR t = ? ORDER BY t", None, None),
        ("SELECT t FROM v WHERE ? IS NOT NULL ORDER BY t LIMIT?OFFSET?", 5, 2**62, 1),
        ("SELECT CAST(? AS TEXT) < CAST(? AS TEXT)", "B", "a"),
        (
            "WITH RECURSIVE later (t) AS (SELECT CAST(? AS TEXT) UNION"
            " SELECT v.t FROM v JOIN later ON v.t > later.t) SELECT t FROM later ORDER BY t",
            "",
        ),
        ("SELECT CAST(r AS REAL), CAST(i AS INTEGER), x'00FF', t AS text FROM v ORDER BY t",),
        ("UPDATE v SET r = r + ? WHERE t = ? RETURNING r;", 1, "B"),
    ]:
        assert on_both(lambda tx: tx.execute(sql, params).fetchall())  # noqa: B023


def test_cursors_behave_as_sqlites_do(on_both):
    def use(tx):
        tx.execute("CREATE TABLE v (n INTEGER)")
        insert = tx.executemany("INSERT INTO v VALUES (?)", [(n,) for n in range(5)])
        nothing = tx.executemany("DELETE FROM v WHERE n = ?", [])
        update = tx.execute("UPDATE v SET n = n WHERE n > 2")
        rows = tx.execute("SELECT n AS number FROM v ORDER BY n")
        return [
            (update.fetchone(), update.fetchall(), update.description),
            (insert.rowcount, nothing.rowcount, update.rowcount),
            (rows.description[0][0], rows.fetchone(), rows.fetchmany(2), list(rows)),
            tx.executemany(
                "INSERT INTO v VALUES (?)", tx.execute("SELECT 1 UNION SELECT 2")
            ).rowcount,
        ]

    assert on_both(use)[1] == (5, 0, 2)


def test_text_with_nul_keeps_its_value_its_order_and_its_identity(on_both):
    on_both(lambda tx: tx.execute("CREATE TABLE v (t TEXT PRIMARY KEY) WITHOUT ROWID").fetchall())

    @settings(max_examples=40, deadline=None, derandomize=True, database=None)
    @given(st.lists(st.text("\0\1\2aB咖", max_size=5), min_size=1, unique=True))
    def check(texts):
        def store(tx):
            tx.execute("DELETE FROM v")
            tx.executemany("INSERT INTO v VALUES (?)", [(text,) for text in texts])
            return [t for (t,) in tx.execute("SELECT t FROM v WHERE t >= ? ORDER BY t", texts[:1])]

        assert on_both(store) == sorted(text for text in texts if text >= texts[0])

    check()


def test_only_the_types_in_a_definition_are_translated(on_both):
    def define(tx):
        tx.execute(
            """create table if not exists v (
                id integer primary key autoincrement, -- TEXT, (
                text Text not null default 'a REAL, BLOB' check (length(text) in (1, 12)),
                blob blob default x'01',
                "an integer" INT,
                constraint text unique (text, blob)
            )"""
        )
        tx.execute("CREATE TABLE w (k TEXT, PRIMARY KEY (k)) WITHOUT ROWID;")
        tx.execute("ALTER TABLE v ADD COLUMN moment REAL")
        tx.execute("ALTER TABLE v ADD label TEXT")
        tx.execute(
            'INSERT INTO v (moment, label, "an integer") VALUES (?, ?, ?)', (1e9 + 0.5, "a", 2**40)
        )
        tx.execute("INSERT INTO v (text, label) VALUES ('x', 'B')")
        return tx.execute("SELECT * FROM v ORDER BY label").fetchall()

    assert on_both(define)[1] == (1, "a REAL, BLOB", b"\1", 2**40, 1e9 + 0.5, "a")


def test_a_migration_may_use_what_only_postgres_has(memory):
    class Special(MemoryPlugin):
        name, tables = "special", ("special",)

        @hookimpl
        def memory_migrations(self):
            sql = """CREATE TABLE special (
                tags TEXT[], name TEXT COLLATE "POSIX", flag BOOLEAN, note TEXT DEFAULT $x$?'$x$)"""
            return [Migration("create", "not for this engine", postgres=sql)]

    memory.plugins.register(Special)
    assert memory.plugins.enable("special")
    insert = "INSERT INTO special (name, flag) VALUES (E'\\'?', ?) RETURNING name, flag, note"
    assert memory.db.write(lambda tx: tx.execute(insert, (True,)).fetchall()) == [("'?", 1, "?'")]


def test_a_function_cannot_end_its_transaction_in_any_spelling(db):
    import psycopg

    def attempt(tx, sql):
        tx.execute("INSERT INTO t VALUES ('a', 1)")
        tx.execute(sql)

    for sql in [
        *("commit", "END", "ABORT", "ROLLBACK", "rollback transaction", "COMMIT AND CHAIN"),
        *("; COMMIT", "/* a /* nested */ one */ COMMIT", "-- why\nCOMMIT", "START TRANSACTION"),
        *("PREPARE TRANSACTION 'x'", "SET TRANSACTION ISOLATION LEVEL READ COMMITTED"),
    ]:
        with pytest.raises(InvalidInput, match="may not begin or end"):
            db.write(lambda tx, sql=sql: attempt(tx, sql))
    for sql in ("SELECT 1; COMMIT", "DO $$ BEGIN COMMIT; END $$"):
        with pytest.raises(psycopg.Error):
            db.write(lambda tx, sql=sql: attempt(tx, sql))
    assert db.read(lambda tx: tx.execute("SELECT * FROM t").fetchall()) == []


def test_a_savepoint_lets_a_function_go_on_after_an_error(on_both):
    def insert_each(tx):
        tx.execute("CREATE TABLE v (n INTEGER UNIQUE)")
        refused = 0
        for n in [1, 1, 2, 2, 1, 3] * 20:
            tx.execute("SAVEPOINT one")
            try:
                tx.execute("INSERT INTO v VALUES (?)", (n,))
            except Exception:
                refused += 1
                tx.execute("ROLLBACK TRANSACTION TO SAVEPOINT one")
            tx.execute("RELEASE one")
        return refused, tx.execute("SELECT n FROM v ORDER BY n").fetchall()

    assert on_both(insert_each) == (117, [(1,), (2,), (3,)])


def test_an_error_that_a_function_swallows_is_not_taken_for_a_commit(db):
    import psycopg

    def careless(tx):
        tx.execute("INSERT INTO t VALUES ('a', 1)")
        with pytest.raises(psycopg.errors.UndefinedTable):
            tx.execute("SELECT * FROM missing")

    with pytest.raises(psycopg.errors.UndefinedTable):
        db.write(careless)


def test_a_change_that_fails_after_its_function_returned_fails_the_write(db, caplog):
    import psycopg

    for _ in range(10):  # Enough for the statement to be prepared, and forgotten again.
        with pytest.raises(psycopg.errors.UniqueViolation):
            db.write(lambda tx: tx.executemany("INSERT INTO t VALUES (?, 1)", "aabcd"))
        assert db.read(lambda tx: tx.execute("SELECT * FROM t").fetchall()) == []
    assert not caplog.records


def test_a_key_too_long_for_an_index_is_over_a_limit(db):
    import secrets

    with pytest.raises(LimitExceeded, match="shorter key"):
        db.write(lambda tx: tx.execute("INSERT INTO t VALUES (?, 1)", (secrets.token_hex(2000),)))


def test_a_prepared_query_outlives_another_replicas_migration(db, outsider):
    def width():
        return db.read(lambda tx: len(tx.execute("SELECT * FROM t WHERE k = ?", "a").description))

    assert [width() for _ in range(5)] == [2] * 5
    outsider.execute("ALTER TABLE t ADD COLUMN more TEXT")
    assert width() == 3


async def test_users_that_are_admitted_together_keep_their_ids(memory):
    ids = ["NULL", 'a"b', "a\\", "a,b", "{a}", " a ", "a'b", "\\x00", "小明"]

    def admit(tx, users):
        memory.db.admit(tx, *users)
        return users

    admits = memory.db.batched_write(lambda tx, users: pytest.fail("It was not fast."), fast=admit)
    await asyncio.gather(*map(admits.acall, ids))
    assert memory.list_users() == sorted(ids)
