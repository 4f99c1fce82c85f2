"""One request, as a screen and its template see it."""

import re
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote, quote_plus

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from agent_memory import AgentMemory, InvalidInput, PluginState, offload
from agent_memory.phrases import Phrase

from .forms import Form
from .kept import Kept
from .language import language_of
from .paging import MAX_PAGE, Window
from .rendering import as_bytes, as_json, templates
from .sessions import session_of

THEMES = ("auto", "light", "dark")
_FOR_ONE_VISIT = ("done", "repeated", "token")
_PLAIN = re.compile(r"[\w.-]*", re.ASCII)


class Visit:
    """Ids travel in the query: a browser would take the id `..` out of a path."""

    def __init__(self, request: Request, memory: AgentMemory, kept: Kept) -> None:
        self.request, self.memory, self.kept = request, memory, kept
        self.root = quote(request.scope.get("root_path", ""))
        self.path = "/" + request.path_params["path"]
        self.form = Form()
        self.signed_in = False

    def has(self, plugin: str) -> bool:
        found = self.memory.plugins.get(plugin)
        return found is not None and found.state is PluginState.ENABLED

    @property
    def user_home(self) -> str:
        """The page that a user's name leads to."""
        if self.has("user_memory"):
            return "/user/memories"
        return "/threads" if self.has("checkpointer") else "/user/preview"

    @property
    def has_session(self) -> bool:
        return self.signed_in and bool(session_of(self.request))

    @property
    def theme(self) -> str:
        chosen = self.request.cookies.get("inspector_theme")
        return chosen if chosen in THEMES else "auto"

    @cached_property
    def phrase(self) -> Phrase:
        """What was typed in the search box."""
        return Phrase(self.param("q"))

    def params(self, name: str) -> list[str]:
        return self.request.query_params.getlist(name)

    def param(self, name: str) -> str:
        return self.request.query_params.get(name, "")

    def whole_number(self, name: str, default: int, least: int, most: int) -> int:
        text = self.param(name).strip() or str(default)
        if not (text.isdecimal() and len(text) < 20 and least <= int(text) <= most):
            raise InvalidInput(f"{name} must be a whole number from {least} to {most:,}.")
        return int(text)

    def window(self, name: str = "page") -> Window:
        return Window(self.whole_number(name, 1, 1, MAX_PAGE))

    def url(self, path: str, **params: object) -> str:
        return self.root + _with_query(path, params)

    def here(self, **changes: object) -> str:
        """This page, with other parameters."""
        names = [name for name in self.request.query_params if name not in _FOR_ONE_VISIT]
        kept = {name: self.params(name) for name in names}
        return self.root + _with_query(self.path, kept | changes)

    def show(self, template: str, status: int = 200, /, **values: Any) -> Response:
        page = templates(language_of(self.request)).get_template(f"{template}.html")
        return HTMLResponse(as_bytes(page.render(values, visit=self, url=self.url)), status)

    def show_form(self, template: str, error: InvalidInput | None, /, **values: Any) -> Response:
        """After an error, its fields hold what was typed."""
        return self.show(template, 422 if error else 200, error=error, **values)

    def go(self, path: str, **params: object) -> Response:
        return redirect(self.url(path, **params))


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303)


async def download(name: str, data: object) -> Response:
    body = await offload(lambda: as_bytes(as_json(data)))
    disposition = f"attachment; filename*=UTF-8''{quote(name[:100], safe='')}.json"
    return Response(body, 200, {"Content-Disposition": disposition}, "application/json")


def _with_query(path: str, params: Mapping[str, object]) -> str:
    """Not `urlencode`: a page may have a hundred links, and most of their words need no quoting."""
    query = "&".join(
        [
            f"{_quoted(name)}={_quoted(str(each))}"
            for name, value in params.items()
            if value not in (None, "")
            for each in (value if isinstance(value, list | tuple) else [value])
        ]
    )
    return f"{path}?{query}" if query else path


def _quoted(word: str) -> str:
    return word if _PLAIN.fullmatch(word) else quote_plus(word, errors="replace")
