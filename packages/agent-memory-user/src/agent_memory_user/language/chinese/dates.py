"""How Chinese names days."""

from .. import dates
from ..dates import DAY, MONTH, WEEK, YEAR, YEAR_NUMBER, DateWords, Values, meaning_of, one_of

_DIGITS = "一二三四五六七八九"
_NUMBERS = {
    f"{tens}{unit}": 10 * count + value
    for count, tens in enumerate(["", "十", *(f"{digit}十" for digit in _DIGITS[1:])])
    for value, unit in enumerate(["", *_DIGITS])
}
_WEEK = "周|週|星期|礼拜|禮拜"

_MEANINGS: dict[str, Values] = {
    **dict.fromkeys(["month", "day", "last"], _NUMBERS),
    "count": _NUMBERS | meaning_of({"两|兩": 2, "半": 0.5, "几|幾|好几": (2, 6)}),
    "weekday": {name: number for number, name in enumerate("一二三四五六日")} | {"天": 6},
    "unit": meaning_of({"天": DAY, _WEEK: WEEK, "月": MONTH, "年": YEAR}),
    "part": meaning_of(
        {"初|上旬": (1, 10), "中旬": (11, 20), "底|末|下旬": (21, 31), "最后一周": (24, 31)}
        | {"第一周": (1, 7), "第二周": (8, 14), "第三周": (15, 21)}
    ),
    "step": meaning_of(
        {"大前": -3, "上上|前": -2, "上|去": -1, "这|這|本|今": 0, "下|明": 1, "下下|后|後": 2}
    ),
    "name": meaning_of(
        {"大前天": -3, "前天|前晚": -2, "昨天|昨日|昨晚|昨夜|昨早|昨儿": -1}
        | {"今天|今日|今晚|今早": 0, "明天|明日|明晚|明早": 1, "后天|後天": 2}
    ),
    "lately": meaning_of(
        {
            "前几天|前幾天|前两天|前兩天|前些天|这几天|這幾天|这两天": 7,
            "最近|近期|近来|前不久": 14,
            "前阵子|前一阵|前段时间|前一段时间": 45,
        }
    ),
}


def _group(name: str) -> str:
    return f"(?P<{name}>{one_of(_MEANINGS[name])})"


_NUMBER = rf"(?:\d\d?|[{_DIGITS[1:]}]?十[{_DIGITS}]?|[{_DIGITS}])"
_DAYS = rf"(?P<day>{_NUMBER}) ?(?:[日号號]? ?[-–~至到和、] ?(?P<last>{_NUMBER}) ?)?[日号號]"
_OF_MONTH = f"(?:{_group('part')}|{_DAYS})"
_COUNT = rf"(?P<count>\d{{3}}|{_NUMBER}|好几|[两兩半几幾])"
# 3月前 is "before March".
_UNIT = rf"[个個]?多?(?P<unit>天|{_WEEK}|(?<=[个個多])月|年)"
_WEEKDAY = "(?P<weekday>[一二三四五六日](?![起共直般些下次个個])|天(?![气氣天]))"
# There are no spaces: 目前天气 holds 前天, and 加上周末 holds 上周.
_START = (
    "(?<![目之以提当當此从從眼](?=前))(?<![然之以最随隨](?=[后後]))(?<![说說证證表聪发](?=明))"
    "(?<![加晚早马馬网網路线線以](?=上))(?<![一以剩留](?=下))(?<![过過失出](?=去))"
    "(?<![如至](?=今))(?<![日基成根版](?=本))"
)
_STEP = f"{_START}(?P<step>上上|下下|[上下这這本])一?[个個]?"

DATES = DateWords(
    hint="[天日周週期拜月年晚夜早昨近前]",
    calendar=(rf"(?:{YEAR_NUMBER} ?年的? ?)?(?<!\d)(?P<month>{_NUMBER}) ?月份?的? ?{_OF_MONTH}?",),
    through="至|到",
    relative={
        rf"(?<![\d第]){_COUNT} ?{_UNIT}多?[之以]?前": dates.ago,
        rf"(?:过去|過去|最近|近|这|這)的? ?{_COUNT} ?{_UNIT}": dates.up_to_now,
        rf"{_START}{_group('lately')}(?!的|一次)": dates.up_to_now,
        rf"{_START}{_group('name')}(?!性)(?:早上|上午|中午|下午|晚上)?": dates.named_day,
        rf"{_STEP}[周週]末": dates.weekend,
        rf"{_STEP}(?P<unit>{_WEEK})(?![期围边岁年]){_WEEKDAY}?": dates.stepped,
        rf"{_STEP}(?P<unit>月)(?![球亮饼])份?{_OF_MONTH}?": dates.stepped,
        rf"{_START}(?P<step>大前|[前去今明后後])(?P<unit>年)(?![轻龄级])": dates.stepped,
        rf"(?<!每)(?:{_WEEK}){_WEEKDAY}(?=.{{0,20}}?(?:[了过過]|来着))": dates.last_weekday,
    },
    meanings=_MEANINGS,
)
