import asyncio
import time as real_time
import uuid
from types import SimpleNamespace

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import ToolCallRequest
from langchain.tools import ToolRuntime
from langchain_core.documents import Document
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import ToolException, tool
from langgraph.types import Command

from agent_memory import InvalidInput, UserErased
from agent_memory_store.agent import ToolCacheMiddleware


class Scripted(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


@pytest.fixture
def runs():
    return []


@pytest.fixture(params=["sync", "async"])
def ask(request, memory, runs):
    """Has the model call a tool once for each set of arguments, at once; gives the answers."""

    @tool(response_format="content_and_artifact")
    def lookup(city: str, runtime: ToolRuntime, unit: str = "C"):
        """Look a city up."""
        runs.append(city)
        real_time.sleep(0.05 * (city == "slow"))
        if city == "erase":
            memory.erase_user("ann", scrub=False)
        if city in ("refused", "crash"):
            raise (ToolException if city == "refused" else RuntimeError)("No.")
        return f"{city} #{len(runs)}", object() if city == "odd" else [Document(city)]

    @tool
    def steer(runtime: ToolRuntime):
        """Change the state."""
        runs.append("steer")
        return Command(update={"messages": [ToolMessage("ok", tool_call_id=runtime.tool_call_id)]})

    lookup.handle_tool_error = True

    def ask(*arguments, user="ann", name="lookup", middleware=None, **options):
        calls = [{"name": name, "args": args, "id": uuid.uuid4().hex} for args in arguments]
        agent = create_agent(
            Scripted(messages=iter([AIMessage("", tool_calls=calls), "Done."])),
            [lookup, steer],
            middleware=middleware
            or [ToolCacheMiddleware(memory, [lookup, "steer"], ttl_minutes=5)],
        )
        given = {"messages": "Hi"}, {"configurable": {"user_id": user}}
        if request.param == "sync":
            state = agent.invoke(*given, **options)
        else:
            state = asyncio.run(agent.ainvoke(*given, **options))
        answers = [message for message in state["messages"] if message.type == "tool"]
        assert [answer.tool_call_id for answer in answers] == [call["id"] for call in calls]
        return answers

    return ask


def test_a_tool_runs_once_for_the_same_user_and_arguments(ask, runs):
    (first,) = ask({"city": "里昂", "unit": "C"})
    (second,) = ask({"unit": "C", "city": "里昂"})
    assert runs == ["里昂"]
    assert (second.content, second.artifact, second.name) == ("里昂 #1", first.artifact, "lookup")
    assert second.id != first.id
    ask({"city": "里昂", "unit": "F"})
    assert len(runs) == 2


def test_it_runs_again_for_another_user(ask):
    users = ["ann", "bo", None, "Ann", "ann", None]
    contents = [ask({"city": "Oslo"}, user=user)[0].content for user in users]
    contents += [ask({"city": "Oslo"}, user=None, context={"user_id": "bo"})[0].content]
    assert contents == [f"Oslo #{number}" for number in (1, 2, 3, 4, 1, 3, 2)]


def test_the_same_call_made_twice_at_once_runs_once(ask, runs):
    assert [answer.content for answer in ask(*[{"city": "slow"}] * 3)] == ["slow #1"] * 3


@pytest.mark.parametrize("ending", ["cancelled", "raises"])
async def test_if_the_first_of_nine_equal_calls_ends_early_one_other_runs(memory, runs, ending):
    cache, failing = ToolCacheMiddleware(memory, ["lookup"]), asyncio.Event()

    async def handler(request):
        runs.append(request.tool_call["id"])
        if len(runs) == 1:
            await failing.wait()
            raise ConnectionError
        await asyncio.sleep(0.05)
        return ToolMessage("Rain", tool_call_id=request.tool_call["id"])

    def call(number):
        asked = {"name": "lookup", "args": {}, "id": str(number)}
        request = ToolCallRequest(asked, None, {}, SimpleNamespace(config={}))
        return asyncio.create_task(cache.awrap_tool_call(request, handler))

    first, *others = map(call, range(9))
    while not runs:
        await asyncio.sleep(0.01)
    first.cancel() if ending == "cancelled" else failing.set()
    _, *answers = await asyncio.gather(first, *others, return_exceptions=True)
    assert ([answer.content for answer in answers], len(runs)) == (["Rain"] * 8, 2)


def test_an_error_is_never_cached(ask, runs):
    for _ in range(2):
        assert ask({"city": "refused"})[0].status == "error"
        with pytest.raises(RuntimeError):
            ask({"city": "crash"})
    assert runs == ["refused", "crash"] * 2


def test_what_cannot_be_replayed_runs_each_time(ask, runs):
    for _ in range(2):
        ask({}, name="steer")
        ask({"city": "odd"})
    assert runs == ["steer", "odd"] * 2


def test_a_result_expires_however_often_it_is_used(ask, time):
    for expected in ("Oslo #1", "Oslo #1", "Oslo #2"):
        assert ask({"city": "Oslo"})[0].content == expected
        time.passes(3)


def test_only_the_named_tools_are_cached_and_one_agent_takes_several_caches(memory, ask, runs):
    caches = [ToolCacheMiddleware(memory, ["steer"]), ToolCacheMiddleware(memory, ["other"], 1)]
    for _ in range(2):
        ask({"city": "Oslo"}, middleware=caches)
    assert len(runs) == 2


def test_cached_results_travel_with_their_user_but_are_not_trusted_on_arrival(memory, ask):
    for user in ("ann", "bo"):
        ask({"city": "Oslo"}, user=user)
    export = memory.export_user("ann")
    assert memory.erase_user("ann", scrub=False) == {"store": 1}
    memory.readmit_user("ann")
    memory.import_user(export)
    assert memory.export_user("ann") == export
    answers = [ask({"city": "Oslo"}, user=user)[0].content for user in ("ann", "ann", "bo")]
    assert answers == ["Oslo #3", "Oslo #3", "Oslo #2"]


def test_a_run_in_flight_cannot_cache_an_erased_users_result(memory, ask):
    with pytest.raises(UserErased):
        ask({"city": "erase"})
    assert memory.health()["store"]["cached_results_count"] == 0


@pytest.mark.parametrize("arguments", [("lookup",), (["lookup"], 0)])
def test_bad_arguments_are_refused(memory, arguments):
    with pytest.raises(InvalidInput):
        ToolCacheMiddleware(memory, *arguments)
