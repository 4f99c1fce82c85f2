"""Finding the turns that match a query: for the application, or for a model."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime

from agent_memory import Text, Transaction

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
) -> Iterator[tuple[Stored, float]]:
    """Best first, each read when it is needed. `first` is how many will probably be."""
    from agent_memory.search import best_first

    from ..tables.history import History, between
    from .match import Match
    from .query import Query
    from .ranker import turn_scores

    if not (corpus := service.turn_index.corpus(tx, scope.user_id)):
        return
    history = corpus.derived(History)
    read = Query(query, service.languages, service.zone(tx, scope.user_id))
    wanted = history.readable(corpus, scope, without, service.unexpired(since))
    wanted &= between(history.at, None, until) & (~history.is_call | tools)
    scores = turn_scores(Match(corpus, history, read, wanted))
    hits = ((history.id_of(corpus, turn), score) for turn, score in best_first(scores))
    for stored, score in turns.ranked(tx, scope, hits, first):
        # A question that was recorded is no answer to itself.
        if not (read.asks and stored.turn.text.strip() == query.text.strip()):
            yield stored, score


def for_a_model(
    tx: Transaction,
    service: UserMemoryService,
    scope: Scope,
    query: Text,
    *,
    first: int,
    without: Collection[str] = (),
) -> Iterator[tuple[Stored, Turn, float]]:
    """The matches of which something may be shown, each beside a copy that holds only that."""
    found = matching(
        tx, service, scope.for_a_model(), query, first=first, without=without, tools=True
    )
    for stored, score in found:
        if text := stored.for_a_model():
            yield stored, replace(stored.turn, text=text), score
