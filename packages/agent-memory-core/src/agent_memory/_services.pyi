# Only a type checker reads this file. To it, a plugin that is not installed is `Any`.

from agent_memory_checkpointer import Checkpointer
from agent_memory_store import Store
from agent_memory_user.service import UserMemoryService

class Services:
    @property
    def checkpointer(self) -> Checkpointer: ...
    @property
    def store(self) -> Store: ...
    @property
    def user_memory(self) -> UserMemoryService: ...
