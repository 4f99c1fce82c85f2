"""The threads that learn in the background."""

from collections.abc import Callable

from agent_memory import Background, after_fork

GLANCE = 5.0
"""Seconds between looks for turns that another process has left."""

AT_ONCE = 4
"""The most users that one process learns for at a time."""


class Workers:
    """One thread keeps watch, and starts the others when turns are due."""

    def __init__(self) -> None:
        self._watch: Background | None = None
        self._learners: list[Background] = []
        self._starting = True

    def start(self, until_due: Callable[[], float | None], learn: Callable[[], bool]) -> None:
        """`until_due` gives seconds, or `None` to end. `learn` says whether it found work."""

        def watch() -> float | None:
            if self._starting:  # A short command should not begin what it cannot finish.
                self._starting = False
                return GLANCE
            if (wait := until_due()) is None:
                return None
            for learner in self._learners if wait <= 0 else ():
                learner.wake()
            return wait if 0 < wait < GLANCE else GLANCE

        def work() -> float | None:
            found = learn()
            if found:
                self.wake()  # A batch that failed is due again sooner than the watch knows.
            return 0 if found else None

        self._learners = [Background("learner", work) for _ in range(AT_ONCE)]
        self._watch = Background("learner", watch)
        after_fork(self)
        self.after_fork()

    def after_fork(self) -> None:
        self._starting = True
        if self._watch:
            self._watch.wake()

    def wake(self) -> None:
        """Turns may be due."""
        self._starting = False
        if self._watch:
            self._watch.wake()

    def stop(self) -> None:
        for thread in filter(None, [self._watch, *self._learners]):
            thread.stop()
