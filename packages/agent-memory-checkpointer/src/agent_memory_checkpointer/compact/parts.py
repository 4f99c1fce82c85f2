"""A thread's parts: each message or large value once, numbered in order of arrival."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import ormsgpack

from agent_memory import Transaction
from agent_memory.sql import chunks, marks

from ..errors import damaged, decoding
from ..tables.threads import ThreadRow, new_revision
from .envelope import INDEX, Range, part_checksum
from .parts_cache import PartsCache
from .serializer import Packer, Piece, image_of, messages_of, thaws_as_loaded

_FANOUT = 16
"""The most ranges that a row spells out at each level."""


class Parts:
    """The parts of one thread, for the length of one transaction."""

    def __init__(
        self, tx: Transaction, thread: ThreadRow, packer: Packer, cache: PartsCache
    ) -> None:
        self._tx = tx
        self._thread = thread
        self._id = thread.thread_id
        self._packer = packer
        self._cache = cache
        self._known = cache.known(thread, packer, writing=tx.writable)
        self._unclaimed: dict[int, Any] = {}

    def store(self, groups: Sequence[Sequence[Piece]]) -> list[list[Range]]:
        """The ranges of each group, after adding the pieces that the thread lacks."""
        if groups and not self._known.key_fits_serde:
            self._fit_key()
        for group in groups:
            self._known.note(group)
        return [self._fold(_ranges(self._seqs(group))) for group in groups]

    def _fold(self, ranges: list[Range]) -> list[Range]:
        """Move all but the last ranges into parts of their own, as a tree.

        Other values that arrive between messages break a chat into one range a turn. Spelled out
        in every checkpoint, those would grow with the square of its length.
        """
        tail: list[Range] = []
        while len(ranges) > _FANOUT:
            full = (len(ranges) - 1) // _FANOUT * _FANOUT
            indexes = [
                (INDEX, ormsgpack.packb(ranges[start : start + _FANOUT]))
                for start in range(0, full, _FANOUT)
            ]
            tail = ranges[full:] + tail
            ranges = [(seq, 0) for seq in self._seqs(indexes)]
        return ranges + tail

    def _seqs(self, pieces: Sequence[Piece]) -> list[int]:
        seq_of = self._known.seq_of
        seqs = [seq_of.get(piece, 0) for piece in pieces]
        if 0 not in seqs:
            return seqs
        found = self._find_or_add([p for p, seq in zip(pieces, seqs, strict=True) if not seq])
        return [seq or found[piece] for piece, seq in zip(pieces, seqs, strict=True)]

    def _find_or_add(self, pieces: list[Piece]) -> dict[Piece, int]:
        digests = {piece: self._digest(piece) for piece in pieces}
        seq_by_digest: dict[bytes, int] = {}
        if len(self._known.seq_of) < self._thread.last_part:  # Else the cache has them all.
            for some in chunks(digests.values()):
                seq_by_digest.update(
                    self._tx.execute(
                        "SELECT digest, seq FROM checkpoint_parts"
                        f" WHERE thread_id = ? AND digest IN ({marks(some)})",
                        (self._id, *some),
                    )
                )
        rows, seq = [], self._thread.last_part
        for piece, digest in digests.items():
            if digest not in seq_by_digest:
                seq_by_digest[digest] = seq = seq + 1
                type_, value = (INDEX, piece[1]) if piece[0] == INDEX else self._packer.seal(piece)
                rows.append((self._id, seq, digest, part_checksum(seq, type_, value), type_, value))
        if rows:
            self._tx.executemany(
                "INSERT INTO checkpoint_parts (thread_id, seq, digest, checksum, type, value)"
                " VALUES (?, ?, ?, ?, ?, ?)",
                rows,
            )
            self._revise(last_part=seq)
            # First the revision: the facts below must never pass for those of the one before.
            self._known.revisions.append(self._thread.revision)
        found = {piece: seq_by_digest[digest] for piece, digest in digests.items()}
        for piece, seq in found.items():
            self._known.stored(piece, seq)
        self._cache.charge(self._id, self._known)
        return found

    def _revise(self, **changes: Any) -> None:
        changes["revision"] = new_revision()
        self._thread = self._thread._replace(**changes)
        self._tx.execute(
            f"UPDATE checkpoint_threads SET {' = ?, '.join(changes)} = ? WHERE thread_id = ?",
            (*changes.values(), self._id),
        )

    def _fit_key(self) -> None:
        """Draw a key if the thread has none, or only one from before its serde was encrypted."""
        secret_type, secret = self._packer.dump(secrets.token_hex(16))
        if secret_type != self._thread.secret_type:
            self._revise(secret_type=secret_type, secret=secret)
            self._known = self._cache.known(self._thread, self._packer, writing=True)
        self._known.key_fits_serde = True

    def _digest(self, piece: Piece) -> bytes:
        """Keyed, so that under an encrypting serde it confirms no guess at the text."""
        if self._known.key is None:
            with decoding(self._id):
                secret = self._thread.secret_type or "", self._thread.secret or b""
                self._known.key = bytes.fromhex(self._packer.serde.loads_typed(secret))
        kind, data = piece
        label = f"{kind.__module__}.{kind.__qualname__}" if isinstance(kind, type) else kind or ""
        digest = hashlib.blake2b(f"{label}\0".encode(), key=self._known.key, digest_size=16)
        digest.update(data)
        return digest.digest()

    def fetch(self, rows: Sequence[Sequence[Sequence[Range]]]) -> list[list[list[int]]]:
        """The `seq`s of each group of each row, with every one of them ready for `values`."""
        seqs = [[self._unfold(ranges) for ranges in groups] for groups in rows]
        self._load(chain.from_iterable(chain.from_iterable(seqs)))
        return seqs

    def values(self, seqs: list[int]) -> list[Any]:
        self._known.note(pieces := list(map(self._known.piece_at.__getitem__, seqs)))
        if all(isinstance(kind, type) for kind in set(map(itemgetter(0), pieces))):
            return messages_of(pieces)
        thaw, unclaimed = self._packer.thaw, self._unclaimed
        return [
            unclaimed.pop(seq) if seq in unclaimed else thaw(piece)
            for seq, piece in zip(seqs, pieces, strict=True)
        ]

    def _unfold(self, ranges: Sequence[Range]) -> list[int]:
        self._load(first for first, count in ranges if not count)
        seqs: list[int] = []
        for first, count in ranges:
            if first + count - 1 > self._thread.last_part:
                raise damaged(self._id, f"its part {first + count - 1} is missing")
            if count:
                seqs += range(first, first + count)
            else:
                seqs += self._unfold(ormsgpack.unpackb(self._known.piece_at[first][1]))
        return seqs

    def _load(self, seqs: Iterable[int]) -> None:
        if not (missing := set(seqs).difference(self._known.piece_at)):
            return
        for some in chunks(sorted(missing)):
            rows = self._tx.execute(
                "SELECT seq, digest, checksum, type, value FROM checkpoint_parts"
                f" WHERE thread_id = ? AND seq IN ({marks(some)})",
                (self._id, *some),
            ).fetchall()
            with decoding(self._id):
                for seq, digest, checksum, type_, value in rows:
                    if part_checksum(seq, type_, value) != checksum:
                        raise damaged(self._id, f"its part {seq} fails its checksum")
                    self._learn(seq, digest, self._packer.unseal(type_, value))
                    missing.remove(seq)
        self._cache.charge(self._id, self._known)
        if missing:
            raise damaged(self._id, f"its part {min(missing)} is missing")

    def _learn(self, seq: int, digest: bytes, piece: Piece) -> None:
        """Keep a part as an image if the serializer gave back just what was put."""
        if piece[0] != INDEX:
            value = self._unclaimed[seq] = self._packer.thaw(piece)
            image = image_of(value)
            if image and thaws_as_loaded(value) and self._digest(image) == digest:
                self._known.loaded(seq, image, reusable=True)
                return
        self._known.loaded(seq, piece, reusable=self._digest(piece) == digest)


def _ranges(seqs: list[int]) -> list[Range]:
    ranges: list[Range] = []
    first = end = seqs[0]
    for seq in seqs:
        if seq != end:
            ranges.append((first, end - first))
            first = seq
        end = seq + 1
    return [*ranges, (first, end - first)]
