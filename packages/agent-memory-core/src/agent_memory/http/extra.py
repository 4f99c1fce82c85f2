"""Whether the libraries of the `api` extra are there."""

from importlib.util import find_spec

from .._errors import AgentMemoryError


class ExtraMissing(AgentMemoryError, ImportError):
    """Not a `PluginNotInstalled`: `from … import` drops the message of an `AttributeError`."""


def require(*modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise ExtraMissing(
            "The HTTP API needs the api extra. "
            'In a clone of agent-memory-plugins, run: pip install ".[api]"'
        )
