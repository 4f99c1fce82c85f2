"""Where a model call stands: in which thread and node, and whose message it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import CheckpointTuple

from agent_memory import Database, Transaction, offload, user_id_of

from ..tables import additions, turns
from .exchange import Exchange
from .langgraph_private import saver_of, step_began_at

_AUTHENTICATED = "langgraph_auth_user_id"
_IDENTITY = ("thread_id", "user_id")
_CHECKPOINTS_SEARCHED = 25


@dataclass(frozen=True)
class Run:
    config: Mapping[str, Any]

    @property
    def session_id(self) -> str:
        thread_id = (self.config.get("configurable") or {}).get("thread_id")
        return "default" if thread_id in (None, "") else str(thread_id)

    @property
    def in_a_tool(self) -> bool:
        """Whether a tool called this agent. Its task is then a model's words, not the user's."""
        return "lc_tool_call_id" in (self.config.get("metadata") or {})

    @property
    def step(self) -> str:
        """The running task's path: the same when it is retried, and empty outside a graph."""
        path: str = (self.config.get("metadata") or {}).get("langgraph_checkpoint_ns", "")
        return path

    @property
    def node(self) -> str:
        """The names of the nodes that it runs in, the same in every run."""
        return "|".join(part.partition(":")[0] for part in self.step.split("|"))

    @property
    def has_saver(self) -> bool:
        return saver_of(self.config) is not None

    def was_erased(self, tx: Transaction, db: Database, user_id: str, exchange: Exchange) -> bool:
        """Whether the thread was erased while this run was going on."""
        if (erased_at := db.thread_erased_at(tx, self.session_id, user_id)) is None:
            return False
        if exchange.is_answered and not additions.senders(tx, self.session_id, exchange.message):
            return True
        return erased_at > (step_began_at(self.config) or float("inf")) * 1e6

    def known_sender(self, tx: Transaction, exchange: Exchange) -> tuple[str | None, bool]:
        """Whose message this probably is, and whether that is certain.

        Staff may resume a customer's run, which then goes on as the customer's. With no saver
        there is nothing to resume, and ids that the client chose prove nothing.
        """
        user_id = user_id_of(self.config)
        if not self.has_saver:
            return user_id, True
        senders = additions.senders(tx, self.session_id, exchange.message)
        if user_id in senders:
            return user_id, True
        if senders and exchange.is_answered:
            return senders[0], True
        if not exchange.message_id:
            return user_id, True
        return user_id, turns.users_of(tx, self.session_id) == {user_id}

    async def sender(self, db: Database, exchange: Exchange) -> str | None:
        """Whose message this is."""
        if not self.has_saver:
            return user_id_of(self.config)
        user_id, certain = await db.aread(lambda tx: self.known_sender(tx, exchange))
        # Under a server, a client can write a checkpoint's metadata, so that names nobody.
        if certain or _AUTHENTICATED in self.config["configurable"]:
            return user_id
        return await self._first_sender(exchange) or user_id

    async def _first_sender(self, exchange: Exchange) -> str | None:
        """The user of the run that put the message in the thread, if the saver can tell."""
        saver, given = saver_of(self.config), self.config["configurable"]
        assert saver is not None
        thread: RunnableConfig = {
            "configurable": {"checkpoint_ns": "", **{k: given[k] for k in _IDENTITY if k in given}}
        }
        wanted = exchange.messages[exchange.anchor].id
        first: list[CheckpointTuple] = []

        def holds(saved: CheckpointTuple) -> bool:
            messages = saved.checkpoint["channel_values"].get("messages")
            return isinstance(messages, Sequence) and any(
                isinstance(each, BaseMessage) and each.id == wanted for each in reversed(messages)
            )

        def search() -> None:
            for saved in saver.list(thread, limit=_CHECKPOINTS_SEARCHED):
                if not holds(saved):
                    break
                first[:] = [saved]

        async def asearch() -> None:
            for saved in [each async for each in saver.alist(thread, limit=_CHECKPOINTS_SEARCHED)]:
                if not holds(saved):
                    break
                first[:] = [saved]

        await offload(search, twin=asearch)
        if not first or first[0].metadata.get("source") == "update":
            return None
        return user_id_of({"configurable": first[0].metadata})
