"""The profile, preferences, sessions, and what learning stores in them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from blockbuster import blockbuster_ctx

from agent_memory import InvalidInput, LimitExceeded
from agent_memory_user import Preferences, Session, Turn, UserMemory, preferences


def hour(number):
    return datetime(2024, 1, 1, number, tzinfo=UTC)


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def test_a_profile_is_made_once(memory, alice):
    profile = alice.get_or_create_profile()
    assert (profile.user_id, profile.name, profile.interaction_count) == ("alice", None, 0)
    assert alice.get_or_create_profile() == profile
    assert memory.health()["user_memory"]["users_count"] == 1


@pytest.mark.parametrize("context", [{"role": "分析师", "team": [1, 2]}, "Works nights"])
def test_updating_one_field_of_the_profile_keeps_the_other(alice, context):
    alice.update_profile(context=context)
    alice.update_profile(name="Alice")
    profile = alice.get_or_create_profile()
    assert (profile.name, profile.context) == ("Alice", context)
    assert alice.update_profile(name="").name is None


def test_reading_creates_no_user(memory, alice):
    assert alice.load_preferences() == Preferences(
        "zh-CN", "UTC", "professional", 1000, ["markdown"], {}, {}
    )
    assert alice.recall("x") == alice.sessions() == alice.history("k") == []
    assert "alice" in alice.summary()
    assert memory.health()["user_memory"]["users_count"] == 0


def test_a_users_preference_lies_over_the_operators_and_none_gives_that_back(open_memory):
    defaults = {"language": "en", "preferred_formats": ["table"]}
    alice = UserMemory(open_memory(user_memory={"default_preferences": defaults}), "alice")

    assert alice.update_preference("language", "fr").language == "fr"
    assert alice.update_preference("language", None).language == "en"
    alice.load_preferences().preferred_formats.append("changed by a caller")
    assert alice.load_preferences().preferred_formats == ["table"]


def test_any_other_key_is_a_custom_setting(alice):
    alice.update_preference("theme", {"dark": True})
    alice.update_preference("custom_settings", {"字号": 14})
    assert alice.load_preferences().custom_settings == {"theme": {"dark": True}, "字号": 14}


@pytest.mark.parametrize(
    ("key", "typed", "stored"),
    [
        ("language", "ZH_hant_tw", "zh-Hant-TW"),
        ("timezone", " europe/oslo", "Europe/Oslo"),
        ("max_response_length", "500", 500),
        ("preferred_formats", "table", ["table"]),
    ],
)
def test_a_preference_is_stored_in_its_usual_spelling(alice, key, typed, stored):
    alice.update_preference(key, typed)
    assert getattr(alice.load_preferences(), key) == stored


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("language", "English, please"),
        ("timezone", "Mars/Olympus"),
        ("timezone", 8),
        ("response_style", ""),
        ("max_response_length", 0),
        ("max_response_length", "long"),
        ("max_response_length", True),
        ("preferred_formats", [1]),
        ("notification_settings", "loud"),
        ("notification_settings", False),
        ("theme", {1, 2}),
    ],
)
def test_a_bad_preference_is_named_and_changes_nothing(alice, key, value):
    with pytest.raises(InvalidInput, match=key):
        alice.update_preference(key, value)
    assert alice.load_preferences() == Preferences()


async def test_checking_a_time_zone_reads_no_file_on_the_loop(alice):
    preferences._zones.cache_clear()
    with blockbuster_ctx():
        assert (await alice.aupdate_preference("timezone", "Asia/Tokyo")).timezone == "Asia/Tokyo"


def test_preferences_cannot_grow_without_bound(alice):
    alice.update_preference("a", "x" * 40_000)
    with pytest.raises(LimitExceeded):
        alice.update_preference("b", "x" * 40_000)


def test_preferences_set_at_once_are_all_kept(alice):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: alice.update_preference(f"k{number}", number), range(24)))
    assert len(alice.load_preferences().custom_settings) == 24


def test_sessions_hold_their_turns_in_order_and_the_latest_comes_first(alice):
    first = alice.add_turn("monday", "user", "Is the ferry running?", hour(1))
    alice.add_turn("tuesday", "user", "渡轮几点开", hour(3))
    alice.add_turn("monday", "assistant", "ok", hour(2))
    alice.add_turn("monday", "user", "ok", hour(2))

    history = alice.session_history("monday")
    assert history[0] == Turn(first, "monday", "user", "Is the ferry running?", hour(1))
    assert [turn.speaker for turn in history] == ["user", "assistant", "user"]
    assert [session.session_id for session in alice.sessions()] == ["tuesday", "monday"]
    assert alice.sessions(limit=1, offset=1) == [Session("monday", 3, hour(1), hour(2))]
    assert alice.search_history("ferry")[0] == history[0]
    assert [turn.text for turn in alice.search_history("渡轮")] == ["渡轮几点开"]
    assert alice.search_history("") == alice.recall("ferry") == []


def test_a_move_supersedes_the_old_home(alice):
    (lyon,) = alice.learn_from_interaction("I live in Lyon.", "Lovely. I live in a data centre.")
    (oslo,) = alice.learn_from_interaction("I moved to Oslo.")

    assert [entry.id for entry in alice.recall()] == [oslo.id]
    assert [entry.id for entry in alice.history(lyon.key)] == [lyon.id, oslo.id]


def test_each_interaction_counts_even_if_it_teaches_nothing(alice):
    for message in ("Hello!", "What time is it?", ""):
        assert alice.learn_from_interaction(message) == []
    for _ in range(5):
        alice.learn_from_interaction("我喜欢喝咖啡")

    profile = alice.get_or_create_profile()
    assert (profile.interaction_count, profile.last_interaction.tzinfo) == (8, UTC)
    assert len(alice.recall()) == 1


def test_forgetting_a_learned_name_takes_it_out_of_the_prompt(alice):
    (name,) = alice.learn_from_interaction("My name is Alicia.")
    assert alice.get_or_create_profile().name == "Alicia"
    alice.forget(name.id)
    assert "Alicia" not in alice.build_full_context()
