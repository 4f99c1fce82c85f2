"""What the first release wrote, as `record.py` keeps it in `released/`."""

import json
from contextlib import closing
from pathlib import Path

from tests.support.files import connect

FOLDER = Path(__file__).with_name("released")


def recorded(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def load_database(location):
    """Make an empty database into the one that the release wrote, which `scenario.py` describes."""
    if "://" in location:
        import psycopg

        with psycopg.connect(location) as connection:
            connection.execute((FOLDER / "postgres.sql").read_text(encoding="utf-8"))
    else:
        with closing(connect(location)) as connection:
            connection.executescript((FOLDER / "sqlite.sql").read_text(encoding="utf-8"))
    return location
