"""SQL as the plugins write it, in PostgreSQL's spelling."""

import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from agent_memory import InvalidInput

_TOKEN = re.compile(
    r"""
      (?P<blank> \s+ | --[^\r\n]* )
    | (?P<comment> /\* )
    | [Ee]'(?: [^'\\] | \\. | '' )*+'
    | [Xx]?'(?: [^'] | '' )*+'
    | "(?: [^"] | "" )*+"
    | (?P<tag> \$(?: [^\W\d]\w* )?\$ ) .*? (?P=tag)
    | \w[\w$]* | \?\d* | .
    """,
    re.VERBOSE | re.DOTALL,
)
_COMMENT_EDGE = re.compile(r"/\*|\*/")

_TYPES = {
    "TEXT": "TEXT",
    "INT": "BIGINT",
    "INTEGER": "BIGINT",
    "REAL": "DOUBLE PRECISION",
    "BLOB": "BYTEA",
}
_CHANGES = ("INSERT", "UPDATE", "DELETE")
_ENDINGS = ("BEGIN", "START", "COMMIT", "END", "ABORT", "ROLLBACK")


class Statement(NamedTuple):
    sql: bytes
    verb: str
    """Its first word."""

    silent: bool
    """Whether it only changes rows, so that nobody need wait for its answer."""

    plannable: bool
    """Whether the server gains by preparing it."""

    inserts: bool


@functools.lru_cache(maxsize=1024)
def translate(sql: str) -> Statement:
    """Refuses a statement that would end the transaction, or change its kind."""
    words = _Words(list(_tokens(sql)))
    verb = words[0]
    to_savepoint = verb == "ROLLBACK" and "TO" in (words[1], words[2])
    if (verb in _ENDINGS or words[1] == "TRANSACTION") and not to_savepoint:
        raise InvalidInput(
            "A function given to the database may not begin or end a transaction. "
            "Return to commit, and raise to roll back."
        )
    if verb in ("CREATE", "ALTER") and "TABLE" in (words[1], words[2]):
        _define_columns(words)
    _spell_values(words)
    return Statement(
        words.text().encode(),
        verb,
        silent=verb in _CHANGES and "RETURNING" not in words.upper,
        plannable=verb in (*_CHANGES, "SELECT", "WITH"),
        inserts=verb in ("INSERT", "WITH") and "INSERT" in words.upper,
    )


def _tokens(sql: str) -> Iterator[str]:
    """Words, literals and signs. Each run of space and each comment is one blank."""
    position = 0
    while found := _TOKEN.match(sql, position):
        position = _comment_end(sql, position) if found["comment"] else found.end()
        yield " " if found["blank"] or found["comment"] else found[0]


def _comment_end(sql: str, start: int) -> int:
    depth = 0
    for edge in _COMMENT_EDGE.finditer(sql, start):
        depth += 1 if edge[0] == "/*" else -1
        if not depth:
            return edge.end()
    return len(sql)


class _Words:
    """The tokens that are not blank: read in upper case, and replaced in place."""

    def __init__(self, tokens: list[str]) -> None:
        self._tokens = tokens
        places = (place for place, token in enumerate(tokens) if token != " ")
        self._places = list(itertools.dropwhile(lambda place: tokens[place] == ";", places))
        self.upper = [tokens[place].upper() for place in self._places]

    def __getitem__(self, index: int) -> str:
        return self.upper[index] if 0 <= index < len(self.upper) else ""

    def __setitem__(self, index: int, text: str) -> None:
        self._tokens[self._places[index]] = text

    def text(self) -> str:
        return "".join(self._tokens)


def _spell_values(words: _Words) -> None:
    highest = 0
    for index, word in enumerate(words.upper):
        if word[0] == "?":
            number = int(word[1:] or highest + 1)
            highest = max(highest, number)
            # PostgreSQL must know each parameter's type, and a test for NULL gives it no hint.
            untyped = words[index + 1] == "IS" and "NULL" in (words[index + 2], words[index + 3])
            words[index] = f"CAST(${number} AS TEXT)" if untyped else f" ${number} "
        elif word.startswith("X'"):
            words[index] = f"CAST('\\x{word[2:]} AS BYTEA)"
        elif word in _TYPES and words[index - 1] == "AS":
            _spell_cast(words, index)


def _spell_cast(words: _Words, kind: int) -> None:
    opening, depth = kind, 0
    while opening and depth >= 0:
        opening -= 1
        depth += {")": 1, "(": -1}.get(words[opening], 0)
    if words[opening - 1] != "CAST":
        return
    words[kind] = _TYPES[words[kind]]
    if words[kind] == "TEXT" and words[kind + 1] == ")":  # Ordered as a TEXT column is.
        words[opening - 1], words[kind + 1] = "(CAST", ') COLLATE "C")'


def _define_columns(words: _Words) -> None:
    depth, closed = 0, False
    for index, word in enumerate(words.upper):
        depth += {"(": 1, ")": -1}.get(word, 0)
        if words[0] == "ALTER":
            if word == "ADD" and not depth:
                name = index + 1 + (words[index + 1] == "COLUMN")
                _define_column(words, name + 3 * (words[name] == "IF"))
        elif word == "AS" and not depth:
            return
        elif word in ("(", ",") and depth == 1 and not closed:
            _define_column(words, index + 1)
        elif closed and word in ("WITHOUT", "ROWID", "STRICT", ","):
            words[index] = ""
        closed = closed or (word == ")" and not depth)


def _define_column(words: _Words, name: int) -> None:
    kind = words[name + 1]
    if kind not in _TYPES or words[name] == "CONSTRAINT" or words[name + 2] == "[":
        return
    rest = {words[index]: index for index in _rest_of_definition(words, name + 2)}
    spelled = _TYPES[kind]
    if kind == "TEXT" and "COLLATE" not in rest:
        spelled += ' COLLATE "C"'  # Byte order, as in SQLite, whatever the server's locale.
    elif kind == "INTEGER" and "PRIMARY" in rest and not rest.keys() & {"DEFAULT", "GENERATED"}:
        spelled += " GENERATED BY DEFAULT AS IDENTITY"  # SQLite numbers such a column too.
        if "AUTOINCREMENT" in rest:
            words[rest["AUTOINCREMENT"]] = ""
    words[name + 1] = spelled


def _rest_of_definition(words: _Words, start: int) -> Iterator[int]:
    depth = 0
    for index in range(start, len(words.upper)):
        if not depth:
            if words[index] in (",", ")"):
                return
            yield index
        depth += {"(": 1, ")": -1}.get(words[index], 0)
