import pytest

from agent_memory_user import UserMemory
from tests.support.chat_apis import ChatApis


@pytest.fixture
def server(monkeypatch):
    with ChatApis().running() as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")
