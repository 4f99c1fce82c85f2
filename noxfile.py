"""Every check. Plain `nox` runs lint, types and the tests; `nox --list` shows the rest."""

import sys
from pathlib import Path

import nox

sys.path.insert(0, str(Path(__file__).parent))
import tests.installs.sessions  # noqa: F401 - registers the sessions tagged "installs"

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["lint", "types", "tests"]
nox.options.error_on_missing_interpreters = False
nox.options.download_python = "never"

# With the running Python among them, a machine with none of the others still runs the tests.
PYTHONS = sorted({"3.11", "3.12", "3.13", f"3.{sys.version_info.minor}"})
PACKAGES = ["core", "checkpointer", "store", "user[api]", "postgres"]
PROJECT = nox.project.load_toml("pyproject.toml")


def install(session, *groups):
    """Every package, editable, and these dependency groups."""
    editable = [word for name in PACKAGES for word in ("-e", f"packages/agent-memory-{name}")]
    requirements = nox.project.dependency_groups(PROJECT, *groups)
    session.install(*editable, *requirements)
    # Tests start many processes, each of which would otherwise compile LangChain for itself.
    session.env["PYTHONDONTWRITEBYTECODE"] = None


def pytest(session, *args):
    session.run("pytest", "-q", "--numprocesses=auto", "--maxprocesses=8", *args, *session.posargs)


@nox.session
def lint(session):
    """Style, and the rules on who imports whom."""
    install(session, "lint")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("lint-imports")


@nox.session
def types(session):
    """mypy, strict, on the source."""
    install(session, "types")
    session.run("mypy")


@nox.session(python=PYTHONS, name="tests")
def suite(session):
    """The tests, on a SQLite file."""
    install(session, "test")
    pytest(session)


@nox.session
def postgres(session):
    """The same tests on PostgreSQL, whose programs must be installed."""
    install(session, "test", "benchmarks")
    pytest(session, "--engine=postgres")


@nox.session
def stress(session):
    """The fault tests at full size."""
    install(session, "test")
    session.run("pytest", "-q", "-m", "stress", "--durations=0", *session.posargs)


@nox.session(venv_backend="uv", venv_params=["--seed"])
def embed(session):
    """The tests that download and run a real embedding model."""
    # With pip, whose configuration can offer the CPU build: see CONTRIBUTING.md.
    session.run_install("python", "-m", "pip", "install", "torch==2.13.0")
    install(session, "test")
    session.install("-e", "packages/agent-memory-core[embed]")
    session.run("pytest", "-q", "-m", "embed", *session.posargs)


@nox.session
def benchmarks(session):
    """Ours beside its peers, on speed and size. Add `-- --quick` for a tiny run."""
    install(session, "benchmarks")
    session.run("python", "benchmarks/run.py", *session.posargs)
