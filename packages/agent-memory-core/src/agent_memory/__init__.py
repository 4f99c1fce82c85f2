"""Memory for LangGraph and LangChain agents, in one SQLite file, each kind a plugin."""

from ._concurrency import Background, after_fork
from ._config import MemoryPluginConfig
from ._db.batcher import Batcher
from ._db.database import Database
from ._db.erased_records import note_erased
from ._db.events import Event
from ._db.migrations import Migration
from ._errors import (
    AgentMemoryError,
    ConfigError,
    ErasePending,
    IncompleteErase,
    IncompleteExport,
    InvalidInput,
    LimitExceeded,
    NestedTransaction,
    NewerSchema,
    PluginDisabled,
    PluginFailed,
    PluginNotInstalled,
    StorageError,
    UserErased,
)
from ._factory import ServiceFactory
from ._identity import user_id_of
from ._lazy import lazy_exports
from ._logging import get_logger
from ._memory import AgentMemory, MemoryPluginManager
from ._operations.context import estimate_tokens
from ._operations.doctor import CheckWarning, Finding
from ._operations.erase import ErasedThread
from ._operations.stats import PluginStats
from ._plugins.base import MemoryPlugin, PluginState
from ._search.index import Index
from ._search.text import Text
from ._twins import blocking, offload
from ._version import __version__
from .engine import Transaction
from .hookspecs import hookimpl, hookspec

__all__ = [
    "AgentMemory",
    "AgentMemoryError",
    "Background",
    "Batcher",
    "CheckWarning",
    "ConfigError",
    "Database",
    "ErasePending",
    "ErasedThread",
    "Event",
    "Finding",
    "IncompleteErase",
    "IncompleteExport",
    "Index",
    "InvalidInput",
    "LimitExceeded",
    "MemoryPlugin",
    "MemoryPluginConfig",
    "MemoryPluginManager",
    "Migration",
    "NestedTransaction",
    "NewerSchema",
    "PluginDisabled",
    "PluginFailed",
    "PluginNotInstalled",
    "PluginState",
    "PluginStats",
    "ServiceFactory",
    "StorageError",
    "Text",
    "Transaction",
    "UserErased",
    "__version__",
    "after_fork",
    "blocking",
    "estimate_tokens",
    "get_logger",
    "hookimpl",
    "hookspec",
    "lazy_exports",
    "note_erased",
    "offload",
    "user_id_of",
]
