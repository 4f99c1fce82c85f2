"""How a language speaks of forgetting, and of secrets.

Unless a field says otherwise, it is a pattern that is blind to letter case. It meets text in which
wide characters are narrow, and it must take time in proportion to that text.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

NEVER = "(?!)"


class Reach(Enum):
    """What a request to forget is about. An object such as "that" may have several."""

    BEFORE = auto()
    """The earlier words of the same message. If there are any, it reaches no other message."""
    AROUND = auto()
    """All of the same message. If it has other words, it reaches no other message."""
    LAST = auto()
    NEXT = auto()
    SO_FAR = auto()
    """The conversation up to the request."""
    FROM_NOW = auto()
    """The rest of the conversation."""
    EVERYTHING = auto()
    """All that is known of the user."""


@dataclass(frozen=True)
class RequestWords:
    """A request is an order to forget, with an object that points at something said.

    Attributes:
        cues: Pieces of lower-case text. A sentence that holds none of them is not searched.
        opens: What stands before an order, such as the start of a clause and "please".
        orders: Each finds an order, such as "forget …", with its object in the group `what`.
        weak_orders: The same for orders such as "delete …", which are mostly about other things.
            They count only if the object has a match of `memory` or of `speech`.
        memory: The words for our memory, as in "from your memory".
        speech: What shows that an object is something that the user told us.
        fillers: Words such as "please", which are dropped from both ends of an object.
        reaches: For each reach, the whole objects that have it.
        subjects: Each matches a whole object that names a subject, which is its group `subject`.
        kinds: For a subject such as "my address", the plain phrases that tell it, parted by `|`.
        asides: Words beside a request that tell nothing, such as "oops, that was private".
        resumes: The user lets a conversation be remembered again.
    """

    cues: Sequence[str] = ("",)
    opens: str = "^"
    orders: Sequence[str] = ()
    weak_orders: Sequence[str] = ()
    memory: str = NEVER
    speech: str = NEVER
    fillers: str = NEVER
    reaches: Mapping[Reach, str] = field(default_factory=dict)
    subjects: Sequence[str] = ()
    kinds: Mapping[str, str] = field(default_factory=dict)
    asides: str = NEVER
    resumes: str = NEVER


@dataclass(frozen=True)
class SecretWords:
    """A secret is a value that stands near its name.

    Attributes:
        cues: Pieces of lower-case text. A text that holds none of them is not searched.
        names: Words such as "password".
        weak_names: Words such as "token", which name a secret only just before a likely value.
        links: What joins a name to its value, as "is" does. With none, a value cannot be told
            from other words, so each sentence that has a name is withheld.
        ordinary: Whole words that follow a link, or answer a question, and are no value.
        ends: What may follow a value that looks like an ordinary word.
        joins: What joins two clauses, besides a comma. Earlier clauses are still shown.
        labels: Words such as "order number", after which an identifier is no secret.
        announces: Words with which a sentence asks for a secret, or says that one follows.
    """

    cues: Sequence[str] = ("",)
    names: str = NEVER
    weak_names: str = NEVER
    links: str | None = None
    ordinary: str = NEVER
    ends: str = NEVER
    joins: str = NEVER
    labels: str = NEVER
    announces: str = NEVER


@dataclass(frozen=True)
class PrivacyWords:
    """The words that keep text from a model.

    Attributes:
        framing: How facts are put, such as "live" and "love", as opposed to what they are about.
        personal: Words for the speaker and the hearer.
        refers_back: Words such as "she", by which a sentence goes on about the one before.
    """

    requests: RequestWords = RequestWords(cues=())
    secrets: SecretWords = SecretWords(cues=())
    framing: str = NEVER
    personal: str = NEVER
    refers_back: str = NEVER
