"""The days that a text names: by the calendar, such as "5 March", or counted from today."""

import calendar
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache
from itertools import islice
from typing import Any, NamedTuple

DAY, WEEK, MONTH, YEAR = 1, 7, 30, 365
YEAR_NUMBER = r"(?<!\d)(?P<year>(?:19|20)\d\d)(?!\d)"

Days = tuple[date, date]
"""The first and the last."""

Values = Mapping[str, Any]
"""What the words in each named group of a pattern mean."""

_MOST = 12
_NUMERIC = rf"{YEAR_NUMBER}[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?(?!\d)"


@dataclass(frozen=True)
class DateWords:
    """Regular expressions, which ignore letter case. The fuller forms come first.

    Attributes:
        hint: Is found in every text that has a date. Other texts are spared the rest.
        calendar: Forms with the groups `year`, `month`, `day`, `last` day and `part` of a month.
        through: What joins two of those to a range.
        relative: Forms that count from today, each with a function of this module that reads it.
        meanings: For each group, what its words mean. Digits need no entry.
    """

    hint: str
    calendar: tuple[str, ...]
    through: str
    relative: Mapping[str, Callable[[Values, date], Days]]
    meanings: Mapping[str, Values]


class Period(NamedTuple):
    """From one `(month, day)` to another, both included. Day 31 is the end of any month."""

    year: int | None
    """That of the first day. `None` is every year."""
    first: tuple[int, int]
    last: tuple[int, int]


class Named(NamedTuple):
    """The dates of a text. A day to come is given with the days that lead up to it."""

    relative: list[Days]
    periods: list[Period]
    rest: str
    """The text without the words of its relative dates."""
    undated: str
    """The text without any date."""


def named(text: str, today: date, known: Iterable[DateWords]) -> Named:
    text = " ".join(unicodedata.normalize("NFKC", text).split()).replace("’", "'")
    hinted = [words for words in known if _compiled(words.hint).search(text)]
    relative = []
    for words in hinted:
        for form, read in words.relative.items():
            for _, values in _found(form, text, words.meanings):
                first, last = read(values, today)
                relative.append((min(first, today), last))
            text = _compiled(form).sub(" ", text)

    forms = [(form, words.meanings) for words in hinted for form in words.calendar]
    mentions, undated = [], text
    for form, meanings in [(_NUMERIC, {}), *forms, (YEAR_NUMBER, {})]:
        for match, values in _found(form, undated, meanings):
            if period := _period(values):
                mentions.append((match.start(), match.end(), period))
        undated = _compiled(form).sub(lambda match: "#" * len(match[0]), undated)
    through = "|".join(["[-–~]", *(words.through for words in hinted)])
    return Named(relative[:_MOST], _ranges(sorted(mentions)[:_MOST], text, through), text, undated)


def meaning_of(words: Mapping[str, Any]) -> dict[str, Any]:
    """A table for `meanings`, from one whose keys hold several spellings between bars."""
    return {word: value for spellings, value in words.items() for word in spellings.split("|")}


def one_of(words: Iterable[str]) -> str:
    return "|".join(sorted(words, key=len, reverse=True))


@cache
def _compiled(form: str) -> re.Pattern[str]:
    return re.compile(form, re.ASCII | re.IGNORECASE)


def _found(
    form: str, text: str, meanings: Mapping[str, Values]
) -> Iterator[tuple[re.Match[str], Values]]:
    for match in islice(_compiled(form).finditer(text), _MOST):
        groups = {name: words.lower() for name, words in match.groupdict().items() if words}
        yield match, {n: int(w) if w.isdecimal() else meanings[n][w] for n, w in groups.items()}


def _period(values: Values) -> Period | None:
    if "month" not in values:
        return Period(values["year"], (1, 1), (12, 31))
    month, (first, last) = values["month"], _part_of_month(values)
    is_real = 1 <= month <= 12 and 1 <= first <= last <= 31
    return Period(values.get("year"), (month, first), (month, last)) if is_real else None


def _part_of_month(values: Values) -> tuple[int, int]:
    if "day" in values:
        return values["day"], values.get("last", values["day"])
    first, last = values.get("part", (1, 31))
    return first, last


def _ranges(mentions: Iterable[tuple[int, int, Period]], text: str, through: str) -> list[Period]:
    found: list[Period] = []
    end = 0
    for start, stop, period in mentions:
        if found and _compiled(through).fullmatch(text[end:start].strip()):
            found[-1:] = _joined(found[-1], period)
        else:
            found.append(period)
        end = stop
    return found


def _joined(since: Period, until: Period) -> list[Period]:
    """One period from the one to the other, if that is a year at most."""
    year = until.year and until.year - (until.last < since.first)
    if since.year and year and since.year != year:
        return [since, until]
    return [Period(since.year or year, since.first, until.last)]


def ago(values: Values, today: date) -> Days:
    """`count` of `unit` before today. A vague count is the least and the most that it may mean."""
    # Nobody means the very day by "two weeks ago".
    (least, most), slack = _span(values), values["unit"] // 2
    return today - timedelta(most + slack), today - timedelta(max(least - slack, 0))


def up_to_now(values: Values, today: date) -> Days:
    """The last `count` of `unit`, or the number of days in `lately`."""
    return today - timedelta(values.get("lately") or _span(values)[1]), today


def named_day(values: Values, today: date) -> Days:
    """The day that is `name` days from today."""
    return _whole(DAY, values["name"], today)


def last_weekday(values: Values, today: date) -> Days:
    """The latest `weekday` before today. Monday is 0."""
    return _whole(DAY, -((today.weekday() - values["weekday"] - 1) % 7 + 1), today)


def weekend(values: Values, today: date) -> Days:
    """That of the week which is `step` from this one, or else the latest."""
    _, sunday = _whole(WEEK, values.get("step", -(today.weekday() < 5)), today)
    return sunday - timedelta(1), sunday


def stepped(values: Values, today: date) -> Days:
    """The `unit` that is `step` from this one, or its `weekday`, `day` or `part`."""
    unit, steps = values["unit"], values["step"]
    first, last = _whole(unit, steps, today)
    if "weekday" in values:
        return _whole(DAY, values["weekday"], first)
    if unit == MONTH:
        first, last = (first.replace(day=min(max(n, 1), last.day)) for n in _part_of_month(values))
    return (_whole(unit, 0, today)[0] if steps > 0 else first), last


def _span(values: Values) -> tuple[int, int]:
    count = values.get("count", 1)
    least, most = count if isinstance(count, tuple) else (count, count)
    return int(least * values["unit"]), int(most * values["unit"])


def _whole(unit: int, steps: int, today: date) -> Days:
    """The day, week, month or year that is so many from this one. A week begins on Monday."""
    if unit == YEAR:
        return date(today.year + steps, 1, 1), date(today.year + steps, 12, 31)
    if unit == MONTH:
        year, month = divmod(12 * today.year + today.month - 1 + steps, 12)
        days = calendar.monthrange(year, month + 1)[1]
        return date(year, month + 1, 1), date(year, month + 1, days)
    first = today + timedelta(steps * unit - today.weekday() % unit)
    return first, first + timedelta(unit - 1)
