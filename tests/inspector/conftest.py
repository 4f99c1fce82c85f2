import shutil
from contextlib import ExitStack
from functools import cache

import pytest
from starlette.testclient import TestClient

from agent_memory.http import ApiKeys, create_app
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.inspector.pages import Site
from tests.support.agents import agent_for, config

# Chromium would draw an address bar that nobody sees, and make a new frame for each page. This
# list replaces Playwright's, so it also names the features that would use the network.
_FEATURES_OFF = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,RenderDocument,PaintHolding,"
    "AimEnabled,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch"
)


@pytest.fixture
def stranger():
    """The pages of a memory or an app, as under `serve`, for someone who has not signed in."""
    with ExitStack() as stack:

        def open_(memory, app=None, root="/inspector", origin="http://127.0.0.1:8000"):
            http = stack.enter_context(TestClient(app or create_app(memory), origin))
            return Site(http, root)

        yield open_


@pytest.fixture
def open_site(stranger):
    def open_(memory):
        site = stranger(memory)
        page = site().submit("Sign in", key=ApiKeys(memory).create("operator", admin=True))
        assert page.status == 200
        return site

    return open_


@pytest.fixture
def site(open_site, memory):
    return open_site(memory)


@pytest.fixture
def say(memory):
    def say_(*messages, thread="monday", user="alice"):
        model = ScriptedModel()
        agent = agent_for(memory, model, options={"checkpointer": memory.checkpointer})
        for message in messages:
            agent.invoke({"messages": message}, config(thread, user))
        return model

    return say_


@pytest.fixture
def alice(memory):
    alice = UserMemory(memory, "alice")
    alice.update_profile(name="Alice Liddell")
    return alice


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "These tests need Chromium on PATH. Run: apt-get install chromium"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", f"--disable-features={_FEATURES_OFF}"]
        )


@pytest.fixture(scope="module")
def window(browser):
    """A page for each set of options. Opening one takes as long as loading several screens."""

    @cache
    def with_(**options):
        page = browser.new_context(**options).new_page()
        page.errors = []
        page.on("console", lambda m: m.type in ("error", "warning") and page.errors.append(m.text))
        page.on("pageerror", lambda error: page.errors.append(error.message))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or page.errors.append(r.url))
        return page

    return with_


@pytest.fixture
def open_page(window, url):
    """`page.errors` gathers what went wrong, and a test takes out what it has caused."""
    pages = []

    def open_(url=url, width=1280, **options):
        pages.append(page := window(**{"locale": "en-US"} | options))
        page.errors.clear()
        page.origin = url.partition("/?")[0]
        page.context.clear_cookies()
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(url)
        return page

    yield open_
    for page in pages:
        assert page.errors == []


@pytest.fixture
def page(open_page):
    return open_page()
