"""What the rules need to know of a language. It is all data: `learning/rules/` does the reading.

Every pattern is a regular expression that ignores letter case, and is compiled at its first use.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from .text import NEVER, compiled


@dataclass(frozen=True)
class Rule:
    """One way of saying something about oneself.

    `key`, `says`, `sets`, `ends`, `also` and `either` are templates, which are filled in from the
    pattern's named groups. `{clause}` stands for the whole clause.

    Attributes:
        pattern: Matches a whole clause. Its group `x` is what the clause is about.
        key: The memory's key. A memory supersedes the one with the same key.
        says: The memory's text. If it is empty, nothing is stored.
        category: `fact`, `preference` or `instruction`.
        stands: It is an allergy, a health need, a diet or a standing instruction.
        sets: The settings that it makes: `name`, and preferences by their names.
        only: A pattern that all of `x` must match.
        unless: A pattern that must not be found in `x`.
        needs: A pattern that must be found in the clause, with its ending.
        many: `x` may be a list, and each item is then a memory of its own.
        ends: Keys that stop being true, each as `key` or as `key=words that it must have`.
        also: Further clauses that this one implies.
        either: For a change from the group `old` to `x`, the clauses that may now be true. One is
            stored only in place of a memory that has the words of `old`.
        of_another: It brings in someone else, so a clause with no subject after it may be theirs.
    """

    pattern: str
    key: str | None = None
    says: str = "{clause}"
    category: str = "fact"
    tags: tuple[str, ...] = ()
    stands: bool = False
    sets: Mapping[str, str] = field(default_factory=dict)
    only: str = ""
    unless: str = NEVER
    needs: str = ""
    many: bool = False
    ends: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    either: tuple[str, ...] = ()
    of_another: bool = False


@dataclass(frozen=True)
class Quality:
    """Something that an answer can be, such as short.

    Attributes:
        words: A pattern for it.
        setting: The preference that it concerns. With no value to set, it only names the key.
        wanted: The value when it is asked for.
        refused: The value when it is refused, as in "too short".
        needs: A pattern that must be found in the clause.
    """

    words: str
    setting: str
    wanted: object = None
    refused: object = None
    needs: str = ""


@dataclass(frozen=True)
class FeedbackWords:
    """How people say what answers they want.

    A request is made of qualities and the words `around` alone. With one more word, as in "this
    function is too long", it is about something else.

    Attributes:
        lasting: Makes a request a standing instruction: "always".
        refusal: Turns the qualities after it into their opposites: "don't", "too".
        complaint: Is about the last answer, even if a question follows: "too long".
        limit: A longest length, in the group `words` or `characters`.
        no_request: Shows that a clause asks for nothing: "I speak French", "not too long".
    """

    qualities: Sequence[Quality]
    around: str
    lasting: str
    refusal: str
    complaint: str = NEVER
    limit: str = NEVER
    no_request: str = NEVER


@dataclass(frozen=True)
class Grammar:
    """A language's rules, and the words that they need. Only `rules` is required.

    Attributes:
        rules: The first that holds for a clause is used, so the narrower ones come first.
        joints: Words between clauses, such as "but". Commas and the like need not be given.
        list_joints: Words between the items of a list, such as "and". They may join clauses too.
        no_item: Shows that a joint and the words after it begin something other than an item.
        openers: Words before a clause that add nothing: "hi", "by the way". After any other
            words, a colon brings in a pasted text.
        endings: Words after a clause that the rules look past: "these days".
        subjects: What to put before a clause that has left out its subject: "I ".
        questions: Shows that a clause asks something.
        doubts: The sentence asserts nothing from this clause on: "if", "she said".
        limits: A taste in the same sentence holds only in some cases: "except", "but only".
        samples: The rest of the message is a text to work on: "translate", "the following".
        games: The user takes a role, in this message and the next ones: "let's pretend".
        jokes: Nothing in the message is meant: "just kidding".
        rewrites: Patterns and their replacements, for each sentence: "im" to "I'm".
        notes: A sentence that asks to remember its group `x`.
        corrections: Sentences that correct a mistake. Their groups are `right` and, if they have
            them, `wrong`, `about` and `admitted`.
        feedback: How people say what answers they want.
        standing: Words for an allergy, a health need or a diet.
        topic: Gives the form of some words in a key, the same however they were put.
        first_person: Turns a model's "The user lives in Oslo" into "I live in Oslo".
        compile: Compiles each pattern. Another function can let one match several spellings.
    """

    rules: Sequence[Rule]
    joints: str = NEVER
    list_joints: str = NEVER
    no_item: str = NEVER
    openers: str = NEVER
    endings: str = NEVER
    subjects: Sequence[str] = ()
    questions: str = NEVER
    doubts: str = NEVER
    limits: str = NEVER
    samples: str = NEVER
    games: str = NEVER
    jokes: str = NEVER
    rewrites: Sequence[tuple[str, str]] = ()
    notes: str = NEVER
    corrections: Sequence[str] = ()
    feedback: FeedbackWords | None = None
    standing: str = NEVER
    topic: Callable[[str], str] = str.casefold
    first_person: Callable[[str], str] = str
    compile: Callable[[str], re.Pattern[str]] = compiled

    def finds(self, pattern: str, text: str) -> re.Match[str] | None:
        return self.compile(pattern).search(text)

    def rewritten(self, sentence: str) -> str:
        for typed, meant in self.rewrites:
            sentence = self.compile(typed).sub(meant, sentence)
        return sentence

    def stands(self, text: str) -> bool:
        """Whether a memory that nobody marked has a word for an allergy or the like."""
        return bool(self.finds(self.standing, text))
