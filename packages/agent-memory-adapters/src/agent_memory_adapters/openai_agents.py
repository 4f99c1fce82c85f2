"""User memory for the OpenAI Agents SDK."""

import inspect
from collections.abc import AsyncIterator
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Unpack

from agents import Agent, FunctionTool, RunConfig, Runner, RunResult, RunResultStreaming, UserError
from agents.result import RunResultBase
from agents.run_config import CallModelData, CallModelInputFilter, ModelInputData
from agents.stream_events import StreamEvent
from agents.tool_context import ToolContext

from agent_memory_user import UserMemory

from .options import Options, check, proposed_to
from .output import as_text

_KEPT_BY_THE_PROVIDER = ("previous_response_id", "auto_previous_response_id", "conversation_id")


class MemoryRunner:
    """Takes the place of `Runner`, for one user's session. The methods take what `Runner`'s do."""

    def __init__(
        self,
        user: UserMemory,
        session_id: str,
        *,
        tools: bool = True,
        propose: bool = False,
        **options: Unpack[Options],
    ) -> None:
        check(user, UserMemory, options)
        self.user, self.session_id, self.tools, self.options = user, session_id, tools, options
        self.propose_to = proposed_to(options, propose)

    async def run(self, starting_agent: Agent[Any], input: Any, **given: Any) -> RunResult:
        result = await Runner.run(input=input, **self._with_memory(starting_agent, given))
        if reply := _reply(result):
            await self.user.arecord_reply(self.session_id, reply)
        return result

    def run_sync(self, starting_agent: Agent[Any], input: Any, **given: Any) -> RunResult:
        result = Runner.run_sync(input=input, **self._with_memory(starting_agent, given))
        if reply := _reply(result):
            self.user.record_reply(self.session_id, reply)
        return result

    def run_streamed(
        self, starting_agent: Agent[Any], input: Any, **given: Any
    ) -> RunResultStreaming:
        result = Runner.run_streamed(input=input, **self._with_memory(starting_agent, given))
        events = result.stream_events

        # The SDK's own hook for the end of a run comes before a guardrail can refuse the reply.
        async def then_record() -> AsyncIterator[StreamEvent]:
            async with aclosing(events()) as stream:  # type: ignore[type-var]
                async for event in stream:
                    yield event
            if reply := _reply(result):
                await self.user.arecord_reply(self.session_id, reply)

        result.stream_events = then_record  # type: ignore[method-assign]
        return result

    def _with_memory(self, agent: Agent[Any], given: dict[str, Any]) -> dict[str, Any]:
        config = given.get("run_config") or {}
        config = config if isinstance(config, RunConfig) else RunConfig(**config)
        agent = self._with_tools(agent) if self.tools else agent
        provider_keeps_it = any(map(given.get, _KEPT_BY_THE_PROVIDER))
        prepare = _Prepare(self, agent, config.call_model_input_filter, provider_keeps_it)
        config = replace(config, call_model_input_filter=prepare)
        return given | {"starting_agent": agent, "run_config": config}

    def _with_tools(self, agent: Agent[Any]) -> Agent[Any]:
        schemas = self.user.tool_schemas("responses", propose=bool(self.propose_to))
        has = {tool.name for tool in agent.tools}
        tools = [_tool(each) for each in schemas if each["name"] not in has]
        return agent.clone(tools=[*agent.tools, *tools]) if tools else agent


class _Prepare:
    """The input filter of one run. It follows the application's own."""

    def __init__(
        self,
        runner: MemoryRunner,
        agent: Agent[Any],
        earlier: CallModelInputFilter | None,
        provider_keeps_it: bool,
    ) -> None:
        self.runner, self._agent, self._earlier = runner, agent, earlier
        self._provider_keeps_it = provider_keeps_it
        self._asked: list[Any] | None = None

    async def __call__(self, call: CallModelData[Any]) -> ModelInputData:
        filtered = self._earlier(call) if self._earlier else call.model_data
        data = await filtered if inspect.isawaitable(filtered) else filtered
        asked = [item for item in data.input if item.get("role") == "user"][-1:]
        self._asked = asked if self._asked is None else self._asked
        # An agent that is a tool inherits this filter, but a model wrote its task.
        is_a_tool = call.agent is not self._agent and asked != self._asked
        if is_a_tool or not asked:
            return data
        runner = self.runner
        sent = await runner.user.aprepare(runner.session_id, data.input, **runner.options)
        if not self._provider_keeps_it:
            return replace(data, input=sent)
        # The SDK marks the very objects that it sent. After a copy, it would send the original too.
        for item, changed in zip(data.input, sent, strict=True):
            item.update(changed)
        return data


def _tool(schema: dict[str, Any]) -> FunctionTool:
    described = schema["name"], schema["description"], schema["parameters"]
    return FunctionTool(*described, on_invoke_tool=_call, strict_json_schema=False)


async def _call(context: ToolContext[Any], arguments: str) -> str:
    """The user comes from the run, since `result.last_agent` may go on to serve another."""
    prepare = context.run_config and context.run_config.call_model_input_filter
    if not isinstance(prepare, _Prepare):
        raise UserError("This agent has memory's tools, so it must be run by a MemoryRunner.")
    runner = prepare.runner
    return await runner.user.acall_tool(
        context.tool_name, arguments, session_id=runner.session_id, propose_to=runner.propose_to
    )


def _reply(result: RunResultBase) -> str | None:
    """A run that waits for approval, or was cancelled, has none."""
    return None if result.final_output is None else as_text(result.final_output)
