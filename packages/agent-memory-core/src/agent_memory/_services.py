"""`memory.<plugin name>`. Type checkers read `_services.pyi` instead, and so catch a wrong name."""

from typing import Any

from ._plugins.registry import Registry
from ._plugins.validation import YIELDING


class Services:
    _registry: Registry

    def __init_subclass__(cls) -> None:
        if Services in cls.__bases__:
            for name in YIELDING:
                setattr(cls, name, _UnlessAPlugin(name, vars(cls)[name]))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._registry.service(name)


class _UnlessAPlugin:
    """A method, but the service of a plugin that has its name."""

    def __init__(self, name: str, method: Any) -> None:
        self._name, self._method = name, method

    def __get__(self, memory: Services | None, owner: type) -> Any:
        registry = None if memory is None else vars(memory).get("_registry")
        if registry is not None and registry.get(self._name) is not None:
            return registry.service(self._name)
        return self._method.__get__(memory, owner)
