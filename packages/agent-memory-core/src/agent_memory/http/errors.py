"""Errors as HTTP answers. None repeats the input, or names a file or a server."""

from collections.abc import Mapping, Sequence
from typing import Any

from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from .._errors import AgentMemoryError, IncompleteErase, IncompleteExport, InvalidInput, UserErased
from .._logging import get_logger

log = get_logger("agent_memory.http")

MAX_PROBLEMS = 20
"""How many faults of one request a 422 lists."""

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}


class Refusal(AgentMemoryError):
    """An answer of our own. Unlike an `HTTPException`, no handler of the host app reshapes it."""

    def __init__(self, status: int, detail: object) -> None:
        self.status = status
        self.detail = detail


def invalid(problems: Sequence[Mapping[str, Any]], *place: str) -> Refusal:
    """A 422 in FastAPI's form, less `input`, which may be huge, private or not JSON at all."""
    detail = [
        {
            "loc": [*place, *(step[:100] if isinstance(step, str) else step for step in at["loc"])],
            "msg": at["msg"],
            "type": at["type"],
        }
        for at in problems[:MAX_PROBLEMS]
    ]
    return Refusal(422, detail)


def unacceptable(message: str, *place: str) -> Refusal:
    return invalid([{"loc": (), "msg": message, "type": "value_error"}], *place)


def answer(error: AgentMemoryError | RequestValidationError) -> JSONResponse:
    refusal = _refusal(error)
    return JSONResponse({"detail": refusal.detail}, refusal.status, _HEADERS.get(refusal.status))


def _refusal(error: AgentMemoryError | RequestValidationError) -> Refusal:
    match error:
        case Refusal():
            return error
        case RequestValidationError():
            return invalid(error.errors())
        case InvalidInput():
            return unacceptable(str(error))
        case UserErased():
            return Refusal(410, "This user was erased, so nothing is stored for them")
    log.error("request_failed", kind=type(error).__name__, error=str(error))
    if isinstance(error, IncompleteErase | IncompleteExport):
        done = "erased" if isinstance(error, IncompleteErase) else "exported"
        return Refusal(503, f"Nothing was {done}: some data is out of reach. See the server's log")
    return Refusal(503, "The memory is unavailable. Try again later, or see the server's log")
