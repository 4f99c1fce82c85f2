"""`create_router` in somebody else's app, which has no handler or middleware for it."""

from typing import Annotated

import httpx
import pytest
from fastapi import Depends, FastAPI, Header, HTTPException
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse
from starlette.exceptions import HTTPException as StarletteException

from agent_memory.http import create_router
from agent_memory_user import UserMemory
from tests.support.api import DENIED, ROUTES, path


def signed_in(x_user: Annotated[str | None, Header()] = None):
    if x_user is None:
        raise HTTPException(401, "Sign in first")
    return x_user


def is_root(user: Annotated[str, Depends(signed_in)]):
    return user == "root"


@pytest.fixture
def host(memory):
    def app(current_user=signed_in, is_admin=None, prefix=""):
        app = FastAPI()
        router = create_router(memory, current_user=current_user, is_admin=is_admin)
        app.include_router(router, prefix=prefix)
        return app

    return app


def client(app, user=None):
    headers = {"X-User": user} if user else {}
    return httpx.AsyncClient(
        transport=httpx.ASGITransport(app), base_url="http://app", headers=headers
    )


async def test_every_route_asks_the_app_who_is_calling(host):
    app = host()
    for method, tail, body in ROUTES:
        stranger = await client(app).request(method, path("alice", tail), json=body)
        assert (stranger.status_code, stranger.json()) == (401, {"detail": "Sign in first"})
        other = await client(app, "admin").request(method, path("alice", tail), json=body)
        assert (other.status_code, other.json()) == (403, DENIED)
        own = await client(app, "alice").request(method, path("alice", tail), json=body)
        assert own.status_code == (404 if "some-id" in tail else 200)
        assert own.headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("nobody", [None, ""])
async def test_a_caller_with_no_id_gets_401_even_as_an_admin(host, nobody):
    http = client(host(lambda: nobody, lambda: True))
    assert (await http.get("/users/None/memory")).status_code == 401
    assert (await http.get("/health")).json() == {"status": "healthy"}


async def test_an_integer_id_is_its_digits(host):
    http = client(host(lambda: 1))
    answers = [await http.get(f"/users/{user}/memory") for user in ("1", "10", "01")]
    assert [answer.status_code for answer in answers] == [200, 403, 403]


@pytest.mark.parametrize(("verdict", "status"), [(True, 200), (False, 403), ("false", 403)])
async def test_only_true_makes_an_admin(host, verdict, status):
    http = client(host(is_admin=lambda: verdict), "bob")
    assert (await http.get("/users/alice/memory")).status_code == status


async def test_health_stays_open_however_the_app_refuses_strangers(host):
    def required(x_user: Annotated[str, Header()]):
        return x_user

    def its_own_error():
        raise PermissionError

    for current_user in (signed_in, required, its_own_error):
        answer = await client(host(current_user, is_root)).get("/health")
        assert (answer.status_code, answer.json()) == (200, {"status": "healthy"})
    assert "plugins" in (await client(host(is_admin=is_root), "root").get("/health")).json()


@pytest.mark.parametrize(
    ("user", "status", "most_chunks"), [(None, 401, 0), ("bob", 403, 0), ("alice", 413, 17)]
)
@pytest.mark.parametrize(("method", "tail"), [("POST", "/memory"), ("PUT", "/preferences")])
async def test_a_body_is_read_only_for_its_user_and_only_up_to_the_limit(
    host, method, tail, user, status, most_chunks
):
    sent = 0

    async def chunks():
        nonlocal sent
        for _ in range(1000):
            sent += 1
            yield b"[" * 2**16

    answer = await client(host(), user).request(method, path("alice", tail), content=chunks())
    assert (answer.status_code, sent) == (status, most_chunks)


async def test_the_answers_owe_nothing_to_the_apps_handlers(host, memory):
    app = host()
    for error in (StarletteException, RequestValidationError, ValueError):
        app.add_exception_handler(error, lambda *_: PlainTextResponse("Reshaped", 418))
    http = client(app, "alice")
    answers = [
        await http.get("/users/bob/memory?limit=many"),
        await http.post("/users/alice/memory", json={"content": "x" * 2**20}),
        await http.post("/users/alice/memory", json={"content": " "}),
        await http.get("/users/alice/memory?limit=many"),
    ]
    await memory.aclose()
    answers.append(await http.get("/users/alice/memory"))
    assert [answer.status_code for answer in answers] == [403, 413, 422, 422, 503]
    assert all(list(answer.json()) == ["detail"] for answer in answers)
    assert memory.db.location not in answers[-1].text


async def test_ids_keep_their_slashes_under_a_prefix_and_a_mount(host, memory):
    outer = FastAPI()
    outer.mount("/v1", host(is_admin=is_root, prefix="/记忆"))
    url = "/v1/记忆" + path("team/小伟%41", "/memory")
    assert (await client(outer, "root").post(url, json={"content": "Here"})).status_code == 200
    assert (await client(outer, "team").get(url)).status_code == 403
    assert UserMemory(memory, "team/小伟%41").recall()[0].content == "Here"


@pytest.mark.parametrize("tail", ["/memory/search", "/context"])
@pytest.mark.parametrize(("length", "status"), [(32_000, 200), (32_001, 422)])
async def test_a_query_is_taken_up_to_its_limit(host, tail, length, status):
    answer = await client(host(), "alice").get(path("alice", tail), params={"query": "a" * length})
    assert answer.status_code == status


async def test_the_apps_dependency_overrides_apply(host):
    app = host()
    app.dependency_overrides[signed_in] = lambda: "alice"
    assert (await client(app).get("/users/alice/memory")).status_code == 200
