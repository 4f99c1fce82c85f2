"""Where a model call stands: in which thread and node, and whose message it answers."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple

from agent_memory import Database, Transaction, offload, user_id_of

from ..tables import additions, turns
from ..turn import Exchange
from ..turn.branches import NO_THREAD
from .langgraph_private import saver_of

_CHECKPOINTS_SEARCHED = 25
_STEPS_OF_A_FORK = 2
"""A fork answers a message within this many steps of the original. A new run needs more."""


@dataclass(frozen=True)
class Run:
    config: Mapping[str, Any]

    @property
    def _given(self) -> Mapping[str, Any]:
        return self.config.get("configurable") or {}

    @property
    def _metadata(self) -> Mapping[str, Any]:
        return self.config.get("metadata") or {}

    @property
    def session_id(self) -> str:
        thread_id = self._given.get("thread_id")
        return NO_THREAD if thread_id in (None, "") else str(thread_id)

    @property
    def off_record(self) -> bool:
        """Over HTTP, the value may come as text."""
        return str(self._given.get("record_memory", True)).lower() in ("false", "0")

    @property
    def in_a_tool(self) -> bool:
        """Whether a tool called this agent. Its task is then a model's words, not the user's."""
        return "lc_tool_call_id" in self._metadata

    @property
    def step(self) -> str:
        """The running task's path: the same when it is retried, and empty outside a graph."""
        path: str = self._metadata.get("langgraph_checkpoint_ns", "")
        return path

    @property
    def is_nested(self) -> bool:
        return "|" in self.step

    @property
    def has_saver(self) -> bool:
        return saver_of(self.config) is not None

    @property
    def origin(self) -> str | None:
        """The step and the checkpoint, by which a later fork can tell that it has left this."""
        checkpoint = (self._given.get("checkpoint_map") or {}).get("")
        if self.is_nested or not (checkpoint and self.has_saver):
            return None
        return json.dumps([self._metadata.get("langgraph_step"), checkpoint])

    def known_sender(self, tx: Transaction, exchange: Exchange) -> tuple[str | None, bool]:
        """Whose message this probably is, and whether that is certain.

        Staff may resume a customer's run, which then goes on as the customer's. With no saver
        there is nothing to resume, and ids that the client chose prove nothing.
        """
        user_id = user_id_of(self.config)
        if not self.has_saver:
            return user_id, True
        senders = additions.senders(tx, self.session_id, exchange.mark)
        if user_id in senders:
            return user_id, True
        if senders and exchange.is_answered:
            return senders[0], True
        # Under a server, a client can write a checkpoint's metadata, so that names nobody.
        if not exchange.message.id or "langgraph_auth_user_id" in self._given:
            return user_id, True
        return user_id, turns.users_of(tx, self.session_id) == {user_id}

    async def sender(self, db: Database, exchange: Exchange) -> str | None:
        """Whose message this is."""
        if not self.has_saver:
            return user_id_of(self.config)
        user_id, certain = await db.aread(lambda tx: self.known_sender(tx, exchange))
        return user_id if certain else await self._first_sender(exchange) or user_id

    async def replaced_turn(self, db: Database, user_id: str, exchange: Exchange) -> str | None:
        """The turn in whose place a thread's first message stands, after an edit or a rollback.

        Such a request shares no message with the record, and neither does one that was trimmed.
        """
        if not self.has_saver or len(exchange.state or ()) != 1 or not exchange.message.id:
            return None
        asked = user_id, self.session_id, exchange.mark
        same, others = await db.aread(
            lambda tx: (additions.of_message(tx, *asked), additions.with_origin(tx, *asked[:2]))
        )
        if same or not self.origin:
            return same.turn_id if same else None
        now = self._metadata["langgraph_step"]
        ahead = {each.id: json.loads(each.origin or "")[0] - now for each in others}
        # The turn at this very step may have been cleared, and then the next one stands for it.
        if not (later := [each for each in others if ahead[each.id] >= -_STEPS_OF_A_FORK]):
            return None
        first = min(later, key=lambda each: max(ahead[each.id], _STEPS_OF_A_FORK))
        _, checkpoint = json.loads(first.origin or "")
        # A saver that has lost the thread also counts its steps anew.
        return first.turn_id if not first.reply or await self._saved(checkpoint) else None

    async def _first_sender(self, exchange: Exchange) -> str | None:
        """The user of the run that put the message in the thread, if the saver can tell."""
        first, saved = None, await self._saved()
        for _ in range(_CHECKPOINTS_SEARCHED):
            if not (saved and _holds(saved, exchange.message.id)):
                break
            first, parent = saved, saved.parent_config
            saved = await self._saved(parent["configurable"]["checkpoint_id"]) if parent else None
        if first is None or first.metadata.get("source") == "update":
            return None
        return user_id_of({"configurable": first.metadata})

    async def _saved(self, checkpoint_id: str | None = None) -> CheckpointTuple | None:
        saver = saver_of(self.config)
        assert saver is not None
        thread = {"thread_id": self._given["thread_id"], "user_id": user_id_of(self.config)}
        where: RunnableConfig = {
            "configurable": thread | {"checkpoint_ns": "", "checkpoint_id": checkpoint_id}
        }
        return await offload(lambda: saver.get_tuple(where), twin=lambda: saver.aget_tuple(where))


def _holds(saved: CheckpointTuple, message_id: str | None) -> bool:
    messages = saved.checkpoint["channel_values"].get("messages")
    return isinstance(messages, Sequence) and any(
        isinstance(each, BaseMessage) and each.id == message_id for each in reversed(messages)
    )
