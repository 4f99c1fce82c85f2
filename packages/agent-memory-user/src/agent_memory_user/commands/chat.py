"""The command `chat`."""

from __future__ import annotations

import sys
import uuid
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from agent_memory import AgentMemory, AgentMemoryError
from agent_memory.cli import pass_memory, printable
from agent_memory.limits import checked_id

from ..extras import need_langchain

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.runnables import RunnableConfig
    from langgraph.pregel import Pregel


@click.command()
@click.option("--user", "user_id", required=True, metavar="ID", help="Who is talking.")
@click.option("--thread", metavar="ID", help="A thread to go on with. [default: a new one]")
@click.option("--model", required=True, metavar="PROVIDER:NAME", help="Such as openai:gpt-4o-mini.")
def chat(user_id: str, thread: str | None, model: str) -> None:
    """Talk to an agent that remembers you. Each line is a message; /exit or Ctrl-D ends."""
    thread = checked_id(thread or uuid.uuid4().hex[:12], "The thread id")
    # The model comes first, so that a missing key leaves no new database behind.
    _converse(checked_id(user_id), thread, _load(model))


def _load(name: str) -> BaseChatModel:
    need_langchain("The command chat")
    from langchain.chat_models import init_chat_model

    try:
        return init_chat_model(name)
    except Exception as error:  # Each provider has its own errors.
        hint = "" if ":" in name else " Name it as PROVIDER:NAME, such as openai:gpt-4o-mini."
        cause = f"Cannot use the model {name}: {_cause(error)}{hint}"
        raise click.ClickException(cause) from error


@pass_memory
def _converse(memory: AgentMemory, user_id: str, thread: str, model: BaseChatModel) -> None:
    from .assistant import assistant

    agent = assistant(model, memory)
    config: RunnableConfig = {"configurable": {"thread_id": thread, "user_id": user_id}}
    at_terminal = sys.stdin.isatty()
    if at_terminal:
        click.echo(f"Thread {printable(thread)}. /exit or Ctrl-D ends.", err=True)
    for message in _messages("> " if at_terminal else ""):
        try:
            with memory.checkpointer.hold(thread):
                _answer(agent, message, config)
        except AgentMemoryError:
            raise
        except Exception as error:
            failure = click.ClickException(f"The model did not answer: {_cause(error)}")
            if not at_terminal:
                raise failure from error
            failure.show()


def _messages(prompt: str) -> Iterator[str]:
    while True:
        try:
            line = input(prompt).removeprefix("\ufeff").strip()
        except EOFError:
            return
        except UnicodeDecodeError:
            raise click.ClickException("The input is not UTF-8. Save it as UTF-8.") from None
        if line in ("/exit", "/quit"):
            return
        if line:
            yield line


def _answer(agent: Pregel[Any, Any, Any, Any], message: str, config: RunnableConfig) -> None:
    from langchain_core.messages import AIMessage

    for chunk, _ in agent.stream({"messages": message}, config, stream_mode="messages"):
        if isinstance(chunk, AIMessage):
            lines = chunk.text.expandtabs(4).split("\n")
            click.echo("\n".join(map(printable, lines)), nl=False)
    click.echo()


def _cause(error: Exception) -> str:
    return printable(" ".join(str(error).split())) or type(error).__name__
