"""Text as terms: stems of words, and single characters and pairs where no spaces mark words.

Without `concurrent=False`, `regex` lets go of the GIL, and then waits milliseconds to get it back.
"""

import operator
import re
import unicodedata
from collections.abc import Sequence

import regex
import Stemmer

from .spelling import bare

_LETTER = r"[\p{Letter}\p{Nonspacing_Mark}\p{Spacing_Mark}\p{Number}]"
_UNSPACED = r"[\p{lb=ID}\p{lb=CJ}\p{lb=NS}\p{lb=SA}\p{lb=H2}\p{lb=H3}\p{Ethiopic}]"
"""Where a line may break with no space. So are the syllables of Ethiopic, whose words grow long."""

# C++ is not C#, and "won't" is not "won".
_WORD = "[cf](?:\\+\\+|#)|{letter}+(?:'t(?![a-z]))?"
_RUN = regex.compile(f"(?V1)[{_UNSPACED}&&{_LETTER}]+")
_TOKEN = regex.compile(f"({_RUN.pattern})|({_WORD.format(letter=f'[{_LETTER}--{_UNSPACED}]')})")
_CHARACTER = regex.compile(r".\p{Mark}*")
_PLAIN_WORD = re.compile(_WORD.format(letter="[a-z0-9]"))
_SIGNS_AS_SPACES = "".join(each if each.isalnum() else " " for each in map(chr, range(128)))
_HEBREW_PREFIXES = re.compile("^[\u05d5\u05d4\u05d1\u05dc\u05de\u05e9\u05db]+(?=...)")
"""The letters for "and", "the", "in" and their like. Snowball has no stemmer for Hebrew."""

_LONGEST_WORD = 64
_MOST_STEMS = 50_000
_CURRENT = "\t"
"""It begins stored terms that were made in today's way. Those of ASCII have never changed."""

# The scripts that give a language away. Any other word is taken for English.
_SCRIPTS = {
    "greek": "\u0370-\u03ff",
    "russian": "\u0400-\u04ff",
    "armenian": "\u0530-\u058f",
    "arabic": "\u0600-\u06ff",
    "hindi": "\u0900-\u097f",
    "tamil": "\u0b80-\u0bff",
}
_LANGUAGE = re.compile("|".join(f"(?P<{name}>[{letters}])" for name, letters in _SCRIPTS.items()))

# A stemmer only strips endings. Forms that are also other words (left, saw, rose) are not here.
_FORMS = """
    become:became begin:began,begun break:broke,broken bring:brought build:built buy:bought
    catch:caught child:children choose:chose,chosen come:came draw:drew,drawn drink:drank
    drive:drove,driven eat:ate,eaten fall:fell,fallen feel:felt fight:fought find:found
    fly:flew,flown foot:feet forget:forgot,forgotten get:got,gotten give:gave,given
    go:went,gone,goes grow:grew,grown hear:heard hold:held keep:kept know:knew,known
    learn:learnt lose:lost make:made man:men mean:meant meet:met pay:paid ride:rode,ridden
    run:ran say:said see:seen sell:sold send:sent sing:sang,sung sleep:slept
    speak:spoke,spoken spend:spent steal:stole,stolen swim:swam take:took,taken teach:taught
    tell:told think:thought,thoughts throw:threw,thrown tooth:teeth understand:understood
    wake:woke,woken wear:wore,worn win:won woman:women write:wrote,written
"""
_IRREGULAR = {
    form: base
    for base, forms in (entry.split(":") for entry in _FORMS.split())
    for form in forms.split(",")
}


class _Stems(dict[str, str]):
    """The stems of recent words. A lookup takes half as long as with `lru_cache`."""

    def __missing__(self, word: str) -> str:
        if len(word) > _LONGEST_WORD:
            return self[word[:_LONGEST_WORD]]
        if len(self) >= _MOST_STEMS:
            self.clear()
        language = found.lastgroup if (found := _LANGUAGE.match(word)) else "english"
        plain = _IRREGULAR.get(word) or _HEBREW_PREFIXES.sub("", word)
        # A stemmer keeps state, so threads cannot share one. It is cheap to make.
        stem: str = Stemmer.Stemmer(language, 0).stemWord(plain) or word
        self[word] = stem = stem.replace("\u0439", "\u0438")
        return stem


_stem = _Stems().__getitem__


def _plain_words(text: str) -> list[str]:
    if "'t" in text or "++" in text or "#" in text:
        return _PLAIN_WORD.findall(text)
    return text.translate(_SIGNS_AS_SPACES).split()  # The same words, several times as fast.


def terms(text: str) -> list[str]:
    """Every term of a text, in order, whatever its letter case, accents or character width."""
    if text.isascii():
        return list(map(_stem, _plain_words(text.lower())))
    found: list[str] = []
    for run, word in _TOKEN.findall(unicodedata.normalize("NFC", bare(text)), concurrent=False):
        if word:
            found.append(_stem(word))
        else:
            found += (own := _characters(run))
            found += map(operator.add, own, own[1:])
    return found


def characters(term: str) -> Sequence[str]:
    """Those of a term that is a character or a pair, each with its marks. A word has none."""
    return _characters(term) if _RUN.match(term, concurrent=False) else ()


def _characters(run: str) -> Sequence[str]:
    return run if run.isalpha() else _CHARACTER.findall(run, concurrent=False)


def stored(found: Sequence[str], text: str) -> str:
    """The terms of a text as a table holds them."""
    return ("" if text.isascii() else _CURRENT) + " ".join(found)


def loaded(held: str, text: str) -> list[str]:
    """The terms that `stored` made of `text`, or new ones if those are missing or out of date."""
    return held.split() if held and (text.isascii() or held[0] == _CURRENT) else terms(text)


_PARTICLES = frozenset("的了我你您她它们吗呢吧啊呀么这哪什")
"""Common characters that, unlike 过 in 过敏 or 都 in 成都, are seldom half of a word."""

_COMMON = _PARTICLES.union(
    terms(
        """a about after again all also am an and any are as at be because been before being between
        both but by can could d did do does doing done during each for from had has have having he
        her here hers him his how i if in into is it its just ll m many me might more most much my
        of on or other our ours out re s she should since so some such t than that the their them
        then there these they this those to too up us ve very was we were what when where which
        while who whom whose why will with would you your yours
        aren't can't couldn't didn't doesn't don't hasn't haven't isn't wasn't won't wouldn't
        是 在 他 和 与 那 个 都 也 就 着 过 有 什么 我们 你们 他们 我的 你的 这个 那个 哪个 哪些
        """
    ),
    ["怎么"],
)


def keywords(query_terms: Sequence[str]) -> list[str]:
    """The distinct terms worth searching for: common words count only when there is no other."""
    distinct = list(dict.fromkeys(query_terms))
    if is_one_word(query_terms):
        return distinct
    return [term for term in distinct if term not in _COMMON] or distinct


def is_one_word(query_terms: Sequence[str]) -> bool:
    """Whether a query is one short word in a script with no spaces, such as 咖啡 or 工程师."""
    size = (len(query_terms) + 1) // 2
    singles, pairs = list(query_terms[:size]), list(query_terms[size:])
    return (
        2 <= size <= 4
        and pairs == list(map(operator.add, singles, singles[1:]))
        and (_PARTICLES if size == 2 else _COMMON).isdisjoint(singles)
    )
