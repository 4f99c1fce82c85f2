"""Threads and forks: the one way to follow a fork, and the one kind of background thread."""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Protocol

from ._errors import AgentMemoryError
from ._logging import get_logger

log = get_logger("agent_memory")

_PAUSE_AFTER_FAILURE = 5.0


class FollowsForks(Protocol):
    def after_fork(self) -> None: ...


_followers: "weakref.WeakValueDictionary[int, FollowsForks]" = weakref.WeakValueDictionary()
_forking = threading.local()


def after_fork(follower: FollowsForks) -> None:
    """Call `follower.after_fork()` in each forked child, for as long as `follower` lives.

    A child has its parent's locks and queues, but none of the threads that served them. If the
    follower has `before_fork` and `after_fork_in_parent`, the parent calls those around the fork.
    """
    _followers[id(follower)] = follower


def _before_fork() -> None:
    _forking.followers = [alive for ref in _followers.valuerefs() if (alive := ref()) is not None]
    _tell("before_fork")


def _after_fork(method: str) -> None:
    _tell(method)
    _forking.followers = []


def _tell(method: str) -> None:
    for follower in _forking.followers:
        if (told := getattr(follower, method, None)) is not None:
            told()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork,
        after_in_parent=lambda: _after_fork("after_fork_in_parent"),
        after_in_child=lambda: _after_fork("after_fork"),
    )


class Background:
    """A thread that runs while there is work, and that `wake` starts when there is none.

    `step` does some work, and returns the seconds until it should be called again, or `None` to
    wait for the next `wake`. The thread ends after `linger` seconds of that wait. A forked child
    starts with no thread.
    """

    def __init__(
        self, name: str, step: Callable[[], float | None], *, linger: float = 0, daemon: bool = True
    ) -> None:
        self._name, self._step, self._linger, self._daemon = name, step, linger, daemon
        self._stopped = False
        self.after_fork()
        after_fork(self)

    def after_fork(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._thread: threading.Thread | None = None
        self._woken = False

    def wake(self) -> None:
        """Have `step` called soon."""
        with self._changed:
            if self._thread is None and not self._stopped:
                name = f"agent-memory-{self._name}"
                thread = threading.Thread(target=self._run, name=name, daemon=self._daemon)
                thread.start()
                self._thread = thread
            self._woken = True
            self._changed.notify()

    def stop(self) -> None:
        """Call `step` no more. One that is running goes on to its end."""
        with self._changed:
            self._stopped = True
            self._changed.notify()

    def join(self, timeout: float | None = None) -> None:
        """Wait for the thread to end."""
        if (thread := self._thread) not in (None, threading.current_thread()) and thread:
            thread.join(timeout)

    def _run(self) -> None:
        pause: float | None = 0
        while self._wait(pause):
            try:
                pause = self._step()
            except Exception as error:
                if not self._stopped:
                    cause = str(error) if isinstance(error, AgentMemoryError) else None
                    log.warning(f"{self._name}_failed", error=cause or type(error).__name__)
                pause = _PAUSE_AFTER_FAILURE

    def _wait(self, pause: float | None) -> bool:
        """Whether to go on."""
        with self._changed:
            woken = self._changed.wait_for(
                lambda: self._woken or self._stopped, self._linger if pause is None else pause
            )
            self._woken = False
            if self._stopped or (pause is None and not woken):
                self._thread = None
                return False
            return True
