import shutil

import pytest

from sales_agent.query import MAX_RESULT_CHARACTERS, MAX_ROWS, run_query

ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT COUNT(*) FROM orders;", [[5000]]),
        ("-- 注释\r\nselect city from stores where region = '西南'", [["成都"], ["重庆"]]),
        (f"{ENDLESS} SELECT i FROM n LIMIT 2", [[1], [2]]),
        ("SELECT RANK() OVER (ORDER BY price), price FROM products LIMIT 1", [[1, 45]]),
        ("SELECT 'DROP TABLE orders', x'00ff', NULL", [["DROP TABLE orders", "00ff", None]]),
    ],
)
def test_a_query_gives_its_rows(sales, sql, rows):
    result = run_query(sales, sql)
    assert (result["rows"], result["truncated"]) == (rows, False)


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM orders",
        "UPDATE orders SET amount = 0 RETURNING id",
        "WITH one AS (SELECT 1) INSERT INTO stores VALUES (99, 'a', 'b')",
        "DROP TABLE orders",
        "CREATE TEMP TABLE copy AS SELECT * FROM orders",
        "SELECT 1; DELETE FROM orders",
        "PRAGMA journal_mode = WAL",
        "PRAGMA hard_heap_limit = 0",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'other.db'",
        "BEGIN EXCLUSIVE",
        "SELECT load_extension('./none')",
    ],
)
def test_nothing_but_reading_is_allowed(sales, tmp_path, monkeypatch, sql):
    monkeypatch.chdir(tmp_path)
    database = shutil.copyfile(sales, tmp_path / "sales.db")
    assert "SELECT" in run_query(database, sql)["error"]
    assert list(tmp_path.iterdir()) == [database]
    assert database.read_bytes() == sales.read_bytes()


@pytest.mark.parametrize(
    "sql", [f"{ENDLESS} SELECT MAX(i) FROM n", "SELECT COUNT(*) FROM orders, orders, orders"]
)
def test_a_query_that_runs_on_is_stopped(sales, sql):
    assert "stopped after 0.3 s" in run_query(sales, sql, seconds=0.3)["error"]


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (f"{ENDLESS} SELECT i, printf('%9000d', i) FROM n ORDER BY i DESC", "too much memory"),
        ("SELECT zeroblob(900000000)", "too big"),
        ("SELECT 1" + " " * 20_000, "too large"),
        ("SELECT revenue FROM orders", "no such column: revenue"),
        ("SELECT '\ud83d'", "surrogates"),
        ("SELECT 1\0", "null character"),
    ],
    ids=["sort", "value", "statement", "column", "surrogate", "null"],
)
def test_an_error_names_its_cause(sales, sql, cause):
    assert cause in run_query(sales, sql, seconds=60)["error"]


def test_a_long_result_is_cut_and_says_so(sales):
    many = run_query(sales, f"{ENDLESS} SELECT i FROM n")
    wide = run_query(sales, f"{ENDLESS} SELECT printf('%900d', i) FROM n")
    assert (len(many["rows"]), many["truncated"], wide["truncated"]) == (MAX_ROWS, True, True)
    assert 0 < sum(len(text) for (text,) in wide["rows"]) <= MAX_RESULT_CHARACTERS
