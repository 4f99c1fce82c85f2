"""What `langgraph_private` assumes. A failure here means that LangGraph has changed it."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.graph import START, StateGraph
from langgraph.pregel._task_status import CONTROL_WRITES
from langgraph.types import Send

from agent_memory_checkpointer import langgraph_private as private
from tests.checkpointer.graphs import approval, on


def test_the_private_classes_have_the_fields_that_rows_are_made_of():
    assert private.DeltaSnapshot._fields == ("value",)
    assert private.TranscriptRef._fields == ("transcript_id", "head")
    assert private.TranscriptEntry._fields[:3] == ("seq", "message_id", "value")
    assert private.Transcript._fields[:2] == ("transcript_id", "entries")
    assert private.TranscriptWrite._fields == (
        *("transcript_id", "base", "head", "entries", "parent_transcript_id", "fork_seq"),
    )


def test_the_serializer_marks_objects_with_the_codes_that_conversions_look_for():
    reader = private.serializer_with_hook(lambda code, _: code)
    values = [
        Send("node", 1),
        private.DeltaSnapshot(1),
        AIMessage("hello"),
        private.TranscriptRef("t", 1),
    ]
    assert reader.loads_typed(JsonPlusSerializer().dumps_typed(values)) == [
        private.EXT_CONSTRUCTOR_POS_ARGS,
        private.EXT_DELTA_SNAPSHOT,
        private.EXT_PYDANTIC_V2,
        private.EXT_TRANSCRIPT_REF,
    ]


def test_a_task_is_finished_by_the_writes_that_we_take_it_to_be():
    assert private.CONTROL_WRITES == CONTROL_WRITES


def test_a_checkpoints_signals_name_the_nodes_that_langgraph_runs_next():
    class State(TypedDict):
        seen: Annotated[list, operator.add]

    builder = StateGraph(State)
    for name in ("a", "b", "sent", "joined", "deferred"):
        builder.add_node(name, lambda _: {"seen": [1]}, defer=name == "deferred")
    builder.add_edge(START, "a").add_edge(START, "b")
    builder.add_conditional_edges("a", lambda _: Send("sent", {}))
    builder.add_edge(["a", "b"], "joined").add_edge(["sent", "joined"], "deferred")
    graph = builder.compile(saver := InMemorySaver())
    graph.invoke({"seen": []}, on("t"))

    history = list(graph.get_state_history(on("t")))
    assert len(history) == 5
    for snapshot in history:
        values = saver.get(snapshot.config)["channel_values"]
        assert sorted(private.nodes_due(values)) == sorted(snapshot.next)
    assert [name for name in graph.channels if not name.startswith(private.SIGNALS)] == ["seen"]


def test_what_a_saver_notes_in_a_runs_config_reaches_its_writes_and_subgraphs_and_no_further():
    class Spy(InMemorySaver):
        def get_tuple(self, config):
            reads.append(dict(config["configurable"]))
            config["configurable"].setdefault(private.RUN_KEY, "noted")
            return super().get_tuple(config)

        def put(self, config, *args):
            writes.append(config["configurable"])
            return super().put(config, *args)

        def put_writes(self, config, *args):
            writes.append(config["configurable"])

    reads, writes, config = [], [], on("t")
    events = list(approval(Spy()).stream({"messages": "Pay"}, config, stream_mode="debug"))

    root, subgraph = reads
    assert (private.is_nested(root), private.is_nested(subgraph)) == (False, True)
    assert private.control_of(root) is private.control_of(subgraph) is not None
    assert {given.get(private.RUN_KEY) for given in (subgraph, *writes)} == {"noted"}
    assert config == on("t")
    assert "noted" not in repr(events)
