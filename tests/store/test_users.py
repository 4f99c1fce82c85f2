import itertools
import json

import pytest
from langgraph.store.base import PutOp

from agent_memory import InvalidInput, UserErased
from agent_memory_store import user_namespace
from tests.store.embedders import by_topic
from tests.support.programs import occurrences

TEAMS = {"user_namespaces": ["teams/*/{user_id}"]}


@pytest.fixture
def open_with(open_memory):
    return lambda settings=None, **more: open_memory(
        enabled_plugins=["store"], store=settings or {}, **more
    )


def left(memory):
    return sorted((*item.namespace, item.key) for item in memory.store.search((), limit=10**4))


def exported(memory, user):
    items = memory.export_user(user)["plugins"]["store"]["items"]
    return [(*item["namespace"], item["key"]) for item in items]


def test_user_namespace_encodes_only_what_it_must():
    assert user_namespace("alice", "notes") == ("users", "alice", "notes")
    assert user_namespace(7) == ("users", "7")
    assert user_namespace("a@b.org", "v1.2", "100%") == ("users", "a@b%2Eorg", "v1%2E2", "100%")
    with pytest.raises(InvalidInput):
        user_namespace("")


def test_different_ids_never_share_a_namespace():
    ids = ["".join(x) for n in range(1, 6) for x in itertools.product("%2E5.*A0\x00", repeat=n)]
    labels = {user_namespace(id_)[1] for id_ in ids}
    assert len(labels) == len(ids)
    assert "*" not in labels
    assert not any("." in label or "\x00" in label for label in labels)


def test_each_odd_id_owns_exactly_its_own_items(memory):
    ids = ["a.b", "a%2Eb", "a%252Eb", "*", "%2A", "a", "a b", "a/b", "1", "10", "张三", "{user_id}"]
    memory.store.batch(PutOp(user_namespace(id_, "notes"), "k", {}) for id_ in ids)
    for id_ in ids:
        assert exported(memory, id_) == [(*user_namespace(id_, "notes"), "k")]
        assert memory.erase_user(id_, scrub=False) == {"store": 1}


def test_erasure_takes_the_default_places_and_no_others(memory):
    theirs = [("users", "1", "k"), ("users", "1", "x", "k"), ("users", "1")]
    theirs += [("user_preferences", "1", "k"), ("query_patterns", "1", "k")]
    others = [("docs", "1", "k"), ("user_preferences", "1"), ("users", "10"), ("users", "10", "1")]
    memory.store.batch(PutOp(place[:-1], place[-1], {}) for place in theirs + others)
    assert memory.erase_user(1) == {"store": len(theirs)}
    assert left(memory) == others
    for *namespace, key in theirs:
        with pytest.raises(UserErased):
            memory.store.put(tuple(namespace), key, {})
        with pytest.raises(UserErased):
            memory.store.update(tuple(namespace), key, dict, {})


@pytest.mark.sqlite_only
def test_no_byte_of_an_erased_user_stays_even_while_the_store_is_disabled(memory, db_url, time):
    words = ("zebrafish", "quokka", "axolotl", "narwhal", "ann7k2")
    memory.store.put(user_namespace("ann7k2"), "a", {"text": "zebrafish"})
    memory.store.put(user_namespace("ann7k2"), "b", {"text": "quokka"}, ttl=1)
    memory.store.key_value(user_namespace("ann7k2", "kv")).mset([("c", b"axolotl")])
    memory.store.node_cache().set({(("run with no user",), "k"): ("narwhal", None)})
    time.passes(2)
    assert all(occurrences(db_url, *words).values())
    memory.plugins.disable("store")
    memory.erase_user("ann7k2")
    assert not any(occurrences(db_url, *words).values())


def test_a_new_pattern_covers_old_items_and_an_old_one_still_counts(open_with):
    before = open_with(embed=by_topic)
    for namespace in [("users", "ann"), ("teams", "red", "ann"), ("teams", "ann", "bo")]:
        before.store.put(namespace, "k", {"text": "puppy"})
    after = open_with(TEAMS, embed=by_topic)
    after.store.put(("users", "ann"), "k", {"text": "put again"})
    assert len(after.store.search(("teams",), query="dog")) == 2
    assert exported(after, "ann") == [("teams", "red", "ann", "k"), ("users", "ann", "k")]
    assert after.erase_user("ann") == {"store": 2}
    assert left(after) == [("teams", "ann", "bo", "k")]
    assert after.db.read(after.plugins.get("store").memory_check) == []


def test_a_corrected_pattern_moves_items_to_their_true_user(open_with):
    open_with().store.put(("users", "acme", "ann"), "k", {"text": "tea"})
    memory = open_with({"user_namespaces": ["users/*/{user_id}"]})
    assert open_with().erase_user("acme") == {"store": 0}
    assert len(memory.store.search((), query="tea")) == 1
    assert memory.erase_user("ann") == {"store": 1}


def test_items_from_a_process_that_predates_a_pattern_are_erased_too(open_with):
    old = open_with()
    open_with(TEAMS)
    old.store.put(("teams", "red", "ann"), "k", {})
    assert old.erase_user("ann") == {"store": 1}


def test_a_process_without_the_setting_follows_the_database(open_with):
    open_with(TEAMS).erase_user("ann")
    with pytest.raises(UserErased):
        open_with().store.put(("teams", "red", "ann"), "k", {})


def test_an_export_survives_a_round_trip(open_with, new_db_url):
    source, namespace = open_with(), user_namespace("a.b")
    source.store.put(namespace, "a", {"title": "puppy", "body": "hidden"}, ["title"], ttl=1 / 3)
    source.store.put(namespace, "a", {"title": "puppy", "body": "hidden"}, ["title"], ttl=100 / 3)
    source.store.put(namespace, "b", {"text": "hidden", "n": 2**70}, False)
    source.store.put(("users",), "a.b", {"name": "张三"})
    export = json.loads(json.dumps(source.export_user("a.b")))
    other_settings = {"ttl_days": 1, "index_fields": ["body"]}
    target = open_with(other_settings, location=new_db_url(), embed=by_topic)
    for _ in range(2):
        target.import_user(export)
        assert target.export_user("a.b") == export
    assert target.store.get(namespace, "a") == source.store.get(namespace, "a")
    assert [item.key for item in target.store.search(namespace, query="dog")] == ["a"]
    assert target.store.search(namespace, query="hidden") == []


def test_an_import_keeps_what_was_updated_since_the_export(memory):
    memory.store.put(("users", "ann"), "k", {"n": 1})
    export = memory.export_user("ann")
    memory.store.put(("users", "ann"), "k", {"n": 2})
    memory.import_user(export)
    assert memory.store.get(("users", "ann"), "k").value == {"n": 2}


@pytest.mark.parametrize(
    "change",
    [
        {"namespace": ["users", "bo"]},
        {"namespace": ["users"], "key": "bo"},
        {"namespace": ["shared"]},
        {"namespace": ["users", "ann", "a.b"]},
        {"value": [1]},
        {"updated_at": "yesterday"},
    ],
    ids=str,
)
def test_an_import_writes_only_sound_items_of_its_own_user(memory, change):
    item = {"namespace": ["users", "ann"], "key": "k", "value": {}}
    store = {"items": [item, item | change], "cache": []}
    with pytest.raises(InvalidInput):
        memory.import_user({"format": 1, "user_id": "ann", "plugins": {"store": store}})
    assert left(memory) == []


LANGMEM = [("memories", "ann"), ("memories", "ann", "semantic"), ("ann", "memories")]


def test_erasure_takes_the_places_that_langmem_and_the_guides_use(memory):
    others = [("bo", "memories"), ("memories",), ("memories", "bo")]
    memory.store.batch(PutOp(namespace, "k", {}) for namespace in LANGMEM + others)
    assert memory.erase_user("ann", scrub=False) == {"store": 3}
    assert left(memory) == sorted((*namespace, "k") for namespace in others)


def test_items_that_were_in_those_places_before_they_counted_are_given_to_their_user(open_with):
    with open_with({"user_namespaces": []}) as before:
        before.store.batch(PutOp(namespace, "k", {"text": "tea"}) for namespace in LANGMEM)
        undo = "DELETE FROM memory_migrations WHERE name = 'items under memories'"
        before.db.write(lambda tx: tx.execute(undo))
    memory = open_with()
    assert memory.list_users() == ["ann"]
    assert memory.erase_user("ann", scrub=False) == {"store": 3}
    assert memory.db.read(memory.plugins.get("store").memory_check) == []


def warnings(memory):
    found = [finding for finding in memory.doctor() if "user_namespaces" in finding.detail]
    assert {finding.status for finding in found} <= {"warning"}
    return sorted(finding.detail.split("'")[-2] for finding in found)


def test_doctor_names_the_patterns_that_would_cover_a_known_users_other_items(open_with):
    memory, (_, ada) = open_with(), user_namespace("ada@example.com")
    for namespace in [("users", ada), ("users", "bo", ada), ("memories", ada), ("docs", "cy")]:
        memory.store.put(namespace, "k", {})
    assert warnings(memory) == []
    for namespace in [("teams", "red", ada, "x"), (ada, "prefs"), ("memories", "acme", "bo")]:
        memory.store.put(namespace, "k", {})
    patterns = warnings(memory)
    assert patterns == ["memories/*/{user_id}", "teams/*/{user_id}", "{user_id}/prefs"]
    mended = open_with({"user_namespaces": patterns})
    assert warnings(mended) == []
    assert mended.erase_user("ada@example.com", scrub=False) == {"store": 4}


@pytest.mark.parametrize("user", ["ada@example.com", "auth0|张三", "a~2Eb%41"])
def test_a_deep_agents_files_are_their_users(open_with, user):
    from deepagents.backends import StoreBackend

    memory = open_with(TEAMS)
    for each in (user, "a.b%41"):
        namespace = user_namespace(each, "my files", plain=True)
        files = StoreBackend(store=memory.store, namespace=lambda _, given=namespace: given)
        assert files.write("/AGENTS.md", "Likes tea").error is None
    assert [place[-1] for place in exported(memory, user)] == ["/AGENTS.md"]
    assert memory.erase_user(user, scrub=False) == {"store": 1}
    assert len(left(memory)) == 1


def test_health_counts_items(memory):
    memory.store.batch(PutOp(("a",), key, {}) for key in "xyz")
    assert memory.health()["store"]["records_count"] == 3


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("DELETE FROM search_documents", "1 searchable items but 0"),
        ("DELETE FROM long_term_memory", "0 searchable items but 1"),
        ("UPDATE long_term_memory SET value = '{'", "hold no JSON object"),
    ],
)
def test_the_check_finds_tables_changed_from_outside(memory, damage, problem):
    memory.store.batch([PutOp(("a",), "a", {}), PutOp(("a",), "b", {}, index=False)])
    check = memory.plugins.get("store").memory_check
    assert memory.db.read(check) == []
    memory.db.write(lambda tx: tx.execute(damage))
    assert problem in memory.db.read(check)[0]
