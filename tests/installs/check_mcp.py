"""Real work for the installed MCP server."""

import sys
from importlib import resources

import pytest

from tests.support.mcp import VERSIONS, over_stdio, use_every_tool


def test_the_package_is_the_installed_one_and_is_typed():
    package = resources.files("agent_memory_mcp")
    assert package.is_relative_to(sys.prefix) and (package / "py.typed").is_file()


@pytest.mark.parametrize("mode", VERSIONS)
async def test_the_official_client_uses_every_tool(db_url, mode):
    async with over_stdio(db_url, "--user", "alice", mode=mode) as client:
        await use_every_tool(client, mode)
