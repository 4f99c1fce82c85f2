"""Namespaces as text that sorts as their tuples do, and the users they belong to."""

import functools
import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from agent_memory import InvalidInput
from agent_memory.limits import MAX_ID_BYTES, checked_id

from .limits import MAX_NAMESPACE_BYTES

Namespace = tuple[str, ...]

USERS = ("users",)
"""Each item of this very namespace belongs to the user whose id is its key."""

_PLAIN_USERS = "users~"
"""The first label of `user_namespace(…, plain=True)`. Its own, since "~" escapes only there."""

USER_ID = "{user_id}"

USUAL_PATTERNS: tuple[str, ...] = ("memories/{user_id}", "{user_id}/memories")
"""Where LangMem and LangGraph's guides keep a user's items. The label may be a team's instead."""

# A space ends each label, and what sorts at or before "!" is written as "!" and its code.
_LOW = re.compile("[\x00-!]")
_LOW_ESCAPE = re.compile("!(..)")
_AFTER_ALL = "\U0010ffff" * (MAX_NAMESPACE_BYTES // 4)

# A "%" is escaped only where it would pass for an escape, so "100%" is its own label.
_FORBIDDEN = re.compile(r"[.\x00]|\A\*\Z|%(?=2E|00|2A|25)")
_NOT_PLAIN = re.compile(rb"[^A-Za-z0-9_@+:-]")
_FORBIDDEN_ESCAPE = re.compile("%(2E|00|2A|25)")


def path_of(namespace: Iterable[str]) -> str:
    """The stored form. A namespace's path starts with the path of each of its prefixes."""
    return "".join([_LOW.sub(_low_escape, label) + " " for label in namespace])


@functools.lru_cache(maxsize=4096)
def namespace_of(path: str) -> Namespace:
    labels = path.split(" ")[:-1]
    return tuple([_LOW_ESCAPE.sub(_unescape, each) for each in labels] if "!" in path else labels)


def past(path: str) -> str:
    """The bound above `path` and all the paths under it."""
    return path[:-1] + "!" if path else _AFTER_ALL


def user_namespace(user_id: str | int, *labels: str, plain: bool = False) -> Namespace:
    """`("users", user_id, *labels)`, with what LangGraph forbids in a label percent-encoded.

    Different ids always give different namespaces. `plain` gives another namespace of the user's,
    in the few characters that deepagents' `StoreBackend` accepts.
    """
    rest = [checked_id(label, "A namespace label") for label in labels]
    if plain:
        return (_PLAIN_USERS, *map(_as_plain_label, [checked_id(user_id), *rest]))
    return (*USERS, *map(as_label, [checked_id(user_id), *rest]))


def _as_plain_label(text: str) -> str:
    return _NOT_PLAIN.sub(lambda found: b"~%02X" % ord(found[0]), text.encode()).decode()


def from_label(label: str) -> str:
    return _FORBIDDEN_ESCAPE.sub(_unescape, label)


def as_label(text: str) -> str:
    return _FORBIDDEN.sub(lambda found: f"%{ord(found[0]):02X}", text)


def _low_escape(found: re.Match[str]) -> str:
    return f"!{ord(found[0]):02X}"


def _unescape(found: re.Match[str]) -> str:
    return chr(int(found[1], 16))


def parse_pattern(pattern: str) -> Namespace:
    """The labels of an entry of the setting `user_namespaces`."""
    labels = tuple(pattern.split("/"))
    others = [label for label in labels if label not in (USER_ID, "*")]
    if labels.count(USER_ID) != 1 or not all(re.fullmatch(r"[^.{}*\x00]+", x) for x in others):
        raise InvalidInput(
            f"{pattern!r} must be labels between slashes, with no period, of which exactly one is "
            "{user_id} and any other may be *, as in 'teams/*/{user_id}'"
        )
    return labels


class Owners:
    """Tells whose an item is. The first pattern that matches decides."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [parse_pattern(pattern) for pattern in patterns]
        self._of_namespace = functools.lru_cache(maxsize=4096)(self._match)

    def of(self, namespace: Namespace, key: str) -> str | None:
        return (key or None) if namespace == USERS else self._of_namespace(namespace)

    def pattern(self, namespace: Namespace) -> Namespace | None:
        """The first that matches."""
        for pattern in self._patterns:
            pairs = zip(pattern, namespace, strict=False)
            if len(namespace) >= len(pattern) and all(a in (b, "*", USER_ID) for a, b in pairs):
                return pattern
        return None

    def _match(self, namespace: Namespace) -> str | None:
        if len(namespace) > 1 and namespace[0] == _PLAIN_USERS:
            return unquote(namespace[1].replace("~", "%"))
        if pattern := self.pattern(namespace):
            user_id = from_label(namespace[pattern.index(USER_ID)])
            return user_id if len(user_id.encode()) <= MAX_ID_BYTES else None
        return None

    def prefixes(self, user_id: str | None = None) -> set[str]:
        """Paths under which the patterns put that user's items, or any user's."""
        found = set()
        for labels in self._patterns:
            filled = [
                (as_label(user_id) if user_id else "*") if x == USER_ID else x for x in labels
            ]
            found.add(path_of(filled[: filled.index("*")] if "*" in filled else filled))
        return found
