"""The official client, on each transport."""

import pytest

from agent_memory.http import ApiKeys, create_app
from tests.support.mcp import over_http


@pytest.fixture
def connect(memory):
    """A client of `create_app` in this process, with a new key of that user's."""
    app = create_app(memory)

    def client(user_id="alice", query="", **options):
        return over_http(f"http://app/mcp{query}", ApiKeys(memory).create(user_id), app, **options)

    return client
