"""`examples/langgraph_dev` under the real server, which fails any run that blocks its loop."""

import json
import shutil
import threading
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote
from uuid import uuid4

import httpx
import pytest
from langgraph.graph import MessagesState, StateGraph
from langgraph_sdk import get_sync_client

from agent_memory import AgentMemory
from agent_memory.http import ApiKeys
from agent_memory_store import user_namespace
from agent_memory_user import UserMemory
from tests.support.langgraph_dev import LEFTOVERS, langgraph_dev
from tests.support.openai_server import openai_server
from tests.support.programs import wait_until
from tests.support.servers import shared_db_url

EXAMPLE = Path(__file__).parents[2] / "examples" / "langgraph_dev"
ALICE = "alice@example.com"


def connect(server, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else None
    return get_sync_client(url=server.url, api_key=None, headers=headers)


def said(text):
    return {"messages": [{"role": "user", "content": text}]}


def say(client, thread_id, text, **options):
    return texts(client.runs.wait(thread_id, "agent", input=said(text), **options))[-1]


def texts(values):
    return [message["content"] for message in values["messages"]]


def new_thread(client):
    return client.threads.create()["thread_id"]


def threads_of(memory, user_id):
    return {thread.thread_id for thread in memory.checkpointer.list_threads(user_id)}


def status_of(call, *args, **kwargs):
    with pytest.raises(httpx.HTTPStatusError) as refusal:
        call(*args, **kwargs)
    return refusal.value.response.status_code


@pytest.mark.sqlite_only
def test_a_restarted_server_finds_thread_item_and_memory_in_the_one_file(tmp_path, open_memory):
    folder = tmp_path / "project"
    alice, wei = ({"config": {"configurable": {"user_id": user}}} for user in (ALICE, "小伟"))
    with langgraph_dev(EXAMPLE, folder) as server, connect(server) as client:
        thread = new_thread(client)
        assert "Scripted model" in say(client, thread, "I live in Lyon.", **alice)
        say(client, thread, "note: buy saffron on Friday", **alice)
        say(client, new_thread(client), "我喜欢咖啡。", **wei)
        assert "no user_id" in say(client, new_thread(client), "note: whose is this?")
        before = client.threads.get_state(thread)["values"]

    # Whatever is found from here on cannot have come from the server's own pickles.
    shutil.rmtree(folder / ".langgraph_api")
    with langgraph_dev(EXAMPLE, folder) as server, connect(server) as client:
        client.threads.create(thread_id=thread, graph_id="agent")
        assert client.threads.get_state(thread)["values"] == before
        assert "buy saffron on Friday" in say(client, thread, "find: saffron", **alice)
        assert "saffron" not in say(client, new_thread(client), "find: saffron", **wei)
        to_alice = say(client, new_thread(client), "Hello", context={"user_id": ALICE})
        to_wei = say(client, new_thread(client), "你好", **wei)
    assert "Lyon" in to_alice and "咖啡" not in to_alice
    assert "咖啡" in to_wei and "Lyon" not in to_wei
    assert "Traceback" not in server.log()

    assert list(folder.rglob("*.db")) == [folder / "data" / "agent_memory.db"]
    memory = open_memory(folder / "data" / "agent_memory.db")
    assert thread in threads_of(memory, ALICE)
    [note] = memory.store.search(user_namespace(ALICE, "notes"))
    assert note.value == {"text": "buy saffron on Friday"}
    assert "Lyon" in UserMemory(memory, ALICE).recall("Lyon")[0].content


EMBEDDER = """
MEANINGS = [("cat", "kitten"), ("car", "engine")]

async def embed(texts):
    return [[sum(w in text for w in words) for words in MEANINGS] + [0.01] for text in texts]
"""


def test_the_ttl_and_index_blocks_take_effect(tmp_path, db_url, memory):
    folder = shutil.copytree(EXAMPLE, tmp_path / "project", ignore=LEFTOVERS)
    config = json.loads((folder / "langgraph.json").read_text())
    for block in ("checkpointer", "store"):
        config[block]["ttl"]["default_ttl"] = 0.1
    config["store"]["index"] = {"embed": "./meaning.py:embed", "dims": 3, "fields": ["text"]}
    (folder / "langgraph.json").write_text(json.dumps(config))
    (folder / "meaning.py").write_text(EMBEDDER)

    def stored_keys():
        rows = memory.db.read(lambda tx: tx.execute("SELECT key FROM long_term_memory").fetchall())
        return {key for (key,) in rows}

    # The server takes only whole minutes between sweeps, and a setting goes before the block.
    env = {f"AGENT_MEMORY_{name}__SWEEP_INTERVAL": "0.5" for name in ("CHECKPOINTER", "STORE")}
    env["AGENT_MEMORY_DB_PATH"] = db_url
    with langgraph_dev(EXAMPLE, folder, env=env) as server, connect(server) as client:
        client.store.put_item(["docs"], "pet", {"text": "a kitten", "aside": "engine"}, ttl=60)
        client.store.put_item(["docs"], "ride", {"text": "an engine", "aside": "cat cat"}, ttl=60)
        for query, key in (("cat", "pet"), ("car", "ride")):
            assert client.store.search_items(["docs"], query=query)["items"][0]["key"] == key

        thread = new_thread(client)
        assert "Scripted" in say(client, thread, "Hello", context={"user_id": ALICE})
        assert threads_of(memory, ALICE) == {thread}
        client.store.put_item(["docs"], "idle", {"text": "never read"})
        client.store.put_item(["docs"], "busy", {"text": "read all the time"})

        def expired():
            assert client.store.get_item(["docs"], "busy")
            return "idle" not in stored_keys() and not threads_of(memory, ALICE)

        wait_until(expired)
        assert stored_keys() == {"pet", "ride", "busy"}
        assert not client.threads.get_state(thread)["values"].get("messages")
    assert "Traceback" not in server.log()


@pytest.fixture(scope="module")
def secured(request, tmp_path_factory):
    """The config with authentication, and a model that it reaches over HTTP."""
    folder = tmp_path_factory.mktemp("secured")
    db_url = shared_db_url(request, folder)
    with openai_server() as model, AgentMemory(db_url) as memory:
        env = {"AGENT_MEMORY_DB_PATH": db_url, "AGENT_MODEL": "openai:gpt-4o-mini", **model.env}
        with langgraph_dev(EXAMPLE, config="langgraph.auth.json", env=env) as server:
            yield SimpleNamespace(server=server, model=model, memory=memory)


@pytest.fixture
def sign_in(secured):
    """Makes a new user, whose id holds what a path and a namespace label cannot."""
    with ExitStack() as stack:

        def user(name, admin=False):
            user_id = f"{name}/{uuid4().hex[:8]}@例子.cn"
            key = ApiKeys(secured.memory).create(user_id, admin=admin)
            client = stack.enter_context(connect(secured.server, key))
            client.id, client.path = user_id, f"/users/{quote(user_id, safe='')}"
            return client

        yield user


@pytest.fixture
def alice(sign_in):
    return sign_in("alice")


@pytest.fixture
def bob(sign_in):
    return sign_in("bob")


@pytest.mark.parametrize(
    "headers", [{}, {"Authorization": "Bearer guess"}, {"x-auth-scheme": "langsmith"}]
)
def test_nothing_opens_without_a_key(secured, headers):
    with httpx.Client(base_url=secured.server.url, headers=headers) as http:
        assert http.post("/threads", json={}).status_code == 401
        assert http.post("/store/items/search", json={"namespace_prefix": []}).status_code == 401
        assert http.get("/users/alice/memory").status_code == 401
        assert http.get("/health").json() == {"status": "healthy"}


def test_an_owner_is_never_refused_their_own_thread(secured, alice):
    thread = new_thread(alice)
    secured.model.replies[:] = ["First.", "Second.", "On the copy.", "On the fork."]
    assert say(alice, thread, "One") == "First."
    state = alice.threads.get_state(thread)
    assert texts(state["values"]) == ["One", "First."]
    assert alice.threads.get_state(thread, checkpoint=state["checkpoint"]) == state
    assert alice.threads.get_history(thread)[0]["values"] == state["values"]

    alice.threads.update_state(thread, said("Added"))
    say(alice, thread, "Two")
    whole = ["One", "First.", "Added", "Two", "Second."]
    assert texts(alice.threads.get_state(thread)["values"]) == whole

    copy = alice.threads.copy(thread)["thread_id"]
    say(alice, copy, "Three")
    assert texts(alice.threads.get_state(copy)["values"]) == [*whole, "Three", "On the copy."]

    fork = alice.runs.wait(thread, "agent", input=said("Or"), checkpoint=state["checkpoint"])
    assert texts(fork) == ["One", "First.", "Or", "On the fork."]
    assert threads_of(secured.memory, alice.id) == {thread, copy}
    alice.threads.delete(thread)
    assert threads_of(secured.memory, alice.id) == {copy}


class Stall(list):
    """Replies whose first waits until it is released."""

    def __init__(self):
        super().__init__(["Too late."])
        self.reached, self.released = threading.Event(), threading.Event()

    def pop(self, index):
        reply = super().pop(index)
        self.reached.set()
        self.released.wait(60)
        return reply


def test_an_owner_rolls_a_run_back_and_another_user_cannot(secured, alice, bob):
    thread = new_thread(alice)
    say(alice, thread, "One")
    secured.model.replies = stall = Stall()
    try:
        run = alice.runs.create(thread, "agent", input=said("A slip"))["run_id"]
        assert stall.reached.wait(60)
        wait_until(lambda: "A slip" in texts(alice.threads.get_state(thread)["values"]))
        assert status_of(bob.runs.cancel, thread, run, action="rollback") == 404
        assert status_of(say, bob, thread, "Mine", multitask_strategy="rollback") == 403
        say(alice, thread, "Two", multitask_strategy="rollback")
    finally:
        stall.released.set()
        secured.model.replies = []
    assert texts(alice.threads.get_state(thread)["values"]) == ["One", "OK.", "Two", "OK."]
    assert "A slip" not in json.dumps(alice.threads.get_history(thread, limit=100))


def test_another_user_is_refused_a_thread(secured, alice, bob):
    thread = new_thread(alice)
    say(alice, thread, "My locker is number 4711")
    before = alice.threads.get_history(thread)
    for call, *args in (
        (bob.threads.get,),
        (bob.threads.get_state,),
        (bob.threads.get_history,),
        (bob.threads.update_state, said("Added")),
        (bob.threads.copy,),
        (bob.threads.delete,),
        (lambda thread: bob.threads.update(thread, metadata={"owner": bob.id}),),
        (lambda thread: say(bob, thread, "Hi", context={"user_id": alice.id}),),
    ):
        assert status_of(call, thread, *args) in (403, 404, 409)
    assert bob.threads.search() == []
    assert alice.threads.get_history(thread) == before
    assert threads_of(secured.memory, bob.id) == set()


def test_a_thread_that_the_server_does_not_list_is_still_its_owners(secured, alice, bob):
    thread = str(uuid4())
    graph = StateGraph(MessagesState).add_node("model", lambda state: {}).set_entry_point("model")
    config = {"configurable": {"thread_id": thread, "user_id": alice.id}}
    graph.compile(secured.memory.checkpointer).invoke(said("From a script"), config)

    assert status_of(bob.threads.create, thread_id=thread, graph_id="agent") == 403
    assert status_of(say, bob, thread, "Hi", if_not_exists="create") == 403
    assert status_of(bob.threads.get_state, thread) == 404
    alice.threads.create(thread_id=thread, graph_id="agent")
    assert texts(alice.threads.get_state(thread)["values"]) == ["From a script"]


def test_the_key_decides_whose_memory_a_run_gets(secured, alice, bob):
    say(alice, new_thread(alice), "I live in Lyon.")
    say(alice, new_thread(alice), "Hello")
    assert "Lyon" in json.dumps(secured.model.requests[-1])
    say(bob, new_thread(bob), "I live in Oslo.", config={"configurable": {"user_id": alice.id}})
    assert "Lyon" not in json.dumps(secured.model.requests[-1])
    for user, city in ((alice, "Lyon"), (bob, "Oslo")):
        [known] = user.http.get(f"{user.path}/memory")["results"]
        assert city in known["content"]


def test_each_user_reaches_only_their_own_items(secured, alice, bob):
    secured.model.replies[:] = [("save_note", {"text": "buy saffron"})]
    say(alice, new_thread(alice), "Note that down")
    notes = user_namespace(alice.id, "notes")
    [note] = alice.store.search_items(notes, query="saffron")["items"]
    assert alice.store.get_item(notes, note["key"])["value"] == {"text": "buy saffron"}
    assert alice.store.list_namespaces(prefix=notes[:2])["namespaces"] == [list(notes)]
    for call, *args in (
        (bob.store.get_item, notes, note["key"]),
        (bob.store.put_item, notes, note["key"], {}),
        (bob.store.delete_item, notes, note["key"]),
        (bob.store.search_items, notes),
        (bob.store.search_items, ["users"]),
        (bob.store.list_namespaces,),
        (bob.store.list_namespaces, ["users", "*"]),
    ):
        assert status_of(call, *args) == 403


def test_the_mounted_routes_check_for_themselves_and_erase_everything(secured, sign_in, alice, bob):
    say(alice, new_thread(alice), "I live in Lyon.")
    alice.store.put_item(user_namespace(alice.id), "theme", {"dark": True})
    assert status_of(bob.http.get, f"{alice.path}/export") == 403
    for content, status in (("", 422), ("x" * 2**21, 413)):
        body = {"content": content}
        assert status_of(alice.http.post, f"{alice.path}/memory", json=body) == status
    assert alice.http.put(f"{alice.path}/preferences", json={"key": "timezone", "value": "utc"})
    for route in ("memory/search?query=Lyon", "context", "summary", "export"):
        assert "Lyon" in json.dumps(alice.http.get(f"{alice.path}/{route}"))
    assert "/users/{user_id}/memory" in alice.http.get("/openapi.json")["paths"]
    assert sign_in("root", admin=True).http.get("/health")["plugins"]["store"]["records_count"]

    counts = alice.http.client.delete(alice.path).json()
    assert min(counts[name] for name in ("checkpointer", "store", "user_memory")) > 0
    assert threads_of(secured.memory, alice.id) == set()
    assert status_of(alice.threads.search) == 401
