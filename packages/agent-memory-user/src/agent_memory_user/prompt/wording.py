"""Our own words in the prompt and the report, and how stored text is set beside them."""

import json
import re
from bisect import bisect
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from agent_memory import estimate_tokens

from .. import preferences
from ..language import Languages
from ..messages.tags import harmless
from ..results import MemoryEntry, Profile
from ..tables.memories import Fact

_LINE_BREAK = re.compile("\r\n?|[\v\f\x1c-\x1e\x85\u2028\u2029]")
_HIDDEN = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
"""Control characters, and changes of writing direction."""

_BACKTICKS = re.compile("`{3,}")
_OUR_LABELS = ("Name", "Background", "User", "Interactions", "Last interaction", "Memories")


def cost(line: str) -> int:
    return estimate_tokens(line + "\n")


def cut(line: str, tokens: int) -> str:
    lengths = range(1, min(len(line), 4 * tokens))
    return line[: bisect(lengths, tokens, key=lambda length: cost(line[:length] + "…"))] + "…"


def item(label: str, text: str) -> str:
    """A quotation, as it was written. Several lines stand in a fence that they cannot close."""
    label, text = one_line(label), _plain(text)
    if "\n" not in text:
        return f"{label}: {text}"
    fence = "`" * (1 + max(map(len, _BACKTICKS.findall(text)), default=2))
    return f"{label}:\n{fence}\n{text}\n{fence}"


def one_line(text: str) -> str:
    return " ".join(_plain(text).split())


def _plain(text: str) -> str:
    if not text.isprintable():
        text = _HIDDEN.sub(" ", _LINE_BREAK.sub("\n", text))
    return harmless(text.strip())


def _entry(label: str, value: Any) -> str:
    """An entry of a list. Its further lines are indented, so they begin no entry or heading."""
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        value = ", ".join(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return f"- {label}: {_plain(text)}".replace("\n", "\n    ")


class Wording:
    """Lines for one user. Each opens with a label of ours, never with stored text.

    They are in the `chosen` language or, if there is none, in that of the user's own `texts`.
    """

    def __init__(
        self, languages: Languages, chosen: Mapping[str, Any], texts: Iterable[str]
    ) -> None:
        tag = chosen.get("language")
        language = languages.named(tag) if tag else languages.of(texts)
        self._words = language.headings if language else {}
        self.zone = preferences.zone(chosen)

    def __call__(self, english: str) -> str:
        return self._words.get(english, english)

    def heading(self, english: str) -> str:
        return f"## {self(english)}"

    def entry(self, name: str, value: Any) -> str:
        is_ours = name in _OUR_LABELS or name in preferences.KINDS
        return _entry(self(name) if is_ours else f'"{one_line(name)}"', value)

    def entries(self, values: Mapping[str, Any]) -> dict[str, str]:
        """A line for each name."""
        return {name: self.entry(name, v) for name, v in values.items() if v not in ([], {})}

    def profile(self, profile: Profile) -> dict[str, str]:
        lines = self.entries({"Name": profile.name} if profile.name else {})
        if isinstance(profile.context, dict):
            return lines | {f".{key}": line for key, line in self.entries(profile.context).items()}
        return lines | self.entries({"Background": profile.context} if profile.context else {})

    def summary(self, profile: Profile) -> list[str]:
        return [f"> {text}".replace("\n", "\n> ")] if (text := _plain(profile.summary)) else []

    def memory(self, entry: MemoryEntry | Fact) -> str:
        dates = self.date(entry.created_at)
        if entry.expires_at:
            dates += f" {self('until')} {self.date(entry.expires_at)}"
        return _entry(dates, entry.content)

    def date(self, moment: datetime) -> str:
        return moment.astimezone(self.zone).date().isoformat()
