"""Reading the records of a JSON file one at a time, so that its size does not matter."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from agent_memory import InvalidInput, LimitExceeded
from agent_memory.json_input import MAX_CONTAINERS, MAX_FILE_BYTES

_CHUNK = 2**20
_NOT_SPACE = re.compile(r"[^\s\ufeff]")
_LONGEST_WORD = 12
"""An error this close to the end of what was read may be a `false` or an escape that goes on."""


def records(file: IO[str]) -> Iterator[tuple[str, Any]]:
    """The items of a list, or the values that follow each other, each with its place."""
    reader, number = _JsonReader(file), 0
    if not reader.peek():
        raise InvalidInput("It is empty.")
    while reader.peek():
        if not reader.takes("["):
            yield f"Line {reader.line:,}", reader.value()
            continue
        while not reader.takes("]"):
            number += 1
            yield f"Record {number:,}", reader.value()
            if not reader.takes(",") and reader.peek() != "]":
                raise reader.refusal("Expecting ',' or ']'", reader.at)


class _JsonReader:
    """Python's own decoder, on a window that grows until it holds a whole value.

    Streaming parsers in C refuse the half of an emoji that a real export may hold.
    """

    def __init__(self, file: IO[str]) -> None:
        self.file, self.decoder = file, json.JSONDecoder()
        self.window, self.at, self.line = "", 0, 1

    def peek(self) -> str:
        """The next character that is no space, or nothing at the end of the file."""
        while not (found := _NOT_SPACE.search(self.window, self.at)):
            self._move(len(self.window))
            if not self._read_more():
                return ""
        self._move(found.start())
        return found[0]

    def takes(self, mark: str) -> bool:
        if found := self.peek() == mark:
            self.at += 1
        return found

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self.decoder.raw_decode(self.window, self.at)
            except json.JSONDecodeError as error:
                near_the_end = len(self.window) - error.pos < _LONGEST_WORD
                if not ((near_the_end or "Unterminated" in error.msg) and self._read_more()):
                    raise self.refusal(error.msg, error.pos) from None
            except (RecursionError, ValueError):
                raise LimitExceeded("It nests too deeply, or holds a huge number.") from None
            else:
                self._move(end)
                return value

    def refusal(self, cause: str, at: int) -> InvalidInput:
        line = self.line + self.window.count("\n", self.at, at)
        return InvalidInput(f"It is not JSON, or it is cut off: {cause}, line {line:,}.")

    def _move(self, to: int) -> None:
        self.line += self.window.count("\n", self.at, to)
        self.at = to

    def _read_more(self) -> bool:
        held = len(self.window) - self.at
        if not (more := self.file.read(max(_CHUNK, held))):
            return False
        self.window, self.at = self.window[self.at :] + more, 0
        containers = self.window.count("{") + self.window.count("[")
        if len(self.window) > MAX_FILE_BYTES or containers > MAX_CONTAINERS:
            raise LimitExceeded(
                f"The record on line {self.line:,} is over the limit of {MAX_FILE_BYTES:,} "
                f"characters, or of {MAX_CONTAINERS:,} objects and lists. Split it up."
            )
        return True
