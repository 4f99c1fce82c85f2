"""Cutting a turn into passages: the parts that are ranked, and quoted, one by one.

Sizes are bytes of UTF-8, which hold about as much meaning in every script.
"""

import re
from collections.abc import Iterator

from .text import sentences

_SHORT_TURN = 160
_SHORTEST_SENTENCE = 30
_PARAGRAPH = 400
_LONGEST_SENTENCE = 600
_LONGEST_BLOCK = 2_000
_PASTED = 3_000
"""A longer turn was not typed, so it is cut as coarsely as a reply."""

_CODE = re.compile(r"^[ \t]*```.*?(?:^[ \t]*```+[ \t]*$\n*|\Z)", re.MULTILINE | re.DOTALL)


def of_message(text: str) -> list[str]:
    """A short message whole, and a long one by sentences. Joined, the passages are the text."""
    if _size(text) <= _SHORT_TURN:
        return [text]
    if _size(text) > _PASTED:
        return of_reply(text)
    passages = [""]
    for piece in _pieces(text):
        size = _size(passages[-1])
        if size >= _PARAGRAPH or min(size, _size(piece)) >= _SHORTEST_SENTENCE:
            passages.append("")
        passages[-1] += piece
    return passages


def of_reply(text: str) -> list[str]:
    """A few sentences at a time, ending with a line where that leaves enough."""
    passages = [""]
    for piece in _pieces(text):
        size = _size(passages[-1])
        ends_paragraph = size >= _PARAGRAPH // 2 and passages[-1].endswith("\n\n")
        if ends_paragraph or (size >= _SHORTEST_SENTENCE and size + _size(piece) > _PARAGRAPH):
            passages.append("")
        passages[-1] += piece
    return passages


def of_tool_call(text: str) -> list[str]:
    """Whole where it fits, since a call is of no use in parts."""
    return list(_within(text, _LONGEST_BLOCK))


def _pieces(text: str) -> Iterator[str]:
    """Its sentences and its blocks of code, in turn."""
    start = 0
    for block in _CODE.finditer(text):
        yield from _sentences(text[start : block.start()])
        yield from _within(block[0], _LONGEST_BLOCK)
        start = block.end()
    yield from _sentences(text[start:])


def _sentences(text: str) -> Iterator[str]:
    for sentence in sentences(text):
        yield from _within(sentence, _LONGEST_SENTENCE)


def _within(text: str, most: int) -> Iterator[str]:
    """Parts of at most that size, cut after a line, a clause or a word if there is one."""
    start = 0
    while True:
        part = text[start : start + most].encode()[:most].decode(errors="ignore")
        if start + len(part) == len(text):
            yield part
            return
        cuts = (part.rfind(mark, len(part) // 2) + 1 for mark in "\n,，、 ")
        end = next(filter(None, cuts), len(part))
        yield part[:end]
        start += end


def _size(text: str) -> int:
    return len(text.encode())
