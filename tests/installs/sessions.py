"""The nox sessions that install the project as users do, and put it to work: `nox -t installs`.

Their tests are the `check_*.py` files here. Each holds only in the environment that a session
builds for it, so they are named for a plain `pytest` to pass them by.
"""

import nox

from .environment import clean_environment

EXTRAS = {
    "checkpointer": ["checkpointer"],
    "store": ["store"],
    "user": ["user_memory"],
    "postgres": ["postgres"],
    "mcp": ["mcp", "user_memory"],
    "inspector": ["inspector"],
}
"""The plugins that each extra brings."""

PLUGINS = {plugin for plugins in EXTRAS.values() for plugin in plugins}
EVERY_CHECK = ("core", *EXTRAS, "api", "encrypted", "together")
SHIPPED = {
    "agent-memory-host": "agent-memory-core",
    "agent-memory-checkpointer": "agent-memory-checkpointer",
    "agent-memory-store": "agent-memory-store",
    "agent-memory-user[langchain]": "agent-memory-user",
}
"""What the first agent needs, as docs/shipping.md names it, with the folder of each."""

session = nox.session(venv_backend="none", tags=["installs"])


def with_extras(path):
    """A package's folder or wheel, with the extras that `EVERY_CHECK` needs of it."""
    name = path.name.replace("_", "-").split("-")[2]
    extras = {"core": "[encrypted]", "host": "[encrypted]", "user": "[api,langchain]"}
    return str(path) + extras.get(name, "")


def git_url(env):
    """Makes the copy of the work tree a repository."""
    env.run("git", "init", "--quiet")
    env.run("git", "add", ".")
    identity = "-c", "user.name=test", "-c", "user.email=test@example.com"
    env.run("git", *identity, "commit", "--quiet", "--no-gpg-sign", "--message", "A copy")
    return f"git+file://localhost{env.source.as_uri().removeprefix('file://')}"


@session
def install_core(session):
    """The core alone, and then with its extra for encryption."""
    with clean_environment(session) as env:
        env.install(".")
        env.expect()
        env.check("core", "core_alone")
    with clean_environment(session) as env:
        env.install(".[encrypted]")
        env.expect()
        env.check("encrypted")


@session
@nox.parametrize("extra", list(EXTRAS), ids=list(EXTRAS))
def install_one(session, extra):
    """The core with one extra."""
    with clean_environment(session) as env:
        env.install(f".[{extra}]")
        env.expect(*EXTRAS[extra])
        env.check(extra)


@session
def install_without_langchain(session):
    """User memory, and then the adapters, with no LangChain or LangGraph."""
    with clean_environment(session) as env:
        env.install("packages/agent-memory-core", "packages/agent-memory-user")
        env.expect("user_memory")
        env.check("without_langchain")
    with clean_environment(session) as env:
        env.install(".[pydantic-ai,openai-agents]", "anthropic")
        env.expect("user_memory")
        env.check("without_langchain", also=["tests/adapters/test_openai_agents.py"])


@session
def install_offline(session):
    """The way of docs/shipping.md: a folder of wheels, and an install that has no index."""
    with clean_environment(session, with_pip=True) as env:
        folders = (f"./packages/{name.replace('host', 'core')}" for name in SHIPPED)
        env.pip("wheel", "--wheel-dir", "wheels", *folders)
        env.pip("install", "--no-compile", "--no-index", "--find-links", "wheels", *SHIPPED)
        env.expect("checkpointer", "store", "user_memory")
        env.check("together")


@session
def install_frozen(session):
    """The way of docs/shipping.md: what `pip freeze` lists installs in another environment."""
    with clean_environment(session, with_pip=True) as first:
        url = git_url(first)
        needs = (f"{name} @ {url}#subdirectory=packages/{at}" for name, at in SHIPPED.items())
        first.pip("install", "--no-compile", *needs)
        frozen = first.run(first.python, "-m", "pip", "freeze", silent=True, stderr=None)
        with clean_environment(session, with_pip=True) as env:
            (env.source / "frozen.txt").write_text(frozen, encoding="utf-8")
            env.pip("install", "--no-compile", "--requirement", "frozen.txt")
            env.expect("checkpointer", "store", "user_memory")
            env.check("together")


@session
def install_wheels(session):
    """Every package, from a wheel that was built from its source archive."""
    with clean_environment(session) as env:
        for package in sorted(env.source.glob("packages/*")):
            env.uv("build", package, "--out-dir", "dist")
        wheels = sorted(env.source.glob("dist/*.whl"))
        env.install(*map(with_extras, wheels))
        env.expect(*PLUGINS)
        env.check(*EVERY_CHECK)


@session
def install_git(session):
    """The extra `all`, from a git URL, with the pip that comes with Python."""
    with clean_environment(session, with_pip=True) as env:
        env.pip("install", "--no-compile", f"agent-memory-plugins[all] @ {git_url(env)}")
        env.expect(*PLUGINS - {"postgres"})
        env.check("together", "api")


@session
def install_lowest(session):
    """The lowest versions that are declared. LangChain lifts some, so the core also goes alone."""
    lowest = "--resolution", "lowest-direct"
    with clean_environment(session) as env:
        env.install(*lowest, "packages/agent-memory-core", "pytest>=8.4")
        env.expect()
        env.check("core", "lowest", also=["tests/core/test_contract.py::TestSoundPlugin"])
    with clean_environment(session) as env:
        env.install(*lowest, *map(with_extras, env.source.glob("packages/*")))
        env.expect(*PLUGINS)
        env.check(*EVERY_CHECK)


@session
def install_new_plugin(session):
    """A generated plugin and the manual's, each installed with pip, tested and uninstalled."""
    with clean_environment(session, with_pip=True) as env:
        env.install(".[checkpointer,store]")
        env.expect("checkpointer", "store")
        env.check("new_plugin")


@session
def install_sql_patterns(session):
    """The example: its tests on both engines, and its agent under `langgraph dev`."""
    with clean_environment(session) as env:
        env.install(".[all,postgres]")
        env.install("examples/sql_patterns[agent,test]")
        env.expect(*PLUGINS, "sql_patterns")
        env.check("sql_patterns")


@session
def install_spanish(session):
    """The example of a third language, found by its entry point."""
    with clean_environment(session) as env:
        env.install(".[user]")
        env.install("examples/spanish[test]")
        env.expect("spanish", "user_memory")
        env.check(also=["examples/spanish/tests"])
