"""These tests import psycopg only as they run, so that they can be collected without it."""

import pytest
import structlog

from tests.postgres.relay import Relay


@pytest.fixture
def db(open_memory):
    """A database with the table `t`, and no plugin."""
    return with_table(open_memory(enabled_plugins=[]).db)


@pytest.fixture
def open_db(open_memory):
    """Opens any URL as `db` does."""
    return lambda url: with_table(open_memory(url, enabled_plugins=[]).db)


def with_table(db):
    db.write(lambda tx: tx.execute("CREATE TABLE IF NOT EXISTS t (k TEXT PRIMARY KEY, n INTEGER)"))
    return db


@pytest.fixture
def outsider(db_url):
    """A connection of another program to the test's database."""
    import psycopg

    with psycopg.connect(db_url, autocommit=True) as connection:
        yield connection


@pytest.fixture
def relay(db_url):
    relay = Relay(db_url)
    yield relay
    relay.close()


@pytest.fixture(scope="session")
def _spare_server():
    from tests.support.postgres import running_server

    with running_server() as server:
        yield server


@pytest.fixture
def server(_spare_server):
    """A server that the test may stop."""
    yield _spare_server
    _spare_server.stop()
    _spare_server.start()


@pytest.fixture
def logged():
    """Our log lines, whether or not something has configured structlog."""
    configured = structlog.is_configured()
    with structlog.testing.capture_logs() as lines:
        yield lines
    if not configured:
        structlog.reset_defaults()
