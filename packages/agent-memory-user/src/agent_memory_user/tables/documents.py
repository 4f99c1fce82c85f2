"""What the index holds of a memory and of a turn. It is stored, so its form must last.

A turn is indexed as its passages. The id of each is the turn's id, `@`, and where it starts.
"""

from __future__ import annotations

import re
import struct
import zlib
from collections.abc import Iterable, Sequence
from datetime import datetime
from enum import IntEnum
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple, Protocol

from agent_memory import Index, Text, Transaction, estimate_tokens
from agent_memory.sql import chunks, count_rows

from ..language import Languages, passages, talk
from ..language.markup import without_header
from ..messages.calls import FAILED
from ..results import Turn

if TYPE_CHECKING:
    from agent_memory.search import Documents

FIELDS = {
    "at": "q",
    "ordinal": "I",
    "session": "I",
    "agent": "I",
    "role": "B",
    "start": "I",
    "characters": "H",
    "size": "H",
    "tokens": "H",
    "has_a_number": "?",
    "quotes": "?",
    "asks": "?",
    "only_asks": "?",
    "says_nothing": "?",
    "may_be_thanks": "?",
    "about_oneself": "?",
    "takes_a_stand": "?",
    "failed": "?",
}
"""A passage's attributes are these in hexadecimal, and then the speaker's name if it is no role."""

_ATTRIBUTES = struct.Struct("<" + "".join(FIELDS.values()))
_DIGIT = re.compile(r"\d")
_QUOTATION_MARK = re.compile('["“„«「『]')
_PASSAGES_PER_VERSION = 512
"""A pack holds whole versions, so a large import is put in parts."""

_PACK_ONE_IN = 256


class Role(IntEnum):
    USER = 0
    ASSISTANT = 1
    TOOL = 2
    NAMED = 3
    """A person who is called by their name."""


ASSISTANTS = ("assistant", "ai", "bot", "model", "助手")

_ROLES = {
    **dict.fromkeys(["user", "human"], Role.USER),
    **dict.fromkeys(ASSISTANTS, Role.ASSISTANT),
    "tool": Role.TOOL,
}


class Passage(NamedTuple):
    text: Text
    traits: tuple[int, ...]
    """The last of `FIELDS`, from `start` on."""


TurnDocuments = Sequence[Passage]


class _Service(Protocol):
    @property
    def turn_index(self) -> Index: ...

    @property
    def languages(self) -> Languages: ...


def memory_text(content: str, tags: Sequence[str]) -> str:
    return " ".join([content, *tags])


def memory_attributes(at: datetime) -> int:
    return int(at.timestamp())


def role_of(speaker: str) -> Role:
    return _ROLES.get(speaker.casefold(), Role.NAMED)


def number_of(name: str | None) -> int:
    """What stands for a session or an agent. Two may share one, so it only guides the ranking."""
    return zlib.crc32((name or "").encode())


def passage_id(turn_id: str, start: int = 0) -> str:
    return f"{turn_id}@{start}"


def turn_of(passage: str | int) -> str:
    return str(passage).rpartition("@")[0]


def split(speaker: str, text: str, languages: Languages) -> list[tuple[str, tuple[int, ...]]]:
    """The text and the traits of each passage of a turn."""
    role = role_of(speaker)
    cutters = {Role.ASSISTANT: passages.of_reply, Role.TOOL: passages.of_tool_call}
    parts = cutters.get(role, passages.of_message)(text)
    failed = role == Role.TOOL and f"\n{FAILED}" in text
    found: list[tuple[str, tuple[int, ...]]] = []
    for start, part in zip(accumulate(map(len, parts), initial=0), parts, strict=False):
        whole = part.strip()
        own = without_header(whole)
        asks = talk.asks(own, languages)
        traits = (
            *(start, len(part), len(whole.encode()), estimate_tokens(whole)),
            *(bool(_DIGIT.search(own)), bool(_QUOTATION_MARK.search(own))),
            *(asks, asks and talk.is_bare(own, languages), talk.says_nothing(own, languages)),
            *(talk.may_be_thanks(own, languages), talk.speaks_of_oneself(own, languages)),
            *(talk.takes_a_stand(own, languages), failed),
        )
        found.append((whole, traits))
    return found


async def prepare_turns(service: _Service, turns: Sequence[Turn]) -> list[TurnDocuments]:
    """What the index will hold of each turn. Call it outside the write."""
    languages = service.languages
    parts = [split(turn.speaker, turn.text, languages) for turn in turns]
    texts = iter(await service.turn_index.aprepare_many([text for own in parts for text, _ in own]))
    return [[Passage(next(texts), traits) for _, traits in own] for own in parts]


def put_turns(
    tx: Transaction,
    index: Documents,
    user_id: str,
    turns: Iterable[tuple[Turn, int, TurnDocuments]],
    *,
    packing: bool = True,
) -> None:
    """Index new turns, each given with its ordinal."""
    rows, may_fill_a_pack = [], False
    for turn, ordinal, own in turns:
        role, at = role_of(turn.speaker), int(turn.at.timestamp())
        whose = at, ordinal, number_of(turn.session_id), number_of(turn.agent), role
        name = turn.speaker if role == Role.NAMED else ""
        for text, traits in own:
            attributes = _ATTRIBUTES.pack(*whose, *traits).hex() + name
            rows.append((user_id, passage_id(turn.id, traits[0]), text, user_id, attributes))
        may_fill_a_pack |= ordinal % _PACK_ONE_IN == _PACK_ONE_IN - 1
    for some in chunks(rows, _PASSAGES_PER_VERSION):
        index.put_many(tx, some)
        if packing and may_fill_a_pack:
            index.pack(tx, user_id)


def delete_turns(tx: Transaction, index: Index, user_id: str, turn_ids: Iterable[str]) -> None:
    wanted = set(turn_ids)
    # The colon follows the digits.
    found = index.ids_between(tx, user_id, ((passage_id(each), f"{each}@:") for each in wanted))
    index.delete(tx, user_id, *(each for each in found if turn_of(each) in wanted))


def count_problems(tx: Transaction, index: Index) -> list[str]:
    """For doctor: whether the index and the table hold the same turns."""
    rows, indexed = count_rows(tx, "user_turns"), index.count(tx, passage_id(""))
    problem = f"user_turns has {rows:,} rows, but its search index has {indexed:,}."
    return [problem] * (rows != indexed)
