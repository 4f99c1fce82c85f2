"""What each route does, on `create_app` in this process."""

import json
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from agent_memory import MemoryPlugin, Migration, hookimpl
from agent_memory.http import ApiKeys, create_app
from agent_memory_store import user_namespace
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, config
from tests.support.api import ROUTES, all_rows, bearer, path
from tests.support.files import connect


@pytest.fixture
def sign_in(memory):
    app = create_app(memory)
    return lambda user_id, admin=False: TestClient(
        app, headers=bearer(ApiKeys(memory).create(user_id, admin=admin))
    )


@pytest.fixture
def http(sign_in):
    return sign_in("alice")


@pytest.fixture
def admin(sign_in):
    return sign_in("operator", admin=True)


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def test_a_memory_is_stored_found_and_deleted(http, alice):
    body = {
        "content": "喜欢手冲咖啡",
        "category": "preference",
        "importance": 0.9,
        "tags": ["饮品"],
    }
    stored = http.post("/users/alice/memory", json=body).json()
    assert http.post("/users/alice/memory", json=body).json() == stored
    alice.remember("咖啡 keeps her awake")

    asked = {"query": "咖啡", "category": "preference"}
    [found] = http.get("/users/alice/memory/search", params=asked).json()["results"]
    assert found.items() >= {**body, "id": stored["memory_id"]}.items()
    assert found["access_count"] == alice.list_memories("preference")[0].access_count > 0

    assert http.delete(f"/users/alice/memory/{found['id']}").json() == {"deleted": True}
    assert http.delete(f"/users/alice/memory/{found['id']}").status_code == 404
    assert [entry.content for entry in alice.recall()] == ["咖啡 keeps her awake"]


def test_a_search_with_no_query_gives_the_most_important(http, alice):
    for content, importance in (("Minor", 0.1), ("Major", 1), ("Middling", 0.5)):
        alice.remember(content, importance=importance)
    found = http.get("/users/alice/memory/search?limit=2&category=").json()["results"]
    assert [entry["content"] for entry in found] == ["Major", "Middling"]


def test_a_memory_takes_a_key_times_and_metadata(http, alice):
    first = {"content": "Lyon", "key": "home", "at": "2020-01-01T01:00:00+01:00"}
    second = {"content": "Oslo", "key": "home", "expires_at": "2999-01-01T00:00:00Z"}
    http.post("/users/alice/memory", json=first)
    http.post("/users/alice/memory", json={**second, "metadata": {"from": "form"}})
    lyon, oslo = alice.history("home")
    assert lyon.created_at.isoformat() == "2020-01-01T00:00:00+00:00"
    assert (oslo.expires_at.year, oslo.metadata) == (2999, {"from": "form"})


def test_another_users_memory_is_not_found_under_ones_own_path(http, memory):
    bob = UserMemory(memory, "bob")
    memory_id = bob.remember("Mine")
    for method, tail, body in (route for route in ROUTES if "some-id" in route[1]):
        url = path("alice", tail.replace("some-id", memory_id))
        assert http.request(method, url, json=body).status_code == 404
    assert [entry.content for entry in bob.recall()] == ["Mine"]


def found(http, url, field="content", **params):
    answer = http.get(f"/users/alice{url}", params=params)
    assert answer.status_code == 200, answer.text
    return [item[field] for item in answer.json()["results"]]


def test_a_change_touches_only_its_fields_and_leaves_a_version(http, alice):
    memory_id = alice.remember("Cellar 14", "home", tags=["keys"], expires_at="2999-01-01")
    url = f"/users/alice/memory/{memory_id}"
    changed = http.patch(url, json={"content": "Cellar 41"}).json()
    assert changed == http.get(url).json()
    assert (changed["id"], changed["category"], changed["tags"]) == (memory_id, "home", ["keys"])
    assert changed["expires_at"].startswith("2999")
    assert http.patch(url, json={"expires_at": None}).json()["expires_at"] is None
    for bad in ({"content": " "}, {"importance": 2}, {"id": "other"}):
        assert http.patch(url, json=bad).status_code == 422
    assert found(http, f"/memory/{memory_id}/versions") == ["Cellar 14", "Cellar 41"]


CHAT = [
    {"role": "user", "content": "I live in Lyon."},
    {"role": "assistant", "content": [{"type": "text", "text": "A fine city."}]},
    {"role": "user", "content": "Is the ferry running?"},
]


def test_a_memory_is_traced_to_the_turn_of_a_conversation_that_was_added(http):
    url, body = "/users/alice/sessions/a%2Fb", {"messages": CHAT, "at": "2024-03-05T09:30:00Z"}
    [learned] = http.post(url, json=body).json()["results"]
    http.post(url, json=body)
    source = http.get(f"/users/alice/memory/{learned['id']}").json()["source"]
    turns = http.get(url).json()["results"]
    assert [turn["text"] for turn in turns] == [
        CHAT[0]["content"],
        "A fine city.",
        CHAT[2]["content"],
    ]
    assert source == {"by": "rules", "session_id": "a/b", "turn_id": turns[0]["id"]}
    assert http.get(url, params={"limit": 1, "offset": 1}).json() == {
        "results": [turns[1]],
        "next_offset": 2,
    }
    assert (
        found(http, "/turns/search", "id", query="ferry", since="2024-03-01")[0] == turns[2]["id"]
    )
    assert found(http, "/turns/search", "id", query="ferry", until="2024-03-01") == []


def test_a_search_takes_filters_and_dates(http, alice):
    alice.remember("Tea", tags=["a", "b"], metadata={"stars": 5}, at="2020-01-01")
    alice.remember("Cake", tags=["a"], metadata={"stars": 3}, at="2022-01-01")
    for params in (
        {"where": '{"stars": {"$gte": 4}}'},
        {"tag": ["a", "b"]},
        {"until": "2021-01-01"},
    ):
        assert found(http, "/memory/search", **params) == ["Tea"]
    assert found(http, "/memory/search", as_of="2021-01-01") == ["Tea"]
    assert found(http, "/memory/search", since="2021-01-01T00:00:00+08:00") == ["Cake"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("where", "{"),
        ("where", "[]"),
        ("where", '{"a": {"$like": 1}}'),
        ("since", "01/02/2024"),
        ("until", "1700000000"),
        ("agent", " "),
    ],
    ids=range(6),
)
def test_a_bad_filter_date_or_scope_is_refused_with_its_name(http, name, value):
    answer = http.get("/users/alice/memory/search", params={name: value})
    assert answer.status_code == 422 and name in answer.text


@pytest.mark.parametrize("agent", ["", "a" * 2000], ids=["empty", "long"])
def test_a_bad_scope_is_never_taken_for_the_owners_view(http, memory, alice, agent):
    alice.remember("General")
    before = all_rows(memory)
    for method, tail, body in ROUTES:
        if (method, tail) not in [
            ("DELETE", ""),
            ("DELETE", "/sessions/monday"),
            ("GET", "/export"),
        ]:
            answer = http.request(method, path("alice", tail), json=body, params={"agent": agent})
            assert answer.status_code == 422 and "agent" in answer.text, tail
    assert all_rows(memory) == before


def test_an_agents_scope_holds_its_own_and_the_general_memory(http, alice):
    alice.remember("General")
    for agent in ("billing", "travel"):
        stored = http.post(f"/users/alice/memory?agent={agent}", json={"content": f"Of {agent}"})
    assert found(http, "/memory", "agent") == ["travel", "billing", None]
    assert found(http, "/memory", agent="billing") == ["Of billing", "General"]
    travels = f"/users/alice/memory/{stored.json()['memory_id']}?agent=billing"
    assert {http.request(method, travels).status_code for method in ("GET", "DELETE")} == {404}
    context = http.get("/users/alice/context?agent=billing").json()["context"]
    assert "billing" in context and "travel" not in context
    assert "Of " not in http.get("/users/alice/context").json()["context"]


def test_a_caller_erases_only_their_own_conversation(http, memory, alice):
    agent = agent_for(memory, ScriptedModel(), options={"checkpointer": memory.checkpointer})
    for user in ("alice", "bob"):
        agent.invoke({"messages": "I live in Lyon."}, config(f"of {user}", user))
    bobs = memory.export_user("bob")

    assert set(http.delete("/users/alice/sessions/of bob").json().values()) == {0}
    erased = http.delete("/users/alice/sessions/of alice").json()
    assert erased["checkpointer"] and erased["user_memory"]
    assert alice.sessions() == alice.list_memories() == []
    assert memory.export_user("bob") == bobs
    assert len(agent.invoke({"messages": "Hello"}, config("of bob", "bob"))["messages"]) == 4


def test_preferences_are_set_read_and_unset(http):
    def put(key, value):
        return http.put("/users/alice/preferences", json={"key": key, "value": value})

    assert put("language", "en").json() == put("theme", {"dark": True}).json() == {"updated": True}
    assert "IANA" in put("timezone", "Mars/Olympus").json()["detail"][0]["msg"]
    read = http.get("/users/alice/preferences").json()
    assert (read["language"], read["timezone"]) == ("en", "UTC")
    assert read["custom_settings"] == {"theme": {"dark": True}}
    put("language", None)
    assert http.get("/users/alice/preferences").json()["language"] == "zh-CN"


@pytest.mark.parametrize(("route", "field"), [("memory", "content"), ("sessions", "session_id")])
@pytest.mark.parametrize("limit", [1, 3, 4, 6])
def test_pages_hold_everything_once_and_newest_first(http, alice, route, field, limit):
    names = [f"Number {n}" for n in range(6)]
    for name in names:
        alice.remember(name)
        alice.add_turn(name, "user", "Hello")
    seen, offset = [], 0
    while offset is not None:
        page = http.get(f"/users/alice/{route}", params={"limit": limit, "offset": offset}).json()
        assert 0 < len(page["results"]) <= limit
        seen += [item[field] for item in page["results"]]
        offset = page["next_offset"]
    assert seen == names[::-1]


def test_profile_context_summary_and_export_are_those_of_the_python_api(http, memory, alice):
    alice.learn_from_interaction("My name is Alice. I live in Lyon.")
    memory.store.put(user_namespace("alice"), "theme", {"名字": "dark"})
    profile = http.get("/users/alice/profile").json()
    assert (profile["name"], profile["interaction_count"]) == ("Alice", 1)
    assert http.get("/users/alice/summary").json() == {"summary": alice.summary()}
    assert http.get("/users/alice/export").json() == memory.export_user("alice")
    context = http.get("/users/alice/context?query=Lyon").json()["context"]
    assert "Lyon" in context and context == memory.context("alice", "Lyon")
    assert http.get("/users/alice/context?budget_tokens=0").json() == {"context": ""}


def test_reading_a_user_who_does_not_exist_creates_nothing(admin, memory, open_memory):
    before = all_rows(memory)
    for tail in (tail for method, tail, _ in ROUTES if method == "GET"):
        status = admin.get(path("nobody", tail), params={"query": "x"}).status_code
        assert status == (404 if "some-id" in tail or "monday" in tail else 200)
    assert admin.get("/users/nobody/profile").json()["created_at"] is None
    memory.close()  # Which waits for deferred writes.
    assert all_rows(open_memory()) == before


def test_erasure_returns_counts_takes_the_keys_and_refuses_later_writes(http, admin, memory, alice):
    alice.remember("Lives in Lyon")
    memory.store.put(user_namespace("alice"), "theme", {"dark": True})
    erased = http.delete("/users/alice")
    assert erased.status_code == 200
    assert erased.json() == {"checkpointer": 0, "store": 1, "user_memory": 1}
    assert http.get("/users/alice/memory").status_code == 401
    assert admin.get("/users/alice/memory").json()["results"] == []
    before = all_rows(memory)
    for method, tail, body in (route for route in ROUTES if route[0] in ("POST", "PUT")):
        stores = not tail.endswith(("/search", "/context", "/clear"))
        status = admin.request(method, path("alice", tail), json=body).status_code
        assert status == 410 or (status == 200 and not stores), tail
    assert all_rows(memory) == before
    assert set(admin.delete("/users/alice").json().values()) == {0}


@pytest.mark.parametrize(
    "tail", ["/", "/memory", "/memory/", "/profile", "/sessions", "/sessions/"]
)
def test_a_delete_with_a_slip_in_its_path_erases_no_one(admin, alice, tail):
    alice.remember("Still here")
    assert admin.delete(f"/users/alice{tail}").status_code in (404, 405)
    assert alice.recall()


@pytest.mark.sqlite_only
def test_an_erasure_whose_scrub_must_wait_gives_202(http, alice, db_url):
    alice.remember("Lives in Lyon")
    with closing(connect(db_url)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM user_memories").fetchall()
        erased = http.delete("/users/alice")
    assert (erased.status_code, erased.json()["user_memory"]) == (202, 1)
    assert alice.recall() == []


class Diary(MemoryPlugin):
    name, tables = "diary", ("diary",)

    @hookimpl
    def memory_migrations(self):
        return [Migration("create", "CREATE TABLE diary (user_id TEXT)")]


class BrokenDiary(Diary):
    @hookimpl
    def memory_setup(self):
        raise OSError("postgresql://app:hunter2@db/diary")


def test_a_broken_plugin_is_reported_without_its_secrets(admin, memory, alice, caplog):
    alice.remember("Still here")
    memory.plugins.register(BrokenDiary)
    memory.plugins.enable("diary")
    health, export = admin.get("/health"), admin.get("/users/alice/export")
    erased = admin.delete("/users/alice")
    assert (health.status_code, health.json()["status"]) == (200, "degraded")
    assert health.json()["plugins"]["diary"]["status"] == "unhealthy"
    assert export.status_code == 503 and "Nothing was exported" in export.text
    assert erased.status_code == 503 and "Nothing was erased" in erased.text and alice.recall()
    assert "hunter2" not in health.text + export.text + erased.text
    assert "diary" in caplog.text


def test_a_disabled_plugin_gives_503_until_it_is_back(http, memory):
    memory.plugins.disable("user_memory")
    for route in ("/users/alice/memory", "/health"):
        assert http.get(route).status_code == 503
    memory.plugins.enable("user_memory")
    assert http.get("/users/alice/memory").status_code == 200


def test_health_shows_counts_to_an_admin_alone(http, admin, sign_in, alice):
    alice.remember("Lives in Lyon")
    strangers = [TestClient(http.app, headers=headers) for headers in ({}, bearer("guess"))]
    for client in (*strangers, http, sign_in("admin")):
        answer = client.get("/health")
        assert (answer.status_code, answer.json()) == (200, {"status": "healthy"})
    assert admin.get("/health").json()["plugins"]["user_memory"]["memories_count"] == 1


def test_the_reference_describes_every_route_with_its_body_and_key(http):
    assert http.get("/docs").status_code == 200
    paths = http.get("/openapi.json").json()["paths"]
    assert {} in paths.pop("/health")["get"]["security"]
    for_admins = ["users", "proposals", "accept", "refuse"]
    assert sum(map(len, paths.values())) == len([*ROUTES, *for_admins])
    for method, tail, body in ROUTES:
        pattern = tail.replace("some-id", "{memory_id}").replace("monday", "{session_id}")
        pattern = pattern.replace("tools/remember", "tools/{name}")
        operation = paths["/users/{user_id}" + pattern][method.lower()]
        assert operation["security"] == [{"HTTPBearer": []}]
        assert all(name in json.dumps(operation["requestBody"]) for name in body or ())
