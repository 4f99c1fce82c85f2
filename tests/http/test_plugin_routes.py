"""The hook `memory_routes`, as a stranger uses it, on a database with no bundled plugin."""

from contextlib import asynccontextmanager
from typing import Annotated

import pytest
from fastapi import FastAPI, Form, Header, HTTPException, Request
from fastapi.testclient import TestClient
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from agent_memory import InvalidInput, MemoryPlugin, hookimpl
from agent_memory.http import ApiKeys, Refusal, SignedIn, create_app, create_router
from agent_memory_user import UserMemory
from tests.support.api import DENIED, bearer, path


class Part(BaseModel):
    text: str
    parts: list["Part"] = []


class Note(BaseModel):
    parts: list[Part]


async def echo(request: Request):
    caller = request.state.caller
    found = {
        "caller": caller and [caller.user_id, caller.admin],
        "home": request.url_for("home").path,
        "bytes": len(await request.body()),
    }
    return JSONResponse(found, headers=dict(request.query_params))


def pages(kind=Starlette):
    routes = [Route("/", echo, name="home"), Route("/a/{name:path}", echo, methods=["GET", "POST"])]
    return kind(routes=routes)


class Notes(MemoryPlugin):
    name = "notes"

    def __init__(self):
        self.life = []

    @hookimpl
    def memory_routes(self, routes):
        @routes.user.post("/notes")
        def add(user_id: str, note: Note, caller: SignedIn = routes.caller):
            if not note.parts:
                raise InvalidInput("A note needs a part.")
            return {"of": user_id, "by": caller.user_id, "text": note.parts[0].text}

        @routes.user.post("/form")
        async def form(text: Annotated[str, Form()]):
            raise Refusal(404, text)

        @routes.admin.get("/notes/count")
        async def count() -> int:
            return 7

        @asynccontextmanager
        async def lifespan():
            self.life.append("started")
            yield
            self.life.append("stopped")

        routes.mount("/pages", pages(), lifespan=lifespan, max_body_bytes=100)
        routes.mount("/open", pages(FastAPI), public=True)


class Broken(MemoryPlugin):
    name = "broken"

    @hookimpl
    def memory_routes(self, routes):
        routes.user.get("/half")(lambda: "done")
        raise RuntimeError("No more routes")


@pytest.fixture
def memory(open_memory):
    return open_memory(plugins=[Notes], enabled_plugins=["notes"])


@pytest.fixture
def sign_in(memory):
    app = create_app(memory)

    def client(user_id=None, admin=False):
        headers = bearer(ApiKeys(memory).create(user_id, admin=admin)) if user_id else {}
        return TestClient(app, headers=headers)

    return client


NOTE = {"parts": [{"text": "买牛奶"}]}


def test_a_users_route_is_for_them_and_for_admins(sign_in):
    url = path("team/a", "/notes")
    for body in (
        {"json": NOTE},
        {"content": b"{", "headers": {"Content-Type": "application/json"}},
    ):
        assert sign_in().post(url, **body).status_code == 401
        assert sign_in("team").post(url, **body).json() == DENIED
    for user_id, admin in (("team/a", False), ("root", True)):
        answer = sign_in(user_id, admin).post(url, json=NOTE)
        assert answer.json() == {"of": "team/a", "by": user_id, "text": "买牛奶"}
        assert answer.headers["Cache-Control"] == "no-store"


def test_its_bodies_are_bounded_and_its_errors_answered(sign_in):
    http = sign_in("alice")
    bad = http.post("/users/alice/notes", json={"parts": [{"text": ["private"]}]})
    assert bad.json()["detail"][0]["loc"] == ["body", "parts", 0, "text"]
    assert bad.status_code == 422 and "private" not in bad.text
    assert "needs a part" in http.post("/users/alice/notes", json={"parts": []}).text
    refused = http.post("/users/alice/form", data={"text": "No such form"})
    assert (refused.status_code, refused.json()) == (404, {"detail": "No such form"})
    for tail in ("notes", "form"):
        assert http.post(f"/users/alice/{tail}", data={"text": "a" * 2**20}).status_code == 413


def test_its_body_is_in_the_reference(sign_in):
    operation = sign_in().get("/openapi.json").json()["paths"]["/users/{user_id}/notes"]["post"]
    schema = operation["requestBody"]["content"]["application/json"]["schema"]
    assert schema["properties"]["parts"]["items"]["required"] == ["text"]
    assert "$ref" not in str(schema)
    assert operation["security"] == [{"HTTPBearer": []}] and "413" in operation["responses"]


def test_an_admins_route_is_for_admins_alone(sign_in):
    callers = [sign_in(), sign_in("admin"), sign_in("root", admin=True)]
    assert [http.get("/notes/count").status_code for http in callers] == [401, 403, 200]


@pytest.mark.parametrize("tail", ["", "/", "/a/b", "/a/b%2Fc/", "/a/pages"])
def test_a_mounted_app_learns_who_is_calling_and_where_it_is(sign_in, tail):
    assert sign_in().get(f"/pages{tail}").status_code == 401
    answer = sign_in("alice").get(f"/pages{tail}", follow_redirects=False)
    assert answer.json() == {"caller": ["alice", False], "home": "/pages/", "bytes": 0}


def test_a_mounted_app_gets_bounded_bodies_and_keeps_its_own_headers(sign_in):
    http = sign_in("alice")
    assert http.post("/pages/a/b", content=b"x" * 100).json()["bytes"] == 100
    assert http.post("/pages/a/b", content=b"x" * 101).status_code == 413
    assert http.get("/pages").headers["Cache-Control"] == "no-store"
    assert http.get("/pages?Cache-Control=max-age=9").headers["Cache-Control"] == "max-age=9"
    assert http.get("/pages/nowhere").status_code == http.get("/pagesx").status_code == 404


def test_a_mounted_app_lives_as_long_as_the_server(sign_in, memory):
    with sign_in():
        assert memory.plugins.get("notes").life == ["started"]
    assert memory.plugins.get("notes").life == ["started", "stopped"]


def test_a_public_app_lets_strangers_in_under_any_sign_in_and_prefix(memory):
    def current_user(x_user: Annotated[str, Header()]):
        if x_user == "banned":
            raise HTTPException(403)
        return x_user

    inner, outer = FastAPI(), FastAPI()
    inner.include_router(create_router(memory, current_user, lambda: True), prefix="/memory")
    outer.mount("/v1", inner)
    for user, caller in ((None, None), ("banned", None), ("alice", ["alice", True])):
        http = TestClient(outer, headers={"X-User": user} if user else {})
        found = http.post("/v1/memory/open/a/b", content=b"123").json()
        assert found == {"caller": caller, "home": "/v1/memory/open/", "bytes": 3}
        assert http.get("/v1/memory/pages").is_success == bool(caller)
        assert http.post("/v1/memory/open/a/b", content=b"1" * 2**21).status_code == 413


def test_the_routes_of_a_disabled_plugin_give_503(sign_in, memory):
    http = sign_in("alice", admin=True)
    memory.plugins.disable("notes")
    assert {http.get(url).status_code for url in ("/notes/count", "/pages", "/health")} == {503}
    assert http.get("/users/alice/export").status_code == 200
    assert TestClient(create_app(memory)).get("/pages").status_code == 404


def test_a_plugin_whose_hook_fails_loses_only_its_own_routes(open_memory, caplog):
    memory = open_memory(plugins=[Broken, Notes], enabled_plugins=["broken", "notes"])
    http = TestClient(create_app(memory), headers=bearer(ApiKeys(memory).create("alice")))
    assert http.get("/users/alice/half").status_code == 404
    assert http.post("/users/alice/notes", json=NOTE).status_code == 200
    assert "broken" in caplog.text and "No more routes" in caplog.text


def test_the_host_works_with_no_user_plugin(sign_in, memory):
    http, admin = sign_in("alice"), sign_in("root", admin=True)
    assert sign_in().get("/health").json() == {"status": "healthy"}
    assert http.get("/users/alice/context").json() == {"context": ""}
    assert http.get("/users/alice/export").json() == memory.export_user("alice")
    assert http.get("/users/alice/memory").status_code == 404
    assert http.delete("/users/alice").status_code == 200
    assert http.get("/users/alice/export").status_code == 401
    assert [key.user_id for key in ApiKeys(memory).issued()] == ["root"]
    assert admin.get("/users").json() == {"results": ["root"], "next_offset": None}


def test_only_an_admin_lists_users_and_in_pages(sign_in):
    admin, *others = sign_in("root", admin=True), *map(sign_in, ("a%", "ab", "ac", "b"))
    assert [http.get("/users").status_code for http in (sign_in(), others[0])] == [401, 403]
    first = admin.get("/users?prefix=a&limit=2").json()
    assert first == {"results": ["a%", "ab"], "next_offset": 2}
    assert admin.get("/users?prefix=a&offset=2").json()["results"] == ["ac"]
    assert admin.get("/users", params={"prefix": "a%"}).json()["results"] == ["a%"]


def test_an_operation_is_named_after_its_function_and_after_its_plugin_if_that_is_taken(
    open_memory,
):
    class Rival(MemoryPlugin):
        name = "rival"

        @hookimpl
        def memory_routes(self, routes):
            @routes.admin.get("/rivals")
            async def list_users() -> None: ...

    paths = create_app(open_memory(plugins=[Rival])).openapi()["paths"]
    ids = [operation["operationId"] for path in paths.values() for operation in path.values()]
    assert {"health", "list_users", "erase_thread", "rival_list_users"} <= set(ids)
    assert len(set(ids)) == len(ids)


def test_the_context_is_the_same_with_the_query_in_the_body(open_memory):
    memory = open_memory(enabled_plugins=["user_memory"])
    UserMemory(memory, "ada", agent="chef").remember("I am allergic to celery")
    headers = {"Authorization": f"Bearer {ApiKeys(memory).create('ada')}"}
    asked = {"query": "celery", "agent": "chef"}
    with TestClient(create_app(memory), headers=headers) as client:
        posted = client.post("/users/ada/context", json=asked).json()
        assert posted == client.get("/users/ada/context", params=asked).json()
        assert "celery" in posted["context"]
        assert client.post("/users/bob/context", json=asked).status_code == 403
