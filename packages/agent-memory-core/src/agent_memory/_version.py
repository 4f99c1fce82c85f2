"""The version of every package. Each `pyproject.toml` reads it from here."""

VERSION = "0.1.0+src"
"""No index can serve a version with a `+`, so pip cannot take a stranger's package for ours."""

__version__ = VERSION.partition("+")[0]
