"""Text as terms: stems of words, and single characters and pairs where no spaces mark words."""

import functools
import operator
import re
import unicodedata
from collections.abc import Sequence

import Stemmer

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_TOKEN = re.compile(f"([{_UNSPACED}]+)|([^\\W_{_UNSPACED}]+)")
_PLAIN_WORD = re.compile("[a-z0-9]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_LONGEST_WORD = 64


@functools.lru_cache(maxsize=50_000)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one. It is cheap to make.
    stem: str = Stemmer.Stemmer("english", 0).stemWord(word)
    return stem


def terms(text: str) -> list[str]:
    """Every term of a text, in order, whatever its letter case, accents or character width."""
    if text.isascii():
        return [_stem(word[:_LONGEST_WORD]) for word in _PLAIN_WORD.findall(text.lower())]
    bare = _ACCENT.sub("", unicodedata.normalize("NFKD", text).casefold())
    found: list[str] = []
    for run, word in _TOKEN.findall(unicodedata.normalize("NFC", bare)):
        if word:
            found.append(_stem(word[:_LONGEST_WORD]))
        else:
            found += run
            found += map(operator.add, run, run[1:])
    return found


_COMMON = frozenset(
    terms(
        """a about after again all also am an and any are as at be been before being both but by can
        could d did do does doing done each for from had has have having he her here hers him his
        how i if in into is it its just ll m me more most my of on or other our ours re s she should
        so some such t than that the their them then there these they this those to too us ve very
        was we were what when where which while who whom whose why will with would you your yours
        的 了 是 在 我 你 您 他 她 它 们 和 与 吗 呢 吧 啊 呀 么 这 那 哪 什 个 都 也 就 着 过 有
        """
    )
) | {"什么", "我们", "你们", "他们", "我的", "你的", "这个", "那个", "哪个", "哪些", "怎么"}


def keywords(query_terms: Sequence[str]) -> list[str]:
    """The distinct terms worth searching for: common words count only when there is no other."""
    distinct = list(dict.fromkeys(query_terms))
    return [term for term in distinct if term not in _COMMON] or distinct


def parts_of_one_word(query_terms: Sequence[str]) -> tuple[list[str], list[str]] | None:
    """The characters and the pairs of a query that is one short word such as 咖啡 or 工程师."""
    size = (len(query_terms) + 1) // 2
    characters, pairs = list(query_terms[:size]), list(query_terms[size:])
    is_one_run = pairs == list(map(operator.add, characters, characters[1:]))
    if 2 <= size <= 4 and is_one_run and _COMMON.isdisjoint(characters):
        return characters, pairs
    return None
