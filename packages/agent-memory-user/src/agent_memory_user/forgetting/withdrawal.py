"""Working out all that must go when something is taken back. It only reads: `take_back` writes."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import timedelta
from itertools import takewhile
from typing import Self

from agent_memory import Transaction

from ..language.privacy import Reach
from ..messages.calls import FAILED, RETURNED
from ..results import MemoryEntry, Source
from ..tables import additions, memories, recalls, sources, summary, turns, withheld
from ..tables.scope import owner
from ..tables.turns import TOOL, Stored
from ..tables.withheld import FORGOTTEN, REPLY, REQUEST, Span
from . import requests
from .requests import Request, Subject
from .search import Search
from .topics import Sentence, Topic

_NEIGHBOURS = 30
"""How many turns may lie between two messages of the user's: tool calls, and agents' replies."""

_MOST_SOUGHT = 500
"""Of a deleted conversation's sentences that no other thread was sent, how many are looked for."""

_SAME_MOMENT = timedelta(minutes=10)


def lines_of(settings: Iterable[str]) -> list[str]:
    """The records under which additions show these settings."""
    return [
        additions.NAME if each == "name" else additions.of_preference(each) for each in settings
    ]


class Withdrawal:
    """What is to be withheld, ended and deleted. Each public method adds one cause's share.

    Attributes:
        hidden: The spans to withhold, by turn.
        stays_in_threads: Whether threads keep the lines they were sent, and are told of a change.
        settled: Ended memories whose sentences are among those spans.
        ended: Memories that the user asked to have forgotten.
        unsourced: For each memory, the places in which it no longer counts as said.
        unsaid: The turns that count as never said. What they ended holds again.
        summary: What may stay of the extractor's summary, if not all of it.
        repeated_in: The threads whose state may still repeat what is deleted.
    """

    def __init__(self, tx: Transaction, search: Search, agent: str | None = None) -> None:
        """With an `agent`, nothing is withheld of turns that are not that agent's."""
        self.tx, self.user_id, self._search, self._agent = tx, search.user_id, search, agent
        self.hidden: dict[str, set[Span]] = defaultdict(set)
        self.stays_in_threads = False
        self.settled: list[str] = []
        self.ended: dict[str, MemoryEntry] = {}
        self.deleted_memories: dict[str, MemoryEntry] = {}
        self.deleted_turns: dict[str, Stored] = {}
        self.unsourced: dict[str, list[Source]] = {}
        self.unsaid: set[str] = set()
        self.summary: str | None = None
        self.repeated_in: set[str] = set()
        self._request: Stored | None = None

    def forget(self, entry: MemoryEntry) -> Self:
        """Delete a memory, and withhold every sentence that states it."""
        self.deleted_memories[entry.id], self.summary = entry, ""
        self._hide_memory(entry)
        return self

    def asked_in(self, turn_id: str | None, text: str) -> Self:
        """Withhold a text from the turn that had it forgotten, and all of the reply to come."""
        for asking in turns.by_id(self.tx, owner(self.user_id), filter(None, [turn_id])).values():
            self._hide(asking, self._where(asking, self._search.topic(text).is_touched_by), REQUEST)
            self.hidden[asking.turn.id].add(Span(0, 0, REQUEST))
        return self

    def correct(self, old: MemoryEntry, content: str) -> Self:
        """Withhold a memory's old wording."""
        self.stays_in_threads = True
        self._hide_wording(old, [])
        topic = self._search.topic(old.content)
        changed = topic.key - self._search.terms(content) or topic.key
        self._cut_summary(lambda sentence: not changed.isdisjoint(sentence.terms))
        return self

    def outdate(self, entry: MemoryEntry) -> Self:
        """Withhold what told a memory that has ended, until it holds again."""
        self.stays_in_threads, topic = True, self._search.topic(entry.content)
        self.settled.append(entry.id)
        said_in = self._said_in(entry)
        by = memories.notes(self.tx, self.user_id, [entry.id])[entry.id].ended_by
        ending = turns.by_id(self.tx, owner(self.user_id), filter(None, [by])).get(by or "")
        self._hide_sources([each for each in said_in if each != ending], topic, entry.id)
        until = ending.place if ending else (entry.superseded_at or entry.created_at, 0)
        for stored in self._search.turns_with(self.tx, topic.key, len(topic.key)):
            # The user's other words stay: a dated quotation is never false.
            is_ours = not (said_in and stored.is_by_a_person) and stored.turn.speaker != TOOL
            if is_ours and stored.place < until and entry.agent in (None, stored.turn.agent):
                self._hide(stored, self._where(stored, topic.is_stated_by), entry.id)
        return self

    def delete(self, gone: Iterable[Stored]) -> Self:
        """Delete turns, and leave what they taught."""
        self.deleted_turns |= {each.turn.id: each for each in gone}
        return self

    def unsay(self, gone: Sequence[Stored], session_id: str | None = None) -> Self:
        """Delete turns with what only they taught. With its id, they are a whole session."""
        self.delete(gone).unsaid.update(each.turn.id for each in gone)
        self.unsourced = self._taught_in(gone, session_id)
        orphans = self._taught_only_in(self.unsourced)
        self.deleted_memories |= orphans
        for entry in orphans.values():
            self._hide_echoes(self._search.topic(entry.content), self._shown_to(entry), entry.agent)
        records = [*map(additions.of_memory, orphans), *map(additions.of_turn, self.unsaid)]
        self.repeated_in.update(*recalls.given_to(self.tx, self.user_id, records).values())
        return self

    def with_replies(self, gone: Sequence[Stored]) -> Self:
        """Withhold what the replies to these turns say of them."""
        for stored in gone:
            self._hide_sources([stored], self._search.topic(stored.turn.text), FORGOTTEN)
        return self

    def with_echoes(self, gone: Sequence[Stored], *, anywhere: bool = False) -> Self:
        """Withhold the replies that repeat these turns.

        An assistant says the same to everyone, so its words are looked for only in the threads
        that were sent them, unless they are wanted `anywhere`.
        """
        records = [additions.of_turn(each.turn.id) for each in gone]
        given = recalls.given_to(self.tx, self.user_id, records, or_added=True)
        ids, sought = {each.turn.id for each in gone}, 0
        for stored, record in zip(gone, records, strict=True):
            is_sought = (anywhere or stored.is_by_a_person) and sought < _MOST_SOUGHT
            if not (given[record] or is_sought):
                continue
            shown_to = given[record] | {stored.turn.session_id}
            for sentence in self._search.sentences(stored.turn.text)[:_MOST_SOUGHT]:
                own = sentence.text.removeprefix(FAILED).removeprefix(RETURNED)
                topic, sought = self._search.topic(own), sought + 1
                if topic.is_telling:
                    self._hide_echoes(topic, shown_to, stored.turn.agent, ids, is_sought)
        return self

    def without_summary(self, of: Sequence[Stored] | None = None) -> Self:
        """Drop the summary, which may say a thing in any words; or only what these turns told."""
        if of is None:
            self.summary = ""
        elif said := [self._search.topic(each.turn.text) for each in of if each.is_by_a_person]:
            self._cut_summary(lambda sentence: any(x.is_touched_by(sentence) for x in said))
        return self

    def follow(self, asking: Stored | None, asked: Iterable[Request]) -> Self:
        """Do what a message asks in words. It may be misread, so nothing is deleted."""
        self._request = asking
        for reaches, readings in asked:
            if Reach.EVERYTHING in reaches:
                for stored in turns.everything(self.tx, self.user_id):
                    self._hide(stored, None, FORGOTTEN)
                known = memories.everything(self.tx, self.user_id)
                self.ended |= {each.id: each for each in known if self._is_older(each)}
            elif any(map(self._hide_subject, readings)) or asking is None:
                continue
            elif Reach.SO_FAR in reaches:
                session = turns.all_of(self.tx, self.user_id, asking.turn.session_id)
                earlier = [each for each in session if each.place < asking.place]
                self._hide_turns(earlier, self._taught_only_in(self._taught_in(earlier)).values())
            elif Reach.LAST in reaches:
                last = self._last_exchange(asking)
                taught = memories.by_id(self.tx, owner(self.user_id), self._taught_in(last))
                self._hide_turns(last, taught.values())
        if self.hidden or self.ended:
            self.summary = ""
        return self

    def _hide_turns(self, said: Sequence[Stored], taught: Iterable[MemoryEntry]) -> None:
        for stored in said:
            self._hide(stored, None, FORGOTTEN if stored.is_by_a_person else REPLY)
        self.with_echoes([each for each in said if each.is_by_a_person])
        self._end(taught)

    def _hide_subject(self, reading: Sequence[Subject]) -> bool:
        """Whether the user had said anything of it."""

        def is_named(sentence: Sentence) -> bool:
            return any(each.is_in(sentence) for each in reading)

        search, everything = self._search, memories.everything(self.tx, self.user_id)
        known = [x for x in everything if any(map(is_named, search.sentences(x.content)))]
        found = (x for each in reading for x in search.turns_with(self.tx, *each[:2]))
        said = [
            (stored, named)
            for stored in {each.turn.id: each for each in found}.values()
            if not self._is_spared(stored) and (named := self._where(stored, is_named))
        ]
        for stored, named in said:
            self._hide_with_sequel(stored, named)
        self._end(known)
        return bool(known) or any(stored.is_by_a_person for stored, _ in said)

    def _hide_with_sequel(self, stored: Stored, named: Sequence[Sentence], depth: int = 3) -> None:
        """Withhold these sentences, those that go on about them, and all that came of them."""
        search, sentences = self._search, self._search.sentences(stored.turn.text)
        gone = requests.about(sentences, named, search.words)
        self._hide(stored, gone, FORGOTTEN)
        if not (gone and stored.is_by_a_person) or self._is_spared(stored):
            return
        for reply in (replies := self._replies(stored)):
            self._hide(reply, None, REPLY)
        self._end(
            entry
            for entry in self._taught_only_in(self._taught_in([stored])).values()
            if gone == sentences or any(map(search.topic(entry.content).is_touched_by, gone))
        )
        if depth and gone[-1] == sentences[-1]:
            for following in self._after(stored)[len(replies) :][:1]:
                first = search.sentences(following.turn.text)[:1]
                goes_on = [each for each in first if search.words.refers_back.search(each.text)]
                self._hide_with_sequel(following, goes_on, depth - 1)

    def _end(self, entries: Iterable[MemoryEntry]) -> None:
        for entry in entries:
            if entry.id not in self.ended and self._is_older(entry):
                self.ended[entry.id] = entry
                self._hide_memory(entry)

    def _last_exchange(self, asking: Stored) -> list[Stored]:
        """From the user's last message that told something, up to the request."""
        earlier = turns.beside(self.tx, self.user_id, asking.turn, -_NEIGHBOURS)
        told = [
            each.turn.text
            for each in earlier
            if each.is_by_a_person
            and each.turn.text != asking.turn.text
            and self._search.tells_something(each.turn.text)
        ]
        # Each agent that got it may have recorded it.
        starts = [at for at, each in enumerate(earlier) if [each.turn.text] == told[-1:]]
        copies = [at for at in starts if not earlier[at].repeated]
        return earlier[(copies or starts)[-1] :] if starts else []

    def _hide_memory(self, entry: MemoryEntry) -> None:
        shown_to = self._shown_to(entry)
        for each in (entry, *memories.wordings(self.tx, self.user_id, [entry.id])):
            self._hide_wording(each, shown_to)

    def _hide_wording(self, entry: MemoryEntry, shown_to: Collection[str]) -> None:
        topic = self._search.topic(entry.content)
        self._hide_sources(self._said_in(entry), topic, FORGOTTEN)
        # A general memory may have been repeated by any agent, and an agent's own only by that one.
        for stored in self._search.turns_with(self.tx, topic.key, len(topic.key)):
            if entry.agent is None or stored.turn.agent in (None, entry.agent):
                self._hide(stored, self._where(stored, topic.is_stated_by), FORGOTTEN)
        self._hide_echoes(topic, shown_to, entry.agent, anywhere=False)
        # The extractor would learn it again from a turn that waits, even in other words.
        for stored in turns.select(self.tx, owner(self.user_id), "queued_at IS NOT NULL"):
            if entry.agent is None or stored.turn.agent in (None, entry.agent):
                self._hide(stored, self._where(stored, topic.is_half_told_by), FORGOTTEN)

    def _hide_sources(self, said_in: Iterable[Stored], topic: Topic, cause: str) -> None:
        for stored in said_in:
            # "Yes, that one" has no word of the memory that was made of it.
            self._hide(stored, self._where(stored, topic.is_touched_by) or None, cause)
            for reply in self._replies(stored):
                self._hide(reply, self._where(reply, topic.is_touched_by), cause)

    def _hide_echoes(
        self,
        topic: Topic,
        shown_to: Collection[str],
        agent: str | None,
        besides: Collection[str] = (),
        anywhere: bool = True,
    ) -> None:
        """Withhold the replies that have a topic from us, and not from their own user's message."""
        found = self._search.turns_with(self.tx, topic.key, topic.half)
        found += self._search.turns_with(self.tx, topic.rare, 1) if shown_to else []
        for stored in {each.turn.id: each for each in found}.values():
            turn, was_shown = stored.turn, stored.turn.session_id in shown_to
            if stored.is_by_a_person or turn.id in besides or turn.id in self.deleted_turns:
                continue
            if not (was_shown or anywhere) or agent not in (None, turn.agent or agent):
                continue
            # Calls of one tool have most of their words in common.
            is_loose = was_shown and turn.speaker != TOOL
            if said := self._where(
                stored, topic.is_repeated_by if is_loose else topic.is_stated_by
            ):
                known = self._asked_about(stored)
                if said := [each for each in said if topic.is_repeated_by(each, known)]:
                    self._hide(stored, said, FORGOTTEN)
                    self.repeated_in.add(turn.session_id)

    def _asked_about(self, reply: Stored) -> frozenset[str]:
        """The terms of the user's messages before a reply, as far as those are still shown."""
        earlier = turns.beside(self.tx, self.user_id, reply.turn, -_NEIGHBOURS)
        left = (
            each.less(self.hidden.get(each.turn.id, ())).for_a_model()
            for each in earlier
            if each.is_by_a_person and each.turn.id not in self.deleted_turns
        )
        return frozenset[str]().union(*map(self._search.terms, left))

    def _hide(self, stored: Stored, gone: Sequence[Sentence] | None, cause: str) -> None:
        """Withhold these sentences or, with `None`, all. Half of a tool's call is of no use."""
        if gone == [] or self._is_spared(stored) or self._agent not in (None, stored.turn.agent):
            return
        if gone is None or stored.turn.speaker == TOOL:
            self.hidden[stored.turn.id].add(withheld.whole(cause))
        else:
            self.hidden[stored.turn.id].update(Span(x.start, x.stop, cause) for x in gone)

    def _cut_summary(self, is_gone: Callable[[Sentence], bool]) -> None:
        sentences = self._search.sentences(summary.learned(self.tx, self.user_id) or "")
        if any(map(is_gone, sentences)):
            self.summary = "".join(each.text for each in sentences if not is_gone(each)).strip()

    def _taught_in(
        self, said: Sequence[Stored], session_id: str | None = None
    ) -> dict[str, list[Source]]:
        """The memories that were said in these turns or that session, each with those places."""
        if session_id is not None:
            return sources.of_session(self.tx, self.user_id, session_id)
        ids, found = {each.turn.id for each in said}, defaultdict[str, list[Source]](list)
        for session in sorted({each.turn.session_id for each in said}):
            for memory_id, places in sources.of_session(self.tx, self.user_id, session).items():
                found[memory_id] += (each for each in places if each.turn_id in ids)
        return {memory_id: places for memory_id, places in found.items() if places}

    def _taught_only_in(self, taught: dict[str, list[Source]]) -> dict[str, MemoryEntry]:
        alone = [
            memory_id
            for memory_id, notes in memories.notes(self.tx, self.user_id, taught).items()
            if not notes.stands_alone
            and {*sources.of_memory(self.tx, self.user_id, memory_id)} <= {*taught[memory_id]}
        ]
        return memories.by_id(self.tx, owner(self.user_id), alone)

    def _said_in(self, entry: MemoryEntry) -> list[Stored]:
        places = sources.of_memory(self.tx, self.user_id, entry.id)
        ids = (each.turn_id for each in places if each.turn_id)
        return list(turns.by_id(self.tx, owner(self.user_id), ids).values())

    def _shown_to(self, entry: MemoryEntry) -> set[str]:
        """The threads that have held a memory, the turns in which it was said, or what it set."""
        places = sources.of_memory(self.tx, self.user_id, entry.id)
        records = [
            additions.of_memory(entry.id),
            *(additions.of_turn(x.turn_id or "") for x in places),
        ]
        records += lines_of(memories.notes(self.tx, self.user_id, [entry.id])[entry.id].sets)
        given = recalls.given_to(self.tx, self.user_id, records, or_added=True)
        return {each.session_id or "" for each in places}.union(*given.values())

    def _after(self, stored: Stored) -> list[Stored]:
        return turns.beside(self.tx, self.user_id, stored.turn, _NEIGHBOURS)

    def _replies(self, stored: Stored) -> list[Stored]:
        return list(takewhile(lambda x: x.repeated or not x.is_by_a_person, self._after(stored)))

    def _where(self, stored: Stored, test: Callable[[Sentence], bool]) -> list[Sentence]:
        return list(filter(test, self._search.sentences(stored.turn.text)))

    def _is_spared(self, stored: Stored) -> bool:
        """A request is about what was said before it."""
        return self._request is not None and stored.place >= self._request.place

    def _is_older(self, entry: MemoryEntry) -> bool:
        return self._request is None or entry.created_at < self._request.turn.at + _SAME_MOMENT
