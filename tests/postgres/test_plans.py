"""A plan that is made for a table with no rows, or few, must still be good when it has many."""

import asyncio
import json
import re

import pytest

from agent_memory_store import user_namespace
from agent_memory_user import UserMemory
from tests.checkpointer.graphs import chat, say
from tests.support import programs, workload

pytestmark = pytest.mark.postgres_only

ROWS = 150
_READS_THE_TEXT = "LOWER(body) LIKE"
"""When a memory with no known source ends, any of the user's turns may be one that states it."""

_PLAN = re.compile(r"plan:\n(\t\{\n.*?\n\t\})\n", re.DOTALL)


class Plans:
    """What the server says of each statement that it runs, through its module `auto_explain`."""

    def __init__(self, server, outsider):
        self._log, self._read = server.folder / "log", 0
        settings = {"log_analyze": "on", "log_timing": "off", "log_format": "json"}
        alter = f"ALTER DATABASE {outsider.info.dbname} SET"
        outsider.execute(f"{alter} session_preload_libraries = auto_explain")
        for name, value in (settings | {"log_min_duration": 0}).items():
            outsider.execute(f"{alter} auto_explain.{name} = '{value}'")

    def forget(self):
        self._read = self._log.stat().st_size

    def wasteful(self, most):
        """The statements since then that read more rows than this only to drop them."""
        with self._log.open("rb") as log:
            log.seek(self._read)
            plans = [json.loads(text) for text in _PLAN.findall(log.read().decode())]
        assert plans
        return {
            f"{plan['Query Text']} by {indexes(plan['Plan'])}"
            for plan in plans
            if dropped(plan["Plan"]) > most and _READS_THE_TEXT not in plan["Query Text"]
        }


def dropped(node):
    own = sum(count for name, count in node.items() if name.startswith("Rows Removed"))
    return own * node["Actual Loops"] + sum(map(dropped, node.get("Plans", ())))


def indexes(node):
    own = [node["Index Name"]] if "Index Name" in node else []
    return own + [name for child in node.get("Plans", ()) for name in indexes(child)]


def everyday_calls(memory, agent, user_id, name):
    user, store, notes = UserMemory(memory, user_id), memory.store, user_namespace(user_id, "notes")
    workload.say(agent, user_id, f"I live in Oslo{name}, and I like tea{name}.")
    user.remember(f"Home is number {name}", key=f"home {name}")
    user.remember(f"Home is now number {name}", key=f"home {name}")
    user.forget(user.remember(f"A passing thought, {name}"))
    user.recall(f"home {name}")
    user.add_turn(f"session {name}", "user", f"Hello {name}")
    user.session_history(f"session {name}")
    user.search_history(f"hello {name}")
    store.put(notes, name, {"text": f"note {name}"}, ttl=60)
    store.get(notes, name)
    store.search(notes, query=f"note {name}", limit=2)
    store.search(notes, limit=2)
    store.delete(notes, name)

    async def together():
        keys = [f"{name} {n}" for n in range(3)]
        await asyncio.gather(*(store.aput(notes, key, {"text": key}) for key in keys))
        await asyncio.gather(*(store.aget(notes, key) for key in keys))

    asyncio.run(together())


def grow(memory, user_id):
    """Many rows of one user in every table."""
    user, notes = UserMemory(memory, user_id), user_namespace(user_id, "notes")
    for n in range(ROWS):
        user.remember(f"Fact number {n}", key=f"key {n}" if n % 2 else None)
        user.add_turn(f"old {n % 30}", "user", f"Said {n}")
        memory.store.put(notes, f"old {n}", {"text": f"old {n}"})
    say(chat(memory.checkpointer), workload.config(user_id), *map(str, range(ROWS // 3)))


def crowd(memory, outsider):
    """So many users, nearly all with one row, that no table doubles when another user grows."""
    UserMemory(memory, "one").remember("One fact", key="fact")
    UserMemory(memory, "one").add_turn("one", "user", "One turn")
    memory.store.put(user_namespace("one"), "one", {"text": "One item"})
    # A table takes those of these columns that it has.
    own = ", ".join(
        f"'{name}', md5(n || '{name}')"
        for name in ("user_id", "id", "digest", "session_id", "namespace", "key", "scope")
    )
    tables = "user_memories user_turns user_sessions long_term_memory search_documents"
    for table in tables.split():
        outsider.execute(
            f"INSERT INTO {table} SELECT copy.* FROM {table} original, generate_series(1, 2000) n,"
            f" jsonb_populate_record(original, jsonb_build_object({own})) copy"
        )
    for n in range(5):
        UserMemory(memory, "one").remember(f"Fact {n}")
    outsider.execute("VACUUM ANALYZE")


STATISTICS = ["none", "of empty tables", "of small users", "of a crowd"]


@pytest.mark.parametrize("statistics", STATISTICS)
def test_no_everyday_statement_reads_all_of_a_users_rows(
    open_memory, db_url, postgres_server, outsider, statistics
):
    plans = Plans(postgres_server, outsider)
    memory = open_memory(f"{db_url}?pool_size=1")
    agent = workload.busy_agent(memory)
    if statistics == "of empty tables":
        outsider.execute("VACUUM ANALYZE")
    if statistics == "of a crowd":
        crowd(memory, outsider)
    for n in range(8):  # After so many uses, the server keeps a statement's plan.
        everyday_calls(memory, agent, f"user {n}", f"n{n}")
        if statistics == "of small users" and n == 2:
            outsider.execute("VACUUM ANALYZE")
    grow(memory, "ann")
    everyday_calls(memory, agent, "ann", "first")
    plans.forget()
    everyday_calls(memory, agent, "ann", "second")
    wasteful = plans.wasteful(ROWS / 3)
    assert not wasteful, "\n".join(wasteful)


@pytest.mark.parametrize("statistics", STATISTICS)
def test_an_import_does_not_read_its_earlier_memories_for_each(
    open_memory, outsider, tmp_path, statistics
):
    source, count = open_memory(tmp_path / "source.db"), 1000
    for n in range(count):
        UserMemory(source, "ann").remember(f"Fact {n}", key=f"key {n}" if n % 3 else None)
    memory = open_memory()
    if statistics == "of small users":
        for n in range(20):
            UserMemory(memory, f"user {n}").remember("One fact")
    if statistics == "of a crowd":
        crowd(memory, outsider)
    elif statistics != "none":
        outsider.execute("VACUUM ANALYZE")
    memory.import_user(source.export_user("ann"))
    memory.close()
    # A session reports its counts as it ends.
    ours = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name"
    programs.wait_until(lambda: not outsider.execute(f"{ours} = 'agent-memory'").fetchall())
    total = "SELECT SUM(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables"
    assert count < outsider.execute(total).fetchone()[0] < 100 * count
