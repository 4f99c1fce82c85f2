"""Slips that the user puts right: "sorry, typo, 41 not 14"."""

from __future__ import annotations

import re
from difflib import get_close_matches

from ..language.english.words import CHATTER, FUNCTION_WORD
from ..language.grammar import FOREIGN, LONGEST_CLAUSE
from ..language.lessons import Correction
from ..language.text import any_of, compiled, keywords, whole

_ADMITS = any_of(r"""
    (?:(?:that|it)(?:'s|_was)_)?(?:a_)?typo correction i_(?:mistyped|misspoke|meant?(?:_to_\w+)?)
    my_(?:bad|mistake) make_that (?:(?:that|it)_)?should_(?:be|have_been)
    我?(?:刚才?)?[打写说记输搞弄]错了?字?了? 口误 笔误 手滑了? 更正(?:一下)? 我的意思是 应该是""")
_HESITATES = any_of(r"""
    sorry o+ps whoops wait no oh ah actually argh ugh hmm (?:it|that)(?:'s|_is|_was) its
    抱歉 不好意思 对不起 不对 哦 啊 等等 其实""")
_OPENING = rf"(?:(?:(?P<admits>{_ADMITS})|{_HESITATES})(?![a-z])[\s,.:;!。—–-]*)*"
_VALUE = r"(?:[^\W_]|(?<=\d)[:./](?=\d)|['-](?=\w)){1,30}?"
_WORDS = rf"{_VALUE}(?: {_VALUE}){{0,2}}?"
_ABOUT = r"(?:(?P<about>[^,]{2,60}?)(?: (?:is|are|was)|'s) )?(?:(?:on|at|in|number) )?"
_ABOUT_ZH = "(?P<about>[^,是]{2,20}?)?"
_FORMS = [
    rf"{_ABOUT}(?P<right>{_WORDS}),? (?:and )?(?:not|instead of) (?P<wrong>{_WORDS})",
    rf"(?:(?P<about>[^,]{{2,60}}?) is ?)?(?:not|n't) (?P<wrong>{_WORDS})(?:,? but|[,;]) "
    rf"(?:it(?:'s| is) )?(?P<right>{_WORDS})",
    rf"(?P<wrong>{_WORDS}) should (?:be|have been) (?P<right>{_WORDS})",
    rf"{_ABOUT_ZH}不是 ?(?P<wrong>{_VALUE})[, ]*(?:而|应该)?是 ?(?P<right>{_VALUE})",
    rf"(?:{_ABOUT_ZH}是)? ?(?P<right>{_VALUE})[, ]*而?不是 ?(?P<wrong>{_VALUE})",
]
_ALONE = rf"是?(?P<right>{_WORDS})"
_CLOSING = r"(?:[, ]+(?:sorry|typo|my bad|lol)|[哦啊哈])*[\s,.!。]*"
_NO_VALUE = rf"\b(?:{FUNCTION_WORD}|{CHATTER}|yet|bad|sure)\b|[我你这那]"
_STARRED = re.compile(r"\*(\w[\w:.-]{0,30})|(\w[\w:.-]{0,30})\*")
_NUMBER = re.compile(r"\d+(?:[:./-]\d+)*")
_NAME = re.compile(r"(?<= )[A-Z]\w+(?: [A-Z]\w+)*")


def correction_in(text: str) -> Correction | None:
    """The correction that the text consists of."""
    if len(text) > LONGEST_CLAUSE or FOREIGN in text:
        return None
    if starred := _STARRED.fullmatch(text):
        return Correction(starred[1] or starred[2], admitted=True)
    opening = compiled(_OPENING).match(text)
    assert opening is not None
    for form in [*_FORMS, _ALONE] if opening["admits"] else _FORMS:
        if found := compiled(form + _CLOSING).fullmatch(text, opening.end()):
            parts = {name: value or "" for name, value in found.groupdict().items()}
            if not compiled(_NO_VALUE).search(f"{parts['right']} {parts.get('wrong', '')}"):
                right, wrong, about = (parts.get(x, "") for x in ("right", "wrong", "about"))
                return Correction(right, wrong, about, admitted=bool(opening[0]))
    return None


def corrected(content: str, correction: Correction) -> str | None:
    """A memory's text with the slip put right, or `None` if the slip is not in it."""
    if not keywords(correction.about) <= keywords(content):
        return None
    right = correction.right
    wrong = correction.wrong or _meant_for(content, right)
    if not wrong or whole(right).search(content):
        return None
    mended, count = whole(wrong).subn(lambda _: right, content)
    return mended if count == 1 else None


def _meant_for(content: str, right: str) -> str | None:
    """The one word that `right` can stand for: a number for a number, a name for a name."""
    if close := get_close_matches(right, re.findall(r"\w+", content), n=1, cutoff=0.7):
        return str(close[0])
    if digits := _NUMBER.fullmatch(right.rstrip("号岁楼层点")):
        alike = re.findall(_NUMBER.pattern + re.escape(right[digits.end() :]), content)
    else:
        alike = _NAME.findall(content) if right.istitle() else []
    return alike[0] if len(alike) == 1 else None
