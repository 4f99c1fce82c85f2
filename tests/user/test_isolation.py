"""One user's calls never change another's results."""

import inspect
import itertools
import re
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agent_memory import InvalidInput
from agent_memory_user import UserMemory

WORDS = st.lists(
    st.sampled_from(["tea", "coffee", "Lyon", "live", "咖啡", "工程师", "喜欢"]),
    min_size=1,
    max_size=3,
).map(" ".join)
NAMES = st.sampled_from(["home", "work"])
TIMES = st.sampled_from([None, "2024-01-01", "2024-06-01"])
SAID = st.sampled_from(["I live in Lyon.", "I moved to Oslo.", "My name is Kim.", "我喜欢喝咖啡"])

CALLS = {
    "remember": {
        "content": WORDS,
        "importance": st.sampled_from([0.1, 0.9]),
        "key": st.none() | NAMES,
        "tags": st.lists(NAMES, max_size=1),
        "at": TIMES,
    },
    "recall": {"query": st.none() | WORDS, "as_of": TIMES},
    "list_memories": {},
    "forget": {"memory_id": st.integers(0, 9)},
    "get": {"memory_id": st.integers(0, 9)},
    "update": {"memory_id": st.integers(0, 9), "content": WORDS},
    "versions": {"memory_id": st.integers(0, 9)},
    "get_profile": {},
    "add_conversation": {"session_id": NAMES, "messages": SAID.map(lambda s: [("user", s)])},
    "learn_pending": {},
    "history": {"key": NAMES},
    "get_or_create_profile": {},
    "update_profile": {"name": WORDS},
    "load_preferences": {},
    "update_preference": {"key": st.just("timezone"), "value": st.sampled_from(["UTC", "Japan"])},
    "add_turn": {"session_id": NAMES, "speaker": NAMES, "text": WORDS, "at": TIMES},
    "sessions": {},
    "session_history": {"session_id": NAMES},
    "search_history": {"query": WORDS},
    "learn_from_interaction": {"user_message": SAID},
    "build_full_context": {"query": WORDS},
    "summary": {},
    "set_summary": {"text": WORDS},
    "prepare": {"session_id": NAMES, "messages": SAID},
    "record_reply": {"session_id": NAMES, "message": WORDS},
    "tool_schemas": {},
    "call_tool": {"name": st.just("recall"), "arguments": st.fixed_dictionaries({"query": WORDS})},
    "proposals": {},
    "accept": {"proposal_id": NAMES},
    "clear": {},
}
# Lists of every call, shuffled, so that each example covers each method.
SCRIPTS = st.tuples(
    *(
        st.tuples(st.just(name), st.fixed_dictionaries(CALLS[name]))
        for name in [*CALLS, *["remember"] * 5, "add_turn", "add_turn", "recall", "recall"]
    )
).flatmap(st.permutations)
LOOKALIKES = [
    ("1", "10"),
    ("ann", "Ann"),
    ("a%", "ab"),
    ("a_", "ab"),
    ("张三", "张三 "),
    ("a", "a/b"),
]

rounds = itertools.count()


def play(user, call, ids):
    name, arguments = call
    if "memory_id" in arguments:
        chosen = ids[arguments["memory_id"] % len(ids)] if ids else "none"
        arguments = arguments | {"memory_id": chosen}
    try:
        return getattr(user, name)(**arguments)
    except InvalidInput as error:
        assert name in ("update", "accept")
        return str(error)


def transcript(user, script, between=lambda ids: None):
    """All results in full, but for what differs between any two runs: ids and today's times."""
    ids, results = [], []
    for call in script:
        between(ids)
        results.append(play(user, call, ids))
        ids += results[-1:] if call[0] == "remember" else []
    text = re.sub(r"datetime\((?!2024)[^)]*\)|(?!2024)\b\d{4}-\d\d-\d\d", "now", repr(results))
    numbers = {}
    return re.sub("[0-9a-f]{32}", lambda id_: str(numbers.setdefault(id_[0], len(numbers))), text)


def test_the_property_covers_every_method():
    methods = inspect.getmembers(UserMemory, inspect.isfunction)
    assert set(CALLS) == {
        n for n, m in methods if n[0] != "_" and not inspect.iscoroutinefunction(m)
    }


@pytest.fixture
def quiet_and_busy(open_memory, new_db_url):
    return open_memory(), open_memory(new_db_url())


@settings(
    max_examples=20,
    deadline=None,
    derandomize=True,
    suppress_health_check=list(HealthCheck),
)
@given(own=SCRIPTS, other=SCRIPTS, names=st.sampled_from(LOOKALIKES).flatmap(st.permutations))
def test_a_users_results_and_scores_are_the_same_with_or_without_a_neighbour(
    quiet_and_busy, own, other, names
):
    quiet, busy = quiet_and_busy
    prefix = next(rounds)
    user, neighbour = (f"{prefix}:{name}" for name in names)
    calls = iter(other)

    def meddle(ids):
        play(UserMemory(busy, neighbour), next(calls), ids)

    alone = transcript(UserMemory(quiet, user), own)
    assert transcript(UserMemory(busy, user), own, meddle) == alone


def test_one_users_limit_evicts_nothing_of_anothers(open_memory):
    memory = open_memory(user_memory={"max_memories_per_user": 2})
    UserMemory(memory, "bob").remember("trifle", importance=0)
    for number in range(4):
        UserMemory(memory, "alice").remember(f"note {number}")
    assert len(UserMemory(memory, "bob").recall("trifle")) == 1


def test_a_shared_id_that_is_erased_as_a_run_starts_leaves_no_line_in_its_thread(memory):
    bob = UserMemory(memory, "bob")
    with ThreadPoolExecutor(3) as pool:
        for number in range(25):
            team, asked = f"team-{number}", [("user", "Any refunds?")]
            UserMemory(memory, team).remember("Refunds take a week")
            runs = [pool.submit(bob.prepare, f"{team}-{n}", asked, shared=[team]) for n in (1, 2)]
            time.sleep(number / 5000)
            memory.erase_user(team, scrub=False)
            assert all(run.result() for run in runs)

    assert "a week" not in repr(memory.export_user("bob"))
