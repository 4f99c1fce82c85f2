"""A deepagents agent that keeps its own memory file beside what it remembers of each user.

It needs `pip install deepagents`. The model is scripted, so it needs no key and no network.
"""

import tempfile
from pathlib import Path

from deepagents import create_deep_agent
from deepagents.backends import FilesystemBackend

from agent_memory import AgentMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel


def main(memory, workspace):
    (workspace / "AGENTS.md").write_text("Cite a source for every claim.", encoding="utf-8")
    model = ScriptedModel(replies=["Then let's cover heat pumps first.", "Heat pumps."])
    agent = create_deep_agent(
        model,
        backend=FilesystemBackend(workspace, virtual_mode=True),
        memory=["/AGENTS.md"],
        middleware=[MemoryMiddleware(memory)],
        checkpointer=memory.checkpointer,
        store=memory.store,
    )
    for thread, said in (
        ("outline", "I'm an architect. My report is about heating old houses."),
        ("draft", "What did we decide to cover first in my report?"),
    ):
        agent.invoke(
            {"messages": said}, {"configurable": {"thread_id": thread, "user_id": "alice"}}
        )

    print("its own file reached the model:", "Cite a source" in model.system_prompt)
    print("so did her job:", "architect" in model.memory_sent)
    print("and the earlier thread:", "heat pumps" in model.prompts[-1][-1].text)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, AgentMemory(Path(folder, "memory.db")) as opened:
        (files := Path(folder, "workspace")).mkdir()
        main(opened, files)
