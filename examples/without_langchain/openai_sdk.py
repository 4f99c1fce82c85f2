"""Two conversations with OpenAI's own SDK. The second knows what was said in the first."""

from openai import OpenAI

from agent_memory import AgentMemory
from agent_memory_user import UserMemory

client = OpenAI()


def answer(user, session_id, messages):
    while True:
        completion = client.chat.completions.create(
            model="gpt-4o-mini",
            messages=user.prepare(session_id, messages),
            tools=user.tool_schemas("openai"),
        )
        reply = completion.choices[0].message
        messages.append(reply)
        user.record_reply(session_id, reply)
        if not reply.tool_calls:
            return reply.content
        for call in reply.tool_calls:
            result = user.call_tool(
                call.function.name, call.function.arguments, session_id=session_id
            )
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


with AgentMemory("data/agent_memory.db") as memory:
    alice = UserMemory(memory, "alice")
    print(answer(alice, "monday", [{"role": "user", "content": "I'm allergic to peanuts."}]))
    print(answer(alice, "friday", [{"role": "user", "content": "What shall I cook?"}]))
