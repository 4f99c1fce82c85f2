"""Loggers that follow the application's configuration and never make one."""

from __future__ import annotations

import logging
import re
from typing import TYPE_CHECKING, Any, cast

if TYPE_CHECKING:
    from structlog.stdlib import BoundLogger


class _Logger:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, method: str) -> Any:
        import structlog  # A third of the core's import time, and most runs log nothing.

        if structlog.is_configured():
            return getattr(structlog.get_logger(self._name), method)
        # Left unconfigured, structlog prints every level to standard output, into the program's
        # own results. The standard library shows warnings alone, on standard error.
        standard = structlog.wrap_logger(
            logging.getLogger(self._name),
            wrapper_class=structlog.stdlib.BoundLogger,
            processors=[
                structlog.stdlib.filter_by_level,
                structlog.processors.KeyValueRenderer(key_order=["event"]),
            ],
        )
        return getattr(standard, method)


def get_logger(name: str) -> BoundLogger:
    """A structlog logger, which writes to `logging` until the application configures structlog.

    The name of a package `agent_memory_notes` becomes `agent_memory.notes`, below the core's own.
    """
    return cast("BoundLogger", _Logger(re.sub("^agent_memory_", "agent_memory.", name)))
