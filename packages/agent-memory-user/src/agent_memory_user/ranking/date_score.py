"""How near in time things are to the dates that a query names."""

import calendar
from collections.abc import Sequence
from datetime import MAXYEAR, MINYEAR, datetime, tzinfo

import numpy as np

from agent_memory.search import Scores

from .dates import Period

DAY = 86_400


def nearness(
    times: Scores, named: Sequence[Period], zone: tzinfo, *, before: float, after: float
) -> Scores:
    """1 inside a period, and half that `before` days ahead of it or `after` days past it."""
    if not named:
        return np.zeros(len(times))
    years = _years_around(times)
    spans = sorted(
        _span(period, year, zone)
        for period in named
        for year in ([period.year] if period.year else years)
    )
    starts, ends = np.array([(-np.inf, -np.inf), *spans, (np.inf, np.inf)]).T
    following = starts.searchsorted(times, "right")
    early = (starts[following] - times) / before
    late = (times - np.maximum.accumulate(ends)[following - 1]).clip(0) / after
    closeness: Scores = 1 / (1 + np.minimum(early, late) / DAY)
    return closeness


def _years_around(times: Scores) -> set[int]:
    """With those on each side, since 2 January is near 31 December."""
    years = set((times / (365.2425 * DAY) + 1970).astype(int).tolist())
    around = {year + step for year in years for step in (-1, 0, 1)}
    return {year for year in around if MINYEAR <= year < MAXYEAR}


def _span(period: Period, year: int, zone: tzinfo) -> tuple[float, float]:
    def midnight(year: int, month: int, day: int) -> float:
        day = min(day, calendar.monthrange(year, month)[1])
        return datetime(year, month, day, tzinfo=zone).timestamp()

    last_year = year + (period.last < period.first)
    return midnight(year, *period.first), midnight(last_year, *period.last) + DAY
