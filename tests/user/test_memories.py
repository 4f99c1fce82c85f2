"""Remembering, recalling, superseding and forgetting."""

import inspect
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent_memory import InvalidInput, LimitExceeded, PluginDisabled, UserErased
from agent_memory_user import UserMemory
from agent_memory_user.inputs import NewMemory
from agent_memory_user.memories import add as remembering
from agent_memory_user.tables import memories as table
from agent_memory_user.tables.scope import owner
from tests.support.programs import finish, start, tell, wait_until


def day(number):
    return datetime(2024, 1, number, 12, tzinfo=UTC)


def contents(entries):
    return [entry.content for entry in entries]


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def test_a_memory_comes_back_with_all_that_it_was_given(alice):
    at = datetime(2024, 3, 5, 8, 0, 0, 123456, timezone(timedelta(hours=8)))
    details = {"tags": ["drink", "早上"], "metadata": {"cups": [1, 2.5]}, "key": "drink"}
    memory_id = alice.remember(" I like  coffee\n", "preference", 0.8, at=at, **details)

    (entry,) = alice.recall("coffee")
    assert (entry.id, entry.content) == (memory_id, " I like  coffee\n")
    assert (entry.category, entry.importance) == ("preference", 0.8)
    assert {name: getattr(entry, name) for name in details} == details
    assert (entry.created_at, entry.created_at.tzinfo) == (at, UTC)
    assert entry.score > 0


@pytest.mark.parametrize(
    "at", ["2024-01-02T12:00:00Z", "2024-01-02 20:00+08:00", "2024-01-02T12:00"]
)
def test_a_time_may_be_iso_text_and_is_utc_if_it_names_no_zone(alice, at):
    alice.remember("tea", at=at)
    assert alice.recall()[0].created_at == day(2)


def test_two_chinese_characters_find_only_the_users_own_memory(memory, alice):
    bob = UserMemory(memory, "bob")
    alice.remember("我喜欢喝咖啡")
    bob.remember("我是软件工程师")

    assert (contents(alice.recall("咖啡")), bob.recall("咖啡")) == (["我喜欢喝咖啡"], [])
    assert (alice.recall("工程师"), contents(bob.recall("工程师"))) == ([], ["我是软件工程师"])


@pytest.mark.parametrize("query", [None, "", "  "])
def test_with_no_query_the_most_important_come_first(alice, query):
    for importance in (0.2, 0.9, 0.5):
        alice.remember(f"weight {importance}", importance=importance)
    assert contents(alice.recall(query, limit=2)) == ["weight 0.9", "weight 0.5"]


def test_a_query_matches_tags(alice):
    alice.remember("No peanuts, ever", tags=["allergy"])
    assert contents(alice.recall("allergy")) == ["No peanuts, ever"]


@pytest.mark.parametrize("query", [None, "green tea"])
def test_filters_reach_past_any_number_of_better_memories(alice, query):
    for number in range(60):
        alice.remember(f"green tea {number}", importance=0.9, tags=["a"])
    alice.remember("tea with both tags", tags=["a", "b"])
    alice.remember("tea as a skill", "skill", tags=["b"])

    assert contents(alice.recall(query, tags=["b", "a"], limit=1)) == ["tea with both tags"]
    assert contents(alice.recall(query, "skill", limit=1)) == ["tea as a skill"]
    assert alice.recall(query, limit=0) == []


def test_pages_list_each_memory_once_and_count_no_access(alice):
    for number in range(1, 8):
        alice.remember(f"note {number}", at=day(number))
    pages = [alice.list_memories(limit=3, offset=offset) for offset in (0, 3, 6, 9)]

    assert [entry.content[-1] for page in pages for entry in page] == list("7654321")
    assert {entry.access_count for entry in alice.list_memories()} == {0}


@pytest.mark.parametrize(
    "again", ["I like tea", "i like  TEA.", " Ｉ like tea！\n", "I like tea。"]
)
def test_a_repeat_returns_the_existing_id(alice, again):
    assert alice.remember("I like tea") == alice.remember(again)
    assert contents(alice.recall()) == ["I like tea"]


@pytest.mark.parametrize(
    "pair", [("I know C", "I know C++"), ("It is 1.5", "It is 15"), ("我喜欢香菜", "我不喜欢香菜")]
)
def test_texts_that_only_look_alike_stay_apart(alice, pair):
    assert len({alice.remember(text) for text in pair}) == 2


def test_a_repeat_adds_to_the_memory_and_takes_nothing_away(alice):
    soon = datetime.now(UTC) + timedelta(days=1)
    alice.remember("tea", importance=0.9, tags=["hot"], metadata={"a": 1}, expires_at=soon)
    alice.remember("tea", importance=0.1, tags=["drink"], metadata={"b": 2})

    (entry,) = alice.recall("drink")
    assert (entry.importance, entry.tags, entry.expires_at) == (0.9, ["hot", "drink"], None)
    assert entry.metadata == {"a": 1, "b": 2}


def test_a_merged_memory_is_still_found_by_meaning(open_memory):
    def embed(texts):
        return [[float("espresso" in t or "caffeine" in t), float("tree" in t)] for t in texts]

    alice = UserMemory(open_memory(embed=embed), "alice")
    alice.remember("espresso", tags=["morning"])
    alice.remember("espresso", tags=["habit"])
    alice.remember("a tree")
    assert contents(alice.recall("caffeine", limit=1)) == ["espresso"]


def test_meaning_outranks_a_stray_word_though_the_model_finds_all_texts_alike(open_memory):
    def embed(texts):
        kinds = ("peanut|dinner", "Bike", "Piano", "tax")
        return [[3, *(float(bool(re.search(kind, text))) for kind in kinds)] for text in texts]

    alice = UserMemory(open_memory(embed=embed), "alice")
    for number in range(10):
        for note in ("Bike ride tonight", "Piano lesson", "A tax form"):
            alice.remember(f"{note} {number}")
    alice.remember("Allergic to peanuts")
    alice.remember("Bike ideas")
    found = contents(alice.recall("dinner ideas for tonight", limit=50))
    assert "Allergic to peanuts" in found[:2] and len(found) == 32


def test_the_same_facts_from_several_processes_at_once_are_stored_once(db_url, alice):
    program = """
        import sys
        from agent_memory import AgentMemory
        from agent_memory_user import UserMemory
        alice = UserMemory(AgentMemory(sys.argv[1], enabled_plugins=["user_memory"]), "alice")
        print(flush=True), input()
        for number in range(25):
            print(alice.remember(f"fact {number}"))
            alice.remember(f"mood {sys.argv[2]} {number}", key="mood")
    """
    writers = [start(program, db_url, name) for name in "abc"]
    for writer in writers:
        writer.stdout.readline()
    for writer in writers:
        tell(writer)

    assert len({finish(writer) for writer in writers}) == 1
    assert len(alice.list_memories()) == 26
    assert [entry.superseded_at is None for entry in alice.history("mood")] == [False] * 74 + [True]


def test_new_content_under_a_key_supersedes_the_old(alice):
    alice.remember("I live in Lyon", key="home", at=day(1))
    alice.remember("I live in Oslo", key="home", at=day(5))

    assert contents(alice.recall("live")) == contents(alice.recall()) == ["I live in Oslo"]
    assert alice.recall("Lyon") == []
    history = [(entry.content, entry.superseded_at) for entry in alice.history("home")]
    assert history == [("I live in Lyon", day(5)), ("I live in Oslo", None)]
    assert contents(alice.recall("live", as_of=day(4))) == ["I live in Lyon"]
    assert contents(alice.recall(as_of=day(5))) == ["I live in Oslo"]
    assert alice.recall(as_of=day(1) - timedelta(microseconds=1)) == []


@pytest.mark.parametrize("at", [None, day(1)])
def test_going_back_to_an_old_value_is_a_new_version(alice, at):
    for city in ("Lyon", "Oslo", "Oslo", "Lyon"):
        alice.remember(city, key="home", at=at)
    assert contents(alice.history("home")) == ["Lyon", "Oslo", "Lyon"]
    assert contents(alice.recall()) == ["Lyon"]


def test_a_version_with_no_time_supersedes_one_from_a_clock_that_ran_ahead(alice):
    alice.remember("Lyon", key="home", at=datetime.now(UTC) + timedelta(minutes=5))
    alice.remember("Oslo", key="home")
    assert contents(alice.recall()) == ["Oslo"]


@settings(
    max_examples=25,
    deadline=None,
    derandomize=True,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(days=st.lists(st.integers(1, 20), unique=True, min_size=1, max_size=6), name=st.uuids())
def test_versions_form_one_line_in_time_in_whatever_order_they_arrive(memory, days, name):
    user = UserMemory(memory, f"{name}{days}")
    for number in days:
        user.remember(f"city {number}", key="home", at=day(number))

    assert contents(user.history("home")) == [f"city {number}" for number in sorted(days)]
    assert contents(user.recall()) == [f"city {max(days)}"]
    for then in range(1, 21, 3):
        latest = sorted(number for number in days if number <= then)[-1:]
        assert contents(user.recall(as_of=day(then))) == [f"city {number}" for number in latest]


def test_an_earlier_mention_of_the_current_value_moves_its_start(alice):
    alice.remember("Lyon", key="home", at=day(1))
    oslo = alice.remember("Oslo", key="home", at=day(9))
    assert alice.remember("Oslo", key="home", at=day(5)) == oslo
    assert contents(alice.recall(as_of=day(6))) == ["Oslo"]


def test_equal_words_under_two_keys_are_two_facts(alice):
    alice.remember("blue", key="car")
    alice.remember("blue", key="eyes")
    alice.remember("red", key="car")
    assert {entry.key: entry.content for entry in alice.recall()} == {"car": "red", "eyes": "blue"}


def test_a_repeat_gives_its_key_to_a_memory_that_had_none(alice):
    oslo = alice.remember("Oslo")
    alice.remember("Lyon", key="home")
    assert alice.remember("Oslo", key="home") == alice.remember("Oslo") == oslo
    assert contents(alice.history("home")) == ["Lyon", "Oslo"]
    assert contents(alice.recall()) == ["Oslo"]


def test_forgetting_removes_a_memory_and_revives_no_older_version(memory, alice):
    alice.remember("Lyon", key="home")
    oslo = alice.remember("Oslo", key="home")

    assert UserMemory(memory, "bob").forget(oslo) is False
    assert [alice.forget(oslo), alice.forget(oslo), alice.forget("")] == [True, False, False]
    assert alice.recall() == alice.recall("Oslo") == []
    assert contents(alice.history("home")) == ["Lyon"]


def test_each_recall_counts_at_once_and_reaches_the_database(open_memory, alice):
    alice.remember("tea")
    alice.remember("cake")
    with ThreadPoolExecutor(4) as pool:
        counts = list(pool.map(lambda _: alice.recall("tea")[0].access_count, range(40)))

    assert sorted(counts) == list(range(1, 41))
    elsewhere = UserMemory(open_memory(), "alice")
    wait_until(lambda: [entry.access_count for entry in elsewhere.list_memories()] == [0, 40])
    assert elsewhere.list_memories()[1].last_accessed is not None


def test_a_recall_does_not_wait_for_the_writer(memory, alice):
    alice.remember("tea")
    holding, release = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        write = pool.submit(memory.db.write, lambda tx: holding.set() or release.wait(30))
        holding.wait()
        counts = [alice.recall("tea")[0].access_count for _ in range(3)]
        exported = memory.export_user("alice")["plugins"]["user_memory"]["memories"]
        release.set()

    assert write.result() is True
    assert (counts, exported[0]["access_count"]) == ([1, 2, 3], 3)


class Explaining:
    def __init__(self, tx, plans):
        self.tx, self.plans, self.executemany = tx, plans, tx.executemany

    def execute(self, sql, params=()):
        self.plans.extend(row[3] for row in self.tx.execute(f"EXPLAIN QUERY PLAN {sql}", params))
        return self.tx.execute(sql, params)


@pytest.mark.sqlite_only
def test_the_foremost_memories_are_read_in_the_order_of_an_index(memory):
    plans = []
    memory.db.read(lambda tx: table.foremost(Explaining(tx, plans), owner("alice"), 10))
    (plan,) = plans  # A sort would be a second step.
    assert "user_memories_by_rank" in plan


@pytest.mark.sqlite_only
def test_adding_a_memory_does_not_read_the_users_other_memories(memory):
    index, plans = memory.user_memory.memory_index, []

    def add(tx):
        for fields in ({}, {"key": "k"}, {"key": "k", "created_at": day(1)}):
            new = NewMemory(content=str(fields), **fields)
            remembering.add(Explaining(tx, plans), index, "alice", new, index.prepare(new.content))

    memory.db.write(add)
    lookups = [plan for plan in plans if "user_memories" in plan]
    assert lookups
    assert all("user_id=? AND" in plan for plan in lookups), lookups


def nested(depth):
    value = {}
    for _ in range(depth):
        value = {"a": value}
    return value


@pytest.mark.parametrize(
    ("given", "error"),
    [
        ({"content": " \n"}, InvalidInput),
        ({"content": b"tea"}, InvalidInput),
        ({"content": "\ud800"}, InvalidInput),
        ({"content": "x" * 100_001}, LimitExceeded),
        ({"category": ""}, InvalidInput),
        ({"importance": 1.1}, InvalidInput),
        ({"importance": float("nan")}, InvalidInput),
        ({"importance": True}, InvalidInput),
        ({"tags": [1]}, InvalidInput),
        ({"tags": list(map(str, range(101)))}, LimitExceeded),
        ({"metadata": {"a": object()}}, InvalidInput),
        ({"metadata": ["a"]}, InvalidInput),
        ({"metadata": {"a": "x" * 70_000}}, LimitExceeded),
        ({"metadata": nested(5000)}, LimitExceeded),
        ({"key": "k" * 201}, LimitExceeded),
        ({"at": "01/02/2024"}, InvalidInput),
        ({"at": "2024"}, InvalidInput),
        ({"expires_at": 3600}, InvalidInput),
        ({"expires_at": datetime.max}, InvalidInput),  # noqa: DTZ901
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_bad_argument_is_named_and_nothing_is_stored(alice, given, error):
    with pytest.raises(error, match=f"Invalid {next(iter(given))}"):
        alice.remember(**{"content": "tea"} | given)
    assert alice.list_memories() == []


@pytest.mark.parametrize(
    "given", [{"limit": -1}, {"query": 5}, {"query": "x" * 32_001}, {"as_of": "yesterday"}]
)
def test_a_bad_recall_is_refused(alice, given):
    with pytest.raises(InvalidInput, match=next(iter(given))):
        alice.recall(**given)


def test_an_erased_user_has_nothing_and_cannot_be_written_back(memory, alice):
    alice.remember("tea")
    alice.add_turn("monday", "user", "tea")
    alice.recall("tea")
    assert memory.erase_user("alice")["user_memory"] == 3

    assert alice.recall("tea") == alice.search_history("tea") == []
    for write in (
        lambda: alice.remember("tea"),
        lambda: alice.add_turn("monday", "user", "tea"),
        lambda: alice.update_preference("language", "en"),
        lambda: alice.learn_from_interaction("I live in Lyon."),
        lambda: alice.set_summary("tea"),
        alice.get_or_create_profile,
    ):
        with pytest.raises(UserErased):
            write()
    assert memory.health()["user_memory"]["users_count"] == 0


def test_a_view_outlives_the_plugins_being_disabled(memory, alice):
    alice.remember("tea")
    memory.plugins.disable("user_memory")
    with pytest.raises(PluginDisabled):
        alice.recall("tea")
    memory.plugins.enable("user_memory")
    assert contents(alice.recall("tea")) == ["tea"]


async def test_every_method_has_a_twin_and_both_work_on_a_loop(alice):
    methods = {n: m for n, m in inspect.getmembers(alice, inspect.ismethod) if n[0] != "_"}
    del methods["tool_schemas"]  # It reads no database.
    waiting = {name for name, method in methods.items() if inspect.iscoroutinefunction(method)}
    assert {f"a{name}" for name in methods.keys() - waiting} == waiting

    assert await alice.aremember("tea") == alice.remember("tea")
    assert contents(await alice.arecall("tea")) == contents(alice.recall("tea")) == ["tea"]
