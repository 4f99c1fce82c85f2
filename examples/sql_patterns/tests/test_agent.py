"""The whole agent, with a scripted model. It needs the `agent` extra."""

import itertools
import json
import uuid

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from agent_memory import ConfigError
from sales_agent.agent import MAX_MODEL_CALLS, sales_agent

QUESTION, SQL = "一共有多少订单？", "SELECT COUNT(*) FROM orders"


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def call(sql, question=QUESTION):
    arguments = {"sql": sql, "question": question}
    return AIMessage(
        "", tool_calls=[{"name": "run_sql", "args": arguments, "id": uuid.uuid4().hex}]
    )


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture
def results(memory, sales):
    """Asks the question, and gives what the model got back for each of its calls."""

    def ask(calls, user_id="li"):
        model = Scripted(messages=itertools.chain(calls, ["好的。"]))
        config = {"configurable": {"user_id": user_id}}
        state = sales_agent(model, memory, sales).invoke({"messages": QUESTION}, config)
        return [json.loads(m.content) for m in state["messages"] if m.type == "tool"]

    return ask


def test_only_sql_that_answered_a_question_is_kept(memory, results):
    failed, _, _, _, answered = results(
        [
            call("SELECT COUNT(*) FROM order_table", "写错的"),
            call("SELECT id FROM orders WHERE status = 'done'", "没有结果的"),
            call("SELECT SUM(amount) FROM orders WHERE status = 'done'", "只有空值的"),
            call("SELECT DISTINCT status FROM orders", ""),
            call(SQL),
        ]
    )
    assert "no such table" in failed["error"]
    assert answered["rows"] == [[5000]]
    assert [(p.question, p.sql) for p in memory.sql_patterns.all("li")] == [(QUESTION, SQL)]


def test_with_no_user_it_answers_and_keeps_nothing(memory, results):
    assert results([call(SQL)], user_id=None)[0]["rows"] == [[5000]]
    assert memory.health()["sql_patterns"]["patterns_count"] == 0


def test_it_answers_while_the_plugin_is_disabled(memory, results):
    memory.plugins.disable("sql_patterns")
    assert results([call(SQL)])[0]["rows"] == [[5000]]


def test_a_model_that_never_stops_is_stopped(results):
    assert len(results(call("SELECT") for _ in itertools.count())) == MAX_MODEL_CALLS


def test_a_mistyped_database_is_named_and_not_created(memory, tmp_path):
    with pytest.raises(ConfigError, match=r"slaes\.db"):
        sales_agent(Scripted(messages=iter([])), memory, tmp_path / "slaes.db")
    assert not (tmp_path / "slaes.db").exists()
