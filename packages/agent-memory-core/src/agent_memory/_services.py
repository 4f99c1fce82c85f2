"""`memory.<plugin name>`. Type checkers read `_services.pyi` instead, and so catch a wrong name."""

from typing import Any

from ._plugins.registry import Registry


class Services:
    _registry: Registry

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._registry.service(name)
