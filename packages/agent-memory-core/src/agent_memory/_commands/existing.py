"""A guard for commands whose answer would mislead if a mistyped path made a new database."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

import click

from .._config import MemoryPluginConfig
from .._errors import StorageError

P = ParamSpec("P")
T = TypeVar("T")


def configuration() -> MemoryPluginConfig:
    return MemoryPluginConfig(db_path=click.get_current_context().find_root().params.get("db"))


def must_exist(command: Callable[P, T]) -> Callable[P, T]:
    @functools.wraps(command)
    def guarded(*args: P.args, **kwargs: P.kwargs) -> T:
        location = configuration().db_path
        if "://" not in location and not Path(location).expanduser().exists():
            raise StorageError(
                f"No database is at {location}. Name it with --db, or run `agent-memory init`."
            )
        return command(*args, **kwargs)

    return guarded
