from langgraph.store.base import PutOp


def test_items_are_found_by_the_exact_text_of_their_key_or_value(memory):
    store = memory.store
    store.batch([PutOp(("docs", str(n % 3)), f"Key-{n}", {"n": n}) for n in range(1200)])
    store.put(("docs",), "", {"text": 'Émile said "yes"\n\tat C:\\new'}, index=False)
    store.put(("docsx",), "Key-1199", {})

    def keys(namespace, text, **options):
        return [item.key for item in store.find(namespace, text, **options)]

    assert keys(("docs",), "key-1199") == ["Key-1199"] and len(keys((), "key-1199")) == 2
    assert keys(("docs",), 'emile said "yes" at c:\\new') == [""]
    assert len(set(keys(("docs",), "KEY", limit=5000))) == 1200
    assert len(keys((), "key", limit=3)) == 3
