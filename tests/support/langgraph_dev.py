"""The real `langgraph dev`, on a free loopback port, in a temporary copy of a project."""

import shutil
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.servers import serving

OFFLINE = {
    "LANGGRAPH_CLI_NO_ANALYTICS": "1",
    "LANGGRAPH_NO_VERSION_CHECK": "true",
    "LANGSMITH_TRACING": "false",
}
LEFTOVERS = shutil.ignore_patterns(".env", ".langgraph_api", ".venv*", "__pycache__", "data")


@contextmanager
def langgraph_dev(project, folder=None, *, config="langgraph.json", env=None):
    """Serves a copy of `project`, and gives a `Server`: its `url`, `folder` and `log()`.

    The copy is made in `folder` unless that exists, so naming it again restarts the server on
    its data. With no `folder`, the copy is deleted afterwards.
    """
    with ExitStack() as stack:
        if folder is None:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "project"
        if not Path(folder).exists():
            shutil.copytree(project, folder, ignore=LEFTOVERS)
        command = [sys.executable, "-m", "langgraph_cli", "dev", "--config", config]
        command += ["--no-browser", "--no-reload", "--host", "127.0.0.1"]
        yield stack.enter_context(serving(command, folder, "/ok", {**OFFLINE, **(env or {})}))
