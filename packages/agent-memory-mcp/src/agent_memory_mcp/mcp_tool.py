"""A plugin's tool as MCP describes it, and its result as MCP carries it."""

import json
from typing import Any

from mcp import types
from pydantic import PydanticUserError, TypeAdapter

from agent_memory.tools import Tool


class McpTool:
    """One tool, with its entry in the list of tools."""

    def __init__(self, tool: Tool) -> None:
        self.tool = tool
        self._adapter, schema = _described(tool.result)
        # Before the protocol of 2026-07-28, structured output must be an object.
        self._wrapped = schema.get("type") != "object"
        hints = tool.hints
        self.listing = types.Tool(
            name=tool.name,
            description=tool.description,
            input_schema=_without(tool.arguments.model_json_schema(), "title", "description"),
            output_schema=_under_result(schema) if self._wrapped else schema,
            annotations=types.ToolAnnotations(
                read_only_hint=hints.read_only,
                destructive_hint=hints.destructive and not hints.read_only,
                idempotent_hint=hints.idempotent or hints.read_only,
                open_world_hint=False,
            ),
        )

    def result(self, value: object) -> types.CallToolResult:
        """As structured output, and again as text for clients that read only that."""
        plain = self._adapter.dump_python(
            value, mode="json", by_alias=True, warnings=False, fallback=str
        )
        structured = {"result": plain} if self._wrapped else plain
        text = plain if isinstance(plain, str) else json.dumps(structured, ensure_ascii=False)
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=structured
        )


def _described(kind: Any) -> tuple[TypeAdapter[Any], dict[str, Any]]:
    try:
        adapter = TypeAdapter(kind)
        return adapter, adapter.json_schema(mode="serialization")
    except PydanticUserError:  # A class that pydantic does not know. Its `str` is sent.
        return TypeAdapter(Any), {}


def _under_result(schema: dict[str, Any]) -> dict[str, Any]:
    # References are resolved from the root.
    root = {"$defs": schema["$defs"]} if "$defs" in schema else {}
    properties = {"result": _without(schema, "$defs")}
    return {**root, "type": "object", "properties": properties, "required": ["result"]}


def _without(schema: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in schema.items() if name not in names}
