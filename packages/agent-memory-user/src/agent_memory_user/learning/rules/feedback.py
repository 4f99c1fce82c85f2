"""How a user wants to be answered: standing instructions, and feedback on a reply."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...language import FeedbackWords, Grammar
from ...language.lessons import IMPORTANCE, Learned, Lesson, Retraction
from .clauses import clauses
from .own_words import FOREIGN, LONGEST_CLAUSE
from .statements import add, capitalized, valid

_CHARACTERS_PER_WORD = 6


def read_feedback(
    grammar: Grammar,
    sentences: Sequence[str],
    learned: Learned,
    *,
    is_feedback: bool = False,
    lasting: bool = False,
) -> None:
    """Add what the sentences ask of future answers.

    "Be brief" next to a question is about that question. It lasts only if it says so, or if it is
    all that the user wrote. A complaint that opens a message is about the last answer.
    """
    words = grammar.feedback
    if words is None or not any(grammar.finds(_subjects(words), each) for each in sentences):
        return
    said = list(_requests(grammar, words, sentences))
    alone = all(is_request for _, is_request, _ in said)
    for place, (clause, is_request, stands) in enumerate(said):
        complains = place == 0 and grammar.finds(words.complaint, clause)
        if is_request and (stands or alone or complains or is_feedback):
            _note(grammar, words, clause, learned, stands=stands or (lasting and alone))
        elif is_feedback and len(clause) <= LONGEST_CLAUSE:
            _note(grammar, words, clause, learned, stands=False)


def _subjects(words: FeedbackWords) -> str:
    return "|".join([words.limit, *(quality.words for quality in words.qualities)])


def _requests(
    grammar: Grammar, words: FeedbackWords, sentences: Sequence[str]
) -> Iterator[tuple[str, bool, bool]]:
    """Each clause, whether it is about answers alone, and whether it is meant to last."""
    known = grammar.compile(rf"{_subjects(words)}|{words.around}|[\W_]")
    for sentence in sentences:
        stands = False
        for _, clause in clauses(grammar, sentence, at_lists=False):
            readable = len(clause) <= LONGEST_CLAUSE and FOREIGN not in clause
            is_request = readable and not known.sub("", clause)
            stands = is_request and (stands or bool(grammar.finds(words.lasting, clause)))
            yield clause, is_request, stands


def _note(
    grammar: Grammar, words: FeedbackWords, clause: str, learned: Learned, *, stands: bool
) -> None:
    asked = {} if grammar.finds(words.no_request, clause) else _asked(grammar, words, clause)
    sets = valid({setting: value for setting, value in asked.items() if value is not None})
    if asked and stands:
        key = f"answers:{next(iter(asked))}"
        lesson = Lesson(capitalized(clause), "instruction", IMPORTANCE["instruction"], key)
        add(learned, replace(lesson, stands=True, sets=sets))
    else:
        learned.preferences = sets | learned.preferences
        learned.retractions += [Retraction(f"answers:{setting}") for setting in sets]


def _asked(grammar: Grammar, words: FeedbackWords, clause: str) -> dict[str, object]:
    """The value for each setting that the clause speaks of, or `None` if it gives none."""
    asked: dict[str, object] = {}
    if limit := grammar.finds(words.limit, clause):
        count, characters = map(limit.groupdict().get, ("words", "characters"))
        asked["max_response_length"] = int(characters or 0) + int(count or 0) * _CHARACTERS_PER_WORD
    refusal = grammar.finds(words.refusal, clause)
    found = [(x, each) for each in words.qualities if (x := grammar.finds(each.words, clause))]
    for match, quality in sorted(found, key=lambda pair: pair[0].start()):
        if grammar.finds(quality.needs, clause):
            refused = refusal and refusal.start() < match.start()
            asked.setdefault(quality.setting, quality.refused if refused else quality.wanted)
    return asked
