import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime

import click
import pytest
from click.testing import CliRunner
from langgraph.store.sqlite import SqliteStore

from agent_memory import InvalidInput
from agent_memory_store import commands, user_namespace
from tests.support.files import connect
from tests.support.programs import occurrences

LINES = [
    {"namespace": ["users", "ann"], "key": "a", "value": {"text": "喝咖啡\u2028tea"}},
    {"namespace": "docs.faq", "key": 7, "value": {}, "updated_at": "2025-03-01 10:00:00+08:00"},
]


@pytest.fixture
def run(db_url, monkeypatch):
    """The `store` commands in this process, which is quicker than `cli`."""
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", db_url)
    monkeypatch.setenv("AGENT_MEMORY_ENABLED_PLUGINS", "store")

    def run(*args, input=None):
        result = CliRunner().invoke(
            commands.store,
            [*map(str, args), "--json"],
            input=input,
            catch_exceptions=False,
            standalone_mode=False,
        )
        return json.loads(result.stdout)

    return run


@contextmanager
def stock_store_in(own_file):
    with closing(connect(own_file, check_same_thread=False, isolation_level=None)) as connection:
        yield SqliteStore(connection)


def lines(tmp_path, records=LINES, joint="\n", encoding="utf-8"):
    text = joint.join(
        r if isinstance(r, str) else json.dumps(r, ensure_ascii=False) for r in records
    )
    (path := tmp_path / "items.jsonl").write_bytes(text.encode(encoding))
    return path


def test_the_real_command_shows_text_safely_and_fails_in_one_line(cli):
    cli("store", "put", "users/ann", "a", "-", input='{"text": "咖啡 \\u001b[2J [red]"}')
    table = cli("store", "search", "users", "咖啡").stdout
    assert "咖啡" in table
    assert "[red]" in table
    assert "\x1b" not in table
    failed = cli("store", "put", "users/ann", "a", "{text: 1}", check=False)
    assert (failed.returncode, len(failed.stderr.splitlines())) == (1, 1)
    assert "not JSON" in failed.stderr


@pytest.mark.parametrize(
    "spelling", ["users/a@b.org/notes", "users.a@b%2Eorg.notes", '["users", "a@b%2Eorg", "notes"]']
)
def test_a_namespace_can_be_spelled_three_ways(store, run, spelling):
    store.put(user_namespace("a@b.org", "notes"), "a", {"n": 1})
    assert run("get", spelling, "a")["value"] == {"n": 1}


def test_items_are_put_listed_and_searched(run):
    run("put", "notes", "a", '{"title": "tea", "body": "milk"}', "--index", "title")
    run("put", "notes/old", "b", '{"title": "tea", "n": 2}', "--no-index")
    assert [item["key"] for item in run("list")] == ["b", "a"]
    assert [item["key"] for item in run("list", "notes", "--filter", '{"n": 2}')] == ["b"]
    assert run("list", "--namespaces", "--offset", 1) == [{"namespace": ["notes", "old"]}]
    assert [item["key"] for item in run("search", "/", "tea")] == ["a"]
    assert run("search", "notes", "milk") == []


def test_looking_at_an_item_does_not_renew_it(run, time):
    run("put", "notes", "a", "{}", "--ttl", 10)
    time.passes(8)
    assert run("get", "notes", "a") and run("list")
    time.passes(3)
    with pytest.raises(click.ClickException, match="no item 'a'"):
        run("get", "notes", "a")


def test_delete_asks_first(store, run):
    store.put(("notes",), "a", {})
    with pytest.raises(click.ClickException, match="--yes"):
        run("delete", "notes", "a", input="n\n")
    with pytest.raises(InvalidInput, match="JSON object"):
        run("put", "notes", "a", "null")
    assert store.get(("notes",), "a")
    run("delete", "notes", "a", "--yes")
    assert store.get(("notes",), "a") is None


@pytest.mark.parametrize(("joint", "encoding"), [("\n", "utf-8"), ("\r\n \r\n", "utf-8-sig")])
def test_json_lines_are_imported_however_they_were_saved(store, run, tmp_path, joint, encoding):
    assert run("import", lines(tmp_path, LINES, joint, encoding))["imported"] == 2
    assert store.search((), query="咖啡")[0].value == LINES[0]["value"]
    assert store.get(("docs", "faq"), "7").updated_at == datetime(2025, 3, 1, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{oops", "not JSON"),
        ("[" * 100_000, "nests too deeply"),
        ("[1]", "must be an object"),
        ({"key": "a", "value": {}}, "Invalid namespace"),
        (LINES[0] | {"value": "text"}, "must be a dict"),
        (LINES[0] | {"updated_at": "01/02/2024"}, "Invalid updated_at"),
        (LINES[0] | {"created_at": "0001-01-01T00:00:00+08:00"}, "Invalid created_at"),
        (LINES[0] | {"expires": "2030-01-01"}, "Invalid expires"),
    ],
    ids=range(8),
)
def test_a_bad_line_is_named_and_nothing_is_imported(store, run, tmp_path, bad, cause):
    good = [LINES[0] | {"key": str(n)} for n in range(600)]
    with pytest.raises(InvalidInput, match=f"line 601: .*{cause}"):
        run("import", lines(tmp_path, [*good, bad]))
    assert store.search(()) == []


def test_an_import_overwrites_only_when_told_to(store, run, tmp_path):
    store.put(("users", "ann"), "a", {"mine": True})
    assert run("import", lines(tmp_path))["already_present"] == 1
    assert store.get(("users", "ann"), "a").value == {"mine": True}
    run("import", lines(tmp_path), "--replace")
    assert store.get(("users", "ann"), "a").value == LINES[0]["value"]


def test_a_stock_file_is_imported_without_its_expired_items_and_erased_users(memory, run, tmp_path):
    with SqliteStore.from_conn_string(str(path := tmp_path / "stock #1.db")) as stock:
        stock.put(("users", "ann", "笔记"), "a", {"text": "tea"}, ttl=90)
        stock.put(("users", "gone"), "a", {})
        stock.put(("docs",), "expired", {}, ttl=-1)
        stock.put(("docs",), "plain", {"n": 1})
        written = stock.get(("docs",), "plain").updated_at.replace(tzinfo=UTC)
    before = path.read_bytes()
    memory.erase_user("gone")
    counts = run("import", path)
    assert counts == {"imported": 2, "already_present": 0, "expired": 1, "of_erased_users": 1}
    assert memory.store.get(("docs",), "plain").updated_at == written
    assert memory.export_user("ann")["plugins"]["store"]["items"][0]["ttl"] == 90
    assert memory.store.search((), query="tea")[0].namespace == ("users", "ann", "笔记")
    assert path.read_bytes() == before


@pytest.mark.sqlite_only
def test_a_stock_table_in_our_own_file_is_imported_and_reported(open_memory, run, db_url):
    with stock_store_in(db_url) as stock:
        stock.put(("docs",), "a", {})
    assert run("import", db_url)["imported"] == 1
    memory = open_memory()
    assert "DROP TABLE store" in memory.db.read(memory.plugins.get("store").memory_check)[0]


@pytest.mark.sqlite_only
def test_erasure_reaches_a_stock_table_in_our_own_file(open_memory, db_url):
    with stock_store_in(db_url) as stock:
        stock.put(("users", "ann-lee", "notes"), "a", {"text": "Quokkas"})
        stock.put(("users",), "ann-lee", {"text": "Quokkas"})
        stock.put(("users", "ann-leeds"), "a", {"text": "Wombats"})
    assert open_memory().erase_user("ann-lee")["store"] == 2
    assert occurrences(db_url, "Quokkas", "Wombats") == {"Quokkas": 0, "Wombats": 1}


def test_another_kind_of_database_is_refused(run, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE other (a)")
    with pytest.raises(InvalidInput, match="SqliteStore: no such table"):
        run("import", path)
