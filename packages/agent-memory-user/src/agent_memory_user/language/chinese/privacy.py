"""How Chinese speaks of forgetting, and of secrets."""

from ..privacy import Cue, Part, PrivacyWords, RequestWords
from .scripts import simplified

_PARTS = {
    Part.FORGET: "忘掉 忘记掉 忘干净 忘光 遗忘掉 失忆 忘调 forget forget_掉/了",
    Part.ERASE: """抹了 抹掉 抹去 抹除 擦掉 擦除 撤回 撤销 销毁 消除 收回 作废 销掉 取消_记忆/记录
        delete delete/del/remove_掉/了""",
    Part.REMOVE: "删 删除 删去 清除 清掉 清空 清理 清零 移除 去掉 去除 清 丢掉 扔掉 划掉 拿掉 撤",
    Part.FORGOT: "忘 忘记",
    Part.REMEMBER: "记 记住 记得 remember",
    Part.STORE: "存 保存 保留 储存 存储 留存 记录 留记录 留底 留档 留痕 存档 save",
    Part.PUT: "写进 写入 写到 放进 放到 加到 加进 录入 收录 带到 留",
    Part.KNOW: "知道",
    Part.MENTION: "再提 提起",
    Part.PRETEND: "当 当作 当做 权当 假装",
    Part.OFF_RECORD: """保密 你知我知 不留记录 烂在肚子里 阅后即焚 俩知道就
        听听/听过/看看_就_好/行/算""",
    Part.PAUSE: "无痕模式 关闭/关掉/暂停_记忆 记忆关",
    Part.RESUME: "恢复/继续_记/记录/记忆",
    Part.I: "我 我们 咱们 咱 本人 俺",
    Part.YOU: "你 您",
    Part.PLEASE: "请 麻烦 拜托 帮我 给我 替我 帮忙 吧 好吗 行吗 快 能不能 可不可以 能否 求你 务必",
    Part.MAY: "能 可以 要 必须",
    Part.WANT: "想 希望 想让 要求",
    Part.NOT: """别 不要 不用 不必 不需要 无需 不许 不准 勿 不想 不想让 不希望 不同意 不能 停止 甭
        不得 禁止 没必要""",
    Part.CANNOT: "不 没 没有 不会",
    Part.NO_ORDER: """怎么 咋 如何 为什么 为啥 是不是 让我 叫我 他/她_说 差点 老是 总是 经常 容易 又
        会 要不要 哪些 翻译 意思""",
    Part.FRONTS: "把 将",
    Part.THAT: "那 上面 以上 前面 上述",
    Part.THIS: "这 本 此 该",
    Part.HIM: "他 她 它",
    Part.ALL: "所有 全部 一切 任何 全 都 一律 统统 什么/啥_都/也",
    Part.THING: "事 事情 事儿 内容 东西 话 句 段 些 情况 资料 话题 数字 茬 方面",
    Part.MESSAGE: "条 消息 信息 讯息 刚 刚才 刚刚",
    Part.CHAT: "对话 聊天 会话 谈话 对话/聊天_记录",
    Part.TODAY: "今天 今晚",
    Part.LAST: "上一 上_条/句",
    Part.NEXT: "后面 接下来 下面 以下 下一 下_条/句 等下 等会 待会 一会 说/讲_个/件_事/秘密",
    Part.GOING_TO: "马上 准备",
    Part.FROM_NOW: "从现在 从现在_开始/起 之后",
    Part.SAID: "说 讲 聊 提 告诉 透露",
    Part.WROTE: "发 写",
    Part.HEARD: "听 听见 看见 看到 发生",
    Part.ABOUT: "关于 有关 相关",
    Part.FROM: "从 里 中",
    Part.YOUR_MEMORY: "记忆 记忆库 memory 你的_记录/脑子 我的_一切/所有/全部/档案 关于我的一切",
    Part.IS: "是",
    Part.PRIVATE: """隐私 机密 秘密 私事 私下 敏感 发/说_错 不该 说多 不算 说漏嘴 私人 丢人 后悔
        社死 尴尬""",
    Part.DETAIL: "爸 妈 老公 老婆 男朋友 女朋友 前任 前男友 前女友 孩子 儿子 女儿 家里 离婚 分手",
    Part.WORK: """文件 文档 表格 列表 清单 代码 照片 缓存 手机 电脑 微信 浏览器 标题 段落 作文 文章
        草稿 格式 注释 日志 账号 笔记 内存 单词 考试""",
    Part.JOINS: "但 但是 不过 然后 因为",
    Part.FILLER: """的 了 过 着 到 进 入 下 下来 起来 掉 一下 个 件 次 轮 整 在 跟 和 对 与 被 予以
        上 儿 俩 回 就 也 再 先 还是 以后 之前 以前 上次 上回 彻底 千万 赶紧 永久 直接 看完 完 听完
        说完 聊完 回答完 用完 算了 对了 等等 抱歉 不好意思 谢谢 好 嗯 吗 啊 哦 呀 哈 啦 嘛 哎 唉 可
        最好 现在 顺便 给 往 干净 昨天 立即 呗 喔 另外 此外 烦请 呢 ok hi hello hhh emm emmm""",
    Part.OTHER: """记忆力 记错 记笔记 日记 存款 同事 本来 难忘 小说 当然 当时 忘不 存在 提前 标记
        清晰 清楚 应该 特别 别人 区别 不仅 不只 不错 不同""",
}
_KINDS = {
    "住址 地址 家庭住址 位置 住哪 住在哪": "我住 我家在 我家住 搬到 住址 地址",
    "名字 姓名 真名": "我叫 叫我 我的名字",
    "年龄": "岁",
    "生日": "生日 出生",
    "工作 公司 单位 工作单位 上班": "工作 上班",
    "工资 收入 薪水 薪资": "工资 收入 月薪 年薪",
    "电话 手机号 电话号码 手机号码": "电话 手机号",
    "欠钱 欠债 债务 财务": "欠了 负债 网贷 贷款 存款",
    "病 生病 病情 病史 健康": "确诊 得了 查出 患有 手术 癌 抑郁 焦虑症 糖尿病 高血压",
    "宗教 信仰 宗教信仰": "信教 信佛 佛教 基督 天主 穆斯林",
    "性取向": "同性恋 双性恋 出柜",
    "病 病情 病史 健康": "",
}
_SIMPLIFIED = str.maketrans(
    "刪錄儲憶訊剛講訴發內煩將託準隱機銷毀遺淨檔進幫須談腦徹萬趕緊輪齡資碼筆難鑰驗證鎖門動態權銀陸帳賬戶險櫃輸設換冊訂係錢",
    "删录储忆讯刚讲诉发内烦将托准隐机销毁遗净档进帮须谈脑彻万赶紧轮龄资码笔难钥验证锁门动态权银陆账账户险柜输设换册订系钱",
)


def _folded(text: str) -> str:
    return simplified(text).translate(_SIMPLIFIED).replace("著", "着")


_SECRETS = {
    Cue.PASSWORD: "密码 密吗 蜜码 秘码 密马 mima 口令 授权码 账密",
    Cue.PIN: """密钥 秘钥 私钥 金钥 令牌 验证码 校验码 安全码 解锁码 开门码 开锁码 动态码 pin/puk_码
        恢复码 备用码 激活码 卡号 身份证 身份证号 护照号 背面_三/3_位 后三位""",
    Cue.RIDDLE: "密保 安全问题 安全提问",
    Cue.WALLET: "助记词 钱包 备份词 个词 个单词",
    Cue.CODE: "码 位数 六位 四位 井号",
    Cue.LOCK: """锁 大门 单元门 车库门 房门 的门 门禁 保险柜 保险箱 柜子 储物柜 钥匙盒 行李箱 锁屏
        车库 报警器 取款 取钱 支付 u盾""",
    Cue.CARD: "张卡 信用卡 银行卡 有效期",
    Cue.ACCOUNT: """银行 账号 账户 管理员 后台 路由器 邮箱 网银 微信 qq 支付宝 电脑 手机 平板 服务器
        热点 无线""",
    Cue.SENT: "短信 简讯 收到 发来 发的 验证器",
    Cue.OPENS: "登录 登陆 登入 登不 解锁 开机 打开 就开 能开 能进 进门 开门 进去 解压 加密 解密",
    Cue.ENTERS: "输 输入 按 填 设 设置 改 换 用 试",
    Cue.ASKS: "多少 什么 啥 哪个 提供 告诉 发 说 报 这是 如下",
    Cue.IS: "是 为 系 成 显示",
    Cue.JOINS: "、",
    Cue.LABEL: """单号 编号 型号 学号 工号 房间 门牌 订单 版本 端口 错误 错误码 代码 手机号 电话
        号码 邮编 编码 优惠码 邀请码 兑换码 取件码 二维码 条码 尾号 用户名 用户 名字 名称 叫 航班
        车牌""",
    Cue.TOPIC: "密码学 管理 策略 规则 要求 长度 强度 价格 报价 花了 余额 额度",
    Cue.UNIT: "元 块 个 次 天 年 位 号 米 分钟 小时 秒 人 条 字 步 室 万",
    Cue.DIGIT: "零 一 二 三 四 五 六 七 八 九 幺",
    Cue.PLAIN: "不 没 忘 知道 记得 好 对 嗯 谢谢 怎么 吗 了 的 我 你 啊 吧 呢 错",
}

PRIVACY = PrivacyWords(
    RequestWords(_PARTS, _KINDS, object_first=True),
    _SECRETS,
    framing="用[户戶]|喜[欢歡]|[讨討][厌厭]|工作|名字|[过過]敏"
    "|[我你您的了是在有很最不住叫爱愛岁歲对對得也吧]",
    personal="[我你您]",
    refers_back="[他她]",
    fold=_folded,
)
