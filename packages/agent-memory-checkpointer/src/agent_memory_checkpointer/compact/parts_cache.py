"""What this process remembers of the parts of recent threads. It holds only immutable bytes."""

import threading
from collections import OrderedDict, deque
from collections.abc import Sequence

from agent_memory import after_fork

from ..tables.threads import ThreadRow
from .serializer import Packer, Piece

_MOST_THREADS = 256
_ENTRY_BYTES = 250
"""What Python needs for one entry, beside its bytes."""


class ThreadCache:
    """Facts about one thread's parts, true at each of `revisions`.

    A write that adds parts appends its revision before it commits. If it is rolled back, or if
    another process writes, the database shows some other revision and these facts are dropped.
    """

    def __init__(self, thread: ThreadRow, packer: Packer) -> None:
        self.packer = packer
        self.owner = thread.user_id
        self.revisions = deque([thread.revision], maxlen=16)
        self.key: bytes | None = None
        self.key_fits_serde = False
        self.seq_of: dict[Piece, int] = {}
        """Where a piece is stored."""
        self.piece_at: dict[int, Piece] = {}
        """What a part loads as, which a serializer need not make the same as what was put."""
        self.recent: Sequence[Piece] = ()
        """The last list of messages that was put or read, as a guess at the next."""
        self.size = 0
        self.charged = 0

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


class PartsCache:
    """The threads last used, within a number of bytes."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._lock = threading.Lock()
        self._threads: OrderedDict[str, ThreadCache] = OrderedDict()
        self._size = 0

    def peek(self, thread_id: str) -> ThreadCache | None:
        """What was last known, unvalidated: good only for its owner, and for guesses."""
        return self._threads.get(thread_id)

    def known(self, thread: ThreadRow, packer: Packer, *, writing: bool) -> ThreadCache:
        """The facts that hold in a transaction that sees this row."""
        with self._lock:
            known = self._threads.get(thread.thread_id)
            # A reader a few commits behind asks only for parts that it can see, so later facts do
            # it no harm. A writer would cite them.
            if (
                known is not None
                and known.packer.serde is packer.serde
                and thread.revision in ([known.revisions[-1]] if writing else known.revisions)
            ):
                self._threads.move_to_end(thread.thread_id)
                known.owner = thread.user_id or known.owner
                return known
            self._drop(thread.thread_id)
            known = self._threads[thread.thread_id] = ThreadCache(thread, packer)
            self._evict()
            return known

    def charge(self, thread_id: str, known: ThreadCache) -> None:
        """Account for what `known` has learnt."""
        with self._lock:
            if self._threads.get(thread_id) is known:
                size = known.size
                self._size += size - known.charged
                known.charged = size
                if size > self._max_bytes:
                    self._drop(thread_id)
                self._evict()

    def forget(self, thread_id: str) -> None:
        with self._lock:
            self._drop(thread_id)

    def _drop(self, thread_id: str) -> None:
        if known := self._threads.pop(thread_id, None):
            self._size -= known.charged

    def _evict(self) -> None:
        while self._size > self._max_bytes or len(self._threads) > _MOST_THREADS:
            self._drop(next(iter(self._threads)))
