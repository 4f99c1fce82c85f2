"""What a file is, and what to say when it cannot be imported."""

import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from zipfile import BadZipFile

from agent_memory import InvalidInput, LimitExceeded


class Kind(Enum):
    """Its name for people, and the command that reads it."""

    CHATGPT = "an export of ChatGPT", "sessions import"
    CLAUDE = "an export of Claude", "sessions import"
    OPEN_WEBUI = "an export of Open WebUI", "sessions import"
    ZIP = "a zip file, as the exports of ChatGPT and Claude are", "sessions import"
    MESSAGES = "the messages of one conversation", "sessions add"
    OURS = "the output of export-user", "import-user"
    MEM0 = "a list of mem0's memories", "memories import"
    DATA_AGENT = "a DataAgent agent.json", "memories import"
    GRAPH = "the graph of an MCP memory server", "memories import"
    TABLE = "a CSV file", "memories import"
    WORKBOOK = "a workbook, which must first be saved as CSV", "memories import"
    DATABASE = "a SQLite database, such as that of LangGraph's saver", "threads import"

    def refusal(self) -> InvalidInput:
        name, command = self.value
        return InvalidInput(f"It is {name}. `agent-memory {command}` reads that.")


def of_file(file: Path) -> Kind | None:
    """`None` for JSON, whose first record tells its kind."""
    if file.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        return Kind.WORKBOOK
    if file.is_file():  # A pipe can be read only once.
        with file.open("rb") as stream:
            start = stream.read(16)
        if start.startswith(b"PK\x03\x04"):
            return Kind.ZIP
        if start == b"SQLite format 3\0":
            return Kind.DATABASE
    return Kind.TABLE if file.suffix.lower() in (".csv", ".tsv") else None


def of_record(record: object) -> Kind | None:
    match record:
        case {"mapping": dict()}:
            return Kind.CHATGPT
        case {"chat_messages": list()}:
            return Kind.CLAUDE
        case {"chat": dict()} | {"history": {"messages": _}}:
            return Kind.OPEN_WEBUI
        case {"plugins": dict()}:
            return Kind.OURS
        case {"memory": _} | {"results": list()}:
            return Kind.MEM0
        case {"entries": list()}:
            return Kind.DATA_AGENT
        case {"type": "entity" | "relation" | "_aim"} | {"entities": list(), "relations": list()}:
            return Kind.GRAPH
        case {"role": _} | {"messages": list()}:
            return Kind.MESSAGES
    return None


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Whatever is wrong with the file becomes one error that names it."""
    failed = f"Nothing was imported from {file}."
    try:
        yield
    except InvalidInput as error:
        raise type(error)(f"{failed} {error}") from None
    except UnicodeError:
        raise InvalidInput(f"{failed} It is not UTF-8. Save it as UTF-8.") from None
    except MemoryError:
        raise LimitExceeded(f"{failed} It does not fit in memory. Split it up.") from None
    # RuntimeError is how zipfile reports a password, or a compression that it does not know.
    except (BadZipFile, EOFError, OSError, RuntimeError, lzma.LZMAError, zlib.error) as error:
        raise InvalidInput(f"{failed} It cannot be read: {error}") from None
