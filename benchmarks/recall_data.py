"""The data sets of the recall benchmarks: reading them, feeding them, and scoring a request.

An everyday user is a `.json` file, such as those in `benchmarks/everyday`. Any other file has one
JSON line for each user:

    {"user", "now", "memories": [{"id", "text", "at", "session", "speaker"}],
     "questions": [{"q", "evidence": [ids], "quotes", "outdated", "kind"}]}

What has a session is added as a turn, and the user's turns are learned from. Of two people, the
first to speak is the user. The rest goes through `remember`.
"""

import json
import re
import sqlite3
import statistics
from collections import defaultdict
from contextlib import ExitStack, closing, contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np

from agent_memory import AgentMemory, clock
from agent_memory_user import UserMemory

ASSISTANT = "assistant"
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")


def letters(text):
    return "".join(filter(str.isalnum, text.casefold()))


def seen(evidence, request):
    """The share of its letters that lie in sentences which `request`, letters only, holds whole."""
    sentences = [letters(sentence) for sentence in SENTENCE_END.split(evidence)]
    shown = sum(len(sentence) for sentence in sentences if sentence in request)
    return shown / max(sum(map(len, sentences)), 1)


def holds(request, words):
    """Whatever the case and the spacing."""
    return "".join(words.casefold().split()) in "".join(request.casefold().split())


class Person:
    """One user of a data set. `feed` gives them a memory."""

    def __init__(self, name, questions, now):
        self.name, self.questions, self.now = name, questions, now
        self.user = None

    def on_the_day(self):
        """A block in which it is the day on which the questions are asked."""
        if not self.now:
            return nullcontext()
        return patch.object(clock, "now_micros", lambda: clock.micros(self.now))

    def another_subject(self, number):
        """An exchange or none that may come before that question, and has nothing to do with it."""
        others = [each["before"][-1:] for each in self.questions if each.get("before")]
        return others[number % len(others)] if others else []


class EverydayPerson(Person):
    def __init__(self, data):
        questions = [each | {"q": each["message"]} for each in data["questions"] if each["must"]]
        now = datetime.fromisoformat(f"{data['asked_on']}T12:00:00Z")
        super().__init__(data["user"], questions, now)
        self.history = data["history"]
        self.language = data["language"][:2]

    def feed(self, memory):
        self.user = UserMemory(memory, self.name)
        for thread in self.history:
            said = [(who, each[who]) for each in thread["turns"] for who in ("user", ASSISTANT)]
            self.user.add_conversation(thread["thread"], said, at=thread["date"])

    def score(self, question, request):
        """Answered: each list in `must` has one of its texts in the request."""
        return all(any(holds(request, each) for each in texts) for texts in question["must"])

    def misled(self, question, request):
        pairs = question["outdated"]
        return any(holds(request, old) and not holds(request, new) for old, new in pairs)


class PublicPerson(Person):
    def __init__(self, data):
        now = data.get("now") and datetime.fromisoformat(data["now"])
        super().__init__(str(data["user"]), data["questions"], now)
        self.records = data["memories"]
        self.by_id = {record["id"]: record for record in self.records}
        speakers = [record["speaker"] for record in self.records if record.get("session")]
        self.speaker = next((name for name in speakers if name != ASSISTANT), None)
        is_chinese = statistics.mean(not each["q"].isascii() for each in self.questions) > 0.5
        self.language = "zh" if is_chinese else "en"
        self.ids = defaultdict(list)  # A repeat is stored once, so one id may stand for several.

    def feed(self, memory):
        self.user = UserMemory(memory, self.name)
        for record in self.records:
            at, text = datetime.fromisoformat(record["at"]), record["text"]
            if record.get("session"):
                stored = self.user.add_turn(record["session"], record["speaker"], text, at)
                if record["speaker"] == self.speaker:
                    self.user.learn_from_interaction(text)
            else:
                stored = self.user.remember(text, at=at)
            self.ids[stored].append(record["id"])

    def evidence(self, question):
        return question.get("quotes") or [self.by_id[id_]["text"] for id_ in question["evidence"]]

    def score(self, question, request):
        """Seen: the mean over its pieces of evidence."""
        request = letters(request)
        return statistics.mean(seen(text, request) for text in self.evidence(question))

    def misled(self, question, request):
        request, pairs = letters(request), question["outdated"]
        return any(letters(old) in request and letters(new) not in request for old, new in pairs)

    def found(self, question, limit):
        """The share of its evidence among the first results of a search."""
        search = self.user.search_history if self.speaker else self.user.recall
        ids = {id_ for hit in search(question["q"], limit=limit) for id_ in self.ids[hit.id]}
        return statistics.mean(id_ in ids for id_ in question["evidence"])


def people_of(path):
    """Those of one file, or the everyday users of a folder."""
    if path.is_dir():
        return [person for file in sorted(path.glob("*.json")) for person in people_of(file)]
    if path.suffix == ".json":
        return [EverydayPerson(json.loads(path.read_bytes()))]
    lines = path.read_bytes().splitlines()
    return [PublicPerson(json.loads(line)) for line in lines if line.strip()]


@contextmanager
def fed(people, embed):
    """A memory that holds these people."""
    with (
        TemporaryDirectory() as folder,
        AgentMemory(Path(folder, "a.db"), enabled_plugins=["user_memory"], embed=embed) as memory,
    ):
        for person in people:
            person.feed(memory)
        yield memory


@contextmanager
def embedder(setting, cache=None):
    """An `embed` setting that embeds no text twice, nor any that the file `cache` holds."""
    if setting is None:
        yield None
        return
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        host = AgentMemory(Path(folder, "a.db"), enabled_plugins=[], embed=setting)
        index = stack.enter_context(host).db.index("vectors")
        if index.prepare("probe").vector is None:
            raise SystemExit(f"The embedder {setting} failed; only words would be measured.")
        known = sqlite3.connect(cache or ":memory:", timeout=60, check_same_thread=False)
        stack.enter_context(closing(known))
        known.execute(
            "CREATE TABLE IF NOT EXISTS vectors (model, text, vector, PRIMARY KEY (model, text))"
        )

        def stored(text):
            sql = "SELECT vector FROM vectors WHERE model = ? AND text = ?"
            return known.execute(sql, (setting, text)).fetchone()

        def embed(texts):
            made = index.prepare_many([text for text in texts if not stored(text)])
            with known:
                rows = [(setting, each.text, each.vector) for each in made]
                known.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?)", rows)
            return [np.frombuffer(stored(text)[0], "<f4") for text in texts]

        yield embed
