"""Fetching the rows of many ids in few statements."""

from collections.abc import Iterable, Iterator, Sized
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

_LARGEST_PAGE = 500


def in_pages(items: Iterable[T], first: int = _LARGEST_PAGE) -> Iterator[list[T]]:
    """Pages that grow from `first`, since a filter that thins out one will thin out the next."""
    rest, size = iter(items), first
    while page := list(islice(rest, size := min(size, _LARGEST_PAGE))):
        yield page
        size *= 4


def marks(values: Sized) -> str:
    """A placeholder for each value."""
    return ", ".join("?" * len(values))
