"""Embedders are paid by the text, so a turn sends each of its texts once."""

from collections import Counter

import pytest
from langchain.agents import create_agent

from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from tests.core.test_embedders import Counting

TURNS = {
    "I live in Porto.": "Lovely.",
    " What should I cook tonight? ": "Fish.",
    "我对花生过敏": "记住了。",
    "Where do I live?": "In Porto.",
}


@pytest.mark.parametrize("form", ["function", "object"])
@pytest.mark.parametrize("call", ["invoke", "ainvoke"])
async def test_a_turn_embeds_each_text_once(open_memory, form, call):
    model = Counting()
    memory = open_memory(embed=model if form == "object" else model.embed_documents)
    agent = create_agent(
        ScriptedModel(replies=list(TURNS.values())),
        checkpointer=memory.checkpointer,
        middleware=[MemoryMiddleware(memory)],
    )
    for number, (message, reply) in enumerate(TURNS.items()):
        model.texts.clear()
        config = {"configurable": {"thread_id": str(number // 2), "user_id": "ada"}}
        result = getattr(agent, call)({"messages": message}, config)
        if call == "ainvoke":
            await result
        sent = Counter(text.strip() for text in model.texts)
        assert {message.strip(), reply} <= sent.keys()
        assert set(sent.values()) == {1}
