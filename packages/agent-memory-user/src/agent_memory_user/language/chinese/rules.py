"""The ways in which people state a fact or a taste of their own in Chinese."""

from functools import partial

from ..grammar import Rule
from ..lessons import PURSUITS
from ..text import any_of
from .words import (
    BUSINESS,
    CONDITION,
    JOB,
    LANGUAGE,
    NOT_A_NAME,
    NOT_A_PLACE,
    NOT_A_THING,
    NOT_AN_ALLERGEN,
    NUMBER,
    PARTNER,
    PASTIME,
    PET,
    REGION,
    RELATIVE,
    SURNAME,
    TRADE,
)

SPAN = rf"(?:已经|快|有)?(?:{NUMBER}|半|好几|很多|多)个?多?(?:年|月)[多半]?"
ASIDES = [rf"(?:了?{SPAN})?[了的呢]?$", "(?!)"]

# A past time may date a change (去年搬家), but 去年住在北京 is no longer so.
RECENTLY = (
    "(?:去年|前年|上个?[月周]|这个月|昨天|今天|前[几两]天)"
    "(?=[刚就已才]?[入搬辞离退结从换跳被生养领确查订移开戒])"
)
ADVERB = (
    any_of(f"""
    现在 目前 如今 最近 平时 平常 一直 一向 从小就? 从来 向来 已经? 也 还是? 都 就 又 其实
    真的?是? 确实 个人 自己 本身 比较 特别 非常 超级? 很 挺 蛮 好 太 最 更 巨 贼 十分 相当 尤其
    有点儿? 一点儿?[也都] 完全 根本 实在 基本上? 一般 通常 经常 主要 刚刚? 终于 后来 越来越
    天生 周末 业余 空闲时间? 暂时 今年 下班后 并(?=不)
    {RECENTLY}""")
    + "{0,4}"
)
I = f"我{ADVERB}"  # noqa: E741
WE = f"我(?:们(?:一家|全家)?|家里?|[和跟](?:家人|父母|{PARTNER}))?{ADVERB}"
X = " ?(?P<x>.+?) ?"
ONE = "(?:一?[名个位])?"
NAME = r" ?(?P<x>[\u4e00-\u9fff·]{1,10}?|[a-z]+(?: [a-z]+)?) ?"
PLACE = " ?(?P<x>.{2,20}?)(?:这边|这里|那边)?"
ROLE = rf"(?P<x>[^我你他她不没]{{0,12}}?{JOB})"
NOT_A_ROLE = (
    "^(?:说|想|要|来|在|问|找|给|帮|被|跟|和|因为|觉得|看|用|当|让|指|把|对)|假|未来|好的?老师|^师$"
)
NOT_AN_EMPLOYER = (
    f"[这那你他她我哪做写]|^.$|^{REGION}$"
    "|^(?:家里|外面|路上|努力|认真|找|想|忙|为|准备|等|考虑|自?学(?!校)|加班|电脑)"
)

named = partial(Rule, key="name", says="我叫{x}", tags=("名字",), unless=NOT_A_NAME)
home = partial(Rule, key="home", says="我住在{x}", tags=("住址",), unless=NOT_A_PLACE)
role = partial(Rule, key="work:role", tags=("工作", "职业"), unless=NOT_A_ROLE)
employer = partial(
    Rule, key="work:employer", says="我在{x}工作", tags=("工作", "公司"), unless=NOT_AN_EMPLOYER
)
family = partial(Rule, tags=("家人",))
diet = partial(Rule, tags=("diet", "饮食"))
allergy = partial(Rule, key="allergy:{x}", tags=("allergy",), many=True, unless=NOT_AN_ALLERGEN)
taste = partial(Rule, key="like:{x}", category="preference", many=True, unless=NOT_A_THING)

IDENTITY = [
    named(rf"(?:我的?(?:名字|姓名|全名)(?:是|叫做?)|{I}(?:名?叫做?|改名叫)){NAME}"),
    named(
        rf"(?:你|大家|朋友们?)?(?:以后)?(?:都|可以|就|请|直接){{0,2}}(?:叫|喊|称呼)我{NAME}"
        rf"(?:就[行好]|就可以|即可|吧)"
    ),
    named(rf"(?:你?以后(?:请|就)?|你?可以|请|(?:大家|朋友们?)都)(?:叫|喊|称呼)我{NAME}"),
    named(
        rf"(?:我是|叫我)(?P<x>[小老阿]{SURNAME}|{SURNAME}[\u4e00-\u9fff]{{1,2}}?|小[明红华丽芳强]"
        rf"| ?(?-i:[A-Z][a-z]+))",
        unless=rf"{NOT_A_NAME}|{REGION}|^何[苦必等]|[呢者党族]$",
    ),
    Rule("我属[鼠牛虎兔龙蛇马羊猴鸡狗猪]", "zodiac"),
    Rule(r"我姓[\u4e00-\u9fff]{1,2}", "surname", tags=("名字",)),
    Rule(
        rf"{I}(?:满)? ?{NUMBER} ?周?岁|我(?:今年|都|快|已经) ?"
        rf"(?:[1-7]\d|[二三四五六]十[一二三四五六七八九]?)",
        "age",
        tags=("年龄",),
    ),
    Rule(
        r"我的?生日(?:是|在)?(?:农历|阳历)?.{0,6}[\d一二三四五六七八九十正腊] ?月.{0,5}", "birthday"
    ),
    Rule(
        r"我(?:是|出?生于)? ?\d{2,4} ?年(?:出?生)?|我是[05-9][05]后", "birth-year", tags=("年龄",)
    ),
    Rule(rf"{I}是{ONE}左撇子", "handedness"),
    Rule(rf"{I}是{ONE}独生[子女]", tags=("家人",)),
    Rule(rf"{I}(?:是{ONE}(?:穆斯林|回族|基督徒|佛教徒)|信(?:佛|基督)教?)", "religion"),
    Rule(r"我的?时区是.{2,30}", "timezone"),
]

HOME = [
    Rule(
        rf"{I}从(?P<old>.{{2,20}}?)(?:换|转|调)(?:到|去|成)了?{PLACE}",
        says="",
        either=("我在{}工作", "我住在{}", "我平时用{}"),
    ),
    Rule(
        rf"{I}(?:不再?住在?|搬离了?|不在(?=.+(?:住|工作|上班|干)$)){X}(?:住|工作|上班|干)?",
        says="",
        ends=("home={x}", "work:employer={x}"),
        unless=NOT_A_PLACE,
    ),
    home(
        rf"{WE}(?:从.{{2,10}}?)?(?:搬家?(?:到|去|来|回)|移居到?|移民到)了?{PLACE}"
        rf"(?:住|生活|定居|来|去)?"
    ),
    home(
        rf"{WE}(?:居?住在|定居在?|生活在|常住|现居|坐标|家住在?|住(?!院|过|了|得|不|宿|手|口|校"
        rf"|房|嘴)){PLACE}"
    ),
    home(rf"{WE}在{PLACE}(?:居?住|生活|定居|安家)"),
    home(rf"我的?家{ADVERB}在{PLACE}"),
    home(
        rf"{I}(?:常年|长期)?在(?P<x>{REGION})(?:工作|上班|打工|读书|上学|上大学)",
        key="work:place",
        says="{clause}",
    ),
    Rule(r"我的?(?:住址|家庭住址|收货地址|地址)是.{5,60}", "home:address", tags=("住址",)),
    Rule(
        rf"我(?:来自|的?(?:老家|家乡|籍贯)(?:是在|是|在)?|出生在|是在?(?=.+长大)|从小在){PLACE}"
        rf"(?:长大)?",
        "origin",
        tags=("家乡",),
        unless=NOT_A_PLACE,
    ),
    Rule(rf"{I}是?{ONE}(?:地道的|土生土长的)?{REGION}.{{0,3}}人", "origin", tags=("家乡",)),
]

WORK = [
    Rule(rf"{I}(?:辞职|离职|被裁员?|失业|辞掉了?工作)", says="", ends=("work:employer",)),
    Rule(rf"{I}从{X}(?:辞职|离职)", says="", ends=("work:employer={x}",)),
    Rule(rf"{I}(?:离开|辞[掉去])了?{X}(?:的工作)?", says="", ends=("work:employer={x}",)),
    Rule(rf"{I}不再?(?:是|做|当){ONE}{ROLE}", says="", ends=("work:role={x}",), needs="了$|不再"),
    role(rf"{I}退休", ends=("work:employer",)),
    employer(
        rf"{I}(?:在|是){PLACE}(?:做|当|担任|任|干){ONE}(?P<job>.{{0,8}}?(?:{JOB}|{TRADE}))"
        rf"(?:工作)?",
        also=("我的工作是{job}",),
        unless=rf"{NOT_AN_EMPLOYER}|^(?:帮|给|来|学)",
    ),
    role(
        rf"{I}(?:是|在{REGION})?(?:做|从事|搞|干)(?P<x>.{{0,6}}?(?:{TRADE}|{JOB}))"
        rf"(?:行业|工作|方面的工作|相关工作)?",
        unless="[一个这那些完好了过]",
    ),
    role(
        rf"(?:{I}(?:是|在{REGION}当|当上?了?|转行(?:做|当|成)了?|成为了?)|我?[作身]为){ONE}{ROLE}",
        says="我是{x}",
    ),
    role(rf"我的?(?:职业|工作|职位|岗位)是{ONE}(?P<x>.{{0,8}}?(?:{JOB}|{TRADE}))"),
    role(rf"{I}(?:做|当|干)了{SPAN}的?{ROLE}", says="我是{x}"),
    role(
        rf"{I}是?教(?:小学|[初高]中|大学)?(?:[语英]文|英语|[数化]学|物理|生物|历史|地理|政治|音乐"
        rf"|美术|体育)"
    ),
    role(rf"{I}是(?:开(?:网约车|出租车?|货车|滴滴)|送(?:外卖|快递)|卖.{{1,4}})", needs="的$"),
    role(rf"我?{ROLE}一枚", says="我是{x}"),
    role(
        rf"{I}(?:是|在?读|在?上|正在读)?(?:大[一二三四]|研[一二三]|[高初][一二三]|博士|研究生)"
        rf"(?:在读)?|{I}在读[研博]"
    ),
    employer(rf"{I}(?:在|是在){PLACE}(?:工作|上班|任职|实习|教书|干)"),
    employer(rf"{I}(?:就职于|任职于|供职于|入职了?|换工作[到去]了?){PLACE}"),
    employer(rf"{I}(?:从.{{2,20}}?)?跳槽(?:到|去)了?{PLACE}"),
    Rule(
        rf"{WE}(?:在.{{2,6}})?(?:开了|开着|经营着?)一?[家个间]?(?P<x>.{{0,6}}{BUSINESS})",
        "work:business:{x}",
        tags=("工作",),
    ),
    Rule(
        r"我的?专业是.{2,12}|我是?(?:大学)?学的?是?.{2,8}专业|我是学.{1,8}的|我是.{2,8}专业"
        r"|我(?:大学)?学的是.{2,8}",
        "study",
        tags=("专业",),
    ),
    Rule(rf"{I}在.{{2,12}}(?:大学|学院)(?:读书|上学|读[研博]|念书)", "school", tags=("学校",)),
]

KIN = f"(?:{RELATIVE}|{PET}|{PARTNER})"
HAVE = rf"{WE}(?:有了?|养[了着]?|生了|领养了)"
FAMILY = [
    family(rf"{I}(?:结婚|已婚|订婚|未婚|没有?结婚)", "family:status"),
    family(rf"{I}是?(?:单身|离婚|离异)", "family:status", ends=("family:partner",)),
    Rule(rf"{I}(?:[和跟]{PARTNER})?分手", says="", ends=("family:partner",)),
    family(rf"我的?{PARTNER}的?(?:名字)?(?:叫|名字是){NAME}", "family:partner", unless=NOT_A_NAME),
    family(
        rf"我(?:家的?|的)?[大小]?(?P<kin>{KIN})的?(?:名字)?(?:叫|名字是){NAME}",
        "family:{kin}:{x}",
        unless=NOT_A_NAME,
    ),
    family(rf"(?P<kin>儿子|女儿)叫{NAME}", "family:{kin}:{x}", "我{clause}", unless=NOT_A_NAME),
    family(rf"我(?:家的?|的)?[大小]?{RELATIVE}{ADVERB}{NUMBER}(?:岁半?|个月)"),
    family(rf"(?:{HAVE}{NUMBER}?[个只条对]?|{I}没有)(?P<x>{KIN})", "family:{x}"),
    family(
        rf"{HAVE}{NUMBER}?[个只条对][^我你他她]{{0,8}}{KIN}(?:叫.{{1,6}}|[和、].{{1,8}}{KIN})?"
        rf"|{HAVE}一儿一女"
    ),
    family(
        rf"{I}是{ONE}(?:{NUMBER}个(?:孩子|娃)的|[二三]胎|新手|单亲)(?:妈妈?|爸爸?|母亲|父亲)"
        rf"|{I}是{ONE}宝[妈爸]",
        "family:parent",
    ),
]

VEGETARIAN = rf"是?吃[纯全]?素食?|是{ONE}(?:纯?素食(?:主义)?者?)"
HEALTH = [
    allergy(rf"{I}[对吃喝]{X}{ADVERB}(?:不再?|没有)过敏", tags=()),
    Rule(rf"{I}{X}{ADVERB}不再?过敏", says="", ends=("allergy:{x}",)),
    allergy(rf"{I}(?:对|吃|喝|有)?{X}{ADVERB}(?:会|严重|重度|轻微|有些|有)?过敏(?:史|症|很严重)?"),
    allergy(rf"{I}有?(?P<x>乳糖|麸质|酒精)不耐受?症?"),
    diet(rf"{I}(?:不再?|开始|改)?(?:{VEGETARIAN})", "diet:素食"),
    Rule(rf"{I}(?:放弃|停止)了?(?:吃素|素食)", says="", ends=("diet:素食",)),
    Rule(rf"我的?(?P<x>{CONDITION})(?:已经)?(?:治?好|痊愈)", says="", ends=("health:{x}",)),
    diet(rf"{I}只?吃清真(?:食品)?", "diet:清真"),
    diet(
        rf"{I}(?:不太?能[吃喝碰]|[吃喝]不了|忌口?){X}",
        "avoid:{x}",
        many=True,
        unless=rf"{NOT_A_THING}|那么|太多|^饭$",
    ),
    Rule(
        rf"{I}(?:患有|有点?|没有|得了|被?确诊了?|查出了?|是)(?:[12一二]型|轻度|严重的?|慢性"
        rf"|过敏性)?(?P<x>{CONDITION})(?:患者)?(?:[和、]{CONDITION})*",
        "health:{x}",
        tags=("health", "健康"),
    ),
    Rule(
        rf"{I}(?P<x>怀孕|血[压糖脂]|尿酸)(?:(?<=孕)|(?:偏|有点|比较)?[高低])",
        "health:{x}",
        tags=("health", "健康"),
    ),
]

SKILLS = [
    Rule(
        rf"{I}(?:只?会说?|不会说?|能说|精通)(?:一点儿?|一些)?{LANGUAGE}(?:[和、]{LANGUAGE})*",
        tags=("语言",),
    ),
    Rule(rf"我的?母语是{LANGUAGE}", "native-language", tags=("语言",)),
    Rule(rf"{I}(?:正?在|开始)自?学习? ?(?P<x>{LANGUAGE}|{PASTIME}|[a-z+#]+)", "learning:{x}"),
    Rule(
        rf"{I}(?:会[弹拉吹打踢下]?|[弹拉吹打踢下练])(?P<x>{PASTIME})", "plays:{x}", tags=("爱好",)
    ),
    Rule(
        rf"{I}每(?:天|周.?)(?:早上|晚上|早晨)?都?[要会去]?(?P<x>跑步|游泳|健身|冥想|喝咖啡|喝茶)",
        "habit:{x}",
    ),
    Rule(rf"{I}(?:擅长|精通){X}", "skill:{x}", many=True, unless=NOT_A_THING),
    Rule(
        r"我(?:平时|主要|一般|一直|日常)都?(?:使?用|写)的?是? ?(?P<x>[a-z][a-z\d+#. 和、]*?) ?"
        r"(?:开发|编程|写代码)?",
        "uses:{x}",
        many=True,
    ),
    Rule(rf"{I}开的?是?一辆.{{2,12}}|我开的是.{{2,12}}", "car", tags=("车",)),
]

FEEL = (
    "(?:(?:不是|不|没那么)(?:太|大|怎么|很|再|特别)?)?(?:喜欢|喜爱|热爱|偏爱|偏好|爱(?!人|好)|讨厌)"
    "|受不了|害?怕(?=[狗猫蛇虫黑冷热辣高水])|迷上了|爱上了"
)
TASTES = [
    Rule(
        rf"我最?(?:喜欢|喜爱|爱)[吃喝看听玩]?的(?!人|.*原因|.*地方|.*一点)"
        rf"(?P<kind>.{{1,6}}?)就?是{X}",
        "favorite:{kind}",
        category="preference",
        unless=NOT_A_THING,
    ),
    taste(
        rf"我的?(?:业余|兴趣)?(?:爱好|兴趣)(?:是|有|包括)?{X}",
        says="我喜欢{x}",
        tags=("爱好",),
        unless=rf"{NOT_A_THING}|^[不没比广挺]",
    ),
    taste(
        rf"我?(?:比起|相比)(?P<other>.{{1,10}}?)我?{ADVERB}(?:喜欢|爱){X}",
        ends=("like:{other}=更",),
    ),
    taste(rf"{I}(?:{FEEL}){X}", unless=rf"{NOT_A_THING}|^死|^的"),
    taste(rf"{I}对{X}{ADVERB}(?:不太?|没有?)?(?:感兴趣|有?兴趣|着迷|无感)"),
    taste(rf"{I}是{ONE}{X}(?:的?(?:铁杆|忠实)?粉丝|爱好者|[球歌影]?迷|控)"),
    taste(
        rf"{I}(?:不太?|不怎么|从不|不再)[吃喝]{X}",
        tags=("diet", "饮食"),
        unless=rf"{NOT_A_THING}|^(?:[早午晚]?饭|东西|亏|醋|药)$|^[也会]",
    ),
    taste(rf"{I}不?习惯(?P<x>早起|早睡早起|晚睡|熬夜|午睡|晨跑|夜跑)"),
    taste(rf"{I}(?:不[抽吸]|戒了?)(?P<x>[烟酒])"),
    taste(
        rf"(?P<x>[^我]{{1,6}}?)(?:{I}是?{ADVERB}(?:{FEEL}|不吃)|是我的最爱)",
        unless=rf"{NOT_A_THING}|^(?:现在|反正|当然|总之|确实|真的|嗯|对|好|行|可以|不错|是)",
    ),
    Rule(rf"{I}把车卖掉?", says="", ends=("car",)),
    # Last, and storing nothing: only what is known can say whether 我不打X了 is about a fact.
    Rule(
        rf"{I}(?:不再?|放弃了?|戒[掉了]{{0,2}}|停止了?)(?:学习?|[弹拉吹打踢下练玩用喝])?{X}",
        says="",
        needs="了|不再|放弃",
        unless=NOT_A_THING,
        ends=tuple(f"{kind}{{x}}" for kind in PURSUITS),
    ),
]

RULES = [*HEALTH, *FAMILY, *WORK, *IDENTITY, *HOME, *SKILLS, *TASTES]
