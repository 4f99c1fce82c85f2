"""Every error of the core. Each message names the cause and what to do next."""


class AgentMemoryError(Exception):
    """The base of every error that the core and its plugins raise."""


class ConfigError(AgentMemoryError):
    """A setting is unknown or invalid."""


class InvalidInput(AgentMemoryError, ValueError):
    """An argument or an imported record is not acceptable. Nothing was written."""


class LimitExceeded(InvalidInput):
    """Input is larger or deeper than a stated limit. Nothing was written."""


class PluginNotInstalled(AgentMemoryError, AttributeError):
    """No plugin has that name. Also an `AttributeError`, so `hasattr(memory, name)` works."""


class PluginDisabled(AgentMemoryError):
    """The plugin is installed, but not enabled."""


class PluginFailed(AgentMemoryError):
    """The plugin could not be loaded, migrated or set up."""


class NestedTransaction(AgentMemoryError):
    """A function that runs inside a transaction called the database itself."""


class StorageError(AgentMemoryError):
    """The database is full, damaged, read-only, locked, closed or out of reach."""


class NewerSchema(AgentMemoryError):
    """A newer release wrote the database."""


class UserErased(AgentMemoryError):
    """A write was refused because its user has been erased."""


class IncompleteErase(AgentMemoryError):
    """The database holds tables that no installed plugin can erase. Nothing was changed."""


class IncompleteExport(AgentMemoryError):
    """The database holds tables that no installed plugin can export."""


class ErasePending(AgentMemoryError):
    """The rows are gone, but their bytes stay in the file until the next sweep."""

    def __init__(self, message: str, counts: dict[str, int] | None = None) -> None:
        super().__init__(message)
        self.counts = counts or {}
        """What the erasure would have returned."""


def reason(error: BaseException) -> str:
    """An error as one sentence, with its type unless it is one of ours."""
    text = str(error) if isinstance(error, AgentMemoryError) else f"{type(error).__name__}: {error}"
    return " ".join(text.split()).rstrip(".") + "."
