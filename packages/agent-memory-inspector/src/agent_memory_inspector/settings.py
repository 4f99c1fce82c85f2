"""The section `inspector` of the settings."""

from pydantic import BaseModel, ConfigDict, Field, SecretStr


class InspectorSettings(BaseModel):
    """Where the pages are served, and to whom."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    mount: bool = Field(
        True, description="Serve the pages at /inspector beside the HTTP API, to admins."
    )
    allowed_hosts: list[str] = Field(
        [],
        description="The host names to answer to, besides localhost and IP addresses.",
        examples=[["memory.example.com"]],
    )
    secret_key: SecretStr | None = Field(
        None,
        min_length=32,
        description="Signs the sign-in cookie. Set it where several processes serve the pages.",
    )
