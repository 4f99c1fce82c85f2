"""The rows of a CSV file, as records with the fields of a memory."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import IO, Any

from dateutil import parser

from agent_memory import InvalidInput
from agent_memory.json_input import parse_json

_HEADER_WITHIN = 20
_NO_DELIMITER = "\x1f"
_YEAR_FIRST = re.compile(r"\d{4}")
_TIMES = ("created_at", "last_accessed", "expires_at", "superseded_at")
_OTHER_NAMES = {"at": "created_at", "tag": "tags", "user": "user_id"}


@dataclass(frozen=True)
class Spreadsheet:
    file: Path
    encoding: str | None = None
    day_first: bool | None = None
    """How to read 01/02/2025. `None` refuses it."""

    def rows(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each row that is not empty, with its place, by the names of its columns."""
        with self.file.open(encoding=self.encoding or "utf-8", newline="") as stream:
            try:
                yield from self._rows(stream)
            except UnicodeError:
                raise InvalidInput(
                    f"It is not {self.encoding or 'UTF-8'}. Save it as CSV UTF-8, or name its "
                    "encoding, such as --encoding cp1252, gbk or utf-16."
                ) from None

    def _rows(self, stream: IO[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        header_line, delimiter, names = _header(stream)
        reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, strict=True)
        where = f"Line {header_line + 1:,}"
        try:
            for cells in reader:
                if [_name(cell) for cell in cells] != names and (row := self._row(names, cells)):
                    yield where, row
                where = f"Line {header_line + reader.line_num + 1:,}"
        except csv.Error as error:
            raise InvalidInput(f"{where}: {error}. Check its quotation marks.") from None
        except InvalidInput as error:
            raise type(error)(f"{where}: {error}") from None

    def _row(self, names: list[str], cells: list[str]) -> dict[str, Any]:
        if not "".join(cells).strip("`-= "):  # A rule, or the fence that a chatbot put around it.
            return {}
        if any(cell.strip() for cell in cells[len(names) :]):
            raise InvalidInput("It has more cells than the header. Put its text in quotes.")
        filled = zip(names, map(str.strip, cells), strict=False)
        return {name: self._value(name, cell) for name, cell in filled if name and cell}

    def _value(self, name: str, cell: str) -> Any:
        if name in _TIMES:
            return self._time(name, cell)
        if name == "metadata" or (name == "tags" and cell.startswith('["')):
            return parse_json(cell, name)
        if name == "tags":
            tags = (tag.strip(" '") for tag in re.split("[,;|，、]", cell.strip("[]")))
            return [tag for tag in tags if tag]
        if name == "importance":
            with suppress(ValueError):
                return float(cell.replace(",", ".").removesuffix("%")) / (100 if "%" in cell else 1)
        return cell

    def _time(self, name: str, cell: str) -> datetime:
        """A spreadsheet saves dates as its owner's country writes them."""
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
        day_first = False if _YEAR_FIRST.match(cell) else self.day_first
        try:
            # Two readings differ where the cell lacks a part, or could mean two days.
            one, other = (
                parser.parse(cell[:100], default=default, dayfirst=order, tzinfos=_known_zone)
                for default, order in (
                    (datetime.fromisoformat("2000-01-01"), day_first is not False),
                    (datetime.fromisoformat("2004-03-02"), day_first is True),
                )
            )
        except (ValueError, ArithmeticError):
            pass
        else:
            if one == other:
                return one
        raise InvalidInput(
            f"{name} is {cell!r:.50}, which is not one clear date. Write it as 2025-03-05, "
            "or pass --day-first or --month-first."
        )


def _known_zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(
            "A zone's letters, such as CST, mean different things in different places."
        )
    return offset


def _header(stream: IO[str]) -> tuple[int, str, list[str]]:
    """The first line with a cell `content` is the header, and shows what parts the cells."""
    lines = iter(lambda: stream.readline(csv.field_size_limit()), "")
    for number, line in enumerate(islice(lines, _HEADER_WITHIN), 1):
        for delimiter in (_NO_DELIMITER, ",", ";", "\t", "|"):
            [cells] = csv.reader(
                [line.lstrip("\ufeff")], delimiter=delimiter, skipinitialspace=True
            )
            if "content" in (names := [_name(cell) for cell in cells]):
                if len(set(filter(None, names))) < len(list(filter(None, names))):
                    raise InvalidInput(f"Line {number}: two columns have the same name.")
                return number, delimiter, names
    raise InvalidInput("It has no column named content, which holds the text of each memory.")


def _name(heading: str) -> str:
    """`Created at`, `createdAt` and `created_at` are one column."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s-]+", "_", heading.strip()).lower()
    return _OTHER_NAMES.get(words, words)
