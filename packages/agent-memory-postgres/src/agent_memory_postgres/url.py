"""A URL as connection parameters, and as a name that is safe to show."""

import contextlib
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from agent_memory import ConfigError

_POOL_SIZE = "pool_size="
_DEFAULT_POOL_SIZE = 10
_MAX_POOL_SIZE = 1000

_DEFAULTS = {
    "connect_timeout": 5,
    "fallback_application_name": "agent-memory",
    # A server that vanishes without a word is noticed within some 30 s, not two hours.
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


@dataclass(frozen=True)
class Address:
    location: str
    pool_size: int
    parameters: dict[str, Any] = field(repr=False)


def parse(url: str) -> Address:
    """No error quotes the URL: in a malformed one, the password could be anywhere."""
    base, mark, query = url.strip().partition("://")[2].partition("?")
    pairs = query.split("&")
    sizes = [pair.removeprefix(_POOL_SIZE) for pair in pairs if pair.startswith(_POOL_SIZE)]
    query = "&".join(pair for pair in pairs if not pair.startswith(_POOL_SIZE))
    given: dict[str, Any] | None = None
    with contextlib.suppress(psycopg.Error, UnicodeError):
        given = conninfo_to_dict(f"postgresql://{base}{mark}{query}")
    if given is None or "\0" in url or _spills(given):
        raise ConfigError(
            "The PostgreSQL URL is malformed, or has an unknown parameter. Write it as "
            "postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE&NAME=VALUE, and "
            "percent-encode any of @ / ? & = % in the password (@ is %40)."
        )
    return Address(
        _location(given),
        _pool_size(sizes[-1]) if sizes else _DEFAULT_POOL_SIZE,
        _DEFAULTS | given | {"client_encoding": "UTF8"},
    )


def _spills(given: dict[str, Any]) -> bool:
    """Whether a part of the password may have been read as something that messages quote."""
    ports = given.get("port", "").replace(",", "")
    return (
        bool(ports and not ports.isdecimal())
        or "@" in given.get("host", "") + given.get("dbname", "")
        or "=" in given.get("host", "") + given.get("dbname", "") + given.get("user", "")
        or any("password=" in value.lower() for value in given.values())
    )


def _pool_size(text: str) -> int:
    if text not in map(str, range(1, _MAX_POOL_SIZE + 1)):
        raise ConfigError(f"In the URL, pool_size must be a number from 1 to {_MAX_POOL_SIZE}.")
    return int(text)


def _location(given: dict[str, Any]) -> str:
    def part(before: str, name: str, after: str = "") -> str:
        return before + quote(given[name], safe=",:") + after if given.get(name) else ""

    server = part("", "user", "@") + part("", "host") + part(":", "port")
    return f"postgresql://{server}{part('/', 'dbname')}{part('?options=', 'options')}"
