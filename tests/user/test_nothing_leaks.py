"""Random use of every method, tool and prompt: who may see a word, and that it can be forgotten.

Each fact holds a word of its own, so any text can be searched for what it gives away.
"""

import random
import re
from dataclasses import dataclass

import pytest

from agent_memory_user import UserMemory
from agent_memory_user.agent import with_memory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, call, config

USERS, AGENTS = ["ann", "Ann"], [None, "billing", "care"]
QUESTIONS = ["What did I tell you I love?", "What do you know about me?", "Hi"]
WORD = re.compile("zork[a-z]+x", re.IGNORECASE)


@dataclass
class Fact:
    user: str
    agent: str | None
    thread: str | None = None
    gone: bool = False


class World:
    def __init__(self, memory, seed):
        self.memory, self.chance = memory, random.Random(seed)
        self.facts, self.seen, self.threads = {}, set(), 0

    def step(self):
        self.user, self.agent = self.chance.choice(USERS), self.chance.choice(AGENTS)
        self.view = UserMemory(self.memory, self.user, agent=self.agent)
        writes = [self.remember, self.say, self.use_the_tool, self.bring_a_conversation]
        removals = [self.forget, self.have_it_forgotten, self.correct, self.erase_a_thread]
        self.chance.choice([*writes, *writes, *removals])()
        self.user, self.agent = self.chance.choice(USERS), self.chance.choice(AGENTS)
        self.view = UserMemory(self.memory, self.user, agent=self.agent)
        self.read_everything()
        self.ask()

    def fact(self, thread=None, agent=...):
        word = "zork" + "".join("bcdfghjklm"[int(d)] for d in str(len(self.facts))) + "x"
        self.facts[word] = Fact(self.user, self.agent if agent is ... else agent, thread)
        return f"I love {word}"

    def thread(self):
        self.threads += 1
        return f"thread-{self.threads}"

    def run(self, thread, text, *replies):
        model = ScriptedModel(replies=list(replies))
        options = {"checkpointer": self.memory.checkpointer}
        agent = agent_for(self.memory, model, agent=self.agent, options=options)
        agent.invoke({"messages": text}, config(thread, self.user))
        return model

    def remember(self):
        self.view.remember(self.fact())

    def say(self):
        text = self.fact(thread := self.thread())
        self.run(thread, f"{text}.", f"So you love {text.split()[-1]}.")

    def use_the_tool(self):
        text = self.fact(thread := self.thread())
        self.run(thread, f"{text.split()[-1]}, though!", call("remember", content=text))

    def bring_a_conversation(self):
        text = self.fact(thread := self.thread())
        self.view.add_conversation(thread, [("user", f"{text}."), ("ai", text.split()[-1])])

    def take_one(self, entries):
        if entries:
            entry = self.chance.choice(sorted(entries, key=lambda entry: entry.content))
            self.facts[WORD.search(entry.content)[0]].gone = True
            return entry
        return None

    def forget(self):
        if entry := self.take_one(self.view.list_memories()):
            assert self.view.forget(entry.id)

    def have_it_forgotten(self):
        reachable = [e for e in self.view.list_memories() if e.agent in (None, self.agent)]
        if entry := self.take_one(reachable):
            replies = call("forget", memory_id=entry.id), f"Gone: {entry.content}"
            self.run(self.thread(), f"Forget that {entry.content}.", *replies)

    def correct(self):
        if entry := self.take_one(self.view.list_memories()):
            self.view.update(entry.id, self.fact(agent=entry.agent))
            # A thread that is open is told of the change, so the old wording is still in it.
            self.memory.checkpointer.delete_thread(f"open-{self.user}-{entry.agent}")
            if entry.agent is None:
                for agent in AGENTS:
                    self.memory.checkpointer.delete_thread(f"open-{self.user}-{agent}")

    def erase_a_thread(self):
        if said := [fact for fact in self.facts.values() if fact.thread and not fact.gone]:
            fact = self.chance.choice(said)
            self.memory.erase_thread(fact.thread, scrub=False)
            fact.gone = True

    def read_everything(self):
        view, anyones = self.view, UserMemory(self.memory, self.chance.choice(USERS))
        ids = [entry.id for entry in anyones.list_memories()]
        results = [
            *(view.list_memories(), view.recall("love", limit=50), view.recall(), view.summary()),
            *(view.search_history("love", 50), view.get_profile(), view.load_preferences()),
            *([view.get(each), view.versions(each)] for each in ids),
            *(view.session_history(session.session_id) for session in anyones.sessions()),
        ]
        for word in WORD.findall(repr(results)):
            fact = self.facts[word]
            assert fact.user == self.user, word
            assert self.agent is None or fact.agent in (None, self.agent), word

    def ask(self):
        question, direct = self.chance.choice(QUESTIONS), ScriptedModel()
        recall = call("recall", query="love " + " ".join(self.facts), limit=50)
        searched = self.run(self.thread(), question, recall).prompts[-1]
        remembering = with_memory(direct, self.memory, agent=self.agent)
        remembering.invoke(question, config(self.thread(), self.user))
        texts = [
            *(message.text for message in searched),
            repr(self.run(f"open-{self.user}-{self.agent}", question).prompts),
            repr(direct.prompts),
            self.view.build_full_context(question),
            self.memory.context(self.user, question, 800, agent=self.agent),
        ]
        for word in WORD.findall("\n".join(texts)):
            fact = self.facts[word]
            assert fact.user == self.user and fact.agent in (None, self.agent), word
            assert not fact.gone, word
            self.seen.add(word)


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.stress) for seed in range(3, 25))]
)
def test_no_private_or_forgotten_word_reaches_a_model_or_another_view(memory, seed):
    world = World(memory, seed)
    for _ in range(30):
        world.step()

    assert any(world.facts[word].gone for word in world.seen), "The run showed too little."
