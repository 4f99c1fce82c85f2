"""How a Chinese sentence is cut into clauses, and which of them the speaker means."""

import re

from ..grammar import Grammar
from ..text import any_of
from .feedback import FEEDBACK
from .rules import RULES
from .scripts import in_both_scripts, simplified
from .words import CONDITION, NUMBER

_HAN = r"[\u4e00-\u9fff]"

_REWRITES = [
    ("(?:[啊呀哦噢喔啦嘛哟]|(?<!二)哈|谢谢|hhh+| 233+){1,8}(?=[,。! ]|$)", ""),
    ("^(?:本人|俺)", "我"),
    ("^我(?:以前|之前|原来)[^,]{1,20},(?:但是?|不过)?我?(?=现在)", "我"),
]

_OPENERS = any_of("""
    [你您]好 大家好 哈[喽啰] 嗨 嗯 哦 唉 哎 好的 对了 其实 说实话 顺便说一?[下句] 另外 还有 而且
    但(?!愿)是? 不过(?!敏) 可是 因为 所以 不好意思 提醒一下 请?注意(?=我|$) 反馈 更正 补充 关于我$
    (?:请你?|帮我)?记[住一下]{1,2}(?=我|$)""")

_QUESTIONS = (
    r"[吗么呢]$|什么|哪|谁|啥|(?<!不)怎[么样]|(?<=[^我是直在]).还是.|为何|多[少大久]|几[岁个]"
    r"|是否|难道|(?!对)(.)[不没]\1"
)

_DOUBTS = any_of("""
    ^等 就算 即使 哪怕 将来 ^根?据 如果 假如 要是 万一 的话$ 希望 但愿 可能 应该 大概 估计 怀疑 也许
    好像 似乎 比如 例如 以为 梦[见到] 并不是 告诉我 问我 写道 以前 之前 曾经 从前 原来 本来 过去
    当年 那时 当时 时候 (?<![小会能来虽再话我解明传])说(?![明话唱实]|.{0,4}[语文话])""")

_GAMES = any_of("假装 扮演 玩一?个游戏 我来?[演当]你的 你来?[演当].{1,8}我来?[演当]")

_SAMPLES = any_of(r"""
    假[设定] 想象一下 设定 虚构 (?<![是做名个])翻译 造个?句 润色 改写 续写
    总结(?:一?下|[这以]) 跟我[说念读] 以下 下面 如下 这段 作文 歌词 台词 帮我写
    (?:故事|小说|游戏|梦)[里中] 你现在是 你是(?:我的|一[个名位]) ^尊敬的 ^亲爱的
    (?:发来|发给我|转发)的(?:消息|信息|邮件|短信)?\W?$""")

_JOKES = any_of(r"""
    (?<![欢爱])开个?玩笑 [骗逗]你[的玩] 才怪 个鬼 [瞎乱][说编]的 反话 \((?:并?不是?|狗头)\)
    呵呵\W{0,3}$ 翻译[成为]\w{1,4}\W{0,3}$ [语文]怎么说""")

_NOTES = (
    "(?:请你?|麻烦你?|帮我|你要)*(?:记住|记一下|记下|别忘了)[, ]*"
    "(?P<x>(?![了这那你])[^?]{4,}?)(?<![吗没])[。.!]?"
)

_ADMITS = "(?:我?(?:刚才?)?[打写说记输搞弄]错了?字?了?|口误|笔误|更正(?:一下)?)"
_OPENING = f"(?P<admitted>(?:(?:{_ADMITS}|抱歉|不好意思|对不起|不对|哦|等等)[ ,!]*){{1,3}})?"
_ABOUT = "(?P<about>[^,是]{2,20}?)?"
_VALUE = r"(?:[^\W我你这那是不]|[:./-]\d){1,30}"
_CORRECTIONS = [
    f"{_OPENING}(?:{_ABOUT}(?:应该)?是)? ?(?P<right>{_VALUE}?)"
    f"[, ]*而?不是 ?(?P<wrong>{_VALUE})[。.!]*",
    f"{_OPENING}{_ABOUT}不是 ?(?P<wrong>{_VALUE}?)[, ]*而?是 ?(?P<right>{_VALUE})[。.!]*",
    f"(?P<admitted>(?:{_ADMITS}[ ,]*){{1,2}})(?:应该)?是? ?(?P<right>{_VALUE})[。.!]*",
]


def _topic(words: str) -> str:
    """One form for 喝咖啡 and 咖啡, in either script."""
    words = simplified(words.casefold().strip(' 《》“”"'))
    words = re.sub("^[吃喝看玩打听踢弹养去用](?=.)|(?<=.)的(?:东西|食物|菜)?$", "", words)
    return re.sub("小孩|娃$", "孩子", words)


def _first_person(text: str) -> str:
    return in_both_scripts("^该?用户").sub("我", text)


GRAMMAR = Grammar(
    RULES,
    joints=f"(?<={_HAN}) (?={_HAN})| (?=我)|(?=(?<!不)但|可是|而且|因为|所以)",
    list_joints="、|以及|(?<![,我参])(?:[和与]|或者?)(?![平服牛果])",
    no_item="^,|[我你他她不没很是有]|^.{8}",
    openers=_OPENERS,
    endings=f"[了的]|(?:已经|快)?(?:{NUMBER}|半|好几|多)(?:个?多?年[多半]?|个多?月|周)",
    subjects=("我",),
    questions=_QUESTIONS,
    doubts=_DOUBTS,
    limits="除了(?!.*[还也])|除非|[仅只]限|(?:但是?|不过)只",
    samples=_SAMPLES,
    games=_GAMES,
    jokes=_JOKES,
    rewrites=_REWRITES,
    notes=_NOTES,
    corrections=_CORRECTIONS,
    feedback=FEEDBACK,
    standing=f"过敏|不耐受|吃素|素食|清真|忌口|怀孕|轮椅|{CONDITION}",
    topic=_topic,
    first_person=_first_person,
    compile=in_both_scripts,
)
