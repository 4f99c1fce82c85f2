"""The tags around all that we add to a request."""

import re

OPEN, CLOSE = "<user_memory>", "</user_memory>"

_LIKE_OURS = re.compile(r"[<＜](?=[\s/]{0,9}user[_ -]?memory)", re.IGNORECASE)
_RECALLED = re.compile(r"<([\w-]{0,30}(?:memories|[_-]memory))(?:\s[^<>]{0,200})?>", re.IGNORECASE)


def harmless(text: str) -> str:
    """The text with nothing that could pass for one of our tags."""
    return _LIKE_OURS.sub("&lt;", text) if "<" in text or "＜" in text else text


def without_blocks(text: str) -> str:
    """The text less the memory that we or another library put into it, which was not said."""
    if "<" not in text:
        return text
    kept, at = [], 0
    while (start := _RECALLED.search(text, at)) and (
        (stop := text.find(closing := f"</{start[1]}>", start.end())) >= 0
    ):
        kept.append(text[at : start.start()])
        at = stop + len(closing)
    return "".join([*kept, text[at:]])
