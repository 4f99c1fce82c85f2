"""What this process remembers of recent threads and their parts. It holds only immutable bytes."""

import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Mapping, Sequence

from agent_memory import after_fork

from ..tables.parts import PartRow
from ..tables.threads import ThreadRow
from .serializer import Packer, Piece

_THREAD_BYTES = 2500
_ENTRY_BYTES = 250
"""What Python needs for one thread, and for one entry beside its bytes."""

_UNREAD_PARTS = 64
_UNREAD_BYTES = 2**16
"""How many parts are kept as they were written, and how large each may be."""


class ThreadCache:
    """Facts about one thread's parts, true at each of `revisions`.

    A write that adds parts appends its revision before it commits. If it is rolled back, or if
    another process writes, the database shows some other revision and these facts are dropped.
    Facts past the `last_part` of a transaction's own row are not for that transaction to use.
    """

    def __init__(self, row: ThreadRow, packer: Packer) -> None:
        self.packer = packer
        self.row = row
        """The thread's row at the last revision, as a guess that a write must check."""
        self.revisions = deque([row.revision], maxlen=16)
        self.key: bytes | None = None
        self.key_fits_serde = False
        self.seq_of: dict[Piece, int] = {}
        """Where a piece is stored."""
        self.piece_at: dict[int, Piece] = {}
        """What a part loads as, which a serializer need not make the same as what was put."""
        self.unread: dict[int, PartRow] = {}
        """The parts last written, which saves the next run a query for them."""
        self.recent: Sequence[Piece] = ()
        """The last list of messages that was put or read, as a guess at the next."""
        self.size = _THREAD_BYTES
        self.charged = 0
        """The size at which the cache has counted it."""

    def note(self, pieces: Sequence[Piece]) -> None:
        # A short list is a step's update, and the chat itself is the better guess.
        if isinstance(pieces[0][0], type) and 2 * len(pieces) >= len(self.recent):
            self.recent = pieces

    def stored(self, piece: Piece, seq: int) -> None:
        self.seq_of[piece] = seq
        self.size += len(piece[1]) + _ENTRY_BYTES

    def loaded(self, seq: int, piece: Piece, *, reusable: bool) -> None:
        # Replacing the equal key leaves one copy of the bytes for both maps.
        if not reusable or self.seq_of.pop(piece, None) is None:
            self.size += len(piece[1]) + _ENTRY_BYTES
        if reusable:
            self.seq_of[piece] = seq
        self.piece_at[seq] = piece

    def wrote(self, parts: Iterable[PartRow]) -> None:
        for part in parts:
            if len(part.value) <= _UNREAD_BYTES:
                self.unread[part.seq] = part
                self.size += len(part.value) + _ENTRY_BYTES
            self.take_unread(part.seq - _UNREAD_PARTS)

    def take_unread(self, seq: int) -> PartRow | None:
        if part := self.unread.pop(seq, None):
            self.size -= len(part.value) + _ENTRY_BYTES
        return part


class PartsCache:
    """The threads last used, within a number of bytes."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._threads: OrderedDict[str, ThreadCache] = OrderedDict()
        self.size = 0

    def peek(self, thread_id: str) -> ThreadCache | None:
        """What was last known, unvalidated: good only for guesses."""
        return self._threads.get(thread_id)

    def known(self, row: ThreadRow, packer: Packer, *, writing: bool) -> ThreadCache:
        """The facts that hold in a transaction that sees this row."""
        with self._lock:
            known = self._threads.get(row.thread_id)
            if known is not None and known.packer.serde is packer.serde:
                if row.revision == known.revisions[-1]:
                    known.row = row
                    self._threads.move_to_end(row.thread_id)
                    return known
                # A reader may be a few commits behind. A writer would start a second history.
                if not writing and row.revision in known.revisions:
                    return known
            self._drop(row.thread_id)
            self._threads[row.thread_id] = known = ThreadCache(row, packer)
            self._charge(known)
            return known

    def advance(
        self,
        known: ThreadCache,
        base: ThreadRow,
        row: ThreadRow,
        added: Mapping[Piece, int],
        parts: Iterable[PartRow],
    ) -> ThreadCache:
        """The facts at `row`, to which a write that is about to commit has brought `base`."""
        with self._lock:
            if known.revisions[-1] != base.revision:  # Of two such writes, only one will commit.
                self._drop(row.thread_id)
                return ThreadCache(row, known.packer)
            known.row = row
            if row.revision != base.revision:
                known.revisions.append(row.revision)
            if added:
                for piece, seq in added.items():
                    known.stored(piece, seq)
                known.wrote(parts)
                self._charge(known)
            return known

    def charge(self, known: ThreadCache) -> None:
        """Account for what `known` has learnt."""
        with self._lock:
            self._charge(known)

    def forget(self, thread_id: str) -> None:
        with self._lock:
            self._drop(thread_id)

    def _charge(self, known: ThreadCache) -> None:
        if self._threads.get(known.row.thread_id) is not known:
            return
        size = known.size
        self.size, known.charged = self.size + size - known.charged, size
        if size > self._max_bytes:  # It must not push all the others out.
            self._drop(known.row.thread_id)
        while self.size > self._max_bytes:
            self._drop(next(iter(self._threads)))

    def _drop(self, thread_id: str) -> None:
        if known := self._threads.pop(thread_id, None):
            self.size -= known.charged
