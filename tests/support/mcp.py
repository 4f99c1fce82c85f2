"""The official MCP client, on each transport."""

import os
import sys
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

VERSIONS = {"auto": "2026-07-28", "legacy": "2025-11-25"}
"""The protocol version that each mode of the client arrives at."""

TOOLS = ["context", "correct", "forget", "recall", "remember"]


@asynccontextmanager
async def over_http(url, key, app=None, **options):
    transport = app and httpx2.ASGITransport(app)
    async with (
        httpx2.AsyncClient(
            transport=transport,
            headers={"Authorization": f"Bearer {key}"},
            timeout=100,
            trust_env=False,
        ) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


def over_stdio(db_url, *arguments, **options):
    command = ["-m", "agent_memory", "--db", db_url, "mcp", *arguments]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    return Client(server, **options)


async def answer(client, tool, **arguments):
    """A call's structured result, which the client has checked against the tool's schema."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


async def use_every_tool(client, mode):
    """One memory from its arrival to its end, for a user who has no other about a cellar."""
    assert client.protocol_version == VERSIONS[mode]
    assert all(f"`{name}`" in client.instructions for name in TOOLS)
    tools = (await client.list_tools()).tools
    assert [tool.name for tool in tools] == TOOLS
    assert all(tool.description and tool.output_schema["type"] == "object" for tool in tools)

    await answer(client, "remember", content="The cellar is number 14 (地窖)")
    [found] = (await answer(client, "recall", query="cellar"))["result"]
    await answer(client, "correct", memory_id=found["id"], content="The cellar is number 41")
    context = (await answer(client, "context", message="Which cellar is mine?"))["result"]
    assert "number 41" in context and "number 14" not in context
    [resource] = (await client.list_resources()).resources
    assert "number 41" in (await client.read_resource(resource.uri)).contents[0].text
    await answer(client, "forget", memory_id=found["id"])
    assert (await answer(client, "recall", query="cellar"))["result"] == []
