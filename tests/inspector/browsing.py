"""Using the pages in a browser."""

import json
import re
from functools import partial
from pathlib import Path


def click(page, *names):
    """Each is a link or a button, and leads to another page."""
    for name in names:
        named = partial(page.get_by_role, name=re.compile(f"^{re.escape(name)}"))
        with page.expect_navigation():
            named("link").or_(named("button")).last.click()


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return json.loads(Path(started.value.path()).read_bytes())


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    with page.expect_navigation():
        page.keyboard.press("Enter")


def misfits(page):
    """What is wider than the window, and the controls that have no name."""
    return page.evaluate(
        """() => [
            ...[...document.querySelectorAll("main :not(svg *)")]
                .filter(e => e.getBoundingClientRect().right > innerWidth),
            ...[...document.querySelectorAll("a, button, select, textarea, input")]
                .filter(e => e.type != "hidden" && !e.ariaLabel && !e.labels?.length)
                .filter(e => !e.matches("a, button") || !e.textContent.trim()),
        ].map(e => e.outerHTML)"""
    )
