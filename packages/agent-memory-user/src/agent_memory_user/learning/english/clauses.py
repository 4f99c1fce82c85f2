"""Splitting an English sentence into what it asserts of the speaker."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..grammar import Clause, any_of
from .words import CHATTER, FIXED_PAIR, FUNCTION_WORD, JOB, PARTNER, PET, RELATIVE


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_SPELLINGS = [
    (_pattern(rf"\b(?:{typed})\b"), meant)
    for typed, meant in {
        "i'?m|iam": "I'm",
        "i'?ve": "I've",
        r"i(?!\.e)": "I",
        "dont": "don't",
        "cant": "can't",
        "isnt": "isn't",
        "my name'?s": "my name is",
        "al+erg[iy]c|allegric|allergik": "allergic",
        "fave?": "favorite",
        "luv": "love",
        "realy|rly|rlly": "really",
        "any more": "anymore",
    }.items()
]
_ASKS = (
    r"(?:(?:what|how|where|which|who|why)(?:'?s| (?:\w+ )?(?:is|are|should|can|do|does|would|to))"
    r"|(?:can|could|would|do|will) (?:you|u)|(?:can|should|do|am) I|is (?:it|there|this|that)"
    r"|any (?:\w+ )?(?:tips|ideas|advice|suggestions|recs|recommendations)"
    r"|recommend|suggest|give me|tell me|help me|nice to meet|please|pls)\b"
)
_JOINT = _pattern(
    r"((?:[,;()—]| [-–]+ |\.{2,}| (?:and|&|but|plus|because|cause|cuz|although|though|however)\b"
    r"|(?<!I'm)(?<! am) so(?= (?!much|many|far|long|bad))"
    r"| (?:since|as|given(?: that)?|now that|considering)(?= I\b))(?:[ ,]|(?:and|but|so)\b)*"
    rf"| (?=I\b|my name is|{_ASKS}))"
)
_FILLER = _pattern(
    "^(?:"
    + any_of(r"""
        hi(?:_there)? hello(?:_there)? hey+(?:_there)? yo good_(?:morning|evening|afternoon) oh ah
        well so ok(?:ay)? yes yeah yep no(?!_longer) nope nah um+ hmm+ ugh lol haha thanks sorry
        and but also plus btw by_the_way fyi fwiw tbh ngl actually honestly personally basically
        anyway unfortunately sadly to_be_honest just_so_you_know for_(?:context|the_record|reference)
        (?:like|as)_I_(?:said|mentioned) I_(?:already_)?told_you(?:_that)? since because now
        as(?=_I\b) these_days nowadays currently recently last_(?:week|month|year) guess_what
        turns_out (?:I_)?(?:forgot_to|should)_mention(?:_that)? you_should_know(?:_that)?
        (?:I_)?(?:just_)?found_out(?:_that)? if_(?:it|that)_(?:helps|matters) please pls just
        (?:remember|note|keep_in_mind|bear_in_mind|don't_forget)(?:_that)?(?=_(?:I|my)\b)""")
    + r"(?:[ ,]+|$))+"
)
_SIGN_OFF = _pattern(
    r"(?: (?:btw|by the way|lol|haha+|tbh|fyi|tho|though|actually|unfortunately|please|pls|thanks"
    r"|just so you know|you know))+$"
)
_DOUBT = _pattern(
    r"\b(?:if(?! (?:it|that) (?:helps|matters))|unless|whether|wish|maybe|perhaps|someday|one day"
    r"|(?<!as I )(?<!like I )(?:said|says?|saying)|told(?! you)|tells|wrote|writes|claim\w*|asked"
    r"|thinks|thought|heard|dreamt|dreamed|lied|not true|not like|forget(?<!don't forget)|delete"
    r"|for example|e\.g|back (?:then|in \d+)|^(?:great|joy|right)$|I just love)\b"
)
_QUESTION = _pattern(r"(?:do|does|did|am|is|are|was|what|where|who|why|how|when|should|can|would)\b")
_TAG_QUESTION = _pattern(r", (?:right|don't I|aren't I|correct)\?+$")
_ME = _pattern(r"(?:I|we|my name)\b")
_SOMEONE = _pattern(rf"\b(?:{PARTNER}|{RELATIVE}|{PET}|friend|boss|colleague)\b")
_ADVERBS = r"(?:(?:really|also|still|absolutely|currently|now|just|recently|totally) )*"
_VERB = _pattern(
    _ADVERBS + r"(?:live|work|love|like|hate|enjoy|prefer|dislike|have|speak|play|drive|study|own"
    r"|use|am|moved|grew|don't|can't|do not|teach|run)\b"
)
_PREDICATE = _pattern(
    _ADVERBS + r"(?:an? |\d\d\b|allergic|based|living|working|studying|learning|from|originally"
    r"|married|single|retired|vegan|vegetarian|diabetic|lactose|not a|(?:big |huge )?fan of"
    rf"|(?:mom|mum|dad|mother|father) of|(?:\w+ )?{JOB}\b)"
)
# Chat drops "I" before these, and they cannot be read as an order or a title.
_HEADLESS = [
    (_pattern(_ADVERBS + r"(?:moved|relocated|started a new job|got married|turned \d|can't stand"
              r"|grew up|live in)\b"), "I "),
    (_pattern(r"(?:allergic to|based in|living in|born and raised|originally from|not a (?:\w+ )?fan"
              r"|\d\d (?:years old|yo)\b|(?:mom|mum|dad|mother|father) of)"), "I'm "),
    (_pattern(r"(?:big|huge) (?:\w+ ){0,2}fan\b"), "I'm a "),
    (_pattern(r"been "), "I've "),
]  # fmt: skip
_NOT_AN_ITEM = _pattern(
    rf"\b(?:{FUNCTION_WORD}|{CHATTER})\b|^(?:my|need|want|looking|trying|make|keep|find|show|use"
    r"|go|get|give|avoid|plan|write|list)\b|^(?:\S+ ){4}"
)
_PAIR = _pattern(FIXED_PAIR)
_LIST_JOINT = _pattern(r",? (?:and|or|nor|&) |, ?")
_ACTIVITY = re.compile(
    r"^(?:to )?(?:(?:eat|drink|play|watch)(?:ing)? |listen(?:ing)? to |going )?(?:the |an? |my )?"
)
_LONGEST_LIST = 12
_GLUE = "\ue000"


def clauses(sentence: str) -> Iterator[Clause]:
    """Yield what the sentence asserts, leaving out questions, reported speech and conditions."""
    if _TAG_QUESTION.search(sentence):
        return
    for typed, meant in _SPELLINGS:
        sentence = typed.sub(meant, sentence)
    asks = sentence.endswith(("?", "?!"))
    pieces = _pieces(_FILLER.sub("", sentence.rstrip(".!?, ")))
    if asks and len(pieces) == 1:
        return
    mine = doubted = questioning = False
    listed_until = 0
    for index, (joint, text) in enumerate(pieces):
        doubted = (doubted and "but" not in joint) or bool(_DOUBT.search(text))
        questioning = bool(_QUESTION.match(text)) or (questioning and joint.strip() in ("", "and"))
        if doubted or questioning:
            mine = False
            yield Clause([])
            continue
        if index < listed_until:
            continue
        following = pieces[index + 1 : index + 1 + _LONGEST_LIST]
        rest = _rest_of_list(following)
        listed_until = index + 1 + len(rest)
        subject = _missing_subject(text, first=index == 0, mine=mine)
        readings = [subject + text + "".join(rest)] if rest else []
        readings.append(subject + text)
        if subject == "I'm ":
            readings.append(f"I'm a {text}")
        yield Clause(readings, leans=index > 0 and (joint == " " or bool(subject)))
        # In "I have a son, allergic to nuts", the allergy is the son's.
        described = following and not _VERB.match(following[0][1]) and _SOMEONE.search(text)
        mine = bool(subject or _ME.match(text)) and not described


def items(listed: str) -> list[str]:
    """Split "cats, pollen and dust", but not "fish and chips"."""
    return [item.replace(_GLUE, " ") for item in _LIST_JOINT.split(_glued(listed)) if item]


def topic(words: str) -> str:
    """One form for "eating Peanuts" and "peanut"."""
    words = _ACTIVITY.sub("", words.casefold().strip("\"'“”"))
    words = words.replace("colour", "color").replace("children", "kid").replace("child", "kid")
    words = re.sub(r"(?<=rr|bb|pp|nd|tr|ab)ies$", "y", words)
    return re.sub(r"(?<=to|go|ch|sh)es$|(?<=\w\w[^su])s$", "", words)


def _glued(text: str) -> str:
    return _PAIR.sub(lambda pair: pair[0].replace(" ", _GLUE), text)


def _pieces(sentence: str) -> list[tuple[str, str]]:
    """Each stretch between joints, with the joint before it."""
    parts = ["", *_JOINT.split(_glued(sentence))]
    pieces: list[tuple[str, str]] = []
    carried = ""
    for joint, part in zip(parts[::2], parts[1::2], strict=True):
        if text := _SIGN_OFF.sub("", _FILLER.sub("", part.strip())):
            pieces.append((carried + joint, text.replace(_GLUE, " ")))
        carried = "" if text else carried + joint
    return pieces


def _missing_subject(text: str, *, first: bool, mine: bool) -> str:
    if first:
        return next((subject for opening, subject in _HEADLESS if opening.match(text)), "")
    if mine and _VERB.match(text):
        return "I "
    return "I'm " if mine and _PREDICATE.match(text) else ""


def _rest_of_list(following: list[tuple[str, str]]) -> list[str]:
    """The ", pollen and dust" after "I'm allergic to cats"."""
    rest: list[str] = []
    for joint, text in following:
        if not _LIST_JOINT.fullmatch(joint) or _NOT_AN_ITEM.search(text) or _VERB.match(text):
            break
        if _PREDICATE.match(text) and not _SOMEONE.search(text):
            break
        rest.append(joint + text)
    return rest
