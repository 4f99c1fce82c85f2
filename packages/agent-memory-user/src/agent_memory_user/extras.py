"""What is optional."""

from importlib.util import find_spec

from agent_memory import ConfigError


def need_langchain(what: str) -> None:
    """Say how to install it, where an import would only say that a module is missing."""
    if find_spec("langchain") is None:
        raise ConfigError(
            f"{what} needs LangChain, which is not installed. "
            'In a clone of agent-memory-plugins, run: pip install ".[user]"'
        )
