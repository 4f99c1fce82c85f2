"""The data of `inspect --demo`: that of `agent-memory demo`, and something for each screen."""

from typing import Any

from agent_memory import AgentMemory

_ALICE, _BOB = "demo-alice", "demo-bob"


def populate(memory: AgentMemory) -> None:
    for plugin in ("user_memory", "checkpointer"):
        getattr(memory, plugin)  # If it is missing, the error says what to install.
    from agent_memory_user import UserMemory, demo

    demo.populate(memory)
    proposal = {"content": "The trail to Kikut is closed until May", "share": True}
    UserMemory(memory, _BOB).call_tool("remember", proposal, propose_to="demo-hiking-club")
    _ask_for_approval(memory)
    if hasattr(memory, "store"):
        _fill_store(memory)


def _ask_for_approval(memory: AgentMemory) -> None:
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.types import interrupt

    def plan(state: MessagesState) -> dict[str, Any]:
        call = {"id": "1", "name": "book_cabin", "args": {"area": "Nordmarka", "nights": 2}}
        reply = {"role": "assistant", "content": "One cabin is free.", "tool_calls": [call]}
        return {"messages": [reply]}

    def approve(state: MessagesState) -> None:
        interrupt({"question": "Book the cabin?", "price": "1,800 NOK"})

    graph = StateGraph(MessagesState).add_sequence([plan, approve]).add_edge(START, "plan")
    question: Any = {"messages": "Find me a cabin in Nordmarka for the weekend."}
    graph.compile(memory.checkpointer).invoke(
        question, {"configurable": {"thread_id": f"{_ALICE}-cabin", "user_id": _ALICE}}
    )


def _fill_store(memory: AgentMemory) -> None:
    put = memory.store.put
    put(("users", _ALICE, "trips"), "nordmarka", {"plan": "Hike to Kikut", "km": 22})
    put(("users", _ALICE, "trips"), "lofoten", {"plan": "Climb Reinebringen in June", "km": 3})
    put(("users", _BOB, "orders"), "1042", {"item": "云南咖啡豆", "status": "已发货"})
    put(("policies",), "refunds", {"text": "A booking is refunded until two days before."})
    put(("policies",), "allergens", {"text": "Name the allergens of every recipe."})
