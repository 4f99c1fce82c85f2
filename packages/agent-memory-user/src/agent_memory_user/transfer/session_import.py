"""Adds the conversations of an export to one user, one after another."""

import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent_memory import InvalidInput, blocking
from agent_memory.cli import progress
from agent_memory.limits import checked_id

from .. import conversations
from ..messages import ChatMessage, read_all
from ..service import UserMemoryService
from ..turn.exchange import storable
from . import kinds
from .chat_exports import READERS, account_of
from .files import records
from .kinds import Kind

_EXPECTED = "Give an export of ChatGPT, Claude or Open WebUI: the zip file, or its JSON."
_MOST_OTHER_RECORDS = 1000
"""A file with more records that are no conversations is not an export with some damage."""
_CONVERSATIONS = re.compile(r"conversations[-\d]*\.json")


@dataclass
class SessionsImported:
    """What became of the conversations."""

    conversations: int = 0
    turns_added: int = 0
    turns_left_out: int = 0
    """They were there already, or were forgotten, or have expired."""
    of_other_users: int = 0
    without_an_owner: int = 0
    unreadable: list[str] = field(default_factory=list)
    """Where each such conversation is, and what is wrong with it."""


def store(
    service: UserMemoryService,
    user_id: str,
    session_id: str,
    messages: Sequence[ChatMessage],
    learn: bool,
    outcome: SessionsImported,
) -> None:
    cut = [message._replace(text=storable(message.text)) for message in messages]
    said, added = blocking(conversations.add_whole)(service, user_id, session_id, cut, learn)
    outcome.conversations += bool(said)
    outcome.turns_added += added
    outcome.turns_left_out += said - added


def import_file(
    service: UserMemoryService, user_id: str, file: Path, *, account: str | None, learn: bool
) -> SessionsImported:
    """The file is read twice, so that one which is cut off or is several people's adds nothing."""
    with kinds.reading(file), progress("Reading"):
        accounts = Counter(account_of(record) for _, record in _records(file))
        chosen = _chosen(accounts, account, user_id)
    outcome = SessionsImported()
    with progress("Importing", accounts.total()) as advance:
        for where, record in _records(file):
            if chosen and account_of(record) != chosen:
                outcome.of_other_users += 1
            else:
                try:
                    store(service, user_id, *_read(record), learn, outcome)
                except InvalidInput as error:
                    outcome.unreadable.append(f"{where}: {error}")
            advance(1)
    return outcome


def _chosen(accounts: Counter[str | None], account: str | None, user_id: str) -> str | None:
    named = [each for each in accounts if each]
    if account is None and len(named) < 2:
        return None
    if (account or user_id) not in named:
        raise InvalidInput(
            f"It holds the conversations of {len(named):,} accounts, such as {named[:3]!r:.200}. "
            f"Say with --account which of them is {user_id!r}."
        )
    return account or user_id


def _read(record: Any) -> tuple[str, list[ChatMessage]]:
    try:
        session_id, messages = READERS[kinds.of_record(record)](record)
        return checked_id(session_id, "Its id"), list(_in_order(read_all(messages)))
    except (AttributeError, KeyError, TypeError) as error:
        raise InvalidInput(
            "It lacks a part of a conversation, or has one of another type."
        ) from error


def _in_order(messages: list[ChatMessage]) -> Iterator[ChatMessage]:
    """ChatGPT often dates a reply a moment before its question, and turns are listed by time."""
    latest = None
    for message in messages:
        if message.role == "user" or not (latest and message.at and message.at < latest):
            latest = message.at or latest
        yield message._replace(at=latest)


def _records(file: Path) -> Iterator[tuple[str, Any]]:
    for part in _parts(file):
        with part.open(encoding="utf-8") as stream:
            others = 0
            for number, (where, record) in enumerate(records(stream), 1):
                others += (kind := kinds.of_record(record)) not in READERS
                if others == number or others > _MOST_OTHER_RECORDS:
                    raise kind.refusal() if kind else InvalidInput(_EXPECTED)
                yield f"{part.name}, {where.lower()}", record


def _parts(file: Path) -> Iterator[Path | zipfile.Path]:
    """A large export comes in several files, beside others that hold no conversation."""
    kind = kinds.of_file(file)
    if file.is_dir():
        yield from (file / name for name in _wanted([each.name for each in file.iterdir()]))
    elif kind is Kind.ZIP:
        with zipfile.ZipFile(file) as archive:
            yield from (zipfile.Path(archive, name) for name in _wanted(archive.namelist()))
    elif kind:
        raise kind.refusal()
    elif file.is_file():
        yield file
    else:
        raise InvalidInput("It is a pipe, which cannot be read twice. Save it as a file.")


def _wanted(paths: list[str]) -> list[str]:
    names = {path: path.rpartition("/")[2] for path in sorted(paths)}
    any_json = [path for path, name in names.items() if name.endswith(".json") and name[0] != "."]
    if not any_json:
        raise InvalidInput(f"It holds no conversations.json. {_EXPECTED}")
    return [path for path in any_json if _CONVERSATIONS.fullmatch(names[path])] or any_json
