"""The tool, for a model that wants more patterns than its prompt holds."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from agent_memory.tools import Caller, Hints

from .pattern import MAX_QUESTION
from .service import SqlPatterns


def tools(patterns: SqlPatterns) -> list[Callable[..., Any]]:
    @Hints(read_only=True)
    async def find_sql_patterns(
        caller: Caller,
        question: Annotated[str, Field(max_length=MAX_QUESTION, description="In plain words.")],
    ) -> list[dict[str, str]]:
        """Find this user's earlier questions that are like this one, with the SQL that ran."""
        found = await patterns.anearest(caller.user_id, question)
        return [{"question": pattern.question, "sql": pattern.sql} for pattern in found]

    return [find_sql_patterns]
