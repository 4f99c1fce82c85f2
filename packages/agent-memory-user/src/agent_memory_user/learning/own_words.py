"""Finding the sentences in which a user speaks as themselves, and means it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..language.grammar import FOREIGN
from ..language.text import any_of, compiled

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\ufe0f\ufeff]")
_EMOJI = re.compile(r"[\u2600-\u27bf\U0001f300-\U0001faff]+|(?<!\w)[:;]-?[()DP](?!\w)|<3|~+")
_BLOCK = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.M)
_QUOTED = re.compile(
    r"\"[^\"]*\"?|“[^”]*”?|「[^」]*」?|『[^』]*』?|`[^`\n]*`|\*[^*\n]+\*"
    r"|(?<![A-Za-z0-9])'(?:[^'\n]|(?<=[A-Za-z])'(?=[a-z])){1,300}'(?![A-Za-z0-9])"
)
_SPOKEN = re.compile(r"\b(?:i|im|my|me|we)\b|[我.,!?。\n]", re.IGNORECASE)
_SENTENCE_END = re.compile(
    r"(?<=[。!?\n])(?![!?])|(?<=\.)(?<!\b[A-Z]\.)"
    r"(?i:(?<!\b[dms][rst]\.)(?<!\bft\.)(?<!mrs\.)(?<!prof\.))\s"
    r"|(?<=[a-z\u4e00-\u9fff]\.)(?=I\b|我)"
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)、])\s+")
_NEEDLESS_COLON = re.compile(r"\b(allergic to|hobbies are|name is):", re.IGNORECASE)
_COLON = re.compile(r":(?!\d\d|//)")


def _cues(english: str, chinese: str, *, ending: str = "") -> re.Pattern[str]:
    return compiled(rf"(?:(?<![a-z']){any_of(english)}(?![a-z])|{any_of(chinese)}){ending}")


_WITHDRAWN = _cues(
    r"""
    just_(?:kidding|joking) (?:i'?m|was)_(?:kidding|joking|lying) jk off_the_record (?<=_)/s
    i_made_(?:that|it)_up none_of_(?:that|this)_is_true (?:that|this)(?:'s|_is|_was)_a_lie
    (?:don'?t|do_not|never)_(?:remember|save|store|record|memori[sz]e)_(?:this|that|it|any)""",
    "(?<![欢爱])开个?玩笑 [骗逗]你[的玩] 才怪 [瞎乱][说编]的 (?:别|不要|不用)(?:记|保存)",
)
# A request about the words just typed: they are a sample, or taken back.
_LOOKS_BACK = _cues(
    r"""
    translate(?:_this|_that|_it|_the_above)?(?:_(?:in)?to_\w+)?
    how_(?:do|would)_(?:you|i)_say_(?:this|that|it)_in_\w+
    (?<!n't_)(?<!not_)(?<!nt_)(?:forget|delete|ignore|scratch)_(?:about_)?(?:that|this|it)
    (?:fix|check|correct)_(?:the|my)_(?:grammar|spelling)
    is_(?:this|that)_(?:sentence_(?:correct|right|ok)|grammatical(?:ly_correct)?)""",
    r"""
    (?<![别要])(?:忘掉|忘了|删掉|删了)[它吧]+ 当我没说 翻译(?:[成为]\w{1,4}|一下)
    [语文]怎么(?:说|翻译) 这句话?\w{0,10}""",
    ending=r"(?:,? please)?\W{0,5}$",
)
# What follows is a game, a supposition or a text to work on, up to the end of the message.
_SETS_A_SCENE = _cues(
    r"""
    pretend role[_-]?play\w* let'?s_(?:say|play|assume) (?<!i_)(?:suppos|assum)(?:e|ing)
    imagine ^say_i hypothetical(?:ly)? act_(?:as|like) (?:in|my|a)_character persona
    (?:test|sample|mock|dummy)_data fictional fake you(?:'re|_are)_(?:now_)?(?:playing|my)
    ^you(?:'re|_are)_(?:now_)?an?
    (?:in|for)_(?:this|the|my|our)_(?:story|game|novel|scene|scenario|dream|campaign|script)
    translate proofread paraphrase rephrase rewrite summari[sz]e repeat_after
    how_(?:do|would|to)_(?:you_|i_)?say (?:fix|check|correct)_(?:the|my)_(?:grammar|sentences?)
    (?:check|correct|edit|review|grade)_my_(?:\w+_)?(?:homework|essay|draft|writing|english)
    (?:check|correct|edit|review|improve|polish|shorten|analy[sz]e|classify|parse)_(?:this|these)
    (?:read|rate|grade|(?:reply|respond)_to|from)_(?:this|these) (?:text|message|one)s?_below
    (?:write|continue|finish|complete)_(?:me_)?(?:an?|the|this)_(?:\w+_){0,2}(?:story|poem|song)
    the_following lyrics riddle word_problem forwarded_message monologue
    (?:got|received|found)_this
    (?:this|an?)_(?:\w+_)?(?:email|message|text|letter|review|post|note|dm)_(?:from|i_got|i_found)
    ^dear_\w+ ^(?:hi|hello)_(?:team|all)""",
    """
    假[装设定] 扮演 想象一下 玩一?个游戏 设定 虚构 (?<![是做名个])翻译 造个?句 [润潤]色 改写
    [续續]写 总结(?:一?下|[这以]) 跟我[说念读] 以下 下面 如下 这段 作文 歌词 台词
    (?:故事|小说|游戏|梦)[里中] 你现在是 你是(?:我的|一[个名位]) ^尊敬的 ^亲爱的""",
)
# Before a colon, these promise the user's own words. After any others, a pasted text follows.
_ABOUT_ME = _cues(
    r"""
    about_(?:me|myself) fyi btw ps note update correction context background fact news reminder
    remember(?:_this|_that)? in_mind (?:should|you)_know thing intro\w* heads_up reference
    record request feedback preferences?""",
    r"""
    记住 反馈 记一?下 介绍\w{0,4} 关于我 我的(?:情况|信息) 更正 补充\w{0,2} 提醒\w{0,3} 注意
    背景 对了 一[点件]事?""",
    ending=" ?$",
)


def own_sentences(message: str) -> Iterator[str]:
    """Yield the sentences of a message in NFKC, less quotations, pasted text, games and jokes."""
    text = message.replace("’", "'").replace("‘", "'")
    text = _EMOJI.sub(",", _INVISIBLE.sub("", text)).replace("**", "").strip()
    if _WITHDRAWN.search(text) or (text.startswith("*") and not _BULLET.match(text)):
        return
    text = _QUOTED.sub(_title_or_foreign, _BLOCK.sub("\n", text))
    if FOREIGN not in text and _LOOKS_BACK.search(text):
        return
    for piece in _SENTENCE_END.split(text):
        sentence = " ".join(_BULLET.sub("", piece).split())
        if scene := _SETS_A_SCENE.search(sentence):
            yield sentence[: scene.start()] + FOREIGN
            return
        lead, *rest = _COLON.split(_NEEDLESS_COLON.sub(r"\1", sentence), maxsplit=1)
        if rest and not _ABOUT_ME.search(lead):
            yield lead
            return
        if lead:
            yield ",".join([lead, *rest])


def _title_or_foreign(quoted: re.Match[str]) -> str:
    return FOREIGN if _SPOKEN.search(quoted[0]) else quoted[0]
