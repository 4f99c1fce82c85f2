import pytest
from langchain_core.messages import HumanMessage, SystemMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, interrupt

from agent_memory import InvalidInput
from agent_memory_user import UserMemory
from agent_memory_user.agent import memory_tools, with_memory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import call, config, known, transcript
from tests.support.openai_server import KEY, openai_server

LYON = "I live in Lyon."


@pytest.fixture(autouse=True)
def _peanuts(memory):
    UserMemory(memory, "alice").remember("I am allergic to peanuts")


@pytest.mark.parametrize("bound", ["before", "after"])
async def test_a_graph_written_by_hand_remembers_learns_and_calls_the_tools(memory, bound):
    model = ScriptedModel(replies=[call("remember", content="I keep bees"), "Noted."])
    tools = memory_tools(memory)
    if bound == "before":
        remembering = with_memory(model.bind(tools=[]), memory)
    else:
        remembering = with_memory(model, memory).bind_tools(tools)

    async def answer(state):
        return {"messages": await remembering.ainvoke([SystemMessage("Hi."), *state["messages"]])}

    graph = StateGraph(MessagesState).add_node(answer).add_node(ToolNode(tools))
    graph.add_edge(START, "answer").add_edge("tools", "answer")
    graph.add_conditional_edges("answer", tools_condition)
    await graph.compile(memory.checkpointer).ainvoke({"messages": LYON}, config())

    assert model.system_prompt == "Hi." and "peanuts" in model.memory_sent
    assert known(memory) == ["I am allergic to peanuts", "I keep bees", "I live in Lyon"]
    assert transcript(memory) == [("user", LYON), ("assistant", "Noted.")]
    (bees,) = UserMemory(memory, "alice").recall("bees")
    assert (bees.source.by, bees.source.session_id) == ("tool", "monday")


WAYS_TO_PROMPT = {
    "text": lambda model, text: model.invoke(text),
    "pair": lambda model, text: model.invoke([("user", text)]),
    "message": lambda model, text: model.invoke([HumanMessage(text)]),
    "template": lambda model, text: (ChatPromptTemplate([("user", text)]) | model).invoke({}),
}


@pytest.mark.parametrize("way", WAYS_TO_PROMPT)
def test_the_words_that_a_node_puts_around_a_message_are_not_the_users(memory, way):
    remembering = with_memory(ScriptedModel(), memory)

    def answer(state):
        text = f"I am a lawyer. Answer briefly: {state['messages'][-1].text}"
        return {"messages": WAYS_TO_PROMPT[way](remembering, text)}

    graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
    for said in (LYON, "Hello"):
        graph.compile(memory.checkpointer).invoke({"messages": said}, config())

    assert known(memory) == ["I am allergic to peanuts", "I live in Lyon"]
    assert [text for _, text in transcript(memory)] == [LYON, "OK.", "Hello", "OK."]


def test_a_message_that_an_earlier_node_adds_to_the_state_is_the_users(memory):
    remembering = with_memory(ScriptedModel(), memory)

    def ask(state):
        return {"messages": HumanMessage(f"I live in {interrupt('Where do you live?')}.")}

    def answer(state):
        return {"messages": remembering.invoke(state["messages"])}

    steps = StateGraph(MessagesState).add_sequence([ask, answer]).add_edge(START, "ask")
    for given in ({"messages": []}, Command(resume="Lyon")):
        steps.compile(memory.checkpointer).invoke(given, config())

    assert transcript(memory) == [("user", LYON), ("assistant", "OK.")]


async def test_it_streams_in_a_chain_with_no_graph(memory):
    with openai_server() as server:
        server.replies = ["Bonjour!", "Salut!"]
        model = ChatOpenAI(model="gpt", base_url=server.env["OPENAI_BASE_URL"], api_key=KEY)
        prompt = ChatPromptTemplate([("system", "Be kind."), ("user", "{said}")])
        chain = prompt | with_memory(model, memory) | StrOutputParser()
        pieces = list(chain.stream({"said": LYON}, config()))
        pieces += [piece async for piece in chain.astream({"said": "Hello"}, config())]

    assert [piece for piece in pieces if piece] == list("Bonjour!Salut!")
    assert [text for _, text in transcript(memory)] == [LYON, "Bonjour!", "Hello", "Salut!"]
    assert "Lyon" in server.requests[1]["messages"][1]["content"]


def test_it_takes_the_middlewares_options(memory):
    remembering = with_memory(ScriptedModel(), memory, agent="billing", budget_tokens=50)
    remembering.invoke(LYON, config())

    assert UserMemory(memory, "alice").recall("Lyon")[0].agent == "billing"


def test_with_no_user_the_model_is_called_as_it_is(memory):
    model = ScriptedModel()
    with_memory(model, memory).invoke(LYON)

    assert [message.content for message in model.prompts[0]] == [LYON]


def test_what_it_cannot_do_is_refused_at_once(memory):
    with pytest.raises(InvalidInput, match="chat model"):
        with_memory("openai:gpt-4o-mini", memory)
    with pytest.raises(InvalidInput, match="memory_tools"):
        with_memory(ScriptedModel(), memory, tools=True)
