"""How a user wants to be answered: standing requests, and feedback on a reply."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..language.grammar import FOREIGN, LONGEST_CLAUSE
from ..language.lessons import IMPORTANCE, Learned, Lesson, Retraction
from ..language.text import any_of, compiled


@dataclass(frozen=True)
class _Wish:
    setting: str
    value: object


_LANGUAGES = {
    "zh-TW": "traditional chinese|繁体(?:中文|字)?",
    "zh-CN": "(?:simplified )?chinese|mandarin|(?:简体)?中文|汉语|普通话",
    "en": "english|英[文语]",
    "es": "spanish|西班牙语",
    "fr": "french|法[文语]",
    "de": "german|德[文语]",
    "it": "italian|意大利语",
    "pt": "portuguese|葡萄牙语",
    "nl": "dutch|荷兰语",
    "ru": "russian|俄[文语]",
    "ja": "japanese|日[文语]",
    "ko": "korean|韩[文语]",
    "ar": "arabic|阿拉伯语",
    "hi": "hindi|印地语",
}
_CONCISE, _DETAILED, _CASUAL, _FORMAL, _SIMPLE = (
    _Wish("response_style", style)
    for style in ("concise", "detailed", "casual", "professional", "simple")
)
_BULLETS, _TABLE, _PLAIN, _MARKDOWN = (
    _Wish("preferred_formats", [name])
    for name in ("bullet_points", "table", "plain_text", "markdown")
)
_WITHOUT_A_SETTING = any_of("""
    emojis? 表情(?:符号|包)? jargon 术语 (?:metric|imperial)(?:_units)? celsius fahrenheit 公制
    (?:code_)?examples 例子 举例 sources disclaimers em[_-]dashes step[_-]by[_-]step 结论""")
# What may be asked for, and what is meant when it is refused instead ("don't be so brief").
_QUALITIES: list[tuple[str, _Wish | None, _Wish | None]] = [
    *((names, _Wish("language", tag), None) for tag, names in _LANGUAGES.items()),
    ("short(?:er)?|brief(?:er|ly)?|concise(?:ly)?|succinct|terse", _CONCISE, _DETAILED),
    ("to the point|简[洁短练要明]|精[简炼]|短", _CONCISE, _DETAILED),
    ("long(?:er|-winded)?|lengthy|detail(?:s|ed)?|thorough|in[ -]depth", _DETAILED, _CONCISE),
    ("详[细尽]|具体|细节|长", _DETAILED, _CONCISE),
    (r"wordy|verbose|rambl\w+|fluff|[啰罗]嗦|废话|冗长", None, _CONCISE),
    ("vague|shallow|简略|笼统", None, _DETAILED),
    ("casual(?:ly)?|informal(?:ly)?|随意|口语化?|轻松", _CASUAL, _FORMAL),
    ("formal(?:ly)?|professional(?:ly)?|正式", _FORMAL, _CASUAL),
    ("simple(?:r)?|simply|通俗(?:易懂)?|简单|大白话", _SIMPLE, None),
    ("technical|complicated|复杂|专业", None, _SIMPLE),
    ("bullet(?:s| points?|ed lists?)|分点|列表|要点", _BULLETS, None),
    ("tables|table format|表格", _TABLE, None),
    ("plain text|纯文本", _PLAIN, None),
    ("markdown", _MARKDOWN, _PLAIN),
    (_WITHOUT_A_SETTING, None, None),
]
_QUALITY = compiled(
    "(?<![a-z])(?:" + "|".join(f"({names})" for names, _, _ in _QUALITIES) + ")(?![a-z])"
)
_ANSWERS = r"\b(?:answers|responses|replies|explanations)\b"
_STANDING = compiled(
    rf"\b(?:always|never|from now on|going forward|in (?:the )?future|by default|stop|prefer)\b"
    f"|{_ANSWERS}|一直|以后|今后|往后|从现在|每次|一律|总是|始终|默认|尽量|都|喜欢|希望|偏好|习惯"
)
# "I speak French" and "I like Italian" use the same few words as a request does.
_ABOUT_THE_SPEAKER = compiled(
    rf"^(?!.*(?:{_ANSWERS}|\b(?:you|answer|reply|respond|bullet|detail|emoji|markdown|plain"
    r"|units))).*\b(?:i|i'm|my)\b|^我(?!.*(?:回答|回复|答案|解释|你|交流|表格|详细|简洁))"
)
_IN_LANGUAGE = compiled(
    r"answer|reply|respond|speak|talk|\buse\b|only|回答|回复|交流|对话|聊天|[说讲用]"
)
_REFUSAL = compiled(
    r"\b(?:too|so(?= \w+$)|less|fewer|no|not|don'?t|never|stop|without|avoid|hate|dislike|skip)\b"
    "|太|过于|有点|好(?=[长啰])|不[要用必喜需]|别|少|讨厌|这么|那么"
)
_COMPLAINT = compiled(r"\btoo (?:long|wordy|verbose|short|brief)|太(?:长|短|[啰罗]嗦)")
_LACK = compiled(r"\bnot \w+ enough|\bnot enough|\blacks?\b|不够|缺少|太少")
_NO_REQUEST = compiled(
    r"(?:\bnot|n't) (?:too|that|very) |just right|perfect|\bt(?:ook|akes?|aking) \w+ long"
    "|不算?太?[长短]|正好|刚好|时间太长"
)
# A request about answers is made of these words and a quality alone. One more word, and it is
# about something else: "this function is too long", "answer in French what a noun is".
_AROUND = compiled(
    r"\b"
    + any_of("""
        i'd i'm i me my you're you u your it's it its that's that this the a an and to in with
        of for is was are were be being been can could would will do please pls thanks thank ok
        okay just only also really much way far bit little lot very so too more less fewer no
        not don'?t never always stop without avoid skip enough from now on going forward future
        by default next time like love prefer want need hate dislike keep make give use using
        include add go into get answers? responses? repl(?:y|ies) respond explanations? explain
        speak talk write things format tone style language when possible all possible rather
        sweet again hmm ugh remember lacks? kind""")
    + r"\b|"
    + any_of("""
        从现在[起开]始? 一直 重点 以后 今后 往后 下次 每次 一律 总是 始终 默认 尽量 喜欢 希望
        偏好 习惯 讨厌 回答 回复 答案 解释 交流 对话 聊天 说话 输出 展示 形式 格式 方式 风格
        语气 内容 问题 可以 麻烦 谢谢 过于 不够 缺少 这么 那么 刚才 这个 记住 需要 直接 保持
        使用 比较 时候
        [请你您我的都用说讲写得给跟和要不别再更太有点一些了吧啊呀能吗就好行少多加带先发想时很地来]""")
    + r"|[\W_]",
)
_LIMIT = compiled(
    r"(?:under|below|within|at most|no more than|less than|max(?:imum)?) (\d{2,5}) "
    r"(words|characters)"
    r"|(?:不要?超过|控制在|少于|最多) ?(\d{2,5}) ?个?(字)(?:以内|之内|内)?"
)
_CLAUSE_END = compiled(r"[,;]| but |但是?")
_CHARACTERS_PER_WORD = 6


def read_requests(sentences: list[str], learned: Learned, *, feedback: bool = False) -> None:
    """Add what the sentences ask of future answers.

    "Be brief" next to a question is about that question. It lasts only if it says so, or if it is
    all that the user wrote. A complaint that opens a message is about the last answer.
    """
    clauses = list(_clauses(sentences))
    alone = feedback or all(_is_about_answers(clause) for clause, _ in clauses)
    for place, (clause, standing) in enumerate(clauses):
        complains = place == 0 and _COMPLAINT.search(clause)
        if not (standing or alone or complains) or _NO_REQUEST.search(clause):
            continue
        if feedback or _is_about_answers(clause):
            _read_request(clause, learned, standing=standing)


def _clauses(sentences: list[str]) -> Iterator[tuple[str, bool]]:
    for sentence in sentences:
        standing = False
        for part in _CLAUSE_END.split(sentence):
            clause = part.strip(" .!?。")
            lasting = bool(_STANDING.search(clause))
            yield clause, standing or lasting
            standing = standing or (lasting and _is_about_answers(clause))


def _is_about_answers(clause: str) -> bool:
    if len(clause) > LONGEST_CLAUSE or FOREIGN in clause:
        return False
    rest = _AROUND.sub("", _QUALITY.sub(" ", _LIMIT.sub(" ", clause)))
    return not rest and not _ABOUT_THE_SPEAKER.search(clause)


def _read_request(clause: str, learned: Learned, *, standing: bool) -> None:
    topics: list[str] = []
    if limit := _LIMIT.search(clause):
        scale = _CHARACTERS_PER_WORD if limit[2] == "words" else 1
        learned.preferences["max_response_length"] = int(limit[1] or limit[3]) * scale
        topics.append("max_response_length")
    for quality in _QUALITY.finditer(clause):
        _, wanted, refused = _QUALITIES[(quality.lastindex or 1) - 1]
        refusal = _REFUSAL.search(clause, 0, quality.start()) and not _LACK.search(clause)
        if wish := refused if refusal else wanted:
            if wish.setting == "language" and not (standing or _IN_LANGUAGE.search(clause)):
                continue
            learned.preferences.setdefault(wish.setting, wish.value)
        topics.append(wish.setting if wish else quality[0].casefold().removesuffix("s"))
    if topics and standing:
        content = clause[0].upper() + clause[1:]
        key = f"answers:{topics[0]}"
        if all(lesson.key != key for lesson in learned.lessons):
            learned.add(Lesson(content, "preference", IMPORTANCE["preference"], key))
    elif topics and topics[0] in learned.preferences:
        learned.retract(Retraction(f"answers:{topics[0]}"))
