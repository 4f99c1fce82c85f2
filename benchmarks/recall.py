"""Whether search finds what answers a question, and whether that reaches the model.

A data file has one JSON line for each user:

    {"user", "memories": [{"id", "text", "at", "session", "speaker"}],
     "questions": [{"q", "evidence": [ids], "kind"}]}

What has a session is added as a turn, and the user's turns are learned from. Of two people, the
first to speak is the user. The rest goes through `remember`.

Recall@10  The share of a question's evidence in the first ten results of `search_history` or
           `recall`, beside that of plain BM25 over the same terms.
Seen       Each question goes through `MemoryMiddleware(record=False)` in a new thread. Of each
           evidence turn, the share of its letters that lie in sentences which the request holds
           whole, whatever their case and punctuation. A request over its budget scores 0.
Tokens     What the middleware adds in one thread of 30 turns. Its messages are the user's own
           last ones, before those are stored, or else the file's questions.
Silence    How often a message of recall_messages.json adds nothing, as a thread's second turn.
"""

import argparse
import heapq
import json
import math
import re
import statistics
import tempfile
import uuid
from collections import Counter, defaultdict
from datetime import datetime
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage
from measure import arguments, print_table

from agent_memory import AgentMemory, estimate_tokens
from agent_memory.search import keywords, terms
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

LIMIT = 10
TURNS = 30
ASSISTANT = "assistant"
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
MESSAGES = Path(__file__).with_name("recall_messages.json")


class Person:
    """One line of a data file, and the memory that it is fed to."""

    def __init__(self, memory, data):
        self.user = UserMemory(memory, str(data["user"]))
        self.records, self.questions = data["memories"], data["questions"]
        self.by_id = {record["id"]: record for record in self.records}
        speakers = [record["speaker"] for record in self.records if record.get("session")]
        self.speaker = next((name for name in speakers if name != ASSISTANT), None)
        self._ids = defaultdict(list)  # A repeat is stored once, so one id may stand for several.

    def feed(self, records):
        for record in records:
            at, text = datetime.fromisoformat(record["at"]), record["text"]
            if record.get("session"):
                stored = self.user.add_turn(record["session"], record["speaker"], text, at)
                if record["speaker"] == self.speaker:
                    self.user.learn_from_interaction(text)
            else:
                stored = self.user.remember(text, at=at)
            self._ids[stored].append(record["id"])

    def search(self, question):
        search = self.user.search_history if self.speaker else self.user.recall
        return [id_ for hit in search(question, limit=LIMIT) for id_ in self._ids[hit.id]]

    def new_thread(self):
        return {"configurable": {"user_id": self.user.user_id, "thread_id": uuid.uuid4().hex}}

    def last_messages(self):
        """Where the user's last messages begin among the records, and their texts."""
        own = [at for at, each in enumerate(self.records) if each.get("speaker") == self.speaker]
        last = own[-TURNS:] if self.speaker else []
        return min(last, default=0), [self.records[at]["text"] for at in last]


class Agent:
    def __init__(self, memory, budget):
        self.budget, self._model = budget, ScriptedModel()
        middleware = MemoryMiddleware(memory, budget, tools=False, record=False)
        self._graph = create_agent(self._model, middleware=[middleware])

    def thread(self, person, texts):
        """For each message of a new thread, the texts that the middleware added for it."""
        config, messages = person.new_thread(), []
        for text in texts:
            added, messages = self.send(config, messages, text)
            yield added

    def send(self, config, earlier, text):
        """What was added for a message, and the thread with it and its reply."""
        state = self._graph.invoke({"messages": [*earlier, HumanMessage(text)]}, config)
        system = "" if earlier else self._model.system_prompt
        block = self._model.prompts.pop()[-1].text.replace(text, "", 1)
        return (system, block.strip()), state["messages"]


def tokens(added):
    return sum(map(estimate_tokens, added))


def plain_bm25(records, k1=1.2, b=0.75):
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


def letters(text):
    return "".join(filter(str.isalnum, text.casefold()))


def seen(evidence, request):
    """`request` is letters only."""
    sentences = [letters(sentence) for sentence in SENTENCE_END.split(evidence)]
    shown = sum(len(sentence) for sentence in sentences if sentence in request)
    return shown / max(sum(map(len, sentences)), 1)


def scores(person, agents):
    """For each question: its kind, and each measure's score of each piece of its evidence."""
    searches = plain_bm25(person.records), person.search
    for question in person.questions:
        found = [search(question["q"]) for search in searches]
        sent = [(agent, *agent.thread(person, [question["q"]])) for agent in agents]
        requests = [letters("".join(added)) * (tokens(added) <= a.budget) for a, added in sent]
        by_id = {
            id_: [id_ in ids for ids in found]
            + [seen(person.by_id[id_]["text"], request) for request in requests]
            for id_ in question["evidence"]
        }
        yield "all", by_id.values()
        yield question.get("kind") or "other", by_id.values()
        if own := [
            row for id_, row in by_id.items() if person.by_id[id_].get("speaker") == ASSISTANT
        ]:
            yield "evidence that the assistant gave", own


def silence(person, agent):
    """For each message in the user's language that should add nothing, whether it did not."""
    chinese = sum(not each["q"].isascii() for each in person.questions) > len(person.questions) / 2
    config = person.new_thread()
    _, opening = agent.send(config, [], "👋")
    for each in json.loads(MESSAGES.read_text(encoding="utf-8"))["lists"]:
        if (each["language"] == "Chinese") == chinese:
            for message in each["messages"]:
                added, _ = agent.send(config, opening, message)
                yield (each["kind"], each["language"], each["half"]), not tokens(added)


def measure(memory, people, budgets):
    agents = [Agent(memory, budget) for budget in budgets]
    results, threads, silent = defaultdict(list), defaultdict(list), defaultdict(list)
    for person in (Person(memory, data) for data in people):
        start, messages = person.last_messages()
        person.feed(person.records[:start])
        own = list(agents[0].thread(person, messages))
        person.feed(person.records[start:])
        asked = agents[0].thread(person, [each["q"] for each in person.questions[:TURNS]])
        for name, thread in (("the user's own", own), ("questions only", asked)):
            if added := list(map(tokens, thread)):
                threads[name].append(added)
        for kind, rows in scores(person, agents):
            results[kind].append([statistics.mean(column) for column in zip(*rows, strict=True)])
        for key, is_silent in silence(person, agents[0]):
            silent[key].append(is_silent)
    return results, threads, silent


def mean_and_error(values):
    error = statistics.pstdev(values) / math.sqrt(len(values))
    return f"{statistics.mean(values):.3f} ± {error:.3f}"


def report(budgets, results, threads, silent):
    recall = [f"Recall@{LIMIT}, plain BM25", f"Recall@{LIMIT}"]
    print_table(
        ["Kind", "Questions", *recall, *(f"Seen at {budget}" for budget in budgets)],
        [
            [kind, len(rows), *map(mean_and_error, zip(*rows, strict=True))]
            for kind, rows in results.items()
        ],
    )
    spans = {"turn 1": slice(1), "2-5": slice(1, 5), "6-10": slice(5, 10), "11-30": slice(10, None)}

    def mean_tokens(each, span):
        added = [count for thread in each for count in thread[span]]
        return round(statistics.mean(added)) if added else ""

    print_table(
        [f"Tokens added per turn at {budgets[0]}", *spans, "All", "Most"],
        [
            [
                name,
                *(mean_tokens(each, span) for span in (*spans.values(), slice(None))),
                max(map(max, each)),
            ]
            for name, each in threads.items()
        ],
    )
    print_table(
        ["Message", "Language", "Half", "Asked", "Added nothing"],
        [[*key, len(each), f"{statistics.mean(each):.0%}"] for key, each in silent.items()],
    )


def shortened(data, size=100):
    records = data["memories"][:size]
    ids = {record["id"] for record in records}
    questions = [each for each in data["questions"] if ids.issuperset(each["evidence"])]
    return {**data, "memories": records, "questions": questions}


def main():
    parser = arguments(__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("data", nargs="+", type=Path, metavar="DATA.jsonl")
    parser.add_argument("--embed", help='an `embed` setting, such as "local"')
    parser.add_argument("--budget", type=int, action="append", help="800; may be given again")
    args = parser.parse_args()
    budgets = args.budget or [800]
    for path in args.data:
        with path.open(encoding="utf-8-sig") as lines:
            people = [json.loads(line) for line in lines if line.strip()]
        print(f"### {path.name}, embed={args.embed}; means ± standard error\n", flush=True)
        with (
            tempfile.TemporaryDirectory() as folder,
            AgentMemory(
                Path(folder, "a.db"), enabled_plugins=["user_memory"], embed=args.embed
            ) as db,
        ):
            if args.embed and db.db.index("probe").prepare("probe").vector is None:
                raise SystemExit(f"The embedder {args.embed} failed; only words would be measured.")
            people = [shortened(people[0])] if args.quick else people
            report(budgets, *measure(db, people, budgets))


if __name__ == "__main__":
    main()
