"""A new virtual environment beside a copy of the work tree, both in a temporary folder."""

import json
import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from nox.virtualenv import UV

ROOT = Path(__file__).parents[2]
COPIED = ("pyproject.toml", "README.md", ".gitignore", "docs", "examples", "packages", "tests")
LEFTOVERS = shutil.ignore_patterns(".env", ".*_cache", ".langgraph_api", ".venv*", "__pycache__")
RUNNER = ("pytest", "pytest-asyncio", "pytest-timeout")
CLIENTS = {"inspector": "httpx"}
"""What a check needs besides. Given to every check, it could hide an undeclared dependency."""


class Environment:
    """Commands run in `source`, the copy, with nothing of the caller's Python in reach."""

    def __init__(self, session, folder):
        self.session = session
        self.source, self.venv = folder / "source", folder / "venv"
        self.scripts = self.venv / ("Scripts" if os.name == "nt" else "bin")
        self.python = self.scripts / "python"

    def run(self, *command, **options):
        unset = [
            name for name in os.environ if name.startswith(("PYTHON", "AGENT_MEMORY_", "GIT_"))
        ]
        env = {**dict.fromkeys(unset), "VIRTUAL_ENV": str(self.venv)}
        with self.session.chdir(self.source):
            return self.session.run(*command, env=env, external=True, **options)

    def uv(self, *arguments):
        self.run(UV, "--quiet", *arguments)

    def install(self, *arguments):
        self.uv("pip", "install", "--no-editable", *arguments)

    def pip(self, *arguments):
        self.run(self.python, "-m", "pip", "--quiet", *arguments)

    def expect(self, *plugins):
        """Take the sources away. Exactly these plugins must still load, with no test tool there."""
        for sources in (self.source / "packages", *self.source.glob("examples/*/src")):
            shutil.rmtree(sources)
        self.uv("pip", "check")
        command = self.scripts / "agent-memory", "plugins", "--json"
        listed = json.loads(self.run(*command, silent=True, stderr=None))
        if {row["name"]: row["state"] for row in listed} != dict.fromkeys(plugins, "enabled"):
            self.session.error(f"Expected the plugins {plugins}, enabled, but found {listed}")

    def check(self, *names, also=()):
        """Run the tests in check_NAME.py for each name, and those at the paths in `also`."""
        self.install(*RUNNER, *(CLIENTS[name] for name in names if name in CLIENTS))
        files = [f"tests/installs/check_{name}.py" for name in names]
        self.run(self.python, "-m", "pytest", "-q", *files, *also, *self.session.posargs)


@contextmanager
def clean_environment(session, *, with_pip=False):
    with tempfile.TemporaryDirectory(prefix="agent-memory-install-") as folder:
        environment = Environment(session, Path(folder))
        environment.source.mkdir()
        for path in (ROOT / name for name in COPIED):
            if path.is_dir():
                shutil.copytree(path, environment.source / path.name, ignore=LEFTOVERS)
            elif path.exists():
                shutil.copy(path, environment.source)
        options = [] if with_pip else ["--without-pip"]
        environment.run(sys.executable, "-m", "venv", *options, environment.venv)
        yield environment
