"""Our own words in the prompt and the report, and how stored text is set beside them."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any

from .. import preferences
from ..language.chinese.headings import HEADINGS as _CHINESE
from ..results import MemoryEntry, Profile
from ..tables.memories import Fact

_HAN = re.compile("[\u3400-\u9fff]+")
_KANA = re.compile("[\u3040-\u30ff]")
_OTHER_WORD = re.compile(r"[^\W\d_\u3400-\u9fff]+")
_SAMPLE = 200

_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
"""Line breaks, control characters and changes of writing direction."""

_HEADING_MARK = re.compile(r"(?<![\w#])#+(?= |$)")


def inert(value: Any) -> str:
    """A stored value on one line, where it can open no heading and no tag, nor close one."""
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        value = ", ".join(value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if "  " in text or not text.isprintable():
        text = _BLANKS.sub(" ", text)
    text = text.strip().replace("<", "&lt;")
    return _HEADING_MARK.sub(lambda mark: "&#35;" * len(mark[0]), text) if "#" in text else text


def _mostly_chinese(samples: Iterable[str]) -> bool:
    text = " ".join(sample[:_SAMPLE] for sample in samples)
    han = sum(map(len, _HAN.findall(text)))
    return han > len(_OTHER_WORD.findall(text)) + 3 * len(_KANA.findall(text))


class Wording:
    """Lines for one user. Each opens with a label of ours, never with stored text.

    They are in the `chosen` language or, if there is none, in that of the user's own text.
    """

    def __init__(
        self,
        chosen: Mapping[str, Any],
        profile: Profile,
        entries: Sequence[MemoryEntry | Fact],
        query: str = "",
    ) -> None:
        if language := chosen.get("language"):
            chinese = language.partition("-")[0] == "zh"
        else:
            # Stored text decides before the query does, so headings stay put from turn to turn.
            own = [entry.content for entry in entries[:20]] or [query, str(profile.context)]
            chinese = _mostly_chinese([*own, profile.name or "", profile.summary])
        self._words = _CHINESE if chinese else {}
        self._zone = preferences.zone(chosen)

    def __call__(self, english: str) -> str:
        return self._words.get(english, english)

    def heading(self, english: str) -> str:
        return f"## {self(english)}"

    def item(self, name: str, value: Any) -> str:
        label = self(name) if name in _CHINESE else f'"{inert(name)}"'
        return f"- {label}: {inert(value)}"

    def items(self, values: Mapping[str, Any]) -> dict[str, str]:
        """A line for each name."""
        return {name: self.item(name, v) for name, v in values.items() if v not in ([], {})}

    def profile(self, profile: Profile) -> dict[str, str]:
        lines = self.items({"Name": profile.name} if profile.name else {})
        if isinstance(profile.context, dict):
            return lines | {f".{name}": line for name, line in self.items(profile.context).items()}
        return lines | self.items({"Background": profile.context} if profile.context else {})

    def summary(self, profile: Profile) -> list[str]:
        return [f"> {text}"] if (text := inert(profile.summary)) else []

    def memory(self, entry: MemoryEntry | Fact) -> str:
        dates = self.date(entry.created_at)
        if entry.expires_at:
            dates += f" {self('until')} {self.date(entry.expires_at)}"
        return f"- {dates}: {inert(entry.content)}"

    def date(self, moment: datetime) -> str:
        return moment.astimezone(self._zone).date().isoformat()
