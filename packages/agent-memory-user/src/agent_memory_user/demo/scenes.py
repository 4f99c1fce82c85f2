"""What happens in the demo. Run as a module, this is its second process."""

import os
import sys
import textwrap
from dataclasses import dataclass

import click

from agent_memory import AgentMemory

from .. import UserMemory
from ..commands.assistant import assistant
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
            ("I love hiking. Any ideas for Saturday?", "The Monts d'Or are close by."),
        ],
        going_on=("Good news: I moved to Oslo.", "Congratulations! Try Nordmarka, then."),
        new_thread=("What should I cook tonight?", "Baked salmon, with no peanuts near it."),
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


def first_day(memory: AgentMemory, run: str) -> None:
    """Each user meets the agent."""
    click.echo("The model is scripted: its replies are fixed. The agent and its memory are real.")
    for part in CAST:
        _heading(f"Process {os.getpid()}: {part.name} starts a thread")
        for line in part.meeting:
            _say(memory, part, f"monday-{run}", line)
        for content in _memories(memory, part):
            click.secho(f"  remembered: {content}", fg="green")


def second_day(memory: AgentMemory, run: str) -> None:
    """The threads go on, and new ones start with what is known of their own user alone."""
    for part in CAST:
        _heading(f"Second process {os.getpid()}: {part.name}'s thread goes on")
        sent = _say(memory, part, f"monday-{run}", part.going_on).prompts[-1]
        earlier = [message for message in sent[:-1] if message.type != "system"]
        click.secho(f"  the model also got the {len(earlier)} earlier messages", fg="green")
    prompts = {}
    for part in CAST:
        _heading(f"Second process {os.getpid()}: {part.name} starts a new thread")
        prompts[part.name] = _say(memory, part, f"tuesday-{run}", part.new_thread).system_prompt
        click.echo("  The model's system prompt was:")
        click.secho(textwrap.indent(prompts[part.name], "  | ", lambda _: True), fg="cyan")
    _heading("Neither sees the other's memories")
    for part, other in (CAST, CAST[::-1]):
        theirs = _memories(memory, other)
        seen = sum(content in prompts[part.name] for content in theirs)
        click.echo(f"  {part.name}'s prompt holds {seen} of {other.name}'s {len(theirs)} memories.")


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _memories(memory: AgentMemory, part: Part) -> list[str]:
    return [entry.content for entry in UserMemory(memory, part.user_id).recall()]


def _say(memory: AgentMemory, part: Part, thread: str, line: Line) -> ScriptedModel:
    said, reply = line
    model = ScriptedModel(replies=[reply])
    state = assistant(model, memory).invoke(
        {"messages": said},
        {"configurable": {"thread_id": f"{part.user_id}-{thread}", "user_id": part.user_id}},
    )
    click.echo(f"  {part.name}: {said}\n  Agent: {state['messages'][-1].text}")
    return model


if __name__ == "__main__":
    with AgentMemory() as reopened:
        second_day(reopened, sys.argv[1])
