"""User memory as a capability of a Pydantic AI agent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Unpack

from pydantic_ai import AgentRunResult, DeferredToolRequests, FunctionToolset, RunContext, Tool
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    ERROR_OUTCOMES,
    ModelMessage,
    ModelResponse,
    TextContent,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from agent_memory import AgentMemory, get_logger
from agent_memory_user import UserMemory

from .options import Options, check, proposed_to
from .output import as_text

log = get_logger("agent_memory.adapters")

Message = dict[str, Any]
"""In the form of a provider's API. Under `"from"`, it and its blocks keep what they came from."""


class Memory(AbstractCapability[Any]):
    """`Agent(model, capabilities=[Memory(memory)])` remembers the `user_id` of each run.

    The run's `conversation_id` is the session. A run with no `user_id` has no memory.
    """

    def __init__(
        self,
        memory: AgentMemory,
        *,
        agent: str | None = None,
        tools: bool = True,
        propose: bool = False,
        **options: Unpack[Options],
    ) -> None:
        check(memory, AgentMemory, options)
        self._memory, self._agent, self._tools, self._options = memory, agent, tools, options
        self._propose_to = proposed_to(options, propose)
        self._warned = False

    def get_toolset(self) -> Any:
        return self._toolset if self._tools else None

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        if ctx.user_id is None:
            if not self._warned:
                self._warned = True
                log.warning("no_user", hint="The agent runs without user memory. Pass user_id.")
            return request_context
        given = list(_converted(request_context.messages))
        sent = await self._user(ctx).aprepare(_session(ctx), given, **self._options)
        before = {id(each["from"]): each for each in given}
        changed = {
            id(each["from"]): _restored(each)
            for each in sent
            if "from" in each and each is not before[id(each["from"])]
        }
        messages = [_with_changes(message, changed) for message in request_context.messages]
        return replace(request_context, messages=messages)

    async def after_run(
        self, ctx: RunContext[Any], *, result: AgentRunResult[Any]
    ) -> AgentRunResult[Any]:
        output = result.output
        if ctx.user_id is not None and not isinstance(output, DeferredToolRequests | None):
            # With tool calls, the output came as the arguments of one of them.
            reply = as_text(output) if result.response.tool_calls else _reply(result.response)
            await self._user(ctx).arecord_reply(_session(ctx), reply)
        return result

    def _user(self, ctx: RunContext[Any]) -> UserMemory:
        return UserMemory(self._memory, ctx.user_id or "", self._agent)

    def _toolset(self, ctx: RunContext[Any]) -> FunctionToolset[Any] | None:
        if ctx.user_id is None:
            return None
        user = self._user(ctx)

        async def call(ctx: RunContext[Any], /, **arguments: Any) -> str:
            name = ctx.tool_name or ""
            return await user.acall_tool(
                name, arguments, session_id=_session(ctx), propose_to=self._propose_to
            )

        schemas = user.tool_schemas("anthropic", propose=bool(self._propose_to))
        return FunctionToolset(
            [
                Tool.from_schema(call, x["name"], x["description"], x["input_schema"], True)
                for x in schemas
            ]
        )


def _session(ctx: RunContext[Any]) -> str:
    return ctx.conversation_id or ""


def _converted(messages: Sequence[ModelMessage]) -> Iterator[Message]:
    for message in messages:
        if isinstance(message, ModelResponse):
            yield _reply(message)
            continue
        for part in message.parts:
            if isinstance(part, UserPromptPart):
                items = part.content
                content = items if isinstance(items, str) else list(map(_block, items))
                yield {"role": "user", "content": content, "from": part}
            elif isinstance(part, ToolReturnPart):
                status = "error" if part.outcome in ERROR_OUTCOMES else "success"
                result = {"tool_call_id": part.tool_call_id, "content": part.model_response_str()}
                yield {"role": "tool", "status": status, "from": part, **result}


def _reply(response: ModelResponse) -> Message:
    blocks = list(map(_block, response.parts))
    return {"role": "assistant", "content": blocks, "model": response.model_name, "from": response}


def _block(item: object) -> Message:
    match item:
        case str(text) | TextContent(content=text) | TextPart(content=text):
            return {"type": "text", "text": text, "from": item}
        case ThinkingPart(signature=signature):
            return {"type": "thinking", "signature": signature, "from": item}
        case ToolCallPart(tool_call_id=call_id, tool_name=name, args=given):
            return {
                "type": "tool_use",
                "id": call_id,
                "name": name,
                "input": given or {},
                "from": item,
            }
    return {"type": "other", "from": item}


def _with_changes(message: ModelMessage, changed: dict[int, Any]) -> ModelMessage:
    if isinstance(message, ModelResponse):
        response: ModelResponse = changed.get(id(message), message)
        return response
    return replace(message, parts=[changed.get(id(part), part) for part in message.parts])


def _restored(message: Message) -> Any:
    """Memory changes text, and takes out reasoning that is bound to text which was forgotten."""
    source, content = message["from"], message["content"]
    if isinstance(source, ModelResponse):
        return replace(source, parts=[_item(block) for block in content])
    items = content if isinstance(content, str) else [_item(block) for block in content]
    if isinstance(source, ToolReturnPart) and source.files:
        items = [content, *source.files]
    return replace(source, content=items)


def _item(block: Message) -> Any:
    source = block.get("from", "")
    if block["type"] != "text":
        return source
    return block["text"] if isinstance(source, str) else replace(source, content=block["text"])
