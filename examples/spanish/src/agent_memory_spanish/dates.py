"""Days by the calendar, and the days around today."""

from agent_memory_user.language import DateWords, dates

_MONTH_NAMES = (
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"
)
_MONTHS = {name: number for number, name in enumerate(_MONTH_NAMES.split(), start=1)}
_DAYS = {"anteayer": -2, "ayer": -1, "hoy": 0}

DATES = DateWords(
    hint=dates.one_of([*_MONTHS, *_DAYS]),
    calendar=(rf"\b(?:(?P<day>\d\d?) de )?(?P<month>{dates.one_of(_MONTHS)})\b",),
    through="al?|hasta",
    relative={rf"\b(?P<name>{dates.one_of(_DAYS)})\b": dates.named_day},
    meanings={"month": _MONTHS, "name": _DAYS},
)
