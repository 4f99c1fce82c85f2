from functools import partial

import pytest


@pytest.fixture
def cli(cli):
    """In a process of its own, which sees what is installed at that moment."""
    return partial(cli, process=True)
