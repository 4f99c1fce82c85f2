"""Stored text as HTML that can run and load nothing: with a phrase marked, or as Markdown."""

from collections.abc import Sequence
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from agent_memory.phrases import Phrase

_BEFORE_A_HIT = 60
_LONGEST_MARKDOWN = 20_000
_DEEPEST = 16


def marked(text: str, phrase: Phrase) -> Markup:
    html, done = [], 0
    for start, end in phrase.places(text):
        html += [escape(text[done:start]), "<mark>", escape(text[start:end]), "</mark>"]
        done = end
    rest = escape(text[done:])
    return Markup("".join([*html, rest])) if html else rest


def excerpt(text: str, phrase: Phrase, most: int = 240) -> Markup:
    """About `most` characters, from the start or else from just before the phrase."""
    if len(text) <= most:
        return marked(text, phrase)
    start, end = next(phrase.places(text), (0, 0))
    first = 0 if end <= most else max(start - _BEFORE_A_HIT, 0)
    first = max(text.find(" ", first, start) + 1, first) if first else 0
    last = max(first + most, end)
    return marked("…" * (first > 0) + text[first:last] + "…" * (last < len(text)), phrase)


def markdown(text: str) -> Markup | None:
    """`None` if it is too long to parse quickly, or nests so deeply that text would be dropped."""
    if len(text) > _LONGEST_MARKDOWN:
        return None
    tokens = _MARKDOWN.parse(text)
    if any(token.level >= _DEEPEST - 1 for token in tokens):
        return None
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def _address(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    """A link or an image is shown with its address, which cannot be clicked and is not fetched."""
    token = tokens[index]
    if token.type == "link_close":
        token = next(tokens[n] for n in range(index, -1, -1) if tokens[n].type == "link_open")
    address = token.attrGet("href") or token.attrGet("src") or ""
    return str(Markup('{} <bdi class="address">{}</bdi>').format(token.content, address))


def _instead(html: str) -> Any:
    return lambda *_: html


_MARKDOWN = MarkdownIt("js-default", {"breaks": True, "maxNesting": _DEEPEST})
_MARKDOWN.disable(["autolink", "reference"])
_MARKDOWN.add_render_rule("link_close", _address)
_MARKDOWN.add_render_rule("image", _address)
for _kind, _html in {
    "link_open": "",
    # A reply's headings are not the page's.
    "heading_open": '<p class="title">',
    "heading_close": "</p>",
    # A column's alignment would be an inline style, which the content security policy forbids.
    "th_open": "<th>",
    "td_open": "<td>",
}.items():
    _MARKDOWN.add_render_rule(_kind, _instead(_html))
