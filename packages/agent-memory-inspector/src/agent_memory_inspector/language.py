"""The pages' languages. English is in the source, and `locales/` maps it to the others."""

import tomllib
from functools import cache
from importlib.resources import files

from starlette.requests import Request

LANGUAGES = {"en": "English", "zh": "中文"}


def N_(text: str) -> str:
    """Marks text that is translated later, when the reader is known."""
    return text


@cache
def catalog(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    return tomllib.loads((files(__package__) / "locales" / f"{language}.toml").read_text("utf-8"))


def language_of(request: Request) -> str:
    """The one that was chosen, or else the first of the browser's that we have."""
    accepted = request.headers.get("accept-language", "").lower().split(",")
    tags = [tag.strip().partition(";")[0].partition("-")[0] for tag in accepted]
    wanted = [request.cookies.get("inspector_language"), *tags]
    return next((tag for tag in wanted if tag in LANGUAGES), "en")
