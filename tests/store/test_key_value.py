import pytest
from langchain_classic.embeddings import CacheBackedEmbeddings
from langchain_core.documents import Document
from langchain_tests.integration_tests.base_store import BaseStoreAsyncTests, BaseStoreSyncTests

from agent_memory import InvalidInput
from tests.store.embedders import Recording

KINDS = {
    "bytes": (b"text", b"\xff\x00\xfe", b""),
    "json": ("text", [1, 2.5, None], {"$kind": "utf8", "data": "not bytes"}),
    "documents": (Document("咖啡", id="1"), Document("b", metadata={"page": 2}), Document("")),
}


class Fixtures:
    @pytest.fixture
    def kv_store(self, store):
        return store.key_value(("kv",))

    @pytest.fixture(params=KINDS)
    def three_values(self, request):
        return KINDS[request.param]


class TestSync(Fixtures, BaseStoreSyncTests):
    pass


class TestAsync(Fixtures, BaseStoreAsyncTests):
    pass


async def test_it_backs_cached_embeddings(open_store):
    embedder = Recording()

    def cached():
        return CacheBackedEmbeddings.from_bytes_store(
            embedder, open_store().key_value(("vectors",)), key_encoder="sha256"
        )

    vectors = cached().embed_documents(["dog", "train"])
    assert (await cached().aembed_documents(["dog", "train", "coffee"]))[:2] == vectors
    assert embedder.calls == [["dog", "train"], ["coffee"]]


def test_keys_come_from_one_namespace_by_a_literal_prefix(store):
    values = store.key_value(("kv",))
    values.mset([(key, 1) for key in ("", "a%", "a%b", "a_b", "A%", "axb")])
    store.key_value(("kv", "below")).mset([("a%c", 1)])
    assert list(values.yield_keys(prefix="a%")) == ["a%", "a%b"]
    assert list(values.yield_keys()) == ["", "A%", "a%", "a%b", "a_b", "axb"]


def test_keys_can_be_deleted_while_many_are_listed(store):
    values, keys = store.key_value(("kv",)), [f"{n:04}" for n in range(2100)]
    values.mset([(key, key) for key in keys])
    assert values.mget(keys) == keys
    listed = []
    for key in values.yield_keys():
        listed.append(key)
        if key.endswith("999"):
            values.mdelete([key])
    assert listed == keys


def test_an_item_that_put_wrote_is_read_as_its_dict(store):
    store.put(("kv",), "a", {"n": 1})
    assert store.key_value(("kv",)).mget(["a"]) == [{"n": 1}]


def test_one_bad_value_stores_none(store):
    values = store.key_value(("kv",))
    with pytest.raises(InvalidInput, match="'bad'"):
        values.mset([("good", 1), ("bad", object())])
    assert values.mget(["good"]) == [None]
