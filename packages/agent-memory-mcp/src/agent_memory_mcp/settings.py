"""The section `mcp` of the settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field


def _names(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _host(name: str) -> str:
    if not re.fullmatch(r"[\w.-]+|\[[0-9a-fA-F:]+\]", name):
        raise ValueError("give a name such as memory.example.com, with no scheme, port or path")
    return name.strip("[]").lower()


class McpSettings(BaseModel):
    allowed_hosts: Annotated[
        list[Annotated[str, AfterValidator(_host)]], BeforeValidator(_names)
    ] = Field(
        default_factory=list,
        description="The names, beside localhost, under which /mcp is reached. Unset, any name.",
        examples=[["memory.example.com"]],
    )
