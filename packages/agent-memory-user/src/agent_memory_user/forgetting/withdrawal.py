"""All that must go when something is taken back. It only reads: `take_back` writes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Self

from agent_memory import Transaction

from ..results import MemoryEntry, Source
from ..tables import additions, memories, recalls, sources, summary, turns
from ..tables.scope import owner
from ..tables.turns import Stored
from ..tables.withheld import FORGOTTEN, REQUEST, Span
from .hiding import Hiding
from .search import Search
from .topics import Sentence


class Withdrawal:
    """What is to be withheld, ended and deleted. Each method adds the share of one cause.

    Attributes:
        is_asked_for: Whether the user wants it forgotten, so that not even a restore undoes it.
        stays_in_threads: Whether threads keep the lines they were sent, and are told of a change.
        settled: Memories that have ended, and whose sentences `hidden` has.
        ended: Memories that the user asked in words to have forgotten.
        unsourced: For each memory, the places in which it no longer counts as said.
        unsaid: The turns that count as never said. What they ended holds again.
        summary: What may stay of the extractor's summary, if not all of it.
    """

    def __init__(self, tx: Transaction, search: Search, agent: str | None = None) -> None:
        self.tx, self.search, self.user_id = tx, search, search.user_id
        self.hidden = Hiding(tx, search, agent)
        self.is_asked_for = self.stays_in_threads = False
        self.settled: list[str] = []
        self.ended: dict[str, MemoryEntry] = {}
        self.deleted_memories: dict[str, MemoryEntry] = {}
        self.deleted_turns: dict[str, Stored] = {}
        self.unsourced: dict[str, list[Source]] = {}
        self.unsaid: set[str] = set()
        self.summary: str | None = None

    def forget(self, entry: MemoryEntry) -> Self:
        """Delete a memory, and withhold every sentence that states it."""
        self.is_asked_for, self.deleted_memories[entry.id] = True, entry
        self.hidden.memory(entry)
        return self.without_summary()

    def end(self, entry: MemoryEntry) -> None:
        """The same, but the memory stays as history."""
        self.ended[entry.id] = entry
        self.hidden.memory(entry)

    def forget_turn(self, records: Sequence[Stored]) -> Self:
        """Delete the records of a message, and withhold what any reply says of it."""
        self.is_asked_for = True
        self.unsay(records).hidden.echoes_of(records, anywhere=True)
        self.hidden.sources(records, self.search.topic(records[0].turn.text), FORGOTTEN)
        return self.without_summary()

    def asked_in(self, turn_id: str | None, text: str) -> Self:
        """Withhold a text from the turn that had it forgotten, and all of the reply to come."""
        for asking in turns.by_id(self.tx, owner(self.user_id), filter(None, [turn_id])).values():
            told = self.hidden.where(asking, self.search.topic(text).is_touched_by)
            self.hidden.add(asking, told, REQUEST)
            self.hidden.spans[asking.turn.id].add(Span(0, 0, REQUEST))
        return self

    def correct(self, old: MemoryEntry, content: str) -> Self:
        """Withhold a memory's old wording."""
        self.stays_in_threads = True
        self.hidden.wording(old)
        key = self.search.topic(old.content).key
        changed = key - self.search.terms(content) or key
        return self.without_summary(lambda sentence: not changed.isdisjoint(sentence.terms))

    def outdate(self, entry: MemoryEntry) -> Self:
        """Withhold what told a memory that has ended, until it holds again."""
        self.stays_in_threads = True
        self.settled.append(entry.id)
        self.hidden.outdated(entry)
        return self

    def delete(self, gone: Iterable[Stored]) -> Self:
        """Delete turns, and leave what they taught."""
        self.deleted_turns |= {each.turn.id: each for each in gone}
        self.hidden.deleted.update(self.deleted_turns)
        return self

    def unsay(self, gone: Sequence[Stored], session_id: str | None = None) -> Self:
        """Delete turns with what only they taught. With its id, they are a whole session."""
        self.delete(gone).unsaid.update(each.turn.id for each in gone)
        if session_id is None:
            for memory_id, places in self.taught_in(gone).items():
                self.unsourced.setdefault(memory_id, []).extend(places)
        else:
            self.unsourced = sources.of_session(self.tx, self.user_id, session_id)
        for entry in self.taught_only_in(self.unsourced):
            self.deleted_memories[entry.id] = entry
            topic = self.search.topic(entry.content)
            self.hidden.echoes(topic, self.hidden.shown_to(entry), entry.agent)
        return self

    def without_summary(self, where: Callable[[Sentence], bool] | None = None) -> Self:
        """Drop some sentences of the summary or, since it may say a thing in any words, all."""
        if where is None:
            self.summary = ""
        elif self.summary is None:
            sentences = self.search.sentences(summary.learned(self.tx, self.user_id) or "")
            if any(map(where, sentences)):
                self.summary = "".join(x.text for x in sentences if not where(x)).strip()
        return self

    def repeated_in(self) -> set[str]:
        """The threads whose state may still repeat what is deleted."""
        records = [*map(additions.of_memory, self.deleted_memories)]
        records += map(additions.of_turn, self.deleted_turns)
        recalled = recalls.given_to(self.tx, self.user_id, records)
        return self.hidden.echoed_in.union(*recalled.values())

    def taught_in(self, said: Sequence[Stored]) -> dict[str, list[Source]]:
        """The memories that were said in these turns, each with those places."""
        ids, found = {each.turn.id for each in said}, defaultdict[str, list[Source]](list)
        for session in sorted({each.turn.session_id for each in said}):
            for memory_id, places in sources.of_session(self.tx, self.user_id, session).items():
                found[memory_id] += (each for each in places if each.turn_id in ids)
        return {memory_id: places for memory_id, places in found.items() if places}

    def taught_only_in(self, taught: dict[str, list[Source]]) -> list[MemoryEntry]:
        """Those of these memories that have no other source."""
        alone = [
            memory_id
            for memory_id, notes in memories.notes(self.tx, self.user_id, taught).items()
            if not notes.stands_alone
            and {*sources.of_memory(self.tx, self.user_id, memory_id)} <= {*taught[memory_id]}
        ]
        return list(memories.by_id(self.tx, owner(self.user_id), alone).values())
