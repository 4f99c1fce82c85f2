"""How Chinese asks, and what it says only to be polite."""

from ..talk import TalkWords
from ..text import any_of

_QUESTION = r"[吗嗎呢]\W*$ 什[么麼] 啥 哪 [谁誰] 多少 多久 (?<![不没沒])怎[么麼样樣] 来着"
_SMALL_TALK = """
    [你您]好 大家好 哈[喽啰罗] 早上 早安 中午 下午 晚上 晚安 再[见見] 拜拜
    (?:回头|明天|下次)再?[见聊] 好久不见 最近怎么样
    [谢謝]+ 多[谢謝] 感[谢謝] 辛苦 麻烦 客气 抱歉 对不起 不好意思 没关系 没事
    没问题 没错 不用 不错 算了 明白 知道 了解 收到 可以 原来如此 这样 有道理 有意思 厉害 非常
    帮助 帮了?大?忙 稍等 等一下 确实 当然 完美 有用 清楚 不客气 你是谁 回来了 走了 吃了[吗没]
    [嗨嘿哈呵嘻嗯哦噢喔哇额呃哎唉啦呀嘛咯哟喂嘞好行棒赞懂早太真挺先]
"""

TALK = TalkWords(
    question=any_of(_QUESTION),
    small_talk=any_of(_SMALL_TALK),
    oneself="[我咱俺]",
    stand="喜[欢歡]|[讨討][厌厭]|[爱愛]|[从從][来來]?不|[总總]是|[过過]敏|[习習][惯慣]|不能|一般",
    subjects={"home": "搬 房子 新家", "work": "入职 辞职 离职 跳槽 退休", "diet": "肉 荤"},
)
