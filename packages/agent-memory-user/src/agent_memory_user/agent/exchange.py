"""The messages of a request: which are the user's, which one is being answered, and the reply."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage

from .. import ids
from ..inputs import NewTurn
from ..messages.text import storable, words_of
from ..prompt.chain import Spot
from ..tables.additions import BY_TEXT, fingerprint

_QUERY_EDGE = 1000
_GAVE_UP = re.compile(r"Model call failed after \d+ attempt")
"""What `ModelRetryMiddleware` puts in place of an answer."""


class Exchange:
    """`written` holds the ids of the graph's own messages. Any other is in this request alone."""

    def __init__(
        self,
        messages: Sequence[BaseMessage],
        user_id: str | None,
        written: Collection[str | None] | None = None,
    ) -> None:
        self.messages = messages
        self.humans = [at for at, each in enumerate(messages) if isinstance(each, HumanMessage)]
        typed = [at for at in self.humans if not _made_by_middleware(messages[at])]
        if written is not None:
            # Middleware may have made every message anew, and then none can be told apart.
            typed = [at for at in typed if messages[at].id in written] or typed
        names = {messages[at].name for at in typed}
        self.own = [at for at in typed if _is_users(messages[at].name, names, user_id)]
        self.anchor: int = (self.own or typed or self.humans or [-1])[-1]
        """Where the message is that the model is to answer; -1 if there is none."""

    @property
    def message_id(self) -> str:
        """Stands for the id of the message that is being answered. Empty if it has none."""
        return self._id_at(self.anchor)

    @property
    def message(self) -> str:
        """Stands for that message. deepagents gives no id to one that came as a plain string."""
        text = text_of(self.messages[self.anchor]) if self.anchor >= 0 else ""
        return self.message_id or BY_TEXT + fingerprint(text)

    @property
    def after(self) -> Sequence[BaseMessage]:
        """What has followed that message."""
        return self.messages[self.anchor + 1 :]

    @property
    def is_answered(self) -> bool:
        return any(isinstance(message, AIMessage) for message in self.after)

    @property
    def query(self) -> str:
        """What to look memories up by. In a long message, the question is at one of the ends."""
        asked = (text_of(self.messages[at]) for at in reversed(self.humans) if at <= self.anchor)
        text = next(filter(None, asked), "")
        if len(text) <= 2 * _QUERY_EDGE:
            return text
        return f"{text[:_QUERY_EDGE]}\n{text[-_QUERY_EDGE:]}"

    @cached_property
    def texts(self) -> set[str]:
        return {text_of(message) for message in self.messages}

    def spots(self, seed: str) -> list[Spot]:
        """One for each human message. A place stands for the text of all of them up to there."""
        so_far, spots = hashlib.blake2b(seed.encode(), digest_size=12), []
        in_a_loop = any(isinstance(message, ToolMessage) for message in self.after)
        places = self.humans or [-1]
        for at, following in zip(places, [*places[1:], len(self.messages)], strict=True):
            words = words_of(self.messages[at].content) if at >= 0 else ""
            so_far.update(f"{len(words)}:{words}".encode(errors="replace"))
            by_text = at != self.anchor or in_a_loop or (self.is_answered and not self.message_id)
            reply = partial(self._reply_between, at, following)
            spots.append(Spot(at, f"{seed}:{so_far.hexdigest()}", self._id_at(at), by_text, reply))
        return spots

    def asked(self, session_id: str, step: str) -> list[NewTurn]:
        """The user's last messages in a row: there are several when a run failed before its reply.

        A turn's id is the same however often a run is retried or resumed. The graph's `step`
        stands in for the id of a message that has none.
        """
        run, own = [], set(self.own)
        for at in range(self.anchor, -1, -1):
            if at in own:
                run.append(self.messages[at])
            elif not isinstance(self.messages[at], SystemMessage | HumanMessage):
                break
        # A client that retries sends the same words again, under a new id.
        by_text: dict[str, NewTurn] = {}
        for message in reversed(run):
            if (text := text_of(message)) and text not in by_text:
                source = hashlib.sha256(f"{message.id or step}\n{text}".encode()).hexdigest()[:32]
                turn_id = ids.derived(session_id, source)
                by_text[text] = NewTurn(
                    id=turn_id, session_id=session_id, speaker="user", text=text
                )
        return list(by_text.values())

    def reply(self, structured: object = None, direct: Collection[str] = ()) -> str:
        """The text that the user got. `direct` names the tools whose result ends a run."""
        last = self.after[-1] if self.after else None
        if isinstance(last, AIMessage):
            return "" if last.tool_calls or _GAVE_UP.match(text_of(last)) else text_of(last)
        if not isinstance(last, ToolMessage) or last.status == "error":
            return ""
        if last.name in direct:
            return text_of(last)
        calls = (c for m in self.after if isinstance(m, AIMessage) for c in m.tool_calls)
        arguments = next((c["args"] for c in calls if c["id"] == last.tool_call_id), None)
        is_it = arguments == structured or last.name == type(structured).__name__
        if structured is not None and arguments and is_it:
            return storable(json.dumps(arguments, ensure_ascii=False, default=str))
        return ""

    def reply_mark(self) -> str | None:
        return self._reply_between(self.anchor, len(self.messages))

    def answers(self) -> int:
        """How many answers the message has had, where several agents take turns."""
        return sum(isinstance(each, AIMessage) and not each.tool_calls for each in self.after)

    def has_called(self, tool: str) -> bool:
        return any(isinstance(each, ToolMessage) and each.name == tool for each in self.after)

    def _id_at(self, at: int) -> str:
        message_id = self.messages[at].id if at >= 0 else None
        return fingerprint(message_id) if message_id else ""

    def _reply_between(self, start: int, stop: int) -> str | None:
        replies = [each for each in self.messages[start + 1 : stop] if isinstance(each, AIMessage)]
        if not replies:
            return None
        blocks: Sequence[Any] = replies[-1].content if isinstance(replies[-1].content, list) else []
        signed = [block.get("signature", "") for block in blocks if isinstance(block, Mapping)]
        return fingerprint(text_of(replies[-1]) + "".join(map(str, signed)))


def text_of(message: BaseMessage) -> str:
    """A message's words as they can be stored."""
    return storable(words_of(message.content))


def _made_by_middleware(message: BaseMessage) -> bool:
    """Summaries, a grader's notes and files that were read come as human messages, marked so."""
    return any(
        key == "lc_source" or key.startswith("read_file") for key in message.additional_kwargs
    )


def _is_users(name: str | None, names: Collection[str | None], user_id: str | None) -> bool:
    """Among different names, only the user's id counts, or no name where none is the user's id."""
    return len(names) == 1 or name == (user_id if user_id in names else None)
