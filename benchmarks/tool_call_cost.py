"""A turn with ten tool calls, beside the same turn with none of its calls recorded."""

import statistics
import tempfile
import time
import uuid
from pathlib import Path
from unittest.mock import patch

from langchain.agents import create_agent
from langchain_core.messages import AIMessage
from measure import arguments, interleave, print_table, ratio
from user_speed import Prose

from agent_memory import AgentMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.messages import calls


def look_up(words: str) -> str:
    """Look something up."""
    return "Found."


def turn(memory, prose, *, together):
    made = [{"name": "look_up", "args": {"words": prose()}, "id": str(n)} for n in range(10)]
    replies = [AIMessage("", tool_calls=some) for some in ([made] if together else zip(made))]
    model = ScriptedModel(replies=[*replies, prose(60)])
    middleware = [MemoryMiddleware(memory)]
    agent = create_agent(model, [look_up], middleware=middleware, checkpointer=memory.checkpointer)
    config = {"configurable": {"thread_id": uuid.uuid4().hex, "user_id": uuid.uuid4().hex}}
    started = time.perf_counter()
    agent.invoke({"messages": prose()}, config)
    return (time.perf_counter() - started) * 1000


def main():
    rounds, prose, rows = 1 if arguments(__doc__).parse_args().quick else 41, Prose(3), []
    with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder, "agent.db")) as memory:
        for name, together in (("One after another", False), ("All at once", True)):

            def recorded(together=together):
                return turn(memory, prose, together=together)

            def unrecorded():
                with patch.object(calls, "OUR_TOOLS", ("look_up",)):  # Ours are never recorded.
                    return recorded()

            ms = interleave({"none": unrecorded, "all": recorded}, rounds)
            medians = (f"{statistics.median(each):.1f} ms" for each in ms.values())
            rows.append([name, *medians, ratio(ms["all"], ms["none"])])
    print_table(["Ten tool calls", "None recorded", "All recorded", "Times as long"], rows)


if __name__ == "__main__":
    main()
