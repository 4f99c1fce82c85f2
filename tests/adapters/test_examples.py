"""The examples with no LangChain run against a server that speaks the providers' APIs."""

import os
import runpy
import shutil
import subprocess
import sys

import agents
import pytest

from tests.support.programs import ROOT
from tests.support.servers import serving

EXAMPLES = ROOT / "examples" / "without_langchain"

pytestmark = pytest.mark.sqlite_only
agents.set_tracing_disabled(True)


@pytest.mark.parametrize("file", sorted(EXAMPLES.glob("*.py")), ids=lambda file: file.stem)
def test_the_second_conversation_knows_the_first(server, capsys, file):
    server.replies = ["Noted.", ("recall", {"query": "allergic"}), "Soup."]
    runpy.run_path(str(file), run_name="__main__")
    assert capsys.readouterr().out.split() == ["Noted.", "Soup."]
    _, asked, answered = (str(request).count("peanuts") for request in server.requests)
    assert 0 < asked < answered


@pytest.mark.skipif(not shutil.which("node"), reason="Node.js is not installed.")
def test_javascript_over_http(server, cli, db_url, tmp_path, alice):
    key = cli("keys", "create", "alice").stdout.strip()
    server.replies = ["Noted.", "Soup."]
    command = sys.executable, "-m", "agent_memory", "--db", db_url, "serve"
    with serving(command, tmp_path, "/health") as ours:
        env = os.environ | {"MEMORY_URL": ours.url, "MEMORY_KEY": key}
        output = subprocess.check_output(["node", EXAMPLES / "over_http.mjs"], env=env, text=True)
    assert output.split() == ["Noted.", "Soup."]
    assert "peanuts" in str(server.requests[1])
    assert [turn.text for turn in alice.session_history("friday")] == [
        "What shall I cook?",
        "Soup.",
    ]
