"""Learning with no model: from a message to what it teaches."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import replace

from ..forgetting.requests import showable
from ..language.chinese.grammar import GRAMMAR as CHINESE
from ..language.chinese.grammar import SIMPLIFIED
from ..language.english.grammar import GRAMMAR as ENGLISH
from ..language.grammar import FOREIGN, LONGEST_CLAUSE
from ..language.lessons import Correction, Learned, Lesson, Retraction
from ..language.text import LONGEST_MESSAGE, has_han
from .answer_style import read_requests
from .own_words import own_sentences
from .slips import corrected, correction_in

__all__ = ["LONGEST_MESSAGE", "as_lesson", "by_rules", "corrected", "readable", "reworded"]

# People also say "remember that" to comfort or to advise, and then state no fact.
_ADVICE = (
    r"(?:every(?:one|body|thing)|life|nobody|no one|people|sometimes|things)\b"
    r"|.*\b(?:it(?:'s| is) (?:\w+ )?(?:ok|okay|alright|normal|important)|takes? time|is key)\b"
)
# "Remember my puppy from earlier" asks whether we do.
_RECALLS = r"(?:my|our) (?:\w+ ){1,2}(?:from (?:earlier|before|yesterday|last)|(?:that )?i \w+ you)"
_NOTE = re.compile(
    r"(?:(?:please|pls|also|and|oh|ok),? )*(?P<asks>(?:can|could) you (?:please )?)?"
    r"(?:remember|don't forget|keep in mind)(?: that |(?(asks)(?!)|(?: this)?,? ?(?=i\b|my |our )))"
    rf"(?P<english>(?!time |.*\byour?\b|{_ADVICE}|{_RECALLS})\S+ \S+ [^?]+?)"
    r"(?(asks)[.!?]?|[.!]?)"
    r"|(?:请你?|麻烦你?|帮我|你要)*(?:记住|记一下|记下|别忘了)[, ]*"
    r"(?P<chinese>(?![了这那你])[^?]{4,}?)(?<![吗没])[。.!]?",
    re.IGNORECASE,
)
# Whatever they are asked, models often write "The user lives in Oslo".
_THE_USER = re.compile(
    r"^(?:该?用户|(?:the )?user's|(?:(?:the )?user |(?=(?:lives|works|likes|loves|prefers|is"
    r"|has) ))"
    r"(?P<verb>[\w']+))",
    re.IGNORECASE,
)
_IRREGULAR = {"is": "am", "has": "have", "does": "do", "doesn't": "don't", "was": "was"}
_ZONE = re.compile(r"[A-Z][a-z]+(?:/[A-Za-z_-]+){1,2}|\bUTC\b(?![+-])")


def by_rules(message: str, feedback: str = "") -> Learned:
    """What a message, and feedback on the reply to it, plainly say of the user."""
    learned = Learned()
    said, reaction = (_sentences(text) for text in (message, feedback))
    for sentence in [*said, *reaction]:
        _read(sentence, learned)
    # "Typo: 41" and "*41" look like pasted text and role-play, which `said` leaves out.
    if not learned.corrections and (correction := correction_in(readable(message))):
        _correct(correction, learned)
    read_requests(said, learned)
    asked = Learned()
    read_requests(reaction, asked, feedback=True)
    learned.update(asked)
    _set_timezone(learned)
    return _as_written(learned, message[:LONGEST_MESSAGE] + feedback[:LONGEST_MESSAGE])


def as_lesson(content: str) -> Lesson:
    """A memory that a model wrote, with the key and tags of the rule that it fits, if just one."""
    lessons = by_rules(_THE_USER.sub(_first_person, content)).lessons
    return replace(lessons[0], content=content) if len(lessons) == 1 else Lesson(content)


def readable(message: str) -> str:
    """The part of a message to learn from: its first whole sentences, less any secrets."""
    message = unicodedata.normalize("NFKC", message[: LONGEST_MESSAGE + 1])
    if len(message) > LONGEST_MESSAGE:
        message = message[: max(message.rfind(end, 0, LONGEST_MESSAGE) for end in ".!?。\n") + 1]
    return showable(message).strip()


def _first_person(subject: re.Match[str]) -> str:
    if verb := (subject["verb"] or "").lower():
        return f"I {_IRREGULAR.get(verb, verb.removesuffix('s'))}"
    return "我" if has_han(subject[0]) else "my"


def _sentences(text: str) -> list[str]:
    return list(own_sentences(readable(text).translate(SIMPLIFIED)))


def _read(sentence: str, learned: Learned) -> None:
    """Read one sentence. What the user asks us to remember is kept even if no rule knows it."""
    request = len(sentence) <= LONGEST_CLAUSE and _NOTE.fullmatch(sentence)
    note = (request["english"] or request["chinese"]) if request else ""
    found = Learned()
    for grammar in (CHINESE, ENGLISH) if has_han(sentence) else (ENGLISH,):
        grammar.read(note or sentence, found)
    if note and found == Learned() and FOREIGN not in note:
        read_requests([sentence], found)
        if found == Learned():
            found.add(Lesson(note[0].upper() + note[1:]))
    if correction := correction_in(sentence):
        _correct(correction, learned)
    learned.update(found)


def _correct(correction: Correction, learned: Learned) -> None:
    """Mend what this message taught, or else leave the correction for what is known."""
    for lesson in reversed(learned.lessons):
        if content := corrected(lesson.content, correction):
            learned.lessons.remove(lesson)
            return learned.update(reworded(content, lesson))
    return learned.corrections.append(correction)


def reworded(content: str, old: Lesson) -> Learned:
    """What a memory teaches once a slip in it is mended. Its key may hold the slip too."""
    ruled = by_rules(content)
    key = ruled.lessons[0].key if len(ruled.lessons) == 1 else None
    key = key if key and old.key == as_lesson(old.content).key else old.key
    lesson = replace(old, content=content, key=key)
    return Learned([lesson], preferences=ruled.preferences, name=ruled.name)


def _set_timezone(learned: Learned) -> None:
    for lesson in learned.lessons:
        if lesson.key == "timezone" and (zone := _ZONE.search(lesson.content)):
            learned.preferences["timezone"] = zone[0]


def _as_written(learned: Learned, original: str) -> Learned:
    """Put back the traditional characters that were simplified for the rules' sake."""
    written = {ord(SIMPLIFIED[ord(char)]): char for char in original if ord(char) in SIMPLIFIED}
    if not written:
        return learned

    def lesson(old: Lesson) -> Lesson:
        return replace(old, content=old.content.translate(written))

    def retraction(old: Retraction) -> Retraction:
        return replace(old, mentioning=old.mentioning.translate(written))

    def correction(old: Correction) -> Correction:
        right, wrong, about = (x.translate(written) for x in (old.right, old.wrong, old.about))
        return replace(old, right=right, wrong=wrong, about=about)

    return replace(
        learned,
        lessons=[lesson(x) for x in learned.lessons],
        retractions=[retraction(x) for x in learned.retractions],
        switches=[
            replace(x, options=tuple((retraction(a), lesson(b)) for a, b in x.options))
            for x in learned.switches
        ],
        corrections=[correction(x) for x in learned.corrections],
        name=learned.name and learned.name.translate(written),
    )
