"""The templates, and what they may call. All that they print is escaped."""

import json
import re
from datetime import UTC, datetime
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from agent_memory import clock

from . import assets
from .language import LANGUAGES, catalog
from .messages import awaited_calls
from .text import excerpt, markdown, marked

_CODE = re.compile("`([^`]+)`")
_UNITS = ("B", "kB", "MB", "GB", "TB")


@cache
def templates(language: str) -> Environment:
    known = catalog(language)

    @cache
    def phrase(text: str) -> Markup:
        return Markup(_CODE.sub(r"<code>\1</code>", str(escape(known.get(text, text)))))

    def translate(text: str, **values: object) -> Markup:
        return phrase(text).format(**values) if values else phrase(text)

    def count(one: str, many: str, n: int) -> Markup:
        return translate(one if n == 1 and not known else many, n=f"{n:,}")

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"_": translate, "n_": count, "language": language}
    environment.globals |= {"languages": LANGUAGES, "asset": assets.path_of}
    environment.tests |= {"known": known.__contains__, "past": _is_past}
    environment.filters |= {
        "awaited_calls": awaited_calls,
        "excerpt": excerpt,
        "folder": _folder,
        "json": as_json,
        "markdown": markdown,
        "marked": marked,
        "number": "{:,}".format,
        "size": _size,
        "time": _time,
    }
    environment.globals["icon"] = vars(environment.get_template("icons.html").module)["icon"]
    environment.globals["parts"] = environment.get_template("parts.html").module
    return environment


def as_json(value: Any, indent: int | None = 2) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def as_bytes(text: str) -> bytes:
    """A thread's state may hold a lone surrogate, and this spells it as JSON does."""
    return text.encode(errors="backslashreplace")


def _folder(label: str) -> str:
    """`user_namespace` writes the period of an id as %2E."""
    return label.replace("%2E", ".")


def _is_past(moment: datetime | None) -> bool:
    return moment is not None and moment <= clock.now()


def _time(moment: datetime | None) -> Markup:
    """In UTC. The page's script turns it into the reader's time."""
    if moment is None:
        return Markup("–")
    text = moment.astimezone(UTC).isoformat(timespec="seconds")
    return Markup(f'<time datetime="{text}">{text[:10]} {text[11:16]} UTC</time>')


def _size(count: int) -> str:
    power = min((len(str(count)) - 1) // 3, len(_UNITS) - 1)
    return f"{count / 1000**power:.{1 if power else 0}f} {_UNITS[power]}"
