import asyncio
import inspect
import typing
from datetime import date

import pytest
from fastapi import Depends, FastAPI
from fastapi.testclient import TestClient

from agent_memory import blocking, offload
from agent_memory_user import UserMemory


class Diary:
    async def awrite(self, text: str, *, on: "date | None" = None) -> str:
        """Write a line."""
        return await offload(text.strip)

    write = blocking(awrite)


class Loud(Diary):
    async def awrite(self, text, **options):
        await asyncio.sleep(0.001)
        return await super().awrite(text.upper(), **options) + "!"


class Inherited(Loud):
    pass


class Both(Loud):
    def write(self, text):
        return super().write(text) + "?"


class Threaded(Diary):
    async def awrite(self, text):
        return await asyncio.to_thread(self.write, text)


def test_a_twin_looks_like_a_plain_function_of_its_module():
    assert not inspect.iscoroutinefunction(inspect.unwrap(Diary.write))
    assert (Diary.write.__qualname__, Diary.write.__doc__) == ("Diary.write", "Write a line.")
    assert list(inspect.signature(Diary().write).parameters) == ["text", "on"]
    assert typing.get_type_hints(Diary.write)["on"] == date | None


@pytest.mark.parametrize(
    ("args", "options"), [((), {}), (("hi", "ho"), {}), (("hi",), {"at": "noon"})]
)
def test_wrong_arguments_are_reported_under_the_name_that_was_called(args, options):
    async def on_a_loop():
        Diary().write(*args, **options)

    with pytest.raises(TypeError, match=r"^Diary\.write\(\) "):
        Diary().write(*args, **options)
    with pytest.raises(TypeError, match=r"^Diary\.write\(\) "):
        asyncio.run(on_a_loop())


def test_fastapi_takes_a_twin_for_a_dependency_and_for_a_route(open_memory):
    memory, app = open_memory(enabled_plugins=[]), FastAPI()
    app.get("/health")(lambda report=Depends(memory.health): report)  # noqa: B008
    app.get("/users")(memory.list_users)
    memory.db.write(lambda tx: None, user_id="ada")
    client = TestClient(app)
    assert client.get("/health").json() == {}
    assert client.get("/users", params={"prefix": "a", "limit": 1}).json() == ["ada"]


CASES = [(Diary, "hi"), (Loud, "HI!"), (Inherited, "HI!"), (Both, "hi?"), (Threaded, "hi")]


@pytest.mark.parametrize(("kind", "written"), CASES)
def test_a_twin_runs_the_override_of_its_async_form_once(kind, written):
    async def on_a_loop():
        return kind().write(" hi ")

    assert kind().write(" hi ") == asyncio.run(on_a_loop()) == written


def test_remember_goes_through_an_override_of_aremember(memory):
    class Masking(UserMemory):
        async def aremember(self, content, **options):
            return await super().aremember(content.replace("Lyon", "a city"), **options)

    (user := Masking(memory, "ada")).remember("I live in Lyon")
    assert [entry.content for entry in user.list_memories()] == ["I live in a city"]
