"""Read by mypy, and never run. Each `type: ignore` is an error that mypy must find."""

from typing import assert_type

from agent_memory import AgentMemory, Finding
from agent_memory import AgentMemroy as _core  # type: ignore[attr-defined]
from agent_memory.http import create_ap as _http  # type: ignore[attr-defined]
from agent_memory_checkpointer import Checkpionter as _saver  # type: ignore[attr-defined]
from agent_memory_checkpointer import Checkpointer
from agent_memory_sql_patterns import SqlPatterns
from agent_memory_store import Stoer as _store  # type: ignore[attr-defined]
from agent_memory_store import Store
from agent_memory_user import UserMemroy as _user  # type: ignore[attr-defined]

MISSPELLED = _core, _http, _saver, _store, _user


def use(memory: AgentMemory) -> None:
    assert_type(memory.store, Store)
    assert_type(memory.checkpointer, Checkpointer)
    assert_type(memory.service(SqlPatterns), SqlPatterns)
    assert_type(memory.doctor(), list[Finding])
    assert_type(memory.list_users("a", limit=3), list[str])
    memory.erase_usr("ada")  # type: ignore[attr-defined]
    memory.erase_user("ada", scrubb=False)  # type: ignore[call-arg]
