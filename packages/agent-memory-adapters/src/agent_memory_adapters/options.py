"""What both adapters can be told."""

from collections.abc import Collection
from typing import Any, TypedDict


class Options(TypedDict, total=False):
    """Those of `UserMemory.prepare`."""

    budget_tokens: int
    learn: bool
    record: bool
    history: bool
    shared: Collection[str]
    record_results: Collection[str]
    propose: bool


def only(options: Options, *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in names}
