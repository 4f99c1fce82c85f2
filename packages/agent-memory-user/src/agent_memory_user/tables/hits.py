"""From the hits of an index to their records."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from agent_memory.sql import chunks

T = TypeVar("T")


def fetched(
    hits: Iterable[tuple[str, float]],
    fetch: Callable[[Iterable[str]], Mapping[str, T]],
    first: int,
) -> Iterator[tuple[T, float]]:
    """Those that `fetch` gives, with their scores. `first` are read at once, the rest as needed."""
    for scores in map(dict, chunks(hits, first=first)):
        found = fetch(scores)
        yield from ((found[id_], score) for id_, score in scores.items() if id_ in found)
