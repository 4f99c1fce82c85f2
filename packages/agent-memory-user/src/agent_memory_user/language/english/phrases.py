"""The parts that English rules are built from."""

from ..text import any_of
from .words import FUNCTION_WORD, MONTH

AM = "(?:I'm|I am|I(?:'ve| have) been|I became) "
ARE = f"(?:{AM}|we(?:'re| are|'ve been| have been) )"
WE = "(?:I|we) "
HAVE = "(?:I|we)(?: have(?: got)?|'ve got| got| own| adopted) "
DONT = "I (?:don't|do not|no longer|never) "
STOPPED = "I(?:'ve| have)? (?:stopped|quit|gave up|given up) "
NOT = "(?:not|no longer) "

X = "(?P<x>.+?)"
WORD = rf"(?:(?!(?:{FUNCTION_WORD}|for|to|of|with|about|in|on|at)\b)[\w/+#.'-]+ )"
"""One word that describes the next, with its space."""

CAPITALIZED = r"(?-i:[A-ZÀ-ÞĀ-Ž][\w'-]*[^\WA-Z])"
PROPER = rf"(?P<x>{CAPITALIZED}(?: (?:(?:de|van|von|da|bin) )?{CAPITALIZED}){{0,2}})"
_COUNT = (
    r"(?:(?:about|over|almost|nearly|around|the (?:last|past)) )?(?:a few|a couple(?: of)?|\S+)"
)
SPAN = rf"{_COUNT} (?:years?|yrs|months?|weeks?|days|decades?)"


def listed(word: str) -> str:
    """A pattern for one such word or a list of them, as the group `x`."""
    return rf"(?P<x>{word}(?:(?:,|,? and|,? or) {word})*)"


_ADVERB = any_of("""
    really also still currently now just recently finally actually absolutely totally
    definitely honestly generally usually mostly mainly always quite very super so pretty kinda
    kind_of much(?!_of) truly personally simply do(?=_(?:like|love|enjoy|have|live|work|eat))
    strongly severely highly deathly mildly slightly extremely happily fully strictly already
    both especially particularly""")
_AFTER_SUBJECT = any_of(r"""
    (?<=\bI_) (?<=\b(?:we|am|is)_) (?<=(?:'m|'t)_) (?<=(?:'ve|'re|not|are)_)
    (?<=(?:been|have|nger)_)""")
_ENDING = any_of(rf"""
    (?:right_|for_)?now rn atm today nowadays these_days currently lately recently anymore
    again too as_well a_lot (?:so|very|that)_much at_all myself here (?:full|part)[-_]time
    remotely in_general especially the_most for_a_while from_time_to_time sometimes
    (?:last|this)_(?:week|month|quarter|year|spring|summer|autumn|fall|winter) yesterday
    at_the_moment in_(?:\d{{4}}|{MONTH}) since_\w+ for_(?:years|ages|work|a_living|fun|good)
    for_a_(?:new_)?job by_(?:trade|profession) on_(?:the_)?weekends in_my_(?:free|spare)_time
    all_my_life my_(?:whole|entire)_life every_\w+ after_all with_a_passion for_\w+_reasons""")
_ADVERBS = f"{_AFTER_SUBJECT}(?:{_ADVERB} )+"
ASIDES = [f"{_ADVERBS}|(?: {_ENDING}| for {SPAN}| {SPAN} ago){{1,3}}$", _ADVERBS]
