"""Text that the first release indexed, before Russian had a stemmer."""

import pytest

from agent_memory_store import user_namespace
from agent_memory_user import UserMemory
from tests.compat.recorded import load_database

IVAN = "ivan@example.com"


@pytest.mark.parametrize("reindexed", [False, True])
def test_it_is_found_by_any_form_of_its_words(db_url, open_memory, cli, reindexed):
    load_database(db_url)
    if reindexed:
        assert "Reindexed 5 of" in cli("reindex").stdout  # Two in Russian, and three in Chinese.
        assert "Reindexed 0 of" in cli("reindex").stdout
    memory = open_memory()
    ivan = UserMemory(memory, IVAN)
    ivan.remember("Казань красива зимой")
    for form in ("Казань", "Казани"):
        assert {e.content for e in ivan.recall(form)} == {"Я живу в Казани", "Казань красива зимой"}
        assert "переехали в Казань" in ivan.search_history(form)[0].text
    for form in ("шахматы", "шахматами"):
        assert [i.key for i in memory.store.search(user_namespace(IVAN), query=form)] == ["досуг"]


def test_an_item_that_is_put_again_loses_its_old_text_and_vector(db_url, open_memory):
    memory = open_memory(load_database(db_url))
    memory.store.put(user_namespace(IVAN), "досуг", {"text": "Плавает"})
    left = "SELECT body, vector FROM search_documents WHERE id = ?"
    assert memory.db.read(lambda tx: tx.execute(left, ("досуг",)).fetchall()) == [("", None)]
    assert memory.store.search(user_namespace(IVAN), query="шахматы") == []
    assert memory.store.search(user_namespace(IVAN), query="плавать")
