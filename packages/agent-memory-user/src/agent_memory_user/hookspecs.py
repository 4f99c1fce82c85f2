"""The hook that user memory offers to other plugins."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent_memory import hookspec

if TYPE_CHECKING:
    from .language import Language


@hookspec
def user_memory_languages() -> Sequence[Language] | None:
    """Languages for the rules, for requests to forget, for dates and for the prompt's headings."""
