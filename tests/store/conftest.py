import pytest

from agent_memory_store import clock


@pytest.fixture
def open_store(open_memory):
    """Opens the store alone, with its settings as keywords."""
    return lambda **settings: open_memory(enabled_plugins=["store"], store=settings).store


@pytest.fixture
def memory(open_memory):
    return open_memory(enabled_plugins=["store"])


@pytest.fixture
def store(memory):
    return memory.store


class Time:
    """The store's clock, set back a year so that minutes can pass without waiting.

    A sweep goes by the real time, so to a sweep all that was given a TTL has expired.
    """

    def __init__(self):
        self._real = clock.now
        self._offset = -365 * 24 * 60 * clock.MINUTE

    def now(self):
        return self._real() + self._offset

    def passes(self, minutes):
        self._offset += int(minutes * clock.MINUTE)


@pytest.fixture
def time(monkeypatch):
    monkeypatch.setattr(clock, "now", (controlled := Time()).now)
    return controlled
