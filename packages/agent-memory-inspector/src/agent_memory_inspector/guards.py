"""What keeps other sites out: checks of each request, and headers on each answer."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from starlette.requests import Request

from .errors import Problem
from .language import N_

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With `no-referrer`, our own forms would have no Origin.
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def check_host(request: Request, allowed: Collection[str]) -> None:
    """A stranger can point a name of their own at this machine, but not an address."""
    name = _host_name(request.headers.get("host", ""))
    if not (name == "localhost" or _is_address(name) or name in map(_host_name, allowed)):
        raise Problem(
            400,
            N_("This host name is not allowed"),
            N_("Open the page by its IP address, or add the name to `inspector.allowed_hosts`."),
        )


def check_origin(request: Request) -> None:
    """Browsers say where a form came from, in headers that no page can set."""
    if site := request.headers.get("sec-fetch-site"):
        ours = site == "same-origin"
    else:  # Not sent over plain HTTP, except on loopback.
        ours = request.headers.get("origin", "").partition("://")[2] == request.headers["host"]
    if not ours:
        raise Problem(
            403,
            N_("This request came from another site"),
            N_("Nothing was changed. Make changes on the inspector's own pages."),
        )


def _host_name(host: str) -> str | None:
    try:
        return urlsplit(host if "://" in host else f"//{host}").hostname
    except ValueError:
        return None


def _is_address(name: str | None) -> bool:
    try:
        ipaddress.ip_address(name or "")
    except ValueError:
        return False
    return True
