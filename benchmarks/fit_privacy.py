"""Fits the weights that tell requests to forget, and secrets, from their look-alikes.

It learns from the labelled conversations in tests/user/privacy, and from the everyday talk in
benchmarks/everyday/fitted, which has neither. A label says only that one of a conversation's verbs
or values counts, so the odds of a conversation are the sum of theirs.
Run it after a change to the words of a language, or to the signals.

With --check, it writes nothing. Each fifth of the cases is judged by weights fitted on the others.
"""

import argparse
import json
import re
import sys
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from agent_memory_user.forgetting import orders, values, weights, words
from agent_memory_user.language.text import narrowed
from tests.support import privacy

FOLDS = 5
SPARSITY, DECAY = 0.2, 0.15
STEPS, RATE = 1500, 2e-4
PLAIN = 4
"""How many times each of the plainest cases counts."""
SCALE = 10
"""Weights are stored as whole tenths."""

WORDS = words.of(privacy.LANGUAGES)


class Case(NamedTuple):
    text: str
    candidates: list[set[str]]
    """The signals of each verb or value."""
    label: bool


def everyday_talk() -> list[str]:
    files = sorted((Path(__file__).parent / "everyday" / "fitted").glob("*.json"))
    threads = (thread for each in files for thread in json.loads(each.read_bytes())["history"])
    return [
        turn[x] for thread in threads for turn in thread["turns"] for x in ("user", "assistant")
    ]


def of_request(case: str, label: bool) -> list[Case]:
    verbs = [
        order.signals
        for thread in privacy.threads(case)
        for speaker, text in thread
        for reader in WORDS.readers * (speaker == "user")
        for order in orders.candidates(reader.clauses(text), reader.words.object_first)
    ]
    return [Case(case, verbs, label)]


def of_secret(case: str, label: bool) -> list[Case]:
    """The marked values of a conversation, and the others that stand before the first of them."""
    marked = [narrowed(each) for each in re.findall("«(.+?)»", case)]
    texts = [narrowed(text) for _, text in privacy.threads(case)[0]]
    secret, other = list[set[str]](), list[set[str]]()
    for at, text in enumerate(texts):
        places = [x.span() for each in marked for x in re.finditer(re.escape(each), text)]
        asked = [values.question(each, WORDS) for each in texts[:at][:-3:-1]]
        for each in values.candidates(text, WORDS, asked):
            is_marked = any(a < each.place[1] and each.place[0] < b for a, b in places)
            (secret if is_marked else other).append(each.signals)
        if places:
            break
    return (
        [Case(case, secret, True), Case("", other, False)] if label else [Case(case, other, False)]
    )


def fit(cases: list[Case]) -> dict[str, int]:
    """By accelerated gradient steps, each of which also pulls the weights towards 0."""
    cases = [each for each in cases if each.candidates]
    rows = [signals for each in cases for signals in each.candidates]
    names = sorted(set().union(*rows))
    places = {name: place for place, name in enumerate(names)}
    row, column = np.array([(n, places[x]) for n, own in enumerate(rows) for x in sorted(own)]).T
    case = np.repeat(np.arange(len(cases)), [len(each.candidates) for each in cases])
    labels = np.array([each.label for each in cases])
    fitted = ahead = np.zeros(len(names))
    for step in range(STEPS):
        odds = np.exp(np.bincount(row, ahead[column]))
        total = np.bincount(case, odds)
        error = odds * (1 / (1 + total) - labels / total)[case]
        moved = ahead - RATE * (np.bincount(column, error[row]) + DECAY * ahead)
        moved = np.sign(moved) * np.maximum(abs(moved) - RATE * SPARSITY, 0)
        fitted, ahead = moved, moved + step / (step + 3) * (moved - fitted)
    rounded = zip(names, np.rint(fitted * SCALE).astype(int).tolist(), strict=True)
    return {name: weight for name, weight in rounded if abs(weight) > 1}


def held_out(cases: list[Case]) -> list[tuple[Case, int]]:
    """Each case, with its highest weight by a fit that has not seen it."""
    judged = []
    for fold in range(FOLDS):
        fitted = fit([each for n, each in enumerate(cases) if n % FOLDS != fold])
        for case in cases[fold::FOLDS]:
            sums = (sum(fitted.get(each, 0) for each in own) for own in case.candidates)
            judged.append((case, max(sums, default=-100)))
    return judged


def cases_of(table: str) -> list[Case]:
    """Those with no text are fitted on, and left out of the figures."""
    read = of_request if table == "requests" else of_secret
    plain = privacy.plain_requests if table == "requests" else privacy.plain_secrets
    talk = everyday_talk()
    sequels = cycle(x for x in talk if len(x) < 60 and not read(x, False)[0].candidates)

    def labelled(cases: list[str], label: bool) -> list[Case]:
        return [each for case in cases for each in read(case, label)]

    def followed(cases: list[str]) -> list[str]:
        """What comes after a remark on a password is seldom that password."""
        return [f"{case} | {next(sequels)}" for case in cases]

    scored = labelled(privacy.cases(table), True)
    scored += labelled(followed(privacy.cases("harmless")), False)
    unscored = labelled(plain() * PLAIN, True)
    unscored += labelled(talk + followed(privacy.plain_look_alikes() * PLAIN), False)
    return scored + [each._replace(text="") for each in unscored]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    checks = parser.parse_args().check
    tables = {table: cases_of(table) for table in ("requests", "secrets")}
    if not checks:
        fitted = {table: fit(cases) for table, cases in tables.items()}
        weights.FILE.write_text(json.dumps(fitted, indent=0, ensure_ascii=False) + "\n", "utf-8")
        return
    for table, cases in tables.items():
        least = weights.LEAST[table]
        judged = [(case.label, weight > least) for case, weight in held_out(cases) if case.text]
        for label, name in ((True, table), (False, "look-alikes")):
            found = [is_found for own, is_found in judged if own == label]
            print(f"{name}: {sum(found)} of {len(found)} are taken for {table}")


if __name__ == "__main__":
    main()
