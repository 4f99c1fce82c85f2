"""The parts of the suite that nox runs again, on another Python or another engine."""


def _files(**names):
    return [f"tests/{folder}/test_{name}.py" for folder in names for name in names[folder].split()]


SMOKE = _files(
    checkpointer="conformance langgraph_private",
    core="commands database file_faults hooks restore tools twins words",
    http="router",
    inspector="screens",
    integration="cooperation",
    mcp="tools",
    store="items node_cache",
    user="memories middleware",
)
"""What leans on Python itself: threads, forks, `sqlite3`, annotations, frames, Unicode."""

POSTGRES = [
    "tests/postgres",
    *_files(
        checkpointer="conformance equivalence erase_thread holds owners retention shared_calls"
        " inspection two_runs user_data",
        compat="data terms",
        core="batches database erasing_threads erasure search search_packs sweeping users",
        inspector="problems screens",
        integration="contracts erasure",
        store="equivalence filters find items retention search users",
        user="branches conversations correcting inspection isolation learning_queue memories"
        " retention scopes tool_calls requests_grow prepare",
    ),
]
"""What rests on SQL, isolation and locks."""

ENCRYPTED = _files(
    checkpointer="conformance erase_thread",
    core="database erasure file_faults file_lifetime restore",
    integration="contracts erasure",
    store="items",
    user="memories middleware",
)
"""What rests on the driver and on the file's bytes, and each plugin's main work."""
