"""The checkpointer's errors."""

from agent_memory import AgentMemoryError, InvalidInput, StorageError


class NotYourThread(AgentMemoryError):
    """The thread belongs to another user. Nothing was read or written."""


class ThreadBusy(AgentMemoryError):
    """Another run is using the thread. Try again when it has ended."""


class ThreadErased(AgentMemoryError):
    """The thread was erased after this run had begun. Nothing was written."""


class ThreadDamaged(StorageError):
    """A row or a part of the thread is missing, or cannot be decoded."""


class Unserializable(InvalidInput, TypeError):
    """The serializer refused a value. A `TypeError`, as from LangGraph's own savers."""


def not_yours(thread_id: str) -> NotYourThread:
    return NotYourThread(
        f"The thread {thread_id!r} belongs to another user. Use another thread id."
    )


def busy(thread_id: str, seconds: float) -> ThreadBusy:
    return ThreadBusy(
        f"Another run was still using the thread {thread_id!r} after {seconds:g} s. Try again when "
        "it has ended, or raise the setting checkpointer.busy_timeout."
    )


def overtaken(thread_id: str) -> ThreadBusy:
    return ThreadBusy(
        f"Another run has written to the thread {thread_id!r} since this one read it, so this "
        "step was not saved. Try again."
    )


def answered(thread_id: str) -> ThreadBusy:
    return ThreadBusy(
        f"Another run took the thread {thread_id!r} further while this one waited to resume it. "
        "Read its state, and resume it again if that is still needed."
    )


def erased(thread_id: str) -> ThreadErased:
    return ThreadErased(
        f"The thread {thread_id!r} was erased while this run was using it, so nothing was saved. "
        "A new run may use the id again, and starts empty."
    )


def damaged(thread_id: str, cause: str) -> ThreadDamaged:
    return ThreadDamaged(
        f"The thread {thread_id!r} cannot be read: {cause}. If it was written with another serde "
        "or key, set that one. Otherwise restore a backup, or delete the thread."
    )


class decoding:
    """Blames the thread for any failure inside, which must therefore run no SQL.

    It is a class because a generator would cost each read more.
    """

    def __init__(self, thread_id: str) -> None:
        self._thread_id = thread_id

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, AgentMemoryError | MemoryError):
            # Only the type: a decoder's message may quote the user's text.
            cause = f"a row does not decode ({type(error).__name__})"
            raise damaged(self._thread_id, cause) from error
