"""Moved: use `still_true`."""

from collections.abc import Sequence

from agent_memory import Transaction

from ..tables.additions import Line


def still_stored(tx: Transaction, user_id: str, lines: Sequence[Line]) -> list[Line]:
    return list(lines)
