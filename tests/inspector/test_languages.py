import ast
import re
from pathlib import Path

import pytest
from jinja2.nodes import Call, Const

import agent_memory_inspector
from agent_memory_inspector.language import catalog
from agent_memory_inspector.rendering import templates
from tests.inspector.pages import SAME_SITE, Page

PACKAGE = Path(agent_memory_inspector.__file__).parent


def phrases():
    for file in PACKAGE.glob("templates/*.html"):
        for call in templates("en").parse(file.read_text(encoding="utf-8")).find_all(Call):
            place = {"_": 0, "n_": 1}.get(getattr(call.node, "name", None))
            if place is not None and isinstance(call.args[place], Const):
                yield call.args[place].value
    for file in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "N_":
                yield node.args[0].value


def test_the_catalog_has_every_phrase_and_no_stale_one():
    source = (PACKAGE / "locales/zh.toml").read_text(encoding="utf-8")
    others = source.partition("# What the core and the plugins call things")[2]
    assert {text for text in catalog("zh") if f'"{text}" =' not in others} == set(phrases())


def test_a_translation_keeps_the_placeholders_and_the_code():
    kept = re.compile(r"\{\w+\}|`[^`]+`")
    for english, chinese in catalog("zh").items():
        assert sorted(kept.findall(english)) == sorted(kept.findall(chinese))


@pytest.mark.parametrize(
    "accepted, heading", [("zh-TW,en;q=0.5", "用户"), ("fr, en;q=0.9, zh", "Users"), ("*", "Users")]
)
def test_the_browsers_language_is_used(site, accepted, heading):
    site.http.headers["Accept-Language"] = accepted
    assert site().texts("h1") == [heading]


def test_a_chosen_language_and_theme_stay(site):
    choice = {"language": "zh", "theme": "dark", "back": "/inspector/health"}
    page = Page(site.http, site.http.post("/inspector/appearance", data=choice, headers=SAME_SITE))
    assert page.texts("h1") == ["运行状况"]
    assert site().html.html.attrs == {"lang": "zh-CN", "data-theme": "dark"}
