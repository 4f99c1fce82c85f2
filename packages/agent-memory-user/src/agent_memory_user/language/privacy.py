"""How a language speaks of forgetting, and of secrets.

Words are listed with white space between them. In a phrase, `_` joins the words, and `/` parts the
choices for one of them. The longest phrase wins. Apostrophes are left out.

A pattern is blind to letter case, and must take time in proportion to the text.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from .text import NEVER


class Part(Enum):
    """What a word does in a request to forget. A word with no part tells of some subject."""

    FORGET = auto()
    ERASE = auto()
    """It is also said of files and of text."""
    REMOVE = auto()
    """Like `ERASE`, and said of many other things."""
    FORGOT = auto()
    """It more often tells that the speaker has forgotten."""
    ERASED = auto()
    REMEMBER = auto()
    """It asks to forget if it is negated. So do the next five, less surely."""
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
    DETAIL = auto()
    """A subject of a person's life, such as "brother". The names of `kinds` are such words too."""
    WORK = auto()
    """What people edit or store things in, such as "paragraph" and "file"."""
    JOINS = auto()
    """It begins another clause."""
    FILLER = auto()
    OTHER = auto()
    """A word with no part, listed because it holds or resembles one that has."""


@dataclass(frozen=True)
class RequestWords:
    """The words of which requests to forget are made. The grammar is the same for all languages.

    Attributes:
        parts: The words that play each part.
        kinds: For the names of a personal detail, such as "address", the phrases that tell it.
            With no phrases, it stands for what was just told.
        endings: They make one word of another, as "pregnant" of "pregnancy".
        object_first: Whether an object may stand before its verb.
    """

    parts: Mapping[Part, str] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    endings: Sequence[str] = ()
    object_first: bool = False


class Cue(Enum):
    """What a word tells of a value near it."""

    PASSWORD = auto()
    """The name of a secret that may be any word."""
    PIN = auto()
    """The name of a secret that has digits."""
    RIDDLE = auto()
    """As "security question" and "maiden name"."""
    WALLET = auto()
    """What is opened by a row of words."""
    KEY = auto()
    """It names a secret only at times. So does the next."""
    CODE = auto()
    LOCK = auto()
    CARD = auto()
    ACCOUNT = auto()
    """Anything else that has a password."""
    SENT = auto()
    """How a code reaches its owner."""
    OPENS = auto()
    ENTERS = auto()
    ASKS = auto()
    """It asks for something, or says that it follows."""
    IS = auto()
    FOR = auto()
    JOINS = auto()
    LABEL = auto()
    """The name of an identifier that is no secret."""
    TOPIC = auto()
    """It is said about secrets, as "policy" is."""
    UNIT = auto()
    DIGIT = auto()
    PLAIN = auto()
    """A word that is no value, such as "wrong"."""


@dataclass(frozen=True)
class PrivacyWords:
    """The words that keep text from a model.

    Attributes:
        secrets: The words near which a value is a secret, or is none.
        framing: How facts are put, such as "live" and "love", as opposed to what they are about.
        personal: Words for the speaker and the hearer.
        refers_back: Words such as "she", by which a sentence goes on about the one before.
        fold: It gives one form to characters that have several, and keeps the text's length.
    """

    requests: RequestWords = field(default_factory=RequestWords)
    secrets: Mapping[Cue, str] = field(default_factory=dict)
    framing: str = NEVER
    personal: str = NEVER
    refers_back: str = NEVER
    fold: Callable[[str], str] = str
