"""The messages of a request: which are the user's, and which one is being answered."""

from bisect import bisect
from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

from ..limits import MAX_TURN
from ..messages import ChatMessage, read_all
from ..messages.fields import fields_of
from ..messages.quirks import signatures
from ..tables.additions import BY_TEXT, fingerprint


class Exchange:
    """`state` is the graph's own list of messages, from which the request may differ."""

    def __init__(
        self, given: Sequence[Any], user_id: str | None, state: Sequence[Any] | None = None
    ) -> None:
        self.given, self.state = given, state
        self.messages = messages = read_all(given)
        self.humans = [at for at, each in enumerate(messages) if each.role == "user"]
        typed = [at for at in self.humans if not messages[at].generated]
        if state is not None:
            written = {fields_of(each).get("id") for each in state}
            # Middleware may have made every message anew, and then none can be told apart.
            typed = [at for at in typed if messages[at].id in written] or typed
        names = {messages[at].name for at in typed}
        self.own = [at for at in typed if _is_users(messages[at].name, names, user_id)]
        self.current: int = (self.own or typed or self.humans or [-1])[-1]
        """Where the message is that the model is to answer; -1 if there is none."""

    @property
    def message(self) -> ChatMessage:
        return self.messages[self.current] if self.current >= 0 else ChatMessage("user")

    @cached_property
    def mark(self) -> str:
        """Stands for the message that is being answered: for its id or, with none, its text."""
        return self.id_mark(self.current) or BY_TEXT + fingerprint(storable(self.message.text))

    def id_mark(self, at: int) -> str:
        message_id = self.messages[at].id if at >= 0 else None
        return fingerprint(message_id) if message_id else ""

    @property
    def after(self) -> Sequence[ChatMessage]:
        """What has followed the message."""
        return self.messages[self.current + 1 :]

    @property
    def is_answered(self) -> bool:
        return any(each.role == "assistant" for each in self.after)

    @property
    def has_only_results(self) -> bool:
        return {each.role for each in self.messages} == {"tool"}

    def following(self, at: int) -> Sequence[ChatMessage]:
        """What lies between this human message and the next."""
        return self.messages[at + 1 : self._next_human(at)]

    def reply_mark(self, at: int) -> str | None:
        """Stands for the last answer to this message."""
        for place in reversed(range(at + 1, self._next_human(at))):
            if self.messages[place].role == "assistant":
                return reply_mark(self.messages[place].text, self.given[place])
        return None

    @property
    def unanswered(self) -> list[int]:
        """The user's last messages in a row. There are several after a run that failed."""
        replies = (
            at for at in range(self.current, -1, -1) if self.messages[at].role == "assistant"
        )
        last_reply = next(replies, -1)
        return [at for at in self.own if at > last_reply and self.messages[at].text]

    @property
    def query(self) -> str:
        """What to search for. A message with only an image goes by the one before it."""
        asked = (self.messages[at].text for at in reversed(self.humans) if at <= self.current)
        return next(filter(None, asked), "")

    @property
    def before(self) -> list[str]:
        """The user's message before this one, and its reply."""
        at = max((at for at in self.own if at < self.current), default=None)
        if at is None:
            return []
        replies = [each.text for each in self.following(at) if each.role == "assistant"]
        return [self.messages[at].text, *replies[-1:]]

    @cached_property
    def texts(self) -> set[str]:
        return {each.text for each in self.messages}

    @cached_property
    def hidden_texts(self) -> set[str]:
        """What the thread holds, though the request does not."""
        return {storable(each.text) for each in read_all(self.state or ())} - self.texts

    def _next_human(self, at: int) -> int:
        place = bisect(self.humans, at)
        return self.humans[place] if place < len(self.humans) else len(self.messages)


def reply_mark(text: str, message: Any) -> str:
    return fingerprint(text + signatures(message))


def storable(text: str) -> str:
    """As much of a message as a turn can hold, since no run may fail for its length."""
    return text[:MAX_TURN].encode(errors="replace").decode()


def _is_users(name: str | None, names: Collection[str | None], user_id: str | None) -> bool:
    """Among different names, only the user's id counts, or no name where none is the user's id."""
    return len(names) == 1 or name == (user_id if user_id in names else None)
