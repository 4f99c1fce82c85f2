"""Every check. Plain `nox` runs lint, types and the tests; `nox --list` shows the rest."""

import sys
from pathlib import Path

import nox

ROOT = Path(__file__).parent
sys.path.insert(0, str(ROOT))
import tests.installs.sessions  # noqa: E402, F401 - registers the sessions tagged "installs"
from tests import selections  # noqa: E402

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.sessions = ["lint", "types", "tests"]
nox.options.download_python = "never"

PROJECT = nox.project.load_toml("pyproject.toml")
PYTHONS = nox.project.python_versions(PROJECT)
EXTRAS = {"user": "[api,langchain]", "adapters": "[openai-agents,pydantic-ai]"}


def install(session, *groups):
    """Every package, editable, and these dependency groups."""
    packages = [f"packages/{path.parent.name}" for path in ROOT.glob("packages/*/pyproject.toml")]
    packages = [name + EXTRAS.get(name.rpartition("-")[2], "") for name in packages]
    requirements = nox.project.dependency_groups(PROJECT, *groups)
    session.install(*requirements, *(word for name in packages for word in ("-e", name)))
    # Tests start many processes, each of which would otherwise compile LangChain for itself.
    session.env["PYTHONDONTWRITEBYTECODE"] = None


def pytest(session, *options, paths=()):
    """What follows `--` on the command line takes the place of `paths`."""
    parallel = "--numprocesses=auto", "--maxprocesses=8", "--dist=worksteal"
    session.run("pytest", "-q", "--durations=10", *parallel, *options, *(session.posargs or paths))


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


@nox.session(name="tests")
def suite(session):
    """The tests, on a SQLite file."""
    install(session, "test")
    pytest(session)


@nox.session(python=PYTHONS)
def smoke(session):
    """A few tests of each package, on each Python."""
    install(session, "smoke")
    pytest(session, paths=selections.SMOKE)


@nox.session
def postgres(session):
    """The tests that depend on the engine, on PostgreSQL, whose programs must be installed."""
    install(session, "test")
    pytest(session, "--engine=postgres", paths=selections.POSTGRES)


@nox.session
def encrypted(session):
    """The tests that depend on the driver, on an encrypted file."""
    install(session, "test")
    pytest(session, "--engine=encrypted", paths=selections.ENCRYPTED)


@nox.session
@nox.parametrize("engine", ["postgres", "encrypted"], ids=["postgres", "encrypted"])
def full(session, engine):
    """All the tests, on PostgreSQL or on an encrypted file."""
    install(session, "test")
    pytest(session, f"--engine={engine}")


@nox.session
def browser(session):
    """The inspector's pages, in the Chromium that is on PATH."""
    install(session, "test")
    session.run("pytest", "-q", "-m", "browser", *(session.posargs or ["tests/inspector"]))


@nox.session(venv_backend="none")
def workflow(session):
    """The GitHub workflow, with the actionlint that is on PATH."""
    session.run("actionlint", *map(str, ROOT.glob(".github/workflows/*.yml")))


@nox.session
def stress(session):
    """The fault tests at full size."""
    install(session, "test")
    session.run("pytest", "-q", "-m", "stress", "--durations=0", *session.posargs)


@nox.session
def embed(session):
    """The tests that download and run a real embedding model."""
    install(session, "test")
    session.install("-e", "packages/agent-memory-core[embed]")
    session.run("pytest", "-q", "-m", "embed", *session.posargs)


@nox.session
def benchmarks(session):
    """Ours beside its peers, on speed and size. Add `-- --quick` for a tiny run."""
    install(session, "benchmarks")
    session.run("python", "benchmarks/run.py", *session.posargs)
