"""The ids of memories and turns."""

import hashlib
import json
import secrets
import time


def new() -> str:
    """Random, but in order of creation, so that ties in a ranking fall the same way every time."""
    return f"{time.time_ns():016x}{secrets.token_hex(8)}"


def derived(*parts: str | int | None) -> str:
    """The same for the same parts, so that a record which comes twice is recognised."""
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]
