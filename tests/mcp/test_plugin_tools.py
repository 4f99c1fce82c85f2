"""A stranger's tools, on a database with no user memory."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated

import pytest
from mcp import MCPError
from mcp.types import INVALID_PARAMS
from pydantic import Field

from agent_memory import InvalidInput, MemoryPlugin, StorageError, hookimpl
from agent_memory.tools import Hints
from tests.support.mcp import VERSIONS, answer, refusal


@dataclass
class Note:
    text: str
    day: date


class Opaque:
    def __str__(self):
        return "opaque"


@Hints(read_only=True)
def notes(caller, count: Annotated[int, Field(le=3, description="How many.")] = 1) -> list[Note]:
    """List the notes."""
    return [Note(f"{caller.user_id} {caller.agent}", date(2024, 3, 5))] * count


async def latest(caller) -> Note:
    return Note("牛奶", date(2024, 3, 5))


def untyped(caller):
    return {"a": [1]}


def opaque(caller) -> Opaque:
    return Opaque()


def nothing(caller) -> None:
    pass


def fail(caller, how: str):
    kinds = {"input": InvalidInput, "storage": StorageError, "bug": KeyError}
    raise kinds[how](f"Cause: {how}")


class Notes(MemoryPlugin):
    name = "notes"

    @hookimpl
    def memory_tools(self):
        return [notes, latest, untyped, opaque, nothing, fail]


@pytest.fixture
def memory(open_memory):
    return open_memory(plugins=[Notes], enabled_plugins=["notes", "mcp"])


@pytest.mark.parametrize("mode", VERSIONS)
async def test_any_kind_of_result_arrives_as_an_object_that_fits_its_schema(connect, mode):
    async with connect(query="?agent=chef", mode=mode) as client:
        expected = {
            "notes": {"result": [{"text": "alice chef", "day": "2024-03-05"}]},
            "latest": {"text": "牛奶", "day": "2024-03-05"},
            "untyped": {"result": {"a": [1]}},
            "opaque": {"result": "opaque"},
            "nothing": {"result": None},
        }
        assert {name: await answer(client, name) for name in expected} == expected
        assert "牛奶" in (await client.call_tool("latest")).content[0].text


async def test_a_tool_is_described_by_its_function_and_taken_to_destroy_unless_it_says(connect):
    async with connect() as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert (await client.list_resources()).resources == []
    assert list(tools) == ["context", "fail", "latest", "notes", "nothing", "opaque", "untyped"]
    assert tools["notes"].description == "List the notes."
    assert list(tools["notes"].input_schema["properties"]) == ["count"]
    assert tools["notes"].input_schema["properties"]["count"]["description"] == "How many."
    hints = [tools[name].annotations for name in ("notes", "fail")]
    assert [(h.read_only_hint, h.destructive_hint) for h in hints] == [(True, False), (False, True)]


async def test_the_model_reads_its_own_mistakes_and_nothing_of_the_server(connect, caplog):
    async with connect() as client:
        assert await refusal(client, "fail", how="input") == "Cause: input"
        assert "count" in await refusal(client, "notes", count=4)
        for how in ("storage", "bug"):
            assert "Cause" not in await refusal(client, "fail", how=how)
        assert await answer(client, "notes")
    assert "Cause: storage" in caplog.text
    assert "KeyError" in caplog.text and "Cause: bug" not in caplog.text


async def test_the_tools_follow_the_plugins_that_are_enabled(connect, memory):
    async with connect() as client:
        assert await answer(client, "notes")
        memory.plugins.disable("notes")
        with pytest.raises(MCPError, match="no such tool") as refused:
            await client.call_tool("notes", {})
        assert refused.value.code == INVALID_PARAMS
        assert [tool.name for tool in (await client.list_tools()).tools] == ["context"]
