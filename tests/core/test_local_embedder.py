"""With real models, which are downloaded on the first run."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from structlog.testing import capture_logs

from agent_memory_user import UserMemory
from tests.core.test_search import by_topic

pytestmark = pytest.mark.embed

SMALL = "Xenova/all-MiniLM-L6-v2"
NOTES = ["I adopted a puppy", "My bicycle has a flat tyre", "I drink an espresso every morning"]


@pytest.fixture
def folder_with(tmp_path_factory):
    """Copies the small model to a folder, adds these JSON files, and gives the setting."""
    from huggingface_hub import snapshot_download

    source = snapshot_download(SMALL, allow_patterns=["*.json", "onnx/model_quantized.onnx"])

    def make(files):
        folder = Path(shutil.copytree(source, tmp_path_factory.mktemp("models") / "my model"))
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(json.dumps(content))
        return f"local:{folder}"

    return make


@pytest.fixture
def vectors(open_memory):
    def of(embed, texts, query=False):
        index = open_memory(enabled_plugins=[], embed=embed).db.index("i")
        made = index.prepare_many(texts, query=query)
        return np.array([np.frombuffer(text.vector, "<f4") for text in made])

    return of


def test_the_default_model_finds_by_meaning_across_languages(open_memory):
    memory = open_memory(embed=os.environ.get("TEST_MULTILINGUAL_MODEL", "local"))
    with capture_logs() as logs:
        if not memory.db.index("i").prepare("dog").vector and "no ONNX file" in str(logs):
            pytest.skip("This mirror of the hub lacks the model. Set TEST_MULTILINGUAL_MODEL.")
    ada = UserMemory(memory, "ada")
    for number, note in enumerate(NOTES):
        ada.remember(note)
        ada.add_turn("monday", "user", note)
        memory.store.put(("notes",), str(number), {"text": note})
    for query, number in {"dog": 0, "自行车坏了": 1, "咖啡": 2}.items():
        assert ada.recall(query)[0].content == NOTES[number]
        assert ada.search_history(query)[0].text == NOTES[number]
        assert memory.store.search(("notes",), query=query)[0].key == str(number)


async def test_a_model_in_a_folder_shares_vectors_with_the_same_one_by_name(
    open_memory, folder_with
):
    by_name = UserMemory(open_memory(embed=f"local:{SMALL}"), "ada")
    for note in NOTES:
        await by_name.aremember(note)
    from_folder = UserMemory(open_memory(embed=folder_with({})), "ada")
    assert (await from_folder.arecall("dog"))[0].content == NOTES[0]


@pytest.mark.parametrize("earlier", [None, by_topic])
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


def test_texts_of_any_length_keep_their_order_and_meaning_in_a_batch(vectors):
    texts = [f"{note}. " * times for times in (40, 1, 400, 7) for note in NOTES]
    together = vectors(f"local:{SMALL}", texts)
    alone = vectors(f"local:{SMALL}", texts, query=True)
    assert (together * alone).sum(axis=1).min() > 0.97


def test_the_models_prompts_are_put_in_front(vectors, folder_with):
    prompts = {"query": "query: ", "document": "", "passage": "passage: "}
    embed = folder_with({"config_sentence_transformers.json": {"prompts": prompts}})
    expected = vectors(f"local:{SMALL}", ["passage: tea", "query: tea"], query=True)
    assert np.allclose(vectors(embed, ["tea"]), expected[0])
    assert np.allclose(vectors(embed, ["tea"], query=True), expected[1])


def test_a_text_is_cut_at_the_models_length(vectors, folder_with):
    embed = folder_with({"sentence_bert_config.json": {"max_seq_length": 6}})
    assert np.allclose(*vectors(embed, [NOTES[0], f"{NOTES[0]} and a cat"]))


def test_the_models_pooling_is_used_in_both_of_its_spellings(vectors, folder_with):
    flagged, named, mean = (
        vectors(folder_with({"1_Pooling/config.json": pooling}), NOTES)
        for pooling in ({"pooling_mode_cls_token": True}, {"pooling_mode": "cls"}, {})
    )
    assert np.allclose(flagged, named)
    assert (flagged * mean).sum(axis=1).max() < 0.9


def test_a_model_that_cannot_be_run_as_it_was_trained_gives_no_vectors(open_memory, folder_with):
    steps = [{"type": "sentence_transformers.models.Dense", "path": "2_Dense"}]
    index = open_memory(embed=folder_with({"modules.json": steps})).db.index("i")
    with capture_logs() as logs:
        assert index.prepare("tea").vector is None
    assert "leaves out a step: Dense" in logs[0]["problem"]
