"""Letting a pattern in simplified characters match the traditional ones too."""

import re
from functools import cache

from ..text import compiled

_PAIRS = """
    欢歡 爱愛 对對 过過 厌厭 讨討 们們 个個 现現 经經 来來 从從 岁歲 养養 猫貓 只隻 条條 儿兒
    结結 离離 单單 师師 医醫 护護 员員 学學 专專 业業 开開 辞辭 职職 说說 会會 语語 请請 记記
    长長 详詳 细細 简簡 洁潔 点點 啰囉 吗嗎 么麼 谁誰 里裡裏 这這 样樣 还還 为為 时時 后後 复復覆
    兴興 丝絲 虾蝦 鲜鮮 鱼魚 鸡雞 压壓 妈媽 爷爺 乐樂 颜顏 电電 书書 车車 习習 练練 弹彈 译譯
    设設 装裝 别別 骗騙 写寫 总總 话話 词詞 戏戲 梦夢 亲親 绍紹 关關 于於 况況 补補 应應 该該
    让讓 给給 帮幫 没沒 实實 较較 蛮蠻 热熱 严嚴 务務 计計 销銷 产產 厨廚 乡鄉 号號 称稱 两兩
    几幾 烟煙菸 问問 题題 与與 当當 听聽 读讀 陈陳 张張 刘劉 杨楊 赵趙 吴吳 孙孫 黄黃 郑鄭 谢謝
    许許 罗羅 体體 尽盡儘 够夠 红紅 无無 测測 错錯 钢鋼 网網 篮籃 国國 东東 广廣 湾灣 台臺 门門
    纽紐 约約 伦倫 兰蘭 尔爾 苏蘇 汉漢 庆慶 亚亞 马馬 韩韓 华華 区區 县縣 镇鎮 岛島 宁寧 阳陽
    云雲 连連 温溫 边邊 绝絕 认認 确確 怀懷 户戶 运運 营營 编編 辑輯 术術 随隨 数數 据據 调調
"""
_FORMS = {ord(forms[0]): forms for forms in _PAIRS.split()}
_SIMPLIFIED = {ord(other): forms[0] for forms in _FORMS.values() for other in forms[1:]}


@cache
def in_both_scripts(pattern: str) -> re.Pattern[str]:
    def widened(part: re.Match[str]) -> str:
        forms = part[0].translate(_FORMS)
        return f"[{forms}]" if len(part[0]) == 1 < len(forms) else forms

    return compiled(re.sub(r"\[[^\]]+\]|[\u4e00-\u9fff]", widened, pattern))


def simplified(text: str) -> str:
    return text.translate(_SIMPLIFIED)
