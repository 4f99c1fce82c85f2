"""Each warm page of the inspector on a large database, beside the same page on the demo's data.

The large one has the demo's data and 10,000 more users, each with a name, memories, a conversation,
a thread and an item. Alice has 1,000 memories and 100,000 turns: half in one conversation, and half
in conversations of 20. Both are served by the real command.
"""

import asyncio
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from langgraph.graph import START, MessagesState, StateGraph
from measure import arguments, interleave, print_table, ratio
from user_speed import Prose

from agent_memory import AgentMemory
from agent_memory_inspector.demo import populate
from agent_memory_inspector.paging import page_of
from agent_memory_user import UserMemory

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.inspector import running
from tests.support.postgres import running_server

ALICE, LONG = "demo-alice", "demo-alice-monday-1"
HERS = f"user={ALICE}"


async def grow(memory, users, turns):
    prose = Prose(0)
    graph = StateGraph(MessagesState).add_node("chat", lambda state: {}).add_edge(START, "chat")
    graph = graph.compile(memory.checkpointer)

    def messages(count):
        """One in a hundred has the word that is searched for."""
        texts = (prose() + " hiking" * (prose.random.random() < 0.01) for _ in range(count))
        return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(texts)]

    async def add_user(user_id):
        user, said = UserMemory(memory, user_id), messages(2)
        await user.aupdate_profile(prose(2))
        for _ in range(2):
            await user.aremember(prose(6))
        await user.aadd_conversation(user_id, said, learn=False)
        await memory.store.aput(("users", user_id, "notes"), "note", {"text": said[0]["content"]})
        config = {"configurable": {"thread_id": user_id, "user_id": user_id}}
        await graph.aupdate_state(config, {"messages": said}, "chat")

    for start in range(0, users, 100):
        await asyncio.gather(*(add_user(f"user-{n:05}") for n in range(start, start + 100)))
    alice = UserMemory(memory, ALICE)
    await asyncio.gather(*(alice.aremember(each["content"]) for each in messages(turns // 100)))
    await alice.aadd_conversation(LONG, messages(turns // 2), learn=False)
    for number in range(turns // 40):
        await alice.aadd_conversation(f"chat-{number}", messages(20), learn=False)


def pages(memory):
    """Where a page is the last of its list, each database has its own last."""
    alice = UserMemory(memory, ALICE)
    (oslo,) = (entry for entry in alice.list_memories() if entry.content == "I live in Oslo")
    sessions = {session.session_id: session.turn_count for session in alice.sessions()}
    (first,) = alice.session_history(LONG, limit=1)
    conversation = f"/user/conversation?{HERS}&id={LONG}"
    return {
        "Users": "/",
        "Users, last page": f"/?page={page_of(len(memory.list_users()) - 1)}",
        "Users, search": "/?q=alice",
        "Memories": f"/user/memories?{HERS}",
        "Memories, search": f"/user/memories?{HERS}&q=hiking",
        "A memory": f"/user/memory?{HERS}&id={oslo.id}",
        "Profile": f"/user/profile?{HERS}",
        "Conversations": f"/user/conversations?{HERS}",
        "Conversations, search": f"/user/conversations?{HERS}&q=hiking",
        "Conversations, search for rare text": f"/user/conversations?{HERS}&q=moved+to+Oslo",
        "A conversation": conversation,
        "A conversation, middle page": f"{conversation}&page={page_of(sessions[LONG] // 2)}",
        "A conversation, last page": f"{conversation}&page={page_of(sessions[LONG] - 1)}",
        "What the model held": f"/user/turn/held?{HERS}&id={first.id}",
        "Preview": f"/user/preview?{HERS}&message=Where+did+we+say+I+should+go+hiking",
        "Threads": "/threads",
        "Threads, waiting": "/threads?status=waiting",
        "Threads, search": "/threads?q=alice",
        "A thread": f"/thread?id={LONG}",
        "Store": "/store",
        "Store, the users' namespaces": "/store?ns=users",
        "Store, search": "/store?q=hiking",
        "Health": "/health",
    }


@contextmanager
def by_http(url):
    """A bare client, whose own time flatters no ratio."""
    link = urlsplit(url)
    connection = HTTPConnection(link.netloc)
    connection.request("GET", f"/?{link.query}")
    with connection.getresponse() as answer:
        cookie = answer.headers["Set-Cookie"].partition(";")[0]

    def load(path):
        try:
            connection.request("GET", path, headers={"Cookie": cookie})
            answer = connection.getresponse()
        except (BrokenPipeError, ConnectionResetError):
            connection.close()  # It lay idle while the other server warmed up.
            return load(path)
        assert answer.read() and answer.status == 200, path
        return None

    yield load
    connection.close()


@contextmanager
def by_browser(playwright, url):
    with playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
        page = browser.new_page()
        page.goto(url)

        def load(path):
            assert page.goto(url.partition("/?")[0] + path).ok, path

        yield load


def cpu_seconds(pid):
    """Of all of a process's threads, on Linux."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def milliseconds(clock, load, path, repeats):
    """The fastest of some loads: at a few milliseconds, anything else on the machine shows."""
    spent = []
    for _ in range(repeats):
        start = clock()
        load(path)
        spent.append((clock() - start) * 1000)
    return min(spent)


def compare(locations, client, rounds, repeats, cpu):
    with ExitStack() as stack:
        clocks, loads, paths = {}, {}, {}
        for size, location in locations.items():
            with AgentMemory(location) as memory:
                paths[size] = pages(memory)
            url, pid = stack.enter_context(running("--db", location, "inspect", "--no-browser"))
            clocks[size] = partial(cpu_seconds, pid) if cpu else time.perf_counter
            loads[size] = stack.enter_context(client(url))
        for name in paths["demo"]:
            timers = {
                s: partial(milliseconds, clocks[s], loads[s], paths[s][name]) for s in locations
            }
            first = timers["large"](1)
            timers["demo"](1)
            spent = interleave({s: partial(timer, repeats) for s, timer in timers.items()}, rounds)
            medians = [f"{statistics.median(spent[size]):.1f}" for size in locations]
            yield name, *medians, ratio(spent["large"], spent["demo"]), f"{first:,.0f}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--browser", action="store_true", help="time each load in Chromium")
    parser.add_argument("--cpu", action="store_true", help="count the CPU time of the command")
    parser.add_argument("--postgres", action="store_true", help="on a temporary server")
    parser.add_argument("--keep", metavar="FOLDER", help="keep the files here, for the next run")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(options.keep or stack.enter_context(tempfile.TemporaryDirectory()))
        locations = {size: str(folder / f"{size}.db") for size in ("demo", "large")}
        if options.postgres:
            server = stack.enter_context(running_server())
            locations = {size: server.new_database() for size in locations}
        for size, location in locations.items():
            with AgentMemory(location) as memory:
                if not memory.list_users(limit=1):
                    populate(memory)
                    if size == "large":
                        sizes = (100, 1000) if options.quick else (10_000, 100_000)
                        asyncio.run(grow(memory, *sizes))
        client, rounds, repeats = by_http, 2 if options.quick else 5, 9
        if options.browser:
            from playwright.sync_api import sync_playwright

            client, repeats = partial(by_browser, stack.enter_context(sync_playwright())), 1
        header = "Page", "Demo, ms", "Large, ms", "Ratio", "First visit, ms"
        print_table(header, list(compare(locations, client, rounds, repeats, options.cpu)))


if __name__ == "__main__":
    main()
