"""Whether what answers a message reaches the model, and whether search finds it.

Each question goes through `MemoryMiddleware(record=False)` in a new thread, after the exchanges
that come before it. A request over its budget scores 0. recall_data.py gives the files' formats.

Score      For an everyday user, Answered: all that the question needs is in what we added. For
           others, Seen: of each piece of evidence, the share of its letters that lie in sentences
           which the request holds whole, whatever their case and punctuation.
Misled     A fact that has changed is in the request, and the change is not.
Recall@10  The share of the evidence in the first ten results of `search_history` or `recall`.
Later      The score in a thread that began on another subject, or else with a greeting.
Late       The score after 24 exchanges of small matters, which are taken from another user.
Silence    How often a message of recall_messages.json adds nothing, as a thread's third.
"""

import argparse
import json
import math
import statistics
import uuid
from collections import defaultdict
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from measure import arguments, print_table
from recall_data import PublicPerson, embedder, fed, people_of

from agent_memory import estimate_tokens
from agent_memory_user.agent import MemoryMiddleware

HERE = Path(__file__).parent
ASIDE = HERE / "everyday" / "aside"
"""Users on whom no weight was fitted."""

LANGUAGES = {"en": "English", "zh": "Chinese", "es": "Spanish", "ja": "Japanese", "de": "German"}
LANGUAGES |= {"fr": "French", "pt": "Portuguese", "ru": "Russian"}
LIMIT = 10
LONG_THREAD = 24
GREETING = {"user": "👋", "assistant": "👋"}


class Model(BaseChatModel):
    """Gives the reply that it is told to, and keeps its last request."""

    reply: str = ""
    request: list = []

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, *_, **__):
        self.request = messages
        return ChatResult(generations=[ChatGeneration(message=AIMessage(self.reply))])


class Thread:
    """A new thread of a user's, which records nothing."""

    def __init__(self, agent, user_id, exchanges=()):
        self._agent, self._messages = agent, []
        self._config = {"configurable": {"user_id": user_id, "thread_id": uuid.uuid4().hex}}
        self.added = []
        for each in exchanges:
            self.say(each["user"], each["assistant"])

    def say(self, text, reply="…"):
        self.added.append(self.would_add(text, reply))
        self._messages = self._after

    def would_add(self, text, reply="…"):
        """What is added for a message. The thread does not go on from it."""
        model, first = self._agent.model, not self._messages
        model.reply = reply
        state = {"messages": [*self._messages, HumanMessage(text)]}
        self._after = self._agent.graph.invoke(state, self._config)["messages"]
        system = [each.text for each in model.request if each.type == "system" and first]
        return "".join([*system, *model.request[-1].text.rsplit(text, 1)]).strip()


class Agent:
    def __init__(self, memory, budget):
        self.budget, self.model = budget, Model()
        middleware = MemoryMiddleware(memory, budget, tools=False, record=False)
        self.graph = create_agent(self.model, middleware=[middleware])

    def request(self, user_id, message, before=()):
        """All that we have added to a new thread by the time of this message."""
        thread = Thread(self, user_id, before)
        thread.say(message)
        fits = max(map(estimate_tokens, thread.added)) <= self.budget
        return "\n".join(thread.added) if fits else ""


def scores(person, agents, *, later=False):
    """For each question, its kind and its figures by name."""
    long = {agent: Thread(agent, person.name, other_talk(person)) for agent in agents * later}
    for number, question in enumerate(person.questions):
        figures, before = {}, question.get("before", [])
        if isinstance(person, PublicPerson):
            figures[f"Recall@{LIMIT}"] = person.found(question, LIMIT)
        for agent in agents:
            request = agent.request(person.name, question["q"], before)
            figures[f"Score at {agent.budget}"] = person.score(question, request)
            if question.get("outdated"):
                figures[f"Misled at {agent.budget}"] = person.misled(question, request)
            if later:
                first = (not before and person.another_subject(number)) or [GREETING]
                request = agent.request(person.name, question["q"], [*first, *before])
                figures[f"Later at {agent.budget}"] = person.score(question, request)
            if later and not before:
                request = "\n".join([*long[agent].added, long[agent].would_add(question["q"])])
                figures[f"Late at {agent.budget}"] = person.score(question, request)
        yield question.get("kind") or "other", figures


def other_talk(person):
    """In the same language, if another user writes it."""
    others = [each for each in people_of(ASIDE) if each.name != person.name]
    other = max(others, key=lambda each: each.language == person.language)
    return [each for thread in other.history for each in thread["turns"]][:LONG_THREAD]


def silence(person, agent):
    """For each message in the user's language that should add nothing, whether it did not."""
    asked = {"user": person.questions[0]["q"], "assistant": "…"}
    thread = Thread(agent, person.name, [GREETING, asked])
    for each in json.loads((HERE / "recall_messages.json").read_bytes())["lists"]:
        if LANGUAGES.get(person.language) == each["language"]:
            for message in each["messages"]:
                yield (each["kind"], each["language"], each["half"]), not thread.would_add(message)


class Results:
    def __init__(self):
        self._figures = defaultdict(lambda: defaultdict(list))
        self._silent = defaultdict(list)

    def measure(self, person, agents, *, later=False):
        with person.on_the_day():
            for kind, figures in scores(person, agents, later=later):
                for name, figure in figures.items():
                    self._figures["all"][name].append(figure)
                    self._figures[kind][name].append(figure)
            for key, is_silent in silence(person, agents[0]) if later else ():
                self._silent[key].append(is_silent)

    def report(self):
        names = sorted(self._figures["all"], key=lambda name: name.split()[0], reverse=True)
        print_table(
            ["Kind", "Questions", *names],
            [
                [kind, len(own[names[0]]), *(mean_and_error(own[name]) for name in names)]
                for kind, own in self._figures.items()
            ],
        )
        if self._silent:
            print_table(
                ["Message", "Language", "Half", "Asked", "Added nothing"],
                [[*key, len(x), f"{statistics.mean(x):.0%}"] for key, x in self._silent.items()],
            )


def mean_and_error(values):
    if not values:
        return ""
    error = statistics.pstdev(values) / math.sqrt(len(values))
    return f"{statistics.mean(values):.3f} ± {error:.3f}"


def parser_for(description):
    parser = arguments(description)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("data", nargs="*", type=Path, default=[ASIDE], metavar="DATA")
    parser.add_argument("--cache", help="a file that keeps vectors from run to run")
    parser.add_argument("--budget", type=int, action="append", help="800 and 2000; may be repeated")
    return parser


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--embed", help='an `embed` setting, such as "local"')
    parser.add_argument("--later", action="store_true", help="also measure Later, Late and Silence")
    args = parser.parse_args()
    with embedder(args.embed, args.cache) as embed:
        for path in args.data:
            print(f"### {path.name}, embed={args.embed}; means ± standard error\n", flush=True)
            people, results = people_of(path)[: 1 if args.quick else None], Results()
            with fed(people, embed) as memory:
                agents = [Agent(memory, budget) for budget in args.budget or (800, 2000)]
                for person in people:
                    results.measure(person, agents, later=args.later)
            results.report()


if __name__ == "__main__":
    main()
