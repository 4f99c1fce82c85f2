"""Running a language's rules over one sentence."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from agent_memory import InvalidInput

from ... import preferences
from ...language import Grammar, Rule
from ...language.lessons import IMPORTANCE, Learned, Lesson, Retraction
from .clauses import Clause, asserted
from .own_words import FOREIGN, LONGEST_CLAUSE

_LONGEST_LIST = 12
_LONGEST_TOPIC = 60

Fit = tuple[Rule, list[dict[str, str]]]
"""A rule that holds, with its groups once for each thing that the clause is about."""


def read_statements(grammar: Grammar, sentence: str, learned: Learned) -> None:
    """Add what the sentence teaches. What we are asked to remember is kept, rule or no rule."""
    readable = len(sentence) <= LONGEST_CLAUSE and FOREIGN not in sentence
    note = grammar.compile(grammar.notes).fullmatch(sentence) if readable else None
    fits = list(_fits(grammar, asserted(grammar, note["x"] if note else sentence)))
    if grammar.finds(grammar.limits, sentence):
        # "I like tea, but only iced" is no liking for tea. A diet matters even so.
        fits = [(rule, each) for rule, each in fits if rule.stands or rule.category != "preference"]
    for fit in fits:
        _apply(grammar, fit, learned)
    if note and not fits:
        add(learned, Lesson(capitalized(note["x"]), stands=grammar.stands(note["x"])))


def _fits(grammar: Grammar, clauses: Sequence[Clause]) -> Iterator[Fit]:
    fit: Fit | None = None
    at = 0
    while at < len(clauses):
        joint, text = clauses[at]
        at += 1
        # In "write that my name is Jo and I live in Ohio", both halves hang on "write that".
        if at > 1 and not fit and grammar.compile(grammar.list_joints).fullmatch(joint):
            continue
        before = fit[0] if fit else None
        subjects = grammar.subjects if before and not before.of_another else ()
        fit, items = _with_its_list(grammar, text, subjects, clauses[at : at + _LONGEST_LIST])
        at += items
        if before and fit and _may_describe_a_taste(before, fit[0]) and not _fit(grammar, text):
            fit = None
        if fit:
            yield fit


def _may_describe_a_taste(before: Rule, rule: Rule) -> bool:
    """With no subject, a fact may be about what is liked: "I love Bob Ross, a teacher"."""
    return before.category == "preference" and rule.category == "fact" and not rule.stands


def _with_its_list(
    grammar: Grammar, clause: str, subjects: Sequence[str], following: Sequence[Clause]
) -> tuple[Fit | None, int]:
    """The rule that holds, and how many of the following clauses were items of its list."""
    alone = _fit(grammar, clause, subjects)
    rest = _rest_of_list(grammar, following, is_open=not alone)
    # One comma alone may bring a remark: "I love pizza, yum".
    if len(rest) > 1 or grammar.finds(grammar.list_joints, "".join(rest)):
        listed = _fit(grammar, clause + "".join(rest), subjects)
        if listed and listed[0].many:
            return listed, len(rest)
    # Where any words may stand, they may also go on: "I love long, quiet walks".
    is_cut_short = alone and rest and alone[0].many and not alone[0].only
    return None if is_cut_short else alone, 0


def _rest_of_list(grammar: Grammar, following: Sequence[Clause], *, is_open: bool) -> list[str]:
    """The ", pollen and dust" after "I'm allergic to cats". An open clause still lacks its end."""
    rest: list[str] = []
    for joint, text in following:
        is_closed = rest and grammar.finds(grammar.list_joints, rest[-1])
        if is_closed and not grammar.finds(grammar.list_joints, joint):
            break
        if not (text and _list_joints(grammar).fullmatch(joint)):
            break
        if grammar.finds(grammar.no_item, joint + text):
            break
        if not is_open and _fit(grammar, text, grammar.subjects):
            break
        rest.append(joint + text)
    return rest


def _list_joints(grammar: Grammar) -> re.Pattern[str]:
    return grammar.compile(f",?(?:{grammar.list_joints})|, ?")


def _fit(grammar: Grammar, clause: str, subjects: Sequence[str] = ()) -> Fit | None:
    """The first rule that holds for the clause, as it is or with one of these subjects."""
    if not clause or len(clause) > LONGEST_CLAUSE or FOREIGN in clause:
        return None
    for subject in ("", *subjects):
        whole = subject + clause
        bare = grammar.compile(f"(?:{grammar.endings}){{1,3}}$").sub("", whole)
        for rule in grammar.rules:
            match = grammar.compile(rule.pattern).fullmatch(bare)
            if match and (groups := _groups(grammar, rule, match, whole)):
                return rule, groups
    return None


def _groups(
    grammar: Grammar, rule: Rule, match: re.Match[str], clause: str
) -> list[dict[str, str]]:
    if not grammar.finds(rule.needs, clause):
        return []
    groups = match.groupdict(default="")
    if not (about := groups.get("x")):
        return [groups | {"clause": clause}]
    items = _list_joints(grammar).split(about) if rule.many else [about]
    for item in items:
        unlisted = rule.only and not grammar.compile(rule.only).fullmatch(item)
        if not item or unlisted or grammar.finds(rule.unless, item):
            return []
    # In "Thai and Korean food", one item lends a word to the other.
    if not rule.only and any(" " in item for item in items):
        items = [about]
    before, after = clause[: match.start("x")], clause[match.end("x") :]
    return [groups | {"x": item, "clause": before + item + after} for item in items]


def _apply(grammar: Grammar, fit: Fit, learned: Learned, only_after: str = "") -> None:
    rule, each = fit
    for groups in each:
        topics = {name: grammar.topic(words)[:_LONGEST_TOPIC] for name, words in groups.items()}
        key = rule.key.format_map(topics) if rule.key else None
        for template in rule.ends:
            ended, _, mentioning = template.partition("=")
            if (ended := ended.format_map(topics)) != key:
                _retract(learned, Retraction(ended, mentioning.format_map(groups)))
        if content := capitalized(rule.says.format_map(groups)):
            sets = valid({name: value.format_map(groups) for name, value in rule.sets.items()})
            lesson = Lesson(content, rule.category, IMPORTANCE[rule.category], key, rule.tags)
            add(learned, replace(lesson, stands=rule.stands, sets=sets, only_after=only_after))
        for clause in (*rule.also, *rule.either):
            if implied := _fit(grammar, clause.format_map(groups)):
                _apply(grammar, implied, learned, groups["old"] if clause in rule.either else "")


def add(learned: Learned, lesson: Lesson) -> None:
    """Add a lesson, in place of an earlier one of the message that it repeats or corrects."""
    if not lesson.only_after:
        identity = lesson.key or lesson.content
        learned.lessons = [old for old in learned.lessons if (old.key or old.content) != identity]
    learned.lessons.append(lesson)


def _retract(learned: Learned, retraction: Retraction) -> None:
    """Add a retraction, which also takes back what the message said earlier."""
    learned.lessons = [
        old for old in learned.lessons if not retraction.covers(old.key, old.content)
    ]
    learned.retractions.append(retraction)


def valid(settings: Mapping[str, object]) -> dict[str, object]:
    """Those of the settings that can be stored, as they will be."""
    kept: dict[str, object] = {}
    for setting, value in settings.items():
        if setting == "name":
            kept[setting] = str(value).title() if str(value).islower() else value
        else:
            with suppress(InvalidInput):
                kept |= preferences.changes({setting: value})
    return kept


def capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
