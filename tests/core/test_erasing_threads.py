import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from agent_memory import ErasePending, Event, IncompleteErase, InvalidInput, hookimpl
from agent_memory._memory import registry_of
from agent_memory._operations import scrub
from agent_memory._sqlite.engine import SqliteEngine
from agent_memory_user import UserMemory
from tests.support.faulty_plugins import Sociable, Sound
from tests.support.files import connect
from tests.support.notebook import NotebookPlugin, install
from tests.support.programs import finish, occurrences, start, tell, wait_until


class Listening(Sociable):
    def __init__(self):
        self.events, self.deleted = [], []

    memory_event = hookimpl(lambda self, event: self.events.append(event))

    @hookimpl
    def memory_thread_deleted(self, tx, thread_id):
        self.deleted.append(thread_id)
        super().memory_thread_deleted(tx, thread_id)


class OnlyToldOfDeletions(Sociable):
    memory_erase_thread = None


@pytest.fixture
def filled(open_memory):
    def open_(plugin=Listening):
        memory = open_memory(
            plugins=[plugin, NotebookPlugin], enabled_plugins=["jottings", "notebook"]
        )
        memory.jottings.add("ada", "Quokkas", "monday")
        memory.jottings.add("ada", "Wombats", "tuesday")
        return memory

    return open_


def erased_at(memory, thread_id, user_id):
    return memory.db.read(lambda tx: memory.db.thread_erased_at(tx, thread_id, user_id))


def delete(memory, thread_id):
    memory.db.write(partial(memory.db.thread_deleted, thread_id=thread_id, user_id="ada"))


def test_it_counts_by_plugin_and_tells_of_the_thread_once(filled):
    memory = filled()
    assert memory.erase_thread("monday", scrub=False) == {"jottings": 1}
    assert memory.erase_thread("tuesday", user_id="bob", scrub=False) == {"jottings": 0}
    assert memory.jottings.all("ada") == ["Wombats"]
    assert memory.erase_thread("tuesday", user_id="ada", scrub=False) == {"jottings": 1}
    assert memory.jottings.deleted == []
    assert memory.jottings.events == [
        Event("thread_deleted", None, "monday"),
        Event("thread_deleted", "ada", "tuesday"),
    ]


def test_a_plugin_that_hears_only_of_deletions_loses_no_thread_to_a_stranger(filled):
    memory = filled(OnlyToldOfDeletions)
    memory.erase_thread("monday", user_id="bob", scrub=False)
    assert memory.jottings.all("ada") == ["Quokkas", "Wombats"]
    memory.erase_thread("monday", scrub=False)
    assert memory.jottings.all("ada") == ["Wombats"]


def test_a_deletion_reaches_a_plugin_that_this_process_never_enabled(filled, open_memory):
    early = open_memory(plugins=[Sociable], enabled_plugins=[])
    memory = filled()
    delete(open_memory(plugins=[Sociable], enabled_plugins=[]), "monday")
    assert memory.jottings.all("ada") == ["Wombats"]
    with pytest.raises(IncompleteErase, match="'jottings' has just added tables"):
        delete(early, "tuesday")
    wait_until(lambda: registry_of(early).set_up)
    delete(early, "tuesday")
    assert memory.jottings.all("ada") == []


def test_data_out_of_reach_stops_the_erasure(filled, open_memory):
    class Broken(NotebookPlugin):
        memory_setup = hookimpl(lambda self: 1 / 0)

    memory = filled()
    for plugins, why in (([Sociable], "not installed"), ([Sociable, Broken], "broken")):
        other = open_memory(plugins=plugins, enabled_plugins=[])
        with pytest.raises(IncompleteErase, match=f"'notebook', which is {why}"):
            other.erase_thread("monday")
    assert erased_at(memory, "monday", "ada") is None
    assert other.erase_thread("monday", scrub=False, skip=["notebook"]) == {"jottings": 1}


def test_one_failing_hook_undoes_all_of_it(filled):
    class Stubborn(Sound):
        name, tables, memory_migrations = "stubborn", (), None
        memory_erase_thread = hookimpl(lambda self: 1 / 0)

    memory = filled()
    memory.plugins.register(Stubborn)
    memory.plugins.enable("stubborn")
    with pytest.raises(ZeroDivisionError):
        memory.erase_thread("monday")
    assert memory.jottings.all("ada") == ["Quokkas", "Wombats"]
    assert (erased_at(memory, "monday", "ada"), memory.jottings.events) == (None, [])


@pytest.mark.parametrize(
    ("thread_id", "user_id", "name"), [("", None, "thread id"), ("monday", "", "user id")]
)
def test_an_empty_id_is_refused_by_name(filled, thread_id, user_id, name):
    with pytest.raises(InvalidInput, match=name):
        filled().erase_thread(thread_id, user_id=user_id)


def test_the_record_is_of_one_user_or_of_all_and_goes_with_a_copy_and_with_its_user(
    open_memory, new_db_url, cli, monkeypatch
):
    memory = open_memory(enabled_plugins=[])
    monkeypatch.setattr("agent_memory.clock.now_micros", lambda: 5)
    memory.erase_thread("t", user_id="ada", scrub=False)
    assert [erased_at(memory, "t", user) for user in ("ada", "bob", None)] == [5, None, None]
    memory.erase_thread("t", scrub=False)
    memory.erase_thread("u", user_id="ada", scrub=False)
    cli("copy", target := new_db_url())
    copy = open_memory(target, enabled_plugins=[])
    assert [erased_at(copy, "t", user) for user in ("ada", "bob", None)] == [6, 6, 6]
    copy.erase_user("ada", scrub=False)
    assert (erased_at(copy, "t", "ada"), erased_at(copy, "u", "ada")) == (6, None)


def test_the_command_asks_first(filled, site, cli):
    install(site, "jottings", target="tests.support.faulty_plugins:Sociable")
    memory = filled(Sociable)
    assert "--yes" in cli("erase-thread", "monday", input="n\n", check=False).stderr
    done = cli("erase-thread", "monday", "--user", "ada", "--skip", "notebook", "--yes", "--json")
    assert json.loads(done.stdout)["jottings"] == 1
    assert memory.jottings.all("ada") == ["Wombats"]


def test_both_erasures_are_spans_with_counts_alone(filled, monkeypatch):
    provider, spans = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    monkeypatch.setattr(trace, "get_tracer", provider.get_tracer)
    memory = filled()
    memory.erase_thread("monday", user_id="ada", scrub=False)
    memory.erase_user("ada", scrub=False)
    assert [dict(span.attributes) for span in spans.get_finished_spans()] == [
        {
            "gen_ai.operation.name": "delete_memory",
            "agent_memory.step": step,
            "agent_memory.records": 1,
        }
        for step in ("erase_thread", "erase_user")
    ]


@pytest.mark.sqlite_only
class TestScrubs:
    @pytest.fixture
    def memory(self, filled):
        return filled()

    @pytest.fixture
    def rewrites(self, memory, monkeypatch):
        engine, calls = memory.db.engine, []
        real = engine.scrub
        monkeypatch.setattr(engine, "scrub", lambda: calls.append(1) or real())
        return calls

    def at_once(self, memory, monkeypatch):
        """Eight erasures, none of which commits before all have begun."""
        begun, real = threading.Barrier(8), memory.db.engine.write_exclusive
        monkeypatch.setattr(
            memory.db.engine, "write_exclusive", lambda *args: (begun.wait(60), real(*args))[1]
        )
        erasures = [memory.erase_user, memory.erase_thread] * 4
        with ThreadPoolExecutor(8) as pool:
            return [pool.submit(erase, str(number)) for number, erase in enumerate(erasures)]

    def test_no_byte_of_the_thread_or_its_id_is_left(self, memory, db_url):
        memory.erase_thread("monday")
        found = occurrences(db_url, "Quokkas", "monday", "Wombats")
        assert [word for word in found if found[word]] == ["Wombats"]

    def test_eight_erasures_at_once_share_their_rewrites(
        self, memory, rewrites, db_url, monkeypatch
    ):
        for number in map(str, range(8)):
            memory.jottings.add(number, "Numbats", number)
        assert [each.result()["jottings"] for each in self.at_once(memory, monkeypatch)] == [1] * 8
        assert len(rewrites) <= 2
        assert occurrences(db_url, "Numbats") == {"Numbats": 0}

    def test_a_reader_leaves_them_all_pending(self, memory, rewrites, db_url, monkeypatch):
        monkeypatch.setattr("agent_memory._sqlite.engine._SCRUB_PATIENCE", 0.05)
        with closing(connect(db_url)) as reader:
            reader.execute("BEGIN")
            reader.execute("SELECT * FROM jottings").fetchall()
            with pytest.raises(ErasePending, match="thread's rows are gone") as raised:
                memory.erase_thread("monday")
            assert raised.value.counts == {"jottings": 1}
            errors = {type(each.exception()) for each in self.at_once(memory, monkeypatch)}
            assert errors == {ErasePending}
        memory.sweep()
        assert occurrences(db_url, "Quokkas") == {"Quokkas": 0}

    def test_an_erasure_waits_for_the_scrub_of_another_process(
        self, memory, rewrites, db_url, monkeypatch
    ):
        memory.erase_thread("monday", scrub=False)
        other = start(
            """
            import sys
            from agent_memory import AgentMemory
            memory = AgentMemory(sys.argv[1], enabled_plugins=[])
            real = memory.db.engine.scrub
            memory.db.engine.scrub = lambda: (print(flush=True), input(), real())[2]
            memory.sweep()
            """,
            db_url,
        )
        other.stdout.readline()
        monkeypatch.setattr(scrub, "_LOOKS", 10**6)
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(scrub.finish_scrub, memory.db)
            wait_until(waiting.running)
            tell(other)
            assert waiting.result() is None
        finish(other)
        assert (rewrites, occurrences(db_url, "Quokkas")) == ([], {"Quokkas": 0})

    def test_the_scrub_of_a_process_that_died_is_taken_over(self, memory, rewrites, monkeypatch):
        monkeypatch.setattr(scrub, "_LOOKS", 2)
        memory.erase_thread("monday", scrub=False)
        memory.db.write(lambda tx: tx.execute("UPDATE memory_scrubs SET scrubber = 'x'").rowcount)
        memory.erase_thread("tuesday")
        assert (rewrites, memory.db.read(scrub.pending_scrubs)) == ([1], {})


def test_the_result_names_the_threads_that_repeat_the_erased_text(filled):
    class Quoting(Sociable):
        @hookimpl
        def memory_erase_thread(self, tx, thread_id, user_id, repeated_in):
            repeated_in.update(["tuesday", thread_id])
            return super().memory_erase_thread(tx, thread_id, user_id)

    erased = filled(Quoting).erase_thread("monday")
    assert (erased, erased.repeated_in) == ({"jottings": 1}, ("tuesday",))


@pytest.fixture
def rewrites(monkeypatch):
    """Grows by one each time that the file is rewritten."""
    calls, real = [], SqliteEngine.scrub
    monkeypatch.setattr(SqliteEngine, "scrub", lambda engine: calls.append(1) or real(engine))
    return calls


@pytest.mark.sqlite_only
def test_erasing_nothing_rewrites_nothing(memory, rewrites):
    UserMemory(memory, "ada").add_turn("monday", "user", "Quokkas smile.")
    memory.erase_thread("never")
    memory.erase_thread("monday", user_id="bob")
    memory.erase_user("nobody")
    assert rewrites == []
    for _ in range(2):
        memory.erase_thread("monday")
    for _ in range(2):
        memory.erase_user("ada")
    assert len(rewrites) == 2


@pytest.mark.sqlite_only
def test_a_thread_that_was_deleted_first_is_still_scrubbed(filled, rewrites):
    memory = filled()
    delete(memory, "monday")
    memory.sweep()
    assert rewrites == []
    assert not any(memory.erase_thread("monday").values())
    assert len(rewrites) == 1
