"""How English names days."""

from .. import dates
from ..dates import DAY, MONTH, WEEK, YEAR, YEAR_NUMBER, DateWords, Values, meaning_of, one_of

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {"sept": 9} | {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), start=1)
    for spelling in (name, name[:3])
}
_WEEKDAY_NAMES = "monday tuesday wednesday thursday friday saturday sunday"
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve"

_MEANINGS: dict[str, Values] = {
    "month": _MONTHS,
    "weekday": {name: number for number, name in enumerate(_WEEKDAY_NAMES.split())},
    "unit": {"day": DAY, "night": DAY, "week": WEEK, "month": MONTH, "year": YEAR},
    "step": {"before last": -2, "last": -1, "previous": -1, "this": 0, "next": 1},
    "lately": meaning_of({"the other day|the other night": 7, "recently|lately": 14}),
    "count": {word: count for count, word in enumerate(_NUMBERS.split(), start=1)}
    | {"a": 1, "fourteen": 14, "fifteen": 15, "twenty": 20, "thirty": 30}
    | meaning_of({"a couple of|a couple|couple of": (2, 3), "a few|few|several|some": (2, 6)}),
    "name": meaning_of(
        {
            "day before yesterday|night before last": -2,
            "yesterday|last night": -1,
            "today|tonight|this morning|this afternoon|this evening": 0,
            "tomorrow": 1,
            "day after tomorrow": 2,
        }
    ),
    "part": meaning_of(
        {
            "early|beginning of|start of": (1, 10),
            "mid|middle of": (11, 20),
            "late|end of": (21, 31),
            "first week of": (1, 7),
            "second week of": (8, 14),
            "third week of": (15, 21),
            "last week of": (24, 31),
        }
    ),
}


def _group(name: str) -> str:
    return f"(?P<{name}>{one_of(_MEANINGS[name])})"


_MONTH, _WEEKDAY = rf"{_group('month')}\b\.?", _group("weekday")
_NTH = r"(?:st|nd|rd|th)?\b"
_DAYS = rf"(?P<day>\d\d?){_NTH}(?: ?(?:-|–|to|and) ?(?P<last>\d\d?){_NTH})?"
_OF_YEAR = rf"(?:(?:,| of)? ?{YEAR_NUMBER})"
# The other months are also verbs or people, and need a number or a word such as "in".
_SURELY_A_MONTH = "|".join(
    [
        "(?=january|february|july|september|october|november|december)",
        *(rf"(?<=\b{word} )" for word in ("in", "during", "since", "until", "last")),
        *(
            rf"(?<=\b{word} )(?=(?-i:[A-Z]))"
            for word in ("this", "of", "from", "between", "and", "to")
        ),
        r"(?=[a-z]{3,9}\.?(?:,| of)? ?\d)",
    ]
)
_COUNT = rf"(?P<count>\d{{1,3}}|{one_of(_MEANINGS['count'])})"
_UNIT = f"{_group('unit')}s?"
_TIME_OF_DAY = "(?: (?:morning|afternoon|evening|night))?"
# Not "my last day at work", nor "the last week of May".
_FROM_NOW = r"\b(?<!\bthe )(?<!\bmy )(?<!\bour )(?<!\bhis )(?<!\bher )(?<!\byour )(?<!\btheir )"
_NOT_OF_ANOTHER = r"(?! (?:of|before|after)\b)"
_END = rf"(?:'s)?\b{_NOT_OF_ANOTHER}"
_STEP = f"{_FROM_NOW}(?P<step>last|this|next|previous)"
_PAST = r"(?:past|(?<=the )last(?! day| night)|last(?= \w+ (?:of )?\w+s\b))"

DATES = DateWords(
    hint=r"day|night|week|month|year|morrow|morning|noon|evening|recently|lately"
    rf"|\b(?:{'|'.join(name[:3] for name in _MONTH_NAMES.split())})",
    calendar=(
        rf"\b{_DAYS} (?:of )?{_MONTH}{_OF_YEAR}?",
        rf"\b(?:{_group('part')}[ -]|{_SURELY_A_MONTH}){_MONTH}(?: {_DAYS})?{_OF_YEAR}?",
    ),
    through="to|until|through",
    relative={
        rf"\b{_COUNT} {_UNIT} (?:ago|back)\b": dates.ago,
        rf"\b{_PAST} (?:{_COUNT} )?{_UNIT}\b{_NOT_OF_ANOTHER}": dates.up_to_now,
        rf"\b{_group('lately')}\b": dates.up_to_now,
        rf"\b{_group('name')}(?:'s)?\b{_TIME_OF_DAY}": dates.named_day,
        rf"\b(?:{_WEEKDAY},? )?{_STEP} (?P<unit>week|month|year){_END}": dates.stepped,
        r"\b(?P<unit>week|month|year) (?P<step>before last)\b": dates.stepped,
        rf"{_FROM_NOW}(?:last|this past) {_WEEKDAY}{_END}{_TIME_OF_DAY}": dates.last_weekday,
        rf"\b(?:did|was|were|happened)\b(?=.{{0,80}}?\bon {_WEEKDAY}\b)": dates.last_weekday,
        rf"(?:{_STEP}|\bthis past|\bover the) weekend{_END}": dates.weekend,
    },
    meanings=_MEANINGS,
)
