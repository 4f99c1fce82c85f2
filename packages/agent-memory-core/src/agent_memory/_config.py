"""Settings: from arguments, then `AGENT_MEMORY_*` variables, then `agent-memory.toml`."""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
)

from ._errors import ConfigError
from ._twins import off_loop

CONFIG_FILE = Path("agent-memory.toml")
DEFAULT_DB_PATH = "data/agent_memory.db"
_PREFIX = "AGENT_MEMORY_"
_KUBERNETES = re.compile(r"(?!.*__).*_(SERVICE_HOST|PORT)(_|$)")
"""What Kubernetes sets for a service whose name begins with agent-memory."""
_KEY = re.compile(r"[0-9A-Fa-f]{64}")
_ALMOST_A_URL = re.compile(r"^\s*postgres\w*([:+]|//)|\b(password|dbname)=", re.IGNORECASE)


def _location(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if value == ":memory:":
        raise ValueError("connections cannot share ':memory:'; give a path in a temporary folder")
    if isinstance(value, str) and "://" not in value and _ALMOST_A_URL.search(value):
        # Taken for a path, it would become a folder named after the password.
        raise ValueError("a server's address is a URL, as in postgresql://USER:PASSWORD@HOST/NAME")
    return value


def _key(value: object) -> object:
    text = value.get_secret_value() if isinstance(value, SecretStr) else value
    if text is None:
        return None
    if not (isinstance(text, str) and _KEY.fullmatch(text.strip())):
        raise ValueError("a key is 64 hex digits, as text. Make one with: openssl rand -hex 32")
    return text.strip().lower()


def _names(value: object) -> object:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",") if name.strip()]
    return value


class MemoryPluginConfig(BaseSettings):
    """All settings. Any other keyword is a plugin's section, as in `store={"ttl_days": 7}`."""

    model_config = SettingsConfigDict(extra="allow", hide_input_in_errors=True)

    db_path: Annotated[str, BeforeValidator(_location)] = Field(
        DEFAULT_DB_PATH,
        min_length=1,
        repr=False,  # A URL may hold a password.
        description="The SQLite file, or a postgresql:// URL once that plugin is installed.",
    )
    enabled_plugins: Annotated[list[str] | None, BeforeValidator(_names)] = Field(
        None,
        description="The plugins to enable. Unset, all that are installed.",
        examples=[["checkpointer", "store", "user_memory"]],
    )
    embed: Any = Field(
        None,
        description='Search by meaning too: "local", "local:NAME_OR_FOLDER", "provider:model" or '
        '"module:attr".',
        examples=["local"],
    )
    embed_batch_size: int = Field(
        128, gt=0, description="The most texts that the embedder gets in one call."
    )
    embed_timeout: float = Field(
        10,
        gt=0,
        allow_inf_nan=False,
        description="The seconds to wait for the embedder, before going on with words alone.",
    )
    search_cache_mb: float = Field(
        512,
        gt=0,
        allow_inf_nan=False,
        description="The megabytes that a process may use to keep searched documents in memory.",
    )
    encryption_key: Annotated[SecretStr | None, BeforeValidator(_key)] = Field(
        None, description="64 hex digits that encrypt the file, its WAL and its backups."
    )

    def __init__(self, **values: Any) -> None:
        core = type(self).model_fields
        given = {name: v for name, v in values.items() if v is not None or name not in core}
        try:
            off_loop(lambda: BaseSettings.__init__(self, **given))
        except ValidationError as error:
            raise _invalid(error) from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        # The library's own source reads only declared fields, and plugins are found later.
        return (
            init_settings,
            InitSettingsSource(settings_cls, _from_variables()),
            InitSettingsSource(settings_cls, _from_file()),
        )

    def key(self) -> str | None:
        """The `encryption_key` itself, for the code that opens the file."""
        return self.encryption_key.get_secret_value() if self.encryption_key else None

    def sections(self) -> dict[str, Any]:
        """What was set beside the core's own settings."""
        return {name: value for name, value in (self.model_extra or {}).items() if value != {}}


def _from_variables() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for variable, text in sorted(os.environ.items()):
        if not variable.upper().startswith(_PREFIX) or not text or _KUBERNETES.match(variable):
            continue
        *sections, name = variable[len(_PREFIX) :].lower().split("__")
        target = found
        for section in sections:
            target = target.setdefault(section, {})
            if not isinstance(target, dict):
                raise ConfigError(f"{variable} sets a part of {section}, which has no parts.")
        try:
            target[name] = json.loads(text) if text[0] in "[{" else text
        except (ValueError, RecursionError) as error:
            raise ConfigError(f"{variable} is not valid JSON: {error}.") from None
    return found


def _from_file() -> dict[str, Any]:
    if not CONFIG_FILE.exists():
        return {}
    try:
        return tomllib.loads(CONFIG_FILE.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ConfigError(
            f"Cannot read {CONFIG_FILE.resolve()}: {error}. It must be TOML, saved as UTF-8."
        ) from None


def plugin_settings(plugin: str, model: type[BaseModel] | None, given: object) -> Any:
    """A plugin's section as its own model."""
    if model is not None and isinstance(given, model):
        return given
    if not isinstance(given, Mapping):
        raise ConfigError(f"The setting {plugin} must be a table of names and values.")
    known = model.model_fields if model else {}
    for name in given:
        if name not in known:
            raise unknown_setting(f"{plugin}.{name}", [f"{plugin}.{field}" for field in known])
    try:
        return model(**given) if model else None
    except ValidationError as error:
        raise _invalid(error, plugin) from None


def unknown_setting(name: str, known: Iterable[str]) -> ConfigError:
    known = sorted(known)
    if owners := [each.partition(".")[0] for each in known if each.endswith(f".{name}")]:
        advice = f"Put it under {' or '.join(owners)}, as in {owners[0]}={{{name!r}: ...}}."
    elif close := difflib.get_close_matches(name.lower(), known, n=1, cutoff=0.75):
        advice = f"Did you mean {close[0]}?"
    else:
        advice = f"Known: {', '.join(known) or 'none'}."
    return ConfigError(
        f"Unknown setting {name!r}, in the arguments, {_PREFIX}* or {CONFIG_FILE}. {advice}"
    )


def _invalid(error: ValidationError, *section: str) -> ConfigError:
    """Names the settings but not their values, which may be secret."""
    return ConfigError(
        " ".join(
            f"Invalid setting {'.'.join(map(str, (*section, *problem['loc'])))}: {problem['msg']}."
            for problem in error.errors()
        )
    )
