"""Real work for the installed `api` extra."""

import sys

import httpx

from tests.support.servers import serving


def test_the_server_keeps_a_memory_for_the_holder_of_a_key(cli, db_url, tmp_path):
    headers = {"Authorization": f"Bearer {cli('keys', 'create', 'alice').stdout.strip()}"}
    command = [sys.executable, "-m", "agent_memory", "--db", db_url, "serve"]
    with (
        serving(command, tmp_path, "/openapi.json") as server,
        httpx.Client(base_url=server.url, headers=headers, trust_env=False) as client,
    ):
        (prefix,) = {
            path.removesuffix("/{user_id}/memory")
            for path in client.get("/openapi.json").json()["paths"]
            if path.endswith("/{user_id}/memory")
        }
        client.post(f"{prefix}/alice/memory", json={"content": "喜欢咖啡"}).raise_for_status()
        found = client.get(f"{prefix}/alice/memory/search", params={"query": "咖啡"})
        assert [entry["content"] for entry in found.json()["results"]] == ["喜欢咖啡"]
        assert client.get(f"{prefix}/bob/memory").status_code == 403
        assert client.post(f"{prefix}/alice/memory", json={"content": 1}).status_code == 422
