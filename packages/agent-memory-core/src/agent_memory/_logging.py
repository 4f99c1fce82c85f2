"""Loggers that follow the application's configuration and never make one."""

import logging
from typing import Any, cast

import structlog


class _Logger:
    def __init__(self, name: str) -> None:
        self._configured = structlog.get_logger(name)
        # Left unconfigured, structlog prints every level to standard output, into the program's
        # own results. The standard library shows warnings alone, on standard error.
        self._standard = structlog.wrap_logger(
            logging.getLogger(name),
            wrapper_class=structlog.stdlib.BoundLogger,
            processors=[
                structlog.stdlib.filter_by_level,
                structlog.processors.KeyValueRenderer(key_order=["event"]),
            ],
        )

    def __getattr__(self, method: str) -> Any:
        return getattr(self._configured if structlog.is_configured() else self._standard, method)


def get_logger(name: str) -> structlog.stdlib.BoundLogger:
    """A structlog logger, which writes to `logging` until the application configures structlog."""
    return cast(structlog.stdlib.BoundLogger, _Logger(name))
