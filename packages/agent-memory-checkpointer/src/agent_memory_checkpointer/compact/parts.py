"""A thread's parts: each message or large value once, numbered in order of arrival."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from operator import itemgetter
from typing import Any

import ormsgpack

from agent_memory import Transaction
from agent_memory.engine import Cursor

from ..errors import damaged, decoding
from ..tables import parts
from ..tables.parts import PartRow
from ..tables.threads import ThreadRow, new_revision
from .envelope import INDEX, Range, part_checksum
from .parts_cache import PartsCache
from .serializer import Packer, Piece, image_of, messages_of, thaws_as_loaded

_FANOUT = 16
"""The most ranges that a row spells out at each level."""


class Parts:
    """The parts of one thread, for the length of one transaction. New ones wait for `change`."""

    def __init__(self, tx: Transaction, row: ThreadRow, packer: Packer, cache: PartsCache) -> None:
        self.row = row
        """The row with the changes so far."""
        self._saved = self._base = row
        """The row as the database has it, and as `_known` does."""
        self.tx = tx
        self.id = row.thread_id
        self._packer = packer
        self._cache = cache
        self._known = cache.known(row, packer, writing=tx.writable)
        self._added: dict[Piece, int] = {}
        self._rows: list[PartRow] = []
        self._digests: dict[Piece, bytes] = {}
        """Of the pieces that have been looked up."""
        self._seq_by_digest: dict[bytes, int] = {}
        self._lookups: list[Cursor] = []
        self._requests: list[Cursor] = []
        self._unclaimed: dict[int, Any] = {}

    @property
    def all_known(self) -> bool:
        return len(self._known.seq_of) >= self._base.last_part

    def look_up(self, groups: Sequence[Sequence[Piece]]) -> None:
        """Ask, without waiting, which of these the thread has, unless the cache has all it has."""
        if groups and not self._known.key_fits_serde:
            self._fit_key()
        if not self.all_known:
            seq_of = self._known.seq_of
            new = {p for p in chain(*groups) if p not in seq_of and p not in self._digests}
            self._digests |= (digests := {piece: self._digest(piece) for piece in new})
            self._lookups += parts.seqs_by_digest(self.tx, self.id, digests.values())

    def _store(self, groups: Sequence[Sequence[Piece]]) -> list[list[Range]]:
        """The ranges of each group, after adding the pieces that the thread lacks."""
        if groups and not self._known.key_fits_serde:
            self._fit_key()
        stored = []
        for group in groups:
            self._known.note(group)
            ranges = _ranges(self._seqs(group))
            stored.append(self._fold(ranges) if len(ranges) > _FANOUT else ranges)
        return stored

    def change(self) -> tuple[ThreadRow, ThreadRow, list[PartRow]]:
        """The thread's row as it was and is to be, and its new parts, since the last call.

        The cache learns them, under their own revision.
        """
        if self._rows or not self.row.is_stored:
            last_part = self._base.last_part + len(self._rows)
            self.row = self.row._replace(revision=new_revision(), last_part=last_part)
        change = self._saved, self.row, self._rows
        self._known = self._cache.advance(
            self._known, self._base, self.row, self._added, self._rows
        )
        self._saved = self._base = self.row
        self._added, self._rows, self._digests = {}, [], {}
        return change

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
        seqs = list(map(self._known.seq_of.get, pieces, repeat(0)))
        # Another write of this process may have told the cache of parts that it has yet to commit.
        if max(seqs) > (last := self._base.last_part):
            seqs = [seq if seq <= last else 0 for seq in seqs]
        if 0 not in seqs:
            return seqs
        if not self.all_known:
            self.look_up([[p for p, seq in zip(pieces, seqs, strict=True) if not seq]])
        while self._lookups:
            self._seq_by_digest.update(self._lookups.pop().fetchall())
        for at in range(seqs.index(0), len(seqs)):
            seqs[at] = seqs[at] or self._find_or_add(pieces[at])
        return seqs

    def _find_or_add(self, piece: Piece) -> int:
        if seq := self._added.get(piece):
            return seq
        digest = self._digests.get(piece) or self._digest(piece)
        if (seq := self._seq_by_digest.get(digest)) is None:
            seq = self._base.last_part + len(self._rows) + 1
            type_, value = (INDEX, piece[1]) if piece[0] == INDEX else self._packer.seal(piece)
            checksum = part_checksum(seq, type_, value)
            self._rows.append(PartRow(self.id, seq, digest, checksum, type_, value))
        self._added[piece] = seq
        return seq

    def _fit_key(self) -> None:
        """Draw a key if the thread has none, or only one from before its serde was encrypted."""
        secret_type, secret = self._packer.dump(secrets.token_hex(16))
        if secret_type != self.row.secret_type:
            self._base = self.row = self.row._replace(
                revision=new_revision(), secret_type=secret_type, secret=secret
            )
            self._known = self._cache.known(self.row, self._packer, writing=True)
        self._known.key_fits_serde = True

    def _digest(self, piece: Piece) -> bytes:
        """Keyed, so that under an encrypting serde it confirms no guess at the text."""
        if self._known.key is None:
            with decoding(self.id):
                secret = self.row.secret_type or "", self.row.secret or b""
                self._known.key = bytes.fromhex(self._packer.serde.loads_typed(secret))
        kind, data = piece
        label = f"{kind.__module__}.{kind.__qualname__}" if isinstance(kind, type) else kind or ""
        digest = hashlib.blake2b(f"{label}\0".encode(), key=self._known.key, digest_size=16)
        digest.update(data)
        return digest.digest()

    def _fetch(self, groups: Iterable[Sequence[Range]]) -> list[list[int]]:
        """The `seq`s of each group, with every one of them ready for `_values_at`."""
        seqs = list(map(self._unfold, groups))
        self._load(chain.from_iterable(seqs))
        return seqs

    def _values_at(self, seqs: list[int]) -> list[Any]:
        self._known.note(pieces := list(map(self._known.piece_at.__getitem__, seqs)))
        if all(map(isinstance, set(map(itemgetter(0), pieces)), repeat(type))):
            return messages_of(pieces)
        thaw, unclaimed = self._packer.thaw, self._unclaimed
        return [
            unclaimed.pop(seq) if seq in unclaimed else thaw(piece)
            for seq, piece in zip(seqs, pieces, strict=True)
        ]

    def _unfold(self, ranges: Sequence[Range]) -> list[int]:
        if indexes := [first for first, count in ranges if not count]:
            self._load(indexes)
        seqs: list[int] = []
        for first, count in ranges:
            if first + count - 1 > self.row.last_part:
                raise damaged(self.id, f"its part {first + count - 1} is missing")
            if count:
                seqs += range(first, first + count)
            else:
                seqs += self._unfold(ormsgpack.unpackb(self._known.piece_at[first][1]))
        return seqs

    def _request_ranges(self, ranges: Iterable[Range]) -> None:
        """Ask, without waiting, for the parts in these ranges that are not in the cache."""
        end = self.row.last_part + 1
        cited = (range(first, min(first + (count or 1), end)) for first, count in ranges)
        self._request(set(chain(*cited)).difference(self._known.piece_at, self._known.unread))

    def _request(self, seqs: Iterable[int]) -> None:
        self._requests += parts.by_seq(self.tx, self.id, seqs)

    def _load(self, seqs: Iterable[int]) -> None:
        known = self._known
        if not (missing := set(seqs).difference(known.piece_at)):
            return
        self._receive(filter(None, map(known.take_unread, missing)))
        if missing := missing.difference(known.piece_at):
            self._request(missing)
            self._receive(())
        self._cache.charge(known)
        if missing := missing.difference(known.piece_at):
            raise damaged(self.id, f"its part {min(missing)} is missing")

    def _receive(self, rows: Iterable[PartRow]) -> None:
        """Learn these parts, and those that were asked for."""
        requests, self._requests = self._requests, []
        for some in chain([rows], (cursor.fetchall() for cursor in requests)):
            with decoding(self.id):
                for _, seq, digest, checksum, type_, value in some:
                    if part_checksum(seq, type_, value) != checksum:
                        raise damaged(self.id, f"its part {seq} fails its checksum")
                    self._learn(seq, digest, self._packer.unseal(type_, value))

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
    first = end = seqs[0]
    if seqs == list(range(first, first + len(seqs))):
        return [(first, len(seqs))]
    ranges: list[Range] = []
    for seq in seqs:
        if seq != end:
            ranges.append((first, end - first))
            first = seq
        end = seq + 1
    return [*ranges, (first, end - first)]
