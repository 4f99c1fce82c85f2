from datetime import UTC, datetime

import pytest

from agent_memory import clock
from agent_memory_store.limits import MINUTE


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
        self._real = clock.now_micros
        self._offset = -365 * 24 * 60 * MINUTE

    def now(self):
        return self._real() + self._offset

    def passes(self, minutes):
        self._offset += int(minutes * MINUTE)


@pytest.fixture
def time(monkeypatch):
    monkeypatch.setattr(clock, "now", lambda: datetime.now(UTC))
    monkeypatch.setattr(clock, "now_micros", (controlled := Time()).now)
    return controlled
