"""Learning with no model: each language's `Grammar` is run over what the user says."""

from dataclasses import replace

from ...language import Languages
from ...language.lessons import Learned, Lesson
from .corrections import correction_in, starred
from .feedback import read_feedback
from .own_words import own_sentences
from .statements import read_statements


def read_message(languages: Languages, message: str, feedback: str = "") -> Learned:
    """What a message, and feedback on the reply to it, plainly say of the user."""
    grammars, learned = languages.grammars, Learned()
    for text, is_feedback in ((message, False), (feedback, True)):
        if not text:
            continue
        if correction := starred(text):
            learned.corrections.append(correction)
        said = own_sentences(text, grammars)
        for grammar in grammars:
            read_feedback(grammar, said, learned, is_feedback=is_feedback)
        for sentence in said:
            for grammar in grammars:
                read_statements(grammar, sentence, learned)
            corrections = (correction_in(grammar, sentence) for grammar in grammars)
            if correction := next(filter(None, corrections), None):
                learned.corrections.append(correction)
    return learned


def lesson_of(languages: Languages, content: str) -> Lesson:
    """A memory's text, with the key and the rest of the rule that it fits, if it fits just one."""
    grammars, text, learned = languages.grammars, content, Learned()
    for grammar in grammars:
        text = grammar.first_person(text)
    said = own_sentences(text, grammars)
    for grammar in grammars:
        read_feedback(grammar, said, learned, lasting=True)
        for sentence in said:
            read_statements(grammar, sentence, learned)
    if len(learned.lessons) == 1 and not learned.lessons[0].only_after:
        [lesson] = learned.lessons
        # The rule may have read only a part of it.
        left_out = [x for x in grammars if x.stands(content) and not x.stands(lesson.content)]
        return replace(lesson, content=content, stands=lesson.stands or bool(left_out))
    marked = any(lesson.stands for lesson in learned.lessons)
    return Lesson(content, stands=marked or any(grammar.stands(content) for grammar in grammars))
