"""Whether a text asks, and whether it says anything. A language that is known makes this surer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from .markup import without_header
from .text import compiled, sentences

if TYPE_CHECKING:
    from .language import Languages

_QUESTION_MARK = re.compile(r"[?？؟¿\u055e\u1367]|;(?<=[ά-ώ]{2};)")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
_CONTRACTION = re.compile(r"(?<=\w)['’]\w{1,2}\b")
_UNSPACED = "[\u3040-\u30ff\u3400-\u9fff]"
# Where words have no spaces between them, people type a space in place of a comma.
_PAUSE = re.compile(rf"(?:[,;:.!?]\s|[，、；：。！？،\n])\s*\w|{_UNSPACED}\s+{_UNSPACED}")
_SLIGHT = re.compile("[a-z]{1,2}|[\u3040-\u309f]+|.[\u3040-\u309f]|[\u3040-\u309f].")
_LONGEST_THANKS = 30
_LONGEST_CLAUSE = 100
_LONGEST_SMALL_TALK = 120
_LONGEST_TYPED, _EDGE = 600, 300
_READ = 300
"""Characters at the start of a text in which a question with no mark is looked for."""


@dataclass(frozen=True)
class TalkWords:
    """Regular expressions, which ignore letter case.

    Attributes:
        question: Is found in a question that was typed with no question mark.
        small_talk: Matches a greeting, thanks, or another phrase that tells nothing.
        oneself: Matches a word such as "I" or "my".
        stand: Matches a word for a taste, a habit or a limit, such as "prefer" or "never".
        subjects: Plain words in which people tell that a fact has changed, by how its key begins.
    """

    question: str
    small_talk: str
    oneself: str
    stand: str
    subjects: Mapping[str, str] = field(default_factory=dict)


def asks(text: str, languages: Languages) -> bool:
    return bool(_QUESTION_MARK.search(text)) or _has_a_question_word(text, languages)


def _has_a_question_word(text: str, languages: Languages) -> bool:
    return _has(text[:_READ], (each.question for each in languages.talks))


def question_in(text: str, languages: Languages) -> str:
    """What the user typed. A long message was mostly pasted, and has that at one of its ends."""
    text = without_header(text)
    if len(text) <= _LONGEST_TYPED:
        return text
    ends = [*sentences(text[:_EDGE])[:1], *sentences(text.rstrip()[-_EDGE:])[-2:]]
    return " ".join([each for each in ends if asks(each, languages)] or ends)


def speaks_of_oneself(text: str, languages: Languages) -> bool:
    return _has(text, (each.oneself for each in languages.talks))


def takes_a_stand(text: str, languages: Languages) -> bool:
    return _has(text, (each.stand for each in languages.talks))


def words_about(key: str | None, languages: Languages) -> str:
    subject = (key or "").partition(":")[0]
    return " ".join(each.subjects.get(subject, "") for each in languages.talks)


def is_bare(question: str, languages: Languages) -> bool:
    """Whether it tells nothing by the way, as "im vegan what can i cook?" does with no pause."""
    if len(question.encode()) > _LONGEST_CLAUSE or _PAUSE.search(question):
        return False
    return not speaks_of_oneself(question, languages) or (
        _has_a_question_word(question, languages) and not takes_a_stand(question, languages)
    )


def says_nothing(text: str, languages: Languages) -> bool:
    """Whether it has only small talk and common words, like "thanks" and "and how was it?"."""
    return len(text) <= _LONGEST_SMALL_TALK and languages.common_words.issuperset(
        _other_words(text, languages)
    )


def may_be_thanks(text: str, languages: Languages) -> bool:
    """Whether it is up to three words in no language that we know. Only its place can tell."""
    return (
        len(text.encode()) <= _LONGEST_THANKS
        and text.count(" ") < 3
        and not any(w in languages.common_words or w.isdigit() for w in _WORD.findall(text.lower()))
    )


def may_name_a_subject(term: str) -> bool:
    """Not the likes of "si" and "ok", nor what Japanese writes in the script of its endings."""
    return not _SLIGHT.fullmatch(term)


def is_small_talk(text: str, languages: Languages) -> bool:
    """It says nothing, and is no question about what went before."""
    return says_nothing(text, languages) and not (
        asks(text, languages) and len(_other_words(text, languages)) > 2
    )


def _has(text: str, patterns: Iterable[str]) -> bool:
    return any(compiled(pattern).search(text) for pattern in patterns)


def _other_words(text: str, languages: Languages) -> list[str]:
    text = _CONTRACTION.sub("", text)
    for each in languages.talks:
        text = compiled(each.small_talk).sub(" ", text)
    return _WORD.findall(text.casefold())
