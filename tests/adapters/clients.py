"""Five ways to hold a chat, each with a real client and a tool `track` of the application's own.

Each has `say(text, stream)`, and a `history` that it can save as JSON and start from again.
"""

import functools
import json

import agents
import anthropic
import openai
import pydantic_ai
from openai.lib.streaming.chat import ChatCompletionStreamState
from pydantic_ai.messages import ModelMessagesTypeAdapter
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_core import to_jsonable_python

from agent_memory_adapters.openai_agents import MemoryRunner
from agent_memory_adapters.pydantic_ai import Memory
from agent_memory_user import UserMemory

agents.set_tracing_disabled(True)


def track(line: int) -> str:
    """Where a ferry is."""
    return "Late"


def responses_model():
    return agents.OpenAIResponsesModel("test", openai.AsyncOpenAI())


class Client:
    def __init__(self, memory, session_id, saved="[]"):
        self.memory, self.user, self.session_id = memory, UserMemory(memory, "alice"), session_id
        self.history = json.loads(saved)

    def saved(self):
        def as_sent(item):
            return item.to_dict(mode="json")

        return json.dumps(self.history, default=as_sent)

    async def say(self, text, stream):
        self.history.append({"role": "user", "content": text})
        while await self.step(self.user.prepare(self.session_id, self.history), stream):
            pass

    def result(self, name, arguments):
        if name == "track":
            return "Late"
        return self.user.call_tool(name, arguments, session_id=self.session_id)

    @functools.cached_property
    def openai(self):
        return openai.OpenAI()


class ChatCompletions(Client):
    async def step(self, sent, stream):
        request = {"model": "test", "messages": sent, "tools": self.user.tool_schemas("openai")}
        if stream:
            state = ChatCompletionStreamState()
            for chunk in self.openai.chat.completions.create(**request, stream=True):
                state.handle_chunk(chunk)
            reply = state.get_final_completion().choices[0].message
        else:
            reply = self.openai.chat.completions.create(**request).choices[0].message
        self.user.record_reply(self.session_id, reply)
        self.history.append(reply)
        for call in reply.tool_calls or ():
            content = self.result(call.function.name, call.function.arguments)
            self.history.append({"role": "tool", "tool_call_id": call.id, "content": content})
        return reply.tool_calls


class Responses(Client):
    async def step(self, sent, stream):
        request = {"model": "test", "input": sent, "tools": self.user.tool_schemas("responses")}
        if stream:
            *_, last = self.openai.responses.create(**request, stream=True)
            response = last.response
        else:
            response = self.openai.responses.create(**request)
        self.user.record_reply(self.session_id, response)
        self.history += response.output
        calls = [item for item in response.output if item.type == "function_call"]
        for call in calls:
            result = {"call_id": call.call_id, "output": self.result(call.name, call.arguments)}
            self.history.append({"type": "function_call_output", **result})
        return calls


class Messages(Client):
    @functools.cached_property
    def anthropic(self):
        return anthropic.Anthropic()

    async def step(self, sent, stream):
        tools = self.user.tool_schemas("anthropic")
        request = {"model": "claude-test", "max_tokens": 99, "messages": sent, "tools": tools}
        if stream:
            with self.anthropic.messages.stream(**request) as events:
                response = events.get_final_message()
        else:
            response = self.anthropic.messages.create(**request)
        self.history.append({"role": "assistant", "content": response.content})
        self.user.record_reply(self.session_id, self.history[-1])
        results = [
            {"type": "tool_result", "tool_use_id": x.id, "content": self.result(x.name, x.input)}
            for x in response.content
            if x.type == "tool_use"
        ]
        self.history += [{"role": "user", "content": results}] if results else []
        return results


class PydanticAi(Client):
    @functools.cached_property
    def agent(self):
        model = OpenAIChatModel("test")
        return pydantic_ai.Agent(model, tools=[track], capabilities=[Memory(self.memory)])

    async def say(self, text, stream):
        history = ModelMessagesTypeAdapter.validate_python(self.history)
        run = {"user_id": "alice", "conversation_id": self.session_id, "message_history": history}
        if stream:
            async with self.agent.run_stream(text, **run) as result:
                await result.get_output()
        else:
            result = await self.agent.run(text, **run)
        self.history = to_jsonable_python(result.all_messages())


class AgentsSdk(Client):
    @functools.cached_property
    def agent(self):
        return agents.Agent("Helper", model=responses_model(), tools=[agents.function_tool(track)])

    async def say(self, text, stream):
        runner = MemoryRunner(self.user, self.session_id)
        given = [*self.history, {"role": "user", "content": text}]
        if stream:
            result = runner.run_streamed(self.agent, given)
            async for _ in result.stream_events():
                pass
        else:
            result = await runner.run(self.agent, given)
        self.history = result.to_input_list()


CLIENTS = [ChatCompletions, Responses, Messages, PydanticAi, AgentsSdk]
