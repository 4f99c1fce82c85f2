"""The example, installed. Only the model is scripted, behind a server for its real client."""

import ast
import json
import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path

import pytest
from langgraph_sdk import get_sync_client

from tests.support.langgraph_dev import langgraph_dev
from tests.support.openai_server import openai_server
from tests.support.programs import occurrences

EXAMPLE = Path(__file__).parents[2] / "examples/sql_patterns"
QUESTION = "2025年华东大区的销售额是多少？"
SQL = (
    "SELECT SUM(amount) FROM orders JOIN stores ON stores.id = store_id"
    " WHERE region = '华东' AND status = '已完成' AND ordered_on >= '2025'"
)


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_its_own_tests_pass(engine, request):
    command, env = [sys.executable, "-m", "pytest", "-q"], dict(os.environ)
    if engine == "postgres":
        env["TEST_POSTGRES_URL"] = request.getfixturevalue("postgres_server").url()
        command += ["tests/test_patterns.py", "tests/test_agent.py"]
    subprocess.run(command, cwd=EXAMPLE, env=env, check=True)


def test_the_code_in_its_readme_runs():
    (code,) = re.findall(r"```python\n(.*?)```", (EXAMPLE / "README.md").read_text("utf-8"), re.S)
    exec(code, {})


@pytest.mark.parametrize("package", ["agent_memory_sql_patterns", "sales_agent"])
def test_it_uses_no_private_name_of_another_package(package):
    used = set()
    for file in resources.files(package).glob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and not node.level:
                used.update(node.module.split("."), (alias.name for alias in node.names))
            elif isinstance(node, ast.Attribute) and ast.unparse(node.value) not in ("self", "os"):
                used.add(node.attr)
    assert "AgentMemory" in used
    assert [name for name in used if re.match("_[^_]", name)] == []


@contextmanager
def served(folder):
    """Gives `ask`, which returns what a run was sent before its question, and its messages."""
    with openai_server() as model:
        env = {**model.env, "SALES_MODEL": "openai:scripted"}
        with (
            langgraph_dev(EXAMPLE, folder, env=env) as server,
            get_sync_client(url=server.url, api_key=None) as client,
        ):

            def ask(user_id, question, *replies):
                model.requests.clear()
                model.replies[:] = replies
                state = client.runs.wait(
                    client.threads.create()["thread_id"],
                    "sales",
                    input={"messages": [{"role": "user", "content": question}]},
                    config={"configurable": {"user_id": user_id}},
                )
                texts = [message["content"] for message in state["messages"]]
                sent = "".join(each["content"] for each in model.requests[0]["messages"])
                return sent.removesuffix(question), texts

            yield ask


def test_the_served_agent_keeps_preferences_and_patterns_across_threads(tmp_path, cli):
    folder, next_question = tmp_path / "project", "那华北大区的销售额呢？"
    with served(folder) as ask:
        ask("li", "以后请用表格回答。", "好的。")
        ask("li", "金额按万元算", ("remember", {"content": "金额用万元表示"}), "记下了。")
        prompt, (_, _, refused, _, result, answer) = ask(
            "li",
            QUESTION,
            ("run_sql", {"sql": "DELETE FROM orders", "question": "清空订单"}),
            ("run_sql", {"sql": SQL, "question": QUESTION}),
            "查到了。",
        )
        assert "CREATE TABLE orders" in prompt and SQL not in prompt
        assert "not authorized" in refused and answer == "查到了。"
        assert SQL in ask("li", next_question)[0]

    with closing(sqlite3.connect(folder / "data/sales.db")) as sales:
        (total,) = sales.execute(SQL).fetchone()
    assert total > 0 and json.loads(result)["rows"] == [[total]]

    with served(folder) as ask:
        mine, others = ask("li", next_question)[0], ask("wang", next_question)[0]
    assert mine.startswith(others)
    for remembered in (SQL, "金额用万元表示", "表格"):
        assert remembered in mine.removeprefix(others)
    assert SQL not in others

    file = folder / "data/agent_memory.db"
    listed = json.loads(cli("sql-patterns", "list", "--user", "li", "--json", db=file).stdout)
    assert [(pattern["question"], pattern["sql"]) for pattern in listed] == [(QUESTION, SQL)]
    cli("erase-user", "li", "--yes", db=file)
    assert occurrences(file, "2025年华东", "按万元") == {"2025年华东": 0, "按万元": 0}
