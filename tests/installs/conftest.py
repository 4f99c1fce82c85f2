from functools import partial

import pytest


@pytest.fixture
def cli(cli):
    """In a process of its own, which sees what is installed at that moment."""
    return partial(cli, process=True)


@pytest.fixture(scope="session", autouse=True)
def _entry_points_are_read_once():
    """Not here, where pip installs plugins under the running process."""
