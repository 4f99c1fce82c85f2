"""All that knows a language. A plugin adds one through the hook `user_memory_languages`."""

from . import dates
from .dates import DateWords
from .grammar import FeedbackWords, Grammar, Quality, Rule
from .language import Language, Languages
from .privacy import Cue, Part, PrivacyWords, RequestWords
from .talk import TalkWords

__all__ = [
    "Cue",
    "DateWords",
    "FeedbackWords",
    "Grammar",
    "Language",
    "Languages",
    "Part",
    "PrivacyWords",
    "Quality",
    "RequestWords",
    "Rule",
    "TalkWords",
    "dates",
]
