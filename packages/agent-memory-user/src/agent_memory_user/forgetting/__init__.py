"""Taking text back: the one way in, what a model may see, and secrets."""

from ..language import Languages
from . import requests, secrets
from .forget import clear, forget, unsay
from .topics import Topic

__all__ = ["clear", "forget", "holds_secret", "same_subject", "showable", "unsay"]


def showable(text: str, languages: Languages) -> str:
    """The text, less its secrets, and less requests to forget with what they are about."""
    return requests.showable(text)


def holds_secret(text: str, languages: Languages) -> bool:
    """Whether the text gives a secret away."""
    return secrets.holds_secret(text)


def same_subject(text: str, other: str, languages: Languages) -> bool:
    """Whether `other` speaks of what `text` says."""
    return Topic(text).is_touched_by(other)
