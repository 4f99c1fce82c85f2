"""The installed inspector: its templates, files and languages are in the wheel."""

import re

import pytest

from tests.support.inspector import inspecting, signed_in


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path, memory):
    if request.param == "sqlite":
        return str(tmp_path / "inspected.db")
    if not memory.plugins.get("postgres"):
        pytest.skip("The plugin for PostgreSQL is not installed.")
    return request.getfixturevalue("postgres_server").new_database()


def test_every_link_works_and_a_user_can_be_erased(open_memory, location):
    memory = open_memory(location)
    if whole := hasattr(memory, "user_memory") and hasattr(memory, "checkpointer"):
        from agent_memory_inspector.demo import populate

        populate(memory)
    memory.db.write(lambda tx: None, user_id="demo-alice")

    with inspecting("--db", location, "inspect", "--no-browser") as url, signed_in(url) as http:
        http.headers.update({"Accept-Language": "zh-CN", "Sec-Fetch-Site": "same-origin"})
        waiting, pages = ["/"], {}
        while waiting:
            if (link := waiting.pop().replace("&amp;", "&")) not in pages:
                pages[link] = text = http.get(link).raise_for_status().text
                if "checkpoint=" not in link:
                    waiting += re.findall(r'(?:href|src)="(/[^"]*)"', text)
        assert "运行状况" in pages["/health"]
        assert sum(link.startswith("/static/") for link in pages) == 3
        assert whole == any("I live in Oslo" in text for text in pages.values())
        http.post("/user/erase?user=demo-alice", data={"confirm": "yes"}).raise_for_status()
    assert memory.list_users("demo-alice") == []
