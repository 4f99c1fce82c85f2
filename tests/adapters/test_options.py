"""What both adapters refuse when they are made."""

import pytest

from agent_memory import InvalidInput
from agent_memory_adapters.openai_agents import MemoryRunner
from agent_memory_adapters.pydantic_ai import Memory


def test_a_memory_and_a_users_memory_cannot_be_mixed_up(memory, alice):
    with pytest.raises(InvalidInput, match="UserMemory, not AgentMemory"):
        MemoryRunner(memory, "monday")
    with pytest.raises(InvalidInput, match="AgentMemory, not UserMemory"):
        Memory(alice)


def test_an_unknown_option_is_named(memory, alice):
    with pytest.raises(InvalidInput, match=r"'budget'.*budget_tokens"):
        MemoryRunner(alice, "monday", budget=500)
    with pytest.raises(InvalidInput, match=r"'budget'.*budget_tokens"):
        Memory(memory, budget=500)
