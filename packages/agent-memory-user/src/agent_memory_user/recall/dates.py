"""How near in time things are to the dates that a query names."""

import calendar
from collections.abc import Iterator
from datetime import MAXYEAR, MINYEAR, date, datetime, time, timedelta, tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agent_memory.search import Scores

from ..language.dates import Days, Period
from ..tables.history import Flags
from .query import Query

DAY = 86_400
_YEAR = 365.2425 * DAY


class Dates:
    """Where `times` lie from the dates of a query. False if it has none."""

    def __init__(self, query: Query, times: NDArray[Any]) -> None:
        spans = sorted(
            (_midnight(first, query.zone), _midnight(last + timedelta(1), query.zone))
            for first, last in _days(query, times)
        )
        self._query, self._named = query, bool(spans)
        self.are_relative = self._named and not query.dates.periods
        self.inside: Flags = np.zeros(len(times), np.bool_)
        if spans:
            starts, ends = np.array([(-np.inf, -np.inf), *spans, (np.inf, np.inf)]).T
            following = starts.searchsorted(times, "right")
            self._early = starts[following] - times
            self._late = times - np.maximum.accumulate(ends)[following - 1]
            self.inside = self._late < 0

    def __bool__(self) -> bool:
        return self._named

    def hits(self, matching: Flags) -> Flags:
        """The matches, and what the dates find with no word: "What did I eat yesterday?"."""
        if self and not self._query.has_subject:
            # "March 5" may also be written in a text of another day.
            return self.inside | (matching & (not self.are_relative))
        if self.are_relative and self._query.asks:
            return matching if (matching & self.inside).any() else matching | self.inside
        return matching

    def nearness(self, *, before: float, after: float) -> Scores:
        """1 inside a period, and half that `before` days ahead of it or `after` days past it."""
        if not self:
            return np.zeros(len(self.inside))
        distance = np.minimum(self._early / before, self._late.clip(0) / after)
        closeness: Scores = 1 / (1 + distance / DAY)
        return closeness


def _days(query: Query, times: NDArray[Any]) -> Iterator[Days]:
    relative, periods = query.dates.relative, query.dates.periods
    years = [first.year for first, last in relative if _is_year(first, last)]
    if years and any(period.year is None for period in periods):
        # "March last year" is one date.
        relative = [days for days in relative if not _is_year(*days)]
    yield from relative
    for period in periods:
        for year in [period.year] if period.year else years or _years_around(times):
            yield _in_year(period, year)


def _is_year(first: date, last: date) -> bool:
    return (first, last) == (date(first.year, 1, 1), date(first.year, 12, 31))


def _years_around(times: NDArray[Any]) -> list[int]:
    """With those on each side, since 2 January is near 31 December."""
    years = np.flatnonzero(np.bincount((times / _YEAR + 1970).astype(np.intp))).tolist()
    around = {year + step for year in years for step in (-1, 0, 1)}
    return [year for year in around if MINYEAR < year < MAXYEAR - 1]


def _in_year(period: Period, year: int) -> Days:
    def day(year: int, month: int, number: int) -> date:
        return date(year, month, min(number, calendar.monthrange(year, month)[1]))

    return day(year, *period.first), day(year + (period.last < period.first), *period.last)


def _midnight(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()
