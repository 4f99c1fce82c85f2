"""One page of a list."""

from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T")

PAGE_SIZE = 20
MAX_PAGE = 10**7
DEEPEST_SEARCH = 1000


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

    async def found(
        self,
        exact: Callable[[int], Awaitable[Sequence[T]]],
        ranked: Callable[[int], Awaitable[Sequence[T]]],
        identity: Callable[[T], Hashable],
    ) -> Page[T]:
        """What holds the exact text, then the ranked matches. Each is asked for so many."""
        most = min(self.end, DEEPEST_SEARCH)
        hits = {identity(hit): hit for hit in await exact(most)}
        if len(hits) < most:
            for hit in await ranked(most):
                hits.setdefault(identity(hit), hit)
        return self.cut(list(hits.values())[:most])


def page_of(offset: int) -> int:
    return offset // PAGE_SIZE + 1
