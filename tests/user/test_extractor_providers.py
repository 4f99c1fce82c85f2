"""The extractor, through each provider's real client and a server on loopback."""

import json
import time
from email.utils import formatdate

import pytest
from langchain_anthropic import ChatAnthropic
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_ollama import ChatOllama
from langchain_openai import ChatOpenAI
from structlog.testing import capture_logs

from agent_memory_user import UserMemory
from agent_memory_user.tables import queue
from tests.support.agents import known
from tests.support.extractors import add
from tests.support.providers import providers


def openai(url, path="v1"):
    return ChatOpenAI(
        model="gpt-4o-mini", base_url=f"{url}/{path}", api_key="test-key", max_retries=0
    )


def anthropic(url, **options):
    return ChatAnthropic(
        model="claude-haiku-4-5",
        base_url=url,
        api_key="test-key",
        max_tokens=2048,
        max_retries=0,
        **options,
    )


def ollama(url):
    return ChatOllama(model="qwen3", base_url=url)


def gemini(url):
    return ChatGoogleGenerativeAI(
        model="gemini-2.5-flash", base_url=url, api_key="test-key", max_retries=1
    )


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
    "gemini": (gemini, 1),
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


@pytest.fixture(params=[openai, anthropic, gemini, ollama])
def memory(request, server, open_memory):
    server.answer = {"changes": [add("I am allergic to peanuts")]}
    return open_memory(user_memory={"extractor": request.param(server.url)})


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def test_an_answer_that_is_cut_off_is_a_failure(server, memory, alice):
    server.cut_off = "allergic to pea"
    with capture_logs() as logs:
        alice.learn_from_interaction("Those nuts close my throat. I live in Lyon.")

    assert known(memory) == ["I live in Lyon"]
    assert "cut off" in repr(logs) and len(server.requests) == 1


def test_a_server_that_fails_is_not_asked_again_at_once_and_keeps_its_schema(server, memory, alice):
    for count, status in enumerate([429, 401, 503, 500], 1):
        server.errors = [(status, "No.")]
        with capture_logs() as logs:
            assert alice.learn_from_interaction("Those nuts close my throat.") == []
        assert f"answered {status}" in repr(logs) and len(server.requests) == count

    alice.learn_from_interaction("Those nuts close my throat.")
    assert known(memory) == ["I am allergic to peanuts"]
    assert server.requests[-1] == server.requests[0]


def test_one_refused_request_does_not_turn_structured_output_off(server, alice):
    server.errors = [(400, "The prompt was flagged by our content policy.")]
    for _ in range(2):
        alice.learn_from_interaction("Those nuts close my throat.")

    in_words = ["Answer with JSON alone" in json.dumps(each) for each in server.requests]
    assert in_words == [False, True, False]


TOO_LONG = {
    openai: "This model's maximum context length is 8192 tokens.",
    anthropic: "prompt is too long: 210000 tokens > 200000 maximum",
    gemini: "The input token count (9000) exceeds the maximum number of tokens allowed (8192).",
    ollama: "the input length exceeds the context length",
}


@pytest.mark.parametrize("client", TOO_LONG)
def test_a_batch_that_is_too_long_is_halved(server, open_memory, client):
    memory = open_memory(user_memory={"extractor": client(server.url)})
    server.errors = [(400, TOO_LONG[client])]
    server.answer = {"changes": [add("I keep bees")]}

    said = [("user", f"Hive {number} swarmed.") for number in range(4)]
    [entry] = UserMemory(memory, "alice").add_conversation("monday", said)

    assert entry.source.by == "extractor"
    assert [json.dumps(each).count('{\\"id\\":2') for each in server.requests] == [1, 1, 1]
    assert [json.dumps(each).count('{\\"id\\":4') for each in server.requests] == [1, 0, 0]


@pytest.mark.parametrize("client", [openai, anthropic, gemini])
@pytest.mark.parametrize("as_date", [False, True])
def test_nobody_asks_before_the_pause_that_the_server_wants(server, open_memory, client, as_date):
    settings = {"extractor": client(server.url), "extract_in_background": True}
    memory = open_memory(user_memory=settings)
    after = formatdate(time.time() + 900, usegmt=True) if as_date else "900"
    server.errors = [(429, "Slow down.", {"Retry-After": after})]

    for name in ("alice", "bob"):
        UserMemory(memory, name).learn_from_interaction("I live in Lyon.")

    assert len(server.requests) == 1 and known(memory, "bob") == ["I live in Lyon"]


def test_a_queue_waits_for_as_long_as_the_server_asks(server, open_memory, monkeypatch):
    monkeypatch.setattr(queue, "SHORTEST_QUIET", 900)
    settings = {"extractor": openai(server.url), "extract_in_background": True}
    alice = UserMemory(open_memory(user_memory=settings), "alice")
    server.errors = [(429, "Slow down.", {"Retry-After": "1"})]
    server.answer = {"changes": [add("I keep bees")]}
    alice.add_conversation("monday", [("user", "The hives are fine.")])

    with capture_logs() as logs:
        [entry] = alice.learn_pending()

    assert (entry.content, len(server.requests)) == ("I keep bees", 2)
    assert repr(logs).count("extractor_failed") == 1
