"""One page of a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

PAGE_SIZE = 20
MAX_PAGE = 10**7


@dataclass(frozen=True)
class Page(Generic[T]):
    items: Sequence[T]
    number: int
    more: bool


@dataclass(frozen=True)
class Window:
    """What to ask for: a page and one item more, which tells whether another page follows."""

    number: int
    limit = PAGE_SIZE + 1

    @property
    def offset(self) -> int:
        return (self.number - 1) * PAGE_SIZE

    @property
    def end(self) -> int:
        return self.offset + self.limit

    def page(self, found: Sequence[T]) -> Page[T]:
        """From what `limit` and `offset` gave."""
        return Page(found[:PAGE_SIZE], self.number, len(found) > PAGE_SIZE)

    def cut(self, from_start: Sequence[T]) -> Page[T]:
        """From a list that begins with the first page."""
        return self.page(from_start[self.offset : self.end])


def page_of(offset: int) -> int:
    return offset // PAGE_SIZE + 1
