"""What a key costs: a chat turn, and upkeep, on an encrypted file against a clear one."""

import itertools
import secrets
import statistics
import tempfile
import time
import uuid
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from langchain.agents import create_agent
from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel

CLEAR, ENCRYPTED = "clear", "encrypted"
USERS, TURNS_IN_A_THREAD = 5, 10
SAID = [
    "I like {thing}, and I want to know more about it.",
    "What did we decide about {thing} last time?",
    "我想了解一下{thing}，应该从哪里开始？",
    "Please compare {thing} with the other options, briefly.",
]
THINGS = ["sailing", "sourdough", "chess", "Kafka", "beekeeping", "Lisbon", "pottery"]
REPLY = "Here is what I would consider about {thing}, step by step, with its costs and risks. " * 6


class Service:
    """An agent with the saver and the middleware, whose users take turns."""

    def __init__(self, memory, folder):
        self.memory, self.folder = memory, folder
        self.model, self.numbers = ScriptedModel(), itertools.count()
        self.agent = create_agent(
            self.model, checkpointer=memory.checkpointer, middleware=[MemoryMiddleware(memory)]
        )

    def turn(self):
        number = next(self.numbers)
        user, thing = f"user{number % USERS}", THINGS[number % len(THINGS)]
        thread = f"{user}-{number // (USERS * TURNS_IN_A_THREAD)}"
        self.model.replies.append(REPLY.format(thing=thing))
        self.model.prompts.clear()
        self.agent.invoke(
            {"messages": SAID[number % len(SAID)].format(thing=thing)},
            {"configurable": {"thread_id": thread, "user_id": user}},
        )

    def backup(self):
        self.memory.backup(self.folder / f"backup{next(self.numbers)}.db")

    def scrub(self):
        self.memory.store.put(("users", leaver := uuid.uuid4().hex), "note", {})
        self.memory.erase_user(leaver)


def milliseconds(work, service, times):
    started = time.perf_counter()
    for _ in range(times):
        work(service)
    return (time.perf_counter() - started) * 1000 / times


def main():
    quick = arguments(__doc__).parse_args().quick
    turns, rounds = (2, 1) if quick else (25, 11)
    with ExitStack() as stack:
        services = {}
        for name, key in {CLEAR: None, ENCRYPTED: secrets.token_hex(32)}.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            memory = stack.enter_context(AgentMemory(folder / "memory.db", encryption_key=key))
            services[name] = Service(memory, folder)
            milliseconds(Service.turn, services[name], turns)
        rows = []
        for label, work, times in (
            ("A chat turn, with a model that takes no time", Service.turn, turns),
            ("A backup", Service.backup, 1),
            ("An erasure with its scrub", Service.scrub, 1),
        ):
            contenders = {n: partial(milliseconds, work, services[n], times) for n in services}
            spent = interleave(contenders, rounds)
            medians = [f"{statistics.median(spent[name]):.1f}" for name in services]
            rows.append([label, *medians, ratio(spent[ENCRYPTED], spent[CLEAR])])
        size = (services[CLEAR].folder / "memory.db").stat().st_size
    print(f"{turns * (rounds + 1)} turns of {USERS} users, in a file of {size / 1e6:.1f} MB.\n")
    print_table(["Work", "Clear, ms", "Encrypted, ms", "Encrypted against clear"], rows)


if __name__ == "__main__":
    main()
