"""How large each kind of input may be. Lengths are in characters."""

from agent_memory.limits import MAX_QUERY_LENGTH

MAX_CONTENT = 100_000
"""A memory or a summary."""

MAX_TURN = 100_000
MAX_QUERY = MAX_QUERY_LENGTH

MAX_LABEL = 200
"""A category, tag, key, speaker, name or the name of a preference."""

MAX_TAGS = 100

MAX_JSON_BYTES = 64 * 1024
"""A memory's metadata, a profile's context, or all of one user's preferences."""
