"""Who gets in at `/mcp`."""

import asyncio
import json

import httpx
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from agent_memory import ConfigError
from agent_memory.http import ApiKeys, create_app, create_router
from agent_memory_user import UserMemory
from tests.support.api import bearer, serve
from tests.support.mcp import VERSIONS, answer, over_http, use_every_tool

CALL = {
    "json": {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "context", "arguments": {"message": "Where do I live?"}},
    }
}
ACCEPT = {"Accept": "application/json, text/event-stream"}


def client_of(memory, **options):
    headers = ACCEPT | bearer(ApiKeys(memory).create("alice", **options))
    return TestClient(create_app(memory), headers=headers, follow_redirects=False)


async def test_serve_answers_both_versions_and_keeps_twenty_callers_apart(memory, db_url, tmp_path):
    keys = ApiKeys(memory)

    async def visit(number):
        key, mode = await keys.acreate(f"user {number}"), list(VERSIONS)[number % 2]
        async with over_http(f"{server.url}/mcp", key, mode=mode) as client:
            await answer(client, "remember", content=f"Owns locker L{number}x")
            await everyone.wait()
            seen = [
                await answer(client, "recall", query="locker"),
                await answer(client, "context", message="Which locker is mine?"),
                (await client.read_resource("memory://summary")).contents[0].text,
            ]
        for text in map(json.dumps, seen):
            assert [n for n in range(20) if f"L{n}x" in text] == [number]

    with serve(db_url, tmp_path) as server:
        for mode in VERSIONS:
            async with over_http(f"{server.url}/mcp", keys.create(mode), mode=mode) as client:
                await use_every_tool(client, mode)
        everyone = asyncio.Barrier(20)
        await asyncio.gather(*map(visit, range(20)))
        assert httpx.post(f"{server.url}/mcp", trust_env=False, **CALL).status_code == 401
    assert "Traceback" not in server.log() and "locker" not in server.log()


def test_no_key_gives_401_and_a_revoked_key_stops_at_once(memory):
    http = client_of(memory)
    answered = http.post("/mcp", **CALL)
    assert answered.status_code == 200 and "mcp-session-id" not in answered.headers
    ApiKeys(memory).revoke(ApiKeys(memory).issued()[0].id)
    for client in (http, TestClient(http.app)):
        for method in ("POST", "GET", "DELETE"):
            refused = client.request(method, "/mcp", **CALL)
            assert (refused.status_code, refused.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_an_admins_key_is_still_one_user(memory):
    UserMemory(memory, "bob").remember("Lives in Oslo")
    UserMemory(memory, "alice").remember("Lives in Lyon")
    text = client_of(memory, admin=True).post("/mcp?user_id=bob&user=bob", **CALL).text
    assert "Lyon" in text and "Oslo" not in text


def test_a_request_that_is_no_call_is_refused_and_the_server_goes_on(memory):
    http, as_json = client_of(memory), {"Content-Type": "application/json"}
    answers = [
        http.post("/mcp", content=b"{", headers=as_json),
        http.post("/mcp", content=b" " * (4 * 2**20 + 1), headers=as_json),
        http.get("/mcp"),
        http.post("/mcp/more", **CALL),
        http.post("/mcp?agent=", **CALL),
        http.post("/mcp/", **CALL),
    ]
    assert [each.status_code for each in answers] == [400, 413, 405, 404, 422, 200]


@pytest.mark.parametrize(
    ("allowed", "statuses"),
    [([], [200, 200, 200, 403, 403, 403]), ("Memory.example.com", [200, 200, 421, 200, 403, 403])],
)
def test_hosts_and_origins_follow_the_setting(open_memory, allowed, statuses):
    http = client_of(open_memory(mcp={"allowed_hosts": allowed}))
    sent = [
        {"Host": "[::1]:8000", "Origin": "http://localhost:6274"},
        {"Host": "memory.example.com:8443"},
        {"Host": "other.example.com"},
        {"Host": "memory.example.com", "Origin": "https://memory.example.com"},
        {"Host": "localhost", "Origin": "https://other.example.com"},
        {"Host": "localhost", "Origin": "null"},
    ]
    assert [http.post("/mcp", headers=headers, **CALL).status_code for headers in sent] == statuses


def test_a_url_for_a_host_is_refused_at_the_start(open_memory):
    with pytest.raises(ConfigError, match=r"mcp\.allowed_hosts.*no scheme"):
        open_memory(mcp={"allowed_hosts": ["https://memory.example.com"]})


async def test_it_is_served_under_an_apps_own_sign_in(memory):
    app = FastAPI()
    app.include_router(create_router(memory, lambda: 7), prefix="/memory")
    async with over_http("http://app/memory/mcp", "unused", app) as client:
        await answer(client, "remember", content="Lives in Lyon")
    assert UserMemory(memory, "7").recall("Lyon")


def test_without_the_plugin_there_is_no_such_route(open_memory):
    http = client_of(open_memory(enabled_plugins=["user_memory"]))
    assert http.post("/mcp", **CALL).status_code == 404
    assert http.get("/users/alice/memory").status_code == 200
