"""OpenTelemetry spans: the conventions' names, counts and times, and no text or user."""

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agent_memory import InvalidInput
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, config


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    yield exporter
    for span in exporter.get_finished_spans():
        assert not any(word in span.to_json() for word in ("alice", "bees", "Lyon"))
        assert span.name == span.attributes["gen_ai.operation.name"]


def steps(spans):
    return [(s.name, s.attributes["agent_memory.step"]) for s in spans.get_finished_spans()]


def test_each_call_is_a_span_inside_the_applications(memory, spans):
    alice = UserMemory(memory, "alice")
    with TracerProvider().get_tracer("app").start_as_current_span("request") as outer:
        bees = alice.remember("I keep bees")
        alice.recall("bees")
        alice.update(bees, "I keep many bees")
        alice.search_history("bees")
        memory.context("alice", "bees")
        alice.forget(bees)

    assert steps(spans) == [
        ("upsert_memory", "remember"),
        ("search_memory", "recall"),
        ("upsert_memory", "update"),
        ("search_memory", "search_history"),
        ("search_memory", "prompt"),
        ("delete_memory", "forget"),
    ]
    finished = spans.get_finished_spans()
    assert {span.parent.span_id for span in finished} == {outer.context.span_id}
    assert finished[1].attributes["agent_memory.memories"] == 1


def test_a_turn_has_a_span_for_its_prompt_and_one_for_what_it_taught(memory, spans):
    UserMemory(memory, "alice").remember("I keep bees")
    spans.clear()
    agent_for(memory, ScriptedModel()).invoke({"messages": "I live in Lyon."}, config())

    assert steps(spans) == [("search_memory", "prompt"), ("upsert_memory", "record")]
    prompt, record = (span.attributes for span in spans.get_finished_spans())
    assert prompt["agent_memory.tokens"] > 0 and record["agent_memory.memories"] == 1


def test_an_error_leaves_its_kind_alone(memory, spans):
    with pytest.raises(InvalidInput):
        UserMemory(memory, "alice").update("bees", "I keep bees")

    (span,) = spans.get_finished_spans()
    assert not span.status.is_ok and span.attributes["error.type"] == "InvalidInput"
