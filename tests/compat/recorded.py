"""What the releases wrote, as `record.py` keeps it in `format1/` and `format2/`."""

import json
from contextlib import closing
from pathlib import Path

from tests.support.files import connect

COMMITS = {1: "7fe5111", 2: "bd24c96"}
"""The release that wrote each format."""


def folder(version):
    return Path(__file__).with_name(f"format{version}")


def recorded(name, version=1):
    return json.loads((folder(version) / f"{name}.json").read_text(encoding="utf-8"))


def load_database(location, version=1):
    """Make an empty database into the one that a release wrote, which `scenario.py` describes."""
    if "://" in location:
        import psycopg

        with psycopg.connect(location) as connection:
            connection.execute((folder(version) / "postgres.sql").read_text(encoding="utf-8"))
    else:
        with closing(connect(location)) as connection:
            connection.executescript((folder(version) / "sqlite.sql").read_text(encoding="utf-8"))
    return location
