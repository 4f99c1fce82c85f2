"""Preferences: what each may be, and the three layers of built-in, operator's and user's own."""

import copy
import re
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, Field

from agent_memory.limits import checked

from .inputs import Count, Json, Label, Labels, Values
from .results import Preferences

_CUSTOM = "custom_settings"
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})((?:-[a-z0-9]{2,8})*)")


def _language(text: str) -> str:
    tag = _LANGUAGE_TAG.fullmatch(text.strip().lower().replace("_", "-"))
    if not tag:
        raise ValueError("it must be a language tag, such as en or zh-CN.")
    cased = {2: str.upper, 4: str.title}
    return "-".join([tag[1], *(cased.get(len(part), str)(part) for part in tag[2].split("-")[1:])])


@cache
def _zones() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def _timezone(text: str) -> str:
    if name := _zones().get(text.strip().lower()):
        return name
    raise ValueError("it must be an IANA time zone, such as Europe/Oslo or Asia/Shanghai.")


KINDS: dict[str, Any] = {
    "language": Annotated[Label, AfterValidator(_language)],
    "timezone": Annotated[Label, AfterValidator(_timezone)],
    "response_style": Label,
    "max_response_length": Annotated[Count, Field(gt=0)],
    "preferred_formats": Labels,
    "notification_settings": Values,
}


def changes(given: Mapping[Any, object]) -> dict[str, Any]:
    """Valid values by name, with `custom_settings` spread out. `None` stands for "unset"."""
    valid = {}
    for key, value in given.items():
        pairs = checked(Values, value, key).items() if key == _CUSTOM else [(key, value)]
        for name, item in pairs:
            checked(Label, name, "name of a preference")
            valid[name] = None if item is None else checked(KINDS.get(name, Json), item, name)
    return valid


def changed(own: Mapping[str, Any], updates: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in {**own, **updates}.items() if value is not None}


def complete(chosen: Mapping[str, Any]) -> Preferences:
    """What was chosen, over the built-in values."""
    values = copy.deepcopy(dict(chosen))  # A caller must not reach the operator's defaults.
    known = {name: values.pop(name) for name in KINDS if name in values}
    return Preferences(**known, custom_settings=values)


def zone(chosen: Mapping[str, Any]) -> ZoneInfo:
    return ZoneInfo(chosen.get("timezone", Preferences.timezone))
