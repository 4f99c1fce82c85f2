"""The forms of answers, for the OpenAPI reference."""

from collections.abc import Sequence
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field

T = TypeVar("T")


class Page(BaseModel, Generic[T]):
    """One part of a long list."""

    results: list[T]
    next_offset: int | None = Field(description="The next page's `offset`; `null` on the last.")

    @classmethod
    def of(cls, items: Sequence[T], limit: int, offset: int) -> Self:
        """`items` holds one more than `limit` if there is a next page."""
        more = len(items) > limit
        return cls(results=list(items[:limit]), next_offset=offset + limit if more else None)


class Context(BaseModel):
    context: str


class Export(BaseModel):
    format: int
    user_id: str
    plugins: dict[str, Any]


class Health(BaseModel):
    status: Literal["healthy", "degraded", "unhealthy"]
    plugins: dict[str, dict[str, Any]] = Field({}, description="Only for an admin.")


class Refused(BaseModel):
    detail: str


class Problem(BaseModel):
    loc: list[str | int]
    msg: str
    type: str


class Invalid(BaseModel):
    detail: list[Problem]


_REFUSALS = {
    401: "The caller is not signed in.",
    403: "The path is another user's, or for admins.",
    404: "The user has no such record.",
    410: "The user was erased.",
    413: "The body is too large.",
    422: "A parameter or the body is invalid.",
    503: "The database or a plugin is unavailable.",
}


def refusals(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Those statuses, for OpenAPI."""
    return {
        status: {"model": Invalid if status == 422 else Refused, "description": _REFUSALS[status]}
        for status in statuses
    }
