"""Reading JSON that comes from outside, within limits, with errors that name the cause."""

import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ._errors import InvalidInput, LimitExceeded

__all__ = [
    "MAX_CONTAINERS",
    "MAX_FILE_BYTES",
    "parse_json",
    "read_bytes",
    "read_json",
    "read_json_lines",
]

MAX_FILE_BYTES = 512 * 2**20

MAX_CONTAINERS = 4_000_000
"""The most objects and lists in one file. Each takes far more room in memory than as text."""

Source = Path | IO[bytes]
"""A file's path, or an open stream such as a member of a zip file."""

_CHUNK = 2**20


def parse_json(data: str | bytes, what: str) -> Any:
    """The value that `data` spells. `what` names it in errors."""
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        raise InvalidInput(f"{what} is not JSON: {error}.") from None
    except UnicodeDecodeError as error:
        raise _not_utf8(what, error) from None
    except TypeError:
        raise InvalidInput(f"{what} is not JSON: it is not text.") from None
    except ValueError:
        raise LimitExceeded(f"{what} holds a number of over 4,300 digits.") from None
    except RecursionError:
        raise LimitExceeded(f"{what} nests too deeply.") from None
    except MemoryError:
        raise LimitExceeded(f"{what} does not fit in memory. Split it up.") from None


def read_json(source: Source, what: str = "") -> Any:
    """The one value in a file. `what` names it in errors, if its path should not."""
    what = what or str(source)
    return parse_json(_with_few_containers(read_bytes(source, what), what), what)


def read_json_lines(source: Source, what: str = "") -> Iterator[tuple[int, Any]]:
    """The number and the value of each line of a file that is not blank."""
    what = what or str(source)
    data = io.BytesIO(_with_few_containers(read_bytes(source, what), what))
    try:
        for number, line in enumerate(io.TextIOWrapper(data, "utf-8-sig"), 1):
            if not line.isspace():
                yield number, parse_json(line, f"{what}, line {number}: the line")
    except UnicodeDecodeError as error:
        raise _not_utf8(what, error) from None


def read_bytes(source: Source, what: str = "") -> bytes:
    """All of a file, if it is within `MAX_FILE_BYTES`."""
    what = what or str(source)
    if isinstance(source, Path):
        _check_size(source.stat().st_size, what)
        with source.open("rb") as stream:
            return read_bytes(stream, what)
    # A pipe or a member of an archive does not tell its true size in advance.
    data = io.BytesIO()
    while chunk := source.read(_CHUNK):
        _check_size(data.tell() + data.write(chunk), what)
    return data.getvalue()


def _check_size(size: int, what: str) -> None:
    if size > MAX_FILE_BYTES:
        raise LimitExceeded(f"{what} is over the limit of {MAX_FILE_BYTES:,} bytes. Split it up.")


def _with_few_containers(data: bytes, what: str) -> bytes:
    if data.count(b"{") + data.count(b"[") > MAX_CONTAINERS:
        raise LimitExceeded(
            f"{what} is over the limit of {MAX_CONTAINERS:,} objects and lists. Split it up."
        )
    return data


def _not_utf8(what: str, error: UnicodeDecodeError) -> InvalidInput:
    return InvalidInput(f"{what} is not UTF-8 ({error.reason}). Save it as UTF-8.")
