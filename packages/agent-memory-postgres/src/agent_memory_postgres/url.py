"""A URL as connection parameters, and as a name that is safe to show."""

import contextlib
import os
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from agent_memory import ConfigError

_MALFORMED = (
    "The PostgreSQL URL is malformed, or has an unknown parameter. Write it as "
    "postgresql://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE&NAME=VALUE, and "
    "percent-encode any of @ / ? & = % in the password (@ is %40)."
)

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
_ENVIRONMENT = {"connect_timeout": "PGCONNECT_TIMEOUT"}

_TRUTHS = {"true": True, "1": True, "false": False, "0": False}
_OURS = ("pool_size", "pgbouncer", "ssl")
_SETTING = re.compile(r"(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)")


@dataclass(frozen=True)
class Address:
    location: str
    pool_size: int
    pooled: bool | None
    """Whether a pooler hands the session on after each transaction. `None` is to find out."""
    settings: dict[str, str]
    """Those of `options`, which a pooler does not pass on."""
    parameters: dict[str, Any] = field(repr=False)


def parse(url: str) -> Address:
    """No error quotes the URL: in a malformed one, the password could be anywhere."""
    base, _, query = url.strip().partition("://")[2].partition("?")
    pairs = [pair for pair in query.split("&") if pair]
    ours = dict(pair.partition("=")[::2] for pair in pairs if pair.partition("=")[0] in _OURS)
    pairs = [pair for pair in pairs if pair.partition("=")[0] not in _OURS]
    given = None if "\0" in url else _read(base, pairs)
    if given is None:
        raise ConfigError(_unknown_parameter(base, pairs) or _MALFORMED)
    if (ssl := ours.get("ssl", "").lower()) and "sslmode" not in given:
        given["sslmode"] = {True: "require", False: "disable", None: ssl}[_TRUTHS.get(ssl)]
    defaults = {k: v for k, v in _DEFAULTS.items() if not os.environ.get(_ENVIRONMENT.get(k, ""))}
    options = given.get("options", os.environ.get("PGOPTIONS", ""))
    return Address(
        _location(given),
        _pool_size(ours["pool_size"]) if "pool_size" in ours else _DEFAULT_POOL_SIZE,
        _pooled(ours["pgbouncer"]) if "pgbouncer" in ours else None,
        {
            name.replace("-", "_"): re.sub(r"\\(.)", r"\1", value)
            for name, value in _SETTING.findall(options)
        },
        defaults | given | {"client_encoding": "UTF8"},
    )


def _read(base: str, pairs: list[str]) -> dict[str, Any] | None:
    with contextlib.suppress(psycopg.Error, UnicodeError):
        given = conninfo_to_dict(f"postgresql://{base}{'?' * bool(pairs)}{'&'.join(pairs)}")
        return None if _spills(given) else given
    return None


def _unknown_parameter(base: str, pairs: list[str]) -> str | None:
    """The message that names it, if it cannot be a piece of the password."""
    if _read(base, []) is None or any("@" in pair for pair in pairs):
        return None
    for place, pair in enumerate(pairs):
        name, equals, _ = pair.partition("=")
        if not (equals and name.isidentifier()):
            return None
        if _read("", [f"{name}=1"]) is None:
            secret = any("password=" in before for before in pairs[:place])
            which = f"parameter {place + 1}" if secret else f"the parameter {name!r}"
            return (
                f"In the PostgreSQL URL, {which} is unknown. Remove it, or use libpq's own, such "
                "as sslmode, connect_timeout or options=-csearch_path%3DSCHEMA."
            )
    return None


def _pooled(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise ConfigError("In the URL, pgbouncer must be true or false.")
    return _TRUTHS[text.lower()]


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
