"""Finding the sentences in which a user speaks as themselves, and means it."""

import re
import unicodedata
from collections.abc import Sequence

from ...language import Grammar
from ...language.markup import without_markup
from ...language.text import EMOJI, LONGEST_MESSAGE, narrowed, sentences

FOREIGN = "\ufffc"
"""Stands where someone else's words were. No clause that has it is read."""

LONGEST_CLAUSE = 200
"""Nobody states one fact at more length, and the bound keeps every pattern quick."""

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\ufe0f\ufeff]")
_IRONY = re.compile("[🙄🙃😒🤥]")
_EMOJI = re.compile(rf"{EMOJI}|(?<!\w)[:;]-?[()DP](?!\w)|<3|~+")
_BLOCK = re.compile(r"```.*?(?:```|\Z)|\"\"\".*?(?:\"\"\"|\Z)|^[ \t]*>[^\n]*", re.DOTALL | re.M)
_QUOTED = re.compile(
    r"\"[^\"]*\"?|“[^”]*”?|«[^»]*»?|「[^」]*」?|『[^』]*』?|`[^`\n]*`|\*[^*\n]+\*"
    r"|(?<!\w)'(?:[^'\n]|(?<=\w)'(?=\w)){1,300}'(?!\w)"
)
_BULLET = re.compile(r"^\s*(?:(?:[-*•]|\d{1,2}[.)])\s+|\d{1,2}、)")
_COLON = re.compile(r":(?!\d\d|//)")


def own_sentences(message: str, grammars: Sequence[Grammar]) -> list[str]:
    """The sentences of a message, less quotations, pasted text, games and jokes."""
    text = unicodedata.normalize("NFKC", narrowed(message[:LONGEST_MESSAGE]))
    text = without_markup(_INVISIBLE.sub("", text)).replace("‘", "'").replace("**", "").strip()
    if _IRONY.search(text) or (text.startswith("*") and not _BULLET.match(text)):
        return []
    text = _EMOJI.sub(",", text)
    if not text or any(grammar.finds(grammar.jokes, text) for grammar in grammars):
        return []
    own: list[str] = []
    for piece in sentences(_QUOTED.sub(FOREIGN, _BLOCK.sub("\n", text))):
        sentence = " ".join(_BULLET.sub("", piece).split())
        cues = (each.finds(x, sentence) for each in grammars for x in (each.samples, each.games))
        if starts := [cue.start() for cue in cues if cue]:
            return [*own, sentence[: min(starts)] + FOREIGN]
        lead, *rest = _COLON.split(sentence, maxsplit=1)
        if rest and not any(_ends_in_an_opener(grammar, lead) for grammar in grammars):
            return [*own, lead]
        own.append(",".join([lead, *rest]))
    return own


def _ends_in_an_opener(grammar: Grammar, lead: str) -> bool:
    return not without_openers(grammar, lead.rpartition(",")[2].strip())


def without_openers(grammar: Grammar, clause: str) -> str:
    return grammar.compile(f"^(?:(?:{grammar.openers}) ?){{1,6}}").sub("", clause)
