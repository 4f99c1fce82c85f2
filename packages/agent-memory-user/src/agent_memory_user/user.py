"""One user's view of the memory."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice
from types import EllipsisType
from typing import Any, TypeVar

from agent_memory import AgentMemory, InvalidInput, Transaction, blocking, offload
from agent_memory.limits import DEFAULT_BUDGET_TOKENS, checked, checked_id, checked_text, parsed
from agent_memory.telemetry import span

from . import conversations, forgetting, learning, prompt, recording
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
    checked_agent,
)
from .memories import operations, recalling, sharing
from .preferences import changes as valid_changes
from .preferences import complete
from .prompt import report
from .recall import search_turns
from .results import MemoryEntry, Preferences, Profile, Session, Source, Turn
from .service import UserMemoryService
from .tables import memories, profiles, proposals, turns
from .tables.scope import Scope
from .turn import Options, direct, tool_calls
from .turn.options import shared_ids

T = TypeVar("T")
When = datetime | str | None


class UserMemory:
    """What is known of one user. Cheap to make, and safe to share between threads and loops.

    With an `agent`, it writes in that agent's scope, and reads that and the general memory. With
    none it is the owner's view, which writes general memory and reaches every scope.

    Each method has an async version with an `a` in front. A time with no zone is taken as UTC.
    """

    def __init__(self, memory: AgentMemory, user_id: str | int, agent: str | None = None) -> None:
        self._user = checked_id(user_id)
        self._scope = Scope(self._user, checked_agent(agent), agent is None)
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
        at: When = None,
        expires_at: When = None,
    ) -> str:
        """Store a memory that holds from `at`, and return its id.

        A repeat merges into the existing memory and returns that id. New content under a `key`
        that is in use supersedes the old memory, which stays in `history`.
        """
        given = {"content": content, "category": category, "importance": importance, "tags": tags}
        times = {"created_at": _moment(at), "expires_at": expires_at}
        whose = {"agent": self._scope.agent, "source": Source("api")}
        rest = {"metadata": metadata, "key": key}
        new = parsed(NewMemory, given | times | whose | rest)
        with span("upsert_memory", "remember"):
            return (await operations.remember(self._service, self._user, new)).entry.id

    async def arecall(
        self,
        query: str | None = None,
        category: str | None = None,
        limit: int = 10,
        *,
        tags: Collection[str] = (),
        as_of: When = None,
        where: Mapping[str, Any] | None = None,
        since: When = None,
        until: When = None,
    ) -> list[MemoryEntry]:
        """The memories that best match `query` or, with none, the most important.

        Each has all of `tags`, has metadata that passes `where`, began at `since` or later and
        before `until`, and is true now or was at `as_of`. Each counts as accessed.
        """
        wanted = {"category": category, "limit": limit, "tags": tags, "where": where}
        times = {"as_of": as_of, "since": since, "until": until}
        text = await recalling.query(self._service, query)
        return await recalling.recall(self._service, self._scope, text, wanted | times)

    async def alist_memories(
        self, category: str | None = None, *, limit: int | None = None, offset: int = 0
    ) -> list[MemoryEntry]:
        """A page of the current memories, newest first. They do not count as accessed."""
        wanted = parsed(Selection, {"category": category, "limit": limit, "offset": offset})
        return await self._entries(
            lambda tx: memories.listed(tx, self._scope, wanted, memories.NEWEST_FIRST)
        )

    async def aget(self, memory_id: str) -> MemoryEntry | None:
        """The memory with that id, current or not. It does not count as accessed."""
        found = await self._entries(lambda tx: self._with_id(tx, memory_id))
        return next(iter(found), None)

    async def aupdate(
        self,
        memory_id: str,
        content: str | None = None,
        *,
        category: str | None = None,
        importance: float | None = None,
        tags: Collection[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
        expires_at: When | EllipsisType = ...,
    ) -> MemoryEntry:
        """Replace the fields that are given, and return the memory, which keeps its id.

        `expires_at=None` takes its expiry away. The old wording stays in `versions`.
        """
        given = {"content": content, "category": category, "importance": importance}
        fields: dict[str, Any] = given | {"tags": tags, "metadata": metadata}
        changes = {name: value for name, value in fields.items() if value is not None}
        if expires_at is not ...:
            changes["expires_at"] = expires_at
        service, wanted = self._service, _record_id(memory_id)
        with span("upsert_memory", "update"):
            reread = learning.reread(service)
            entry = await operations.update(service, self._scope, wanted, changes, reread=reread)
        return service.accesses.seen(self._user, [entry])[0]

    async def aversions(self, memory_id: str) -> list[MemoryEntry]:
        """Its earlier wordings and the present one, oldest first. Empty for an unknown id."""

        def read(tx: Transaction) -> list[MemoryEntry]:
            found = self._with_id(tx, memory_id)
            return memories.versions(tx, self._user, found[0]) if found else []

        return await self._entries(read)

    async def aforget(self, memory_id: str) -> bool:
        """Delete a memory or a turn for good, or refuse a proposal. False if there is none."""
        service, wanted = self._service, _record_id(memory_id)
        with span("delete_memory", "forget"):
            forgotten = await forgetting.forget(service, self._scope, wanted)
            return forgotten or await sharing.refuse(service, self._user, wanted)

    async def aclear(self) -> None:
        """Delete all of this user's memories, turns, profile and preferences. They can go on."""
        if not self._scope.as_owner:
            raise InvalidInput("An agent cannot clear a user. Use UserMemory with no agent.")
        with span("delete_memory", "clear"):
            await forgetting.clear(self._service, self._user)

    async def aproposals(self) -> list[MemoryEntry]:
        """What users have proposed for this shared id, oldest first. No model is shown these."""
        waiting = await self._read(lambda tx: proposals.waiting(tx, self._user))
        return [replace(entry, source=None, metadata={"proposed_by": by}) for by, entry in waiting]

    async def aaccept(self, proposal_id: str) -> MemoryEntry:
        """Make a proposal a memory of this shared id, and return that."""
        with span("upsert_memory", "accept"):
            return await sharing.accept(self._service, self._user, _record_id(proposal_id))

    async def ahistory(self, key: str) -> list[MemoryEntry]:
        """Every version of the memory under `key`, oldest first."""
        checked(Label, key, "key")
        return await self._entries(lambda tx: memories.history(tx, self._scope, key))

    async def aget_profile(self) -> Profile | None:
        """The profile, or `None` if the user has none yet."""
        return await self._read(lambda tx: profiles.load(tx, self._user))

    async def aget_or_create_profile(self) -> Profile:
        """The profile, which is made if the user has none yet."""
        return await self.aget_profile() or await self.aupdate_profile()

    async def aupdate_profile(
        self,
        name: str | None = None,
        context: Mapping[str, Any] | str | None = None,
        *,
        summary: str | None = None,
        preferences: Mapping[str, Any] | None = None,
    ) -> Profile:
        """Replace the fields that are given, all or none, and return the profile.

        An empty value clears a field. `preferences` are as for `update_preference`, by name.
        """
        fields = {}
        if name is not None:
            fields["name"] = checked(Name, name, "name").strip() or None
        if context is not None:
            fields["context"] = checked(Background, context, "context")
        if summary is not None:
            fields["summary"] = checked(Prose, summary, "summary")
        # Time zones are on disk.
        updates = await offload(lambda: valid_changes(preferences)) if preferences else {}

        def write(tx: Transaction) -> Profile:
            if updates:
                profiles.change_preferences(tx, self._user, updates)
            return profiles.save(tx, self._user, **fields)

        return await operations.change_settings(self._service, self._user, write)

    async def aload_preferences(self) -> Preferences:
        """The user's own preferences, over the defaults."""
        chosen = await self._read(lambda tx: self._service.chosen(tx, self._user))
        return complete(chosen)

    async def aupdate_preference(self, key: str, value: Any) -> Preferences:
        """Set one preference, and return them all. `None` goes back to the default.

        A key that is no field of `Preferences` goes to `custom_settings`.
        """
        await self.aupdate_profile(preferences={checked(Label, key, "key"): value})
        return await self.aload_preferences()

    async def aadd_turn(self, session_id: str, speaker: str, text: str, at: When = None) -> str:
        """Record one message of a session, and return its id. Nothing is learned from it."""
        turn = {"session_id": session_id, "speaker": speaker, "text": text, "at": at}
        said = [parsed(NewTurn, turn)]
        ready = await recording.prepare(self._service, self._scope, said, learn=False)
        return (await self._write(ready.store)).turn_ids[0]

    async def aadd_conversation(
        self, session_id: str, messages: Iterable[Any], *, at: When = None, learn: bool = True
    ) -> list[MemoryEntry]:
        """Record a conversation, learn from it as of `at`, and return what was learned.

        `messages` are in the form of OpenAI, Anthropic or LangChain. Those that an earlier call
        brought add nothing.
        """
        session = _session_id(session_id)
        return await conversations.add(
            self._service, self._scope, session, messages, at=_moment(at), learn=learn
        )

    async def aprepare(
        self,
        session_id: str,
        messages: Iterable[Any],
        *,
        budget_tokens: int = DEFAULT_BUDGET_TOKENS,
        learn: bool = True,
        record: bool = True,
        history: bool = True,
        shared: Iterable[str] = (),
        record_results: Collection[str] = (),
    ) -> Any:
        """Record the user's message, and return the messages to give the model, with memory.

        `messages` is your own history, whole or its last part, in the form of OpenAI, Anthropic or
        LangChain. It is not changed, and the result has the same form.
        """
        options = Options(budget_tokens, learn, record, history, self._scope.agent, record_results)
        scope, others = self._scope.for_a_model(), shared_ids(shared, self._user)
        session = _session_id(session_id)
        return await direct.prepare(self._service, scope, session, messages, options, others)

    async def arecord_reply(self, session_id: str, message: Any) -> None:
        """Record what the model answered to the last `prepare`: a message, a response, or text."""
        scope = self._scope.for_a_model()
        await direct.record_reply(self._service, scope, _session_id(session_id), message)

    def tool_schemas(
        self, form: tool_calls.Form = "openai", *, propose: bool = False
    ) -> list[dict[str, Any]]:
        """The plugins' tools, for OpenAI's Chat Completions or Responses, or for Anthropic."""
        tools = tool_calls.offered(self._service.memory, propose=propose).values()
        return [tool_calls.described(tool, form) for tool in tools]

    async def acall_tool(
        self,
        name: str,
        arguments: Mapping[str, Any] | str,
        *,
        session_id: str | None = None,
        propose_to: str | None = None,
    ) -> str:
        """Run a model's call of one of those tools for this user, and return the text for it."""
        tool = tool_calls.offered(self._service.memory, propose=bool(propose_to)).get(name)
        session = None if session_id is None else _session_id(session_id)
        scope = self._scope.for_a_model()
        return await direct.call_tool(self._service, scope, tool, arguments, session, propose_to)

    async def asessions(self, *, limit: int | None = None, offset: int = 0) -> list[Session]:
        """A page of the user's sessions, the one with the latest turn first."""
        wanted = parsed(Selection, {"limit": limit, "offset": offset})
        return await self._read(lambda tx: turns.sessions(tx, self._scope, wanted))

    async def asession_history(
        self, session_id: str, *, limit: int | None = None, offset: int = 0, tools: bool = False
    ) -> list[Turn]:
        """A page of the turns of one session, oldest first. `tools` adds its tool calls."""
        session = _session_id(session_id)
        page = {
            "limit": limit,
            "offset": offset,
            "since": self._service.unexpired(),
            "tools": tools,
        }
        wanted = parsed(Selection, page)
        found = await self._read(lambda tx: turns.of_session(tx, self._scope, session, wanted))
        return [stored.turn for stored in found]

    async def asearch_history(
        self,
        query: str,
        limit: int = 10,
        *,
        since: When = None,
        until: When = None,
        tools: bool = False,
    ) -> list[Turn]:
        """The turns of all sessions that best match `query`, from `since` and before `until`."""
        wanted = parsed(Selection, {"limit": limit, "since": since, "until": until})
        text = await recalling.query(self._service, query)

        def read(tx: Transaction) -> list[Turn]:
            found = search_turns.matching(
                *(tx, self._service, self._scope, text),
                first=wanted.most,
                since=wanted.since,
                until=wanted.until,
                tools=tools,
            )
            return [stored.turn for stored, _ in islice(found, wanted.most)]

        with span("search_memory", "search_history"):
            return await self._read(read)

    async def alearn_from_interaction(
        self, user_message: str, assistant_response: str = "", feedback: str | None = None
    ) -> list[MemoryEntry]:
        """Store what the user said of themselves, and return those memories, new or repeated.

        It may also set the profile's name and preferences, and it counts one interaction.
        """
        return await learning.learn_from(
            self._service,
            self._scope,
            checked_text(user_message, "The user's message", MANY),
            checked_text(assistant_response or "", "The assistant's response", MANY),
            None if feedback is None else checked_text(feedback, "The feedback", MANY),
        )

    async def alearn_pending(self) -> list[MemoryEntry]:
        """Learn now from the turns that wait for the extractor, and return what was learned."""
        return await learning.learn_pending(self._service, self._scope)

    async def abuild_full_context(
        self,
        query: str = "",
        include_memory: bool = True,
        include_preferences: bool = True,
        budget_tokens: int = DEFAULT_BUDGET_TOKENS,
        *,
        include_history: bool = True,
    ) -> str:
        """Markdown for a prompt, within the budget. Empty if nothing is known."""
        budget = checked(Count, budget_tokens, "budget_tokens")
        reader = prompt.Reader(
            self._scope.for_a_model(),
            history=include_history,
            memories=include_memory,
            preferences=include_preferences,
        )
        text = await recalling.query(self._service, query)
        with span("search_memory", "prompt"):
            return await self._read(
                lambda tx: prompt.whole(tx, self._service, reader, text, budget)
            )

    async def asummary(self, *, all_agents: bool = True) -> str:
        """A Markdown report: profile, preferences, summary, counts and the top ten memories.

        With `all_agents=False`, the owner's view reports general memory alone.
        """
        scope = self._scope if all_agents else self._scope.for_a_model()
        return await self._read(lambda tx: report.build(tx, self._service, scope))

    async def aset_summary(self, text: str) -> None:
        """Set the running summary, which the prompt and the report show."""
        await self.aupdate_profile(summary=checked(Prose, text, "summary"))

    remember = blocking(aremember)
    recall = blocking(arecall)
    list_memories = blocking(alist_memories)
    get = blocking(aget)
    update = blocking(aupdate)
    versions = blocking(aversions)
    forget = blocking(aforget)
    clear = blocking(aclear)
    proposals = blocking(aproposals)
    accept = blocking(aaccept)
    prepare = blocking(aprepare)
    record_reply = blocking(arecord_reply)
    call_tool = blocking(acall_tool)
    history = blocking(ahistory)
    get_profile = blocking(aget_profile)
    get_or_create_profile = blocking(aget_or_create_profile)
    update_profile = blocking(aupdate_profile)
    load_preferences = blocking(aload_preferences)
    update_preference = blocking(aupdate_preference)
    add_turn = blocking(aadd_turn)
    add_conversation = blocking(aadd_conversation)
    sessions = blocking(asessions)
    session_history = blocking(asession_history)
    search_history = blocking(asearch_history)
    learn_from_interaction = blocking(alearn_from_interaction)
    learn_pending = blocking(alearn_pending)
    build_full_context = blocking(abuild_full_context)
    summary = blocking(asummary)
    set_summary = blocking(aset_summary)

    def __repr__(self) -> str:
        agent = "" if self._scope.agent is None else f", agent={self._scope.agent!r}"
        return f"UserMemory(user_id={self._user!r}{agent})"

    def _with_id(self, tx: Transaction, memory_id: str) -> list[MemoryEntry]:
        return list(memories.by_id(tx, self._scope, [_record_id(memory_id)]).values())

    async def _entries(self, fn: Callable[[Transaction], list[MemoryEntry]]) -> list[MemoryEntry]:
        return self._service.accesses.seen(self._user, await self._read(fn))

    async def _read(self, fn: Callable[[Transaction], T]) -> T:
        return await self._service.db.aread(fn)

    async def _write(self, fn: Callable[[Transaction], T]) -> T:
        return await self._service.db.awrite(fn, self._user)


def _record_id(given: str) -> str:
    """An empty id is no error. It finds nothing."""
    return given if given == "" else checked_id(given, "The memory's id")


def _session_id(given: str) -> str:
    return checked_id(given, "The session's id")


def _moment(at: When) -> datetime | None:
    return None if at is None else checked(Moment, at, "at")
