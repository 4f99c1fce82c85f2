"""Why a call to the extractor failed, whichever provider's client made it."""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple

_LONGEST_PAUSE = 3600.0

# LangChain has a class for this, but only some clients raise it.
_OVERFLOW = re.compile(
    r"context (?:length|window|size)|too many tokens|(?:prompt|input) is too long", re.I
)
_ABOUT_SCHEMAS = re.compile("schema|format|tool|function|structured|json", re.IGNORECASE)
_GEMINI_DELAY = re.compile(r"retryDelay\W{2,5}(\d{1,6})")


class NoModel(Exception):
    """No model could be made of the name. Unlike other errors, this quotes no conversation."""


class CutOff(Exception):
    """The model stopped at its limit of tokens."""


class Failure(NamedTuple):
    cause: str
    """Words for the log. An error's own text may quote the conversation."""
    too_long: bool = False
    """Fewer messages may fit."""
    retry_after: float = 0
    """The seconds for which the server asked to be left alone."""
    words_may_help: bool = False
    """Asking for JSON in words, and not by a schema, may work."""
    has_no_schemas: bool = False
    """The model or its server said that it has no structured output."""


def failure_of(error: Exception) -> Failure:
    """LangChain's classes decide. For a client that has none, the HTTP status does."""
    from langchain_core import exceptions as kinds

    status = next(filter(None, map(_status, _chain(error))), 0)
    answered = f"The server answered {status}." if status else "The server refused the call."
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    is_invalid = isinstance(error, kinds.ModelInvalidRequestError) or status in (400, 422)
    if isinstance(error, NoModel):
        return Failure(f"The model could not be built: {error}")
    if isinstance(error, CutOff) or "LengthFinishReason" in names:
        return Failure("The answer was cut off. Allow the model more tokens.", too_long=True)
    if isinstance(error, kinds.ModelRateLimitError) or status == 429:
        return Failure(f"{answered} Its rate limit was reached.", retry_after=_retry_after(error))
    overflows = status == 413 or (is_invalid and _OVERFLOW.search(str(error)))
    if isinstance(error, kinds.ContextOverflowError) or overflows:
        return Failure("The messages were too long for the model's context.", too_long=True)
    denied = (kinds.ModelAuthenticationError, kinds.ModelPermissionDeniedError)
    if isinstance(error, denied) or status in (401, 403):
        return Failure(f"{answered} Check the extractor's key.")
    if isinstance(error, kinds.ModelNotFoundError) or status == 404:
        return Failure(f"{answered} Check the model's name and the server's address.")
    if isinstance(error, kinds.ModelRefusalError):
        return Failure("The model refused to answer.")
    if "Connect" in names or "Timeout" in names:
        return Failure("The server could not be reached, or took too long.")
    # Some small servers answer 500 to a schema that they cannot use.
    if (is_invalid or status in (500, 501)) and _ABOUT_SCHEMAS.search(str(error)):
        return Failure(answered, words_may_help=True, has_no_schemas=True)
    if status or isinstance(error, kinds.ModelError):
        return Failure(answered, retry_after=_retry_after(error), words_may_help=is_invalid)
    cause = "The model raised an error."
    if isinstance(error, ValueError):
        cause = "The answer was not the JSON that was asked for. Try a stronger model."
    lacks_them = isinstance(error, NotImplementedError | AttributeError)
    lacks_them = lacks_them or "not supported" in str(error)
    return Failure(cause, words_may_help=True, has_no_schemas=lacks_them)


def _chain(error: BaseException) -> Iterator[BaseException]:
    """The error, and the client's own if LangChain wrapped it."""
    yield error
    if error.__cause__:
        yield error.__cause__


def _response(error: BaseException) -> tuple[Any, Mapping[str, str]]:
    """The status and the headers. Bedrock's client has them in a dict."""
    response = getattr(error, "response", None)
    if isinstance(response, Mapping):
        metadata = response.get("ResponseMetadata", {})
        return metadata.get("HTTPStatusCode"), metadata.get("HTTPHeaders", {})
    return getattr(response, "status_code", None), getattr(response, "headers", None) or {}


def _status(error: BaseException) -> int:
    given = getattr(error, "status_code", None), getattr(error, "code", None), _response(error)[0]
    return next((each for each in given if isinstance(each, int) and 400 <= each < 600), 0)


def _retry_after(error: Exception) -> float:
    headers = (_response(each)[1].get("retry-after") for each in _chain(error))
    in_body = _GEMINI_DELAY.search(str(error))
    given, seconds = next(filter(None, headers), in_body[1] if in_body else ""), 0.0
    if re.fullmatch(r"\d+(?:\.\d+)?", given):
        seconds = float(given)
    else:
        with suppress(ValueError, OverflowError):
            seconds = parsedate_to_datetime(given).timestamp() - time.time()
    return min(max(seconds, 0), _LONGEST_PAUSE)
