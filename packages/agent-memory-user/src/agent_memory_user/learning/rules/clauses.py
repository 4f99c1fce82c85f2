"""Cutting a sentence into clauses."""

from collections.abc import Iterator
from typing import NamedTuple

from ...language import Grammar
from .own_words import without_openers

_PUNCTUATION = r"[;()—!]|,(?!\d{3})| [-–]+ |\.{2,}"
_SIGNS = " ,.!?。¡¿"


class Clause(NamedTuple):
    joint: str
    """All that stands between it and the clause before."""
    text: str


def clauses(grammar: Grammar, sentence: str, *, at_lists: bool = True) -> Iterator[Clause]:
    """Each stretch between joints, without its openers."""
    words = f"{grammar.joints}|{grammar.list_joints}" if at_lists else grammar.joints
    sentence, start, end_of_last = grammar.rewritten(sentence).strip(_SIGNS), 0, 0
    joints = grammar.compile(f"{_PUNCTUATION}|{words}|$").finditer(sentence)
    for joint in joints:
        part = sentence[start : joint.start()].rstrip()
        if text := without_openers(grammar, part.lstrip(_SIGNS)):
            end = start + len(part)
            yield Clause(sentence[end_of_last : end - len(text)], text)
            end_of_last = end
        start = joint.end()


def asserted(grammar: Grammar, sentence: str) -> list[Clause]:
    """The clauses of a sentence that are no question, condition or reported speech."""
    found: list[Clause] = []
    asking = has_asked = False
    every = list(clauses(grammar, sentence))
    for at, clause in enumerate(every):
        if grammar.finds(grammar.doubts, clause.text):
            has_asked |= any(grammar.finds(grammar.questions, each.text) for each in every[at:])
            break
        goes_on = asking and clause.joint.strip() and not grammar.finds(_PUNCTUATION, clause.joint)
        if asking := bool(goes_on or grammar.finds(grammar.questions, clause.text)):
            has_asked = True
        found.append(clause._replace(text="") if asking else clause)
    # With no clause that asks, the question mark is on all of it: "I live in Lyon, right?"
    return [] if "?" in sentence[-3:] and not has_asked else found
