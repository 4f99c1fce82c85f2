"""Exports that are imported on first use."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def lazy_exports(package: str, modules: Mapping[str, str]) -> Callable[[str], Any]:
    """A module `__getattr__` that imports each name from its module when it is first asked for.

    Discovery imports every plugin, even for `agent-memory --help`, so a plugin exports what needs
    a heavy library this way: `__getattr__ = lazy_exports(__name__, {"Store": ".store"})`. Put that
    in the `else` of `if TYPE_CHECKING`, or a type checker will accept any name from the package.
    """

    def load(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name], package), name)

    return load
