"""The agent: a prompt with the schema, one tool, and the memory middleware."""

import json
from pathlib import Path
from typing import Annotated, Any

from langchain.agents import create_agent
from langchain.agents.middleware import ModelCallLimitMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.tools import BaseTool, tool
from langgraph.config import get_config

from agent_memory import AgentMemory, AgentMemoryError, ConfigError, get_logger, user_id_of
from agent_memory_sql_patterns import SqlPatterns
from agent_memory_user.agent import MemoryMiddleware

from .query import run_query

MAX_MODEL_CALLS = 12
"""For one question, so that a model that keeps sending bad SQL comes to an end."""

_PROMPT = """\
你是销售数据分析助手。默认用中文回答，并遵循用户的偏好。
所有数字都必须来自 run_sql 的结果；查不到就直说，不要编造。数据库是 SQLite，只能查询。
如果下文有 <sql_patterns>，那是这位用户以前的问题和当时可用的 SQL：沿用其中的统计口径，\
按本次问题改写后重新查询。
用户说出长期有效的要求（例如金额用万元表示）时，用 remember 记下。

数据库结构：
{schema}"""

log = get_logger("sales_agent")


def sales_agent(model: BaseChatModel, memory: AgentMemory, database: Path, **options: Any) -> Any:
    """The graph. `options`, such as `checkpointer=`, go to `create_agent`."""
    middleware: list[Any] = [
        # It puts `memory.context` into the prompt, which holds the nearest patterns too.
        MemoryMiddleware(memory, budget_tokens=1500),
        ModelCallLimitMiddleware(run_limit=MAX_MODEL_CALLS),
    ]
    return create_agent(
        model,
        tools=[_sql_tool(memory.service(SqlPatterns), database.resolve())],
        system_prompt=_PROMPT.format(schema=_schema(database)),
        middleware=middleware,
        **options,
    )


def _schema(database: Path) -> str:
    found = run_query(database, "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view')")
    if "error" in found or not found["rows"]:
        raise ConfigError(f"{database} is not a SQLite database with tables. Name one that is.")
    if found["truncated"]:
        raise ConfigError(f"The schema of {database} is too large for a prompt. Use fewer tables.")
    return "\n".join(f"{sql};" for (sql,) in found["rows"])


def _sql_tool(patterns: SqlPatterns, database: Path) -> BaseTool:
    @tool
    def run_sql(
        sql: Annotated[str, "一条 SQLite SELECT 语句。"],
        question: Annotated[
            str,
            "这条 SQL 所回答的用户问题，补全成脱离上下文也能读懂的一句话。"
            "只是试探数据（例如查看某列有哪些取值）时传空字符串。",
        ],
    ) -> str:
        """查询销售数据库。truncated 为 true 表示结果不完整，请改用汇总或更严格的条件。"""
        result = run_query(database, sql)
        # A SUM over no rows gives one row of NULLs, which is no sign that the query was right.
        answered = any(value is not None for row in result.get("rows", ()) for value in row)
        if answered and question.strip() and (user_id := user_id_of(get_config())):
            try:
                patterns.record(user_id, question, sql)
            except AgentMemoryError as error:  # The user still gets their answer.
                log.warning("pattern_not_recorded", error=type(error).__name__)
        return json.dumps(result, ensure_ascii=False)

    return run_sql
