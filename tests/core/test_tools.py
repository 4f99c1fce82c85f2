import asyncio
import functools
from typing import Annotated, Literal

import anthropic
import pytest
from langchain_anthropic.chat_models import convert_to_anthropic_tool
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_google_genai._function_utils import convert_to_genai_function_declarations
from pydantic import BaseModel, Field
from structlog.testing import capture_logs

from agent_memory import InvalidInput, MemoryPlugin, hookimpl
from agent_memory.tools import Caller, Hints, Tool, tools_of

ADA = Caller("ada", "billing")


@Hints(read_only=True)
def greet(caller: "NotImported", word: Annotated[str, "What to say"], times: int = 1) -> str:  # noqa: F821
    """Greet the user."""
    return f"{word * times}, {caller.user_id} of {caller.agent}"


async def wait(caller):
    await asyncio.sleep(0.001)
    return caller.user_id


@functools.wraps(wait)
def decorated(caller):
    return wait(caller)


def offering(name, tools):
    return type(name, (MemoryPlugin,), {"name": name, "memory_tools": hookimpl(lambda _: tools())})


def test_the_function_describes_the_tool():
    tool = Tool(greet)
    schema = tool.arguments.model_json_schema()
    assert (tool.name, tool.description, tool.result) == ("greet", "Greet the user.", str)
    assert (list(schema["properties"]), schema["required"]) == (["word", "times"], ["word"])
    assert schema["properties"]["word"]["description"] == "What to say"
    assert tool.hints.read_only and not Tool(wait).hints.read_only


@pytest.mark.parametrize(
    ("function", "arguments", "result"),
    [
        (greet, {"word": "ho", "times": "2"}, "hoho, ada of billing"),
        (wait, {}, "ada"),
        (decorated, {}, "ada"),
    ],
)
def test_any_tool_runs_with_and_without_a_loop(function, arguments, result):
    tool = Tool(function)
    assert tool.call(ADA, arguments) == asyncio.run(tool.acall(ADA, arguments)) == result


@pytest.mark.parametrize(
    ("arguments", "name"),
    [({}, "word"), ({"word": "a", "times": "x"}, "times"), ({"word": "a", "caller": 1}, "caller")],
)
def test_a_bad_argument_is_named(arguments, name):
    with pytest.raises(InvalidInput, match=name):
        Tool(greet).call(ADA, arguments)


def test_a_tool_that_cannot_be_offered_costs_no_other(open_memory):
    def no_caller(): ...
    def chooses(caller, user_id: str): ...
    def 查找(caller): ...

    plugins = [
        offering("bad", lambda: [no_caller, chooses, 查找, lambda caller: 1, decorated]),
        offering("failing", lambda: 1 / 0),
        offering("good", lambda: [wait, greet]),
    ]
    memory = open_memory(plugins=plugins, enabled_plugins=[each.name for each in plugins])
    with capture_logs() as logs:
        assert [tool.name for tool in tools_of(memory)] == ["greet", "wait"]
    causes = ["Zero", "first parameter", "choose the user", "查找", "<lambda>", "Two plugins"]
    assert all(cause in log["error"] for cause, log in zip(causes, logs, strict=True))
    memory.plugins.disable("good")
    assert [tool.name for tool in tools_of(memory)] == ["wait"]


def test_a_wrapper_takes_tools_away_and_adds_its_own(open_memory):
    class Curator(MemoryPlugin):
        name = "curator"

        @hookimpl(wrapper=True)
        def memory_tools(self):
            kept = [[tool for tool in tools if tool is not wait] for tools in (yield)]
            return [*kept, [greet]]

    plugins = [offering("one", lambda: [wait]), offering("two", list), Curator]
    memory = open_memory(plugins=plugins, enabled_plugins=[each.name for each in plugins])
    with capture_logs() as logs:
        assert [tool.name for tool in tools_of(memory)] == ["greet"]
    assert logs == []


@pytest.mark.parametrize("nothing", [None, "null", "None"])
def test_no_value_for_an_optional_argument_means_its_default(nothing):
    assert Tool(greet).call(ADA, {"word": "None", "times": nothing}) == "None, ada of billing"


def test_a_caller_who_may_not_write_runs_only_tools_that_read():
    reader = Caller("ada", may_write=False)
    assert Tool(greet).call(reader, {"word": "hi"}) == "hi, ada of None"
    with pytest.raises(InvalidInput, match="read-only"):
        Tool(wait).call(reader, {})


class Place(BaseModel):
    name: str = Field(max_length=20)
    kind: Literal["city"] = "city"


def plan(
    caller,
    stops: Annotated[list[Place], Field(min_length=2)],
    hours: tuple[int, int],
    days: Annotated[int, Field(ge=1, le=9), "How long."] = 3,
    budget: Annotated[float | None, Field(gt=0, description="In euros.")] = None,
):
    """Plan a trip."""


def test_the_schema_gives_limits_in_words_and_lets_optional_arguments_be_null():
    schema = Tool(plan).schema
    assert schema["required"] == ["stops", "hours"]
    assert schema["properties"]["days"] == {
        "anyOf": [{"type": "integer"}, {"type": "null"}],
        "description": "How long. At least 1. At most 9. The default is 3.",
    }
    assert schema["properties"]["budget"]["description"] == "In euros. More than 0."


class Tree(BaseModel):
    children: "list[Tree]"


def test_a_recursive_argument_has_a_finite_schema():
    def prune(caller, tree: Tree): ...

    children = Tool(prune).schema["properties"]["tree"]["properties"]["children"]
    assert children["items"]["type"] == "object"


def test_providers_clients_take_every_schema_as_it_is(memory, caplog):
    for tool in (Tool(plan), Tool(wait), *tools_of(memory)):
        given = StructuredTool(name=tool.name, description="A tool.", args_schema=tool.schema)
        convert_to_genai_function_declarations([given])
        strict = convert_to_openai_tool(given, strict=True)["function"]["parameters"]
        assert strict["additionalProperties"] is False
        assert strict["required"] == list(strict["properties"])
        if tool.name != "plan":  # The client also drops the type beside an enum.
            sent = convert_to_anthropic_tool(given, strict=True)["input_schema"]
            assert anthropic.transform_schema(sent) == sent
    assert not caplog.records
