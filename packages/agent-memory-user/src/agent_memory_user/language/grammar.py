"""The shape of a rule, and how a language's rules read a sentence."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .lessons import IMPORTANCE, Learned, Lesson, Retraction, Switch
from .text import compiled

FOREIGN = "\ufffc"
"""Stands where someone else's words were; no rule matches across it."""

LONGEST_CLAUSE = 200
"""Nobody states one fact at more length, and the bound keeps every pattern quick."""


@dataclass(frozen=True)
class Clause:
    """Something that the speaker asserts.

    Attributes:
        readings: Ways to word it, with the subject put back. The first that a rule knows is used.
        leans: It counts only if the clause before was understood. In "I want to move and work at
            Acme", the second half is as much a wish as the first.
    """

    readings: Sequence[str]
    leans: bool = False


@dataclass(frozen=True)
class Rule:
    """One way of saying something about oneself.

    Attributes:
        pattern: Matches a whole clause. The group `x` is what the clause is about.
        key: The memory's key. Like the other templates, it is filled in from the groups.
        says: The memory's text: by default the clause itself. Empty to store nothing.
        many: `x` may be a list, and each item is a memory of its own.
        unless: The rule does not hold for an `x` in which this pattern is found.
        needs: It holds only if this pattern is found in the clause, asides included.
        ends: Keys that stop being true, each as `key` or `key=words it must mention`.
        also: Further clauses that this one implies.
        either: For a move from `old` to `x`, the clauses that `x` may then be true in. The one
            that was known of `old` is taken, and the rule's own memory is stored only if none was.
        sure: Whether, given the groups, the first of `either` holds whatever is known.
    """

    pattern: str
    key: str | None = None
    says: str = "{clause}"
    category: str = "fact"
    tags: tuple[str, ...] = ()
    many: bool = False
    unless: str = "(?!)"
    needs: str = ""
    ends: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    either: tuple[str, ...] = ()
    sure: Callable[[dict[str, str]], bool] = lambda _: False


@dataclass(frozen=True)
class Grammar:
    """A language's rules, and what they need to know of it.

    Attributes:
        rules: The first that holds for a clause is used, so the narrower ones come first.
        asides: Patterns for words that rules look past, such as "really". A clause is tried
            without the matches of the first, and if no rule fits, without those of the next.
        clauses: Splits a sentence into what it asserts.
        items: Splits a list.
        topic: The form of a word in a key, the same however the word was put.
    """

    rules: Sequence[Rule]
    asides: Sequence[str]
    clauses: Callable[[str], Iterator[Clause]]
    items: Callable[[str], list[str]]
    topic: Callable[[str], str]
    standing: str = "(?!)"

    def stands(self, text: str) -> bool:
        """Whether a memory that nobody marked has a word for an allergy or the like."""
        return bool(compiled(self.standing).search(text))

    def read(self, sentence: str, learned: Learned) -> None:
        """Add what the sentence teaches."""
        understood = False
        for clause in self.clauses(sentence):
            if understood or not clause.leans:
                understood = any(self._read_clause(text, learned) for text in clause.readings)

    def _read_clause(self, clause: str, learned: Learned) -> bool:
        if len(clause) > LONGEST_CLAUSE or FOREIGN in clause:
            return False
        for aside in self.asides:
            skipped = {
                at for word in compiled(aside).finditer(clause) for at in range(*word.span())
            }
            kept = [at for at in range(len(clause)) if at not in skipped]
            gist = "".join(clause[at] for at in kept)
            fitting = [(r, m) for r in self.rules if (m := compiled(r.pattern).fullmatch(gist))]
            for rule, match in fitting:
                if found := self._fields(rule, clause, _spans(match, kept)):
                    for fields in found:
                        self._apply(rule, fields, learned)
                    return True
            if fitting:
                break
        return False

    def _fields(self, rule: Rule, clause: str, spans: dict[str, slice]) -> list[dict[str, str]]:
        """The values for the rule's templates, once for each thing that the clause is about."""
        if not compiled(rule.needs).search(clause):
            return []
        groups = {name: clause[span] for name, span in spans.items()}
        if not (about := groups.get("x")):
            return [{**groups, "clause": clause}]
        before, after = clause[: spans["x"].start], clause[spans["x"].stop :]
        return [
            {**groups, "x": item, "clause": before + item + after}
            for item in (self.items(about) if rule.many else [about])
            if not compiled(rule.unless).search(item)
        ]

    def _apply(self, rule: Rule, fields: dict[str, str], learned: Learned) -> None:
        topics = {name: self.topic(value)[:60] for name, value in fields.items()}
        key = rule.key.format_map(topics) if rule.key else None
        for ending in rule.ends:
            ended, _, mentioning = ending.partition("=")
            if (ended := ended.format_map(topics)) != key:
                learned.retract(Retraction(ended, mentioning.format_map(fields)))
        lesson = None
        if content := rule.says.format_map(fields):
            content = content[0].upper() + content[1:]
            lesson = Lesson(content, rule.category, IMPORTANCE[rule.category], key, rule.tags)
        if options := tuple(self._options(rule.either, fields)):
            lesson = options[0][1] if rule.sure(fields) else lesson
        if lesson:
            learned.add(lesson)
        if options:
            learned.switch(Switch(options, lesson))
        if key == "name":
            learned.name = fields["x"].title() if fields["x"].islower() else fields["x"]
        for implied in rule.also:
            self._read_clause(implied.format_map(fields), learned)

    def _options(
        self, clauses: Sequence[str], fields: dict[str, str]
    ) -> Iterator[tuple[Retraction, Lesson]]:
        for clause in clauses:
            before, after = Learned(), Learned()
            self._read_clause(clause.format(fields["old"]), before)
            self._read_clause(clause.format(fields["x"]), after)
            if before.lessons and after.lessons and (key := before.lessons[0].key):
                yield Retraction(key, fields["old"]), after.lessons[0]


def _spans(match: re.Match[str], kept: list[int]) -> dict[str, slice]:
    """Where each named group lies in the clause, of which the match saw the places `kept`."""
    spans = {name: match.span(name) for name in match.re.groupindex}
    return {
        name: slice(kept[start], kept[end - 1] + 1) if end > start else slice(0)
        for name, (start, end) in spans.items()
    }
