"""Opening a test's database file by hand, whether or not the run encrypts it."""

import os
from pathlib import Path

from agent_memory._sqlite.file import File

KEY = "5eed" * 16
"""The key of every file under `--engine encrypted`."""


def connect(path, **options):
    """As `sqlite3.connect`, with the key of the settings if there is one."""
    key = os.environ.get("AGENT_MEMORY_ENCRYPTION_KEY")
    return File(Path(path).resolve(), key).connect("rwc", **options)
