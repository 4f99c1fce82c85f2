"""The routes. Only a server imports this module, so only a server needs FastAPI."""

from agent_memory.http import Refusal, Routes, refusals

from .pattern import Pattern
from .service import SqlPatterns


def add_routes(routes: Routes, patterns: SqlPatterns) -> None:
    @routes.user.get("/sql-patterns")
    async def list_sql_patterns(user_id: str, question: str | None = None) -> list[Pattern]:
        """The user's patterns, the last recorded first; or those nearest to a question."""
        if question is None:
            return await patterns.aall(user_id)
        return await patterns.anearest(user_id, question)

    @routes.user.delete("/sql-patterns/{pattern_id}", status_code=204, responses=refusals(404))
    async def forget_sql_pattern(user_id: str, pattern_id: str) -> None:
        """Delete a pattern."""
        if not await patterns.aforget(user_id, pattern_id):
            raise Refusal(404, "This user has no such pattern.")
