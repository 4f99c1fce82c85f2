"""The command `agent-memory`."""

import contextlib
import io
import sys
from collections.abc import Sequence

import click

from .._config import MemoryPluginConfig
from .._errors import AgentMemoryError, reason
from .._logging import get_logger
from .._memory import new_registry
from ..cli import json_option, printable
from ..http import commands as http
from . import data, new_plugin, rekey, setup, upkeep

log = get_logger("agent_memory")

COMMANDS = [
    command
    for module in (setup, upkeep, data, rekey, new_plugin, http)
    for command in module.COMMANDS
]


def build() -> click.Group:
    """The command, with the subcommands of every installed plugin."""

    @click.group("agent-memory", context_settings={"help_option_names": ["-h", "--help"]})
    @click.option("--db", metavar="PATH", help="The database. [default: data/agent_memory.db]")
    @json_option
    @click.version_option(package_name="agent-memory-host")
    def cli(db: str | None) -> None:
        """Look after the memory of your agents."""

    for command in COMMANDS:
        cli.add_command(command)
    # With no settings read, --help works even where they are wrong.
    registry = new_registry(MemoryPluginConfig.model_construct())
    registry.discover()
    for plugin in registry.all():
        try:
            registry.call(plugin, "memory_commands", cli=cli)
        except Exception as error:
            log.warning("commands_failed", plugin=plugin.name, error=reason(error))
    return cli


def main(args: Sequence[str] | None = None) -> None:
    """Run the command. Every error that a user can fix is one line on standard error."""
    _use_utf8()
    try:
        sys.exit(build().main(args, "agent-memory", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "agent-memory"
        if isinstance(error, click.NoSuchOption) and error.option_name == "--db":
            right = path.replace("agent-memory", "agent-memory --db PATH", 1)
            _fail(f"Write --db before the command, as in `{right}`.", error.exit_code)
        _fail(f"{error.format_message()} See `{path} --help`.", error.exit_code)
    except click.ClickException as error:
        _fail(error.format_message(), error.exit_code)
    except click.Abort:
        _fail("Interrupted.", 130)
    except (AgentMemoryError, OSError) as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("There is not enough memory. If the input is a large file, split it up.", 1)


def _use_utf8() -> None:
    """Python gives a pipe the system's code page, as on Windows. A terminal keeps its own."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.closed:
            encoding = stream.encoding if stream.isatty() else "utf-8"
            errors = stream.errors if stream is sys.stdin else "backslashreplace"
            # Input that a program has begun to read before it called `main` stays as it is.
            with contextlib.suppress(io.UnsupportedOperation):
                stream.reconfigure(encoding=encoding, errors=errors)


def _fail(message: str, status: int) -> None:
    click.echo(f"Error: {printable(' '.join(message.split()))}", err=True)
    sys.exit(status)
