"""One plugin that keeps the contract, and many that each break it in one way."""

import itertools
import time
import uuid
import zlib
from pathlib import Path

import click

from agent_memory import MemoryPlugin, Migration, hookimpl, hookspec
from agent_memory.tools import Hints

SCHEMA = "CREATE TABLE jottings (id TEXT PRIMARY KEY, user_id TEXT, body TEXT)"


def rows(tx, user_id, where="user_id = ?"):
    return dict(tx.execute(f"SELECT id, body FROM jottings WHERE {where}", (user_id,)).fetchall())


class Sound(MemoryPlugin):
    """It is its own service, so that each fault below is one small override."""

    name, description, tables = "jottings", "Jottings of each user", ("jottings",)

    def add(self, user_id, body):
        row = uuid.uuid4().hex, user_id, body
        self.db.write(lambda tx: self.insert(tx, *row), user_id=user_id)

    def insert(self, tx, *row):
        tx.execute("INSERT INTO jottings VALUES (?, ?, ?) ON CONFLICT (id) DO NOTHING", row)

    def all(self, user_id):
        return sorted(self.db.read(lambda tx: rows(tx, user_id)).values())

    @hookimpl
    def memory_migrations(self):
        return [Migration("create", SCHEMA)]

    @hookimpl
    def memory_setup(self, db):
        self.db = db
        return self

    @hookimpl
    def memory_health(self, tx):
        return {"jottings_count": tx.execute("SELECT COUNT(*) FROM jottings").fetchone()[0]}

    @hookimpl
    def memory_export(self, tx, user_id):
        return rows(tx, user_id)

    @hookimpl
    def memory_import(self, tx, user_id, data):
        for id_, body in data.items():
            self.insert(tx, id_, user_id, body)

    @hookimpl
    def memory_erase(self, tx, user_id):
        return tx.execute("DELETE FROM jottings WHERE user_id = ?", (user_id,)).rowcount


class Specs:
    @hookspec
    def jottings_added(self, user_id): ...


class Sociable(Sound):
    """Sound too, with every hook by which plugins cooperate. A row's id begins with its thread."""

    def add(self, user_id, body, thread_id=""):
        row = f"{thread_id} {uuid.uuid4().hex}", user_id, body
        self.db.write(lambda tx: self.insert(tx, *row), user_id=user_id)

    def drop(self, tx, where, *values):
        return tx.execute(f"DELETE FROM jottings WHERE {where}", values).rowcount

    @hookimpl
    def memory_erase_thread(self, tx, thread_id, user_id):
        where = "id > ? AND id < ? AND user_id = COALESCE(?, user_id)"
        return self.drop(tx, where, f"{thread_id} ", f"{thread_id}!", user_id)

    @hookimpl
    def memory_thread_deleted(self, tx, thread_id):
        Sociable.memory_erase_thread(self, tx, thread_id, None)

    @Hints(read_only=True)
    def find_jottings(self, caller, query: str):
        """Find the user's jottings."""
        return self.shown(caller.user_id)

    def shown(self, user_id):
        return self.all(user_id)

    @hookimpl
    def memory_tools(self):
        return [self.find_jottings]

    @hookimpl
    def memory_routes(self, routes):
        @routes.user.get("/jottings")
        def jottings(user_id: str, query: str):
            return self.shown(user_id)

    memory_hookspecs = hookimpl(lambda self: Specs)
    memory_event = hookimpl(lambda self, event: None)
    memory_embedder = hookimpl(lambda self, name: len if name == "jottings:length" else None)


FAULTS = []


def breaks(rule, says=None):
    """Notes that the test `rule` must fail for this class, with `says` in its message."""

    def note(plugin):
        FAULTS.append((plugin, f"test_{rule}", says))
        return plugin

    return note


def with_extra_table(definition):
    return hookimpl(lambda self: [Migration("create", [SCHEMA, f"CREATE TABLE {definition}"])])


@breaks("an_entry_point_names_the_plugin", "install the package again")
class NoEntryPoint(Sound):
    entry_point = "misnamed"


@breaks("discovery_imports_no_heavy_library", "numpy")
class Heavy(Sound):
    __module__ = "agent_memory.search"
    target = f"{__name__}:Heavy"


@breaks("its_commands_replace_no_others", "command of that name")
class ShadowsDoctor(Sound):
    @hookimpl
    def memory_commands(self, cli):
        cli.add_command(click.Command("doctor"))


@breaks("it_declares_exactly_the_tables_it_creates", "extra")
class UndeclaredTable(Sound):
    memory_migrations = with_extra_table("extra (body TEXT)")


@breaks("opening_again_migrates_nothing_and_keeps_the_data", "does not know the migration")
class RenamesItsMigration(Sound):
    @hookimpl
    def memory_migrations(self):
        return [Migration(uuid.uuid4().hex, SCHEMA)]


@breaks("opening_again_migrates_nothing_and_keeps_the_data")
class WipesAtSetup(Sound):
    @hookimpl
    def memory_setup(self, db):
        db.write(lambda tx: tx.execute("DELETE FROM jottings").rowcount)
        return super().memory_setup(db)


@breaks("a_disabled_plugin_refuses_work_and_comes_back_whole", "DID NOT RAISE")
@breaks("erasure_leaves_no_row_and_no_byte", "A cache outlived")
class AnswersFromACache(Sound):
    def __init__(self):
        self.cache = {}

    def add(self, user_id, body):
        super().add(user_id, body)
        self.cache.setdefault(user_id, []).append(body)

    def all(self, user_id):
        return list(self.cache.get(user_id, []))


@breaks("health_counts_the_data_and_shows_none", "unhealthy")
class HealthFails(Sound):
    memory_health = hookimpl(lambda self, tx: tx.execute("SELECT 1 FROM missing"))


@breaks("health_counts_the_data_and_shows_none", "must return counts")
class HealthCountsNothing(Sound):
    memory_health = hookimpl(lambda self: {"jottings_count": 0})


@breaks("health_counts_the_data_and_shows_none", "alice")
class HealthShowsText(Sound):
    memory_health = hookimpl(lambda self, tx: rows(tx, "", "user_id > ?"))


@breaks("health_counts_the_data_and_shows_none", "doctor")
class FalseAlarm(Sound):
    memory_check = hookimpl(lambda self: ["Something is amiss."])


@breaks("a_write_that_is_run_again_counts_once", "must show what write")
class UsesUpAnIterator(Sound):
    def add(self, user_id, body):
        once = iter([(uuid.uuid4().hex, user_id, body)])
        self.db.write(lambda tx: [self.insert(tx, *row) for row in once], user_id=user_id)


@breaks("writes_from_many_threads_are_all_kept")
class NumbersOutsideTheWrite(Sound):
    def add(self, user_id, body):
        row = f"{user_id} {len(self.all(user_id))}", user_id, body
        time.sleep(0.05)
        self.db.write(lambda tx: self.insert(tx, *row), user_id=user_id)


@breaks("a_sweep_keeps_fresh_data")
class SweepsEverything(Sound):
    memory_sweep = hookimpl(lambda self, tx: tx.execute("DELETE FROM jottings").rowcount)


@breaks("a_copy_of_the_database_holds_everything")
class CopyMissesATable(Sound):
    tables = ()


@breaks("an_export_round_trip_loses_nothing", "has no memory_export hook")
class NoExport(Sound):
    memory_export = None


@breaks("an_export_round_trip_loses_nothing", "not JSON")
class ExportsBytes(Sound):
    memory_export = hookimpl(lambda self: {"id": b"bytes"})


@breaks("an_export_round_trip_loses_nothing")
class ExportsOnePage(Sound):
    memory_export = hookimpl(lambda self, tx, user_id: rows(tx, user_id, "user_id = ? LIMIT 2"))


@breaks("an_export_round_trip_loses_nothing")
class IdsCollide(Sound):
    def __init__(self):
        self.numbers = itertools.count()

    def add(self, user_id, body):
        row = str(next(self.numbers)), user_id, body
        self.db.write(lambda tx: self.insert(tx, *row), user_id=user_id)


@breaks("importing_twice_adds_nothing")
class ImportsDuplicates(Sound):
    @hookimpl
    def memory_import(self, tx, user_id, data):
        super().memory_import(tx, user_id, {uuid.uuid4().hex: body for body in data.values()})


@breaks("an_import_writes_only_for_the_user_it_names")
class ImportTrustsTheData(Sound):
    memory_export = hookimpl(lambda self, tx, user_id: [user_id, rows(tx, user_id)])
    memory_import = hookimpl(lambda self, tx, data: Sound.memory_import(self, tx, *data))


@breaks("each_user_sees_only_their_own_data", r"in read\(\)")
class IgnoresCase(Sound):
    def all(self, user_id):
        return self.db.read(lambda tx: rows(tx, user_id, "lower(user_id) = lower(?)"))


@breaks("each_user_sees_only_their_own_data", "in memory_export")
class ExportsByPrefix(Sound):
    memory_export = hookimpl(lambda self, tx, user_id: rows(tx, f"{user_id}%", "user_id LIKE ?"))


@breaks("each_user_sees_only_their_own_data", "in memory_context")
class PromptsWithEveryone(Sound):
    memory_context = hookimpl(lambda self, tx: str(rows(tx, "", "user_id > ?")))


@breaks("erasing_one_user_leaves_the_others", "after 'a%'")
class ErasesByPattern(Sound):
    @hookimpl
    def memory_erase(self, tx, user_id):
        return tx.execute("DELETE FROM jottings WHERE user_id LIKE ?", (user_id,)).rowcount


@breaks("erasure_leaves_no_row_and_no_byte", "has no memory_erase hook")
class NoErase(Sound):
    memory_erase = None


@breaks("erasure_leaves_no_row_and_no_byte", "the table jottings")
class OnlyHides(Sound):
    @hookimpl
    def memory_erase(self, tx, user_id):
        return tx.execute("UPDATE jottings SET user_id = '' WHERE user_id = ?", (user_id,)).rowcount


@breaks("erasure_leaves_no_row_and_no_byte", "the table search_documents")
class IndexesWithNoUser(Sound):
    def insert(self, tx, id_, user_id, body):
        super().insert(tx, id_, user_id, body)
        index = self.db.index("jottings")
        index.put(tx, "all", id_, index.prepare(body))


@breaks("erasure_leaves_no_row_and_no_byte", "the file jottings.log")
class LogsToAFile(Sound):
    def add(self, user_id, body):
        super().add(user_id, body)
        Path("jottings.log").write_text(body, encoding="utf-8")


@breaks("erasure_leaves_no_row_and_no_byte", "archive")
class KeepsACompressedCopy(Sound):
    tables = ("jottings", "archive")
    memory_migrations = with_extra_table("archive (body BLOB)")

    def insert(self, tx, id_, user_id, body):
        super().insert(tx, id_, user_id, body)
        tx.execute("INSERT INTO archive VALUES (?)", (zlib.compress(body.encode() * 9),))


@breaks("an_erased_user_is_refused_until_readmitted", "DID NOT RAISE")
class WritesWithNoUser(Sound):
    def add(self, user_id, body):
        row = uuid.uuid4().hex, user_id, body
        self.db.write(lambda tx: self.insert(tx, *row))


@breaks("export_erase_and_import_work_while_disabled", "must return the user's data")
class RestsWhileDisabled(Sound):
    @hookimpl
    def memory_export(self, tx, user_id):
        return rows(tx, user_id) if self.state == "enabled" else None


@breaks("an_erased_thread_leaves_no_byte_and_the_others_stay", "after erasing '1'")
class KeepsThreadsForEver(Sociable):
    memory_erase_thread = memory_thread_deleted = None


@breaks("an_erased_thread_leaves_no_byte_and_the_others_stay", "after erasing '1'")
class ErasesThreadsByPrefix(Sociable):
    memory_erase_thread = hookimpl(
        lambda self, tx, thread_id: self.drop(tx, "id LIKE ?", f"{thread_id}%")
    )


@breaks("an_erased_thread_leaves_no_byte_and_the_others_stay", "the table search_documents")
class LeavesAThreadInTheIndex(Sociable):
    def insert(self, tx, id_, user_id, body):
        super().insert(tx, id_, user_id, body)
        index = self.db.index("jottings")
        index.put(tx, user_id, id_, index.prepare(body), user_id=user_id)


@breaks("a_user_erases_only_their_own_thread", "only what is theirs")
class ErasesAnyonesThread(Sociable):
    memory_erase_thread = hookimpl(
        lambda self, tx, thread_id: Sociable.memory_erase_thread(self, tx, thread_id, None)
    )


@breaks("a_deleted_thread_takes_no_other_with_it", "in memory_thread_deleted")
class DeletesThreadsByPrefix(Sociable):
    memory_thread_deleted = hookimpl(
        lambda self, tx, thread_id: self.drop(tx, "id LIKE ?", f"{thread_id}%")
    )


@breaks("its_tools_are_described_and_show_only_the_callers_data", "in the tool find_jottings")
@breaks("its_routes_show_only_the_users_own_data", "in GET /users/{user_id}/jottings")
class ShowsByPrefix(Sociable):
    def shown(self, user_id):
        return self.db.read(lambda tx: rows(tx, f"{user_id}%", "user_id LIKE ?"))


@breaks("its_tools_are_described_and_show_only_the_callers_data", "needs a docstring")
class SilentTool(Sociable):
    def jot(self, caller): ...

    memory_tools = hookimpl(lambda self: [self.jot])


@breaks("its_tools_are_described_and_show_only_the_callers_data", "choose the user")
class ToolTakesAUser(Sociable):
    def find_jottings(self, caller, user_id: str): ...


@breaks("its_listener_takes_every_event", "KeyError")
class KnowsOneEvent(Sociable):
    memory_event = hookimpl(lambda self, event: {"memory_stored": None}[event.kind])


@breaks("its_own_hooks_begin_with_its_name", "one namespace")
class NamesAHookLikeTheCore(Sound):
    class Specs:
        @hookspec
        def memory_added(self): ...

    memory_hookspecs = hookimpl(lambda self: self.Specs)


@breaks("it_leaves_unknown_embedders_to_other_plugins", "not its own")
class ClaimsEveryEmbedder(Sound):
    memory_embedder = hookimpl(lambda self: len)
