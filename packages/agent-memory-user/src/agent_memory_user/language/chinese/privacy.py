"""How Chinese speaks of forgetting, and of secrets."""

from ..privacy import PrivacyWords, Reach, RequestWords, SecretWords
from ..text import any_of

_FILLERS = any_of("""
    [请請] 麻[烦煩] 拜托 [帮幫]我 [给給]我? 我?希望 能不能 可不可以 可以 能 [你您] [还還]是
    就 也 都 全部? 先 [彻徹]底 千[万萬] [赶趕][紧緊] 算了 [对對]了 把 [将將] [好行][吗嗎]
    [吗嗎了吧啊哦呀哈啦] 一下 [谢謝]+""")
_ENDS = "(?=[,;:、 。.!?~]|$)"
_WHAT = "(?P<what>[^,;:、 。.!?~]{0,40}?)"
_DONT = "(?:[别別]|不要|不用|不必|不需要|不[许許准]|勿|我不(?:想[让讓]|希望)你)再?"
_STORE = "(?:[记記][录錄]|保存|保留|[储儲]存|存[储儲下]?)[来來]?"
_KEEP = f"(?:{_STORE}(?!我的)|[记記](?![录錄])[住下着著]?[来來]?)"
# 忘了 and 忘记 also tell that the speaker forgot, so they need a sign of an order.
_FORGET = "(?<![别別要不没沒会會想])"
_FORGET += "(?:忘[记記]?掉|忘[记記]?了?(?=.{0,30}吧|它)|忘[记記](?!.{0,30}[了怎]))"
_DELETE = "(?:[删刪][除掉了]?|清[除掉空]|抹[除掉去]|移除|去掉)"
_CLOSES = f"{_FILLERS}{{0,3}}{_ENDS}"


def _orders(verb: str) -> list[str]:
    """The object follows the verb, or comes before it."""
    return [f"{_FILLERS}{{0,5}}{verb}{_WHAT}{_ENDS}", f"{_WHAT}{verb}{_CLOSES}"]


_SAID = "(?:[跟和对對]你)?(?:[说說讲講聊提发發]到?[过過]?|告[诉訴]你)"
_WORDS = "(?:[话話]|事情?|事儿|[内內]容|信息|消息|[讯訊]息|[东東]西|[记記][忆憶])"
_THIS = f"[这這][个個件条條些句段]?{_WORDS}?"
_JUST_NOW = "(?:[刚剛][才刚剛]?|上面|以上|前面)"
_THAT = f"它|那[个個件条條些句段]{_WORDS}?|那事儿?|[这這]件?事[情儿]?|我{_SAID}的{_WORDS}?"
_THAT += f"|我?{_JUST_NOW}我?(?:{_SAID})?的?(?:那[个個件条條些句段])?{_WORDS}?"
_FOLLOWING = f"我?(?:接下[来來]|下面|以下)我?要?(?:{_SAID})?的?(?:[这這][条條句段])?{_WORDS}?"
_FROM_NOW = "(?:[从從][现現]在(?:[开開]始|起)|之[后後]|[后後]面)"
_CHAT = "(?:我[们們]的?)?(?:[这這本][次段个個轮輪]?|整[个個段]|今天)的?(?:[对對会會][话話]|聊天)"
_CHAT += f"(?:[记記][录錄]|的?{_WORDS})?|我[们們]的?(?:[对對][话話]|聊天)"
_CHAT += f"|(?:我[们們]?)?今天我?[们們]?{_SAID}的{_WORDS}?"
_KINDS = {
    "我的?(?:家庭)?(?:[住地]址|位置)|我住在?哪[里裡儿]?": "我住|我家在|搬到|住址|地址",
    "我的?(?:名字|姓名)|我叫什[么麼]": "我叫|叫我|我的名字",
    "我的?年[龄齡]|我多大": "岁|歲",
    "我的?生日": "生日|出生",
    "我的?(?:工作|公司|[单單]位){1,2}|我在哪[里裡儿]?(?:工作|上班)": "工作|上班",
    "我的?(?:工[资資]|收入|薪水)": "工资|工資|收入|薪",
    "我的?(?:[电電][话話]|手[机機])(?:[号號][码碼]?)?": "电话|電話|手机号|手機號",
}
_VAGUE = "我的?(?:病情?|[隐隱]私|秘密|健康.{0,2}|[个個]人信息)"

_REQUESTS = RequestWords(
    cues="忘删刪清抹移掉记記存保当當",
    opens="^|(?<=[,;:、 ])|(?=[请請]|麻[烦煩]|[别別][记記].?[这這])",
    orders=[
        *_orders(f"(?:{_FORGET}|{_DONT}{_KEEP})"),
        f"{_FILLERS}{{0,5}}{_DONT}把{_WHAT}{_KEEP}(?:[在到进進].{{1,6}})?{_CLOSES}",
        f"{_FILLERS}{{0,5}}(?<=[把将將]){_WHAT}{_FILLERS}?忘[记記]?了{_ENDS}",
        f"(?P<what>{_FROM_NOW}){_FILLERS}{{0,3}}{_DONT}{_KEEP}我{_SAID}",
        f"{_WHAT}[当當][作做]?我?(?:什[么麼][都也])?[没沒](?:[说說讲講]|[听聽看][见見到过過])",
        f"{_WHAT}[要请請]保密{_CLOSES}",
    ],
    weak_orders=_orders(f"(?:{_DELETE}|{_DONT}{_STORE})"),
    memory="[从從在到]?你?的?[记記][忆憶][里裡中]|[从從]你的[记記][录錄][里裡中]?",
    speech=f"{_SAID}的|[记記][忆憶]|[关關][于於]我|我.+[这這那][条條]$|^上一?[条條句]"
    f"|^(?:{_CHAT}|{_VAGUE}|{_JUST_NOW}的?(?:那.)?{_WORDS}|{'|'.join(_KINDS)})$",
    fillers=_FILLERS,
    reaches={
        Reach.BEFORE: f"{_THAT}|{_VAGUE}|",
        Reach.AROUND: f"[这這][个個条條些句段]{_WORDS}?|{_FOLLOWING}|",
        Reach.LAST: f"{_THAT}|{_THIS}|{_VAGUE}|我?的?上一?[条條句]{_WORDS}?|",
        Reach.NEXT: f"{_FOLLOWING}|我?的?下一?[条條句]{_WORDS}?",
        Reach.SO_FAR: f"{_CHAT}|我?之前我?{_SAID}的(?:所有|一切){_WORDS}?",
        Reach.FROM_NOW: f"{_CHAT}|{_FROM_NOW}(?:我?{_SAID}的{_WORDS}?)?",
        Reach.EVERYTHING: f"(?:所有)?(?:[关關][于於])?我的(?:一切|(?:所有|全部){_WORDS})"
        f"|(?:知道的|所有)*[关關][于於]我的{_WORDS}?|的?(?:所有的?)?[记記][忆憶]",
    },
    subjects=[
        f"(?:我?(?:之前|[刚剛]才)?{_SAID}的?)?(?:有[关關]|[关關][于於])"
        f"(?P<subject>.+?)的?(?:所有)?{_WORDS}?",
        f"我(?:之前|[刚剛]才)?{_SAID}的(?P<subject>.+?)的?{_WORDS}?",
        f"(?P<subject>我.+?)(?:的|[这這那][件条條个個]?)?{_WORDS}?",
    ],
    kinds=_KINDS,
    asides=f"{_FILLERS}|等等|抱歉|不好意思|哎呀?|嗯|好的|[说說]多了"
    f"|(?:我?不[该該]|[这這那][是件个個事]|{_JUST_NOW})[^,。]{{0,8}}",
    resumes=f"{_FILLERS}{{0,3}}(?:[现現]在)?(?:可以|恢[复復]|[继繼][续續]){{1,2}}[记記][录錄忆憶]?了",
)

_NAMES = any_of("""
    密[码碼] 口令 [密秘私金][钥鑰] 令牌 (?:[验驗][证證]|校[验驗]|安全|授[权權])[码碼]
    助[记記][词詞] 卡[号號] 身份[证證][号號]?[码碼]? [护護]照[号號][码碼]? 密保(?:答案)?""")
_LABELS = any_of("""
    [单單编編型账帳賬][号號] [订訂][单單] 版本 端口 [错錯][误誤][码碼]? 手[机機][号號]?
    用 在""")

_SECRETS = SecretWords(
    cues="密令钥鑰码碼助卡身照",
    names=f"{_NAMES}(?![学學》]|管理|策略|[规規][则則])",
    links=" ?就?[是为為] ?",
    ends=r"[^\x00-\x7f]",
    labels=f"{_LABELS}是?",
    announces="多少|什[么麼]|[输輸]入|提供|告[诉訴]|[发發说說]|[这這]是|如下",
)

PRIVACY = PrivacyWords(
    _REQUESTS,
    _SECRETS,
    framing="用[户戶]|喜[欢歡]|[讨討][厌厭]|工作|名字|[过過]敏"
    "|[我你您的了是在有很最不住叫爱愛岁歲对對得也吧]",
    personal="[我你您]",
    refers_back="[他她]",
)
