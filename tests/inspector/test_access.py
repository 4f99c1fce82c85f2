"""Who gets in, and what other sites and stored text cannot do."""

from importlib import import_module
from typing import Annotated

import pytest
from fastapi import Cookie, FastAPI
from itsdangerous import TimestampSigner

from agent_memory.http import ApiKeys, create_router
from agent_memory_inspector import screens
from agent_memory_inspector.app import create_app
from agent_memory_inspector.sessions import LIFETIME_SECONDS, Sessions
from agent_memory_user import UserMemory
from tests.inspector.pages import SAME_SITE, Page
from tests.support.api import all_rows, bearer

ROUTES = [
    route.split()
    for name in screens._NEEDS
    for route in import_module(f"{screens.__name__}.{name}").ROUTES
]
CHANGE = {"confirm": "yes", "content": "Planted", "name": "Planted"}


def try_everything(site, memory_id, methods=("GET", "POST"), headers=SAME_SITE):
    params = {"user": "alice", "id": memory_id}
    return [
        site.http.request(method, site.root + path, params=params, data=CHANGE, headers=headers)
        for method, path in ROUTES
        if method in methods
    ]


def test_a_stranger_and_a_plain_user_see_and_change_nothing(memory, stranger, alice):
    memory_id, key = alice.remember("Allergic to peanuts"), ApiKeys(memory).create("alice")
    site, before = stranger(memory), all_rows(memory)

    for headers in (SAME_SITE, SAME_SITE | bearer(key), SAME_SITE | bearer("amk_made_up")):
        for answer in try_everything(site, memory_id, headers=headers):
            assert answer.status_code == 401
            assert "peanuts" not in answer.text and "Liddell" not in answer.text
    refused = site().submit("Sign in", key=key)
    assert (refused.status, site().status) == (401, 401) and "not an admin's key" in refused.text
    assert all_rows(memory) == before


def test_an_admins_key_signs_in_until_it_is_revoked(memory, stranger, alice):
    site, key = stranger(memory), ApiKeys(memory).create("operator", admin=True)

    page = site("/user/profile", user="alice").submit("Sign in", key=f" {key}\n")
    assert page.texts("h1") == ["Alice Liddell"]
    cookie = page.response.history[0].headers["set-cookie"]
    assert "HttpOnly" in cookie and "Path=/inspector" in cookie and key not in cookie
    ApiKeys(memory).revoke(key)
    assert site().status == 401


def test_a_session_ends_on_signing_out_and_with_time(memory, open_site, monkeypatch):
    leaving, staying = open_site(memory), open_site(memory)

    leaving.http.post("/inspector/sign-out", headers=SAME_SITE)
    assert (leaving().status, staying().status) == (401, 200)
    later = TimestampSigner("").get_timestamp() + LIFETIME_SECONDS + 1
    monkeypatch.setattr(TimestampSigner, "get_timestamp", lambda _: later)
    assert staying().status == 401


@pytest.mark.parametrize("secret, status", [(None, 401), ("s" * 32, 200)])
def test_two_servers_share_sessions_only_with_a_secret_key(
    open_memory, open_site, stranger, secret, status
):
    memory = open_memory(inspector={"secret_key": secret})
    first, second = open_site(memory), stranger(memory)
    second.http.cookies = first.http.cookies
    assert second().status == status
    first.http.post("/inspector/sign-out", headers=SAME_SITE)
    assert second.http.cookies and second().status == 401


def test_a_link_signs_in_and_leaves_the_address_bar(memory, stranger):
    sessions = Sessions(memory)
    app = create_app(memory, sessions, [])
    lasting, single = sessions.invite(), sessions.invite(once=True)

    def arrive(token):
        return stranger(memory, app, "")("/health", token=token)

    assert [arrive(t).status for t in (lasting, lasting, single, single)] == [200, 200, 200, 401]
    assert str(arrive(lasting).response.url) == "http://127.0.0.1:8000/health"
    assert "no longer works" in arrive("错").text


def test_an_applications_own_admins_get_in_under_its_prefix(memory, stranger, alice):
    def current_user(who: Annotated[str, Cookie()] = ""):
        return who

    def is_admin(who: Annotated[str, Cookie()] = ""):
        return who == "boss"

    app = FastAPI()
    app.include_router(create_router(memory, current_user, is_admin), prefix="/memory")
    site = stranger(memory, app, "/memory/inspector")

    site.http.cookies["who"] = "alice"
    assert site().status == 401
    site.http.cookies["who"] = "boss"
    assert {answer.status_code for answer in site.crawl().values()} == {200}
    assert site.http.get(site().html.select_one("[rel=stylesheet]")["href"]).status_code == 200


def test_the_pages_can_be_left_out_of_the_api(open_memory, stranger):
    assert stranger(open_memory(inspector={"mount": False}))().status == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Origin": "http://127.0.0.1:9000"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {},
    ],
)
def test_another_sites_form_changes_nothing(memory, site, alice, headers):
    memory_id, before = alice.remember("Allergic to peanuts"), all_rows(memory)
    answers = try_everything(site, memory_id, ["POST"], headers)
    assert {answer.status_code for answer in answers} == {403}
    assert all_rows(memory) == before


def test_a_browser_that_sends_only_its_origin_can_make_changes(site, alice):
    headers = {"Origin": "http://127.0.0.1:8000"}
    site.http.post("/inspector/user/memories/new?user=alice", data=CHANGE, headers=headers)
    assert [entry.content for entry in alice.list_memories()] == ["Planted"]


def test_only_known_host_names_are_answered(open_memory, stranger):
    memory = open_memory(inspector={"allowed_hosts": ["Memory.Example"]})
    site, key = stranger(memory), ApiKeys(memory).create("operator", admin=True)

    def status(host):
        return site.http.get("/inspector", headers={"Host": host} | bearer(key)).status_code

    assert set(map(status, ["localhost:1", "[::1]:8000", "memory.example:443"])) == {200}
    assert set(map(status, ["other.example", "localhost.example", "127.0.0.1.example"])) == {400}


@pytest.mark.parametrize("back", ["//other.example", "/\\other.example", "/\t/other.example", "x:"])
def test_no_redirect_leaves_the_site(memory, stranger, back):
    http = stranger(memory, create_app(memory, Sessions(memory), []), "").http
    sent = http.post("/appearance", data={"back": back}, headers=SAME_SITE, follow_redirects=False)
    assert sent.headers["location"] == "/"


def test_what_destroys_data_needs_its_confirmation(memory, site, say, alice):
    say("I live in Lyon.")
    before = all_rows(memory)
    for path, id_ in [
        ("/user/erase", ""),
        ("/user/clear", ""),
        ("/thread/erase", "monday"),
        ("/user/turn/forget", alice.session_history("monday")[0].id),
        ("/user/memory/forget", alice.list_memories()[0].id),
    ]:
        params = {"user": "alice", "id": id_}
        assert site(path, **params).status == 200
        assert site.http.post(site.root + path, params=params, headers=SAME_SITE).status_code == 422
    assert all_rows(memory) == before


def test_stored_text_stays_text_on_every_page(memory, site, say):
    odd = "../\"'></textarea><x-odd a=1>{{7*7}}`{n}`&user=b#?%2F 名"
    theirs = UserMemory(memory, odd, agent=odd)
    theirs.remember(odd, odd, tags=[odd], metadata={odd: odd}, key=odd)
    theirs.update_profile(odd, odd)
    theirs.update_preference(odd, odd)
    theirs.call_tool("remember", {"content": f"Also {odd}", "share": True}, propose_to=f"{odd}2")
    theirs.add_turn(odd, odd, odd)
    say(odd, thread=odd, user=odd)
    memory.store.put((label := odd.replace(".", ""), label), odd, {odd: odd})

    answers = site.crawl()
    searches = ["/", "/user/memories", "/user/conversations", "/user/preview", "/store"]
    answers |= {path: site(path, user=odd, q=odd, message=odd).response for path in searches}
    redirects = {"/user/turn", "/user/conversation/end"}
    seen = {answer.url.path.removeprefix(site.root) for answer in answers.values()}
    assert seen >= {path for method, path in ROUTES if method == "GET"} - redirects
    for url, answer in answers.items():
        assert answer.status_code == 200, url
        assert "default-src 'none'" in answer.headers["content-security-policy"]
        assert answer.headers["cache-control"] == "no-store"
        if "html" in answer.headers["content-type"]:
            assert not Page(site.http, answer).html.select("x-odd, [style], [src*='//']"), url
        else:
            assert answer.headers["content-disposition"].startswith("attachment;")
    assert site("/user/memories", user=odd).texts("h1, .row") == [odd, f"Also {odd}", odd]
