"""To run these tests on PostgreSQL, set TEST_POSTGRES_URL to a server that is there for tests."""

import contextlib
import os
import uuid
from urllib.parse import urlsplit

import pytest

from agent_memory import AgentMemory
from sales_agent.sample import sample_database


@pytest.fixture
def new_location(tmp_path):
    server = os.environ.get("TEST_POSTGRES_URL")
    if not server:
        yield lambda: str(tmp_path / f"{uuid.uuid4().hex}.db")
        return
    import psycopg

    with psycopg.connect(server, autocommit=True) as admin, contextlib.ExitStack() as drops:

        def create():
            name = f"test_{uuid.uuid4().hex}"
            admin.execute(f"CREATE DATABASE {name}")
            drops.callback(admin.execute, f"DROP DATABASE {name} WITH (FORCE)")
            return urlsplit(server)._replace(path=f"/{name}").geturl()

        yield create


@pytest.fixture
def location(new_location):
    return new_location()


@pytest.fixture
def open_memory(location):
    with contextlib.ExitStack() as opened:
        yield lambda **options: opened.enter_context(AgentMemory(location, **options))


@pytest.fixture(scope="session")
def sales(tmp_path_factory):
    return sample_database(tmp_path_factory.mktemp("销售 #1") / "sales.db")
