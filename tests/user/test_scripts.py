"""Recalling and forgetting in scripts of which no installed language knows anything."""

import gc
import sys
import threading

import pytest

from agent_memory.search import characters, terms
from agent_memory_user import UserMemory
from agent_memory_user.language.text import sentences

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

in_each_script = pytest.mark.parametrize(("illness", "taste", "word"), SAID.values(), ids=SAID)


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


@in_each_script
def test_a_word_finds_its_turn_and_no_other(alice, illness, taste, word):
    alice.add_turn("monday", "user", illness)
    alice.add_turn("friday", "user", taste)
    assert [turn.text for turn in alice.search_history(word)] == [illness]


@in_each_script
def test_forgetting_takes_its_sentence_and_no_other(memory, alice, illness, taste, word):
    alice.add_turn("monday", "user", f"{taste} {illness}")
    alice.forget(alice.remember(illness))

    sent = memory.context("alice", word)
    assert taste in sent and illness not in sent


def test_splitting_text_keeps_the_gil_which_a_busy_thread_is_slow_to_give_back():
    text = " ".join(each for said in SAID.values() for each in said)
    turns, done, interval = [], threading.Event(), sys.getswitchinterval()

    def take_turns():
        while not done.wait(0.0001):
            turns.append(None)

    sys.setswitchinterval(60)
    gc.disable()  # A finalizer may let go of it too.
    try:
        (other := threading.Thread(target=take_turns)).start()
        before = len(turns)
        for _ in range(200):
            for each in sentences(text):
                list(map(characters, terms(each)))
        assert len(turns) == before
    finally:
        done.set()
        gc.enable()
        sys.setswitchinterval(interval)
    other.join()
