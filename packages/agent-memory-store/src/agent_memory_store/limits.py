"""How large the store's input may be."""

MAX_VALUE_BYTES = 16 * 2**20
MAX_FILTER_BYTES = 64 * 2**10
MAX_INDEX_FIELDS = 100
MAX_FIELD_LENGTH = 1024
MAX_PICKED_CHARACTERS = 64 * 2**20
"""A value's size times the number of fields picked from it, since each may copy all of it."""

# Together they fit in one entry of a PostgreSQL index.
MAX_KEY_BYTES = 1024
MAX_NAMESPACE_BYTES = 1536
