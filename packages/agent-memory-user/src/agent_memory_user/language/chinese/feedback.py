"""How people say in Chinese what answers they want."""

from ..grammar import FeedbackWords, Quality
from ..text import any_of

_LANGUAGES = {
    "zh-TW": "繁体(?:中文|字)?",
    "zh-CN": "(?:简体)?中文|汉语|普通话",
    "en": "英[文语]",
    "es": "西班牙语",
    "fr": "法[文语]",
    "de": "德[文语]",
    "it": "意大利语",
    "pt": "葡萄牙语",
    "nl": "荷兰语",
    "ru": "俄[文语]",
    "ja": "日[文语]",
    "ko": "韩[文语]",
    "ar": "阿拉伯语",
    "hi": "印地语",
}
_SPEAKING = "回答|回复|交流|对话|聊天|[说讲用]"
_STYLE, _FORMATS = "response_style", "preferred_formats"
_LASTING = any_of("一直 以后 今后 往后 从现在[起开]?始? 每次 一律 总是 始终 默认 尽量 喜欢 都")

FEEDBACK = FeedbackWords(
    qualities=[
        *(Quality(words, "language", tag, needs=_SPEAKING) for tag, words in _LANGUAGES.items()),
        Quality("简[洁短练要明]|精[简炼]|短", _STYLE, "concise", "detailed"),
        Quality("详[细尽]|具体|细节|长", _STYLE, "detailed", "concise"),
        Quality("[啰罗]嗦|废话", _STYLE, None, "concise"),
        Quality("随意|口语化?|轻松", _STYLE, "casual", "professional"),
        Quality("正式", _STYLE, "professional", "casual"),
        Quality("通俗(?:易懂)?|简单|大白话", _STYLE, "simple"),
        Quality("复杂|专业", _STYLE, None, "simple"),
        Quality("分点|列表|要点", _FORMATS, ["bullet_points"]),
        Quality("表格", _FORMATS, ["table"]),
        Quality("纯文本", _FORMATS, ["plain_text"]),
        Quality("markdown", _FORMATS, ["markdown"], ["plain_text"]),
        Quality("表情(?:符号|包)?|emoji", "emoji"),
        Quality("术语", "jargon"),
        Quality("例子|举例", "example"),
    ],
    around=any_of(f"""
        {_LASTING} 回答 回复 答案 解释 交流 对话 聊天 说话 输出 形式 格式 方式 语气 内容 可以 麻烦
        谢谢 过于 不够 这么 那么 刚才 希望 需要 保持 使用 展示 问题
        [请你您我的用说讲写得给跟和要不别再更太有点一些了吧能吗就好行少多加]"""),
    lasting=_LASTING,
    refusal="太|过于|有点|好(?=[长啰])|不[要用必喜需]|别|少|讨厌|这么|那么",
    complaint="太(?:长|短|[啰罗]嗦)",
    limit=r"(?:不要?超过|控制在|少于|最多) ?(?P<characters>\d{2,5}) ?个?字(?:以内|之内|内)?",
    no_request="不算?太?[长短]|正好|刚好|时间太长|^(?:简单|正式|轻松|随意|表格|列表|长|短)$"
    "|^我(?!.*(?:回答|回复|答案|解释|你|交流|表格|详细|简洁))",
)
