"""Errors as pages that say what to do."""

from dataclasses import dataclass, replace

from agent_memory import (
    AgentMemoryError,
    IncompleteErase,
    InvalidInput,
    StorageError,
    UserErased,
    get_logger,
)

from .language import N_

log = get_logger("agent_memory.inspector")


@dataclass
class Problem(Exception):
    """Why a page cannot be shown. `detail` may name files and servers, so it is for admins."""

    status: int
    title: str
    advice: str
    detail: str = ""


def no_such_page() -> Problem:
    return Problem(404, N_("There is no such page"), N_("Choose a screen from the menu."))


_KNOWN: dict[type[Exception], Problem] = {
    InvalidInput: Problem(
        422, N_("That cannot be used"), N_("Nothing was changed. Go back, and correct it.")
    ),
    UserErased: Problem(
        410,
        N_("This user was erased"),
        N_("If they have come back, run `agent-memory readmit-user ID`."),
    ),
    IncompleteErase: Problem(
        409,
        N_("Nothing was erased"),
        N_("Some data is out of reach. Install or mend the plugin that is named below."),
    ),
    StorageError: Problem(
        503,
        N_("The database is unavailable"),
        N_(
            "Check that its server is running, or that its file is in place and the disk has room. "
            "Then reload this page. `agent-memory doctor` can tell you more."
        ),
    ),
    AgentMemoryError: Problem(
        503, N_("A plugin is unavailable"), N_("Run `agent-memory doctor` to see what is wrong.")
    ),
}


def problem_of(error: Exception) -> Problem:
    if isinstance(error, Problem):
        return error
    for kind, problem in _KNOWN.items():
        if isinstance(error, kind):
            if problem.status >= 500:
                log.error("page_failed", kind=type(error).__name__, error=str(error))
            return replace(problem, detail=str(error))
    log.error("page_failed", kind=type(error).__name__)  # Its message may quote a user's text.
    return Problem(
        500,
        N_("This page failed"),
        N_("Run `agent-memory doctor` to see what is wrong."),
        f"{type(error).__name__}: {error}",
    )
