"""An agent's final output, as the reply that is recorded."""

from pydantic_core import to_json


def as_text(output: object) -> str:
    return output if isinstance(output, str) else to_json(output, fallback=str).decode()
