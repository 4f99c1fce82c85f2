"""The command `rekey`."""

import sys
from pathlib import Path

import click

from .._config import MemoryPluginConfig
from .._errors import ConfigError
from .._sqlite import rekey as files
from .._sqlite.errors import explaining
from .._sqlite.file import File
from ..cli import configuration, confirm, json_option, must_exist, progress, show, yes_option

_LONGEST_LINE = 1000


# Click's own refusal of an extra argument would print it, and it is probably a key.
@click.command(context_settings={"allow_extra_args": True})
@click.option("--new-key", metavar="KEY", help="Take it from here, where `ps` shows it to others.")
@click.option("--remove", is_flag=True, help="Store the file in clear from now on.")
@yes_option
@json_option
@must_exist
def rekey(new_key: str | None, remove: bool) -> None:
    """Set, change or remove the key that encrypts the file.

    The present key is the setting encryption_key. The new one, 64 hex digits, is asked for, or
    read from standard input. No other process may have the file open.
    """
    if click.get_current_context().args:
        raise click.UsageError("rekey takes no argument: it reads the new key from standard input.")
    if remove and new_key is not None:
        raise click.UsageError("Give --new-key or --remove, not both.")
    config = configuration()
    if "://" in config.db_path:
        raise ConfigError("rekey works on a file. For a server, use an encrypted disk and TLS.")
    file = File(Path(config.db_path).expanduser().resolve(), config.key())
    files.require_unused(file.path)
    with explaining(file.path):
        if file.is_clear():  # The new key may be in the settings already.
            file = File(file.path)
    if remove:
        confirm(f"Store {file.path} in clear, for anyone who can read the file?")
        key = None
    else:
        typed = _asked() if new_key is None else new_key
        key = _checked(typed.strip() or (None if file.key else config.key()) or "")
    with progress("Rewriting"):
        changed = files.rekey(file, key)
    state = "in clear" if remove else "encrypted with the new key"
    advice = f"{'Unset' if remove else 'Put that key in'} the setting encryption_key"
    show(
        {"file": file.path, "encrypted": not remove, "changed": changed},
        message=f"{file.path} is now {state}. {advice}. Earlier backups stay as they were."
        if changed
        else f"Nothing was changed: {file.path} is {'in clear' if remove else 'under that key'}.",
    )


def _asked() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("New key", hide_input=True, confirmation_prompt=True, err=True))
    line = sys.stdin.buffer.readline(_LONGEST_LINE)
    return line.decode("utf-8-sig", errors="replace")


def _checked(text: str) -> str | None:
    try:
        return MemoryPluginConfig(encryption_key=text).key()
    except ConfigError:
        raise ConfigError(
            "The new key must be 64 hex digits. Make one with: openssl rand -hex 32"
        ) from None


COMMANDS = [rekey]
