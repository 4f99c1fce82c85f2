"""The tags around all that we add to a request."""

import re

OPEN, CLOSE = "<user_memory>", "</user_memory>"

_LIKE_OURS = re.compile(r"[<＜](?=[\s/]{0,9}user[_ -]?memory)", re.IGNORECASE)


def harmless(text: str) -> str:
    """The text with nothing that could pass for one of our tags."""
    return _LIKE_OURS.sub("&lt;", text) if "<" in text or "＜" in text else text


def without_blocks(text: str) -> str:
    """The text less what stands between our tags, which is memory and was not said."""
    kept, at = [], 0
    while (start := text.find(OPEN, at)) >= 0 and (stop := text.find(CLOSE, start)) >= 0:
        kept.append(text[at:start])
        at = stop + len(CLOSE)
    return "".join([*kept, text[at:]])
