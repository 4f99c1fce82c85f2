import random
import zlib

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from structlog.testing import capture_logs

from agent_memory import LimitExceeded

TOPICS = [("coffee", "espresso", "咖啡"), ("dog", "puppy", "狗"), ("train", "railway", "火车")]


def by_topic(texts):
    return [[float(any(word in text for word in topic)) for topic in TOPICS] for text in texts]


def by_topic_reversed(texts):
    return [[-x for x in reversed(vector)] for vector in by_topic(texts)]


async def by_topic_async(texts):
    return by_topic(texts)


def failing(texts):
    raise ConnectionError(f"could not embed {texts}")


def put(db, scope, id_, body):
    index = db.index("i")
    text = index.prepare(body)
    db.write(lambda tx: index.put(tx, scope, id_, text))


def search(db, scope, question):
    index = db.index("i")
    query = index.prepare(question, query=True)
    return db.read(lambda tx: index.search(tx, scope, query, limit=50))


def found(db, scope, question):
    return [id_ for id_, _ in search(db, scope, question)]


def test_words_match_by_stem_and_what_matches_none_is_left_out(db):
    for id_, body in enumerate(["I love peanuts", "Peanut butter and peanut oil", "我喜欢喝咖啡"]):
        put(db, "ada", id_, body)
    assert found(db, "ada", "the peanut") == [1, 0]
    assert found(db, "ada", "咖啡") == [2]
    assert (
        found(db, "ada", 'NEAR("%" *') == found(db, "ada", "") == found(db, "bob", "peanut") == []
    )


def test_scores_depend_on_no_other_scope(db):
    put(db, "ada", "a", "green tea")
    put(db, "ada", "b", "green apples and black tea")
    before = search(db, "ada", "green apples")
    for n in range(20):
        put(db, "bob", n, "apples")
    assert search(db, "ada", "green apples") == before


def test_several_scopes_rank_together(db):
    put(db, "a", "x", "tea")
    put(db, "b", "x", "green tea")
    index = db.index("i")
    hits = db.read(
        lambda tx: list(index.ranked(tx, ["a", "none", "b"], index.prepare("green tea")))
    )
    assert [(scope, id_) for scope, id_, _ in hits] == [("b", "x"), ("a", "x")]


def test_a_search_in_a_write_sees_it_but_a_rollback_leaves_no_trace(db):
    index = db.index("i")
    put(db, "ada", "a", "tea")

    def undone(tx):
        index.put(tx, "ada", "b", index.prepare("secret"))
        raise KeyError(index.search(tx, "ada", index.prepare("secret")))

    with pytest.raises(KeyError, match="'b'"):
        db.write(undone)
    put(db, "ada", "c", "rain")
    assert (found(db, "ada", "secret"), found(db, "ada", "rain")) == ([], ["c"])


@pytest.mark.parametrize("embed", [by_topic, by_topic_async, "tests.core.test_search:by_topic"])
async def test_an_embedder_finds_by_meaning_and_words_come_first(open_memory, embed):
    db = open_memory(enabled_plugins=[], embed=embed).db
    for body in ("an espresso", "a coffee", "a puppy"):
        put(db, "ada", body, body)
    assert found(db, "ada", "coffee") == ["a coffee", "an espresso"]
    assert (await db.index("i").aprepare("狗")).vector == db.index("i").prepare("dog").vector


async def test_a_langchain_embeddings_object_is_an_embedder(open_memory):
    index = open_memory(enabled_plugins=[], embed=DeterministicFakeEmbedding(size=8)).db.index("i")
    assert len(index.prepare("tea").vector) == 32
    assert await index.aprepare("tea", query=True) == index.prepare("tea")


@pytest.mark.parametrize(
    "embed", [failing, lambda texts: [], lambda texts: [[float("nan")]], lambda texts: "no"]
)
def test_a_failing_embedder_leaves_words_and_logs_no_text(open_memory, embed):
    db = open_memory(enabled_plugins=[], embed=embed).db
    with capture_logs() as logs:
        put(db, "ada", "a", "an espresso")
        assert found(db, "ada", "espresso") == ["a"]
    assert {log["event"] for log in logs} == {"embedder_failed"}
    assert "espresso" not in str(logs)


@pytest.mark.parametrize("earlier", [None, failing, by_topic_reversed])
def test_reindex_mends_vectors_that_are_missing_or_another_models(
    open_memory, cli, monkeypatch, earlier
):
    old = open_memory(enabled_plugins=[], embed=earlier).db
    for n in range(150):
        put(old, "ada", n, "an espresso" if n == 140 else "a railway")
    db = open_memory(enabled_plugins=[], embed=by_topic).db
    assert found(db, "ada", "coffee") == found(db, "ada", "狗") == []
    monkeypatch.setenv("AGENT_MEMORY_EMBED", "tests.core.test_search:by_topic")
    monkeypatch.setenv("AGENT_MEMORY_ENABLED_PLUGINS", "[]")
    assert "150 documents have no vector" in cli("doctor").stdout
    assert "Reindexed 150 of 150" in cli("reindex").stdout
    assert found(db, "ada", "coffee") == [140]
    assert "Reindexed 0 of 150" in cli("reindex").stdout


def test_a_changed_embedder_is_logged(open_memory):
    def seeded(seed):
        def vector(text):
            return list(random.Random(zlib.crc32(text.encode()) + seed).choices([-1, 1], k=16))

        return lambda texts: list(map(vector, texts))

    put(open_memory(enabled_plugins=[], embed=seeded(1)).db, "ada", "a", "tea")
    for seed, events in ((1, []), (2, ["embedder_changed"])):
        with capture_logs() as logs:
            assert found(open_memory(enabled_plugins=[], embed=seeded(seed)).db, "ada", "tea") == [
                "a"
            ]
        assert [log["event"] for log in logs] == events


def test_no_model_is_called_inside_a_transaction(open_memory):
    db = open_memory(enabled_plugins=[], embed=by_topic).db
    index = db.index("i")
    db.write(lambda tx: index.put(tx, "ada", "a", index.prepare("an espresso")))
    assert found(db, "ada", "coffee") == []
    index.reindex("ada", ["a"])
    assert found(db, "ada", "coffee") == ["a"]


def test_a_query_has_a_limit(db):
    with pytest.raises(LimitExceeded, match=r"query.*32,000"):
        search(db, "ada", "x" * 32_001)
