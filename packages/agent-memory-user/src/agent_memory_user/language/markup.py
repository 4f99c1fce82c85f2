"""What applications put around the words that a user typed."""

import re

_NAME = r"[a-z][\w:-]{0,40}"
_RECALLED = "memor|recall|retriev|context|history|knowledge|facts|profile|summary|remind"
_ATTRIBUTES = r"(?:\s[^<>]{0,500})?"

# An element that is never closed runs to the end, so no part of a text is searched twice.
_ELEMENT = re.compile(rf"<({_NAME}){_ATTRIBUTES}(?<!/)>.*?(?:</\1\s?>|\Z)", re.I | re.S)
_RECALLED_BLOCK = re.compile(
    rf"<((?=[\w:-]{{0,30}}?(?:{_RECALLED})){_NAME}){_ATTRIBUTES}(?<!/)>.*?(?:</\1\s?>|\Z)",
    re.I | re.S,
)

_MENTION = r"<[@!][^<>\s]{1,80}>|(?<![\w.@])@\w(?:[\w-]|[.@]\w){0,80}"
_TIME = r"\d{4}[-/]\d\d[-/]\d\d|\d:\d\d"
_STAMP = (
    rf"[\[(](?=[^\])\n]{{0,60}}?(?:{_TIME}))[^\])\n]{{1,80}}[\])]"
    r"|\d{4}-\d\d-\d\d[ T]\d\d:\d\d[\d:.+-]{0,16}(?:Z| ?(?:UTC|GMT))?"
)
_HEADER = re.compile(rf"\A(?:\s{{0,9}}(?:{_MENTION}|{_STAMP}) ?[:,–—-]?){{1,9}}")
_ANY_MENTION = re.compile(_MENTION)


def without_recalled(text: str) -> str:
    """The text less blocks such as `<memories>`, in which an application adds what it recalled."""
    return _RECALLED_BLOCK.sub("\n", text) if "<" in text else text


def without_header(text: str) -> str:
    """The text less the mentions and the time stamp before it, unless they are all that it has."""
    found = _HEADER.match(text)
    return (found and text[found.end() :].lstrip()) or text


def without_markup(text: str) -> str:
    """The text less its header, and all elements and mentions."""
    return _ANY_MENTION.sub(",", without_header(_ELEMENT.sub("\n", text).lstrip()))
