"""What search has added to the core's tables."""

PACKS = """CREATE TABLE search_packs (
    index_name TEXT NOT NULL,
    scope TEXT NOT NULL,
    first_version INTEGER NOT NULL,
    last_version INTEGER NOT NULL,
    size INTEGER NOT NULL,
    data BLOB NOT NULL,
    PRIMARY KEY (index_name, scope, first_version)
)"""
