"""How people say in English what answers they want."""

from ..grammar import FeedbackWords, Quality
from ..text import any_of

_LANGUAGES = {
    "zh-TW": "traditional chinese",
    "zh-CN": "(?:simplified )?chinese|mandarin",
    "en": "english",
    "es": "spanish",
    "fr": "french",
    "de": "german",
    "it": "italian",
    "pt": "portuguese",
    "nl": "dutch",
    "ru": "russian",
    "ja": "japanese",
    "ko": "korean",
    "ar": "arabic",
    "hi": "hindi",
}
_SPEAKING = r"answer|repl[yi]|respon[ds]|speak|talk|\buse\b|always"
_STYLE, _FORMATS = "response_style", "preferred_formats"
_ANSWERS = "answers|responses|replies|explanations"


def _words(words: str) -> str:
    return rf"\b{any_of(words)}\b"


FEEDBACK = FeedbackWords(
    qualities=[
        *(
            Quality(rf"\b(?:{x})\b", "language", tag, needs=_SPEAKING)
            for tag, x in _LANGUAGES.items()
        ),
        Quality(
            _words("short(?:er)? brief(?:er|ly)? concise(?:ly)?"), _STYLE, "concise", "detailed"
        ),
        Quality(_words("long(?:er)? detail(?:s|ed)? thorough"), _STYLE, "detailed", "concise"),
        Quality(_words("wordy verbose fluff"), _STYLE, None, "concise"),
        Quality(_words("casual(?:ly)? informal(?:ly)?"), _STYLE, "casual", "professional"),
        Quality(_words("formal(?:ly)? professional(?:ly)?"), _STYLE, "professional", "casual"),
        Quality(_words("simpler? simply"), _STYLE, "simple"),
        Quality(_words("technical complicated"), _STYLE, None, "simple"),
        Quality(_words("bullets bullet_points?"), _FORMATS, ["bullet_points"]),
        Quality(_words("tables"), _FORMATS, ["table"]),
        Quality(_words("plain_text"), _FORMATS, ["plain_text"]),
        Quality(_words("markdown"), _FORMATS, ["markdown"], ["plain_text"]),
        Quality(_words("emojis?"), "emoji"),
        Quality(_words("jargon"), "jargon"),
        Quality(_words("(?:code_)?examples"), "example"),
        Quality(_words("(?:metric|imperial)(?:_units)?"), "units"),
    ],
    around=_words(f"""
        i'd i me my you're you u your it's it that's that this the a an and or to in with of for is
        was are be_so be can could would do_not please thanks just only really much way far bit
        little very too more less fewer no not don't never always stop without avoid enough from now
        on going forward future by default like love prefer want need hate keep make give use using
        include go into {_ANSWERS} answer response reply respond explain speak talk write tone"""),
    lasting=_words(f"""
        always never from_now_on going_forward in_(?:the_)?future by_default stop prefer
        {_ANSWERS}"""),
    refusal=_words(r"""
        too less fewer no not(?!.*enough) don't never stop without avoid hate
        a_(?:bit|little)(?!_more|_\w+er)"""),
    complaint=r"\btoo (?:long|wordy|verbose|short|brief|technical)",
    limit=r"(?:under|below|within|at most|no more than|less than) "
    r"(?:(?P<words>\d{2,5}) words|(?P<characters>\d{2,5}) characters)",
    no_request="|".join(
        [
            r"(?:\bnot|n't) (?:too|that|very) |just right|\bt(?:ook|akes?|aking) \w+ long",
            r"^\w+(?<!er)$|^(?:not|no) long(?:er)?$",
            r"^(?:that|it|this|you)(?:'s|'re| is| was| are)(?!.*\b(?:too|enough|bit)\b)",
            rf"^(?:i|my) (?!.*\b(?:{_ANSWERS}|you|bullet|detail|emoji|markdown|units))",
        ]
    ),
)
