"""Adds the memories of a file to one user: all of them, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agent_memory import InvalidInput, Text, Transaction
from agent_memory.cli import progress, read_text
from agent_memory.sql import chunks

from ..memories import retention
from ..memories.add import Added
from ..service import UserMemoryService
from . import formats, user_export


@dataclass(frozen=True)
class Outcome:
    """What became of the file's memories."""

    added: int
    already_known: int
    over_the_limit: int
    of_other_users: int
    turns_added: int
    missing: int
    """How many the file counts but does not hold, since it is one page of a longer list."""


def import_file(service: UserMemoryService, user_id: str, file: Path) -> Outcome:
    text = read_text(file)
    try:
        contents = formats.read(text, user_id)
    except InvalidInput as error:
        raise type(error)(f"Nothing was imported from {file}. {error}") from None
    bundle = contents.bundle
    texts = _prepared(service, user_export.searchable(bundle))

    def store(tx: Transaction) -> tuple[list[Added], Outcome]:
        imported = user_export.store(tx, service, user_id, bundle, texts)
        cap = service.settings.max_memories_per_user
        evicted = set(retention.evict(tx, service.memory_index, user_id, cap))
        new = {each.entry.id for each in imported.memories if each.is_new}
        return imported.memories, Outcome(
            added=len(new - evicted),
            already_known=len(bundle.memories) - len(new),
            over_the_limit=len(evicted),
            of_other_users=contents.of_other_users,
            turns_added=imported.turns,
            missing=contents.missing,
        )

    added, outcome = service.db.write(store, user_id, exclusive=True)
    service.memory_index.reindex(user_id, [each.entry.id for each in added if each.lacks_vector])
    return outcome


def _prepared(service: UserMemoryService, texts: Sequence[str]) -> list[Text]:
    prepared: list[Text] = []
    with progress("Importing", len(texts)) as advance:
        for page in chunks(texts):
            prepared += service.memory_index.prepare_many(page)
            advance(len(page))
    return prepared
