"""Real work for an installed checkpointer."""

import json
import operator
from typing import Annotated

import pytest
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from agent_memory_checkpointer import NotYourThread

ALICE = {"configurable": {"thread_id": "monday", "user_id": "alice"}}


def approval(saver):
    builder = StateGraph(Annotated[list, operator.add])
    builder.add_node("ask", lambda _: [interrupt("Go ahead?")]).add_edge(START, "ask")
    return builder.compile(checkpointer=saver)


async def test_an_interrupted_run_goes_on_after_a_restart_for_its_user_alone(open_memory):
    with open_memory() as first:
        approval(first.checkpointer).invoke(["订一张票"], ALICE)
    graph = approval(open_memory().checkpointer)
    with pytest.raises(NotYourThread):
        graph.get_state({"configurable": {"thread_id": "monday", "user_id": "bob"}})
    assert await graph.ainvoke(Command(resume="yes"), ALICE) == ["订一张票", "yes"]


def test_the_stock_saver_goes_on_with_an_exported_thread(memory, cli):
    approval(memory.checkpointer).invoke(["A ticket"], ALICE)
    assert json.loads(cli("threads", "list", "--json").stdout)[0]["user_id"] == "alice"
    cli("threads", "export", "stock.db")
    with SqliteSaver.from_conn_string("stock.db") as stock:
        assert approval(stock).invoke(Command(resume="yes"), ALICE) == ["A ticket", "yes"]
