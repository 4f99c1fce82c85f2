"""Every screen and action in Chromium, against the real command. No test may log an error."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from agent_memory import AgentMemory
from agent_memory.http import ApiKeys
from agent_memory_inspector.demo import populate
from agent_memory_inspector.paging import PAGE_SIZE
from agent_memory_user import UserMemory
from tests.inspector.browsing import click, download, misfits, search
from tests.inspector.pages import Site
from tests.support.inspector import inspecting, signed_in
from tests.support.servers import shared_db_url

pytestmark = pytest.mark.browser

SCRIPT = "<img src=x onerror=\"console.error('ran')\"><script>console.error('ran')</script>"


@pytest.fixture(scope="module")
def location(request, tmp_path_factory):
    return shared_db_url(request, tmp_path_factory.mktemp("inspector"))


@pytest.fixture(scope="module")
def memory(location):
    """The demo's data, which no test changes. Each that changes something has a user of its own."""
    with AgentMemory(location) as memory:
        populate(memory)
        wide = UserMemory(memory, "w" * 200)
        wide.update_profile(SCRIPT)
        wide.remember("m" * 400, "c" * 100)
        wide.add_turn("s" * 200, "user", SCRIPT + "x" * 2000)
        yield memory


@pytest.fixture(scope="module")
def url(memory, location):
    with inspecting("--db", location, "inspect", "--no-browser") as url:
        yield url


@pytest.fixture(scope="module")
def screens(url):
    """The first URL of each screen, and those that show the longest texts."""
    with signed_in(url) as http:
        site = Site(http)
        answers = site.crawl()
    pages = {at: a.url.path for at, a in answers.items() if "html" in a.headers["content-type"]}
    first = {path: at for at, path in sorted(pages.items(), reverse=True)}
    more = "/thread?id=demo-alice-cabin", "/user/preview?user=demo-alice&message=hiking", "/sign-in"
    return [*first.values(), *(at for at in pages if "www" in at), *more]


@pytest.mark.parametrize(
    "width, scheme, locale", [(1280, "light", "en-US"), (340, "dark", "zh-CN")], ids=str
)
def test_every_screen_fits_and_names_its_controls(open_page, screens, width, scheme, locale):
    page = open_page(width=width, color_scheme=scheme, locale=locale)
    assert len(screens) > 20
    for screen in screens:
        page.goto(page.origin + screen)
        language = page.locator("html").get_attribute("lang")
        assert (misfits(page), language[:2]) == ([], locale[:2]), screen


def test_a_wrong_belief_is_traced_to_its_message_and_its_prompts(page):
    search(page, "alice")
    click(page, "Alice")
    page.get_by_label("Include ended").check()
    page.get_by_label("Category").select_option("fact")
    search(page, "live")
    expect(page.locator(".row")).to_have_count(2)
    click(page, "I live in Oslo")
    expect(page.locator(".timeline .text")).to_have_text(["I live in Oslo", "I live in Lyon"])
    click(page, "Good news: I moved to Oslo.")
    expect(page.locator(":target .learned")).to_contain_text("I live in Oslo")

    click(page, "Conversations")
    search(page, "hotel")
    click(page, "find me a hotel")
    expect(page.locator(":target .prompt").first).to_contain_text("I live in Oslo")
    click(page, "Preview")
    page.get_by_label("If this user said").fill("Where can I go hiking?")
    click(page, "Preview")
    expect(page.get_by_role("row", name="I love hiking").first).to_contain_text(
        re.compile(r"\d\.\d\d")
    )


def test_a_memory_is_added_corrected_and_forgotten(page, memory):
    carol = UserMemory(memory, "carol")
    carol.update_profile()
    click(page, "Users", "carol", "Add a memory")
    page.get_by_label("Content").fill(f"{SCRIPT}\n对花生过敏")
    page.get_by_label("Expires").fill("2999-01-02T03:04")
    click(page, "Add")
    (added,) = carol.list_memories()
    assert (added.content, added.expires_at.year) == (f"{SCRIPT}\n对花生过敏", 2999)

    click(page, "<img")
    page.get_by_label("Importance").fill("0.9")
    click(page, "Save")
    assert [entry.importance for entry in carol.versions(added.id)] == [0.9]
    page.get_by_label("Content").fill("对核桃过敏")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    click(page, "Forget", "Cancel")
    assert carol.get(added.id).content == "对核桃过敏"
    click(page, "Forget", "Forget for good")
    assert carol.list_memories() == []


def test_a_user_is_edited_exported_and_erased(page, memory):
    dave = UserMemory(memory, "dave")
    dave.add_conversation("long", [{"role": "user", "content": "Hi"}] * PAGE_SIZE)
    dave.add_turn("long", "user", "x" * 2000 + " The end.")
    click(page, "Users", "dave", "Profile")
    page.get_by_label("Name").fill("David")
    page.get_by_label("Time zone").fill("Europe/Oslo")
    click(page, "Save")
    assert (dave.get_profile().name, dave.load_preferences().timezone) == ("David", "Europe/Oslo")
    assert download(page, "Export")["user_id"] == "dave"

    click(page, "Conversations", "long", "Later")
    page.get_by_text("Show all").click()
    expect(page.get_by_text("The end.")).to_be_visible()
    click(page, "Earlier", "Erase conversation", "Erase for good")
    assert dave.sessions() == []
    click(page, "Erase user")
    page.get_by_role("button", name="Erase for good").click()
    assert memory.list_users("dave") == ["dave"]
    page.get_by_label("I understand").check()
    click(page, "Erase for good")
    assert memory.list_users("dave") == []


def test_threads_the_store_and_health(page):
    click(page, "Threads")
    search(page, "cabin")
    click(page, "demo-alice-cabin")
    expect(page.locator(".stopped")).to_contain_text("Book the cabin?")
    assert len(download(page, "Download")["messages"]) == 2
    click(page, "Step 0")
    expect(page.locator(".bubble")).to_have_count(1)
    click(page, "Show the latest", "Store", "users", "demo-bob")
    search(page, "咖啡")
    click(page, "1042")
    assert download(page, "Download")["status"] == "已发货"
    click(page, "Health", "Check again")
    widths = [bar.bounding_box()["width"] for bar in page.locator(".chart rect").all()]
    assert widths == sorted(widths, reverse=True) and widths[0] > widths[-1] > 0


def test_the_theme_the_language_and_local_times(open_page, memory):
    UserMemory(memory, "erin").add_turn("old", "user", "Hi", at="2025-03-05T20:30Z")
    page = open_page(timezone_id="Asia/Shanghai", color_scheme="dark")
    side = page.get_by_role("banner")
    expect(side).not_to_have_css("background-color", "rgb(255, 255, 255)")
    click(page, "Light", "中文")
    expect(side).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.get_by_role("row", name="erin")).to_contain_text("2025年3月6日 04:30")
    click(page, "深色", "English", "Follow the system")
    expect(side).not_to_have_css("background-color", "rgb(255, 255, 255)")


def test_the_keyboard_is_enough(page):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab")
    expect(page.get_by_role("link", name="Skip to the content")).to_be_in_viewport()
    press("Enter", "Tab")
    expect(page.get_by_role("searchbox")).to_be_focused()
    with page.expect_navigation():
        press(*"bob", "Enter")
    with page.expect_navigation():
        press("/", "Tab", "Tab", "Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("demo-bob")


def test_signing_out_and_in_with_a_key(page, memory):
    click(page, "Sign out")
    page.get_by_label("Admin's key").fill(ApiKeys(memory).create("operator", admin=True))
    click(page, "Sign in", "Alice")
    expect(page.get_by_role("heading", level=1)).to_have_text("Alice")


def test_a_page_on_another_port_cannot_send_a_form(page, memory, tmp_path):
    UserMemory(memory, "frank").update_profile()
    action = f"{page.origin}/user/erase?user=frank"
    form = f'<form method=post action="{action}"><button name=confirm value=yes>Win</button></form>'
    (tmp_path / "index.html").write_text(f'<link rel=icon href="data:,">{form}')
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()

    click(page, "Win")
    expect(page.get_by_role("heading")).to_have_text("This request came from another site")
    assert memory.list_users("frank") == ["frank"] and "403" in page.errors.pop()
