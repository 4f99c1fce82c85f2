"""A history that was extended turn by turn is the same as one that is read at once."""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from agent_memory_user import UserMemory
from agent_memory_user.recall.ranker import Prior
from agent_memory_user.recall.weights import BY_WORDS
from agent_memory_user.tables.history import History

TEXTS = ["ok", "Where to?", "We drove to the coast, and the weather held all week. " * 6]


def as_lists(history):
    arrays = {name: each for name, each in vars(history).items() if hasattr(each, "tolist")}
    arrays |= history.passages | {"position": history.position}
    return {name: each.tolist() for name, each in arrays.items()}


def prior_of(corpus):
    return Prior(corpus, BY_WORDS)


@pytest.mark.parametrize("seed", range(3))
def test_an_extended_history_equals_a_fresh_one(memory, seed):
    rng, ada, turns = random.Random(seed), UserMemory(memory, "ada"), []
    for _ in range(40):
        for _ in range(rng.randint(1, 3)):
            speaker = rng.choice(["user", "assistant", "tool", "Ann"])
            at = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=rng.randrange(30))
            turns.append(ada.add_turn(rng.choice("abc"), speaker, rng.choice(TEXTS), at))
        if len(turns) > 1 and rng.random() < 0.1:
            ada.forget(turns.pop(rng.randrange(len(turns))))
        corpus = memory.db.read(lambda tx: memory.user_memory.turn_index.corpus(tx, "ada"))
        assert as_lists(corpus.derived(History)) == as_lists(History(corpus))
        extended, fresh = corpus.derived(prior_of), prior_of(corpus)
        assert np.allclose(extended.by_reason, fresh.by_reason, atol=1e-4)
        assert np.allclose(extended.worth, fresh.worth, rtol=1e-3, atol=0)
