"""The saver that a graph is compiled with."""

from __future__ import annotations

import builtins
import random
from collections.abc import (
    AsyncIterator,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.checkpoint.base import (
    BaseCheckpointSaver,
    ChannelVersions,
    Checkpoint,
    CheckpointMetadata,
    CheckpointTuple,
    DeltaChannelHistory,
    get_checkpoint_metadata,
)

from agent_memory import (
    Database,
    InvalidInput,
    MemoryPluginManager,
    Transaction,
    blocking,
    user_id_of,
)
from agent_memory.limits import checked_id
from agent_memory.phrases import Phrase

from . import gets, inspection, puts, retention
from .channels import transcripts
from .claims import Claim
from .compact.parts_cache import PartsCache
from .compact.serializer import Packer
from .graph_call import GraphCall, graph_call, note_graph_call
from .inputs import (
    Address,
    address,
    carried,
    checked_namespace,
    checked_page_size,
    checked_thread_id,
    checkpoint_id_of,
    configurable,
)
from .langgraph_private import (
    CLAIM_KEY,
    Transcript,
    TranscriptRef,
    is_nested,
)
from .leases import Renewals
from .operations import Operations
from .runs import Runs, begins_run, run_of
from .settings import CheckpointerSettings
from .tables import checkpoints, threads
from .tables.holds import Holds
from .tables.metadata import checked_filter, naming
from .transfer import user_export
from .views import CheckpointInfo, Page, StoppedThreads, ThreadInfo, ThreadState

_PAGE = 16
"""How many checkpoints `list` loads in one transaction."""

_LINGER = 0.01
"""Seconds that a task's writes wait to share the commit of the checkpoint that follows them."""

P = ParamSpec("P")
T = TypeVar("T")


def _override(
    method: Callable[Concatenate[Checkpointer, P], Coroutine[Any, Any, T]],
    before_worker: Callable[..., None] | None = None,
) -> Callable[Concatenate[Any, P], T]:
    """`blocking`, with a `self` that a type checker accepts in place of the base class's."""
    return blocking(method, before_worker=before_worker)


class _Bound:
    """All that depends on the serializer."""

    def __init__(self, operations: Operations) -> None:
        db, write = operations.db, partial(puts.write, operations)
        self.operations, self.serde = operations, operations.packer.serde
        self.gets = db.batched_read(partial(gets.read, operations))
        self.puts = db.batched_write(partial(write, fast=False), fast=partial(write, fast=True))


class Checkpointer(BaseCheckpointSaver[str]):
    """A LangGraph saver, for sync and async graphs alike. Get it from `memory.checkpointer`.

    A thread belongs to the first user who writes it. A config that names another user raises
    `NotYourThread`; a config that names none is trusted.
    """

    _inline_transcripts = False

    def __init__(
        self, db: Database, settings: CheckpointerSettings, plugins: MemoryPluginManager
    ) -> None:
        super().__init__(serde=settings.serde)
        self._db, self._location, self._plugins = db, db.location, plugins
        self._renewals = Renewals(db)
        self._holds = Holds(db, self._renewals)
        self._runs = Runs()
        cache = PartsCache(int(settings.cache_mb * 2**20))
        self._bound = _Bound(
            Operations(db, settings, Packer(self.serde), cache, self._inline_transcripts)
        )

    @property
    def _current(self) -> _Bound:
        # `with_allowlist` copies the saver and replaces its serde.
        if self._bound.serde is not self.serde:
            self._bound = _Bound(self._bound.operations.with_serde(self.serde))
        return self._bound

    @property
    def operations(self) -> Operations:
        """For this package's own commands and hooks. It may change in any release."""
        return self._current.operations

    def _user(self, config: RunnableConfig | None) -> str | None:
        return user_id_of(config)

    def _address(self, config: RunnableConfig) -> Address:
        return address(configurable(config), self._user(config))

    async def aget_tuple(self, config: RunnableConfig) -> CheckpointTuple | None:
        """The checkpoint that the config names, or else its thread's latest."""
        at, given = self._address(config), config["configurable"]
        begins = begins_run(given, at.thread_id)
        read = partial(self._current.gets.acall, gets.Get(at, begins))
        call = graph_call(config) or (GraphCall() if begins else None)
        claim = self._new_claim(given, at, call) if call else None
        got = await (claim.begin(read) if claim else read())
        if got.run:
            self._runs.begin(given, got.run)
        return got.checkpoint

    def _new_claim(self, given: dict[str, Any], at: Address, call: GraphCall) -> Claim | None:
        """For the first read of a run or a state update. A subgraph writes under its parent's."""
        if is_nested(given):
            return None
        if parent := var_child_runnable_config.get():
            outer = self._claim_in(configurable(parent), at)
            if outer and outer.is_running:  # It waits for this call, so this must not wait for it.
                return None
        timeout = self._bound.operations.settings.busy_timeout
        given[CLAIM_KEY] = claim = Claim(self._db, self._renewals, call, at.thread_id, timeout)
        call.share(CLAIM_KEY, claim)
        return claim

    def _claim_in(self, given: Mapping[str, Any], at: Address) -> Claim | None:
        claim = given.get(CLAIM_KEY)
        is_for_it = isinstance(claim, Claim) and claim.key == (self._location, at.thread_id)
        return claim if is_for_it else None

    async def aput(
        self,
        config: RunnableConfig,
        checkpoint: Checkpoint,
        metadata: CheckpointMetadata,
        new_versions: ChannelVersions,
    ) -> RunnableConfig:
        """Store a checkpoint as the child of the one that the config names."""
        at, bound, given = self._address(config), self._current, config["configurable"]
        # With the user in the metadata, a stock file made from these rows still tells its owner.
        found = naming(get_checkpoint_metadata(config, metadata), at.carried.get("user_id"))
        new = puts.NewCheckpoint(bound.operations, at, checkpoint, found, given, new_versions)
        ends_a_step = not at.ns and metadata.get("source") == "loop"
        is_last = ends_a_step and not new.has_nodes_due
        claim = self._claim_in(given, at)
        if claim and not at.ns:
            claim.sending_checkpoint(new.id, is_last=is_last)
        call = puts.Put(at, run_of(given, at.thread_id), new, claim, is_last)
        await bound.puts.acall(call, (at.thread_id,))
        call.committed()
        return at.config(new.id)

    async def aput_writes(
        self,
        config: RunnableConfig,
        writes: Sequence[tuple[str, Any]],
        task_id: str,
        task_path: str = "",
    ) -> None:
        """Store a task's writes. Their checkpoint may arrive after them."""
        at, bound, given = self._address(config), self._current, config["configurable"]
        if at.checkpoint_id is None:
            raise InvalidInput("Writes belong to a checkpoint: give its id in the config.")
        new = puts.NewWrites(bound.operations, task_path, task_id, writes)
        claim = self._claim_in(given, at)
        lingers = claim and not at.ns and claim.sending_writes(at.checkpoint_id, new.channels)
        call = puts.Put(at, run_of(given, at.thread_id), new, claim, is_last=False)
        await bound.puts.acall(call, (at.thread_id,), linger=_LINGER if lingers else 0)
        call.committed()

    async def alist(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> AsyncIterator[CheckpointTuple]:
        """Checkpoints, newest first. A config with a user and no thread lists that user's."""
        for page in await self._pages(config, filter, before, limit):
            for found in await self._db.aread(page):
                yield found

    def list(
        self,
        config: RunnableConfig | None,
        *,
        filter: dict[str, Any] | None = None,
        before: RunnableConfig | None = None,
        limit: int | None = None,
    ) -> Iterator[CheckpointTuple]:
        """Checkpoints, newest first. A config with a user and no thread lists that user's."""
        for page in blocking(self._pages)(config, filter, before, limit):
            yield from self._db.read(page)

    async def _pages(
        self,
        config: RunnableConfig | None,
        wanted: dict[str, Any] | None,
        before: RunnableConfig | None,
        limit: int | None,
    ) -> Iterator[partial[builtins.list[CheckpointTuple]]]:
        """Reads that each load a few of the matches, so that no transaction outlasts a `yield`."""
        operations, user_id, given = self.operations, self._user(config), configurable(config)
        thread_id = checked_thread_id(given["thread_id"]) if "thread_id" in given else None
        where = {
            "thread_id = ?": thread_id,
            "checkpoint_ns = ?": given.get("checkpoint_ns"),
            "checkpoint_id = ?": checkpoint_id_of(given),
            "checkpoint_id < ?": checkpoint_id_of(configurable(before)),
            "thread_id IN (SELECT thread_id FROM checkpoint_threads WHERE user_id = ?)": (
                None if thread_id else user_id
            ),
        }
        wanted, most = checked_filter(wanted), None if limit is None else max(limit, 0)

        def search(tx: Transaction) -> builtins.list[checkpoints.Key]:
            if thread_id:
                operations.find(tx, thread_id, user_id)
            return checkpoints.search(tx, where, wanted, most)

        keys = await self._db.aread(search)
        load = partial(operations.get_many, user_id=user_id, carried=carried(given, user_id))
        return (partial(load, keys=keys[i : i + _PAGE]) for i in range(0, len(keys), _PAGE))

    async def aget_delta_channel_history(
        self, *, config: RunnableConfig, channels: Sequence[str]
    ) -> Mapping[str, DeltaChannelHistory]:
        """For each channel, the nearest ancestor's value and the writes since."""
        at = self._address(config)
        return await self._db.aread(partial(self.operations.history, at=at, channels=channels))

    async def aget_transcript(self, *, config: RunnableConfig, ref: TranscriptRef) -> Transcript:
        """A transcript's entries through `ref.head`."""
        at, operations = self._address(config), self.operations

        def read(tx: Transaction) -> Transcript:
            row = threads.find(tx, at.thread_id) or threads.ThreadRow(at.thread_id, None, 0, 0)
            return transcripts.read(operations.open(tx, row, at.user_id), at.ns, ref)

        return await self._db.aread(read)

    async def adelete_thread(self, thread_id: str) -> None:
        """Delete a thread, whoever owns it."""
        await self._delete(checked_thread_id(thread_id))

    async def _delete(self, thread_id: str) -> None:
        prepared = await self._db.aread(lambda tx: self._db.prepare_thread_deleted(tx, thread_id))
        delete = partial(self.operations.delete, thread_id=thread_id, prepared=prepared)
        await self._db.awrite(delete, subject=thread_id, exclusive=True)
        self.operations.cache.forget(thread_id)

    async def adelete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Delete the checkpoints of those runs. Later ones keep their whole state."""
        runs = {checked_id(run_id, "A run id") for run_id in _several(run_ids, "run_ids")}

        def roll_back(tx: Transaction) -> None:
            for thread_id in retention.threads_of_runs(tx, runs):
                if thread := self.operations.find(tx, thread_id):
                    retention.roll_back(thread, runs)
                    self._plugins.hook.checkpointer_rolled_back(tx=tx, thread_id=thread_id)

        await self._db.awrite(roll_back)

    async def acopy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        """Copy a whole thread to a new id, with the same owner."""
        source, target = map(checked_thread_id, (source_thread_id, target_thread_id))
        await self._db.awrite(partial(user_export.copy_thread, source=source, target=target))

    async def aprune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Keep only the latest checkpoint of each namespace, or with `"delete"` nothing."""
        if strategy not in ("keep_latest", "delete", "delete_all"):
            raise InvalidInput(f'The strategy must be "keep_latest" or "delete", not {strategy!r}.')

        def prune(thread_id: str, tx: Transaction) -> None:
            if thread := self.operations.find(tx, thread_id):
                retention.keep_latest(thread)

        for thread_id in [checked_thread_id(given) for given in _several(thread_ids, "thread_ids")]:
            if strategy == "keep_latest":
                await self._db.awrite(partial(prune, thread_id), subject=thread_id, exclusive=True)
            else:
                await self._delete(thread_id)

    async def alist_threads(
        self, user_id: str | int | None = None, limit: int | None = None
    ) -> builtins.list[ThreadInfo]:
        """One user's threads, or everyone's, the last written first."""
        owner = None if user_id is None else checked_id(user_id)
        if not (limit is None or (isinstance(limit, int) and limit >= 0)):
            raise InvalidInput("limit must be a whole number, 0 or more, or None.")
        rows = await self._db.aread(partial(threads.newest, user_id=owner, limit=limit))
        return [row.info() for row in rows]

    async def athread_page(
        self, user_id: str | int | None = None, *, limit: int = 50, cursor: str | None = None
    ) -> Page[ThreadInfo]:
        """A page of one user's threads, or of everyone's, the last written first."""
        owner, limit = None if user_id is None else checked_id(user_id), checked_page_size(limit)
        return await self._db.aread(lambda tx: inspection.thread_page(tx, owner, limit, cursor))

    async def astopped_threads(
        self, user_id: str | int | None = None, *, among: Iterable[str] | None = None
    ) -> StoppedThreads:
        """Which threads wait to go on or have failed: of one user, of these ids, or all."""
        owner = None if user_id is None else checked_id(user_id)
        ids = _among(among)
        return await self._db.aread(
            lambda tx: inspection.stopped_threads(tx, self.serde, owner, ids)
        )

    async def afind_threads(
        self,
        text: str = "",
        user_id: str | int | None = None,
        *,
        among: Iterable[str] | None = None,
        limit: int = 50,
    ) -> builtins.list[ThreadInfo]:
        """Those whose id or owner holds `text`: that very id first, then the last written."""
        owner, most = None if user_id is None else checked_id(user_id), checked_page_size(limit)
        phrase, ids = Phrase(text), _among(among)
        return await self._db.aread(
            lambda tx: inspection.find_threads(tx, self._db.dialect, phrase, owner, ids, most)
        )

    async def acheckpoint_page(
        self,
        thread_id: str,
        *,
        namespace: str | None = "",
        limit: int = 50,
        cursor: str | None = None,
    ) -> Page[CheckpointInfo]:
        """A page of a thread's checkpoints, newest first. `namespace=None` adds its subgraphs'."""
        thread_id, limit = checked_thread_id(thread_id), checked_page_size(limit)
        ns = None if namespace is None else checked_namespace(namespace)
        before = None if cursor is None else checked_id(cursor, "The cursor")
        return await self._db.aread(
            lambda tx: inspection.checkpoint_page(tx, self.serde, thread_id, ns, limit, before)
        )

    async def athread_state(
        self, thread_id: str, checkpoint_id: str | None = None, *, namespace: str = ""
    ) -> ThreadState | None:
        """The thread as plain data, at that checkpoint or its latest. `None` if there is none."""
        thread_id, ns = checked_thread_id(thread_id), checked_namespace(namespace)
        at = None if checkpoint_id is None else checked_id(checkpoint_id, "The checkpoint id")
        return await self._db.aread(
            lambda tx: inspection.thread_state(tx, self.serde, thread_id, ns, at)
        )

    get_tuple = _override(aget_tuple, note_graph_call)
    put = _override(aput)
    put_writes = _override(aput_writes)
    get_delta_channel_history = _override(aget_delta_channel_history)
    get_transcript = _override(aget_transcript)
    delete_thread = _override(adelete_thread)
    delete_for_runs = _override(adelete_for_runs)
    copy_thread = _override(acopy_thread)
    prune = _override(aprune)
    list_threads = blocking(alist_threads)
    thread_page = blocking(athread_page)
    stopped_threads = blocking(astopped_threads)
    find_threads = blocking(afind_threads)
    checkpoint_page = blocking(acheckpoint_page)
    thread_state = blocking(athread_state)

    @asynccontextmanager
    async def ahold(self, thread_id: str, timeout: float | None = 0) -> AsyncIterator[None]:
        """`hold`, for `async with`."""
        thread_id = checked_thread_id(thread_id)
        holder = await self._holds.take(thread_id, timeout)
        try:
            yield
        finally:
            await self._holds.give_back(thread_id, holder)

    @contextmanager
    def hold(self, thread_id: str, timeout: float | None = 0) -> Iterator[None]:
        """Admit one run at a time to a thread, across processes.

        Waits up to `timeout` seconds (with `None`, for good), then raises `ThreadBusy`.
        """
        thread_id = checked_thread_id(thread_id)
        holder = blocking(self._holds.take)(thread_id, timeout)
        try:
            yield
        finally:
            blocking(self._holds.give_back)(thread_id, holder)

    def get_next_version(self, current: str | int | float | None, channel: None = None) -> str:
        """A version that sorts with the stock savers', so that a thread can move between them."""
        number = int(str(current or 0).partition(".")[0])
        return f"{number + 1:032}.{random.getrandbits(32):08x}"


def _among(ids: Iterable[str] | None) -> list[str] | None:
    return None if ids is None else [*map(checked_thread_id, _several(ids, "among"))]


def _several(ids: Iterable[str], name: str) -> Iterable[str]:
    if isinstance(ids, str):
        raise InvalidInput(f"{name} must be a list of ids, not one string.")
    return ids
