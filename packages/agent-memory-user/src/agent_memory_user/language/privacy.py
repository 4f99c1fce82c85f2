"""How a language speaks of forgetting, and of secrets.

A pattern here is blind to letter case. It meets text in which wide characters are narrow, and it
must take time in proportion to that text.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

NEVER = "(?!)"


class Part(Enum):
    """What a word does in a request to forget. A word with no part tells of some subject."""

    FORGET = auto()
    ERASE = auto()
    """It asks to forget only if its object is "that", or is plainly something that we were told."""
    REMOVE = auto()
    """Like `ERASE`, but so common that "that" is not enough."""
    FORGOT = auto()
    """It is `FORGET` in a polite clause, and `REMOVE` in any other."""
    ERASED = auto()
    REMEMBER = auto()
    """It asks to forget if it is negated. So do the next two, as `ERASE` and `REMOVE` do."""
    STORE = auto()
    PUT = auto()
    STORED = auto()
    KNOW = auto()
    MENTION = auto()
    PRETEND = auto()
    OFF_RECORD = auto()
    PAUSE = auto()
    """It begins a time off the record, which `RESUME` ends."""
    RESUME = auto()

    I = auto()  # noqa: E741 - the word itself
    YOU = auto()
    PLEASE = auto()
    MAY = auto()
    WANT = auto()
    NOT = auto()
    """A negation that can give an order, as "don't" can."""
    CANNOT = auto()
    """Any other negation."""
    NO_ORDER = auto()
    """Before the verb, it shows that the clause asks a question or tells a story."""
    FRONTS = auto()
    """It puts the object before the verb."""

    THAT = auto()
    THIS = auto()
    IT = auto()
    HIM = auto()
    THE = auto()
    MY = auto()
    ME = auto()
    ALL = auto()
    WHAT = auto()
    THING = auto()
    MESSAGE = auto()
    CHAT = auto()
    TODAY = auto()
    LAST = auto()
    NEXT = auto()
    GOING_TO = auto()
    FROM_NOW = auto()
    SAID = auto()
    WROTE = auto()
    HEARD = auto()
    ABOUT = auto()
    FROM = auto()
    YOUR_MEMORY = auto()
    RECORD = auto()
    """A place that is our memory if the clause names nothing else, as in "from the record"."""
    AGAIN = auto()

    IS = auto()
    PRIVATE = auto()
    """It tells why, as do "confidential" and "oops"."""
    MOVES_ON = auto()
    """After "forget that", it shows that only a plan is dropped, as "instead" does."""
    JOINS = auto()
    """It begins another clause."""
    FILLER = auto()
    OTHER = auto()
    """A word with no part, listed because it holds or resembles one that has."""


@dataclass(frozen=True)
class RequestWords:
    """The words of which requests to forget are made. The grammar is the same for all languages.

    Attributes:
        parts: Plain words, parted by white space. In a phrase, `_` joins the words, and `/` parts
            the choices for one of them. The longest phrase wins. Apostrophes are left out.
        kinds: For the names of a personal detail, such as "address", the phrases that tell it.
            Both are parted by `|`. With no phrases, it stands for what was just told.
        endings: They make one word of another, as "pregnant" of "pregnancy".
        object_first: Whether an object may stand before its verb.
        fold: It gives one form to characters that have several, and keeps the text's length.
    """

    parts: Mapping[Part, str] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    endings: Sequence[str] = ()
    object_first: bool = False
    fold: Callable[[str], str] = str


@dataclass(frozen=True)
class SecretWords:
    """A secret is a value that stands near its name.

    Attributes:
        cues: Pieces of lower-case text. A text that holds none of them is not searched.
        names: Words such as "password".
        weak_names: Words such as "token", which name a secret only just before a likely value.
        hints: Words such as "account", near which only what looks like a password is one.
        giveaways: What shows that its sentence holds a secret that is made of ordinary words.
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
    hints: str = NEVER
    giveaways: str = NEVER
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

    requests: RequestWords = field(default_factory=RequestWords)
    secrets: SecretWords = SecretWords(cues=())
    framing: str = NEVER
    personal: str = NEVER
    refers_back: str = NEVER
