"""The calendar dates that a text names, in English or Chinese."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

MOST_PERIODS = 12

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_NAMES.split(), start=1)
    for spelling in (name, name[:3])
}
_NOTHING_ELSE = {"january", "february", "july", "september", "october", "november", "december"}
"""The other spellings are also verbs or people, and need a number or a word such as "in"."""

_DIGITS = "一二三四五六七八九"
_NUMERALS = {
    f"{tens}{unit}": 10 * count + value
    for count, tens in enumerate(["", "十", "二十", "三十"])
    for value, unit in enumerate(["", *_DIGITS])
}
PARTS = {
    name: days
    for names, days in {
        "early|beginning of|start of|初|上旬": (1, 10),
        "mid|middle of|中旬": (11, 20),
        "late|end of|底|末|下旬": (21, 31),
        "first week of|第一周": (1, 7),
        "second week of|第二周": (8, 14),
        "third week of|第三周": (15, 21),
        "last week of|最后一周": (24, 31),
    }.items()
    for name in names.split("|")
}

_YEAR = r"(?<!\d)(?P<year>(?:19|20)\d\d)(?!\d)"
_PART = f"(?P<part>{'|'.join(PARTS)})"
_CUE = r"(?P<cue>in|during|since|until|last|(?:this|of|from|between|and|to)(?= (?-i:[A-Z])))"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})\b\.?"
_NTH = r"(?:st|nd|rd|th)?\b"
_DAYS = rf"(?P<day>\d\d?){_NTH}(?: ?(?:-|–|to|and) ?(?P<last>\d\d?){_NTH})?"
_NUMBER = rf"(?:\d\d?|[二三]?十[{_DIGITS}]?|[{_DIGITS}])"
_DAYS_ZH = rf"(?P<day>{_NUMBER}) ?(?:[日号號]? ?[-–~至到和、] ?(?P<last>{_NUMBER}) ?)?[日号號]"

# The fuller forms come first. No part repeats without bound, so a scan takes linear time.
_FORMS = [
    re.compile(form, re.ASCII | re.IGNORECASE)
    for form in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?(?!\d)",
        rf"(?:{_YEAR} ?年的? ?)?(?<!\d)(?P<month>{_NUMBER}) ?月份?的? ?(?:{_PART}|{_DAYS_ZH})?",
        rf"\b{_DAYS} (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"\b(?:(?:{_PART}|{_CUE})[ -])?{_MONTH}(?: {_DAYS})?(?:(?:,| of)? ?{_YEAR})?",
        _YEAR,
    )
]
_HINT = re.compile(rf"[\d月]|\b(?:{'|'.join(name[:3] for name in _NAMES.split())})", re.IGNORECASE)
"""Most messages have none of these, and are spared the scans."""
_THROUGH = re.compile(r" ?(?:-|–|~|至|到|to|until|through) ?", re.IGNORECASE)


class Period(NamedTuple):
    """From one `(month, day)` to another, both included. Day 31 is the end of any month."""

    year: int | None
    """That of the first day. `None` is every year."""
    first: tuple[int, int]
    last: tuple[int, int]


def plain(text: str) -> str:
    """With one kind of digit, space and apostrophe, for patterns to read."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).replace("’", "'")


def without_dates(text: str) -> str:
    for start, stop, _ in list(islice(_mentions(text), MOST_PERIODS)):
        text = text[:start] + " " * (stop - start) + text[stop:]
    return text


def periods(text: str) -> list[Period]:
    text = plain(text)
    found: list[Period] = []
    end = 0
    for start, stop, period in sorted(islice(_mentions(text), MOST_PERIODS)):
        if found and _THROUGH.fullmatch(text, end, start):
            found[-1:] = _joined(found[-1], period)
        else:
            found.append(period)
        end = stop
    return found


def _mentions(text: str) -> Iterator[tuple[int, int, Period]]:
    for form in _FORMS if _HINT.search(text) else ():
        for match in form.finditer(text):
            parts = {name: words.lower() for name, words in match.groupdict().items() if words}
            if period := _period(parts):
                yield match.start("month" if "cue" in parts else 0), match.end(), period
        text = form.sub(lambda match: "#" * len(match[0]), text)


def _period(parts: Mapping[str, str]) -> Period | None:
    year = int(parts["year"]) if "year" in parts else None
    if "month" not in parts:
        return Period(year, (1, 1), (12, 31))
    if len(parts) == 1 and parts["month"] in _MONTHS.keys() - _NOTHING_ELSE:
        return None
    month = _number(parts["month"])
    first, last = PARTS.get(parts.get("part", ""), (1, 31))
    if "day" in parts:
        first, last = _number(parts["day"]), _number(parts.get("last", parts["day"]))
    is_real = 1 <= month <= 12 and 1 <= first <= last <= 31
    return Period(year, (month, first), (month, last)) if is_real else None


def _number(word: str) -> int:
    return _MONTHS.get(word) or _NUMERALS.get(word) or int(word)


def _joined(since: Period, until: Period) -> list[Period]:
    """One period from the one to the other, if that is a year at most."""
    year = until.year and until.year - (until.last < since.first)
    if since.year and year and since.year != year:
        return [since, until]
    return [Period(since.year or year, since.first, until.last)]
