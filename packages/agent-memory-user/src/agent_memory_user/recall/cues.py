"""The wordings, in English and Chinese, that show what kind of message one is."""

import re


def _either(english: str, chinese: str) -> re.Pattern[str]:
    """English in whole words. A space stands for itself, and a line break for `|`."""
    english, chinese = (
        "|".join(map(str.strip, each.strip().splitlines())) for each in (english, chinese)
    )
    return re.compile(rf"\b(?:{english})\b|{chinese}", re.ASCII | re.IGNORECASE)


_WHO = "(?:i|we|you|(?:the )?user|(?:the )?assistant)"
_THEN = (
    "(?: (?:just|last|ever|already|previously|finally|eventually|both|all|not|been|end up)){0,2}"
)
_DID = "(?:did|didn't|have|haven't|had|were|was)"
_HAD = "(?:'ve|'d| have| had)?"
_WHO_ZH = "(?:我们|我們|咱们|咱|我|你|您)"

QUESTION = _either(
    """
    ^(?:wh(?:at|en|ere|ich|o|y)|how|did|do|does|is|are|was|were|have|has|can|could|should)
    (?:tell|remind|show) me|^(?:please )?(?:list|find|recap|summari[sz]e)
    """,
    r"\?|什么|什麼|啥|哪|[吗嗎]|呢$|[谁誰]|多少|多久|怎[么麼样]|是否|来着|告诉我|提醒我|总结|回顾",
)

WHEN = _either(
    "when|how long|(?:what|which) (?:year|month|day|date)",
    "什么时候|何时|多久|哪一?[天年]|几[月号]",
)

PAST = _either("did|was|were|had|happened", "[了过過]|来着|的(?:是|什么|啥|哪)")

LAST_TIME = _either(
    """
    last time|(?:last|previous|earlier) (?:conversation|chat|session|discussion)
    (?:left|leave) off|where were we
    """,
    "上一?[次回]|[聊说讲]到哪|最近一次",
)

EARLIER_TALK = _either(
    f"""
    {_DID} {_WHO}{_THEN} (?:talk|chat|discuss|mention|ask|cover|recommend|suggest|advis)[a-z]*
    {_DID} {_WHO}{_THEN} (?:say|saying|said|tell|telling|told|speak|give|gave|working on)
    {_WHO}{_HAD}{_THEN} (?:talked|chatted|discussed|mentioned|asked|covered|said|told|spoke)
    {_WHO} (?:were|was){_THEN} (?:talking|chatting|discussing|saying|telling|working on)
    you{_HAD}{_THEN} (?:recommended|suggested|advised|proposed|gave|showed|wrote|sent|listed)
    (?:you|u) (?:still )?(?:remember|recall)|remember (?:when|what|how)|remind me (?!to )[a-z]+
    (?:our|last|previous|earlier|past) (?:conversation|chat|discussion)s?|last time(?! [a-z])
    last time {_WHO}|(?:left|leave) off|where were we|catch me up
    """,
    f"""
    {_WHO_ZH}[^,。?!]{{0,8}}?(?:[聊谈談说說提讲講问問]|讨论|討論|商量|告诉[我你]|推荐|建议)(?:过|過|了|到|的)
    {_WHO_ZH}(?:之前|以前|先前|上一?[次回]|刚才)|(?:^|[,。 ])(?:之前|先前|上一?[次回])
    聊(?:了|过|到|的)|说到哪|[还你]记得|记不记得|来着
    """,
)

_DECIDE = "decide|choose|pick|agree|settle|go with|go for|opt|conclude|land on"
_DECIDED = "decided|chose|chosen|picked|agreed|settled|went with|went for|opted|concluded"
PAST_DECISION = _either(
    f"""
    {_DID} {_WHO}{_THEN} (?:{_DECIDE}|{_DECIDED}|choosing|picking|going with)
    {_WHO}{_HAD}{_THEN} (?:{_DECIDED})|(?:was|were|got|been) (?:decided|agreed|chosen)
    (?:our|my|was the|were the) (?:final )?(?:decision|choice|verdict|conclusion)s?
    decisions? (?:did|have|we|i)|did {_WHO} end up
    """,
    """
    (?:我|咱|最后|最终|后来|上次|之前|当时)[^,。?!]{0,10}?(?:决定|決定|敲定|商定|[选選定][了的]|结论)
    (?:最后|最终|后来)[^,。?!]{0,4}?[选選定用]|怎么(?:决?定|选)的
    """,
)

ASSISTANT_SAID = _either(
    f"""
    {_DID} (?:you|(?:the )?assistant)|your (?:[a-z]+ )?(?:advice|answer|idea|tip|plan|list)s?
    (?:you|assistant){_HAD}{_THEN} (?:[a-z]{{2,}}[^e ]ed|said|told|gave|wrote|made|sent)
    your (?:suggestion|recommendation)s?
    """,
    "[你您][^,。?!我]{0,6}?(?:给我)?(?:推荐|建议|[说讲提写列给]|告诉我)(?:过|了|到|的)|[你您]的(?:建议|推荐|回答)",
)

TALKING = _either(
    """
    (?:talk|chat|chatt|discuss|mention|say|tell|ask|speak|remember|recall|remind)(?:s|ed|ing)?
    said|told|spoke|decided?|conversations?|discussions?|last time|earlier|previous(?:ly)?
    (?:left|leave) off|catch me up
    """,
    """
    聊天?|[谈談][到论]?|讨论|討論|商量|[说說讲講](?=[过過了的到])到?|提[到起过]|告诉|记不记得|还?记得
    之前|先前|以前|刚才|上一?[次回]|来着|对话|决定
    """,
)
"""Words that point to a conversation, and were not said in it."""

FILLER = _either(
    """
    happen(?:ed)?|things?|topics?|stuff|anything|something|everything|else|please|last|ago
    recap|summary|summari[sz]e|continue|pick up|let's|covered|cover|working|doing|show|give|list
    recommend(?:ed)?|suggest(?:ed)?|advice|user|assistant|(?:mon|tues|wednes|thurs|fri|satur|sun)day
    """,
    """
    (?:周|星期|礼拜)[一二三四五六日天]|发生|事情?|话题|内容|东西|一?些|一下|总结|回顾|继续|接着|推荐|建议
    [啥咱跟给请做干问说]|[儿里]|們|麼|過
    """,
)
"""With `TALKING`, all the words of a question that names no subject."""

OWN = _either("i|me|my|mine|myself|we|us|our|ours|recommend|suggest", "我|咱|俺|推荐")

OWN_STATE = _either("my|mine|our|ours|am i|are we|(?:do|have) (?:i|we)", "我|咱|俺")

MINE = _either("my|our", "[我咱]们?[的家]")

HOW_TO = _either(
    "how (?:do|can|could|would|should|might) (?:i|we)|how to",
    "[该要能]?(?:怎么|如何)(?!.*的[?？]?$)",
)

YOU = _either("you|your", "[你您]")

ABOUT_ME = _either(
    "(?:wh[a-z]+|how(?: [a-z]+)?) (?:am|was|were|do|did|have) (?:i|we)|about me|know me",
    "我是谁|关于我|(?:了解|认识)我|我[^,。?!]{0,8}?(?:什么|啥|哪)",
)

ANYONE = _either(
    """
    how (?:do|can|could|would|should|might) (?:i|we)|(?:can|could|may) i|(?:why|when) do we
    (?:tell|give|show|help|teach|write|explain to|let|excuse) (?:me|us)|(?-i:US)
    i(?: want|'d like| would like| need) to (?:know|understand|learn)|i wonder|i'm curious
    (?:war|part|phase|type|chapter|elizabeth|charles) i
    """,
    "(?:告诉|帮|给|教|替|为)我(?!们?的)|我(?:想|要)(?:知道|了解|问|请教|学)|我[该要]?(?:怎么|如何)|我国|自我",
)
"""Where "I" or "me" could be anyone: "How do I boil an egg?" is a general question."""

PLEASANTRY = _either(
    """
    h+i+|he+y+|hello+|hiya|howdy|yo|sup|greetings|welcome|bye|goodbye|cya|farewell|cheers
    (?:good ?)?(?:morning|afternoon|evening|night)|day|weekend|later|soon|now|time|long|back
    thanks?|thx|ty|appreciated?|grateful|help(?:s|ed|ful)?|sorry|apologies|pardon|please|worries
    ok(?:ay)?|k+|alright|right|sure|yes|yeah|yep|yup|no|nope|nah|not|never ?mind|problem|maybe
    good|great|nice|cool|fine|well|awesome|amazing|perfect|excellent|wonderful|lovely|brilliant
    best|bad|fair|enough|true|exactly|indeed|interesting|funny|fun|glad|happy|really|super|lots?
    (?:ha|he){2,}h?|lo+l|lmao|wo+w|o+h+|a+h+|h+m+|u+[hm]+|oops|yay|omg|huh|whoa
    got|gotcha|see|understand|understood|noted|agreed?|sounds?|makes sense|works?(?= for me|ed)
    go(?:ing)?|gotta|take care|meet|hear|hope|think|guess|know|mean|love (?:it|you|that)|anyway
    nothing|ahead|obliged|catch you|a (?:second|sec|moment|minute|million|bunch|ton)
    (?:that was|so) (?:quick|fast|easy|useful)|(?:try|do) (?:that|it)|sweet|dreams(?=\\W*$)|wait
    (?:nice|lovely|beautiful) weather|merry christmas|congrat[a-z]+|luck|kind of you
    (?:carry|hang|hold) on
    fantastic|neat|clear|correct|absolutely|definitely|totally|course(?<=of course)|pleasure|brb
    (?:a )?joke|bored|friend|buddy|mate|one|will do|sleep well|new(?=\\?|$)|need(?:ed)?(?=\\W*$)
    """,
    """
    [你您]好|大家好|哈[喽啰罗]|早上|早安|上午|中午|下午|晚上|晚安|再见|拜拜|回头见|下次|改天|好久不见
    谢谢|多谢|感谢|辛苦|麻烦|客气|抱歉|对不起|不好意思|没关系|没事|没问题|没错|没有|不用|不错|算了|打扰
    明白|知道|了解|收到|可以|原来如此|这样|有道理|有意思|厉害|太|真|非常|挺|很|帮助|帮忙|帮了?大忙|怎么样
    高兴|认识|开心|愉快|周末|祝|加油|笑话|无聊|回来|稍等|等一?下|一会儿?|先|还
    (?:新年|节日)?快乐|天气(?=[真不很好])|聪明|哇塞|笑死|解答|回答|别的|其他|问题|走了|睡觉?了|吃了[吗没]
    讲个|再聊|收下|试试|确实|当然|同意|就这样|完美|给力|好梦|保重|休息吧|有用|清楚|恭喜|[嘞啰呗耶噻喽滴没]
    [嗨嘿哈呵嘻嗯哦噢喔哇额呃哎唉啦呀嘛咯哟喂好行对棒赞懂早见不]
    """,
)

NO_SUBJECT = re.compile(
    "|".join(cue.pattern for cue in (TALKING, PLEASANTRY, FILLER)), FILLER.flags
)
"""All the words of small talk. As one pattern, so that none cuts another's word in two."""
