from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory_user.language.built_in import BUILT_IN
from agent_memory_user.language.dates import named

MARCH_5 = ((3, 5), (3, 5))


def dates_in(text):
    return named(text, date(2025, 6, 18), [language.dates for language in BUILT_IN])


def periods(text):
    return dates_in(text).periods


@pytest.mark.parametrize(
    ("text", "year", "days"),
    [
        *((text, None, MARCH_5) for text in ("March 5", "mar. 5th", "the 5th of MARCH", "5 Mar")),
        *((text, None, MARCH_5) for text in ("3月5日", "三月五号", "３月 ５ 日", "在03月05日晚")),
        *((text, 2024, MARCH_5) for text in ("March 5,2024", "5 March,\n2024", "2024-03-05")),
        *((text, 2024, MARCH_5) for text in ("2024/3/5", "2024.3.5", "2024年3月5日")),
        ("2024-03-05T10:00", 2024, MARCH_5),
        ("camping July", None, ((7, 1), (7, 31))),
        ("in may", None, ((5, 1), (5, 31))),
        ("May of 2023", 2023, ((5, 1), (5, 31))),
        ("十二月份", None, ((12, 1), (12, 31))),
        ("十月二十一日", None, ((10, 21), (10, 21))),
        ("七月下旬", None, ((7, 21), (7, 31))),
        ("4月初", None, ((4, 1), (4, 10))),
        ("mid-June", None, ((6, 11), (6, 20))),
        ("the second week of November", None, ((11, 8), (11, 14))),
        ("in 2023", 2023, ((1, 1), (12, 31))),
        ("March 5-9", None, ((3, 5), (3, 9))),
        ("3月5日至9日", None, ((3, 5), (3, 9))),
        ("3月5日到4月2日", None, ((3, 5), (4, 2))),
        ("from May to July 2023", 2023, ((5, 1), (7, 31))),
        ("Dec 28 to Jan 3, 2024", 2023, ((12, 28), (1, 3))),
    ],
)
def test_a_date_is_read_however_it_is_written(text, year, days):
    assert periods(text) == [(year, *days)]


@pytest.mark.parametrize(
    "text",
    [
        "May I come?",
        "this may help",
        "they want to march",
        "What did April say?",
        "the mayor of Marseille",
        "学了3个月",
        "13月",
        "March 45",
        "order 120245",
        "yesterday",
    ],
)
def test_what_is_no_calendar_date_is_not_read_as_one(text):
    assert periods(text) == []


def test_several_dates_stay_apart_and_only_a_dozen_are_read():
    assert [period.first for period in periods("3月5日和7月1日")] == [(3, 5), (7, 1)]
    assert [period.year for period in periods("May 2021 to May 2023")] == [2021, 2023]
    assert len(periods("3月5日，" * 5_000)) == 12


@pytest.mark.parametrize(
    ("texts", "first", "last"),
    [
        (["yesterday", "last night", "昨天", "昨晚"], (6, 17), (6, 17)),
        (["the day before yesterday", "2 days ago", "前天", "两天前"], (6, 16), (6, 16)),
        (
            ["last Friday", "上周五", "上个星期五", "What did I eat on Friday?", "周五吃了啥"],
            (6, 13),
            (6, 13),
        ),
        (["last week", "上周", "上个礼拜"], (6, 9), (6, 15)),
        (["last weekend", "上周末"], (6, 14), (6, 15)),
        (["last month", "上个月"], (5, 1), (5, 31)),
        (["two weeks ago", "两周前"], (6, 1), (6, 7)),
        (["the past 10 days", "最近十天"], (6, 8), (6, 18)),
        (["tomorrow", "明天"], (6, 18), (6, 19)),
    ],
)
def test_a_relative_date_counts_from_today(texts, first, last):
    for text in texts:
        days = dates_in(text).relative
        assert days == [(date(2025, *first), date(2025, *last))], text


@pytest.mark.parametrize(
    "text", ["20 km a week", "my last day at work", "the last week of May", "目前天气", "加上周末"]
)
def test_what_only_looks_like_a_relative_date_stays_words(text):
    assert (dates_in(text).relative, dates_in(text).rest) == ([], text)


PIECES = [
    "2024",
    "0",
    "3",
    "31",
    "十",
    "三",
    "年",
    "月",
    "日",
    "至",
    "底",
    "May",
    " ",
    "-",
    "to",
    "٣",
]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_only_real_months_and_days(text):
    for _, *ends in periods(text):
        assert all(1 <= month <= 12 and 1 <= day <= 31 for month, day in ends)
