"""One user's view of the memory."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

from agent_memory import AgentMemory, Text, Transaction, blocking, offload
from agent_memory.limits import checked, checked_id, checked_text, parsed

from . import ids, learn
from . import sessions as turns
from .inputs import (
    MANY,
    Background,
    Count,
    Label,
    Moment,
    Name,
    NewMemory,
    NewTurn,
    Prose,
    Selection,
)
from .limits import MAX_QUERY
from .memories import add
from .memories import table as memories
from .profiles import preferences
from .profiles import table as profiles
from .prompt import context as prompt
from .prompt import report
from .records import MemoryEntry, Preferences, Profile, Session, Turn
from .service import UserMemoryService

T = TypeVar("T")


class UserMemory:
    """What is known of one user. Cheap to make, and safe to share between threads and loops.

    Each method has an async twin with an `a` in front. A time with no zone is taken as UTC.
    """

    def __init__(self, memory: AgentMemory, user_id: str | int) -> None:
        self._user = checked_id(user_id)
        self._service: UserMemoryService = memory.user_memory

    @property
    def user_id(self) -> str:
        """Whose memory this is."""
        return self._user

    async def aremember(
        self,
        content: str,
        category: str = "fact",
        importance: float = 0.5,
        *,
        tags: Collection[str] = (),
        metadata: Mapping[str, Any] | None = None,
        key: str | None = None,
        at: datetime | str | None = None,
        expires_at: datetime | str | None = None,
    ) -> str:
        """Store a memory that holds from `at`, and return its id.

        A repeat merges into the existing memory and returns that id. New content under a `key`
        that is in use supersedes the old memory, which stays in `history`.
        """
        given = {"content": content, "category": category, "importance": importance, "tags": tags}
        times = {
            "created_at": checked(Moment, at, "at") if at is not None else None,
            "expires_at": expires_at,
        }
        new = parsed(NewMemory, given | times | {"metadata": metadata, "key": key})
        service = self._service
        text = await service.memory_index.aprepare(add.searchable(new))
        added = await self._write(lambda tx: service.remember(tx, self._user, new, text))
        await service.add_vectors(self._user, [added])
        return added.entry.id

    async def arecall(
        self,
        query: str | None = None,
        category: str | None = None,
        limit: int = 10,
        *,
        tags: Collection[str] = (),
        as_of: datetime | str | None = None,
    ) -> list[MemoryEntry]:
        """The memories that best match `query` or, with none, the most important.

        Each has all of `tags`, and is true now or was at `as_of`. Each counts as accessed.
        """
        wanted = parsed(
            Selection, {"category": category, "limit": limit, "tags": tags, "as_of": as_of}
        )
        service, user = self._service, self._user
        text = await self._query(query)

        def read(tx: Transaction) -> list[MemoryEntry]:
            if not text:
                return memories.listed(tx, user, wanted, memories.BY_IMPORTANCE)
            zone = service.zone(tx, user)
            return memories.matching(tx, service.memory_index, user, text, zone, wanted)

        return service.accesses.count(user, await self._read(read))

    async def alist_memories(
        self, category: str | None = None, *, limit: int | None = None, offset: int = 0
    ) -> list[MemoryEntry]:
        """A page of the current memories, newest first. They do not count as accessed."""
        wanted = parsed(Selection, {"category": category, "limit": limit, "offset": offset})
        page = await self._read(
            lambda tx: memories.listed(tx, self._user, wanted, memories.NEWEST_FIRST)
        )
        return self._service.accesses.seen(self._user, page)

    async def aforget(self, memory_id: str) -> bool:
        """Delete a memory for good. False if this user has none with that id."""
        if memory_id == "":
            return False
        known = checked_id(memory_id, "The memory's id")
        # Not `_write`: an erased user has nothing to forget, which is an answer and no error.
        return await self._service.db.awrite(lambda tx: self._service.forget(tx, self._user, known))

    async def ahistory(self, key: str) -> list[MemoryEntry]:
        """Every version of the memory under `key`, oldest first."""
        checked(Label, key, "key")
        versions = await self._read(lambda tx: memories.history(tx, self._user, key))
        return self._service.accesses.seen(self._user, versions)

    async def aget_or_create_profile(self) -> Profile:
        """The profile, which is made if the user has none yet."""
        found = await self._read(lambda tx: profiles.load(tx, self._user))
        return found or await self.aupdate_profile()

    async def aupdate_profile(
        self, name: str | None = None, context: Mapping[str, Any] | str | None = None
    ) -> Profile:
        """Replace the fields that are given, and return the profile. An empty value clears one."""
        fields = {}
        if name is not None:
            fields["name"] = checked(Name, name, "name").strip() or None
        if context is not None:
            fields["context"] = checked(Background, context, "context")
        return await self._write(lambda tx: profiles.save(tx, self._user, **fields))

    async def aload_preferences(self) -> Preferences:
        """The user's own preferences, over the defaults."""
        chosen = await self._read(lambda tx: self._service.chosen(tx, self._user))
        return preferences.complete(chosen)

    async def aupdate_preference(self, key: str, value: Any) -> Preferences:
        """Set one preference, and return them all. `None` goes back to the default.

        A key that is no field of `Preferences` goes to `custom_settings`.
        """
        given = {checked(Label, key, "key"): value}
        updates = await offload(lambda: preferences.changes(given))  # Time zones are on disk.

        def write(tx: Transaction) -> dict[str, Any]:
            profiles.change_preferences(tx, self._user, updates)
            return self._service.chosen(tx, self._user)

        return preferences.complete(await self._write(write))

    async def aadd_turn(
        self, session_id: str, speaker: str, text: str, at: datetime | str | None = None
    ) -> str:
        """Record one message of a session, and return its id. Nothing is learned from it."""
        turn = {"session_id": session_id, "speaker": speaker, "text": text, "at": at}
        (turn_id,) = await self._add_turns([parsed(NewTurn, turn)])
        return turn_id

    async def asessions(self, *, limit: int | None = None, offset: int = 0) -> list[Session]:
        """A page of the user's sessions, the one with the latest turn first."""
        wanted = parsed(Selection, {"limit": limit, "offset": offset})
        return await self._read(lambda tx: turns.sessions(tx, self._user, wanted))

    async def asession_history(self, session_id: str) -> list[Turn]:
        """The turns of one session, oldest first."""
        session = checked_id(session_id, "The session's id")
        return await self._read(lambda tx: turns.of_session(tx, self._user, session))

    async def asearch_history(self, query: str, limit: int = 10) -> list[Turn]:
        """The turns that best match `query`, from all sessions."""
        most = parsed(Selection, {"limit": limit}).most
        service, user = self._service, self._user
        text = await self._query(query)
        return await self._read(
            lambda tx: turns.matching(
                tx, service.turn_index, user, text, service.zone(tx, user), most
            )
        )

    async def alearn_from_interaction(
        self, user_message: str, assistant_response: str = "", feedback: str | None = None
    ) -> list[MemoryEntry]:
        """Store what the user said of themselves, and return those memories, new or repeated.

        It may also set the profile's name and preferences, and it counts one interaction.
        """
        return await learn.learn_from(
            self._service,
            self._user,
            checked_text(user_message, "The user's message", MANY),
            checked_text(assistant_response or "", "The assistant's response", MANY),
            None if feedback is None else checked_text(feedback, "The feedback", MANY),
        )

    async def abuild_full_context(
        self,
        query: str = "",
        include_memory: bool = True,
        include_preferences: bool = True,
        budget_tokens: int = 800,
    ) -> str:
        """Markdown for a system prompt, within the budget. Empty if nothing is known."""
        budget = checked(Count, budget_tokens, "budget_tokens")
        service, user = self._service, self._user
        text = await self._query(query)
        return await self._read(
            lambda tx: prompt.build(
                tx,
                service.memory_index,
                user,
                service.chosen(tx, user),
                text,
                budget,
                include_memory=include_memory,
                include_preferences=include_preferences,
            )
        )

    async def asummary(self) -> str:
        """A Markdown report: profile, preferences, summary, counts and the top ten memories."""
        return await self._read(
            lambda tx: report.build(tx, self._user, self._service.chosen(tx, self._user))
        )

    async def aset_summary(self, text: str) -> None:
        """Set the running summary, which the prompt and the report show."""
        checked(Prose, text, "summary")
        await self._write(lambda tx: profiles.save(tx, self._user, summary=text))

    remember = blocking(aremember)
    recall = blocking(arecall)
    list_memories = blocking(alist_memories)
    forget = blocking(aforget)
    history = blocking(ahistory)
    get_or_create_profile = blocking(aget_or_create_profile)
    update_profile = blocking(aupdate_profile)
    load_preferences = blocking(aload_preferences)
    update_preference = blocking(aupdate_preference)
    add_turn = blocking(aadd_turn)
    sessions = blocking(asessions)
    session_history = blocking(asession_history)
    search_history = blocking(asearch_history)
    learn_from_interaction = blocking(alearn_from_interaction)
    build_full_context = blocking(abuild_full_context)
    summary = blocking(asummary)
    set_summary = blocking(aset_summary)

    def __repr__(self) -> str:
        return f"UserMemory(user_id={self._user!r})"

    async def _arecord(self, session_id: str, said: Sequence[tuple[str, str, str]]) -> list[bool]:
        """Add each `(source_id, speaker, text)` that the session lacks. True for those added."""
        new = [
            {
                "id": ids.derived(session_id, source),
                "session_id": session_id,
                "speaker": speaker,
                "text": text,
            }
            for source, speaker, text in said
        ]
        return list(map(bool, await self._add_turns([parsed(NewTurn, turn) for turn in new])))

    async def _add_turns(self, new: Sequence[NewTurn]) -> list[str]:
        index = self._service.turn_index
        texts = await index.aprepare_many([turns.searchable(turn) for turn in new])
        return await self._write(lambda tx: turns.add(tx, index, self._user, new, texts))

    async def _query(self, query: str | None) -> Text:
        text = checked_text("" if query is None else query, "The query", MAX_QUERY)
        return await self._service.memory_index.aprepare(text, query=True)

    async def _read(self, fn: Callable[[Transaction], T]) -> T:
        return await self._service.db.aread(fn)

    async def _write(self, fn: Callable[[Transaction], T]) -> T:
        return await self._service.db.awrite(fn, self._user)
