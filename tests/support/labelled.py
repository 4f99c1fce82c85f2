"""Scoring the learning rules on the model-labelled messages."""

from dataclasses import dataclass, field
from pathlib import Path

from agent_memory_user.language import Languages
from agent_memory_user.language.built_in import BUILT_IN
from agent_memory_user.learning.reading import read

FOLDER = Path(__file__).parents[1] / "user" / "messages"
KINDS = {"fact": "f", "preference": "p", "instruction": "p"}


def by_rules(message, feedback=""):
    return read(Languages(BUILT_IN), message, feedback)


def settings_of(learned):
    return learned.preferences | {k: v for x in learned.lessons for k, v in x.sets.items()}


@dataclass
class Score:
    messages: int = 0
    empty: int = 0
    stored: int = 0
    labels: int = 0
    wrong: list = field(default_factory=list)
    missed: list = field(default_factory=list)

    @property
    def precision(self):
        return 1 - len(self.wrong) / self.stored

    @property
    def recall(self):
        return 1 - len(self.missed) / self.labels


def score(*paths):
    """Count each memory and setting that no label allows, and each label that nothing meets."""
    result = Score()
    for path in paths:
        for line in path.read_text(encoding="utf-8").splitlines():
            message, _, labelled = line.partition(" => ")
            labels = labelled.split(" | ") if labelled else []
            learned = by_rules(message.replace("\\n", "\n"))
            stored = [f"{KINDS[x.category]}:{x.content}" for x in learned.lessons]
            stored += [f"set:{k}={v}" for k, v in settings_of(learned).items() if k != "name"]
            ended = [f"end:{retraction.key}" for retraction in learned.retractions]
            # Retractions come with many lessons; alone, they are the whole claim.
            if ended and not stored:
                stored = [next((end for end in ended if end in labels), ended[0])]
            result.messages += 1
            result.empty += not labels
            result.stored += len(stored)
            result.labels += len(labels)
            result.wrong += [(message, s) for s in stored if not any(meets(s, x) for x in labels)]
            result.missed += [
                (message, x) for x in labels if not any(meets(s, x) for s in stored + ended)
            ]
    return result


def meets(stored, label):
    kind, _, words = label.partition(":")
    return stored.startswith(f"{kind}:") and all(
        word.casefold() in stored.casefold() for word in words.split("+")
    )
