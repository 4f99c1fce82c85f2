"""Memory in a `StateGraph` that is written by hand.

The model is scripted, so this needs no key and no network.
"""

import tempfile
from pathlib import Path

from langchain_core.messages import AIMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from agent_memory import AgentMemory
from agent_memory_user.agent import memory_tools, with_memory
from agent_memory_user.demo.scripted import ScriptedModel


def build(model, memory):
    tools = memory_tools(memory)
    remembering = with_memory(model, memory).bind_tools(tools)

    def answer(state: MessagesState):
        prompt = [SystemMessage("You help with a garden."), *state["messages"]]
        return {"messages": remembering.invoke(prompt)}

    graph = StateGraph(MessagesState)
    graph.add_node("answer", answer)
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "answer")
    graph.add_conditional_edges("answer", tools_condition)
    graph.add_edge("tools", "answer")
    return graph.compile(checkpointer=memory.checkpointer)


def main(memory):
    save = {"name": "remember", "args": {"content": "My soil is clay"}, "id": "1"}
    model = ScriptedModel(replies=[AIMessage("", tool_calls=[save]), "Plant leeks in that bed."])
    graph = build(model, memory)
    for thread, said in (
        ("spring", "The north bed is heavy clay. What can I plant there?"),
        ("summer", "What did you suggest for my north bed?"),
    ):
        graph.invoke(
            {"messages": said}, {"configurable": {"thread_id": thread, "user_id": "alice"}}
        )

    print("In the second thread, the model was sent:")
    for message in model.prompts[-1]:
        print(f"[{message.type}]", *(block["text"] for block in message.content_blocks), sep="\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder, "memory.db")) as opened:
        main(opened)
