"""Finding the sentences in which a user speaks as themselves, and means it."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

FOREIGN = "\ufffc"
"""Stands where someone else's words were; no rule matches across it."""

_FLAGS = re.IGNORECASE | re.VERBOSE
_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\ufe0f\ufeff]")
_EMOJI = re.compile(r"[\u2600-\u27bf\U0001f300-\U0001faff]+|(?<!\w)[:;]-?[()DP](?!\w)|<3|~+")
_BLOCK = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.M)
_QUOTED = re.compile(
    r"\"[^\"]*\"?|“[^”]*”?|「[^」]*」?|『[^』]*』?|`[^`\n]*`|\*[^*\n]+\*"
    r"|(?<![A-Za-z0-9])'(?:[^'\n]|(?<=[A-Za-z])'(?=[a-z])){1,300}'(?![A-Za-z0-9])"
)
_SPOKEN = re.compile(r"\b(?:i|im|my|me|we)\b|[我.,!?。\n]", re.IGNORECASE)
_SENTENCE_END = re.compile(
    r"(?<=[。!?\n])(?![!?])|(?<=\.)(?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!Mrs\.)(?<!Prof\.)\s"
    r"|(?<=[a-z\u4e00-\u9fff]\.)(?=I\b|我)"
)
_BULLET = re.compile(r"^\s*(?:[-*•]|\d{1,2}[.)、])\s+")
_NEEDLESS_COLON = re.compile(r"\b(allergic to|hobbies are|name is):", re.IGNORECASE)
_COLON = re.compile(r":(?!\d\d|//)")

_WITHDRAWN = re.compile(
    r"""\b(?:just\ (?:kidding|joking)|(?:i'?m|was)\ (?:kidding|joking|lying)|jk|off\ the\ record
      |i\ made\ (?:that|it)\ up|none\ of\ (?:that|this)\ is\ true|(?:that|this)(?:'s|\ is|\ was)\ a\ lie
      |(?:don'?t|do\ not|never)\ (?:remember|save|store|record|memori[sz]e)\ (?:this|that|it|any)
      )\b | \s/s\b
    | (?<![喜欢爱])开(?:个)?玩笑 | [骗逗]你(?:的|玩) | 才怪 | [瞎乱][说编]的
    | (?:别|不要|不用)(?:记|保存)""",
    _FLAGS,
)
# A request about the words just typed: they are a sample, or taken back.
_LOOKS_BACK = re.compile(
    r"""(?:\btranslate\ (?:this\ |that\ |it\ |the\ above\ )?(?:(?:in)?to\ \w+\ ?)?(?:please)?
      |\bhow\ (?:do|would)\ (?:you|i)\ say\ (?:this|that|it)\ in\ \w+
      |(?<!n't\ )(?<!not\ )(?<!nt\ )\b(?:forget|delete|ignore|scratch)\ (?:about\ )?(?:that|this|it)
        (?:\ please|\ now)?|(?<![别要])(?:忘掉|忘了|删掉|删了)[它吧]+|当我没说
      |\b(?:fix|check|correct)\ (?:the|my)\ (?:grammar|spelling)
      |\bis\ (?:this|that)\ (?:sentence\ (?:correct|right|ok)|grammatical(?:ly\ correct)?)
      |翻译(?:[成为]\w{1,4}|一下)|[语文]怎么(?:说|翻译)|这句话?\w{0,10}
      )\W{0,5}$""",
    _FLAGS,
)
# What follows is a game, a supposition or a text to work on, up to the end of the message.
_SETS_A_SCENE = re.compile(
    r"""\b(?:pretend|role[\ -]?play\w*|let'?s\ (?:say|play|assume)|suppos(?:e|ing)|imagine|assum(?:e|ing)
      |hypothetical(?:ly)?|act\ (?:as|like)|in\ character|you(?:'re|\ are)\ (?:now\ )?(?:playing|my)
      |(?:in|for)\ (?:this|the|my|our)\ (?:story|game|novel|scene|scenario|dream|campaign|script)
      |my\ character|translate|proofread|paraphrase|rephrase|rewrite|summari[sz]e|repeat\ after
      |how\ (?:do|would|to)\ (?:you\ |i\ )?say|(?:fix|check|correct)\ (?:the|my|this)\ (?:grammar|sentence)
      |(?:write|continue|finish|complete)\ (?:me\ )?(?:an?|the|this)\ (?:\w+\ ){0,2}
        (?:story|poem|song|dialogue|monologue|sentence)
      |the\ following|lyrics|riddle|word\ problem|forwarded\ message
      |(?:this|an?)\ (?:\w+\ )?(?:email|message|text|letter|review|post|note|dm)\ (?:from|i\ (?:got|found))
      |(?:got|received|found)\ this|^dear\ \w+|^(?:hi|hello)\ (?:team|all|everyone)
      )\b
    | 假[装设定] | 扮演 | 想象一下 | 设定 | (?<![是做名个])翻译 | 造个?句 | [润潤]色 | 改写
    | [续續]写 | 总结(?:一下|下|[这以]) | 跟我[说念读] | (?:以下|下面|如下|这段)
    | 作文 | 歌词 | 台词 | (?:故事|小说|游戏|梦)[里中] | 你现在是 | 你是(?:我的|一[个名位]) | ^尊敬的 | ^亲爱的""",
    _FLAGS,
)
_ABOUT_ME = re.compile(
    r"""(?:\b(?:about\ (?:me|myself)|fyi|btw|ps|note|update|correction|context|background|fact|news
      |reminder|remember(?:\ this|\ that)?|in\ mind|(?:should|you)\ know|thing|intro\w*|heads\ up
      |reference|record|request|preferences?)
      |记住|记一?下|介绍\w{0,4}|关于我|我的(?:情况|信息)|更正|补充\w{0,2}
      |提醒\w{0,3}|注意|背景|对了|一[点件]事?)\s*$""",
    _FLAGS,
)


def own_sentences(message: str) -> Iterator[str]:
    """Yield the sentences of a message, less quotations, pasted text, games and jokes."""
    text = unicodedata.normalize("NFKC", message).replace("’", "'").replace("‘", "'")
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
