import os

import pytest

from tests.support.notebook import install
from tests.support.programs import ROOT


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder of distributions that this process and the command both see."""
    folder = tmp_path / "site"
    folder.mkdir()
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(ROOT)]), prepend=os.pathsep)
    return folder


@pytest.fixture
def notebook_installed(site, monkeypatch):
    """Installs the notebook plugin, and makes it the only one that is enabled."""
    monkeypatch.setenv("AGENT_MEMORY_ENABLED_PLUGINS", "notebook")
    return install(site, "notebook", target="tests.support.notebook:NotebookPlugin")


@pytest.fixture
def host(notebook_installed, open_memory):
    return open_memory()


@pytest.fixture
def db(open_memory):
    """A database with the table `t`, and no plugin."""
    db = open_memory(enabled_plugins=[]).db
    db.write(lambda tx: tx.execute("CREATE TABLE t (k TEXT PRIMARY KEY, n INTEGER)"))
    return db
