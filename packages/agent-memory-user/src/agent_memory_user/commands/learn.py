"""`agent-memory memories learn`"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import click

from agent_memory import AgentMemory, InvalidInput, Transaction, blocking
from agent_memory.cli import (
    confirm,
    json_option,
    must_exist,
    pass_memory,
    progress,
    show,
    yes_option,
)
from agent_memory.limits import checked_id

from ..learning import learn_pending
from ..learning.pending import Outcome
from ..learning.workers import AT_ONCE
from ..service import UserMemoryService
from ..tables import queue
from ..tables.scope import owner
from ..tables.turns import USER

_MOST_FAILURES = 3


@click.command()
@click.option("--user", metavar="ID", help="Only this user's turns.")
@click.option("--history", is_flag=True, help="Also every recorded turn that it has not read.")
@click.option("--rules", is_flag=True, help="Let the rules decide, if no extractor is set.")
@yes_option
@json_option
@must_exist
@pass_memory
def learn(memory: AgentMemory, user: str | None, history: bool, rules: bool) -> None:
    """Learn now from the turns that wait for the extractor."""
    service: UserMemoryService = memory.user_memory
    service.workers.stop()
    chosen = None if user is None else checked_id(user)
    if not (service.extractor or rules) and (history or _waiting(service, chosen)):
        raise InvalidInput(
            "No extractor is set here. Name the model in AGENT_MEMORY_USER_MEMORY__EXTRACTOR, "
            "or pass --rules to learn without one."
        )
    if history:
        confirm("Learn from all that was recorded, even with learning switched off?")
        for each in [chosen] if chosen else memory.list_users():
            queue_all = partial(queue.add_unread, user_id=each, speaker=USER)
            service.db.write(queue_all, subject=each)
    waiting = _waiting(service, chosen)
    with progress("Learning", sum(waiting.values())) as advance:
        counts = _Run(service, advance).learn_for(list(waiting))
    message = "Turns learned: {turns:,}; by the rules: {by_rules:,}; memories: {memories:,}."
    show(counts, message=message.format(**counts))


def _waiting(service: UserMemoryService, user_id: str | None) -> dict[str, int]:
    def read(tx: Transaction) -> dict[str, int]:
        return {each: n for each, n in queue.counts(tx).items() if user_id in (None, each)}

    return service.db.read(read)


class _Stopped(Exception):
    pass


class _Run:
    """Learns for several users at a time, and stops rather than leave everything to the rules."""

    def __init__(self, service: UserMemoryService, advance: Callable[[int], None]) -> None:
        self._service, self._advance = service, advance
        self._counts = {"turns": 0, "by_rules": 0, "memories": 0}
        self._failures_in_a_row = 0
        self._lock, self._stop = threading.Lock(), threading.Event()

    def learn_for(self, users: list[str]) -> dict[str, int]:
        pool = ThreadPoolExecutor(AT_ONCE)
        try:
            self._counts["memories"] = sum(pool.map(self._learn, users))
        except _Stopped:
            raise click.ClickException(
                f"The extractor failed on {_MOST_FAILURES} batches in a row, as the warnings above "
                "say. The rules decided those, and the other turns still wait."
            ) from None
        finally:
            self._stop.set()
            pool.shutdown(cancel_futures=True)
        return self._counts

    def _learn(self, user_id: str) -> int:
        if self._stop.is_set():
            raise _Stopped
        return len(blocking(learn_pending)(self._service, owner(user_id), report=self._note))

    def _note(self, outcome: Outcome) -> None:
        turns = len(outcome.learned)
        with self._lock:
            self._advance(turns)
            self._counts["turns"] += turns
            self._counts["by_rules"] += turns * outcome.by_rules
            if turns and self._service.extractor:
                self._failures_in_a_row = (self._failures_in_a_row + 1) * outcome.by_rules
            if self._failures_in_a_row >= _MOST_FAILURES:
                self._stop.set()
        if self._stop.is_set():
            raise _Stopped
