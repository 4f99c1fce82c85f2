"""Splitting a Chinese sentence into what it asserts of the speaker."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..grammar import Clause
from ..text import any_of
from .words import SOMEONE

_HAN = "[\u4e00-\u9fff]"
_JOINT = re.compile(
    rf"([,;()…—]+ ?|\.{{2,}}|(?<={_HAN}) (?={_HAN})|(?=但是|可是|而且|因为|所以|但不|但我)"
    r"|(?<![叫喊呼帮给对诉为是说得])(?=我(?:[是叫住对有在](?!真?不?喜欢)|不?喜欢.))"
    r"|(?<![你请能])(?=帮我|给我推荐)|(?<=过敏)(?=不能)"
    r"|(?<=[^我也都很就还并真太是在经直来全本点实较别常])(?<!喜欢)(?=不喜欢.)"
    r"|(?=有什么|有没有|有啥|怎么办))"
)
_FILLER = re.compile(
    "^(?:"
    + any_of("""
        [你您]好[呀啊]? 大家好 哈[喽啰] 嗨 嗯+ 哦+ 唉 哎 哈{2,} 好的 对了 其实 说实话 老实说
        顺便说一?[下句] 另外 还有(?![一个两只]) 而且 并且 但是? 不过(?!敏) 可是 然后 因为 由于
        所以 不好意思 跟你说一?[下声]? 告诉你 请?注意(?=我) 提醒[你一下]* 忘了(?:说|告诉你)了?
        (?:请你?|帮我)?记[住一下]+(?=我) 别忘了""")
    + " ?)+"
)
_PARTICLES = re.compile("(?:[啊呀哦噢喔啦嘛哟呦咯耶]|(?<!二)哈){1,8}$")
_DOUBT = re.compile(
    "^等|就算|即使|哪怕|将来|^根?据|如果|假如|要是|假使|万一|若是|的话$|希望|但愿|可能|应该|大概"
    "|估计|不确定|怀疑|也许|或许|好像"
    "|似乎|比如|例如|以为|梦[见到]"
    "|忘[掉记]|删[掉除]|并不是|(?<![小会能来虽再话我解明传者])说(?![明话唱实]|.{0,4}[语文话])"
    "|告诉我|问我|写道"
)
_PAST = re.compile("以前|之前|曾经|从前|原来|原本|本来|过去|当年|那时|当时|小时候|的时候$|年前$")
_PRESENT = re.compile("我?(?:现在|目前|如今|后来|最近|今年|刚)")
_QUESTION = re.compile(
    r"[吗么]$|什么|哪|谁|啥|(?<!不)怎[么样]|(?<=[^我是直在]).还是.|为何"
    r"|多少|几[岁个]|是否|难道|(.)[不没]\1|对不对|[对是]吧$"
)
_CHANGE_OF_HEART = re.compile(
    "我(?:以前|之前|原来|曾经)[很挺特别]{0,2}(?:不?喜欢|讨厌|爱)([^,]{1,12}),(?:但是?|不过)?我?现在"
    "(?:已经)?(很?不?喜欢|很?讨厌)了"
)
_ME = re.compile("^(?:本人|俺|咱|偶(?=[是喜叫住]))")
_MINE = re.compile(rf"我(?!们|的?(?:{SOMEONE}|老板|领导|老师))")
_SOMEONE = re.compile(SOMEONE)
# Chat drops 我 before these, and they cannot be about someone else.
_HEADLESS = re.compile(
    r"坐标|现居|今年\d\d岁|对.{1,8}过敏$|不吃.{1,4}$|最近(?:迷|爱|喜欢)上|[刚已]经?"
    r"(?:搬到|搬来|入职|退休)"
)
_LIST_JOINT = re.compile("、|以及|还有|或者|(?<=.)[和跟与及或](?![平服牛果])(?=.)")
_ACTIVITY = re.compile("^(?:[吃喝看玩打听踢弹养去用](?=.))?")


def clauses(sentence: str) -> Iterator[Clause]:
    """Yield what the sentence asserts, leaving out questions, reported speech and the past."""
    pieces = _pieces(_CHANGE_OF_HEART.sub(r"我现在\2\1了", sentence).rstrip("。.!?, "))
    if sentence.endswith("?") and pieces:
        pieces.pop()
    mine = doubted = past = False
    for index, (joint, text) in enumerate(pieces):
        present = bool(_PRESENT.match(text))
        doubted = doubted or bool(_DOUBT.search(text))
        past = (past and not present) or bool(_PAST.search(text) and not present)
        explicit = "我" in text
        if doubted or past or _QUESTION.search(text):
            yield Clause([])
        elif explicit:
            yield Clause([text], leans=index > 0 and not joint)
        elif mine or (index == 0 and _HEADLESS.match(text)):
            yield Clause([f"我{text}", text], leans=index > 0 and not present)
        else:
            yield Clause([text])
        # In 我有个儿子，喜欢踢球, it is the son who likes football.
        mine = bool(_MINE.match(text) or (not explicit and (mine or _HEADLESS.match(text))))
        mine = mine and not _SOMEONE.search(re.sub("(?:喜欢|讨厌|怕|爱|对).*", "", text))


def items(listed: str) -> list[str]:
    """Split 青霉素和芒果."""
    return [item.strip() for item in _LIST_JOINT.split(listed) if item.strip()]


def topic(words: str) -> str:
    """One form for 喝咖啡 and 咖啡."""
    words = _ACTIVITY.sub("", words.casefold().strip(' 《》“”"'))
    return re.sub("小孩|娃$", "孩子", re.sub("(?<=.)的(?:东西|食物|菜)?$", "", words))


def _pieces(sentence: str) -> list[tuple[str, str]]:
    """Each stretch between joints, with the joint before it: empty where clauses run together."""
    parts = ["", *_JOINT.split(sentence)]
    pieces: list[tuple[str, str]] = []
    carried = ""
    for joint, part in zip(parts[::2], parts[1::2], strict=True):
        bare = _FILLER.sub("", part.strip())
        carried += joint or ("," if bare != part.strip() else "")
        if text := _ME.sub("我", _PARTICLES.sub("", bare)):
            pieces.append((carried, text))
            carried = ""
    return pieces
