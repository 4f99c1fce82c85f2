"""What no model may be shown or taught: secrets, and what the user wants forgotten."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from ..language.text import Hints, Outline, any_of, compiled, folded, keywords, sentences
from .secrets import without_secrets

__all__ = ["after_request", "asks_to_forget", "looks_back", "sentences", "showable", "without_fact"]

_HINTS = Hints(
    """forget delet erase wipe remov purge clear_(?:th[ai]|it|my|your|what|every|a[ln]) drop_
    unlearn off_the_rec between_(?:us|you)
    not_(?:to_|be_|for_the_)?(?:rem|sav|sto|rec|mem|kee|ret|log) never_(?:rem|sav|sto|rec|mem)
    don_?t_(?:rem|sav|sto|rec|mem|kee|ret|log|want|need|add|put|write) need_to_(?:rem|sav|sto)
    stop_(?:rem|sto|kee) out_of_your""",
    """忘 删 刪 清[除掉空] 抹[除掉去] 移除 当我 當我 别再?[记存把保] 別再?[記存把保] 勿[记記存保]
    不[要用必许許需准]+再?[记記存把保]""",
)

_ASKING = any_of(r"""
    please pls plz kindly just now and but so also then actually oh ok(?:ay)? wait no sorry hey
    (?:can|could|would|will)_(?:you|u) you_(?:can|should|must|may|need_to|have_to) let's
    i(?:_want|_need|'d_like|_would_like|'m_asking|_asked|_told)_you(?:_to)? i'd_rather_you
    make_sure_(?:to|you) go_ahead_and try_to completely permanently""")
# An order opens its clause. "I forget that", and "don't forget that", are not requests.
_ORDER = r"(?:^|,(?! forget (?:my|all|every))|[;:(—–.-]|"
_ORDER += r"\b(?=please|pls|(?:can|could) you)|\b(?:but|so) )\W{0,3}"
_ORDER += f"(?:{_ASKING},? ){{0,5}}"
_DELETE = any_of("delete erase wipe remove purge clear drop")
_DONT = any_of(r"""
    (?:please_)?(?:don'?t|do_not|never) (?<=you_)(?:not(?:_to)?|didn't) no_need_to
    (?:i_don'?t_want_you|you_don'?t_(?:need|have))_to""")
_MEMORY = r"(?:(?:your|the|my) )?(?:[\w-]+ )?(?:memory|memories)|your (?:records?|notes|history)"
_THIS = any_of(r"""
    (?:(?:all|any)_(?:of_)?)?(?:that|this|it|these|those|the_above|the_following)
    (?:what|everything|anything)_i(?:'ve|_have)?_(?:just_)?(?:said|wrote|told_you|shared|mentioned)
    (?:that_)?i_(?:ever_|just_)?(?:said|wrote|told_you|mentioned)_(?:that|this|it|anything)
    (?:my|the|that)_(?:last|previous)_(?:message|part|bit|sentence) everything anything""")
_THIS += "(?: (?:info|information|fact|detail|part|bit|memory|message|conversation|chat|one)s?)?"
_DONE = (
    rf"(?: (?:(?:from|in|to|out of) (?:{_MEMORY})|about me|please|pls|now|too|though|for me|ok"
    r"|anywhere|for good|completely|entirely|permanently|afterwards?|thanks|right away))*"
    r"(?= ?(?:[^\w\s']|$)| (?:and|but|because|as|since|after|once|when)\b)"
)
_PERSONAL = any_of(r"""
    (?:home_)?address name age birthday (?:phone_)?number location allerg\w+ diagnosis
    (?:personal|health|medical)_\w+ data details info(?:rmation)?""")

_ORDER_ZH = "(?:^|[,;:、 ]|请|請|麻烦|麻煩|帮我|幫我|你|您)"
_ORDER_ZH += "(?:还是|還是|就|也|都|先|彻底|徹底|千万|千萬|赶紧){0,2}"
_DELETE_ZH = "(?:[删刪][除掉了]|清[除掉]|抹[除掉去]|移除)"
_FORGET_ZH = "(?:忘掉|忘[记記]掉?(?![了带帶])|忘了(?=[它吧这這那刚剛我]))"
_DONT_ZH = "(?:[别別]|不要|不用|不必|不需要|不[许許准]|[请請]勿)再?"
_KEEP_ZH = "(?:[记記](?![错錯得恨仇混反性者账帳])[住下录錄着著]?[来來]?|保存|存下[来來]?)"
_THIS_ZH = (
    "(?:它|[这這那](?:件事情?|事儿?|[个個条條些句段][话話事]?(?:信息|内容|內容|记忆|記憶)?)"
    "|我?(?:[刚剛][才刚剛]?|上面|以上|前面)(?:我?[说說讲講])?的?(?:[话話事]|内容|內容|那句话?)?)"
)
_DONE_ZH = r"(?:[了吧啊哦呀哈]|好[吗嗎]|可以[吗嗎])*(?=\W|$)"
_MEMORY_ZH = "(?:[记記][忆憶]|你的[记記][录錄])"

_POINTS_BACK = (
    rf"{_ORDER}(?:(?:forget|unlearn)(?: about)? {_THIS}{_DONE}"
    rf"|(?:delete|erase|wipe) (?!it\b|everything){_THIS}{_DONE}"
    rf"|{_DELETE} {_THIS} from (?:{_MEMORY}))"
    rf"|\b(?:that|it)(?:'s| is| was| stays) (?:strictly |all )?off the record"
    rf"|(?:{_ORDER_ZH}|{_THIS_ZH})(?:把{_THIS_ZH})?[给給都也就]?(?:{_FORGET_ZH}|忘了(?=吧)){_THIS_ZH}?{_DONE_ZH}"
    rf"|(?:{_ORDER_ZH}把?{_THIS_ZH}(?:[请請]你?)?(?:[从從].{{0,3}}{_MEMORY_ZH}[里裡中]?)?(?:{_DELETE_ZH}|忘了(?=吧))"
    rf"|{_ORDER_ZH}(?:[从從].{{0,3}}{_MEMORY_ZH}[里裡中]?)?{_DELETE_ZH}{_THIS_ZH}){_DONE_ZH}"
    "|[当當]我(?:什[么麼][都也])?[没沒][说說]"
)
_POINTS_AROUND = (
    rf"{_ORDER}(?:{_DONT} (?:remember|save|store|record|memori[sz]e|retain|log) {_THIS}{_DONE}"
    rf"|(?:{_DONT} (?:keep|add|put|write)|keep(?= \w+ out of)) {_THIS}"
    rf" (?:in|to|out of) (?:{_MEMORY})"
    r"|(?:(?:strictly|just) )?between (?:us|you and me)(?= ?[,:]))"
    r"|\boff[ -]the[ -]record\b(?! (?:player|shelf|label))|\bnot for the record\b"
    r"|\b(?:this|that) (?:is not to|should not|must not) be (?:remembered|saved|stored|recorded)"
    rf"|(?:{_ORDER_ZH}|{_THIS_ZH}){_DONT_ZH}(?:把{_THIS_ZH})?{_KEEP_ZH}"
    rf"(?:[在到进進].{{0,3}}{_MEMORY_ZH}[里裡中]?)?{_THIS_ZH}?{_DONE_ZH}"
)
_NAMES_IT = (
    rf"{_ORDER}(?:(?:forget|unlearn) (?!to\b|me not)\w"
    rf"|{_DELETE} (?:.{{1,120}} from (?:{_MEMORY})|(?:{_MEMORY})(?: (?:of|about|that)\b|\W*$)"
    r"|(?:the (?:fact|note|part) (?:that|about)|that) (?:I|my)\b"
    r"|(?:what|everything|anything|all)"
    r" (?:you (?:know|have|remember|saved|stored)|I (?:said|told)))"
    rf"|(?:delete|erase) my {_PERSONAL}{_DONE}"
    rf"|(?:{_DONT} (?:remember|memori[sz]e)|stop remembering) (?:that|my|what I|anything)\b"
    rf"|{_DONT} (?:save|store|record|retain|keep) (?:(?:the fact )?that (?:I|my)\b|my {_PERSONAL}))"
    rf"|{_ORDER_ZH}(?:忘掉|(?<=[请請烦煩我])忘[记記]|(?<=[请請]你)忘[记記]|忘[记記了](?=我.{{2,40}}(?:吧|[这這]件?事))"
    rf"|把.{{1,40}}(?:忘[掉了记記]|(?:[这這那][条條]|{_MEMORY_ZH}|信息).{{0,4}}{_DELETE_ZH})"
    rf"|{_DELETE_ZH}(?:[关關][于於]我|.{{0,30}}{_MEMORY_ZH}|我的(?:[住地]址|名字|生日|年[龄齡]|[电電][话話]|.{{0,4}}信息))"
    rf"|{_DONT_ZH}(?:{_KEEP_ZH}(?:[关關][于於])?我|把我.{{1,40}}{_KEEP_ZH}))"
    rf"|[从從].{{0,3}}{_MEMORY_ZH}[里裡中]?{_DELETE_ZH}|[请請]你?忘掉"
)
_SAYS_IT_ALL = r"\b(?:that|old|previous|former|about)\b|[这這那][件条條]|旧|舊|以前|之前"

_OF_FORGETTING = any_of(r"""
    \b(?:forget|delete|remove|erase|memory|remember|said|told|know|fact)\b
    忘[掉记記了] [删刪][除掉] [记記][忆憶住]""")
_OF_ANY_FACT = any_of(r"""
    \b(?:lives?|works?|likes?|loves?|enjoy|prefer|name|called|allergic)\b
    住 工作 喜[欢歡] [过過]敏 叫""")
_EMPTY = any_of(rf"""
    {_ASKING} thanks? thank_you hmm+ um+ oops never_?mind on_second_thoughts? you_know_what
    i_(?:shouldn't|should_not)_have_\w+(?:_you)?(?:_that)? i_changed_my_mind
    (?:it|that)(?:'s|_is|_was)_(?:too_)?(?:private|personal|wrong|a_mistake)""")
_EMPTY = rf"\b{_EMPTY}\b|{_THIS_ZH}|算了|[对對]了|等等|[谢謝]+|抱歉|不好意思"
_EMPTY += r"|[请請你您嗯哦啊吧]|麻[烦煩]|\W"


class _Request(NamedTuple):
    """A request to forget, or not to remember, in the sentence at `place`."""

    place: int
    points: Literal["back", "around", "nowhere"]
    before: str
    after: str


def showable(text: str) -> str:
    """A turn's text, less its secrets, and less requests to forget with what they are about."""
    outline = Outline(text)
    if _HINTS.found(outline):
        parts = sentences(text)
        if hidden := {at for request in _requests(parts) for at in _covered(request, parts)}:
            kept = "".join(part for at, part in enumerate(parts) if at not in hidden)
            return without_secrets(kept).strip()
    return without_secrets(text, outline)


def asks_to_forget(text: str) -> bool:
    """Whether the text asks that something be forgotten, or not be remembered."""
    return _HINTS.found(Outline(text)) and any(_requests(sentences(text)))


def looks_back(text: str) -> bool:
    """Whether the text asks to forget the turn before it, as a lone "please forget that" does."""
    if not _HINTS.found(Outline(text)):
        return False
    parts = sentences(text)
    request = next((each for each in _requests(parts) if each.points != "nowhere"), None)
    if request is None:
        return False
    beside = [*parts[: request.place], request.before]
    if request.points == "around":
        beside += [request.after, *parts[request.place + 1 :]]
    return not compiled(_EMPTY).sub("", folded(" ".join(beside)))


def without_fact(text: str, fact: str) -> str:
    """The text less the sentences that tell this fact, in these words or nearly."""
    return "".join(part for part in sentences(text) if not _tells(part, fact))


def after_request(earlier: list[str], text: str) -> list[str]:
    """The user's earlier turns, oldest first, less what `text` asks to have forgotten."""
    if not earlier or not _HINTS.found(Outline(text)):
        return earlier
    if looks_back(text):
        return [*earlier[:-1], ""]
    parts = sentences(text)
    for request in _requests(parts):
        if request.points == "nowhere":
            asked = parts[request.place]
            less = [without_fact(turn, asked) for turn in earlier]
            unfound = less == earlier and request.place == 0 and _is_vague(asked)
            earlier = [*less[:-1], ""] if unfound else less
    return earlier


def _requests(parts: list[str]) -> Iterator[_Request]:
    for place, part in enumerate(parts):
        outline = Outline(part)
        if not _HINTS.found(outline):
            continue
        sentence = " ".join(outline.text.split())
        if found := compiled(_POINTS_BACK).search(sentence):
            forward = sentence[found.end() :].startswith(":") or "following" in found[0]
            points: Literal["back", "around", "nowhere"] = "around" if forward else "back"
        elif found := compiled(_POINTS_AROUND).search(sentence):
            points = "around"
        elif found := compiled(_NAMES_IT).search(sentence):
            points = "nowhere"
        else:
            continue
        yield _Request(place, points, sentence[: found.start()], sentence[found.end() :])
        if points == "around":
            return


def _covered(request: _Request, parts: list[str]) -> set[int]:
    """The sentences that a request may be about. In doubt they are hidden."""
    if request.points == "around":
        return set(range(len(parts)))
    if request.points == "back":
        return set(range(request.place + 1))
    asked = parts[request.place]
    first = request.place - _is_vague(asked)
    earlier = range(max(0, request.place - 10), request.place + 1)
    return {at for at in earlier if at >= first or _tells(parts[at], asked)}


def _is_vague(request: str) -> bool:
    """Whether it may share no word with what it is about, as "forget my address" does."""
    return not compiled(_SAYS_IT_ALL).search(request)


def _tells(sentence: str, fact: str) -> bool:
    """Whether the sentence has at least half of the words that set the fact apart."""
    fact = compiled(_OF_FORGETTING).sub(" ", fact)
    words = keywords(compiled(_OF_ANY_FACT).sub(" ", fact)) or keywords(fact)
    return 0 < len(words) <= 2 * len(words & keywords(sentence))
