"""What happens in the demo. Run as a module, this is its second process."""

import os
import sys
import textwrap
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import click

from agent_memory import AgentMemory

from ..commands.assistant import assistant
from ..user import UserMemory
from .scripted import ScriptedModel

Line = tuple[str, str]
"""What a user says, and the scripted reply."""


@dataclass(frozen=True)
class Part:
    """One user's lines in each scene."""

    name: str
    meeting: list[Line]
    going_on: Line
    new_thread: Line

    @property
    def user_id(self) -> str:
        return f"demo-{self.name.lower()}"


CAST = [
    Part(
        "Alice",
        meeting=[
            ("Hi, I'm Alice. I live in Lyon and I'm allergic to peanuts.", "Hello, Alice!"),
            ("cant make lunch, back is playing up again, no stairs for me", "Get well soon."),
            ("I love hiking. Any ideas for Saturday?", "The path along the Saône is flat."),
        ],
        going_on=("Good news: I moved to Oslo.", "Congratulations!"),
        new_thread=(
            "find me a hotel for friday",
            "The Bristol has a lift, which spares your back.",
        ),
    ),
    Part(
        "Bob",
        meeting=[
            ("你好，我是软件工程师，住在杭州。", "你好！很高兴认识你。"),
            ("我喜欢喝咖啡，但是不喜欢香菜。", "好的，记住了。"),
        ],
        going_on=("以后回答简短一点。", "好。"),
        new_thread=("早餐吃什么好？", "咖啡配小笼包，不放香菜。"),
    ),
]
DECISION: list[Line] = [
    ("Kafka or RabbitMQ for our job queue?", "RabbitMQ is simpler to run at your size."),
    ("OK, let's go with that.", "RabbitMQ it is."),
]


def first_day(memory: AgentMemory, run: str) -> Iterator[str]:
    """Each user meets the agent. The scenes play as their lines are taken."""
    yield "The model is scripted: its replies are fixed. The agent and its memory are real."
    for part in CAST:
        yield _heading(f"Process {os.getpid()}: {part.name} starts a thread")
        for line in part.meeting:
            yield from _say(memory, part, f"monday-{run}", line)
        for content in _memories(memory, part):
            yield click.style(f"  remembered: {content}", fg="green")
    yield _heading(f"Process {os.getpid()}: Alice makes a decision, in another thread")
    for line in DECISION:
        yield from _say(memory, CAST[0], f"planning-{run}", line)


def second_day(memory: AgentMemory, run: str) -> Iterator[str]:
    """The threads go on, and new ones start with what is known of their own user alone."""
    for part in CAST:
        yield _heading(f"Second process {os.getpid()}: {part.name}'s thread goes on")
        model = yield from _say(memory, part, f"monday-{run}", part.going_on)
        earlier = [message for message in model.prompts[-1][:-1] if message.type != "system"]
        yield click.style(f"  the model also got the {len(earlier)} earlier messages", fg="green")
    prompts = {}
    for part in CAST:
        yield _heading(f"Second process {os.getpid()}: {part.name} starts a new thread")
        model = yield from _say(memory, part, f"tuesday-{run}", part.new_thread)
        prompts[part.name] = model.memory_sent
        yield "  Before those words, the model got:"
        yield _quoted(model.memory_sent, "  | ")
    yield _heading("What was told in passing reaches a request that never asks for it")
    yield from (f"  {line}" for line in prompts["Alice"].splitlines() if "no stairs" in line)
    yield _heading("Neither sees the other's memories")
    for part, other in (CAST, CAST[::-1]):
        theirs = _memories(memory, other)
        seen = sum(content in prompts[part.name] for content in theirs)
        yield f"  {part.name}'s prompt holds {seen} of {other.name}'s {len(theirs)} memories."


def _heading(text: str) -> str:
    return click.style(f"\n{text}", bold=True)


def _quoted(text: str, margin: str) -> str:
    return click.style(textwrap.indent(text, margin, lambda _: True), fg="cyan")


def _memories(memory: AgentMemory, part: Part) -> list[str]:
    return [entry.content for entry in UserMemory(memory, part.user_id).recall()]


def _say(
    memory: AgentMemory, part: Part, thread: str, line: Line
) -> Generator[str, None, ScriptedModel]:
    said, reply = line
    model = ScriptedModel(replies=[reply])
    state = assistant(model, memory).invoke(
        {"messages": said},
        {"configurable": {"thread_id": f"{part.user_id}-{thread}", "user_id": part.user_id}},
    )
    yield f"  {part.name}: {said}\n  Agent: {state['messages'][-1].text}"
    return model


if __name__ == "__main__":
    with AgentMemory() as reopened:
        for shown in second_day(reopened, sys.argv[1]):
            click.echo(shown)
