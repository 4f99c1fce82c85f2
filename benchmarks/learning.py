"""The extractor's calls and tokens, with scripted answers, and the rules' time on hard input."""

import json
import random
import tempfile
import time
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
from agent_memory_user.language import Languages
from agent_memory_user.language.built_in import BUILT_IN
from agent_memory_user.learning.reading import read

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


PIECES = [
    *".,:!?\n *<>@[('\"`-1我和的了、",
    *("<a>", "<context ", "</a", "@a.", "1:11 ", "so ", "not", "typo, ", "too long ", "very "),
    *("I love ", "I'm a ", " and ", "allergic to ", "my favorite ", "Remember that ", "A ", "a"),
    *("我喜欢", "我对", "过敏", "以后", "不是", "记住", "我从", "很"),
]
LANGUAGES = Languages(BUILT_IN)


def seconds(unit, length):
    message = unit * (length // len(unit))
    started = time.process_time()
    read(LANGUAGES, message)
    return time.process_time() - started


def slowest_repetitions(count):
    """The rules read 10,000 characters at most. Linear time gives a growth of 4."""
    chance = random.Random(0)
    units = [".", *("".join(chance.choices(PIECES, k=chance.randint(1, 5))) for _ in range(count))]
    slowest = sorted(units, key=lambda unit: seconds(unit, 10_000))[-3:]
    for unit in [".", *slowest]:
        quarter, full, over = (
            min(seconds(unit, n) for _ in range(3)) for n in (2500, 10_000, 99_900)
        )
        yield [f"`{unit!r}`", f"{max(full, over) * 1000:,.0f}", f"{full / quarter:.1f}"]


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
    header = [
        "Repeated text",
        "Most CPU ms, up to 99,900 characters",
        "Growth from 2,500 to 10,000",
    ]
    print_table(header, list(slowest_repetitions(3 if args.quick else 1000)))


if __name__ == "__main__":
    main()
