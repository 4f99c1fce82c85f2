"""Recall@10 of `search_history` and `recall`, beside plain BM25 over the same terms.

A data file has one JSON line for each user:

    {"user", "memories": [{"id", "text", "at", "session", "speaker"}],
     "questions": [{"q", "evidence": [ids], "kind"}]}

What has a session is added as a turn and asked for with `search_history`; the rest goes through
`remember` and `recall`. Recall@10 is the share of a question's evidence in the first ten results.
"""

import heapq
import json
import math
import statistics
import tempfile
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from measure import arguments, print_table

from agent_memory import AgentMemory
from agent_memory.search import keywords, terms
from agent_memory_user import UserMemory

LIMIT = 10


def ours(memory, person):
    """Stores a user's records, and returns a search that gives the file's ids."""
    user = UserMemory(memory, str(person["user"]))
    ids = defaultdict(list)  # A repeat is stored once, so one of our ids may stand for several.
    for record in person["memories"]:
        at = datetime.fromisoformat(record["at"])
        if record.get("session"):
            stored = user.add_turn(record["session"], record["speaker"], record["text"], at)
        else:
            stored = user.remember(record["text"], at=at)
        ids[stored].append(record["id"])
    has_turns = any(record.get("session") for record in person["memories"])
    search = user.search_history if has_turns else user.recall
    return lambda question: [id_ for hit in search(question, limit=LIMIT) for id_ in ids[hit.id]]


def plain_bm25(person, k1=1.2, b=0.75):
    records = person["memories"]
    documents = [terms(f"{record.get('speaker') or ''} {record['text']}") for record in records]
    usual = statistics.mean(map(len, documents))
    postings = defaultdict(Counter)
    for place, document in enumerate(documents):
        for term in document:
            postings[term][place] += 1

    def search(question):
        scores = Counter()
        for term in keywords(terms(question)):
            having = postings[term]
            rarity = math.log(1 + (len(documents) - len(having) + 0.5) / (len(having) + 0.5))
            for place, count in having.items():
                damping = k1 * (1 - b + b * len(documents[place]) / usual)
                scores[place] += rarity * count / (count + damping)
        return [records[place]["id"] for place in heapq.nlargest(LIMIT, scores, key=scores.get)]

    return search


def recall(search, question):
    evidence = set(question["evidence"])
    return len(evidence.intersection(search(question["q"]))) / len(evidence)


def shortened(person, size=100):
    records = person["memories"][:size]
    ids = {record["id"] for record in records}
    questions = [each for each in person["questions"] if ids.issuperset(each["evidence"])]
    return {**person, "memories": records, "questions": questions}


def measure(people, embed):
    """The pair (plain BM25, ours) for each question, under "all" and under its kind."""
    results = defaultdict(list)
    with (
        tempfile.TemporaryDirectory() as folder,
        AgentMemory(Path(folder, "recall.db"), enabled_plugins=["user_memory"], embed=embed) as db,
    ):
        if embed and db.db.index("probe").prepare("probe").vector is None:
            raise SystemExit(f"The embedder {embed} failed, so only words would be measured.")
        for person in people:
            searches = plain_bm25(person), ours(db, person)
            for question in person["questions"]:
                pair = [recall(search, question) for search in searches]
                for kind in ("all", question.get("kind") or "other"):
                    results[kind].append(pair)
    return results


def mean_and_error(values):
    error = statistics.pstdev(values) / math.sqrt(len(values))
    return f"{statistics.mean(values):.3f} ± {error:.3f}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA.jsonl")
    parser.add_argument("--embed", help='an `embed` setting, such as "local"')
    args = parser.parse_args()
    for path in args.data:
        with path.open(encoding="utf-8-sig") as lines:
            people = [json.loads(line) for line in lines if line.strip()]
        results = measure([shortened(people[0])] if args.quick else people, args.embed)
        print(f"Recall@{LIMIT} ± standard error on {path.name}, embed={args.embed}\n")
        print_table(
            ["Kind", "Questions", "Plain BM25", "Ours"],
            [
                [kind, len(pairs), *map(mean_and_error, zip(*pairs, strict=True))]
                for kind, pairs in results.items()
            ],
        )


if __name__ == "__main__":
    main()
