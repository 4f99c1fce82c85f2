"""All that knows a language. A plugin adds one through the hook `user_memory_languages`."""

from . import dates
from .dates import DateWords
from .grammar import FeedbackWords, Grammar, Quality, Rule
from .language import Language, Languages
from .privacy import PrivacyWords, Reach, RequestWords, SecretWords
from .talk import TalkWords

__all__ = [
    "DateWords",
    "FeedbackWords",
    "Grammar",
    "Language",
    "Languages",
    "PrivacyWords",
    "Quality",
    "Reach",
    "RequestWords",
    "Rule",
    "SecretWords",
    "TalkWords",
    "dates",
]
