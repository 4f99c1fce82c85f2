"""Checkpoints and values as the `type` and bytes of a row, compact or stock, and back."""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

from langgraph.constants import START

from agent_memory import Transaction

from ..errors import ThreadDamaged, decoding
from ..langgraph_private import DeltaSnapshot, TranscriptRef
from ..tables import parts, threads
from ..tables.threads import Expect
from .envelope import COMPACT, Envelope, unwrap, wrap
from .parts import Parts
from .serializer import Packer, Piece, Typed
from .splitter import MAX_STATE_BYTES, Node, Splitter, Tag, join, too_large

_VERSION_DIGITS = 32

_LETTERS = {
    "channel_values": "C",
    "channel_versions": "V",
    "versions_seen": "S",
    "updated_channels": "U",
}
_SWAPS = _LETTERS | {letter: name for name, letter in _LETTERS.items()}


class Draft(NamedTuple):
    """A row as it was when its call was made. Without `groups`, it is a stock row."""

    typed: Typed
    groups: list[list[Piece]] | None = None


class Drafter:
    """Makes drafts, ahead of their transaction."""

    def __init__(self, packer: Packer, *, compact: bool) -> None:
        self._packer = packer
        self._compact = compact

    def value(self, value: Any) -> Draft:
        if value is None or not self._compact:
            return self._stock(value)
        splitter = Splitter(self._packer)
        return Draft(self._packer.dump(splitter.split(value)), splitter.groups)

    def checkpoint(self, checkpoint: Mapping[str, Any], recent: Sequence[Piece] = ()) -> Draft:
        if not self._compact:
            return self._stock(checkpoint)
        splitter = Splitter(self._packer, recent)
        fields = _with_versions(checkpoint, _short)
        fields["channel_values"] = nodes = {}
        for channel, value in checkpoint["channel_values"].items():
            nodes[channel] = splitter.split(value, states=int(channel == START))
        return Draft(self._packer.dump(_with_names_swapped(fields)), splitter.groups)

    def _stock(self, value: Any) -> Draft:
        typed = self._packer.dump(value)
        if len(typed[1]) > MAX_STATE_BYTES:
            raise too_large()
        return Draft(typed)


@dataclass(slots=True)
class Outline:
    """A checkpoint whose large values have not been loaded."""

    fields: dict[str, Any]
    nodes: dict[str, Node]
    envelope: Envelope

    def lacking(self) -> set[str]:
        """The channels that have been written but have no value here."""
        return set(self.fields["channel_versions"].keys() - self.nodes.keys())

    def is_snapshot(self, channel: str) -> bool:
        return bool(self.nodes[channel][0] == Tag.SNAPSHOT)

    def pointers(self) -> dict[str, TranscriptRef]:
        return {
            channel: TranscriptRef(*node[1:])
            for channel, node in self.nodes.items()
            if node[0] == Tag.POINTER
        }


class OpenThread(Parts):
    """One thread inside one transaction: its rows' values, on top of its parts."""

    def request(self, rows: Iterable[Typed]) -> None:
        """Send ahead the query that loading these rows would have to wait for."""
        with contextlib.suppress(ThreadDamaged):  # Loading them will say so.
            groups = [group for row in rows for group in self._envelope(*row).groups]
            self._request_ranges(chain(*groups))

    def encode(self, draft: Draft, basis: dict[str, int] | None = None) -> Typed:
        """The row's columns. Its new parts wait for `save`."""
        if draft.groups is None:
            return draft.typed
        return COMPACT, wrap(self._store(draft.groups), basis or {}, *draft.typed)

    def values(self, rows: Sequence[Typed]) -> list[Any]:
        """The value of each row, with one query for all the parts that they cite."""
        envelopes = [self._envelope(*row) for row in rows]
        seqs = iter(self._fetch([group for envelope in envelopes for group in envelope.groups]))
        values = []
        with decoding(self.id):
            for (type_, _), envelope in zip(rows, envelopes, strict=True):
                groups = list(islice(seqs, len(envelope.groups)))
                tree = self._packer.serde.loads_typed((envelope.type, envelope.payload))
                values.append(self._join(tree, groups) if type_ == COMPACT else tree)
        return values

    def outline(self, type_: str, blob: bytes) -> Outline:
        envelope = self._envelope(type_, blob)
        with decoding(self.id):
            fields = self._packer.serde.loads_typed((envelope.type, envelope.payload))
            if type_ == COMPACT:
                fields = _with_names_swapped(fields)
                return Outline(_with_versions(fields, _full), fields["channel_values"], envelope)
            values = fields["channel_values"]
            return Outline(fields, {name: _whole(v) for name, v in values.items()}, envelope)

    def checkpoint(self, outline: Outline) -> dict[str, Any]:
        groups = self._fetch(outline.envelope.groups)
        with decoding(self.id):
            values = self._join([Tag.DICT, outline.nodes], groups)
        return outline.fields | {"channel_values": values}

    def _envelope(self, type_: str, blob: bytes) -> Envelope:
        return unwrap(self.id, blob) if type_ == COMPACT else Envelope((), {}, type_, blob)

    def _join(self, node: Node, groups: list[list[int]]) -> Any:
        return join(node, lambda number: self._values_at(groups[number]))


def save(tx: Transaction, opened: Iterable[OpenThread], expect: Expect | None = None) -> None:
    """Store the rows of these threads, and their new parts."""
    changes, added = [], []
    for thread in opened:
        old, new, its_parts = thread.change()
        changes.append((old, new))
        added += its_parts
    threads.save(tx, changes, expect)
    if added:
        parts.insert(tx, added)


def _whole(value: Any) -> Node:
    """A stock row's value as a node."""
    if isinstance(value, TranscriptRef):
        return [Tag.POINTER, *value]
    if isinstance(value, DeltaSnapshot):
        return [Tag.SNAPSHOT, [Tag.INLINE, value.value]]
    return [Tag.INLINE, value]


def _with_names_swapped(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Long field names as letters, and back. A swap undoes itself, whatever the fields are."""
    return dict(zip(map(_SWAPS.get, fields, fields), fields.values(), strict=True))


def _with_versions(
    checkpoint: Mapping[str, Any], change: Callable[[Mapping[str, Any]], dict[str, Any]]
) -> dict[str, Any]:
    fields = dict(checkpoint)
    if "channel_versions" in fields:
        fields["channel_versions"] = change(fields["channel_versions"])
    if seen := fields.get("versions_seen"):
        fields["versions_seen"] = dict(zip(seen, map(change, seen.values()), strict=True))
    return fields


def _short(versions: Mapping[str, Any]) -> dict[str, Any]:
    """LangGraph's versions are padded with zeros, which would be half of a compact row."""
    short = dict(versions)
    for channel, version in versions.items():
        if isinstance(version, str) and version.find(".") == _VERSION_DIGITS and version[0] == "0":
            short[channel] = [version.lstrip("0")]
    return short


def _full(versions: Mapping[str, Any]) -> dict[str, Any]:
    full = dict(versions)
    for channel, version in versions.items():
        if isinstance(version, list):
            full[channel] = "0" * (_VERSION_DIGITS - version[0].find(".")) + version[0]
    return full
