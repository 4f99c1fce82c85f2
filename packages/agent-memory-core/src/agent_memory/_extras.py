"""How to install the optional parts of the project."""

from ._errors import PluginNotInstalled

BUNDLED = {
    "checkpointer": "checkpointer",
    "store": "store",
    "user_memory": "user",
    "postgres": "postgres",
    "mcp": "mcp",
    "inspector": "inspector",
}
"""The extra that brings each of the project's own plugins."""


def install_command(extra: str) -> str:
    return f'In a clone of agent-memory-plugins, run: pip install ".[{extra}]"'


def not_installed(name: str) -> PluginNotInstalled:
    advice = (
        f"{install_command(BUNDLED[name])} (it adds agent-memory-{BUNDLED[name]})."
        if name in BUNDLED
        else "Check the name with `agent-memory plugins`, or pip install the package that has it."
    )
    return PluginNotInstalled(f"The plugin {name!r} is not installed. {advice}")
