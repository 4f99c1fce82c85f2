"""The plain ways in which people state a fact or a taste of their own in Chinese."""

from functools import partial

from ..grammar import Rule
from ..text import any_of
from .words import (
    CONDITION,
    JOB,
    KNOWN_PLACE,
    LANGUAGE,
    NOT_A_NAME,
    NOT_A_THING,
    NOT_AN_ALLERGEN,
    NUMBER,
    PARTNER,
    PASTIME,
    PET,
    RELATIVE,
    SURNAME,
)

# A past time may date a change (去年搬家), but 去年住在北京 is no longer so.
_LATELY = "(?:去年|上个?[月周]|这个月|昨天)(?=刚?[入搬辞离退结从跳])"
_ADVERB = any_of(f"""
    现在 目前 最近 平时 一直 从小就? 从来 已经? 也 还是? 都 就 其实 真的? 比较 特别 非常 超级? 很
    挺 蛮 最 更 有点儿? 一点儿?[也都] 完全 一般 经常 刚刚? 终于 今年 并(?=不) {_LATELY}""")
ADVERBS = f"{_ADVERB}{{0,3}}"
I = f"我{ADVERBS}"  # noqa: E741
WE = f"我(?:们(?:一家|全家)?|家里?)?{ADVERBS}"
X = " ?(?P<x>.+?) ?"
ONE = "(?:一?[名个位])?"
NAME = r"[\u4e00-\u9fff·]{1,10}|[a-z]+(?: [a-z]+)?"

ending = partial(Rule, says="")

name = partial(
    Rule,
    key="name",
    says="我叫{x}",
    tags=("名字",),
    sets={"name": "{x}"},
    only=NAME,
    unless=NOT_A_NAME,
)
_CALL_ME = "(?:叫|喊|称呼)我"
IDENTITY = [
    name(f"(?:我的?(?:名字|姓名|全名)(?:是|叫做?)|我名?叫做?){X}"),
    name(f"(?:你?以后[请就]?|你?可以|请|大家都){_CALL_ME}{X}(?:就[行好]|就可以|吧)?"),
    name(f"{_CALL_ME}{X}(?:就[行好]|就可以|吧)"),
    name(
        f"(?:我是|叫我){X}",
        only=rf"[小老阿]{SURNAME}|{SURNAME}[\u4e00-\u9fff]{{1,2}}",
        unless=f"{NOT_A_NAME}|{KNOWN_PLACE}|[呢者党族军粉迷]$",
        needs="[^的]$",
    ),
    Rule(rf"{I} ?{NUMBER} ?周?岁|我今年 ?[1-9]\d", "age", tags=("年龄",)),
    Rule(r"我的?生日[是在]?(?:农历)? ?[\d一二三四五六七八九十年 ]{1,9}月.{0,5}", "birthday"),
    Rule(r"我是? ?\d{2,4} ?年出?生|我出?生于 ?\d{4} ?年", "birth-year", tags=("年龄",)),
    Rule(r"我的?时区是 ?(?P<x>[a-z]+/[a-z_/-]+|UTC)", "timezone", sets={"timezone": "{x}"}),
]

# 我搬到飞书了 has the form of a move, so only a known place or a kind of place counts.
place = partial(
    Rule,
    only=rf"{KNOWN_PLACE}[\u4e00-\u9fff]{{0,6}}|[\u4e00-\u9fff]{{2,6}}[省市县镇村]",
    unless="[这那的个我你他她]|酒店|宾馆|医院|公司|办公|[机节]房|节点|城市|超市|[玩住待].",
)
home = partial(place, key="home", says="我住在{x}", tags=("住址",))
origin = partial(place, key="origin", tags=("家乡",))
HOME = [
    home(f"{WE}(?:居?住在?|定居在?|生活在|现居){X}"),
    home(f"{WE}在{X}(?:居?住|生活|定居)"),
    home(f"我的?家在{X}"),
    home(f"{WE}(?:从.{{2,10}}?)?(?:搬家?[到去来回]|移[居民]到?)了?{X}"),
    ending(f"{I}从(?P<old>.{{2,20}}?)[搬换转调][到去]了?{X}", either=("我住在{x}", "我在{x}工作")),
    ending(f"{I}(?:不再?住在?|搬离了?){X}", ends=("home={x}",)),
    ending(f"{I}不在{X}住", ends=("home={x}",)),
    Rule(r"我的?(?:住址|家庭住址|地址)是.{5,60}", "home:address", tags=("住址",)),
    origin(f"我(?:来自|的?(?:老家|家乡)(?:是在|是|在)){X}"),
    origin(f"我是{X}人", only=KNOWN_PLACE),
]

role = partial(
    Rule,
    key="work:role",
    says="我是{x}",
    tags=("工作", "职业"),
    only=f".{{0,6}}{JOB}",
    unless="[我你他她这那不没的了]|^[说想要来在问找给帮被跟和因看用当让指把对假好做]",
)
employer = partial(
    Rule,
    key="work:employer",
    says="我在{x}工作",
    tags=("工作", "公司"),
    only=".{2,15}",
    unless=f"[这那你他她我哪做写的找]|(?:[上里中下边面省州县新]|(?<!超)市|外地)$|^{KNOWN_PLACE}$"
    "|^(?:努力|认真|正常|继续|远程|[想忙为等帮给用家]|准备|考虑|加班|咖啡|周末)",
)
WORK = [
    ending(f"{I}(?:辞职|离职|被裁员?|失业)", ends=("work:employer",)),
    ending(f"{I}(?:从|不在){X}(?:辞职|离职|工作|上班)", ends=("work:employer={x}",), needs="了$"),
    ending(f"{I}离开了?{X}", ends=("work:employer={x}",), needs="了"),
    role(f"{I}退休", says="{clause}", ends=("work:employer",)),
    role(f"(?:{I}是|我的?(?:职业|工作)是){ONE}{X}"),
    employer(f"{I}在{X}(?:工作|上班|任职)"),
    employer(f"{I}在{X}(?:当|做|担任){ONE}(?P<job>.{{0,6}}{JOB})", also=("我是{job}",)),
    employer(f"{I}(?:就职于|入职了?|(?:从.{{2,20}}?)?跳槽[到去]了?){X}"),
    Rule(r"我的?专业是.{2,10}|我学的是.{2,8}专业", "study", tags=("专业",)),
]

family = partial(Rule, tags=("家人",), of_another=True)
relative = partial(family, only=NAME, unless=NOT_A_NAME)
_KIN = f"(?P<kin>{RELATIVE}|{PET})"
_HAVE = f"{WE}(?:有了?|养[了着]?)"
FAMILY = [
    Rule(f"{I}(?:结婚|已婚|订婚|未婚|没有?结婚)", "family:status", tags=("家人",)),
    Rule(f"{I}是?(?:单身|离婚)", "family:status", tags=("家人",), ends=("family:partner",)),
    ending(f"{I}[和跟]{PARTNER}分手", ends=("family:partner",)),
    relative(f"我的?{PARTNER}(?:叫|的名字[是叫]){X}", "family:partner"),
    relative(f"我家?的?[大小]?{_KIN}(?:叫|的名字[是叫]){X}", "family:{kin}:{x}"),
    # Only a count replaces a count. Whoever has two sisters also has a sister.
    family(f"{_HAVE}一?[个只条](?:{NUMBER}岁的)?{_KIN}", ends=("family:{kin}=没有",)),
    family(f"(?:{_HAVE}{NUMBER}[个只条]|{I}没有){_KIN}", "family:{kin}"),
]

allergy = partial(
    Rule, key="allergy:{x}", tags=("allergy",), stands=True, many=True, unless=NOT_AN_ALLERGEN
)
diet = partial(Rule, tags=("diet", "饮食"), stands=True)
condition = partial(Rule, key="health:{x}", tags=("health", "健康"), many=True, only=CONDITION)
HEALTH = [
    allergy(f"{I}对{X}{ADVERBS}(?:不再?|没有)过敏", tags=(), stands=False),
    allergy(f"{I}[对吃喝有]?{X}{ADVERBS}(?:会|严重|轻微)?过敏症?"),
    allergy(f"{I}有?(?P<x>乳糖|麸质|酒精)不耐受?"),
    diet(f"{I}不再?吃素", "diet:素食", stands=False),
    diet(f"{I}(?:开始|改)?(?:是?吃[纯全]?素食?|是{ONE}素食(?:主义)?者)", "diet:素食"),
    ending(f"{I}(?:又|重新|开始){{1,2}}吃[肉荤]", ends=("diet:素食",)),
    ending(f"{I}吃[肉荤]", needs="现在", ends=("diet:素食",)),
    diet(f"{I}只?吃清真(?:食品)?", "diet:清真"),
    diet(
        f"{I}(?:不能[吃喝]|[吃喝]不了){X}", "avoid:{x}", many=True, unless=f"{NOT_A_THING}|[太多饭]"
    ),
    condition(f"{I}没有{X}"),
    condition(
        f"{I}(?:患有|有|得了|确诊了?)(?:[12一二]型|轻度|严重的?|慢性|过敏性)?{X}", stands=True
    ),
    condition(f"{I}(?P<x>怀孕)", only="", stands=True),
]

skill = partial(Rule, many=True)
SKILLS = [
    skill(f"{I}(?:[只不]?会说?|能说)(?:一点儿?)?{X}", "speaks:{x}", tags=("语言",), only=LANGUAGE),
    skill(f"{I}(?:正?在|开始)学习?{X}", "learning:{x}", only=f"{LANGUAGE}|{PASTIME}"),
    skill(f"{I}(?:会[弹拉吹打踢下]?|[弹拉吹打踢下]){X}", "plays:{x}", tags=("爱好",), only=PASTIME),
]

# A liking and a dislike of one thing share a key, so that the later replaces the earlier.
taste = partial(Rule, key="like:{x}", category="preference", many=True, unless=NOT_A_THING)
TASTES = [
    taste(
        f"{I}最(?:喜欢|爱)[吃喝看听玩]?的(?!人|.*原因|.*地方|.*一点)(?P<kind>.{{1,6}}?)就?是{X}",
        key="favorite:{kind}",
        many=False,
    ),
    taste(f"{I}(?:不(?:太|怎么|再)?)?(?:喜欢|热爱|爱(?=[吃喝看听玩])|讨厌){X}"),
    taste(
        f"{I}(?:不|从不|不再)[吃喝]{X}",
        tags=("diet", "饮食"),
        stands=True,
        unless=f"{NOT_A_THING}|^(?:[早午晚]?[饭餐]|东西|亏|醋|药)$|^[也会]",
    ),
    # Last, and storing nothing: only what is known can say whether 我不打X了 is about a fact.
    ending(
        f"{I}(?:不再?(?=[学弹拉吹打踢下练玩])|放弃了?|戒[掉了]{{0,2}})[学弹拉吹打踢下练玩]?{X}",
        needs="了|不再",
        unless=NOT_A_THING,
        ends=("plays:{x}", "learning:{x}", "like:{x}=我喜欢"),
    ),
]

RULES = [*HEALTH, *FAMILY, *HOME, *WORK, *IDENTITY, *SKILLS, *TASTES]
