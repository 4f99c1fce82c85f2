"""Two runs at once on one thread, with no `hold`."""

import asyncio
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import AIMessage
from langgraph.errors import GraphRecursionError, InvalidUpdateError
from langgraph.func import entrypoint
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

from agent_memory_checkpointer import ThreadBusy, leases
from agent_memory_checkpointer import lines as lines_module
from tests.checkpointer.graphs import (
    DeltaState,
    TranscriptState,
    approval,
    chat,
    contents,
    dialogue,
    on,
    say,
)
from tests.support import programs

YES = Command(resume="yes")


def one_node(saver, node, **options):
    builder = StateGraph(MessagesState).add_node("node", node).add_edge(START, "node")
    return builder.compile(saver, **options)


def state_of(saver, thread_id="t"):
    return contents(chat(saver).get_state(on(thread_id)).values)


def held(sql):
    return sql("SELECT thread_id FROM checkpoint_threads WHERE held_until > 0")


class Gate:
    """A node that stops until it is let through."""

    def __init__(self):
        self.reached, self.opened, self.passes = threading.Event(), threading.Event(), 0

    def __call__(self, state=None):
        self.passes += 1
        self.reached.set()
        assert self.opened.wait(60)
        return {"messages": AIMessage("slow")}

    def open_soon(self):
        assert self.reached.wait(60)
        threading.Timer(0.15, self.opened.set).start()


@pytest.fixture
def pool():
    with ThreadPoolExecutor(8) as threads:
        yield threads


@pytest.fixture
def impatient(open_memory):
    return open_memory(busy_timeout=0).checkpointer


@pytest.fixture
def as_if_apart(monkeypatch):
    """Runs learn of each other only from the database, as those of two processes do."""
    monkeypatch.setattr(lines_module, "join", lambda key, claim: ())


@pytest.mark.parametrize("durability", ["async", "sync", "exit"])
@pytest.mark.parametrize("state", [MessagesState, DeltaState, TranscriptState])
def test_messages_sent_at_once_wait_and_are_all_kept(saver, pool, state, durability):
    graph = chat(saver, state)
    list(pool.map(lambda said: say(graph, on("t"), said, durability=durability), "abcd"))
    kept = contents(graph.get_state(on("t")).values)
    assert kept == dialogue(*kept[::2]) and sorted(kept[::2]) == list("abcd")


@pytest.mark.parametrize("thread_id", ["t", uuid.UUID(int=1)])
async def test_async_runs_go_in_the_order_of_their_arrival(saver, thread_id):
    graph = chat(saver)
    await asyncio.gather(*(graph.ainvoke({"messages": said}, on(thread_id)) for said in "abcd"))
    assert state_of(saver, thread_id) == dialogue(*"abcd")


@pytest.mark.parametrize("durability", ["async", "exit"])
@pytest.mark.parametrize("state", [MessagesState, DeltaState])
def test_a_race_between_processes_loses_nothing_acknowledged(
    open_memory, pool, as_if_apart, state, durability
):
    graphs = [chat(open_memory().checkpointer, state) for _ in range(4)]

    def send(number):
        try:
            say(graphs[number % 4], on("t"), str(number), durability=durability)
        except ThreadBusy:
            return None
        return str(number)

    acknowledged = set(pool.map(send, range(24))) - {None}
    kept = contents(graphs[0].get_state(on("t")).values)
    assert acknowledged and kept == dialogue(*kept[::2]) and set(kept[::2]) == acknowledged


@pytest.mark.parametrize("named", [False, True], ids=["latest", "named"])
@pytest.mark.parametrize("stop", ["interrupt", "breakpoint", "entrypoint"])
def test_an_approval_sent_twice_acts_once(open_memory, pool, as_if_apart, stop, named):
    def build(saver):
        if stop == "breakpoint":
            return one_node(saver, gate, interrupt_before=["node"])
        if stop == "entrypoint":
            return entrypoint(checkpointer=saver)(lambda _: interrupt("Sure?") and gate())
        return approval(saver, gate)

    def approve(graph):
        try:
            return graph.invoke(None if stop == "breakpoint" and not named else YES, config)
        except ThreadBusy:
            return None

    gate = Gate()
    graphs = [build(open_memory().checkpointer) for _ in range(2)]
    graphs[0].invoke({"messages": "Pay"}, on("t"))
    config = graphs[0].get_state(on("t")).config if named else on("t")
    results = pool.map(approve, graphs)
    gate.open_soon()

    assert any(list(results)) and gate.passes == 1


def test_a_second_approval_does_not_answer_the_next_question(saver, pool):
    def two_questions(state):
        interrupt("Pay 5?")
        gate()
        interrupt("Pay 5,000?")
        pytest.fail("Nobody approved this.")

    graph = one_node(saver, two_questions)
    gate = Gate()
    graph.invoke({"messages": "Pay"}, on("t"))
    first = pool.submit(graph.invoke, YES, on("t"))
    gate.open_soon()
    with pytest.raises(ThreadBusy, match="Read its state"):
        graph.invoke(YES, on("t"))
    assert first.result()["__interrupt__"][0].value == "Pay 5,000?"


async def test_a_sync_graph_on_a_loops_thread_keeps_others_out_too(saver, impatient):
    def act():
        with ThreadPoolExecutor() as other, pytest.raises(ThreadBusy):
            other.submit(approval(impatient).invoke, YES, on("t")).result()

    say(approval(saver), on("t"), "Pay")
    assert contents(approval(saver, act).invoke(YES, on("t"))) == ["Pay", "Answer: yes"]


@pytest.mark.parametrize("later", ["run", "update", "fork"])
def test_whatever_comes_during_a_run_waits_for_it(saver, impatient, pool, later):
    say(chat(saver), on("t"), "a")
    earlier, gate = chat(saver).get_state(on("t")).config, Gate()

    def go(through):
        if later == "update":
            return chat(through).update_state(on("t"), {"messages": "c"}, as_node="reply")
        return say(chat(through), earlier if later == "fork" else on("t"), "c")

    first = pool.submit(say, one_node(saver, gate), on("t"), "b")
    assert gate.reached.wait(60)
    with pytest.raises(ThreadBusy, match="still using the thread 't'"):
        go(impatient)
    gate.open_soon()
    go(saver)

    assert first.result() == [*dialogue("a"), "b", "slow"]
    before = dialogue("a") if later == "fork" else first.result()
    assert state_of(saver) == before + (["c"] if later == "update" else dialogue("c"))


def test_an_update_that_a_whole_run_overtook_is_refused(saver, pool):
    def route(state):
        if state["messages"][-1].content == "late":
            pool.submit(say, chat(saver), on("t"), "b").result()
        return "__end__"

    builder = StateGraph(MessagesState).add_node("reply", lambda _: {}).add_edge(START, "reply")
    graph = builder.add_conditional_edges("reply", route).compile(saver)
    say(chat(saver), on("t"), "a")
    with pytest.raises(ThreadBusy, match="since this one read it"):
        graph.update_state(on("t"), {"messages": "late"}, as_node="reply")
    assert state_of(saver) == dialogue("a", "b")


def fail(_):
    raise KeyError


def failing(kind, graph, given):
    with pytest.raises(kind) as error:
        graph.invoke(given, on("t") | {"recursion_limit": 3})
    return error


ENDINGS = {
    "done": lambda saver: say(chat(saver), on("t"), "a"),
    "interrupt": lambda saver: say(approval(saver), on("t"), "a"),
    "breakpoint": lambda saver: say(chat(saver), on("t"), "a", interrupt_before=["reply"]),
    "error": lambda saver: failing(KeyError, one_node(saver, fail), {"messages": "a"}),
    "too many steps": lambda saver: failing(
        GraphRecursionError, one_node(saver, lambda _: Command(goto="node")), {"messages": "a"}
    ),
    "bad input": lambda saver: failing(
        InvalidUpdateError, chat(saver), Command(resume="yes", graph=Command.PARENT)
    ),
    "closed stream": lambda saver: next(
        chat(saver).stream({"messages": "a"}, on("t"), stream_mode="values")
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_thread_is_free_however_a_run_ends(saver, impatient, pool, sql, ending):
    say(approval(saver), on("t"), "Pay")
    error = ENDINGS[ending](saver)  # Its traceback keeps the run's frames alive.

    programs.wait_until(lambda: not held(sql))
    assert pool.submit(say, chat(impatient), on("t"), "b").result()[-2:] == dialogue("b"), error


async def test_a_cancelled_run_frees_the_thread(saver, sql):
    async def slow(_):
        await asyncio.sleep(60)

    say(approval(saver), on("t"), "Pay")
    for pause in (0, 0.001, 0.004, 0.05):
        run = asyncio.create_task(one_node(saver, slow).ainvoke({"messages": "a"}, on("t")))
        await asyncio.sleep(pause)
        run.cancel()
        await asyncio.wait([run])
    await asyncio.wait_for(chat(saver).ainvoke({"messages": "b"}, on("t")), 20)
    programs.wait_until(lambda: not held(sql))


def test_a_caller_may_answer_inside_the_loop_that_reads_the_stream(saver):
    graph = approval(saver)
    for event in graph.stream({"messages": "Pay"}, on("t")):
        if "__interrupt__" in event:
            graph.invoke(YES, on("t"))
    assert state_of(saver) == ["Pay", "Answer: yes"]


async def test_an_async_caller_may_too(saver):
    graph = approval(saver)
    async for event in graph.astream({"messages": "Pay"}, on("t")):
        if "__interrupt__" in event:
            await graph.ainvoke(YES, on("t"))
    assert state_of(saver) == ["Pay", "Answer: yes"]


def test_a_stream_that_its_caller_left_open_gives_way_to_their_next_run(saver):
    events = chat(saver).stream({"messages": "a"}, on("t"), stream_mode="values")
    next(events)
    assert say(chat(saver), on("t"), "b") == ["a", *dialogue("b")]
    with pytest.raises(ThreadBusy):
        list(events)
    assert state_of(saver) == ["a", *dialogue("b")]


def test_a_long_run_keeps_its_lease(open_memory, pool, monkeypatch, as_if_apart):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.5)
    gate = Gate()
    first = pool.submit(say, one_node(open_memory().checkpointer, gate), on("t"), "a")
    assert gate.reached.wait(60)
    time.sleep(0.8)
    with pytest.raises(ThreadBusy):
        say(chat(open_memory(busy_timeout=0).checkpointer), on("t"), "b")
    gate.opened.set()
    assert first.result() == ["a", "slow"]


def test_the_lease_of_a_run_that_died_on_another_machine_runs_out(impatient, sql, monkeypatch):
    monkeypatch.setattr(leases, "_LONGEST_PAUSE", 0.001)
    say(chat(impatient), on("t"), "a")
    lease = "UPDATE checkpoint_threads SET holder = 'elsewhere.1.1.', held_until = ?"
    sql(lease, time.time() + 20)
    with pytest.raises(ThreadBusy):
        say(chat(impatient), on("t"), "b")
    sql(lease, time.time() - 1)
    assert say(chat(impatient), on("t"), "b") == dialogue("a", "b")


def test_another_process_keeps_the_thread_until_it_is_killed(impatient, db_url):
    say(approval(impatient), on("t"), "Pay")
    other = programs.start(
        """
        import sys
        from langgraph.types import Command
        from agent_memory import AgentMemory
        from tests.checkpointer.graphs import approval, on
        saver = AgentMemory(sys.argv[1], enabled_plugins=["checkpointer"]).checkpointer
        approval(saver, lambda: input("acting\\n")).invoke(Command(resume="yes"), on("t"))
        """,
        db_url,
    )
    with other:
        try:
            assert other.stdout.readline() == "acting\n"
            with pytest.raises(ThreadBusy):
                approval(impatient, pytest.fail).invoke(YES, on("t"))
        finally:
            other.kill()
    assert contents(approval(impatient).invoke(YES, on("t"))) == ["Pay", "Answer: yes"]


@pytest.mark.sqlite_only
def test_an_ordinary_run_makes_no_write_for_its_lease(memory, saver, sql, monkeypatch):
    say(chat(saver), on("t"), "a")
    for name in ("awrite", "defer"):
        monkeypatch.setattr(saver.operations.db, name, lambda *_, **__: pytest.fail("It wrote."))
    assert say(chat(saver), on("t"), "b") == dialogue("a", "b")
    monkeypatch.undo()
    assert not held(sql)


def test_a_thread_does_not_expire_while_it_is_resumed(open_memory, sql):
    def act():
        sql("UPDATE checkpoint_threads SET updated_at = 0")
        assert memory.sweep() == {"checkpointer": 0}

    memory = open_memory(ttl_days=1)
    say(approval(memory.checkpointer), on("t"), "Pay")
    approval(memory.checkpointer, act).invoke(YES, on("t"), durability="exit")
    assert state_of(memory.checkpointer) == ["Pay", "Answer: yes"]


@pytest.mark.parametrize("thread_id", ["t", uuid.UUID(int=1)])
async def test_a_graph_that_a_node_calls_on_its_own_thread_is_part_of_its_run(
    impatient, pool, thread_id
):
    async def node(_):
        inner = await chat(impatient).ainvoke({"messages": "inner"}, on(thread_id))
        with pytest.raises(ThreadBusy):
            await asyncio.wrap_future(pool.submit(say, chat(impatient), on(thread_id), "other"))
        return {"messages": inner["messages"][-1]}

    await one_node(impatient, node).ainvoke({"messages": "a"}, on(thread_id), durability="sync")
    assert state_of(impatient, thread_id) == ["a", "You said: inner"]
