"""Bearer keys for the HTTP API, in the table `user_api_keys`."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .. import clock
from .._db import api_keys
from .._errors import InvalidInput
from .._memory import AgentMemory
from .._twins import blocking
from ..engine import Transaction
from ..limits import checked_id

PREFIX = "amk_"
"""Lets people and secret scanners recognise a key."""

_COLUMNS = "id, user_id, is_admin, created_at"


@dataclass(frozen=True)
class ApiKey:
    """What is known of a key. The key itself is stored nowhere."""

    id: str
    """Names the key in lists and when it is revoked. It is no secret, and opens nothing."""
    user_id: str
    admin: bool
    created_at: datetime
    sign_outs: int = 0
    """How often `sign_out` was called. A session that began at a lower count has ended."""


class ApiKeys:
    """The keys of one database. Each method has an async version with an `a` in front."""

    def __init__(self, memory: AgentMemory) -> None:
        self._db = memory.db

    async def acreate(self, user_id: str | int, *, admin: bool = False) -> str:
        """A new key, which cannot be shown again. An admin's key reaches every user's data."""
        if not isinstance(admin, bool):
            raise InvalidInput("admin must be True or False.")
        user, key = checked_id(user_id), PREFIX + secrets.token_hex(32)
        row = (_digest(key), secrets.token_hex(8), user, int(admin), clock.now_micros())
        sql = f"INSERT INTO user_api_keys (digest, {_COLUMNS}) VALUES (?, ?, ?, ?, ?)"
        await self._db.awrite(lambda tx: tx.execute(sql, row).rowcount, user)
        return key

    async def averify(self, key: str) -> ApiKey | None:
        """Whose key this is, or `None` if it is unknown or revoked."""
        return next(iter(await self._select("WHERE digest = ?", _digest(key))), None)

    async def aissued(self, user_id: str | int | None = None) -> list[ApiKey]:
        """The keys that work, oldest first: everyone's, or one user's."""
        if user_id is None:
            return await self._select("")
        return await self._select("WHERE user_id = ?", checked_id(user_id))

    async def arevoke(self, key_or_id: str) -> bool:
        """Stop a key from working, in every process at once. False if there is no such key."""
        named = checked_id(key_or_id, "The key or its id")

        def revoke(tx: Transaction) -> bool:
            sql = "SELECT digest FROM user_api_keys WHERE id = ? OR digest = ?"
            digests = [digest for (digest,) in tx.execute(sql, (named, _digest(named)))]
            api_keys.revoke(tx, digests)
            return bool(digests)

        return await self._db.awrite(revoke)

    async def asign_out(self, key_id: str) -> None:
        """End the sessions that were begun with a key, in every process. The key still works."""
        named = checked_id(key_id, "The key's id")
        sql = "UPDATE user_api_keys SET sign_outs = sign_outs + 1 WHERE id = ?"
        await self._db.awrite(lambda tx: tx.execute(sql, (named,)).rowcount)

    create = blocking(acreate)
    verify = blocking(averify)
    issued = blocking(aissued)
    revoke = blocking(arevoke)
    sign_out = blocking(asign_out)

    async def _select(self, where: str, *params: Any) -> list[ApiKey]:
        sql = f"SELECT {_COLUMNS}, sign_outs FROM user_api_keys {where} ORDER BY created_at, id"
        rows = await self._db.aread(lambda tx: tx.execute(sql, params).fetchall())
        return [
            ApiKey(id_, user, bool(admin), clock.moment(at), sign_outs)
            for id_, user, admin, at, sign_outs in rows
        ]


def _digest(key: str) -> bytes:
    # 256 random bits cannot be guessed from their hash, so a salt or a slow hash adds nothing.
    return hashlib.sha256(key.encode(errors="replace")).digest()
