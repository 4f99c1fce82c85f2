import json
from functools import partial

import httpx
import pytest
from langchain.embeddings import init_embeddings

from agent_memory import ConfigError
from agent_memory_store import Store, get_store
from tests.support.embeddings_server import embeddings_server
from tests.support.langgraph_dev import langgraph_dev
from tests.support.programs import ROOT

NOTES = ("notes",)
EMBEDDERS = ROOT / "tests/store/embedders.py"


@pytest.fixture
def block(monkeypatch, db_url):
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", db_url)
    return lambda **parts: monkeypatch.setenv("LANGGRAPH_STORE", json.dumps(parts))


async def test_the_factory_can_be_entered_or_awaited(block):
    async with get_store() as entered:
        await entered.aput(NOTES, "a", {})
    awaited = await get_store()
    assert isinstance(awaited, Store)
    assert await awaited.aget(NOTES, "a")


async def test_the_ttl_block_applies_in_minutes_also_to_a_put_with_no_ttl(block, time):
    block(ttl={"default_ttl": 10, "refresh_on_read": False, "sweep_interval_minutes": 2})
    async with get_store() as store:
        await store.aput(NOTES, "a", {}, ttl=None)
        time.passes(9)
        assert await store.aget(NOTES, "a")
    async with get_store() as store:
        time.passes(2)
        assert await store.aget(NOTES, "a") is None


def test_a_setting_wins_over_the_block(block, open_memory):
    block(ttl={"default_ttl": 10, "sweep_interval_minutes": 2})
    settings = open_memory(store={"ttl_days": 3}).plugins.get("store").settings
    assert (settings.ttl_days, settings.sweep_interval) == (3, 120)


@pytest.mark.parametrize("embed", [f"{EMBEDDERS}:by_topic", "tests.store.embedders:by_topic"])
async def test_the_index_block_gives_the_embedder_and_the_fields(block, embed):
    block(index={"embed": embed, "dims": 3, "fields": ["title"]})
    async with get_store() as store:
        await store.aput(NOTES, "a", {"title": "puppy", "more": "espresso"})
        assert len(await store.asearch(NOTES, query="dog")) == 1
        assert await store.asearch(NOTES, query="espresso") == []


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with embeddings_server() as url:
        # Otherwise the client downloads a tokenizer, to send tokens in place of text.
        options = {"base_url": url, "api_key": "-", "check_embedding_ctx_length": False}
        monkeypatch.setattr(
            "langchain.embeddings.init_embeddings", partial(init_embeddings, **options)
        )
        yield


def test_the_setting_embed_takes_a_providers_model(open_memory, provider):
    store = open_memory(embed="openai:topics").store
    store.put(NOTES, "a", {"text": "puppy"})
    assert len(store.search(NOTES, query="dog")) == 1


async def test_the_index_block_takes_a_providers_model(block, provider):
    block(index={"embed": "openai:topics"})
    async with get_store() as store:
        await store.aput(NOTES, "a", {"text": "puppy"})
        assert len(await store.asearch(NOTES, query="dog")) == 1


async def test_a_mistake_in_the_block_is_named(block):
    block(ttl={"default_ttl": "a week"})
    with pytest.raises(ConfigError, match=r"langgraph\.json.*store\.ttl\.default_ttl"):
        await get_store()


def test_the_real_server_applies_both_blocks(tmp_path, db_url, open_memory):
    (project := tmp_path / "project").mkdir()
    (project / "app.py").write_text(
        EMBEDDERS.read_text(encoding="utf-8")
        + "\nfrom langgraph.graph import StateGraph"
        + "\ngraph = StateGraph(dict).add_node('n', lambda s: s).set_entry_point('n').compile()"
        + "\nasync def embed(texts):\n    return by_topic(texts)\n",
        encoding="utf-8",
    )
    store = {
        "path": "agent_memory_store.get_store",
        "ttl": {"default_ttl": 90},
        "index": {"embed": "./app.py:embed", "dims": 3, "fields": ["title"]},
    }
    config = {"dependencies": ["."], "graphs": {"g": "./app.py:graph"}, "store": store}
    (project / "langgraph.json").write_text(json.dumps(config))
    item = {"namespace": ["users", "ann"], "key": "a", "value": {"title": "puppy", "x": "train"}}
    with (
        langgraph_dev(project, env={"AGENT_MEMORY_DB_PATH": db_url}) as server,
        httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client,
    ):
        client.put("/store/items", json=item).raise_for_status()
        for query, count in (("dog", 1), ("train", 0)):
            body = {"namespace_prefix": ["users"], "query": query}
            assert len(client.post("/store/items/search", json=body).json()["items"]) == count
        assert "Blocking call" not in server.log()
    assert open_memory().export_user("ann")["plugins"]["store"]["items"][0]["ttl"] == 90
