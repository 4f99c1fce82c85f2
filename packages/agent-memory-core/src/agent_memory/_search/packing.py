"""Which documents go into the next pack. `packs` has their format."""

from itertools import pairwise

from ..engine import Transaction
from .documents import LATEST, Origin, packed

PACK_SIZE = 4096
"""The documents in a pack. Making one stops writers."""


def pack_next(tx: Transaction, index: Origin, scope: str) -> bool:
    """False if there was nothing to pack."""
    if versions := _to_pack(tx, index.name, scope):
        from . import packs  # It imports NumPy, which most writers never need.

        packs.write(tx, index, scope, *versions)
    return bool(versions)


def _to_pack(tx: Transaction, index: str, scope: str) -> tuple[int, int] | None:
    """The first range of versions that is in no pack, and is full enough for one."""
    ranges = [(0, 0), *packed(tx, index, scope), (LATEST, LATEST)]
    for (_, done), (following, _) in pairwise(ranges):
        if done + 1 < following:
            count, last = tx.execute(
                "SELECT COUNT(*), MAX(version) FROM (SELECT version FROM search_documents"
                " WHERE index_name = ? AND scope = ? AND version > ? AND version < ?"
                " ORDER BY version LIMIT ?) AS earliest",
                (index, scope, done, following, PACK_SIZE),
            ).fetchone()
            # The newest documents wait until they fill a pack. A gap between packs will not grow.
            if count >= (PACK_SIZE if following == LATEST else 1):
                return done + 1, last
    return None
