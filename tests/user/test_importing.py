"""Exports, imports and the `memories` commands."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

from agent_memory import InvalidInput
from agent_memory_user import UserMemory
from agent_memory_user.commands import memories as commands

DATA_AGENT = {
    "user_id": "ana",
    "summary": "销售分析师",
    "entries": [
        {
            "id": "1",
            "content": "我喜欢喝咖啡",
            "category": "preference",
            "importance": 0.8,
            "created_at": "2024-03-05T09:30:00",
            "last_accessed": "2024-04-01T10:00:00+08:00",
            "access_count": 7,
            "tags": ["饮品"],
            "metadata": {"source": "chat"},
        },
        {"id": "2", "content": "Uses SQL", "last_accessed": None, "tags": None, "metadata": None},
    ],
}
MEM0 = [
    {
        "id": "6f1c",
        "memory": "Is vegetarian",
        "hash": "9b2e",
        "metadata": None,
        "categories": ["food"],
        "created_at": "2025-01-01T04:00:00-08:00",
        "updated_at": None,
        "user_id": "alice",
        "agent_id": "chef",
    },
    {"id": "77aa", "memory": "In Rome", "user_id": "alice", "expiration_date": "2999-01-01"},
]


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


@pytest.fixture
def memories(db_url, monkeypatch):
    """The `memories` commands in this process, which is quicker than the real command."""
    monkeypatch.setenv("AGENT_MEMORY_DB_PATH", db_url)

    def run(*args, user="alice", input=""):
        arguments = [*args, "--user", user]
        return CliRunner().invoke(commands.memories, arguments, input, catch_exceptions=False)

    return run


@pytest.fixture
def load(memories):
    def run(data, user="alice"):
        text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
        Path("in.json").write_text(text, encoding="utf-8")
        return json.loads(memories("import", "in.json", "--json", user=user).stdout)

    return run


def part(memory, user_id="alice"):
    return memory.export_user(user_id)["plugins"].get("user_memory")


def live_a_little(user):
    user.update_profile(name="Alice", context={"role": "chef"})
    user.update_preference("theme", ["dark"])
    user.set_summary("Plans a move.")
    for city in ("Lyon", "Oslo", "Lyon"):
        user.remember(f"I lived in {city}", key="old home", at="2020-01-01", metadata={"n": 1})
    user.remember("Away", expires_at="2020-01-01")
    user.remember("Away", at="2019-01-01")
    user.learn_from_interaction("I'm allergic to peanuts.")
    for text in ("Is the ferry running?", "ok", "ok"):
        user.add_turn("monday", "user", text, "2024-01-01")
    user.recall("Lyon")


def test_a_round_trip_loses_nothing_and_a_second_import_adds_nothing(
    memory, alice, open_memory, new_db_url
):
    live_a_little(alice)
    export = json.loads(json.dumps(memory.export_user("alice")))
    target = open_memory(new_db_url(), enabled_plugins=[])
    for _ in range(2):
        target.import_user(export)
        assert part(target) == part(memory)

    target.plugins.enable("user_memory")
    copy = UserMemory(target, "alice")
    assert copy.search_history("ferry") == alice.search_history("ferry") != []
    assert copy.build_full_context("Lyon") == alice.build_full_context("Lyon")


def test_an_old_export_overwrites_nothing_newer(memory, alice):
    alice.remember("Lyon", key="home")
    alice.update_preference("language", "fr")
    export = memory.export_user("alice")
    alice.forget(alice.recall()[0].id)
    alice.remember("Oslo", key="home")
    alice.update_preference("language", "nb")

    memory.import_user(export)
    assert [entry.content for entry in alice.history("home")] == ["Lyon", "Oslo"]
    assert [entry.content for entry in alice.recall()] == ["Oslo"]
    assert alice.load_preferences().language == "nb"


def test_our_export_may_go_to_another_user_and_leaves_its_owner_alone(memory, alice, load):
    live_a_little(alice)
    export = memory.export_user("alice")
    assert load(export, "bob")["turns_added"] == 3
    assert part(memory, "bob") == export["plugins"]["user_memory"]

    bob = UserMemory(memory, "bob")
    assert all(bob.forget(entry.id) for entry in bob.list_memories())
    assert memory.export_user("alice") == export


def test_a_data_agent_file_keeps_every_field(alice, load):
    assert load(DATA_AGENT)["added"] == 2
    sql, coffee = alice.list_memories()
    assert (sql.content, sql.category, sql.importance) == ("Uses SQL", "fact", 0.5)
    for name in ("id", "content", "category", "importance", "access_count", "tags", "metadata"):
        assert getattr(coffee, name) == DATA_AGENT["entries"][0][name]
    assert coffee.created_at == datetime(2024, 3, 5, 9, 30, tzinfo=UTC)
    assert coffee.last_accessed == datetime(2024, 4, 1, 2, tzinfo=UTC)
    assert alice.get_or_create_profile().summary == "销售分析师"
    assert alice.recall("咖啡")[0].id == "1"


@pytest.mark.parametrize("data", [MEM0, {"count": 2, "next": None, "results": MEM0}])
def test_mem0_output_keeps_its_dates_categories_and_origin(alice, load, data):
    load(data)
    rome, diet = alice.list_memories()
    assert (diet.content, diet.tags) == ("Is vegetarian", ["food"])
    assert diet.metadata == {"agent_id": "chef"}
    assert diet.created_at == datetime(2025, 1, 1, 12, tzinfo=UTC)
    assert rome.expires_at == datetime(2999, 1, 2, tzinfo=UTC)


def test_a_mem0_file_of_several_users_gives_each_only_their_own(memory, alice, load):
    shared = [*MEM0, {"id": "b", "memory": "Bob's secret", "user_id": "bob"}]
    assert load(shared)["of_other_users"] == 1
    assert alice.recall("secret") == []
    with pytest.raises(InvalidInput, match="several users"):
        load(shared, "carol")
    assert part(memory, "carol") is None


@pytest.mark.parametrize(
    "data", [DATA_AGENT, MEM0, [{"memory": "no id", "expiration_date": "2020-01-01"}]]
)
def test_importing_twice_adds_nothing(memory, load, data):
    load(data)
    once = part(memory)
    assert load(data)["added"] == 0
    assert part(memory) == once


def test_an_import_changes_nothing_the_second_time_even_where_it_merged(memory, alice, load):
    alice.remember("uses sql.")
    assert load(DATA_AGENT)["already_known"] == 1
    once = part(memory)
    load(DATA_AGENT)
    assert part(memory) == once


def test_turns_with_no_ids_are_imported_once_each(alice, load):
    turn = {"session_id": "monday", "speaker": "user", "text": "ok"}
    export = {"format": 1, "plugins": {"user_memory": {"turns": [turn, turn]}}}
    assert [load(export)["turns_added"] for _ in range(2)] == [2, 0]


def test_two_files_that_count_from_one_lose_nothing(alice, load):
    for content in ("tea", "cake", "cake"):
        load({"entries": [{"id": 1, "content": content}]})
    assert {entry.content for entry in alice.list_memories()} == {"tea", "cake"}


def test_an_import_keeps_to_the_limit_and_says_so(alice, load, monkeypatch):
    monkeypatch.setenv("AGENT_MEMORY_USER_MEMORY__MAX_MEMORIES_PER_USER", "1")
    counts = load(DATA_AGENT)
    assert (counts["added"], counts["over_the_limit"]) == (1, 1)
    assert [entry.content for entry in alice.list_memories()] == ["我喜欢喝咖啡"]


@pytest.mark.parametrize(
    ("data", "named"),
    [
        (
            {"entries": [{"content": "ok"}, {"id": "x9", "content": "a", "importance": 8}]},
            r"entries\[1\].importance.*x9",
        ),
        ({"entries": [{"content": "ok"}, {"id": "x9"}]}, r"entries\[1\].content"),
        ({"entries": [{"content": "a", "created_at": "01/02/2024"}]}, "created_at.*ISO 8601"),
        ({"results": [*MEM0, "text"]}, r"results\[2\]"),
        ({"results": [{"memory": 5}]}, r"results\[0\]"),
        ({"format": 1, "plugins": {"user_memory": {"turns": [{}]}}}, r"turns\[0\].session_id"),
        ({"format": 1, "plugins": {"user_memory": {"preferences": {"timezone": "x"}}}}, "timezone"),
        ({"memories": []}, "no list named entries"),
        ('{"entries": [\n{', "not JSON.*line 2"),
        ("[" * 100_000, "nests too deeply"),
    ],
    ids=range(10),
)
def test_a_bad_record_is_named_and_nothing_is_written(memory, load, data, named):
    with pytest.raises(InvalidInput, match=named):
        load(data)
    assert part(memory) is None


def test_a_file_saved_on_windows_reads_the_same(alice, load):
    load("\ufeff" + json.dumps(DATA_AGENT, indent=1).replace("\n", "\r\n") + "\r\n\r\n")
    assert len(alice.list_memories()) == 2


def test_the_real_command_reports_a_bad_file_in_one_line(cli):
    Path("in.json").write_text('{"entries": [{"content": ""}]}')
    done = cli("memories", "import", "in.json", "--user", "alice", check=False)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert "in.json" in line
    assert "entries[0].content" in line


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        ("DELETE FROM user_turns", "search index"),
        ("UPDATE user_memories SET superseded_at = NULL", "more than one current"),
        ("DELETE FROM user_profiles", "no profile"),
    ],
)
def test_the_doctor_finds_changes_made_from_outside(memory, alice, damage, problem):
    live_a_little(alice)
    check = memory.plugins.get("user_memory").memory_check
    assert memory.db.read(check) == []
    memory.db.write(lambda tx: tx.execute(damage).rowcount)
    assert problem in memory.db.read(check)[0]


def test_equal_text_under_two_of_mem0s_agents_is_one_memory_in_each_scope(memory, alice, load):
    records = [{"memory": "Likes tea", "agent_id": agent} for agent in ("chef", "nurse", None)]
    assert [load(records)["added"] for _ in range(2)] == [3, 0]
    assert {entry.agent for entry in alice.list_memories()} == {"chef", "nurse", None}
    assert {entry.source.by for entry in alice.list_memories()} == {"import"}
    assert len(UserMemory(memory, "alice", agent="chef").list_memories()) == 2


def test_an_exported_memory_keeps_its_source_and_one_with_none_is_marked(memory, alice, load):
    alice.remember("Stored")
    data = memory.export_user("alice")
    data["plugins"]["user_memory"]["memories"].append({"content": "From before sources"})
    load(data, user="bob")
    found = {entry.content: entry.source.by for entry in UserMemory(memory, "bob").recall()}
    assert found == {"Stored": "api", "From before sources": "import"}


def test_the_turns_of_a_format_1_export_are_not_quoted(memory, alice, load):
    part = {
        "profile": None,
        "preferences": {},
        "memories": [{"content": "I live in Lyon", "superseded_at": "2024-06-01"}],
        "turns": [
            {"session_id": "s", "speaker": "user", "text": "I live in Lyon. The ferry was late."}
        ],
    }
    load({"format": 1, "plugins": {"user_memory": part}})
    context = memory.context("alice", "What did I say about the ferry in Lyon?")
    assert "Lyon" not in context
    assert len(alice.session_history("s")) == 1


def test_a_page_of_mem0_says_how_many_memories_it_lacks(memories, load):
    page = [{"id": f"m{number}", "memory": f"Fact {number}"} for number in range(100)]
    assert load({"count": 100, "results": page})["missing"] == 0
    assert load({"count": 250, "next": "?page=2", "results": page})["missing"] == 150
    assert "150 are missing" in memories("import", "in.json").stdout


GRAPH = [
    {
        "type": "entity",
        "name": "Ana_Silva",
        "entityType": "person",
        "observations": ["Speaks Spanish", "喜欢\u2028咖啡", " "],
    },
    {"type": "entity", "name": "Tom", "entityType": "person", "observations": ["Speaks Spanish"]},
    {"type": "entity", "name": "Acme", "entityType": "company", "observations": []},
    {"type": "relation", "from": "Ana_Silva", "to": "Acme", "relationType": "works_at"},
]


def lines(records, end="\n"):
    return end.join(json.dumps(record, ensure_ascii=False) for record in records)


UNTYPED = [{name: record[name] for name in record if name != "type"} for record in GRAPH]
SAVED_GRAPHS = {
    "lines": lines(GRAPH),
    "on Windows": "\ufeff" + lines(GRAPH, "\r\n\r\n") + "\r\n",
    "a list": json.dumps(GRAPH),
    "read_graph": json.dumps({"entities": UNTYPED[:3], "relations": UNTYPED[3:]}),
}


@pytest.mark.parametrize("text", SAVED_GRAPHS.values(), ids=list(SAVED_GRAPHS))
def test_each_fact_of_an_mcp_graph_is_one_memory_that_names_its_subject(alice, load, text):
    assert [load(text)["added"] for _ in range(2)] == [5, 0]
    assert {entry.content for entry in alice.list_memories()} == {
        "Ana_Silva (person): Speaks Spanish",
        "Ana_Silva (person): 喜欢\u2028咖啡",
        "Tom (person): Speaks Spanish",
        "Acme (company)",
        "Ana_Silva works at Acme",
    }
    best = alice.recall("Where does Ana work?")[0]
    assert best.metadata == {"from": "Ana_Silva", "relation": "works_at", "to": "Acme"}


def test_mem0s_records_may_stand_one_on_a_line(load):
    assert [load(text)["added"] for text in (lines(MEM0), MEM0)] == [2, 0]


def test_an_mcp_graph_may_have_one_line(load):
    assert [load(lines([record]))["added"] for record in GRAPH] == [2, 1, 1, 1]


@pytest.mark.parametrize(
    ("last", "named"),
    [
        ('{"type": "entity", "name": "Bo', "not JSON.*line 6"),
        ('{"type": "entity", "name": "Bo", "observations": "Tall"}', "Line 6.*observations"),
        ('{"type": "entity", "name": "Bo", "observations": [{}]}', r"Line 6.*observations\[0\]"),
        ('{"type": "relation", "from": "Bo", "relationType": "likes"}', "Line 6: Invalid to"),
        ('{"name": "Bo"}', "Line 6.*type"),
    ],
)
def test_a_bad_line_of_an_mcp_graph_is_named_and_nothing_is_written(memory, load, last, named):
    with pytest.raises(InvalidInput, match=named):
        load(f"{lines(GRAPH)}\n\n{last}")
    assert part(memory) is None


def test_marks_of_other_mcp_servers_are_skipped_and_counted(load):
    counts = load(lines([{"type": "_aim", "source": "mcp-knowledge-graph"}, *GRAPH]))
    assert (counts["added"], counts["skipped"]) == (5, 1)


def test_the_output_of_mem0s_javascript_client_keeps_its_users_and_dates(alice, load):
    records = [
        {"memory": f"Is {name}", "userId": name, "createdAt": "2024-03-05T09:30:00.000Z"}
        for name in ("alice", "bob")
    ]
    assert load({"results": records})["of_other_users"] == 1
    [entry] = alice.list_memories()
    assert (entry.content, entry.created_at.year) == ("Is alice", 2024)


def test_what_mem0_has_replaced_comes_in_as_history(alice, load):
    old = {"id": "a", "memory": "Lives in Lyon", "created_at": "2024-01-01", "replaced_by": "b"}
    new = {"id": "b", "memory": "Lives in Oslo", "created_at": "2024-06-01", "replaced_by": None}
    load([new, old, {"memory": "Lives in Rome", "replaced_by": "on another page"}])
    assert [entry.content for entry in alice.list_memories()] == ["Lives in Oslo"]
    assert [entry.content for entry in alice.recall(as_of="2024-03-01")] == ["Lives in Lyon"]


@pytest.fixture
def load_table(memories):
    def run(text, *options, encoding="utf-8"):
        Path("in.csv").write_bytes(text.encode(encoding))
        return json.loads(memories("import", "in.csv", "--json", *options).stdout)

    return run


SAVED_TABLES = [
    ('content,importance,tags,created_at,Room\n"Café, no milk",0.8,"a,b",2024-03-05,4\n', "utf-8"),
    (
        "\ufeffMy notes;;\r\n\r\n Content ;Importance;Tags;Created at;room;\r\n"
        "Café, no milk;0,8;a|b;5 March 2024;4;\r\n;;;;;\r\n",
        "utf-8",
    ),
    ('room\tcontent\timportance\ttags\tat\r4\tCafé, no milk\t80%\t["a","b"]\t2024/3/5', "utf-16"),
    ("content;importance;tags;createdAt;room\nCafé, no milk;.8;a, b;05.03.2024;4", "cp1252"),
]


@pytest.mark.parametrize(("text", "encoding"), SAVED_TABLES, ids=range(4))
def test_a_csv_file_reads_the_same_however_it_was_saved(alice, load_table, text, encoding):
    options = "--day-first", "--encoding", encoding
    assert [load_table(text, *options, encoding=encoding)["added"] for _ in range(2)] == [1, 0]
    [entry] = alice.list_memories()
    assert (entry.content, entry.importance, entry.tags) == ("Café, no milk", 0.8, ["a", "b"])
    assert (entry.created_at, entry.metadata) == (datetime(2024, 3, 5, tzinfo=UTC), {"room": "4"})


def test_a_csv_file_of_one_column_keeps_its_commas_and_line_breaks(alice, load_table):
    load_table('content\nTea, no milk; hot\n"Two\nlines"\n```\n')
    assert {entry.content for entry in alice.list_memories()} == {"Tea, no milk; hot", "Two\nlines"}


def test_a_csv_file_of_several_users_gives_each_only_their_own(alice, load_table):
    assert load_table("User ID,content\nalice,Tea\nbob,Cake\n")["of_other_users"] == 1
    assert [entry.content for entry in alice.list_memories()] == ["Tea"]


@pytest.mark.parametrize(
    ("last", "named"),
    [
        ("Tea,01/02/2024", "Line 1,202.*01/02/2024.*--day-first"),
        ("Tea,March", "not one clear date"),
        ("Tea, no milk,2024-01-01", "more cells than the header"),
        ('"Tea,2024-01-01\nCake,', "Line 1,202.*quotation marks"),
        (",2024-01-01", "Line 1,202.*content"),
        ("Café,", "not UTF-8.*--encoding"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_written(memory, load_table, last, named):
    with pytest.raises(InvalidInput, match=named):
        load_table("content,created_at\n" + "Cake,2024-01-01\n" * 1200 + last, encoding="cp1252")
    assert part(memory) is None
