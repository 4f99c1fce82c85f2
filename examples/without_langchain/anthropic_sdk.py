"""Two conversations with Anthropic's own SDK. The second knows what was said in the first."""

from anthropic import Anthropic

from agent_memory import AgentMemory
from agent_memory_user import UserMemory

client = Anthropic()


def answer(user, session_id, messages):
    while True:
        reply = client.messages.create(
            model="claude-haiku-4-5",
            max_tokens=1000,
            messages=user.prepare(session_id, messages),
            tools=user.tool_schemas("anthropic"),
        )
        messages.append({"role": "assistant", "content": reply.content})
        user.record_reply(session_id, reply)
        if reply.stop_reason != "tool_use":
            return "".join(block.text for block in reply.content if block.type == "text")
        results = [
            {
                "type": "tool_result",
                "tool_use_id": block.id,
                "content": user.call_tool(block.name, block.input, session_id=session_id),
            }
            for block in reply.content
            if block.type == "tool_use"
        ]
        messages.append({"role": "user", "content": results})


with AgentMemory("data/agent_memory.db") as memory:
    alice = UserMemory(memory, "alice")
    print(answer(alice, "monday", [{"role": "user", "content": "I'm allergic to peanuts."}]))
    print(answer(alice, "friday", [{"role": "user", "content": "What shall I cook?"}]))
