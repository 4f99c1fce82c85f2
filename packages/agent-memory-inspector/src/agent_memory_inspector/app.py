"""The ASGI app. Each request passes the same checks, in `Inspector.answer`, before any screen."""

from collections.abc import Collection

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from agent_memory import AgentMemory

from . import assets, guards, screens
from .errors import no_such_page, problem_of
from .forms import read_form
from .kept import Kept
from .language import LANGUAGES
from .sessions import Sessions, keep
from .visit import THEMES, Visit, redirect

_YEAR = 365 * 86400


def create_app(memory: AgentMemory, sessions: Sessions, hosts: Collection[str]) -> ASGIApp:
    inspector = Inspector(memory, sessions, hosts)
    return Router([Route("/{path:path}", inspector.respond, methods=["GET", "POST"])])


class Inspector:
    def __init__(self, memory: AgentMemory, sessions: Sessions, hosts: Collection[str]) -> None:
        self._memory, self._sessions, self._hosts = memory, sessions, hosts
        self._kept = Kept()

    async def respond(self, request: Request) -> Response:
        visit = Visit(request, self._memory, self._kept)
        try:
            response = await self.answer(visit)
        except Exception as error:
            problem = problem_of(error)
            response = visit.show("problem", problem.status, problem=problem)
        if visit.signed_in and request.method == "POST":
            self._kept.clear()
        for name, value in guards.HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    async def answer(self, visit: Visit) -> Response:
        request = visit.request
        if asset := assets.find(visit.path):
            return asset
        guards.check_host(request, self._hosts)
        if posted := request.method == "POST":
            guards.check_origin(request)
            visit.form = await read_form(request)
        if response := await self._for_anyone(visit, posted):
            return response
        if not await self._sessions.admits(request):
            stale, back = bool(visit.param("token")), visit.url("/") if posted else visit.here()
            return visit.show("sign_in", 401, back=back, failed="link" if stale else None)
        visit.signed_in = True
        if visit.param("token"):
            return redirect(_own(visit, visit.here()))
        if handler := screens.find(visit, "POST" if posted else "GET"):
            return await handler(visit)
        raise no_such_page()

    async def _for_anyone(self, visit: Visit, posted: bool) -> Response | None:
        request = visit.request
        if not posted and (session := self._sessions.for_token(visit.param("token"))):
            return keep(request, redirect(_own(visit, visit.here())), session)
        match visit.path, posted:
            case "/sign-in", False:
                return visit.show("sign_in", back=visit.url("/"), failed=None)
            case "/sign-in", True:
                back = _own(visit, visit.form["back"])
                if session := await self._sessions.for_key(visit.form["key"].strip()):
                    return keep(request, redirect(back), session)
                return visit.show("sign_in", 401, back=back, failed="key")
            case "/sign-out", True:
                await self._sessions.end(request)
                return keep(request, visit.go("/sign-in"), None)
            case "/appearance", True:
                return _set_appearance(visit)
        return None


def _set_appearance(visit: Visit) -> Response:
    response = redirect(_own(visit, visit.form["back"]))
    for name, choices in (("language", LANGUAGES), ("theme", THEMES)):
        if (choice := visit.form[name]) in choices:
            response.set_cookie(f"inspector_{name}", choice, _YEAR, path=visit.root or "/")
    return response


def _own(visit: Visit, url: str) -> str:
    """That URL if it is one of our pages, so that no redirect leads to another site."""
    home = visit.url("/")
    after = url[len(home) :][:1]
    return url if url.startswith(home) and (after.isalpha() or after == "?") else home
