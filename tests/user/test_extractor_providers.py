"""The extractor, through each provider's real client and a server on loopback."""

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI

from agent_memory_user import UserMemory
from tests.support.agents import known
from tests.support.providers import providers


def openai(url, path="v1"):
    return ChatOpenAI(model="gpt-4o-mini", base_url=f"{url}/{path}", api_key="test-key")


def anthropic(url, **options):
    return ChatAnthropic(
        model="claude-haiku-4-5", base_url=url, api_key="test-key", max_tokens=2048, **options
    )


def ollama(url):
    return ChatOllama(model="qwen3", base_url=url)


# Each with the requests that the first message takes, while the way to ask is being found.
CLIENTS = {
    "openai": (openai, 1),
    "openai with_retry": (lambda url: openai(url).with_retry(), 1),
    "openai with_fallbacks": (lambda url: openai(url).with_fallbacks([ollama(url)]), 1),
    "no json_schema": (lambda url: openai(url, "deepseek"), 2),
    "anthropic": (anthropic, 1),
    "anthropic thinking": (
        lambda url: anthropic(url, thinking={"type": "enabled", "budget_tokens": 1024}),
        2,
    ),
    "ollama": (ollama, 1),
    "ollama with_retry": (lambda url: ollama(url).with_retry(), 1),
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with providers() as running:
        yield running


@pytest.mark.filterwarnings("ignore:You are attempting to use structured output")
@pytest.mark.parametrize("client", CLIENTS)
def test_it_learns_through_the_real_client(server, open_memory, client):
    build, requests = CLIENTS[client]
    memory = open_memory(user_memory={"extractor": build(server.url)})
    alice = UserMemory(memory, "alice")

    server.answer = {"changes": [{"action": "add", "content": "I keep three hives"}]}
    alice.learn_from_interaction("The three hives are fine.")
    assert (known(memory), len(server.requests)) == (["I keep three hives"], requests)

    server.answer = {"changes": [{"action": "supersede", "supersedes": 1, "content": "I keep one"}]}
    alice.learn_from_interaction("Two of the hives died.")
    assert (known(memory), len(server.requests)) == (["I keep one"], requests + 1)
