import json
import os
import re
import sqlite3

import pytest
from langgraph.store.base import PutOp
from structlog.testing import capture_logs

from agent_memory_store.namespaces import path_of
from tests.store import embedders
from tests.support.programs import ROOT

NOTES = ("users", "alice", "notes")
TEXTS = {
    "drink": "An espresso every morning",
    "pet": "Our puppy is called Rex",
    "trip": "She was running for the railway station",
    "zh": "我每天早上喝咖啡",
    "curry": "他喜欢吃咖喱",
}


def fill(store):
    store.batch(PutOp(NOTES, key, {"text": text}) for key, text in TEXTS.items())
    return store


def keys(store, query=None, prefix=NOTES, **options):
    return [item.key for item in store.search(prefix, query=query, **options)]


def test_with_no_embedder_a_query_ranks_by_words(store):
    fill(store).put(NOTES, "both", {"text": "The puppy runs"})
    found = store.search(NOTES, query="running puppies")
    assert [found[0].key, {item.key for item in found[1:]}] == ["both", {"pet", "trip"}]
    assert 1 == found[0].score > found[1].score >= found[2].score > 0
    assert keys(store, "咖啡") == ["zh"]
    assert keys(store, "submarine") == []


@pytest.mark.parametrize("query", ["", "tea"])
def test_browse_keeps_to_one_namespace_unless_nested(store, query):
    for key, namespace in {"here": ("a",), "below": ("a", " "), "beside": ("a ",)}.items():
        store.put(namespace, key, {"text": "tea"})
    assert [item.key for item in store.browse(("a",), query)] == ["here"]
    assert [item.key for item in store.browse(("a",), query, nested=True)] == ["below", "here"]
    assert store.browse((), query) == []


@pytest.mark.parametrize("query", [None, "", "  "])
def test_with_no_query_the_last_updated_come_first(store, query):
    fill(store).put((*NOTES, "old"), "elsewhere", {})
    store.put(NOTES, "pet", {})
    assert keys(store, query) == ["pet", "elsewhere", "curry", "zh", "trip", "drink"]
    assert store.search(NOTES, query=query)[0].score is None


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"puppy', ["pet"]),
        ("NEAR(puppy, 3)", ["pet"]),
        ("NOT puppy", ["pet"]),
        ("-puppy' OR 1=1 --", ["pet"]),
        ("text:puppy\x00", ["pet"]),
        ("pup*", []),
        ("%", []),
        ("*", []),
        ("_", []),
    ],
)
def test_a_query_is_never_syntax(store, query, expected):
    assert keys(fill(store), query) == expected


def test_the_whole_value_is_searched_with_the_names_that_mean_something(store):
    store.put(NOTES, "a", {"favorite_color": "blue", "more": [{"text": "one\ntwo"}], "year": 1984})
    for query in ("color", "blue", "two", "1984"):
        assert keys(store, query) == ["a"]
    assert keys(store, "text") == []


@pytest.mark.parametrize(
    ("index", "findable"),
    [
        (None, {"alpha"}),
        (False, set()),
        (["$"], {"alpha", "beta", "gamma", "delta"}),
        (["parts[*].text"], {"beta", "gamma"}),
        (["parts[-1].text", "missing"], {"gamma"}),
        (["meta"], {"delta"}),
    ],
)
def test_index_picks_the_fields_that_are_searched(open_store, index, findable):
    store = open_store(index_fields=["title"])
    value = {"title": "alpha", "parts": [{"text": "beta"}, {"text": "gamma"}], "meta": ["\ndelta"]}
    store.put(NOTES, "a", value, ["$"])
    store.put(NOTES, "a", value, index)
    store.update(NOTES, "a", lambda old: old)
    assert {word for word in ("alpha", "beta", "gamma", "delta") if keys(store, word)} == findable
    assert keys(store) == ["a"]


@pytest.mark.parametrize("query", [None, "same"])
@pytest.mark.parametrize("wanted", [None, {"rare": True}])
def test_pages_cover_every_match_once(store, query, wanted):
    store.batch(
        PutOp(("docs", str(n % 3)), str(n), {"text": "same", "rare": n % 90 == 0})
        for n in range(1200)
    )
    whole = keys(store, query, ("docs",), filter=wanted, limit=10**30)
    assert len(set(whole)) == len(whole) == (14 if wanted else 1200)
    size = len(whole) // 5 + 1
    pages = [
        keys(store, query, ("docs",), filter=wanted, limit=size, offset=start)
        for start in range(0, len(whole) + size, size)
    ]
    assert [key for page in pages for key in page] == whole


def test_other_users_items_change_no_score(store):
    before = [(item.key, item.score) for item in fill(store).search(NOTES, query="puppy railway")]
    store.batch(PutOp(("users", "bob"), str(n), {"text": "puppy"}) for n in range(30))
    assert [(i.key, i.score) for i in store.search(NOTES, query="puppy railway")] == before


def test_a_search_follows_what_another_memory_writes(open_store):
    reader, writer = open_store(), fill(open_store())
    assert keys(reader, "puppy") == ["pet"]
    writer.delete(NOTES, "pet")
    writer.put(NOTES, "trip", {"text": "puppy"})
    assert (keys(reader, "puppy"), keys(reader, "railway")) == (["trip"], [])


async def test_an_embedder_adds_meaning_to_words(open_memory):
    store = fill(open_memory(embed=embedders.Recording()).store)
    assert set(keys(store, "coffee")) == {"drink", "zh"}
    assert [item.key for item in await store.asearch(NOTES, query="dog")] == ["pet"]
    assert keys(store, "Rex") == ["pet"]


def test_meaning_outranks_a_stray_word_though_the_model_finds_all_texts_alike(open_store):
    store = open_store(embed=lambda texts: [[3, *each] for each in embedders.by_topic(texts)])
    texts = ["A puppy", "Train ideas", *(f"Coffee tonight {number}" for number in range(10))]
    for text in texts:
        store.put(NOTES, text, {"text": text})
    assert "A puppy" in keys(store, "dog ideas for tonight")[:2]


def test_vectors_need_no_loadable_extension(monkeypatch, open_store):
    class Plain(sqlite3.Connection):
        enable_load_extension = load_extension = None

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Plain))
    assert keys(fill(open_store(embed=embedders.by_topic)), "dog") == ["pet"]


def test_an_updated_item_is_found_by_its_new_meaning(open_store):
    store = fill(open_store(embed=embedders.by_topic))
    store.update(NOTES, "drink", lambda value: {"text": "A puppy"})
    assert (set(keys(store, "dog")), keys(store, "coffee")) == ({"drink", "pet"}, ["zh"])


def reindex(cli, embedder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AGENT_MEMORY_STORE__EMBED", f"{ROOT}/tests/store/embedders.py:{embedder}")
        return json.loads(cli("reindex", "--json").stdout)["reindexed"]


def test_when_the_embedder_fails_words_still_work_and_reindex_adds_the_vectors(open_store, cli):
    with capture_logs() as logs:
        assert keys(fill(open_store(embed=embedders.broken)), "puppy") == ["pet"]
    assert logs[0]["event"] == "embedder_failed"
    assert "puppy" not in repr(logs)
    mended = open_store(embed=embedders.by_topic)
    assert keys(mended, "dog") == []
    assert reindex(cli, "by_topic") == len(TEXTS)
    assert keys(mended, "dog") == ["pet"]


def test_with_no_embedder_a_value_is_stored_once_and_reindex_finds_it(
    open_memory, cli, monkeypatch
):
    memory = open_memory(enabled_plugins=["store"])
    memory.store.batch([PutOp(NOTES, "pet", {"text": "puppy"}), PutOp(NOTES, "blank", {})])
    copies = "SELECT body FROM search_documents"
    assert memory.db.read(lambda tx: tx.execute(copies).fetchall()) == [("",), ("",)]
    assert keys(memory.store, "puppies") == ["pet"]
    assert "Reindexed 0 of 2" in cli("reindex").stdout
    monkeypatch.setenv("AGENT_MEMORY_EMBED", "tests.store.embedders:by_topic")
    assert re.search(r"\b1 .*reindex", cli("doctor").stdout, re.DOTALL)
    assert "Reindexed 1 of 2" in cli("reindex").stdout
    assert "reindex" not in cli("doctor").stdout
    assert keys(open_memory().store, "dog") == keys(memory.store, "puppies") == ["pet"]


def test_reindex_gives_no_vector_to_an_item_that_changed_meanwhile(open_memory):
    plain = open_memory(enabled_plugins=["store"]).store
    plain.put(NOTES, "pet", {"text": "puppy"})

    def embed(texts):
        if texts == ["puppy"]:
            plain.delete(NOTES, "pet")
            plain.put(NOTES, "pet", {"text": "goldfish"})
        return embedders.by_topic(texts)

    memory = open_memory(enabled_plugins=["store"], embed=embed)
    memory.db.index("store").reindex(path_of(NOTES), ["pet"])
    assert (keys(memory.store, "dog"), keys(memory.store, "goldfish")) == ([], ["pet"])


def test_a_changed_embedder_is_noticed_and_reindex_mends_it(open_store, cli):
    fill(open_store(embed=embedders.by_topic))
    changed = open_store(embed=embedders.by_topic_reversed)
    with capture_logs() as logs:
        assert (keys(changed, "dog"), keys(changed, "puppy")) == ([], ["pet"])
    assert [entry["event"] for entry in logs] == ["embedder_changed"]
    assert reindex(cli, "by_topic_reversed") == len(TEXTS)
    assert keys(changed, "dog") == ["pet"]


@pytest.mark.embed
def test_the_local_model_finds_by_meaning_across_languages(open_memory):
    store = fill(open_memory(embed=os.environ.get("TEST_MULTILINGUAL_MODEL", "local")).store)
    assert keys(store, "小狗")[0] == "pet"
    assert keys(store, "catching a train")[0] == "trip"
