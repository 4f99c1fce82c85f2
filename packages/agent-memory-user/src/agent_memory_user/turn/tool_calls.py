"""The plugins' tools, as a provider's API takes them and as its model calls them."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic_core import to_json

from agent_memory import AgentMemory, InvalidInput
from agent_memory.json_input import parse_json
from agent_memory.tools import Caller, Tool, tools_of

from ..tools import ProposingTools

Form = Literal["openai", "responses", "anthropic"]


def offered(memory: AgentMemory, *, propose: bool) -> dict[str, Tool]:
    tools = {tool.name: tool for tool in tools_of(memory)}
    if propose and "remember" in tools:
        tools["remember"] = Tool(ProposingTools(memory.user_memory).remember)
    return tools


def described(tool: Tool, form: Form) -> dict[str, Any]:
    named = {"name": tool.name, "description": tool.description}
    if form == "anthropic":
        return named | {"input_schema": tool.schema}
    if form == "responses":
        return {"type": "function", **named, "parameters": tool.schema, "strict": False}
    if form == "openai":
        return {"type": "function", "function": named | {"parameters": tool.schema}}
    raise InvalidInput('form must be "openai", "responses" or "anthropic".')


async def run(tool: Tool, caller: Caller, arguments: Mapping[str, Any] | str) -> str:
    """Its result as text. OpenAI's models give their arguments as JSON."""
    given = (
        parse_json(arguments or "{}", "The arguments") if isinstance(arguments, str) else arguments
    )
    if not isinstance(given, Mapping):
        raise InvalidInput("The arguments must be a JSON object.")
    result = await tool.acall(caller, given)
    return result if isinstance(result, str) else to_json(result, fallback=str).decode()
