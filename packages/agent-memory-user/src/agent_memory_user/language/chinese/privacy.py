"""How Chinese speaks of forgetting, and of secrets."""

from ..privacy import Part, PrivacyWords, RequestWords, SecretWords
from ..text import any_of
from .scripts import simplified

_PARTS = {
    Part.FORGET: "忘掉 忘记掉 忘干净 遗忘掉",
    Part.ERASE: "抹掉 抹去 抹除 撤回 销毁",
    Part.REMOVE: "删 删除 清除 清掉 清空 清理 移除 去掉 清",
    Part.FORGOT: "忘 忘记",
    Part.REMEMBER: "记 记住 记得",
    Part.STORE: "存 保存 保留 储存 存储 留存 记录 留记录 留底 存档",
    Part.PUT: "写进 写入 写到 放进 放到 加到 留",
    Part.KNOW: "知道",
    Part.MENTION: "再提",
    Part.PRETEND: "当 当作 当做 假装",
    Part.OFF_RECORD: "保密 你知我知 不留记录",
    Part.PAUSE: "开启/进入_无痕模式 关闭记忆",
    Part.RESUME: "恢复/继续_记/记录/记忆",
    Part.I: "我 我们 咱们 咱",
    Part.YOU: "你 您",
    Part.PLEASE: "请 麻烦 拜托 帮我 给我 帮忙 吧 好吗 行吗 快 能不能 可不可以 能否",
    Part.MAY: "能 可以 要 必须",
    Part.WANT: "想 希望 想让",
    Part.NOT: "别 不要 不用 不必 不需要 无需 不许 不准 勿 不想 不想让 不希望 不能 停止",
    Part.CANNOT: "不 没 没有 不会",
    Part.NO_ORDER: "怎么 如何 为什么 为啥 是不是 让我 叫我 他/她_说 差点 老是 总是 经常 容易 又 会",
    Part.FRONTS: "把 将",
    Part.THAT: "那 上面 以上 前面 上述",
    Part.THIS: "这 本 此",
    Part.HIM: "他 她 它",
    Part.ALL: "所有 全部 一切 任何 全 都 什么/啥_都/也",
    Part.THING: "事 事情 事儿 内容 东西 话 句 段 些 情况 资料",
    Part.MESSAGE: "条 消息 信息 讯息 刚 刚才 刚刚",
    Part.CHAT: "对话 聊天 会话 谈话 对话/聊天_记录",
    Part.TODAY: "今天 今晚",
    Part.LAST: "上一 上_条/句",
    Part.NEXT: "后面 接下来 下面 以下 下一 下_条/句 等下 等会 待会 一会 说/讲_个/件_事",
    Part.GOING_TO: "马上 准备",
    Part.FROM_NOW: "从现在 从现在_开始/起 之后",
    Part.SAID: "说 讲 聊 提 告诉",
    Part.WROTE: "发 写",
    Part.HEARD: "听 听见 看见 看到",
    Part.ABOUT: "关于 有关 相关",
    Part.FROM: "从 里 中",
    Part.YOUR_MEMORY: "记忆 你的记录 我的_一切/所有/全部 关于我的一切",
    Part.IS: "是",
    Part.PRIVATE: "隐私 机密 秘密 私事 私下 敏感 发/说_错 不该 说多 不算 说漏嘴 收回 私人",
    Part.JOINS: "但 但是 不过 然后 因为",
    Part.FILLER: """的 了 过 着 到 进 入 下 下来 起来 掉 一下 个 件 次 轮 整 在 跟 和 对 与 被
        予以 上 儿 俩 回 就 也 再 先 还是 以后 之前 彻底 千万 赶紧 永久 直接 看完 完 听完 说完
        聊完 回答完 算了 对了 等等 抱歉 不好意思 谢谢 好 嗯 吗 啊 哦 呀 哈 啦 嘛 哎 唉 可 最好
        现在""",
    Part.OTHER: "记忆力 日记 笔记 内存 存款 同事 本来 难忘 小说 当然 当时 忘不 清单 存在 提前 标记",
}
_KINDS = {
    "住址|地址|家庭住址|位置|住哪|住在哪": "我住|我家在|我家住|搬到|住址|地址",
    "名字|姓名": "我叫|叫我|我的名字",
    "年龄": "岁",
    "生日": "生日|出生",
    "工作|公司|单位|工作单位|哪工作|哪上班": "工作|上班",
    "工资|收入|薪水": "工资|收入|薪",
    "电话|手机号|电话号码|手机号码": "电话|手机号",
    "病|病情|病史|健康": "",
}
_SIMPLIFIED = str.maketrans(
    "刪錄儲憶訊剛講訴發內煩將託準隱機銷毀遺淨檔進幫須談腦徹萬趕緊輪齡資碼筆難",
    "删录储忆讯刚讲诉发内烦将托准隐机销毁遗净档进帮须谈脑彻万赶紧轮龄资码笔难",
)


def _folded(text: str) -> str:
    return simplified(text).translate(_SIMPLIFIED).replace("著", "着")


_NAMES = any_of(r"""
    密[码碼吗] mima 口令 短信(?=\D{0,4}\d{6}(?!\d))
    [锁鎖]屏(?=是) (?:信用|[银銀]行)卡(?=\D{0,3}\d{4}_?\d{4})
    [密秘私金][钥鑰] 令牌 token(?=\?)
    (?:[验驗][证證]|校[验驗]|安全|解[锁鎖]|[开開][门門锁鎖]|[动動][态態]|pin|授[权權])[码碼]
    助[记記][词詞] 卡[号號] 身份[证證][号號]?[码碼]? [护護]照[号號][码碼]?""")
_LABELS = any_of("""
    [单單编編型账帳賬][号號] [订訂][单單] 版本 端口 [错錯][误誤][码碼]? 手[机機][号號]?
    用 在""")

_SECRETS = SecretWords(
    cues=[*"密令钥鑰码碼助卡身照短锁鎖登账帳管", "mima", "token"],
    names=f"{_NAMES}(?![学學》]|管理|策略|[规規][则則])",
    hints="登[录錄陆陸]|[账帳賬][号號户戶]|管理[员員]|解[锁鎖]",
    giveaways="密保.{0,20}答案[是为為:](?!什|啥|多少)|密[码碼][是为為:][零一二三四五六七八九]{4}",
    links=" ?就?[是为為] ?",
    ends=r"[^\x00-\x7f]",
    labels=f"{_LABELS}是?",
    announces="多少|什[么麼]|[输輸]入|提供|告[诉訴]|[发發说說]|[这這]是|如下",
)

PRIVACY = PrivacyWords(
    RequestWords(_PARTS, _KINDS, object_first=True, fold=_folded),
    _SECRETS,
    framing="用[户戶]|喜[欢歡]|[讨討][厌厭]|工作|名字|[过過]敏"
    "|[我你您的了是在有很最不住叫爱愛岁歲对對得也吧]",
    personal="[我你您]",
    refers_back="[他她]",
)
