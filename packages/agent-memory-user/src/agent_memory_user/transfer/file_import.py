"""Adds the memories of a file to one user. A file with a bad record adds none."""

from dataclasses import dataclass
from pathlib import Path

from agent_memory import Transaction, blocking
from agent_memory.cli import progress

from ..memories import operations, retention
from ..service import UserMemoryService
from . import formats, kinds, user_export
from .files import records
from .spreadsheet import Spreadsheet


@dataclass
class MemoriesImported:
    """What became of the file's memories."""

    added: int = 0
    already_known: int = 0
    over_the_limit: int = 0
    of_other_users: int = 0
    skipped: int = 0
    turns_added: int = 0
    missing: int = 0
    """How many the file counts but does not hold, since it is one page of a longer list."""


def import_file(
    service: UserMemoryService,
    user_id: str,
    file: Path,
    encoding: str | None = None,
    day_first: bool | None = None,
) -> MemoriesImported:
    with kinds.reading(file):
        if (kind := kinds.of_file(file)) is kinds.Kind.TABLE:
            contents = formats.read_table(Spreadsheet(file, encoding, day_first), user_id)
        elif kind:
            raise kind.refusal()
        else:
            with file.open(encoding=encoding or "utf-8") as stream:
                contents = formats.read_json(records(stream), user_id)
    outcome = MemoriesImported(
        of_other_users=contents.of_other_users, skipped=contents.skipped, missing=contents.missing
    )
    with progress("Importing", contents.count) as advance:
        for bundle in contents.bundles:
            _store(service, user_id, bundle, outcome)
            advance(len(bundle.memories))
    return outcome


def _store(
    service: UserMemoryService, user_id: str, bundle: user_export.Bundle, outcome: MemoriesImported
) -> None:
    ready = blocking(user_export.prepare)(service, user_id, bundle)

    def write(tx: Transaction) -> tuple[user_export.Imported, set[str]]:
        imported = user_export.bring_in(tx, service, user_id, ready)
        cap = service.settings.max_memories_per_user
        return imported, set(retention.evict(tx, service.memory_index, user_id, cap))

    imported, evicted = service.db.write(write, user_id, exclusive=True)
    blocking(operations.add_vectors)(service, user_id, imported.memories)
    new = {each.entry.id for each in imported.memories if each.is_new}
    outcome.added += len(new - evicted)
    outcome.already_known += len(bundle.memories) - len(new)
    outcome.over_the_limit += len(evicted)
    outcome.turns_added += imported.turns
