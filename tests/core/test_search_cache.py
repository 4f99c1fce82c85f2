"""A cached corpus follows its scope, and reads only what has changed."""

import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from agent_memory._search import documents, segments
from agent_memory.search import best_first, best_places, keys_of, terms
from tests.core.test_search import by_topic, found, put, search

WORDS = ["coffee", "dog", "train", "tea", "咖啡", "火车", "rain"]


@pytest.fixture
def loaded(monkeypatch):
    """The ids of the documents that were read into a corpus."""
    ids, row = [], documents._row
    monkeypatch.setattr(documents, "_row", lambda *cells: ids.append(cells[0]) or row(*cells))
    return ids


def fill(db, scope, size):
    index = db.index("i")
    rows = [(scope, n, index.prepare(f"tea number{n}"), None, n) for n in range(size)]
    db.write(lambda tx: index.put_many(tx, rows))


def corpus_of(db, scope):
    return db.read(lambda tx: db.index("i").corpus(tx, scope))


def change_at_random(db, rng, scopes, ids):
    scope, id_ = rng.choice(scopes), rng.randrange(ids)
    if rng.random() < 0.35:
        db.write(lambda tx: db.index("i").delete(tx, scope, id_))
    else:
        put(db, scope, id_, " ".join(rng.choices(WORDS, k=rng.randrange(4))))


@pytest.mark.parametrize(("ids", "largest"), [(4, 2**20), (40, 400)])
def test_a_cached_scope_always_equals_a_fresh_one(open_memory, monkeypatch, ids, largest):
    monkeypatch.setattr(segments, "_LARGEST", largest)
    rng = random.Random(1)
    watcher, writer = (open_memory(enabled_plugins=[], embed=by_topic).db for _ in range(2))
    for _ in range(150):
        change_at_random(writer, rng, "ab", ids)
        if rng.random() < 0.5:
            scope, question = rng.choice("ab"), " ".join(rng.choices(WORDS, k=2))
            writer.catalog.forget()
            assert search(watcher, scope, question) == search(writer, scope, question)


def test_documents_are_not_read_until_one_of_them_is_needed(db, loaded):
    def ids(unneeded):
        return list(db.read(lambda tx: db.index("i").corpus(tx, "a", unneeded=unneeded)).ids)

    put(db, "a", "old", "tea")
    assert ids(None) == ["old"]
    put(db, "a", "own", "tea")
    assert ids({"own"}.__contains__) == loaded == ["old"]
    put(db, "a", "other", "tea")
    assert ids({"own"}.__contains__) == ["old", "own", "other"]
    put(db, "a", "own again", "tea")
    db.write(lambda tx: db.index("i").delete(tx, "a", "old"))
    assert ids({"own again"}.__contains__) == ["own", "other", "own again"]


def test_a_cached_range_of_scopes_always_ranks_as_its_scopes_do(open_memory):
    rng = random.Random(3)
    watcher, writer = (open_memory(enabled_plugins=[], embed=by_topic).db for _ in range(2))
    index = watcher.index("i")
    for _ in range(150):
        change_at_random(writer, rng, "abcde", 3)
        query = index.prepare(" ".join(rng.choices(WORDS, k=2)), query=True)
        if rng.random() < 0.5:
            together, apart = watcher.read(
                lambda tx, query=query: (
                    list(index.ranked_between(tx, "b", "e", query)),
                    list(index.ranked(tx, "bcd", query)),
                )
            )
            assert together == apart


def test_a_range_of_many_scopes_takes_one_statement_and_reads_only_changes(db, loaded):
    index, statements = db.index("i"), []
    tea = index.prepare("tea")
    db.write(lambda tx: index.put_many(tx, [(f"s{n}", n, tea, None, None) for n in range(500)]))

    def hits(tx):
        counting = SimpleNamespace(
            writable=False, execute=lambda *given: statements.append(given) or tx.execute(*given)
        )
        return len(list(index.ranked_between(counting, "s", "t", tea)))

    assert [db.read(hits), db.read(hits), len(statements)] == [500, 500, 3 + 1]
    put(db, "s7", "new", "tea")
    assert (db.read(hits), loaded[500:]) == (501, ["new"])


@pytest.mark.parametrize(("megabytes", "loads"), [(1, 1), (0.001, 2)])
def test_a_scope_larger_than_the_cache_stays_beside_the_others(
    open_memory, loaded, megabytes, loads
):
    db = open_memory(enabled_plugins=[], search_cache_mb=megabytes).db
    fill(db, "large", 2000)
    put(db, "small", "x", "tea")
    for scope in ("large", "small") * 2:
        assert found(db, scope, "tea")
    assert len(loaded) == 2001 * loads


def test_every_view_of_a_corpus_agrees_with_its_texts(db, monkeypatch):
    monkeypatch.setattr(segments, "_LARGEST", 600)
    rng, texts = random.Random(2), {}
    for _ in range(60):
        id_, body = rng.randrange(40), " ".join(rng.choices(WORDS, k=rng.randrange(6)))
        put(db, "a", id_, body)
        texts.pop(id_, None)
        texts[id_] = terms(body)
        corpus = corpus_of(db, "a")
    held, wanted = list(texts.values()), ["tea", "absent", "咖啡", "rain"]
    assert corpus.ids == list(texts)
    assert [corpus.place(id_) for id_ in [*texts, 99]] == [*range(len(texts)), None]
    assert corpus.lengths.tolist() == list(map(len, held))
    assert corpus.frequency(wanted).tolist() == [sum(t in each for each in held) for t in wanted]
    uses = [
        (n, place)
        for n, term in enumerate(wanted)
        for place, each in enumerate(held)
        for _ in range(each.count(term))
    ]
    assert {(n, p): count for n, p, count in zip(*corpus.counts(wanted), strict=True)} == Counter(
        uses
    )
    assert [corpus.keys_at(place).tolist() for place in range(len(held))] == [
        keys_of(each).tolist() for each in held
    ]


@pytest.mark.parametrize("most", [0, 1, 5, 20, 300])
def test_a_common_term_is_left_out_wherever_its_documents_are(db, monkeypatch, most):
    monkeypatch.setattr(segments, "_LARGEST", 600)
    holders = {
        "tea": range(300),
        "early": range(20),
        "late": range(280, 300),
        "spread": range(0, 300, 60),
        "once": [150],
        "absent": [],
    }
    for id_ in range(300):
        put(db, "a", id_, " ".join(word for word, ids in holders.items() if id_ in ids))
        corpus = corpus_of(db, "a")
    which, places, _ = corpus.counts(terms(" ".join(holders)), most=most)
    assert sorted(zip(which, places, strict=True)) == [
        (n, id_) for n, ids in enumerate(holders.values()) if len(ids) <= most for id_ in ids
    ]


def test_an_added_document_is_all_that_is_read_or_sorted(db, loaded, monkeypatch):
    fill(db, "a", 3000)
    before = corpus_of(db, "a")
    sorted_, numbered = [], segments._numbered
    monkeypatch.setattr(
        segments,
        "_numbered",
        lambda keys, order: sorted_.append(len(keys)) or numbered(keys, order),
    )
    loaded.clear()
    for id_ in "xyz":
        put(db, "a", id_, "rain")
        assert found(db, "a", "rain")[0] == id_
    assert (loaded, max(sorted_)) == (["x", "y", "z"], 2)
    assert (len(before), len(list(before.ids)), before.place("x")) == (3000, 3000, None)


@pytest.mark.parametrize("sizes", [(1, 1, 2), (200, 100, 3), (40_000, 30_000)])
def test_merged_segments_equal_one_that_is_made_at_once(sizes):
    """The sizes cross those at which a place or the number of a key needs another byte."""
    rng = random.Random(3)

    def row():
        words = [f"w{rng.randrange(3 * sum(sizes))}" for _ in range(rng.randrange(4))]
        return documents.Row("id", 1, words * rng.randint(1, 2), None, None, None)

    parts = [[row() for _ in range(size)] for size in sizes]
    made = list(map(segments.segment_of, parts))
    made[-1] = made[-1].only(np.arange(sizes[-1]) > 0)
    del parts[-1][0]
    (merged,) = segments.merged(made)
    whole = segments.segment_of([each for part in parts for each in part])
    for name in ("keys", "terms", "bounds", "places", "counts", "starts"):
        assert getattr(merged, name).tolist() == getattr(whole, name).tolist()


class Seen:
    """A derived value that remembers how it was made."""

    def __init__(self, corpus, earlier=()):
        self.steps = [*earlier, corpus.ids[sum(map(len, earlier)) :]]

    def extended(self, corpus, start):
        assert start == sum(map(len, self.steps))
        return Seen(corpus, self.steps)


def test_a_derived_value_is_extended_until_a_document_goes(db):
    put(db, "a", 1, "tea")
    assert corpus_of(db, "a").derived(Seen).steps == [[1]]
    put(db, "a", 2, "tea")
    two = corpus_of(db, "a")
    put(db, "a", 3, "tea")
    three = corpus_of(db, "a")
    assert three.derived(Seen).steps == [[1], [2, 3]]
    assert three.derived(Seen) is corpus_of(db, "a").derived(Seen)
    assert two.derived(Seen).steps == [[1], [2]]
    assert (two.derived(len), three.derived(len)) == (2, 3)
    put(db, "a", 1, "rain")
    assert corpus_of(db, "a").derived(Seen).steps == [[2, 3, 1]]


def test_eight_first_searches_at_once_load_once(db, loaded):
    fill(db, "a", 2000)
    index, together = db.index("i"), threading.Barrier(8)

    def first(tx):
        together.wait(60)
        return len(index.corpus(tx, "a"))

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: db.read(first), range(8))) == [2000] * 8
    assert len(loaded) == 2000


@pytest.mark.parametrize(("change", "read"), [("add", []), ("replace", ["7"]), ("delete", ["7"])])
def test_a_reader_behind_the_cache_reads_only_what_it_lacks(db, loaded, change, read):
    fill(db, "a", 50)
    index = db.index("i")

    def overtake():
        if change == "delete":
            db.write(lambda tx: index.delete(tx, "a", 7))
        else:
            put(db, "a", 7 if change == "replace" else 50, "rain")
        return found(db, "a", "rain")

    def behind(tx):
        index.count(tx)
        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(overtake).result()
        loaded.clear()
        hits = [index.search(tx, "a", index.prepare(q), 99) for q in ("rain", "number7", "tea")]
        return ahead, hits

    ahead, (rain, seven, tea) = db.read(behind)
    assert (rain, seven, len(tea)) == ([], [(7, 1.0)], 50)
    assert found(db, "a", "rain") == ahead
    assert loaded == read * 3


@pytest.mark.parametrize("size", [0, 10, 64, 65, 3000])
def test_best_first_gives_every_hit_in_order_and_the_later_of_equals_first(size):
    scores = np.random.default_rng(0).integers(0, 40, size).astype(float)
    expected = sorted(((s, place) for place, s in enumerate(scores) if s), reverse=True)
    assert list(best_first(scores)) == [(place, score) for score, place in expected]


@pytest.mark.parametrize("size", [0, 3, 400, 20_000])
@pytest.mark.parametrize("share_of_zeros", [0, 0.5, 0.999])
def test_the_best_places_are_those_that_a_whole_sort_gives(size, share_of_zeros):
    rng = np.random.default_rng(size)
    scores = rng.random(size).round(3) * (rng.random(size) >= share_of_zeros)
    in_order = sorted(np.flatnonzero(scores), key=lambda at: (scores[at], at), reverse=True)
    for count in (1, 5, 300):
        assert best_places(scores, count).tolist() == in_order[:count]
