"""Fits the weights of the ranker of passages, on all the data sets together.

A question's loss is the surprise at its evidence, among all of that user's passages. Every set
counts the same however many questions it has, but a set of everyday users counts as four. They also
teach what a thread should open with when the message matches nothing: the turns marked `keep`. Half
of their questions come after another subject, or the exchange before would always seem to matter.

With --check, the users are dealt into folds. Each is then measured as recall.py does it, through
the middleware, with weights that were fitted on the other folds. With --ablate, each signal in turn
is left out, to see what that costs on users whom the fit has not seen.
"""

import pickle
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
from measure import print_table
from recall import Agent, Results, parser_for
from recall_data import EverydayPerson, embedder, fed, holds, letters, people_of, seen

from agent_memory.search import best_places
from agent_memory_user.recall import weights
from agent_memory_user.recall.match import Match
from agent_memory_user.recall.query import Query
from agent_memory_user.recall.signals import of_the_match, of_the_text
from agent_memory_user.tables import turns
from agent_memory_user.tables.documents import turn_of
from agent_memory_user.tables.history import History
from agent_memory_user.tables.scope import Scope

FOLDS = 3
EVERYDAY = 4
OPENING = 6
"""What an everyday user's opening counts for, in questions."""

SURE, SAMPLED = 60, 120
"""The rivals of the evidence: so many of the best matches, and about so many of the others."""

DECAY = 3e-3
LEAST_SPREAD = 0.05
"""Keeps a signal that is nearly always 0 from getting a huge weight."""

START = [
    {"words": 0.5, "words of its turn": 0.5, "words around it": 0.5, "meaning": 0.5},
    {"by a person": 1, "size": 0.5, "has a number": 0.3},
    {"by a person": 0.7, "takes a stand": 0.5, "like the best": 0.3, "meaning": 0.5},
    {"words of its session": 0.5, "depth in its session": -0.5},
    {"by a person": -0.5, "words": 0.5},
]
"""Which reason is which. The fit begins from these weights, for signals scaled to one spread."""

MATCHES = "words", "meaning", "closeness", "like", "named", "near", "on the date"
"""How the signals begin that measure a match. A better one must never count against a passage."""


@dataclass
class Example:
    """One question, with a sample of the passages. Each stands for `count` like it."""

    data: Path
    fold: int
    signals: dict
    needed: np.ndarray
    count: np.ndarray
    weight: float = 1


def examples(data, fold, memory, person, rng):
    service, scope = memory.user_memory, Scope(person.name)

    def read(tx):
        corpus = service.turn_index.corpus(tx, person.name)
        stored = turns.by_id(tx, scope, set(map(turn_of, corpus.ids)))
        return [stored[turn_of(id_)].turn for id_ in corpus.ids]

    said = memory.db.read(read)

    def match_for(message, before):
        texts = [message, "\n".join(before[-1].values()) if before else ""]
        text, earlier = service.turn_index.prepare_many(texts, query=True)

        def find(tx):
            query = Query(text, service.languages, service.zone(tx, person.name), earlier or None)
            corpus = service.turn_index.corpus(tx, person.name)
            history = corpus.derived(History)
            return Match(corpus, history, query, history.readable(corpus, scope, (), None))

        return memory.db.read(find)

    blank = match_for("", [])
    spans = zip(blank.history.passages["start"], blank.history.passages["characters"], strict=True)
    texts = [turn.text[at : at + size] for turn, (at, size) in zip(said, spans, strict=True)]
    places = defaultdict(list)
    for place, turn in enumerate(said):
        places[turn.text].append(place)

    for number, question in enumerate(person.questions):
        needed = sum(map(shares, evidence(person, question, texts, places)))
        if needed.any():
            unrelated = person.another_subject(number // 2) if number % 2 else []
            match = match_for(question["q"], question.get("before") or unrelated)
            yield Example(data, fold, *sampled(match, needed, rng))
    if isinstance(person, EverydayPerson):
        kept = {x["user"] for thread in person.history for x in thread["turns"] if x["keep"]}
        needed = np.array([turn.text in kept for turn in said]) * 1.0
        yield Example(data, fold, *sampled(blank, needed, rng), OPENING)


def evidence(person, question, texts, places):
    """For each thing that the question needs, how much of it each passage holds."""
    if isinstance(person, EverydayPerson):
        for wanted in question["must"]:
            yield np.array([any(holds(text, each) for each in wanted) for text in texts]) * 1.0
        return
    own = [place for id_ in question["evidence"] for place in places[person.by_id[id_]["text"]]]
    for wanted in person.evidence(question):
        held = np.zeros(len(texts))
        held[own] = [seen(wanted, letters(texts[place])) for place in own]
        yield held


def shares(held):
    return held / max(held.sum(), 1)


def sampled(match, needed, rng):
    turn = match.history.turn
    places = np.arange(len(turn))
    of_passages = of_the_text(match.history, match.corpus.lengths, places)
    of_passages |= of_the_match(match, places)
    rough = match.passage_words + match.turn_words[turn] + of_passages.get("meaning", 0)
    rough = rough + of_passages.get("near the date", 0)
    chance = np.full(len(turn), min(SAMPLED / len(turn), 1))
    chance[best_places(rough, SURE)] = chance[needed > 0] = 1
    kept = np.flatnonzero(rng.random(len(turn)) < chance)
    signals = {name: values[kept].astype(np.float32) for name, values in of_passages.items()}
    del signals["always"]
    return signals, needed[kept] / needed.sum(), 1 / chance[kept]


class Problem:
    """Examples as arrays, with a row for each of the signals `names` and one that is always 1."""

    def __init__(self, some, names):
        self.names = [*names, "always"]
        sizes = [len(each.needed) for each in some]
        self.signals = np.array(
            [np.concatenate([x.signals.get(name, 0 * x.needed) for x in some]) for name in names]
            + [np.ones(sum(sizes))],
            np.float32,
        )
        in_set = Counter(each.data for each in some)
        weight = [x.weight / in_set[x.data] * EVERYDAY ** is_everyday(x.data) for x in some]
        self.weight = np.array(weight) / sum(weight)
        self.question = np.arange(len(some)).repeat(sizes)
        self.needed = np.concatenate([x.needed for x in some]) * self.weight[self.question]
        self.count = np.concatenate([each.count for each in some])

    def loss(self, table):
        """With its gradient. `table` has a row of weights for each reason."""
        by_reason = np.exp((table.astype(np.float32) @ self.signals).clip(-60, 60))
        chance = by_reason.sum(axis=0)
        total = np.bincount(self.question, chance * self.count)
        loss = self.weight @ np.log(total) - self.needed @ np.log(chance)
        slope = self.count * (self.weight / total)[self.question] - self.needed / chance
        return loss, (by_reason * slope).astype(np.float32) @ self.signals.T

    def fit(self, steps=250):
        """By Adam's method, on signals that are centred and scaled."""
        mean, spread = self.signals.mean(axis=1), self.signals.std(axis=1).clip(LEAST_SPREAD)
        mean[-1], spread[-1] = 0, 1
        to_table = np.diag(1 / spread)
        to_table[:, -1] -= mean / spread
        point = np.array([[start.get(name, 0.0) for name in self.names] for start in START])
        least = np.array([0 if name.startswith(MATCHES) else -np.inf for name in self.names])
        speed, scale = np.zeros_like(point), np.zeros_like(point)
        for step in range(1, steps + 1):
            slope = self.loss(point @ to_table)[1] @ to_table.T + 2 * DECAY * point
            speed, scale = 0.9 * speed + 0.1 * slope, 0.99 * scale + 0.01 * slope**2
            rate = 0.08 * (1 - step / steps) * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            point -= rate * speed / (np.sqrt(scale) + 1e-8)
            point = np.maximum(point, least)
        table = point @ to_table
        table[:, -1] -= table[:, -1].mean()
        return table


def names_in(some):
    return list(dict.fromkeys(name for each in some for name in each.signals))


def fitted(some):
    problem = Problem(some, names_in(some))
    columns = problem.fit().round(2).T.tolist()
    return dict(zip(problem.names, map(tuple, columns), strict=True))


def unseen_loss(some, names):
    return np.mean(
        [
            Problem([x for x in some if x.fold == fold], names).loss(
                Problem([x for x in some if x.fold != fold], names).fit(steps=150)
            )[0]
            for fold in range(FOLDS)
        ]
    )


def ablate(some):
    names = names_in(some)
    whole = unseen_loss(some, names)
    rows = [(unseen_loss(some, [x for x in names if x != name]) - whole, name) for name in names]
    print_table(
        ["Signal left out", f"Added to the loss on unseen users, {whole:.3f}"],
        [[name, f"{added:+.3f}"] for added, name in sorted(rows, reverse=True)],
    )


def memories_of(args):
    """Each data set with its embedder's setting, its people, and a memory that holds them."""
    for path in args.data:
        people = people_of(path)
        setting = args.embed if is_everyday(path) else args.embed_public or args.embed
        with embedder(setting, args.cache) as embed, fed(people, embed) as memory:
            yield setting, path, people, memory


def is_everyday(path):
    return path.suffix != ".jsonl"


def gather(args):
    some, rng = [], np.random.default_rng(0)
    for _, path, people, memory in memories_of(args):
        for number, person in enumerate(people):
            with person.on_the_day():
                some += examples(path, number % FOLDS, memory, person, rng)
    return some


def check(args, some, name):
    tables = [fitted([each for each in some if each.fold != fold]) for fold in range(FOLDS)]
    for setting, path, people, memory in memories_of(args):
        print(f"### {path.name}, embed={setting}; cross-validated by user\n", flush=True)
        results, agents = Results(), [Agent(memory, each) for each in args.budget or (800, 2000)]
        for number, person in enumerate(people):
            with patch.object(weights, name, tables[number % FOLDS]):
                results.measure(person, agents)
        results.report()


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--embed", help="fit WITH_MEANING, with this `embed` setting")
    parser.add_argument("--embed-public", help="another setting for the public sets")
    parser.add_argument("--examples", type=Path, help="a file that keeps the signals for next time")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--ablate", action="store_true")
    args = parser.parse_args()
    if args.examples and args.examples.exists():
        some = pickle.loads(args.examples.read_bytes())
    else:
        some = gather(args)
        if args.examples:
            args.examples.write_bytes(pickle.dumps(some))
    name = "WITH_MEANING" if args.embed else "BY_WORDS"
    print(f"{name} = {{", *(f'    "{k}": {v},' for k, v in fitted(some).items()), "}", sep="\n")
    if args.ablate:
        ablate(some)
    if args.check:
        check(args, some, name)


if __name__ == "__main__":
    main()
