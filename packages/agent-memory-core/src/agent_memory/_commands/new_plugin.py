"""The command `new-plugin`: a working distribution, from the files in `template/`."""

import keyword
import re
import shutil
from importlib import resources
from pathlib import Path
from string import Template

import click
import importlib_metadata

from .._errors import InvalidInput, PluginFailed
from .._extras import BUNDLED
from .._plugins.validation import check_name
from ..cli import json_option, show

_PREFIX = "agent-memory-"
# At most 40 characters, so that the names of its tables fit in PostgreSQL's 63.
_NAME = re.compile(r"(?=.{1,40}\Z)[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*")
_OURS = {"host", *BUNDLED, *BUNDLED.values()}

_FILES = (
    "pyproject.toml",
    "README.md",
    "src/$package/__init__.py",
    "src/$package/py.typed",
    "src/$package/plugin.py",
    "src/$package/settings.py",
    "src/$package/schema.py",
    "src/$package/service.py",
    "src/$package/entries.py",
    "src/$package/commands.py",
    "tests/test_plugin.py",
)


@click.command("new-plugin")
@click.argument("name")
@json_option
def new_plugin(name: str) -> None:
    """Make the folder agent-memory-NAME: a working plugin with tests, to build yours from."""
    name = name.removeprefix(_PREFIX)
    names, folder = _spellings(name), Path(_PREFIX + name)
    try:
        folder.mkdir()
    except FileExistsError:
        raise InvalidInput(f"{folder} exists already. Move it, or choose another name.") from None
    try:
        _render(folder, names)
    except BaseException:
        shutil.rmtree(folder)
        raise
    show(
        {"folder": folder.resolve(), "plugin": names["name"], "package": names["package"]},
        message=f'Made {folder}. Next: cd {folder} && pip install -e ".[test]" && pytest',
    )


def _spellings(given: str) -> dict[str, str]:
    """The name in each form that the template needs, provided that all of them will work."""
    if not _NAME.fullmatch(given):
        raise InvalidInput(
            f"{given!r} cannot name a plugin. Use up to 40 ASCII letters, digits, - and _, "
            "starting with a letter, such as notes or sql-patterns."
        )
    name = given.lower().replace("-", "_")
    command, package = name.replace("_", "-"), f"agent_memory_{name}"
    if keyword.iskeyword(name) or name.partition("_")[0] == "sqlite":
        raise InvalidInput(f"Python or SQLite reserves the name {name!r}. Choose another.")
    try:
        check_name(name, _OURS)
        if _command_owner(command) not in (None, package):
            raise PluginFailed(
                f"`agent-memory {command}` is a command already. Choose another name."
            )
        check_name(name, ())
    except PluginFailed as error:
        raise InvalidInput(str(error)) from None
    return {
        "name": name,
        "command": command,
        "package": package,
        "Name": name.title().replace("_", ""),
        "NAME": name.upper(),
        "host_version": importlib_metadata.version("agent-memory-host"),
    }


def _command_owner(name: str) -> str | None:
    root = click.get_current_context().find_root().command
    command = root.commands.get(name) if isinstance(root, click.Group) else None
    return None if command is None else command.callback.__module__.partition(".")[0]


def _render(folder: Path, names: dict[str, str]) -> None:
    for file in _FILES:
        target = folder / Template(file).substitute(names)
        source = resources.files(__package__) / "template" / f"{target.name}.in"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(Template(source.read_text("utf-8")).substitute(names), "utf-8")


COMMANDS = [new_plugin]
