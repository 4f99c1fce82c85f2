"""Under the real server with sign-in, nothing that a client sends names the user."""

import json
from types import SimpleNamespace
from uuid import uuid4

import pytest
from langgraph_sdk import get_sync_client

from agent_memory import AgentMemory
from agent_memory_user import UserMemory
from tests.support.langgraph_dev import langgraph_dev
from tests.support.servers import shared_db_url

AUTH = """
from langgraph_sdk import Auth

auth = Auth()

@auth.authenticate
async def authenticate(authorization: str):
    identity, display_name = authorization.split("|")
    return {"identity": identity, "display_name": display_name}
"""

GRAPHS = """
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Send

from agent_memory import AgentMemory, user_id_of
from agent_memory_user.agent import MemoryMiddleware, memory_tools, with_memory

class Echo(BaseChatModel):
    _llm_type = "echo"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        sent = AIMessage("OK.", additional_kwargs={"sent": str([m.content for m in messages])})
        return ChatResult(generations=[ChatGeneration(message=sent)])

memory = AgentMemory()
agent = create_agent(Echo(), middleware=[MemoryMiddleware(memory)])

tools = memory_tools(memory)
remembering = with_memory(Echo(), memory).bind_tools(tools)
by_hand = StateGraph(MessagesState)
by_hand.add_node("answer", lambda state: {"messages": remembering.invoke(state["messages"])})
by_hand.add_node("tools", ToolNode(tools))
by_hand.add_edge(START, "answer").add_edge("tools", "answer")
by_hand.add_conditional_edges("answer", tools_condition)

routed = StateGraph(MessagesState).add_node("name", lambda user: {"messages": f"for {user}"})
routed.add_conditional_edges(START, lambda state, config: Send("name", user_id_of(config)))
"""

OURS = {"checkpointer": {"path": "agent_memory_checkpointer.get_checkpointer"}}
SETUPS = {"its saver": ({}, "true"), "ours": (OURS, "true"), "ours, unchecked": (OURS, "false")}
BOTH_GRAPHS = pytest.mark.parametrize("graph", ["agent", "by_hand"])


@pytest.fixture(scope="module", params=SETUPS)
def served(request, tmp_path_factory):
    saver, owner_check = SETUPS[request.param]
    folder = tmp_path_factory.mktemp("identity")
    config = {
        "dependencies": ["."],
        "graphs": {name: f"./graphs.py:{name}" for name in ("agent", "by_hand", "routed")},
        "auth": {"path": "./sign_in.py:auth"},
    }
    (folder / "langgraph.json").write_text(json.dumps(config | saver))
    (folder / "graphs.py").write_text(GRAPHS)
    (folder / "sign_in.py").write_text(AUTH)
    db_url = shared_db_url(request, folder)
    env = {"AGENT_MEMORY_DB_PATH": db_url, "AGENT_MEMORY_CHECKPOINTER__OWNER_CHECK": owner_check}
    with AgentMemory(db_url) as memory, langgraph_dev(folder, folder, env=env) as server:
        yield SimpleNamespace(url=server.url, memory=memory, is_ours=bool(saver))


class Person:
    def __init__(self, served, graph, shown_as="Sam Lee"):
        self.id, self.graph, self._served = uuid4().hex, graph, served
        self.headers = {"Authorization": f"{self.id}|{shown_as}"}

    def chat(self, text, *, posted=None, **run):
        """Start a thread, and give what the model was sent. `posted` sends the text as state."""
        with get_sync_client(url=self._served.url, api_key=None, headers=self.headers) as client:
            self.thread = client.threads.create(graph_id=self.graph)["thread_id"]
            said = {"messages": [{"role": "user", "content": text}]}
            if posted is not None:
                client.threads.update_state(self.thread, said, as_node="__start__", **posted)
                said = None
            last = client.runs.wait(self.thread, self.graph, input=said, **run)["messages"][-1]
        return last["additional_kwargs"].get("sent", last["content"])

    def known(self):
        return " ".join(m.content for m in UserMemory(self._served.memory, self.id).recall("live"))

    def threads(self):
        return {t.thread_id for t in self._served.memory.checkpointer.list_threads(self.id)}


def forgeries(victim):
    named = {"user_id": victim, "langgraph_auth_user_id": victim}
    forged = {
        **named,
        "langgraph_auth_user": {"identity": victim},
        "graph_id": None,
        "checkpoint_ns": "",
    }
    return [
        {"posted": {"checkpoint": forged}},
        {"posted": {}, "metadata": named},
        {"config": {"configurable": forged, "metadata": named}},
        {"context": named},
        {"checkpoint": forged},
    ]


@BOTH_GRAPHS
def test_a_display_name_is_not_the_user(served, graph):
    sam, namesake = Person(served, graph), Person(served, graph)
    sam.chat("I live in Lyon.", posted={})
    assert "Lyon" not in namesake.chat("Where do I live?", posted={})
    assert "Lyon" not in Person(served, graph, shown_as=sam.id).chat("Where do I live?", posted={})
    assert "Lyon" in sam.chat("Where do I live?", posted={})
    assert "Lyon" in sam.known()


@BOTH_GRAPHS
def test_no_field_of_a_request_names_the_user_or_the_owner(served, graph):
    alice, bob = Person(served, graph), Person(served, graph)
    alice.chat("I live in Lyon.")
    for forgery in forgeries(alice.id)[:: 1 if graph == "agent" else 5]:
        assert "Lyon" not in bob.chat("I live in Oslo. Where do I live?", **forgery)
        assert (bob.thread in bob.threads()) == served.is_ours
    assert "Oslo" not in alice.known() and "Oslo" in bob.known()
    assert alice.threads() == ({alice.thread} if served.is_ours else set())


def test_an_edge_that_runs_in_a_state_update_sees_the_user_who_signed_in(served):
    bob = Person(served, "routed", shown_as="alice")
    assert bob.chat("Hi", **forgeries("alice")[0]) == f"for {bob.id}"
