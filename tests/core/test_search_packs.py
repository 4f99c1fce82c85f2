"""Packs are a copy of documents that loads quickly, and never outlives one of them."""

import random

import pytest

from agent_memory._search import packing
from agent_memory._search.reindex import mend
from agent_memory._twins import blocking
from agent_memory.search import keys_of
from agent_memory.sql import count_rows
from tests.core.test_search import by_topic, search
from tests.core.test_search_cache import WORDS, loaded  # noqa: F401


@pytest.fixture(autouse=True)
def small_packs(monkeypatch):
    monkeypatch.setattr(packing, "PACK_SIZE", 5)


def add(db, texts, user="ada"):
    index = db.index("i")
    prepared = {id_: index.prepare(text) for id_, text in texts.items()}

    def write(tx):
        for id_, text in prepared.items():
            index.put(tx, user, id_, text, user_id=user, attributes=[id_])
        while index.pack(tx, user):
            pass

    db.write(write)


def packs(db):
    return db.read(lambda tx: count_rows(tx, "search_packs"))


def test_a_new_process_reads_only_the_rows_that_are_in_no_pack(db, loaded):  # noqa: F811
    add(db, {n: f"tea number{n}" for n in range(12)})
    loaded.clear()
    corpus = db.read(lambda tx: db.index("i").corpus(tx, "ada"))
    assert (corpus.ids, corpus.attributes) == (list(range(12)), [[n] for n in range(12)])
    assert loaded == ["10", "11"]


def test_a_scope_that_is_loaded_from_packs_always_equals_one_that_is_not(open_memory):
    rng = random.Random(4)
    watcher, writer = (open_memory(enabled_plugins=[], embed=by_topic).db for _ in range(2))
    for step in range(90):
        id_, chance = rng.randrange(step + 1), rng.random()
        if chance < 0.2:
            writer.write(lambda tx, id_=id_: writer.index("i").delete(tx, "ada", id_))
        else:
            add(writer, {id_ if chance < 0.3 else step: " ".join(rng.choices(WORDS, k=3))})
        question = " ".join(rng.choices(WORDS, k=2))
        writer.catalog.forget()
        assert search(watcher, "ada", question) == search(writer, "ada", question)
    assert packs(writer) > 3


def test_a_deleted_document_leaves_its_pack_and_an_erased_user_has_none(open_memory):
    memory = open_memory(enabled_plugins=[])
    db, key = memory.db, keys_of(["wumpus"]).tobytes()

    def holding_it():
        rows = db.read(lambda tx: tx.execute("SELECT data FROM search_packs").fetchall())
        return sum(key in data for (data,) in rows)

    add(db, {n: "wumpus" if n == 2 else "tea" for n in range(10)})
    add(db, dict.fromkeys(range(5), "tea"), user="bob")
    assert (packs(db), holding_it()) == (3, 1)
    db.write(lambda tx: db.index("i").delete(tx, "ada", 2))
    assert (packs(db), holding_it()) == (2, 0)
    memory.erase_user("ada")
    assert packs(db) == 1


def test_reindexing_leaves_the_scope_packed_with_its_vectors(open_memory, loaded):  # noqa: F811
    add(open_memory(enabled_plugins=[]).db, {n: f"coffee number{n}" for n in range(5)})
    db = open_memory(enabled_plugins=[], embed=by_topic).db
    assert blocking(mend)(db, db.catalog, {}, lambda _: None) == 5
    loaded.clear()
    assert (len(search(db, "ada", "咖啡")), loaded) == (5, [])


def test_an_erasure_costs_no_other_user_their_cache(open_memory, loaded):  # noqa: F811
    memory = open_memory(enabled_plugins=[])
    for user in ("ada", "bob"):
        add(memory.db, {user: "tea"}, user)
        assert search(memory.db, user, "tea")
    memory.erase_user("ada")
    memory.erase_thread("never there")
    assert [key for key, _ in memory.db.catalog._corpora.entries()] == [("i", "bob")]
    assert search(memory.db, "bob", "tea") and loaded == ["ada", "bob"]
