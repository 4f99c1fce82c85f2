"""The store in four places: a tool, middleware, outside the agent, and as a tool-call cache.

The model is scripted, so this needs no key and no network.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

from langchain.agents import create_agent
from langchain.agents.middleware import after_model, dynamic_prompt
from langchain.tools import ToolRuntime, tool
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from agent_memory import AgentMemory
from agent_memory_store import user_namespace
from agent_memory_store.agent import ToolCacheMiddleware


@dataclass
class Context:
    user_id: str


# 1. In a tool. The user comes from the run, never from the model.
@tool
def save_note(text: str, runtime: ToolRuntime[Context]) -> str:
    """Keep a note for this user."""
    notes = user_namespace(runtime.context.user_id, "notes")
    runtime.store.put(notes, runtime.tool_call_id, {"text": text})
    return "Saved."


# 2. In middleware: preferences go in before the model, and usage is counted after it.
@dynamic_prompt
def with_preferences(request):
    runtime = request.runtime
    saved = runtime.store.get(user_namespace(runtime.context.user_id), "preferences")
    return f"Answer in this style: {saved.value['style'] if saved else 'plain'}"


@after_model
def count_usage(state, runtime):
    runtime.store.update(
        user_namespace(runtime.context.user_id),
        "usage",
        lambda usage: {"model_calls": usage["model_calls"] + 1},
        default={"model_calls": 0},
    )


lookups = []


@tool
def weather(city: str) -> str:
    """Ask a slow weather service."""
    lookups.append(city)
    return f"Rain in {city}."


class ScriptedModel(GenericFakeChatModel):
    """Stands in for a real model, and keeps the system prompt that it was last sent."""

    prompt: str = ""

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        self.prompt = messages[0].text
        return super()._generate(messages, *args, **options)


def call(id_, name, **arguments):
    return AIMessage("", tool_calls=[{"id": id_, "name": name, "args": arguments}])


def main(memory):
    script = [
        call("1", "weather", city="Lyon"),
        call("2", "save_note", text="Take an umbrella to Lyon"),
        "Rain.",
        call("3", "weather", city="Lyon"),
        "Still rain.",
        call("4", "weather", city="Lyon"),
        "It is raining in Lyon.",
    ]
    model = ScriptedModel(messages=iter(script))
    # 3. As a cache: a tool runs once for the same user and arguments.
    cache = ToolCacheMiddleware(memory, tools=["weather"], ttl_minutes=10)
    agent = create_agent(
        model,
        tools=[save_note, weather],
        middleware=[with_preferences, count_usage, cache],
        context_schema=Context,
        store=memory.store,
    )

    # 4. Outside the agent, as a settings page or a report would.
    store = memory.store
    store.put(user_namespace("alice"), "preferences", {"style": "brief"})

    askers = ["alice", "alice", "bob"]
    for user in askers:
        agent.invoke({"messages": "What is the weather in Lyon?"}, context=Context(user))
        print(f"{user}'s prompt: {model.prompt}")

    for user in ("alice", "bob"):
        found = store.search(user_namespace(user, "notes"), query="umbrellas")
        print(f"{user}'s notes on umbrellas: {[item.value['text'] for item in found]}")
    print(f"alice's usage: {store.get(user_namespace('alice'), 'usage').value}")
    print(f"the weather service was asked {len(lookups)} times for {len(askers)} questions")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder) / "memory.db") as opened:
        main(opened)
