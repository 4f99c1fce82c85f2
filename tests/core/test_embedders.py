"""Embedders as they are: slow, bound to a loop, limited in their batches, paid by the call."""

import asyncio
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from langchain_core.embeddings import Embeddings
from structlog.testing import capture_logs

from agent_memory import ConfigError, MemoryPlugin, hookimpl
from agent_memory._search.calls import _own_loop
from agent_memory._search.embedder import _PROBE
from tests.core.test_search import by_topic, found, put
from tests.support.embeddings_server import embeddings_server

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def index_with(open_memory):
    return lambda embed, **more: open_memory(enabled_plugins=[], embed=embed, **more).db.index("i")


class Counting(Embeddings):
    """With a `query_prompt`, it embeds a question in a way of its own."""

    def __init__(self, query_prompt=""):
        self.texts, self.query_prompt = [], query_prompt

    def embed_documents(self, texts):
        self.texts += [text for text in texts if text != _PROBE]
        return [[len(text), 50] for text in texts]

    def embed_query(self, text):
        return self.embed_documents([self.query_prompt + text])[0]


async def test_reindexing_old_terms_pays_for_no_vector(open_memory):
    db = open_memory(enabled_plugins=[], embed=(model := Counting())).db
    text, held = await db.index("i").aprepare("עברנו לחיפה"), "SELECT terms FROM search_documents"
    await db.awrite(lambda tx: db.index("i").put(tx, "s", "a", text))
    now = await db.aread(lambda tx: tx.execute(held).fetchall())
    await db.awrite(lambda tx: tx.execute("UPDATE search_documents SET terms = body"))

    await db.index("i").areindex("s", ["a"])
    assert await db.aread(lambda tx: tx.execute(held).fetchall()) == now
    assert model.texts == [text.text]


@pytest.mark.parametrize("kind", ["function", "async", "object"])
async def test_a_hanging_embedder_leaves_words_and_holds_up_nothing_else(open_memory, kind):
    answering = threading.Event()

    def function(texts):
        answering.wait(60)
        return by_topic(texts)

    async def coroutine(texts):
        await asyncio.sleep(0 if answering.is_set() else 60)
        return by_topic(texts)

    model = Counting()
    model.embed_documents = function
    embed = {"function": function, "async": coroutine, "object": model}[kind]
    memory = open_memory(enabled_plugins=[], embed=embed, embed_timeout=0.2)
    index = memory.db.index("i")
    try:
        with capture_logs() as logs:
            texts = await asyncio.gather(*(index.aprepare(f"dog {n}") for n in range(80)))
            texts.append(index.prepare("dog", query=True))
        assert {(text.terms[0], text.vector) for text in texts} == {("dog", None)}
        assert "embed_timeout" in logs[0]["hint"]
        await asyncio.wait_for(memory.aerase_user("ada"), 30)
        assert await asyncio.wait_for(asyncio.to_thread(int), 30) == 0
    finally:
        answering.set()
    for _ in range(100):
        if (await index.aprepare("dog")).vector:
            break
    else:
        pytest.fail("The embedder answers again, but is not used.")


@pytest.fixture
def over_http():
    """An async embedder with one client, which keeps its connections."""
    with embeddings_server() as url:
        client = httpx.AsyncClient(base_url=url, trust_env=False)

        async def embed(texts):
            reply = await client.post("/embeddings", json={"model": "topics", "input": texts})
            return [each["embedding"] for each in reply.json()["data"]]

        yield embed
        _own_loop.start(client.aclose).result()
        gc.collect()  # The connections of closed loops, while their warnings are ignored.


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize("form", ["function", "object", "lambda"])
@pytest.mark.parametrize("first", ["sync", "loop"])
def test_an_async_embedder_with_a_shared_client_loses_no_vector(index_with, over_http, form, first):
    class Service:
        async def __call__(self, texts):
            return await over_http(texts)

    forms = {"function": over_http, "object": Service(), "lambda": lambda texts: over_http(texts)}
    index = index_with(forms[form])

    async def several(name):
        return await asyncio.gather(*(index.aprepare(f"dog {name} {n}") for n in range(4)))

    texts = [index.prepare("dog")] if first == "sync" else []
    for name in "ab":
        texts += asyncio.run(several(name))
        texts += [index.prepare(f"dog {name} {n} again") for n in range(2)]
    with ThreadPoolExecutor(3) as pool:
        for some in pool.map(lambda name: asyncio.run(several(name)), "cde"):
            texts += some
    assert all(text.vector for text in texts)


async def test_a_client_of_the_applications_own_loop_stays_there(index_with):
    home = asyncio.get_running_loop()

    async def embed(texts):
        if asyncio.get_running_loop() is not home:
            raise RuntimeError("The session is bound to a different event loop")
        return by_topic(texts)

    index = index_with(embed)
    assert (await index.aprepare("dog")).vector
    assert (await asyncio.to_thread(index.prepare, "coffee")).vector is None
    assert (await index.aprepare("train")).vector


def ten_at_most(texts):
    if len(texts) > 10:
        raise ValueError("batch size is invalid")
    return by_topic(texts)


def test_a_provider_with_small_batches_gives_every_text_its_vector(index_with):
    texts = index_with(ten_at_most).prepare_many([f"dog {n}" for n in range(25)])
    assert all(text.vector for text in texts)


def short_texts_only(texts):
    if max(map(len, texts)) > 500:
        raise ValueError("the input is too long")
    return by_topic(texts)


def test_a_text_that_is_too_long_is_embedded_by_its_start(open_memory, cli, monkeypatch):
    db = open_memory(enabled_plugins=[]).db
    for number, text in enumerate(["a puppy", "an espresso " + "and so on " * 500, "a dog"]):
        put(db, "a", number, text)
    monkeypatch.setenv("AGENT_MEMORY_EMBED", f"{__name__}:short_texts_only")
    assert "Reindexed 3 of 3" in cli("reindex").stdout
    db = open_memory(enabled_plugins=[]).db
    assert (sorted(found(db, "a", "dog")), found(db, "a", "coffee")) == ([0, 2], [1])


def test_a_text_that_is_always_refused_costs_no_other_its_vector(index_with):
    index = index_with(lambda texts: 1 / 0 if "banned" in texts else by_topic(texts))
    with capture_logs() as logs:
        texts = index.prepare_many(["a dog", "banned", "coffee"])
    assert [bool(text.vector) for text in texts] == [True, False, True]
    assert [log["event"] for log in logs] == ["embedder_refused_a_text"]


def test_an_embedder_that_refuses_everything_is_not_asked_text_by_text(index_with):
    calls = []
    texts = index_with(lambda texts: calls.append(texts) or 1 / 0).prepare_many(list("abcdefgh"))
    assert not any(text.vector for text in texts)
    assert len(calls) == 2


def test_a_text_is_embedded_once_until_someone_is_erased(open_memory):
    memory = open_memory(enabled_plugins=[], embed=(model := Counting()))
    index = memory.db.index("i")
    asked = index.prepare("I like tea", query=True)
    assert index.prepare("I like tea", query=True) == asked
    turn, *_ = memory.db.index("j").prepare_many(["I like tea", "ok", "ok"])
    assert model.texts == ["I like tea", "ok"]
    assert turn.vector == asked.vector
    memory.erase_user("ada")
    model.texts.clear()
    index.prepare("ok")
    assert model.texts == ["ok"]


def test_a_query_keeps_a_vector_of_its_own_if_the_model_makes_one(index_with):
    index = index_with(Counting("Represent this question for search: "))
    assert index.prepare("tea", query=True).vector != index.prepare("tea").vector


class Topics(MemoryPlugin):
    name = "topics"

    @hookimpl
    def memory_embedder(self, name):
        return by_topic if name == "topics:v-1" else None


def test_a_plugin_can_name_an_embedder(open_memory):
    db = open_memory(plugins=[Topics], embed="topics:v-1").db
    put(db, "a", 1, "a puppy")
    assert found(db, "a", "dog") == [1]
    with pytest.raises(ConfigError, match=r"topics:v-2.*No plugin knows"):
        open_memory(plugins=[Topics], embed="topics:v-2")
