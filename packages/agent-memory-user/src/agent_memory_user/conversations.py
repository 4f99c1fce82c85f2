"""Recording a conversation that was held elsewhere."""

from datetime import datetime

from . import learning, recording
from .messages.text import turns_of
from .results import MemoryEntry
from .service import UserMemoryService
from .tables.scope import Scope


async def add(
    service: UserMemoryService,
    scope: Scope,
    session_id: str,
    messages: object,
    *,
    at: datetime | None,
    learn: bool,
) -> list[MemoryEntry]:
    """Record the messages that are new, and return what was learned from them."""
    said = turns_of(session_id, messages, at)
    ready = await recording.prepare(service, scope, said, learn=learn)
    recorded = await service.db.awrite(ready.store, scope.user_id, exclusive=len(said) > 100)
    entries = await learning.finish(service, scope.user_id, recorded.learned)
    return entries + (await learning.after_reply(service, scope) if learn else [])
