"""Reading and changing a field, in a dict and in an SDK's object alike."""

from collections.abc import Mapping
from typing import Any, cast

from pydantic import BaseModel


def fields_of(item: Any) -> Mapping[str, Any]:
    if isinstance(item, dict):
        return item
    if (extra := getattr(item, "__pydantic_extra__", ...)) is not ...:  # Quicker than isinstance.
        return {**vars(item), **cast(dict[str, Any], extra)} if extra else vars(item)
    if isinstance(item, tuple) and len(item) == 2:
        return {"role": item[0], "content": item[1]}
    return item if isinstance(item, Mapping) else getattr(item, "__dict__", {})


def with_fields(item: Any, **changes: Any) -> Any:
    """A changed copy, of the same kind."""
    if isinstance(item, BaseModel):
        return item.model_copy(update=changes)
    if isinstance(item, tuple):
        return item[0], changes["content"]
    return {**fields_of(item), **changes}
