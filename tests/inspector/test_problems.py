"""When a page cannot show what was asked for, it says what to do."""

from pathlib import Path

import pytest

from agent_memory import MemoryPlugin, hookimpl
from agent_memory_inspector.app import create_app
from agent_memory_inspector.forms import MAX_FORM_BYTES
from agent_memory_inspector.sessions import Sessions
from tests.inspector.pages import SAME_SITE, Page

SCREENS = ("/", "/threads", "/store", "/health")


@pytest.fixture
def linked(stranger):
    """The pages as the command serves them, where signing in needs no row in the database."""

    def open_(memory):
        sessions = Sessions(memory)
        site = stranger(memory, create_app(memory, sessions, []), "")
        site(token=sessions.invite())
        return site

    return open_


def test_an_empty_database_says_how_to_fill_it(memory, linked):
    site = linked(memory)
    assert site().texts(".empty code") == ["user_id", "--db", "agent-memory inspect --demo"]
    assert memory.db.location in site().text
    assert "checkpointer=memory.checkpointer" in site("/threads").text
    assert "store=memory.store" in site("/store").text
    assert site("/health").status == 200


def test_a_missing_or_erased_user_is_not_shown_as_an_empty_one(memory, site, alice):
    form = site("/user/memories/new", user="alice")
    memory.erase_user("alice")
    for page in (
        form.submit("Add", content="Too late"),
        *(site(f"/user/{tab}", user="oper") for tab in ("memories", "profile", "export", "erase")),
        site("/threads", user="alice"),
        site("/user/preview"),
    ):
        assert page.status == 404 and "search for it under Users" in page.text
        assert page.follow("Back to the users").texts(".row") == ["operator"]


def test_what_is_gone_says_where_to_look(site, alice):
    for path in (
        "/user/memory",
        "/user/conversation",
        "/user/turn",
        "/thread",
        "/store/item",
        "/x",
    ):
        page = site(path, user="alice", id="gone", ns="docs", key="gone")
        assert page.status == 404 and page.follow("Back to the user").status == 200


def test_a_damaged_thread_can_be_erased_from_its_page(memory, site, say):
    say("I live in Lyon, and this is long enough to be stored as a part. " * 5)
    memory.db.write(lambda tx: tx.execute("DELETE FROM checkpoint_parts").rowcount)

    page = site("/user/conversation", user="alice", id="monday").follow("Open its thread")
    assert page.texts("h1") == ["This thread cannot be read"] and "restore" in page.text
    assert "Has problems" in page.follow("Check the database").text
    assert page.follow("Erase conversation").texts(".dialog .quote") == ["monday alice"]
    assert "Erased." in page.follow("Erase conversation").submit("Erase for good").text
    assert "No threads yet" in site("/threads").text


def assert_down(site):
    for path in SCREENS:
        page = site(path)
        assert page.status == 503 and "Check that its server is running" in page.text, path
    return page


@pytest.mark.sqlite_only
def test_a_file_that_is_gone_is_named_only_to_those_signed_in(memory, db_url, site, linked):
    by_link = linked(memory)
    by_link("/health")
    Path(db_url).unlink()

    assert db_url in assert_down(by_link).text
    assert db_url not in assert_down(site).text  # Their key cannot be checked.


@pytest.mark.postgres_only
def test_the_pages_come_back_with_the_server(postgres_server, memory, linked):
    site = linked(memory)
    site("/health")
    postgres_server.stop()
    try:
        page = assert_down(site)
    finally:
        postgres_server.start()
    assert postgres_server.password not in page.response.text
    assert page.follow("Try again").status == 200


def test_a_plugin_that_fails_is_named_and_its_error_stays_out_of_the_log(
    open_memory, open_site, caplog
):
    class Faulty(MemoryPlugin):
        name = "faulty"

        @hookimpl
        def memory_export(self, user_id):
            raise KeyError("her diagnosis")

    page = open_site(open_memory(plugins=[Faulty]))("/user/export", user="operator")
    assert page.status >= 500 and "agent-memory doctor" in page.text
    assert "page_failed" in caplog.text and "diagnosis" not in caplog.text


@pytest.mark.parametrize(
    "path, params",
    [
        ("/", {"page": "0"}),
        ("/", {"page": "9" * 5000}),
        ("/threads", {"cursor": "nonsense"}),
        ("/thread", {}),
        ("/user/preview", {"user": "operator", "budget": "-1"}),
        ("/user/memories", {"user": "x" * 2000}),
        ("/store/item", {"ns": "\0"}),
    ],
)
def test_a_bad_address_is_explained(site, path, params):
    page = site(path, **params)
    assert page.status in (404, 422) and page.texts(".dialog h1")


@pytest.mark.parametrize("body", [b"key=%ff", b"a=1&" * 500, b"x" * (MAX_FORM_BYTES + 1)], ids=len)
def test_a_bad_form_is_refused(memory, linked, body):
    http = linked(memory).http
    page = Page(http, http.post("/sign-in", content=body, headers=SAME_SITE))
    assert page.status == 422 and "cannot be used" in page.text
