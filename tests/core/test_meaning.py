"""Likeness in meaning, beside what all of a corpus's documents have in common."""

import numpy as np
import pytest

from agent_memory._search import segments
from agent_memory.search import cosine, likeness

SUBJECTS = [f"subject{n}" for n in range(60)]


def embedder(shared):
    """Like a real model's, its vectors have a common part, and tell a question from a statement."""

    def embed(texts):
        return [
            [shared, 1 if "?" in text else -1, *(each in text.split() for each in SUBJECTS)]
            for text in texts
        ]

    return embed


def scores(db, score, query, texts=()):
    index = db.index("i")
    for text in texts:
        prepared = index.prepare(text)
        db.write(lambda tx, x=prepared: index.put(tx, "a", x.text, x))
    corpus = db.read(lambda tx: index.corpus(tx, "a"))
    return dict(zip(corpus.ids, score(corpus, index.prepare(query)), strict=True))


TALK = ["subject0 .", *(f"{each} {mark}" for each in SUBJECTS[1:] for mark in "?.")]


@pytest.mark.parametrize("shared", [0.5, 1, 4])
def test_the_subject_counts_for_more_than_the_style_with_any_model(open_memory, shared):
    db = open_memory(enabled_plugins=[], embed=embedder(shared)).db
    plain = scores(db, cosine, "subject0 ?", TALK)
    assert plain["subject0 ."] < plain["subject1 ?"]
    found = scores(db, likeness, "subject0 ?")
    assert found["subject0 ."] > 0.4 > 0.25 > found["subject1 ?"] > found["subject1 ."] == 0


@pytest.mark.parametrize("count", [1, 2, 300])
def test_documents_that_are_all_on_the_subject_all_match(open_memory, count):
    db = open_memory(enabled_plugins=[], embed=embedder(1)).db
    found = scores(db, likeness, "subject0", [f"subject0 {n}" for n in range(count)])
    assert min(found.values()) > 0


def test_routine_does_not_make_all_else_alike(open_memory):
    db = open_memory(enabled_plugins=[], embed=embedder(1)).db
    texts = [*(f"subject0 {n}" for n in range(300)), *SUBJECTS[1:6]]
    found = scores(db, likeness, "subject1", texts)
    assert found.pop("subject1") == pytest.approx(1)
    assert max(found.values()) < 0.2


@pytest.mark.parametrize("query", ["subject9", "no subject at all"])
def test_a_rare_document_is_not_like_a_query_with_which_it_shares_nothing(open_memory, query):
    def embed(texts):
        return [each[2:] for each in embedder(0)(texts)]

    db = open_memory(enabled_plugins=[], embed=embed).db
    texts = [*(f"subject{n % 3} {n}" for n in range(60)), "subject5", "nothing"]
    assert set(scores(db, likeness, query, texts).values()) == {0}


def test_a_vector_from_a_rounded_form_of_the_model_is_judged_like_the_others(open_memory):
    def rounded(texts):
        return np.array(embedder(4)(texts)) + np.linspace(-0.03, 0.03, len(SUBJECTS) + 2)

    db, other = (open_memory(enabled_plugins=[], embed=x).db for x in (embedder(4), rounded))
    assert db.index("i").prepare("x").embedder != other.index("i").prepare("x").embedder
    scores(other, likeness, "x", ["subject7 too ."])
    found = scores(db, likeness, "subject7 ?", TALK)
    assert found["subject7 too ."] == pytest.approx(found["subject7 ."], abs=0.05)
    assert scores(db, likeness, "subject0 ?")["subject7 too ."] == 0


def test_every_process_finds_the_same_likeness(open_memory, monkeypatch):
    def embed(texts):
        return [np.random.default_rng(list(text.encode())).random(24) for text in texts]

    monkeypatch.setattr(segments, "_LARGEST", 20_000)
    db = open_memory(enabled_plugins=[], embed=embed).db
    for start in range(0, 900, 70):
        grown = scores(db, likeness, "x", map(str, range(start, start + 70)))
    assert scores(open_memory(enabled_plugins=[], embed=embed).db, likeness, "x") == grown
