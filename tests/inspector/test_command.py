"""`agent-memory inspect`, in a process of its own."""

import socket
import sys
from pathlib import Path

import httpx

from tests.inspector.pages import Site
from tests.support.inspector import inspecting, signed_in
from tests.support.programs import wait_until


def test_it_prints_the_url_and_gives_the_browser_one_that_works_once(db_url, alice, monkeypatch):
    note = "import sys, pathlib; pathlib.Path('opened').write_text(sys.argv[1])"
    monkeypatch.setenv("BROWSER", f'{sys.executable} -c "{note}" %s')
    monkeypatch.setenv("AGENT_MEMORY_ENABLED_PLUGINS", "user_memory")

    with inspecting("--db", db_url, "inspect") as url, signed_in(url) as http:
        site = Site(http)
        assert url.startswith("http://127.0.0.1:") and site().texts(".row") == ["Alice Liddell"]
        assert httpx.get(site.http.base_url, trust_env=False).status_code == 401
        wait_until(lambda: Path("opened").exists() and Path("opened").read_text())
        opened = Path("opened").read_text()
        assert [httpx.get(opened, trust_env=False).status_code for _ in range(2)] == [303, 401]


def test_the_demo_fills_every_screen_and_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with inspecting("inspect", "--demo", "--no-browser") as url, signed_in(url) as http:
        site = Site(http)
        assert "I live in Oslo" in site().follow("Alice").texts(".row")
        assert "Waiting for an answer" in site("/threads").follow("cabin").text
        assert site("/store").texts(".folders a") == ["policies", "users"]
    assert list(tmp_path.iterdir()) == []


def test_a_port_in_use_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("inspect", "--port", taken.getsockname()[1], check=False)
    assert (done.returncode, done.stdout) == (1, "") and "Choose another" in done.stderr
