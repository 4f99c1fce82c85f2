"""Checks who a client is said to be."""

from agent_memory.limits import checked_id
from agent_memory.tools import Caller


def caller_for(user_id: str, agent: str | None) -> Caller:
    return Caller(checked_id(user_id), None if agent is None else checked_id(agent, "The agent"))
