"""Dates that count from today, such as "last week" or 前天, in English or Chinese."""

import calendar
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, timedelta
from typing import NamedTuple

from .dates import MOST_PERIODS, PARTS

Days = tuple[date, date]
"""The first and the last."""

_Words = Mapping[str, str]


def _table(names: Mapping[str, int]) -> dict[str, int]:
    return {name: value for spellings, value in names.items() for name in spellings.split("|")}


def _any_of(names: Mapping[str, object]) -> str:
    return "|".join(sorted(names, key=len, reverse=True))


_DAY, _WEEK, _MONTH, _YEAR = 1, 7, 30, 365
_UNITS = _table(
    {
        "day|night|天|日": _DAY,
        "week|周|週|星期|礼拜|禮拜": _WEEK,
        "month|月": _MONTH,
        "year|年": _YEAR,
    }
)
_STEPS = _table(
    {
        "大前": -3,
        "before last|上上|前": -2,
        "last|previous|上|去": -1,
        "this|这|這|本|今": 0,
        "next|下|明": 1,
        "下下|后|後": 2,
    }
)
_NAMED_DAYS = _table(
    {
        "大前天": -3,
        "day before yesterday|night before last|前天|前晚": -2,
        "yesterday|last night|昨天|昨日|昨晚|昨夜|昨早|昨儿": -1,
        "today|tonight|this morning|this afternoon|this evening|今天|今日|今晚|今早": 0,
        "tomorrow|明天|明日|明晚|明早": 1,
        "day after tomorrow|后天|後天": 2,
    }
)
_LATELY = _table(
    {
        "the other day|the other night|前几天|前幾天|前两天|前兩天|前些天|这几天|這幾天|这两天": 7,
        "recently|lately|最近|近期|近来|前不久": 14,
        "前阵子|前一阵|前段时间|前一段时间": 45,
    }
)
_ENGLISH_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"
_COUNTS = (
    {word: count for count, word in enumerate(_ENGLISH_NUMBERS.split(), start=1)}
    | {word: count for count, word in enumerate("一二三四五六七八九", start=1)}
    | _table({"a": 1, "两|兩": 2, "fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30})
)
_VAGUE = _table({"a couple of|a couple|couple of": 3, "a few|few|several|some|几|幾|好几": 6})
"""The most that each may mean. The least is two."""

_ENGLISH_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_WEEKDAYS = (
    {name: number for number, name in enumerate(_ENGLISH_WEEKDAYS.split())}
    | {name: number for number, name in enumerate("一二三四五六日")}
    | {"天": 6}
)

_NUMBER_ZH = "[二三四五六七八九]?十[一二三四五六七八九]?"
_COUNT = rf"(?P<count>\d{{1,3}}|{_NUMBER_ZH}|{_any_of(_COUNTS | _VAGUE)}|半)"
_UNIT = "(?P<unit>day|night|week|month|year)s?"
_WEEK_ZH = "周|週|星期|礼拜|禮拜"
# 3月前 is "before March", and 3日前 "before the third".
_UNIT_ZH = rf"[个個]?多?(?P<unit>天|{_WEEK_ZH}|(?<=[个個多])月|年)"
_WEEKDAY = f"(?P<weekday>{'|'.join(_ENGLISH_WEEKDAYS.split())})"
_WEEKDAY_ZH = "(?P<weekday>[一二三四五六日](?![起共直般些下次个個])|天(?![气氣天]))"
_TIME_OF_DAY = "(?: (?:morning|afternoon|evening|night)|早上|上午|中午|下午|晚上)?"
# Chinese has no spaces: 目前天气 holds 前天, and 加上周末 holds 上周.
_START = (
    r"(?:\b|(?=[^ -~]))"
    "(?<![目之以提当當此从從眼](?=前))(?<![然之以最随隨](?=[后後]))(?<![说說证證表聪发](?=明))"
    "(?<![加晚早马馬网網路线線以](?=上))(?<![一以剩留](?=下))(?<![过過失出](?=去))"
    "(?<![如至](?=今))(?<![日基成根版](?=本))"
)
# Not "my last day at work", nor "the last week of May".
_FROM_NOW = r"\b(?<!\bthe )(?<!\bmy )(?<!\bour )(?<!\bhis )(?<!\bher )(?<!\byour )(?<!\btheir )"
_NOT_OF_ANOTHER = r"(?! (?:of|before|after)\b)"
_END = rf"(?:'s)?\b{_NOT_OF_ANOTHER}"
_STEP = f"{_FROM_NOW}(?P<step>last|this|next|previous)"
_STEP_ZH = f"{_START}(?P<step>上上|下下|[上下这這本])一?[个個]?"
_PAST = r"(?:past|(?<=the )last(?! day| night)|last(?= \w+ (?:of )?\w+s\b))"
_OF_MONTH_ZH = (
    rf"(?:(?P<part>[初底末]|[上中下]旬)|(?P<day>\d\d?|{_NUMBER_ZH}|[一二三四五六七八九])[日号號])"
)


class Relative(NamedTuple):
    periods: list[Days]
    rest: str
    """The text without their words."""


def relative_periods(text: str, today: date) -> Relative:
    """A day to come is given with the days that lead up to it, since that is when it is told of."""
    found: list[Days] = []
    if _HINT.search(text):
        for form, read in _FORMS:
            for words in _each(form, text):
                first, last = read(words, today)
                found.append((min(first, today), last))
            text = form.sub(" ", text)
    return Relative(found[:MOST_PERIODS], text)


def latest_weekdays(text: str, today: date) -> list[Days]:
    """What "on Friday" means when it is said of the past."""
    return [_last_weekday(words, today) for words in _each(_BARE_WEEKDAY, text)]


def _each(form: re.Pattern[str], text: str) -> Iterator[_Words]:
    for _, match in zip(range(MOST_PERIODS), form.finditer(text), strict=False):
        parts = match.groupdict().items()
        yield {name.removesuffix("_zh"): words.lower() for name, words in parts if words}


def _whole(unit: int, steps: int, today: date) -> Days:
    """The day, week, month or year that is so many from this one. A week begins on Monday."""
    if unit == _YEAR:
        return date(today.year + steps, 1, 1), date(today.year + steps, 12, 31)
    if unit == _MONTH:
        year, month = divmod(12 * today.year + today.month - 1 + steps, 12)
        return date(year, month + 1, 1), date(
            year, month + 1, calendar.monthrange(year, month + 1)[1]
        )
    first = today + timedelta(steps * unit - today.weekday() % unit)
    return first, first + timedelta(unit - 1)


def _number(word: str) -> int:
    tens, ten, units = word.partition("十")
    if ten:
        return 10 * _COUNTS.get(tens, 1) + _COUNTS.get(units, 0)
    return _COUNTS.get(word) or int(word)


def _span(words: _Words) -> tuple[int, int]:
    """The fewest and the most days that "three weeks" or "a few days" may be."""
    count, unit = words.get("count", "1"), _UNITS[words["unit"]]
    if count == "半":
        return unit // 2, unit // 2
    least, most = (2, _VAGUE[count]) if count in _VAGUE else (_number(count),) * 2
    return least * unit, most * unit


def _ago(words: _Words, today: date) -> Days:
    # Nobody means the very day by "two weeks ago".
    (least, most), slack = _span(words), _UNITS[words["unit"]] // 2
    return today - timedelta(most + slack), today - timedelta(max(least - slack, 0))


def _up_to_now(words: _Words, today: date) -> Days:
    days = _LATELY[words["lately"]] if "lately" in words else _span(words)[1]
    return today - timedelta(days), today


def _named_day(words: _Words, today: date) -> Days:
    return _whole(_DAY, _NAMED_DAYS[words["name"]], today)


def _last_weekday(words: _Words, today: date) -> Days:
    return _whole(_DAY, -((today.weekday() - _WEEKDAYS[words["weekday"]] - 1) % 7 + 1), today)


def _weekend(words: _Words, today: date) -> Days:
    steps = _STEPS[words["step"]] if "step" in words else -(today.weekday() < 5)
    _, sunday = _whole(_WEEK, steps, today)
    return sunday - timedelta(1), sunday


def _calendar(words: _Words, today: date) -> Days:
    unit, steps = _UNITS[words["unit"]], _STEPS[words["step"]]
    first, last = _whole(unit, steps, today)
    if "weekday" in words:
        return _whole(_DAY, _WEEKDAYS[words["weekday"]], first)
    if unit == _MONTH and (day := words.get("day") or words.get("part")):
        days = PARTS.get(day) or (_number(day),) * 2
        first, last = (first.replace(day=min(max(each, 1), last.day)) for each in days)
    return (_whole(unit, 0, today)[0] if steps > 0 else first), last


_READERS: dict[str, Callable[[_Words, date], Days]] = {
    rf"\b{_COUNT} {_UNIT} (?:ago|back)\b": _ago,
    rf"(?<![\d第]){_COUNT} ?{_UNIT_ZH}多?[之以]?前": _ago,
    rf"\b{_PAST} (?:{_COUNT} )?{_UNIT}\b{_NOT_OF_ANOTHER}": _up_to_now,
    rf"(?:过去|過去|最近|近|这|這)的? ?{_COUNT} ?{_UNIT_ZH}": _up_to_now,
    rf"{_START}(?P<lately>{_any_of(_LATELY)})(?![a-z]|的|一次)": _up_to_now,
    rf"{_START}(?P<name>{_any_of(_NAMED_DAYS)})(?:'s)?(?![a-z性]){_TIME_OF_DAY}": _named_day,
    rf"\b(?:{_WEEKDAY},? )?{_STEP} (?P<unit>week|month|year){_END}": _calendar,
    r"\b(?P<unit>week|month|year) (?P<step>before last)\b": _calendar,
    rf"{_FROM_NOW}(?:last|this past) {_WEEKDAY}{_END}{_TIME_OF_DAY}": _last_weekday,
    rf"(?:{_STEP}|\bthis past|\bover the) weekend{_END}": _weekend,
    rf"{_STEP_ZH}[周週]末": _weekend,
    rf"{_STEP_ZH}(?P<unit>{_WEEK_ZH})(?![期围边岁年]){_WEEKDAY_ZH}?": _calendar,
    rf"{_STEP_ZH}(?P<unit>月)(?![球亮饼])份?{_OF_MONTH_ZH}?": _calendar,
    rf"{_START}(?P<step>大前|[前去今明后後])(?P<unit>年)(?![轻龄级])": _calendar,
}
_FLAGS = re.ASCII | re.IGNORECASE
# The fuller forms come first. No part repeats without bound, so a scan takes linear time.
_FORMS = [(re.compile(form, _FLAGS), read) for form, read in _READERS.items()]
_BARE_WEEKDAY = re.compile(
    rf"\bon {_WEEKDAY}\b|(?<!每)(?:{_WEEK_ZH}){_WEEKDAY_ZH.replace('weekday', 'weekday_zh')}",
    _FLAGS,
)
_HINT = re.compile(
    "day|night|week|month|year|morrow|morning|noon|evening|recently|lately"
    "|[天日周週期拜月年晚夜早昨近前]",
    _FLAGS,
)
"""Most messages have none of these, and are spared the scans."""
