"""The rules on threads, tools, routes, events and hooks, one test for each.

A plugin that lacks the hook in question keeps the rule.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pytest

from .._db.events import Event
from .._memory import AgentMemory, registry_of
from ..tools import Caller, Tool
from ._harness import ALICE, BOB, USERS, Harness, Open
from ._traces import mark, marked_users, places, sample

THREADS = ("1", "t%", "10", "t_1", "T_1")
_QUERY = "likes 咖啡"
_EVENTS = ("memory_stored", "memory_forgotten", "turn_recorded", "thread_deleted", "user_erased")


class CooperationRules(Harness):
    def _answer(self, memory: AgentMemory, hook: str, /, **arguments: object) -> Any:
        return registry_of(memory).call(self._registered(memory), hook, **arguments)

    def _keeps_threads(self, memory: AgentMemory) -> bool:
        hooks = ("memory_erase_thread", "memory_thread_deleted")
        said_so = type(self).write_in_thread is not Harness.write_in_thread
        return said_so or any(self._has(memory, hook) for hook in hooks)

    def _fill_threads(self, memory: AgentMemory) -> None:
        for number, thread in enumerate(THREADS):
            self.write_in_thread(memory, ALICE, thread, sample(ALICE, number))
        assert self._threads(memory) == [*THREADS], "read() must show what write_in_thread() stored"

    def _threads(self, memory: AgentMemory) -> list[str]:
        stored = repr(self.read(memory, ALICE))
        return [thread for number, thread in enumerate(THREADS) if mark(ALICE, number) in stored]

    def test_an_erased_thread_leaves_no_byte_and_the_others_stay(
        self, open_memory: Open, new_database: Callable[[], str], tmp_path: Path
    ) -> None:
        memory = open_memory(location := new_database())
        if not self._keeps_threads(memory):
            return
        self._fill_threads(memory)
        memory.erase_thread(THREADS[0], scrub=False)
        assert self._threads(memory) == [*THREADS[1:]], f"after erasing {THREADS[0]!r}"
        open_memory(location, enabled=False).erase_thread(THREADS[1])
        assert self._threads(memory) == [*THREADS[2:]], f"after {THREADS[1]!r}, while disabled"
        for word in (mark(ALICE, 0), mark(ALICE, 1)):
            assert places(memory, tmp_path, word) == [], f"{word!r} outlived the erasure"

    def test_a_user_erases_only_their_own_thread(self, memory: AgentMemory) -> None:
        if not self._has(memory, "memory_erase_thread"):
            return
        self._fill_threads(memory)
        memory.erase_thread(THREADS[0], user_id=BOB, scrub=False)
        assert self._threads(memory) == [*THREADS], "Given a user_id, erase only what is theirs"
        counts = memory.erase_thread(THREADS[0], user_id=ALICE, scrub=False)
        assert self._threads(memory) == [*THREADS[1:]]
        assert counts[self.plugin.name] > 0, "memory_erase_thread must return a count"

    def test_a_deleted_thread_takes_no_other_with_it(self, memory: AgentMemory) -> None:
        if not self._has(memory, "memory_thread_deleted"):
            return
        self._fill_threads(memory)
        for thread in (*THREADS[:2], "never written"):
            memory.db.write(partial(memory.db.thread_deleted, thread_id=thread, user_id=ALICE))
        assert self._threads(memory)[-3:] == [*THREADS[2:]], "in memory_thread_deleted"

    def test_its_tools_are_described_and_show_only_the_callers_data(
        self, memory: AgentMemory
    ) -> None:
        tools = [Tool(function) for function in self._answer(memory, "memory_tools") or ()]
        assert len({tool.name for tool in tools}) == len(tools), "Two tools have one name"
        for user in USERS if tools else ():
            self.write(memory, user, sample(user))
        for tool in tools:
            assert tool.description != tool.name, f"{tool.name} needs a docstring, for the model"
            schema = tool.arguments.model_json_schema()
            needed = {name: schema["properties"][name] for name in schema.get("required", ())}
            if tool.hints.read_only and all(map(_is_text, needed.values())):
                for user in USERS:
                    result = tool.call(Caller(user), dict.fromkeys(needed, _QUERY))
                    assert marked_users(result, USERS) in ([], [user]), f"in the tool {tool.name}"

    def test_its_routes_show_only_the_users_own_data(self, memory: AgentMemory) -> None:
        if not self._has(memory, "memory_routes"):
            return
        fastapi = pytest.importorskip("fastapi")
        pytest.importorskip("httpx")
        from fastapi.testclient import TestClient

        from ..http.access import Access
        from ..http.routes import Routes

        signed_in = ""
        routes = Routes(Access(lambda: signed_in, None), fastapi.APIRouter())
        self._answer(memory, "memory_routes", routes=routes, memory=memory)
        app = fastapi.FastAPI()
        app.include_router(routes.user)
        users = [user for user in USERS if "/" not in user]
        for user in users:
            self.write(memory, user, sample(user))
        with TestClient(app) as client:
            for path, methods in app.openapi()["paths"].items():
                if "get" not in methods or path.count("{") > 1:
                    continue
                parameters = methods["get"]["parameters"]
                query = {
                    p["name"]: _QUERY for p in parameters if p["in"] == "query" and p["required"]
                }
                for signed_in in users:
                    reply = client.get(path.format(user_id=quote(signed_in)), params=query)
                    assert reply.status_code < 500, f"in GET {path}"
                    assert marked_users(reply.text, users) in ([], [signed_in]), f"in GET {path}"

    def test_its_listener_takes_every_event(self, memory: AgentMemory) -> None:
        """Those of a thread with no owner too, and kinds that later releases may add."""
        events = [Event(kind, ALICE, "1") for kind in (*_EVENTS, "a_later_kind")]
        for event in (*events, Event("thread_deleted", None, "1")):
            try:
                self._answer(memory, "memory_event", event=event)
            except Exception as error:
                pytest.fail(f"memory_event raised {error!r} for {event}")

    def test_its_own_hooks_begin_with_its_name(self, memory: AgentMemory) -> None:
        names = registry_of(memory).hooks.declared_by(self._registered(memory))
        assert [name for name in names if not name.startswith(f"{self.plugin.name}_")] == [], (
            "All plugins' hooks share one namespace"
        )

    def test_it_leaves_unknown_embedders_to_other_plugins(self, memory: AgentMemory) -> None:
        found = registry_of(memory).hooks.first(
            [self._registered(memory)], "memory_embedder", name="no_such_provider:model"
        )
        assert found is None, "memory_embedder must return None for a name that is not its own"


def _is_text(schema: dict[str, Any]) -> bool:
    return schema.get("type") == "string" and not schema.keys() & {"enum", "format", "pattern"}
