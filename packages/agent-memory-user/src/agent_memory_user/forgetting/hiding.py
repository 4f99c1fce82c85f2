"""Gathering the sentences that tell something which is taken back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import takewhile

from agent_memory import Transaction

from ..messages.calls import FAILED, RETURNED
from ..results import MemoryEntry
from ..tables import additions, memories, recalls, sources, turns, withheld
from ..tables.scope import owner
from ..tables.turns import TOOL, Stored
from ..tables.withheld import FORGOTTEN, Span
from .search import Search
from .topics import Sentence, Topic

NEIGHBOURS = 30
"""How many turns may lie between two messages of the user's: tool calls, and agents' replies."""

_MOST_SOUGHT = 500
"""Of a conversation's sentences that no other thread was sent, how many are looked for."""


def lines_of(settings: Iterable[str]) -> list[str]:
    """The records under which additions show these settings."""
    return [additions.NAME if x == "name" else additions.of_preference(x) for x in settings]


class Hiding:
    """The spans to withhold of one user's turns. It only reads.

    Attributes:
        spans: By the id of their turn.
        echoed_in: The threads that have a reply among them which only repeats another text.
        until: Nothing is withheld of this turn or of later ones.
        deleted: Turns that are about to be deleted, and need no spans.
    """

    def __init__(self, tx: Transaction, search: Search, agent: str | None = None) -> None:
        """With an `agent`, nothing is withheld of turns that are not that agent's."""
        self._tx, self._search, self._agent = tx, search, agent
        self._user_id, self._owner = search.user_id, owner(search.user_id)
        self.spans: dict[str, set[Span]] = defaultdict(set)
        self.echoed_in: set[str] = set()
        self.until: Stored | None = None
        self.deleted: set[str] = set()

    def add(self, stored: Stored, gone: Sequence[Sentence] | None, cause: str) -> None:
        """Withhold these sentences or, with `None`, all. Half of a tool's call is of no use."""
        if gone == [] or not self.reaches(stored):
            return
        if gone is None or stored.turn.speaker == TOOL:
            self.spans[stored.turn.id].add(withheld.whole(cause))
        else:
            self.spans[stored.turn.id].update(Span(x.start, x.stop, cause) for x in gone)

    def reaches(self, stored: Stored) -> bool:
        is_earlier = self.until is None or stored.place < self.until.place
        return is_earlier and self._agent in (None, stored.turn.agent)

    def where(self, stored: Stored, test: Callable[[Sentence], bool]) -> list[Sentence]:
        return list(filter(test, self._search.sentences(stored.turn.text)))

    def memory(self, entry: MemoryEntry) -> None:
        """Every sentence that states a memory, in any wording that it has had."""
        shown_to = self.shown_to(entry)
        for each in (entry, *memories.wordings(self._tx, self._user_id, [entry.id])):
            self.wording(each)
            self.echoes(self._search.topic(each.content), shown_to, each.agent, anywhere=False)

    def wording(self, entry: MemoryEntry) -> None:
        topic = self._search.topic(entry.content)
        self.sources(self.said_in(entry), topic, FORGOTTEN)
        stating = self._search.turns_with(self._tx, topic.key, len(topic.key))
        # The extractor would learn it again from a turn that waits, even in other words.
        waiting = turns.select(self._tx, self._owner, "queued_at IS NOT NULL")
        for found, test in ((stating, topic.is_stated_by), (waiting, topic.is_half_told_by)):
            for stored in found:
                if _may_tell(stored, entry.agent):
                    self.add(stored, self.where(stored, test), FORGOTTEN)

    def outdated(self, entry: MemoryEntry) -> None:
        """What told a memory before it ended. Its id is the cause, since it may hold again."""
        topic, said_in = self._search.topic(entry.content), self.said_in(entry)
        by = memories.notes_of(self._tx, self._user_id, entry.id).ended_by or ""
        ending = turns.by_id(self._tx, self._owner, [by]).get(by)
        self.sources([each for each in said_in if each != ending], topic, entry.id)
        until = ending.place if ending else (entry.superseded_at or entry.created_at, 0)
        for stored in self._search.turns_with(self._tx, topic.key, len(topic.key)):
            # The user's other words stay: a dated quotation is never false.
            asserts = not (said_in and stored.is_by_a_person) and stored.turn.speaker != TOOL
            if asserts and stored.place < until and entry.agent in (None, stored.turn.agent):
                self.add(stored, self.where(stored, topic.is_stated_by), entry.id)

    def sources(self, said_in: Iterable[Stored], topic: Topic, cause: str) -> None:
        """What the turns in which a topic was said, and their replies, say of it."""
        for stored in said_in:
            # "Yes, that one" has no word of the memory that was made of it.
            self.add(stored, self.where(stored, topic.is_touched_by) or None, cause)
            for reply in self.replies(stored):
                self.add(reply, self.where(reply, topic.is_touched_by), cause)

    def echoes_of(self, gone: Sequence[Stored], *, anywhere: bool = False) -> None:
        """The later replies that repeat these turns.

        An assistant says the same to everyone, so its words are looked for only in the threads
        that were sent them, unless they are wanted `anywhere`.
        """
        records = [additions.of_turn(each.turn.id) for each in gone]
        given, sought = recalls.given_to(self._tx, self._user_id, records, or_added=True), 0
        for stored, record in zip(gone, records, strict=True):
            is_sought = (anywhere or stored.is_by_a_person) and sought < _MOST_SOUGHT
            if not (given[record] or is_sought):
                continue
            shown_to = given[record] | {stored.turn.session_id}
            for sentence in self._search.sentences(stored.turn.text)[:_MOST_SOUGHT]:
                own = sentence.text.removeprefix(FAILED).removeprefix(RETURNED)
                topic, sought = self._search.topic(own), sought + 1
                if topic.is_telling:
                    self.echoes(topic, shown_to, stored.turn.agent, is_sought, after=stored)

    def echoes(
        self,
        topic: Topic,
        shown_to: Collection[str],
        agent: str | None,
        anywhere: bool = True,
        after: Stored | None = None,
    ) -> None:
        """The replies that have a topic from us, and not from their own user's message."""
        search, tx = self._search, self._tx
        # Words that many turns have do not tell that a reply has them from this one.
        key = topic.key if after is None else search.uncommon(tx, topic.key)
        ids = search.ids_with(tx, key, max(topic.half - len(topic.key - key), 1), shown_to)
        ids |= search.ids_with(tx, key & topic.rare, 1, shown_to)
        if anywhere and key:
            ids |= search.ids_with(tx, topic.key, len(topic.key))
        for stored in turns.by_id(tx, self._owner, ids - self.deleted).values():
            was_shown = stored.turn.session_id in shown_to
            if stored.is_by_a_person or not (was_shown or anywhere) or not _may_tell(stored, agent):
                continue
            # Calls of one tool have most of their words in common.
            is_loose = was_shown and stored.turn.speaker != TOOL
            said = self.where(stored, topic.is_repeated_by if is_loose else topic.is_stated_by)
            if said and (after is None or stored.place > after.place):
                known = self._asked_about(stored)
                if said := [each for each in said if topic.is_repeated_by(each, known)]:
                    self.add(stored, said, FORGOTTEN)
                    self.echoed_in.add(stored.turn.session_id)

    def said_in(self, entry: MemoryEntry) -> list[Stored]:
        places = sources.of_memory(self._tx, self._user_id, entry.id)
        ids = (each.turn_id for each in places if each.turn_id)
        return list(turns.by_id(self._tx, self._owner, ids).values())

    def shown_to(self, entry: MemoryEntry) -> set[str]:
        """The threads that have held a memory, the turns in which it was said, or what it set."""
        places = sources.of_memory(self._tx, self._user_id, entry.id)
        records = [additions.of_turn(each.turn_id) for each in places if each.turn_id]
        records += lines_of(memories.notes_of(self._tx, self._user_id, entry.id).sets)
        records.append(additions.of_memory(entry.id))
        given = recalls.given_to(self._tx, self._user_id, records, or_added=True)
        return {each.session_id or "" for each in places}.union(*given.values())

    def replies(self, stored: Stored) -> list[Stored]:
        after = turns.beside(self._tx, self._user_id, stored.turn, NEIGHBOURS)
        return list(takewhile(lambda each: each.repeated or not each.is_by_a_person, after))

    def _asked_about(self, reply: Stored) -> frozenset[str]:
        """The terms of the user's messages before a reply, as far as those are still shown."""
        known: set[str] = set()
        for each in turns.beside(self._tx, self._user_id, reply.turn, -NEIGHBOURS):
            if each.is_by_a_person and each.turn.id not in self.deleted:
                gone = [*each.withheld, *self.spans.get(each.turn.id, ())]
                for start, stop, _, terms in self._search.sentences(each.turn.text):
                    known |= set() if any(a < stop and start < b for a, b, _ in gone) else terms
        return frozenset(known)


def _may_tell(stored: Stored, agent: str | None) -> bool:
    """Any agent may have repeated what is general, but an agent's own only that agent."""
    return agent is None or stored.turn.agent in (None, agent)
