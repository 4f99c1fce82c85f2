"""With real models, which are downloaded on the first run."""

import pytest

from agent_memory_user import UserMemory

pytestmark = pytest.mark.embed

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
NOTES = ["I adopted a puppy", "My bicycle has a flat tyre", "I drink an espresso every morning"]


def test_the_default_model_finds_by_meaning_across_languages(open_memory):
    memory = open_memory(embed="local")
    ada = UserMemory(memory, "ada")
    for number, note in enumerate(NOTES):
        ada.remember(note)
        ada.add_turn("monday", "user", note)
        memory.store.put(("notes",), str(number), {"text": note})
    for query, number in {"dog": 0, "自行车坏了": 1, "咖啡": 2}.items():
        assert ada.recall(query)[0].content == NOTES[number]
        assert ada.search_history(query)[0].text == NOTES[number]
        assert memory.store.search(("notes",), query=query)[0].key == str(number)


async def test_a_model_in_a_folder_shares_vectors_with_the_same_one_by_name(open_memory, tmp_path):
    from sentence_transformers import SentenceTransformer

    SentenceTransformer(SMALL).save(str(tmp_path / "my model"))
    by_name = UserMemory(open_memory(embed=f"local:{SMALL}"), "ada")
    for note in NOTES:
        await by_name.aremember(note)
    from_folder = UserMemory(open_memory(embed=f"local:{tmp_path / 'my model'}"), "ada")
    assert (await from_folder.arecall("dog"))[0].content == NOTES[0]


@pytest.mark.parametrize("earlier", [None, "local"])
def test_reindex_embeds_what_had_no_vector_or_another_models(open_memory, cli, earlier):
    old = open_memory(embed=earlier)
    for number, note in enumerate(NOTES):
        UserMemory(old, "ada").remember(note)
        old.store.put(("notes",), str(number), {"text": note})
    memory = open_memory(embed=f"local:{SMALL}")
    ada = UserMemory(memory, "ada")
    assert ada.recall("dog") == []
    assert "Reindexed 6 of 6" in cli("reindex", env={"AGENT_MEMORY_EMBED": f"local:{SMALL}"}).stdout
    assert ada.recall("dog")[0].content == NOTES[0]
    assert memory.store.search(("notes",), query="dog")[0].key == "0"
