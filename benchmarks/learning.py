"""The extractor's calls and input tokens for one conversation. Its answers are scripted."""

import json
import tempfile
from pathlib import Path

from checkpointer_size import text
from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from measure import arguments, print_table

from agent_memory import AgentMemory, estimate_tokens
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

MESSAGE, REPLY, MEMORY, SUMMARY = 120, 800, 50, 400
"""Their lengths in characters."""


class Counting(ScriptedModel):
    schema_tokens: int = 0

    def bind_tools(self, tools, **kwargs):
        self.schema_tokens = estimate_tokens(json.dumps(convert_to_openai_tool(tools[0])))
        return self

    @property
    def tokens(self):
        messages = sum(estimate_tokens(each.text) for prompt in self.prompts for each in prompt)
        return messages + self.schema_tokens * len(self.prompts)


def converse(path, turns, **settings):
    answer = {"name": "MemoryChanges", "args": {"changes": [], "summary": text(SUMMARY)}, "id": "1"}
    extractor = Counting(replies=[AIMessage("", tool_calls=[answer]) for _ in range(turns)])
    with AgentMemory(path, user_memory={"extractor": extractor, **settings}) as memory:
        alice = UserMemory(memory, "alice")
        for _ in range(50):
            alice.remember(text(MEMORY))
        chat = ScriptedModel(replies=[text(REPLY) for _ in range(turns)])
        agent = create_agent(
            chat, middleware=[MemoryMiddleware(memory)], checkpointer=InMemorySaver()
        )
        config = {"configurable": {"thread_id": "1", "user_id": "alice"}}
        for _ in range(turns):
            agent.invoke({"messages": text(MESSAGE)}, config)
        if settings:
            alice.learn_pending()
    return [len(extractor.prompts), f"{extractor.tokens / turns:,.0f}"]


def main():
    parser = arguments(__doc__)
    parser.add_argument("--no-background", action="store_true", help="for a release without it")
    args = parser.parse_args()
    turns = 3 if args.quick else 20
    with tempfile.TemporaryDirectory() as folder:
        rows = [["The run waits", *converse(Path(folder, "a.db"), turns)]]
        if not args.no_background:
            later = converse(Path(folder, "b.db"), turns, extract_in_background=True)
            rows.append(["In the background", *later])
    print_table(["Learning", f"Calls for {turns} turns", "Input tokens a turn"], rows)


if __name__ == "__main__":
    main()
