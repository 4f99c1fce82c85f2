"""The contract that every plugin keeps, as tests for its author to inherit. This needs pytest."""

import pytest

pytest.register_assert_rewrite(
    *(f"{__name__}.{module}" for module in ("_contract", "_cooperation", "_harness"))
)

from ._contract import PluginContract  # noqa: E402

__all__ = ["PluginContract"]
