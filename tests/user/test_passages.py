import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory_user.language import Languages, passages, talk
from agent_memory_user.language.built_in import BUILT_IN

LANGUAGES = Languages(BUILT_IN)
CODE = "```python\n" + "total = total + 1. # Count it.\n" * 30 + "```\n"
PIECES = [
    "word " * 30,
    ". ",
    "。",
    "\n",
    "\n\n",
    "```\n",
    "渡轮" * 90,
    "x" * 700,
    "да, ",
    "😀",
    "?",
]


def test_a_short_message_is_one_passage():
    assert passages.of_message("Hi. I moved. Oslo now!") == ["Hi. I moved. Oslo now!"]


@pytest.mark.parametrize(
    "sentence",
    [
        "My daughter is allergic to sesame and cannot have tahini. ",
        "我女儿对芝麻过敏，所以不能吃芝麻酱。",
        "У моей дочери аллергия на кунжут. ",
        "मेरी बेटी को तिल से एलर्जी है। ",
        "میری بیٹی کو تل سے الرجی ہے۔",
        "هل ابنتي لديها حساسية من السمسم؟ ",
        "ልጄ ለሰሊጥ አለርጂ አለባት። ",
        "Έχει η κόρη μου αλλεργία στο σουσάμι; ",
    ],
)
def test_a_long_message_is_cut_into_its_sentences(sentence):
    assert passages.of_message(sentence * 5) == [sentence] * 5


@pytest.mark.parametrize("text", ["Πού μένω;", "Որտե՞ղ եմ ապրում", "የት ነው፧", "أين أسكن؟"])
def test_a_question_is_known_by_the_mark_of_its_script(text):
    assert talk.asks(text, LANGUAGES) and not talk.asks("x = α; y = β;", LANGUAGES)


def test_a_reply_is_cut_every_few_sentences_and_not_inside_code():
    prose = "This sentence explains one more step of it. " * 20
    found = passages.of_reply(f"{prose}\n{CODE}{prose}")
    assert CODE in found
    assert all(len(each) <= 400 for each in found if each != CODE) and len(found) == 7


@pytest.mark.parametrize("cut", [passages.of_message, passages.of_reply, passages.of_tool_call])
@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(text=st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_the_passages_are_the_whole_text_and_none_is_huge(cut, text):
    found = cut(text)
    assert "".join(found) == text
    assert found and max(len(each.encode()) for each in found) <= 2400


@pytest.mark.parametrize(
    ("text", "is_small_talk"),
    [
        *(
            (text, True)
            for text in ("hi", "Thanks, that helped!", "how are you?", "好的，晚安", "👍")
        ),
        *((text, False) for text in ("and how much was it?", "I'm vegan", "我吃素", "tengo asma")),
    ],
)
def test_small_talk_is_told_from_a_fact_and_from_a_follow_up(text, is_small_talk):
    assert talk.is_small_talk(text, LANGUAGES) == is_small_talk
