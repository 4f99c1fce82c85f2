"""The HTTP API of all plugins, and what their routes are built from.

All but `ApiKey` and `ApiKeys` need the `api` extra, and are imported on first use.
"""

from typing import TYPE_CHECKING

from .._lazy import lazy_exports
from . import extra
from .keys import ApiKey, ApiKeys

__all__ = [
    "ApiKey",
    "ApiKeys",
    "Limit",
    "Offset",
    "Page",
    "QueryText",
    "Refusal",
    "Routes",
    "SignedIn",
    "create_app",
    "create_router",
    "listen",
    "long_text",
    "refusals",
    "run",
]

_MODULES = {
    ".access": ("SignedIn",),
    ".app": ("create_app",),
    ".errors": ("Refusal",),
    ".requests": ("Limit", "Offset", "QueryText", "long_text"),
    ".responses": ("Page", "refusals"),
    ".router": ("create_router",),
    ".routes": ("Routes",),
    ".server": ("listen", "run"),
}
_load = lazy_exports(__name__, {name: at for at, names in _MODULES.items() for name in names})

if TYPE_CHECKING:
    from .access import SignedIn
    from .app import create_app
    from .errors import Refusal
    from .requests import Limit, Offset, QueryText, long_text
    from .responses import Page, refusals
    from .router import create_router
    from .routes import Routes
    from .server import listen, run
else:

    def __getattr__(name):
        if name in __all__:
            extra.require("uvicorn" if name in _MODULES[".server"] else "fastapi")
        return _load(name)
