"""SQLite's own check of a file, less its false alarms."""

import functools
import itertools
import sqlite3

from ..engine import Transaction
from ..sql import quoted

_NULL = "NULL value in "


def damage(tx: Transaction | sqlite3.Connection, most: int = 1) -> list[str]:
    """What is wrong with the file, if anything.

    SQLite 3.40, which Debian 12 has, sees NULLs in a sound WITHOUT ROWID table whose key is not
    its first columns in order. So such a finding is checked, and must not use up SQLite's limit.
    """

    @functools.cache
    def is_true(finding: str) -> bool:
        if not finding.startswith(_NULL):
            return finding != "ok"
        table, _, column = map(quoted, finding.removeprefix(_NULL).rpartition("."))
        # `IS NULL` would be answered from the schema.
        nulls = f"SELECT 1 FROM {table} NOT INDEXED WHERE typeof({column}) = 'null' LIMIT 1"
        return bool(tx.execute(nulls).fetchall())

    findings = (finding for (finding,) in tx.execute(f"PRAGMA integrity_check({2**31 - 1})"))
    return list(itertools.islice(filter(is_true, findings), most))
