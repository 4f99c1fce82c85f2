"""Splitting an English sentence into what it asserts of the speaker."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..grammar import Clause
from ..text import any_of, compiled
from .words import CHATTER, FIXED_PAIR, FUNCTION_WORD, JOB, NOT_A_THING, PARTNER, PET, RELATIVE

_SPELLINGS = [
    (compiled(rf"\b(?:{typed})\b"), meant)
    for typed, meant in {
        "i'?m|iam": "I'm",
        "i'?ve": "I've",
        r"i(?!\.e)": "I",
        "dont": "don't",
        "cant": "can't",
        "(is|are|was|were|does|did|have|has|[cw]ould|should)nt": r"\1n't",
        "my name'?s": "my name is",
        "al+erg[iy]c|allegric|allergik": "allergic",
        "fave?": "favorite",
        "luv": "love",
        "realy|rly|rlly": "really",
        "any more": "anymore",
        "to{3,}": "too",
        "(they|you)re": r"\1're",
        "(that|what|there)s": r"\1's",
    }.items()
]
_CHANGES_OF_HEART = [
    (
        compiled(
            r"I used to (?:like|love|hate|dislike|enjoy) ([\w ]{1,40}?),? but (?:now |these days )?"
            r"I (?:now )?((?:really )?(?:like|love|hate|enjoy|can't stand)) (?:it|them)\b"
        ),
        r"I \2 \1",
    ),
    (
        compiled(
            r"I used to (like|love|enjoy|eat|drink|play|live in) ([\w ]{1,40}?),? "
            r"but (?:not|I don't) (?:anymore|now)\b"
        ),
        r"I no longer \1 \2",
    ),
    (
        compiled(
            r"I (?:used to be|was) ([\w ]{1,40}?),? "
            r"but (?:(?:I'm )?not anymore|I (?:outgrew|grew out of) it)\b"
        ),
        r"I'm no longer \1",
    ),
    (
        compiled(
            r"I(?:'ve| have)? (?:just |recently )?(?:left|quit) ((?-i:[A-Z])[\w&. -]{1,40}?)"
            r"(?: last \w+)?,? (?:and (?:I |have |then )?(?:joined|started at)|to join|for) "
            r"(?=(?-i:[A-Z]))"
        ),
        r"I switched from \1 to ",
    ),
]
_SECOND_ALLERGY = (compiled(r"\b(allergy,? and) (?=an? )"), r"\1 I have ")
_ASKS = (
    r"(?:(?:what|how|where|which|who|why)(?:'?s| (?:\w+ )?(?:is|are|should|can|do|does|would|to))"
    r"|(?:can|could|would|do|will) (?:you|u)|(?:can|should|do|am) I|is (?:it|there|this|that)"
    r"|any (?:\w+ )?(?:tips|ideas|advice|suggestions|recs|recommendations)"
    r"|recommend|suggest|give me(?! hives| ana)|tell me|help me|nice to meet|please|pls)\b"
)
_JOINT = compiled(
    r"((?:[,;()—]| [-–]+ |\.{2,}| (?:and|&|but|plus|because|cause|cuz|although|though|however)\b"
    r"|(?<!I'm)(?<! am) so(?= (?!much|many|far|long|bad))"
    r"| (?:since|as|given(?: that)?|now that|considering)(?= I\b))(?:[ ,]|(?:and|but|so)\b)*"
    rf"| (?=I\b|my name is|{_ASKS}))"
)
_FILLER = compiled(
    "^(?:"
    + any_of(r"""
        hi(?:_there)? hello(?:_there)? hey+(?:_there)? yo
        (?:good_)?(?:morning|evening|afternoon)(?=,|$) oh ah well so ok(?:ay)? yes yeah yep
        no(?=,|$|_I\b) nope nah um+ hmm+ ugh lol haha thanks sorry and but also plus btw
        by_the_way fyi fwiw tbh ngl actually honestly personally basically anyway unfortunately
        sadly to_be_honest just_so_you_know for_(?:context|the_record|reference)
        (?:like|as)_I_(?:said|mentioned) I_(?:already_)?told_you(?:_that)? since because now
        as(?=_I\b) these_days nowadays currently recently last_(?:week|month|year) guess_what
        turns_out (?:I_)?(?:forgot_to|should)_mention(?:_that)? you_should_know(?:_that)?
        (?:I_)?(?:just_)?found_out(?:_that)? if_(?:it|that)_(?:helps|matters) please pls just
        (?:remember|(?:a_)?(?:quick_)?note|keep_in_mind|bear_in_mind|don't_forget)(?:_that)?(?=_(?:I|my)\b)""")
    + r"(?:[ ,]+|$))+"
)
_SIGN_OFF = compiled(
    r"(?: (?:btw|by the way|lol|haha+|tbh|fyi|tho|though|actually|unfortunately|please|pls|thanks"
    r"|just so you know|you know))+$"
)
_DOUBT = compiled(
    r"\b(?:if(?! (?:it|that) (?:helps|matters))|unless|whether|wish|maybe|perhaps|someday|one day"
    r"|(?<!as I )(?<!like I )(?:said|says?|saying)|told(?! you)|tells|wrote|writes|claim\w*|asked"
    r"|thinks|thought|heard|dreamt|dreamed|lied|not true|it's not like|(?<!don't )forget|delete"
    r"|according to|(?:was|is|were) like|ideally|in theory|in case|shows|lists|apparently"
    r"|for example|e\.g|back (?:then|in \d+)|^(?:great|joy|right)$|I just love)\b"
)
_QUESTION = compiled(
    r"(?:do|does|did|am|is|are|was|what|where|who|why|how|when|should|can|would"
    r"|have(?= I| you|$)|will|could|which)\b"
)
_TAG_QUESTION = compiled(r", (?:right|don't I|aren't I|correct)\?+$")
_ME = compiled(r"(?:I|we|my name)\b")
_SOMEONE = compiled(rf"\b(?:{PARTNER}|{RELATIVE}|{PET}|friend|boss|colleague)\b")
_ADVERBS = r"(?:(?:really|also|still|absolutely|currently|now|just|recently|totally) )*"
_VERB = compiled(
    _ADVERBS + r"(?:live|work|love|like|hate|enjoy|prefer|dislike|have|speak|play|drive|study|own"
    r"|use|eat|drink|am|moved|grew|don't|can't|do not|teach|run"
    r"|joined|left|quit|stopped|started|switched|gave up|took up|went|became|got)\b"
)
_PREDICATE = compiled(
    _ADVERBS + r"(?:an? |\d\d\b|allergic|based|living|working|studying|learning|from|originally"
    r"|married|single|widowed|divorced|retired|vegan|vegetarian|diabetic|lactose|not a"
    r"|(?:big |huge )?fan of"
    rf"|(?:mom|mum|dad|mother|father) of|(?:\w+ )?{JOB}\b)"
)
# Chat drops "I" before these, and they cannot be read as an order or a title.
_HEADLESS = [
    (compiled(_ADVERBS + r"(?:moved|relocated|started a new job|got married|turned \d|can't stand"
              r"|grew up|live in)\b"), "I "),
    (compiled(r"(?:allergic to|based in|living in|born and raised|originally from"
              r"|not a (?:\w+ )?fan|\d\d (?:years old|yo)\b|(?:mom|mum|dad) of)"), "I'm "),
    (compiled(r"(?:big|huge) (?:\w+ ){0,2}fan\b"), "I'm a "),
    (compiled(r"been "), "I've "),
]  # fmt: skip
_NOT_AN_ITEM = compiled(
    rf"\b(?:{FUNCTION_WORD}|{CHATTER})\b|^(?:my|need|want|looking|trying|make|keep|find|show|use"
    r"|go|get|give|avoid|plan|write|list|except|without|minus|unlike|such|including|even|only"
    r"|all|both|less|more)\b|^(?:\S+ ){7}"
)
# Where "and" may join parts of one thing: "trips with friends and family", "strong and dark tea".
_PHRASE = compiled(
    r"^an? | (?:an?|the|with|in|on|for|about|to|by|like|at|my) |^(?:\S+ ){3}"
    r"|^(?:\w{3,}[^e]ed|\w+(?:ful|ous|ive|able)"
    r"|strong|sweet|hot|cold|dark|light|big|small|quiet|warm)$"
)
_REMARK = re.compile(r", ?[a-z]\S* .+")
_UNFINISHED = re.compile(r" an? \w+$")
_HALF_A_TASTE = re.compile(r"ing an? [a-z]+$")
_PLACES_IT = compiled(r"(?:(?:north|south|east|west|out(?:side)?) of|near|in|by|from|with) ")
_PAIR = compiled(FIXED_PAIR)
_LIST_JOINT = compiled(r",? (?:and|or|nor|&) |, ?")
_ACTIVITY = re.compile(
    r"^(?:to )?(?:(?:eat|drink|play|watch)(?:ing)? |listen(?:ing)? to |going )?(?:the |an? |my )?"
)
_GERUNDS = {"running": "run", "swimming": "swim", "cycling": "cycle", "meditating": "meditate"}
_LONGEST_LIST = 12
_GLUE = "\ue000"


def clauses(sentence: str) -> Iterator[Clause]:
    """Yield what the sentence asserts, leaving out questions, reported speech and conditions."""
    if _TAG_QUESTION.search(sentence):
        return
    for typed, meant in [*_SPELLINGS, *_CHANGES_OF_HEART, _SECOND_ALLERGY]:
        sentence = typed.sub(meant, sentence)
    asks = sentence.endswith(("?", "?!"))
    pieces = _pieces(_FILLER.sub("", sentence.rstrip(".!?, ")))
    if asks and len(pieces) == 1:
        return
    mine = doubted = questioning = embedded = False
    listed_until = 0
    for index, (joint, text) in enumerate(pieces):
        doubted = (doubted and "but" not in joint) or bool(_DOUBT.search(text))
        questioning = bool(_QUESTION.match(text)) or (questioning and joint.strip() in ("", "and"))
        # In "data like my name is Jo and I live in Ohio", both halves hang on "data like".
        embedded = joint == " " or (embedded and joint.strip() == "and")
        if doubted or questioning:
            mine = False
            yield Clause([])
            continue
        if index < listed_until:
            continue
        following = pieces[index + 1 : index + 1 + _LONGEST_LIST]
        rest = _rest_of_list(text, following)
        listed_until = index + 1 + len(rest)
        subject = _missing_subject(text, first=index == 0, mine=mine)
        readings = [subject + text + "".join(rest)] if rest else []
        if not (following and _cut_short(text, following[0][0])):
            readings.append(subject + text)
        if subject == "I'm ":
            readings.append(f"I'm {'an' if text[0] in 'aeio' else 'a'} {text}")
        # In "Ojo Caliente, north of Santa Fe, is my favorite", this piece is half of the subject.
        adrift = joint == ", " and _PLACES_IT.match(text)
        yield Clause(readings, leans=index > 0 and bool(embedded or subject or adrift))
        # In "I have a son, allergic to nuts", the allergy is the son's.
        described = following and not _VERB.match(following[0][1]) and _SOMEONE.search(text)
        mine = bool(subject or _ME.match(text)) and not described


def items(listed: str) -> list[str]:
    """Split "cats, pollen and dust", but not "fish and chips"."""
    parts = [item for item in _LIST_JOINT.split(_glued(listed)) if item]
    # In "to read and write" and "the energy and diversity", the first word holds for all.
    shared = listed.startswith("to ") or (
        listed.startswith("the ") and compiled(NOT_A_THING).search(parts[0])
    )
    if shared or any(map(_PHRASE.search, parts)):
        return [listed]
    return [item.replace(_GLUE, " ").removeprefix("also ") for item in parts]


def topic(words: str) -> str:
    """One form for "eating Peanuts" and "peanut"."""
    words = _ACTIVITY.sub("", words.casefold().strip("\"'“”"))
    words = words.replace("colour", "color").replace("children", "kid").replace("child", "kid")
    words = _GERUNDS.get(words, words)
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


def _cut_short(text: str, joint: str) -> bool:
    """Whether the joint fell between two adjectives: "I love creating a safe, warm place"."""
    return joint in (", ", " and ") and bool(_HALF_A_TASTE.search(text))


def _missing_subject(text: str, *, first: bool, mine: bool) -> str:
    if first:
        return next((subject for opening, subject in _HEADLESS if opening.match(text)), "")
    if mine and _VERB.match(text):
        return "I "
    return "I'm " if mine and _PREDICATE.match(text) else ""


def _rest_of_list(head: str, following: list[tuple[str, str]]) -> list[str]:
    """The ", pollen and dust" after "I'm allergic to cats"."""
    rest: list[str] = []
    for joint, text in following:
        if not _LIST_JOINT.fullmatch(joint) or _NOT_AN_ITEM.search(text) or _VERB.match(text):
            break
        if _PREDICATE.match(text) and not _SOMEONE.search(text):
            break
        rest.append(joint + text)
    # A comma alone may also bring a remark: "I love Paris, beautiful city". But it is within
    # the phrase in "I love a quiet, sunny beach".
    if len(rest) == 1 and _REMARK.fullmatch(rest[0]) and not _UNFINISHED.search(head):
        return []
    return rest
