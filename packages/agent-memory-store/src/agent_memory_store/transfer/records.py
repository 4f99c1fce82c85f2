"""Items and cached results as JSON records, for exports and imports."""

import base64
import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, Field

from agent_memory import InvalidInput, clock
from agent_memory.limits import parsed

from .. import inputs
from ..batch.plan import Planner
from ..cache import table as cache
from ..items.table import Put, Row
from ..limits import MAX_VALUE_BYTES, MINUTE, lifetime
from ..namespaces import namespace_of

M = TypeVar("M", bound=BaseModel)
N = TypeVar("N", int, int | None)


def _labels(namespace: object) -> object:
    return namespace.split(".") if isinstance(namespace, str) else namespace


_Moment = Annotated[
    datetime, Field(gt=datetime(1000, 1, 1, tzinfo=UTC), lt=datetime(9000, 1, 1, tzinfo=UTC))
]


class _Item(BaseModel, coerce_numbers_to_str=True, extra="forbid"):
    namespace: Annotated[list[str], BeforeValidator(_labels)]
    key: str
    value: Any
    index: Literal[False] | list[str] | None = None
    ttl: float | None = None
    created_at: _Moment | None = None
    updated_at: _Moment | None = None
    expires_at: _Moment | None = None
    score: Any = None  # What `search` adds to an item.


class _Entry(BaseModel, val_json_bytes="base64"):
    kind: Literal["node", "tool"]
    namespace: list[str]
    key: str
    expires_at: _Moment | None
    encoding: str
    data: bytes = Field(max_length=MAX_VALUE_BYTES)


def item_record(row: Row) -> dict[str, Any]:
    return {
        "namespace": list(namespace_of(row.path)),
        "key": row.key,
        "value": json.loads(row.value),
        "index": ["$"] if row.index_fields is None else json.loads(row.index_fields) or False,
        "ttl": row.ttl and row.ttl / MINUTE,
        "created_at": _spelled(row.created_at),
        "updated_at": _spelled(row.updated_at),
        "expires_at": _spelled(row.expires_at),
    }


def read_item(planner: Planner, record: object, now: int) -> tuple[Row, Put]:
    """The row that a record describes. With no `ttl` or `index`, it gets those of a new item."""
    item = _validated(_Item, record)
    fields = planner.default_fields if item.index is None else inputs.checked_fields(item.index)
    ttl = lifetime(item.ttl) if "ttl" in item.model_fields_set else planner.default_ttl
    put = planner.put(item.namespace, item.key, item.value, fields, ttl)
    row = put.row(now)
    updated_at = _micros(item.updated_at or item.created_at, now)
    return row._replace(
        created_at=_micros(item.created_at, updated_at),
        updated_at=updated_at,
        used_at=min(updated_at, now),
        expires_at=_micros(item.expires_at, row.expires_at),
    ), put


def entry_record(entry: cache.Entry) -> dict[str, Any]:
    return {
        "kind": entry.kind,
        "namespace": json.loads(entry.namespace),
        "key": entry.key,
        "expires_at": _spelled(entry.expires_at),
        "encoding": entry.encoding.removeprefix(cache.IMPORTED),
        "data": base64.b64encode(entry.data).decode(),
    }


def read_entry(user_id: str, record: object) -> cache.Entry:
    entry = _validated(_Entry, record)
    namespace = json.dumps(entry.namespace, ensure_ascii=False)
    expires_at = _micros(entry.expires_at, None)
    encoding = cache.IMPORTED + entry.encoding
    return cache.Entry(user_id, entry.kind, namespace, entry.key, expires_at, encoding, entry.data)


def _validated(model: type[M], record: object) -> M:
    if not isinstance(record, dict):
        raise InvalidInput(f"A record must be an object, not {type(record).__name__}.")
    return parsed(model, record)


def _spelled(micros: int | None) -> str | None:
    return None if micros is None else clock.moment(micros).isoformat()


def _micros(moment: datetime | None, otherwise: N) -> N:
    return otherwise if moment is None else clock.micros(moment)
