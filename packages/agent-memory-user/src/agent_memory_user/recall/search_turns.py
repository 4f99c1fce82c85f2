"""Finding the turns that match a query: for the application, or for a model."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime

from agent_memory import Text, Transaction

from .. import recall
from ..results import Turn
from ..service import UserMemoryService
from ..tables import turns
from ..tables.scope import Scope
from ..tables.turns import Stored


def matching(
    tx: Transaction,
    service: UserMemoryService,
    scope: Scope,
    query: Text,
    *,
    first: int,
    without: Collection[str] = (),
    since: datetime | None = None,
    until: datetime | None = None,
    tools: bool = False,
    for_prompt: bool = False,
) -> Iterator[tuple[Stored, float]]:
    """Best first, each read when it is needed. `first` is how many will probably be."""
    corpus, zone = service.turn_index.corpus(tx, scope.user_id), service.zone(tx, scope.user_id)
    hits = recall.rank_turns(
        corpus,
        query,
        zone,
        without=without,
        since=service.unexpired(since),
        until=until,
        for_prompt=for_prompt,
    )
    return turns.ranked(tx, scope, hits, first)


def for_a_model(
    tx: Transaction,
    service: UserMemoryService,
    scope: Scope,
    query: Text,
    *,
    first: int,
    without: Collection[str] = (),
    for_prompt: bool = False,
) -> Iterator[tuple[Stored, Turn, float]]:
    """The matches of which something may be shown, each beside a copy that holds only that."""
    found = matching(
        tx, service, scope.for_a_model(), query, first=first, without=without, for_prompt=for_prompt
    )
    for stored, score in found:
        if text := stored.for_a_model():
            yield stored, replace(stored.turn, text=text), score
