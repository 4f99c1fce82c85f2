"""Random use of every way in: who may see a word, that it can be taken back, and that it stays.

Each fact holds a word of its own, so any text can be searched for what it gives away. In each round
several acts race, each in a thread of its own. Then every promise is checked.
"""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest
from langchain_core.tools import tool
from langgraph.graph import START

from agent_memory_user import UserMemory
from agent_memory_user.agent import with_memory
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.tables import turns
from tests.support.agents import agent_for, call, config
from tests.support.programs import occurrences

USERS, AGENTS, TEAM = ["ann", "Ann"], [None, "billing", "care"], "team"
QUESTIONS = ["What did I tell you I love?", "What do you know about me?", "Hi"]
WORD = re.compile("zork[a-z]+x", re.IGNORECASE)


@dataclass
class Fact:
    user: str
    agent: str | None
    thread: str | None
    as_memory: bool = False
    as_turn: bool = False
    is_answer: bool = False
    shared: bool = False
    """The team has accepted it."""
    corrected: bool = False
    """A thread that was open then keeps it, and is told of the change."""
    spread: bool = False
    """Another thread's state holds it too."""
    erased: bool = False

    @property
    def gone(self):
        return not (self.as_memory or self.as_turn)


@dataclass
class Thread:
    name: str
    user: str
    agent: str | None
    last: list = field(default_factory=list)
    """The words of its last exchange, while that is as it was recorded. The reply's is last."""


class World:
    def __init__(self, memory, seed):
        self.memory, self.chance = memory, random.Random(seed)
        self.facts, self.threads, self.seen, self.count = {}, [], set(), 0
        self.taking_back = set()

    def round(self):
        if self.chance.random() < 0.04:
            self.clear(self.chance.choice(USERS))
        while len(self.threads) < 6:
            name, user = self.name(), self.chance.choice(USERS)
            self.threads.append(Thread(name, user, self.chance.choice(AGENTS)))
        writes = [self.say, self.say, self.work, self.remember, self.propose, self.bring_along]
        removals = [self.edit, self.regenerate, self.ask_to_forget, self.name_a_subject]
        removals += [self.forget, self.forget_a_turn, self.have_it_forgotten, self.correct]
        choices = [*writes, *writes, *removals, *removals, self.delete, self.erase]
        racing, before = self.chance.sample(self.threads, 4), set(self.facts)
        self.taking_back = set()
        acts = [self.chance.choice(choices)(thread) or self.say(thread) for thread in racing]
        reader = racing[0].user, racing[0].agent
        with ThreadPoolExecutor(5) as pool:
            for running in [pool.submit(act) for act in (*acts, lambda: self.go_on(*reader))]:
                running.result()
        # An answer is withheld whole if something left its prompt while the model was writing it.
        for user in self.taking_back:
            for word in self.words(user=user, is_answer=True) - before - self.shown(user):
                self.facts[word].as_turn = False
        self.check_what_stays()
        self.check_the_views(self.chance.choice(USERS), self.chance.choice(AGENTS))
        self.check_the_prompts(*reader)

    def name(self):
        self.count += 1
        return f"thread-{self.count}"

    def word(self, thread, **held):
        word = "zork" + "a".join("bcdfghjklm"[int(d)] for d in str(len(self.facts))) + "x"
        self.facts[word] = Fact(thread.user, thread.agent, thread.name, **held)
        return word

    def answer(self, thread):
        return self.word(thread, as_turn=True, is_answer=True)

    def take_back(self, *words):
        for word in words:
            self.taking_back.add(self.facts[word].user)
            self.facts[word].as_memory = self.facts[word].as_turn = False

    def view(self, thread):
        return UserMemory(self.memory, thread.user, agent=thread.agent)

    def graph(self, agent, *replies, result="", **settings):
        @tool
        def probe(q: str) -> str:
            """Look something up."""
            return result

        model = ScriptedModel(replies=list(replies))
        options = {"checkpointer": self.memory.checkpointer, "tools": [probe]}
        settings = {"shared": [TEAM], "propose": True, "record_results": ["probe"]} | settings
        return model, agent_for(
            self.memory, model, **{"agent": agent, "options": options} | settings
        )

    def run(self, thread, text, *replies, **more):
        _, graph = self.graph(thread.agent, *replies, **more)
        return lambda: graph.invoke({"messages": text}, config(thread.name, thread.user))

    def go_on(self, user, agent):
        model, graph = self.graph(agent)
        graph.invoke({"messages": "And what else?"}, config(f"open-{user}-{agent}", user))
        return model.memory_sent

    # Each act updates the facts, and returns what does it, or None if it cannot be done now.

    def exchange(self, thread):
        said = self.word(thread, as_memory=True, as_turn=True)
        thread.last = [said, self.answer(thread)]
        return f"I love {said}.", f"So you love {said}. {thread.last[-1]}!"

    def say(self, thread):
        return self.run(thread, *self.exchange(thread))

    def work(self, thread):
        asked, given, result = (
            self.word(thread, as_turn=True),
            self.answer(thread),
            self.answer(thread),
        )
        thread.last = []
        return self.run(thread, f"{asked}, please.", call("probe", q=given), result=result)

    def remember(self, thread):
        word = self.word(thread, as_memory=True)
        self.facts[word].thread = None
        return lambda: self.view(thread).remember(f"I love {word}")

    def propose(self, thread):
        word, team = self.word(thread, as_memory=True, as_turn=True), UserMemory(self.memory, TEAM)
        accepted = self.facts[word].shared = self.chance.random() < 0.3
        thread.last = []
        saying = self.run(
            thread, f"{word}!", call("remember", content=f"I love {word}", share=True)
        )

        def act():
            saying()
            (proposal,) = (each for each in team.proposals() if word in each.content)
            if accepted:
                team.accept(proposal.id)

        return act

    def bring_along(self, thread):
        self.threads.append(elsewhere := Thread(self.name(), thread.user, thread.agent))
        said, reply = self.exchange(elsewhere)
        elsewhere.last = []
        messages = [("user", said), ("ai", reply)]
        return lambda: self.view(thread).add_conversation(elsewhere.name, messages)

    def rerun(self, thread, node, given, reply):
        """Go on from the last checkpoint before that node."""
        _, graph = self.graph(thread.agent, reply)

        def act():
            history = graph.get_state_history(config(thread.name, thread.user))
            where = next(each for each in history if each.next == (node,)).config["configurable"]
            graph.invoke(given, {"configurable": where | {"user_id": thread.user}})

        return act

    def edit(self, thread):
        if thread.last:
            self.take_back(*thread.last)
            said, reply = self.exchange(thread)
            return self.rerun(thread, START, {"messages": said}, reply)
        return None

    def regenerate(self, thread):
        if thread.last:
            self.take_back(thread.last.pop())
            thread.last.append(self.answer(thread))
            return self.rerun(thread, "model", None, f"{thread.last[-1]}!")
        return None

    def ask_to_forget(self, thread):
        if words := thread.last:
            self.take_back(*words)
            thread.last = []
            return self.run(thread, "Please don't remember that.", f"No more of {words[0]}.")
        return None

    def last_said(self, thread):
        """Take back the word of the last message, and return it with its memory."""
        word, thread.last = thread.last[0], []
        self.take_back(word)
        return word, next(x for x in self.view(thread).list_memories() if word in x.content)

    def elsewhere(self, thread, word, *said):
        self.facts[word].spread = True
        return self.run(Thread(self.name(), thread.user, thread.agent), *said)

    def name_a_subject(self, thread):
        if thread.last:
            self.take_back(thread.last[-1])
            word, _ = self.last_said(thread)
            return self.elsewhere(thread, word, f"Forget what I said about {word}", f"Bye, {word}.")
        return None

    def have_it_forgotten(self, thread):
        if thread.last:
            word, entry = self.last_said(thread)
            replies = call("forget", memory_id=entry.id), f"Gone: {word}"
            return self.elsewhere(thread, word, f"Is {word} needed? Lose it.", *replies)
        return None

    def forget(self, thread):
        if thread.last:
            _, entry = self.last_said(thread)
            return lambda: self.view(thread).forget(entry.id)
        return None

    def forget_a_turn(self, thread):
        if thread.last:
            _, entry = self.last_said(thread)
            return lambda: self.view(thread).forget(entry.source.turn_id)
        return None

    def correct(self, thread):
        if thread.last:
            (old, entry), new = self.last_said(thread), self.word(thread, as_memory=True)
            self.facts[old].corrected, self.facts[new].thread = True, None
            return lambda: self.view(thread).update(entry.id, f"I love {new}")
        return None

    def end(self, thread):
        self.threads.remove(thread)
        self.taking_back.add(thread.user)
        return [fact for fact in self.facts.values() if fact.thread == thread.name]

    def delete(self, thread):
        for fact in self.end(thread):
            fact.as_turn = False
        return lambda: self.memory.checkpointer.delete_thread(thread.name)

    def erase(self, thread):
        for fact in self.end(thread):
            fact.as_turn, fact.as_memory, fact.erased = False, False, True
        return lambda: self.memory.erase_thread(thread.name, scrub=False)

    def clear(self, user):
        UserMemory(self.memory, user).clear()
        self.take_back(*(word for word, fact in self.facts.items() if fact.user == user))
        for thread in self.threads:
            if thread.user == user:
                thread.last = []

    def words(self, **wanted):
        return {
            word
            for word, fact in self.facts.items()
            if all(getattr(fact, name) == value for name, value in wanted.items())
        }

    def shown(self, user):
        said = self.memory.user_memory.db.read(lambda tx: turns.everything(tx, user))
        return set(WORD.findall(" ".join(each.for_a_model() for each in said)))

    def check_what_stays(self):
        for user in USERS:
            assert self.shown(user) == self.words(user=user, as_turn=True)
            known = WORD.findall(repr(UserMemory(self.memory, user).list_memories()))
            assert set(known) == self.words(user=user, as_memory=True)
        waiting = WORD.findall(repr(UserMemory(self.memory, TEAM).proposals()))
        assert set(waiting) <= self.words(as_memory=True)

    def check_the_views(self, user, agent):
        view = UserMemory(self.memory, user, agent=agent)
        anyones = UserMemory(self.memory, self.chance.choice(USERS))
        results = [
            *(view.list_memories(), view.recall("love", limit=50), view.recall(), view.summary()),
            *(view.search_history("love probe", 50, tools=True), view.get_profile()),
            *([view.get(each.id), view.versions(each.id)] for each in anyones.list_memories()),
            *(view.session_history(each.session_id, tools=True) for each in anyones.sessions()),
        ]
        for word in WORD.findall(repr(results)):
            fact = self.facts[word]
            assert fact.user == user and (agent is None or fact.agent in (None, agent)), word

    def check_the_prompts(self, user, agent):
        question, direct = self.chance.choice(QUESTIONS), ScriptedModel()
        recall = call("recall", query="love " + " ".join(self.facts), limit=50)
        model, graph = self.graph(agent, recall, options=None)
        graph.invoke({"messages": question}, config(self.name(), user))
        with_memory(direct, self.memory, agent=agent).invoke(question, config(self.name(), user))
        texts = [
            *(message.text for message in model.prompts[-1]),
            repr(direct.prompts),
            UserMemory(self.memory, user, agent=agent).build_full_context(question),
            self.memory.context(user, question, 800, agent=agent),
        ]
        in_open = set(WORD.findall(self.go_on(user, agent))) - self.words(corrected=True)
        for word in in_open.union(WORD.findall("\n".join(texts))):
            fact = self.facts[word]
            assert fact.shared or (fact.user == user and not fact.gone), word
            assert fact.agent in (None, agent), word
            self.seen.add(word)

    def check_the_file(self, location):
        for thread in self.threads[:2]:
            self.erase(thread)()
        self.memory.erase_thread(self.threads[-1].name)
        self.erase(self.threads[-1])
        erased = self.words(erased=True, spread=False, shared=False)
        exports = repr([self.memory.export_user(each) for each in (*USERS, TEAM)])
        assert erased and erased.isdisjoint(WORD.findall(exports))
        assert "://" in location or not any(occurrences(location, *erased).values())


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.stress) for seed in range(1, 25))]
)
def test_what_is_taken_back_reaches_no_model_and_nothing_else_is_lost(
    memory, db_url, cli, open_memory, new_db_url, seed
):
    world = World(memory, seed)
    for _ in range(20):
        world.round()

    assert any(world.facts[word].gone for word in world.seen), "The run showed too little."
    world.check_the_file(db_url)
    world.check_what_stays()
    cli("doctor")
    elsewhere, exported = open_memory(new_db_url()), memory.export_user(USERS[0])
    elsewhere.import_user(exported)
    assert elsewhere.export_user(USERS[0]) == exported
