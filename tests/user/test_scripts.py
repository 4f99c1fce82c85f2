"""Recalling and forgetting in scripts of which no installed language knows anything."""

import pytest

from agent_memory_user import UserMemory

SAID = {
    "Georgian": ("დიაბეტი და ასთმა მაქვს.", "ჩაი და ყავა მიყვარს.", "ასთმა"),
    "Amharic": ("በስኳር በሽታ ታምሜያለሁ።", "ቡና መጠጣት እወዳለሁ።", "ስኳር"),
    "Hindi": ("मुझे मधुमेह और दमा है।", "मुझे चाय और संगीत पसंद है।", "मधुमेह"),
    "Bengali": ("আমি ডায়াবেটিসে ভুগছি।", "আমি গান শুনতে ভালোবাসি।", "ডায়াবেটিসে"),
    "Urdu": ("مجھے ذیابیطس اور دمہ ہے۔", "مجھے چائے اور موسیقی پسند ہے۔", "ذیابیطس"),
    "Hebrew": ("אני חולה בסוכרת.", "אני אוהבת מוזיקה.", "סוכרת"),
    "Burmese": ("ဆီးချိုရောဂါရှိတယ်။", "သီချင်းနားထောင်ရတာကြိုက်တယ်။", "ဆီးချို"),
    "Khmer": ("ខ្ញុំមានជំងឺទឹកនោមផ្អែម។", "ខ្ញុំចូលចិត្តស្តាប់តន្ត្រី។", "ទឹកនោមផ្អែម"),
}
"""An illness, a taste, and a word for the illness."""

pytestmark = pytest.mark.parametrize(("illness", "taste", "word"), SAID.values(), ids=SAID)


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


def test_a_word_finds_its_turn_and_no_other(alice, illness, taste, word):
    alice.add_turn("monday", "user", illness)
    alice.add_turn("friday", "user", taste)
    assert [turn.text for turn in alice.search_history(word)] == [illness]


def test_forgetting_takes_its_sentence_and_no_other(memory, alice, illness, taste, word):
    alice.add_turn("monday", "user", f"{taste} {illness}")
    alice.forget(alice.remember(illness))

    sent = memory.context("alice", word)
    assert taste in sent and illness not in sent
