"""`sessions import` and `sessions backfill`."""

import functools
import io
import json
import os
import random
import re
import zipfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypedDict

import pytest
from langchain.agents import create_agent
from langchain_core.messages import AIMessage, RemoveMessage
from langchain_core.tools import tool
from langgraph.channels import DeltaChannel
from langgraph.graph import START, StateGraph, add_messages

from agent_memory import InvalidInput
from agent_memory_user import UserMemory, recording
from agent_memory_user.agent import MemoryMiddleware
from agent_memory_user.demo.scripted import ScriptedModel
from agent_memory_user.transfer import file_import, files, session_import
from tests.support.agents import call, config, known, transcript
from tests.support.exports import chatgpt, claude, in_a_row, minute, open_webui

EDITED = [
    ("a", None, "user", "Hello"),
    ("b", "a", "assistant", "Hi."),
    ("c", "b", "user", "I'm allergic to celery."),
    ("d", "c", "assistant", "No celery."),
    ("e", "b", "user", "I'm allergic to sesame."),
    ("f", "e", "assistant", "A reply that was made again."),
    ("g", "e", "assistant", "No sesame, 芝麻."),
]
each_program = pytest.mark.parametrize("program", [chatgpt, claude, open_webui])


@pytest.fixture
def alice(memory):
    return UserMemory(memory, "alice")


@pytest.fixture
def load(cli):
    def run(data, *options, check=True):
        if not isinstance(file := data, Path):
            (file := Path("in.json")).write_text(json.dumps(data))
        done = cli("sessions", "import", file, "--user", "alice", "--json", *options, check=check)
        return json.loads(done.stdout) if check else done

    return run


def zipped(members):
    with zipfile.ZipFile("export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data if isinstance(data, bytes) else json.dumps(data))
    return Path("export.zip")


def texts(user, session="c1", **options):
    return [turn.text for turn in user.session_history(session, **options)]


@each_program
def test_the_kept_branch_comes_in_once_with_its_times(memory, alice, load, program):
    assert [load([program("c1", EDITED, "g")])["turns_added"] for _ in range(2)] == [4, 0]
    assert [(turn.speaker, turn.text, turn.at) for turn in alice.session_history("c1")] == [
        (*EDITED[number][2:], minute(number)) for number in (0, 1, 4, 6)
    ]
    [allergy] = alice.list_memories()
    assert (allergy.content, allergy.created_at) == ("I'm allergic to sesame", minute(4))


@pytest.mark.parametrize("program", [chatgpt, open_webui])
def test_the_kept_branch_need_not_be_the_newest(alice, load, program):
    load(program("c1", EDITED, "d"), "--no-learn")
    assert texts(alice)[2:] == ["I'm allergic to celery.", "No celery."]
    assert alice.list_memories() == []


@each_program
def test_a_later_export_adds_what_is_new_and_keeps_repeats(alice, load, program):
    said = ["yes", "ok", "yes", "ok", "yes"]
    for length in (2, 5, 3):
        load([program("c1", *in_a_row(*said[:length]))])
    assert texts(alice) == said


def test_a_zip_or_its_folder_may_hold_several_parts_beside_other_files(alice, load):
    parts = {f"x/conversations-00{n}.json": [chatgpt(f"c{n}", EDITED, "g")] for n in (0, 1)}
    others = {"x/user.json": {"id": "u"}, "__MACOSX/x/._conversations-000.json": b"\0\5"}
    file = zipped(parts | others | {"x/shared_conversations.json": [{"id": "s"}]})
    assert load(file)["turns_added"] == 8
    with zipfile.ZipFile(file) as archive:
        archive.extractall()
    assert load(Path("x"))["turns_left_out"] == 8


def test_what_chatgpt_does_not_show_is_left_out_and_its_tool_calls_are_kept(alice, load):
    cited = 'Go to \ue200entity\ue202["city","Lyon"]\ue201.\ue200cite\ue202turn0search1\ue201'
    record = chatgpt("c1", *in_a_row("My settings", "Thoughts", "", "1/0", "Oh", cited))
    hidden, thought, asked, code, result, reply = (
        record["mapping"][f"m{n}"]["message"] for n in range(6)
    )
    hidden["metadata"]["is_visually_hidden_from_conversation"] = True
    thought["content"] = {"content_type": "thoughts", "thoughts": [{"content": "Hm"}]}
    parts = [{"asset_pointer": "file"}, {"text": "Where to?"}, "Half an emoji: \ude00"]
    asked["content"] = {"content_type": "multimodal_text", "parts": parts}
    code.update(recipient="python", content={"content_type": "code", "text": "1/0"})
    result.update(author={"role": "tool"}, content={"content_type": "system_error", "text": "No"})
    reply["create_time"] = asked["create_time"] - 0.5
    load([record, chatgpt("c2", EDITED, "g") | {"is_do_not_remember": True}])
    question, action, answer = texts(alice, tools=True)
    assert (question, answer) == ("Where to?\nHalf an emoji: ?", "Go to Lyon.")
    assert action.startswith('python("1/0")\n→ failed')
    assert len(alice.sessions()) == 1


def test_claudes_reasoning_and_results_are_left_out_and_an_old_export_is_read(alice, load):
    record = claude("c1", *in_a_row("Any news?", "Hm. None."))
    asked, reply = record["chat_messages"]
    del asked["content"], asked["parent_message_uuid"], reply["parent_message_uuid"]
    reply["content"] = [
        {"type": "thinking", "thinking": "Hm."},
        {"type": "tool_use", "id": "t", "name": "web_search", "input": {"query": "news"}},
        {"type": "tool_result", "tool_use_id": "t", "content": [{"type": "text", "text": "Page"}]},
        {"type": "text", "text": "None."},
    ]
    load([record])
    assert texts(alice, tools=True) == ["Any news?", 'web_search(query="news")', "None."]


def test_open_webuis_replies_are_read_in_both_forms(alice, load):
    thought = '<details type="reasoning" done="true">\n<summary>Hm</summary>\n</details>\n255'
    record = open_webui("c1", *in_a_row("15 * 17?", thought, "And the weather?", ""))
    record["chat"]["history"]["messages"]["m3"]["output"] = [
        {"type": "reasoning", "content": [{"type": "output_text", "text": "Hm"}]},
        {"type": "function_call", "call_id": "c", "name": "weather", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c", "output": "Wet"},
        {"type": "message", "content": [{"type": "output_text", "text": "Rain."}]},
    ]
    load([record])
    assert texts(alice, tools=True) == ["15 * 17?", "255", "And the weather?", "weather()", "Rain."]


def test_several_peoples_conversations_do_not_become_one_users(alice, load):
    both = [open_webui(name, EDITED, "g") | {"user_id": name} for name in ("c1", "c2")]
    assert "--account" in load(both, check=False).stderr
    assert alice.sessions() == []
    assert load(both, "--account", "c2")["of_other_users"] == 1
    assert [session.session_id for session in alice.sessions()] == ["c2"]


def test_a_damaged_conversation_is_named_and_the_others_come_in(alice, load):
    done = load([chatgpt("c1", EDITED, "g"), {"id": "x"}, chatgpt("c3", EDITED, "g")], check=False)
    assert (done.returncode, len(alice.sessions())) == (1, 2)
    assert "in.json, record 2" in done.stderr


def test_an_import_that_was_stopped_goes_on_where_it_was(memory, alice, load, monkeypatch):
    said = [f"Message {n % 7}" for n in range(250)]
    Path("in.json").write_text(json.dumps([claude("c1", *in_a_row(*said))]))
    prepare, calls = recording.prepare, []

    def stop_at_the_second(*args, **options):
        calls.append(args)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return prepare(*args, **options)

    monkeypatch.setattr(recording, "prepare", stop_at_the_second)
    assert load(Path("in.json"), "--no-learn", check=False).returncode != 0
    assert load(Path("in.json"), "--no-learn")["turns_added"] == 150
    assert texts(alice) == said


WRONG_FILES = [
    ("sessions", "a.json", '{"results": [{"memory": "x"}]}', "mem0.*memories import"),
    ("sessions", "a.json", '[{"role": "user", "content": "x"}]', "sessions add"),
    ("sessions", "a.json", '{"format": 1, "plugins": {}}', "export-user.*import-user"),
    ("sessions", "a.csv", "content\nx", "CSV.*memories import"),
    ("sessions", "a.db", "SQLite format 3\0", "threads import"),
    ("sessions", "chat.html", "<html>", "not JSON"),
    ("sessions", "a.json", '[{"mapping": {}}, {"mapp', "cut off"),
    ("sessions", "a.json", "", "empty"),
    ("sessions", "a.json", '{"mapping": {}}' + "{}" * 1_000_000, "Give an export"),
    ("sessions", "a.zip", "PK\3\4 and no more", "cannot be read"),
    ("memories", "a.json", '[{"mapping": {}}]', "ChatGPT.*sessions import"),
    ("memories", "a.json", '[{"chat_messages": []}]', "Claude.*sessions import"),
    ("memories", "a.zip", "PK\3\4", "zip file.*sessions import"),
    ("memories", "a.xlsx", "PK\3\4", "saved as CSV"),
    ("memories", "a.json", "\0" * 3_000_000, "not JSON"),
    ("memories", "a.json", "{}" * 1_000_000, "no list named"),
    ("memories", "a.json", '{"results": [' + "{}," * 5_000_000, "over the limit"),
    ("memories", "a.json", '{"count": ' + "1" * 1_000_000 + "}", "huge number"),
]


@pytest.mark.parametrize(
    ("group", "name", "text", "told"), WRONG_FILES, ids=range(len(WRONG_FILES))
)
def test_a_wrong_file_is_told_what_it_is(memory, cli, group, name, text, told):
    Path(name).write_text(text)
    [line] = cli(group, "import", name, "--user", "alice", check=False).stderr.splitlines()
    assert re.search(f"{name}.*{told}", line)
    assert memory.list_users() == []


def test_records_are_the_same_wherever_the_window_ends(monkeypatch):
    values = [{"a": [True, None, -1.5e-7, float("-inf")], "b": '😀"\\\n' * n} for n in range(6)]
    for size in range(1, 40):
        monkeypatch.setattr(files, "_CHUNK", size)
        for text in (json.dumps(values, indent=1), "\n".join(map(json.dumps, values))):
            assert [value for _, value in files.records(io.StringIO(text))] == values


def damaged(value, chance):
    """A copy in which a few parts are missing, or are something else."""
    if chance.random() < 0.03:
        return chance.choice([None, 7, -1e300, True, "", "\0\ud800", "a", [], [[]], {}, {"a": 1}])
    if isinstance(value, dict):
        return {k: damaged(v, chance) for k, v in value.items() if chance.random() > 0.02}
    return [damaged(each, chance) for each in value] if isinstance(value, list) else value


def test_a_damaged_file_is_read_or_refused_and_never_crashes(memory):
    fact = {"id": "1", "memory": "Tea", "userId": "u", "replaced_by": "2", "categories": ["a"]}
    dated = fact | {"created_at": "2024-01-01", "expiration_date": "2999-01-01", "metadata": {}}
    graph = [{"type": "entity", "name": "Ana", "observations": ["Tall"]}] * 5
    table = 'content;tags;importance;at;metadata\r\n"a;b";x,y;0,5;5 March 2024;"{""a"": 1}"\r\n'
    chats = [[program("c", EDITED, "g")] for program in (chatgpt, claude, open_webui)]
    service, outcomes = memory.user_memory, set()
    for seed in range(int(os.environ.get("FUZZ_ROUNDS", 200))):
        chance = random.Random(seed)
        sample = chance.choice([*chats, {"results": [fact, dated]}, graph, table])
        file = Path("in.csv" if sample is table else "in.json")
        file.write_text(table if sample is table else json.dumps(damaged(sample, chance)))
        if sample in chats and seed % 5 == 0:
            file = zipped({"conversations.json": file.read_bytes()})
        if file.suffix != ".json" or seed % 7 == 0:
            data = bytearray(file.read_bytes())
            data[chance.randrange(len(data))] = chance.choice(b'\0\xff";\n\r9-{\x08')
            file.write_bytes(data)
        try:
            if sample in chats:
                session_import.import_file(service, f"u{seed}", file, account=None, learn=False)
            else:
                file_import.import_file(service, f"u{seed}", file)
            outcomes.add("read")
        except InvalidInput:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


@tool
def track(line: int) -> str:
    """Where a ferry is."""
    return "Late"


def agent(memory, *replies, middleware=()):
    model = ScriptedModel(replies=list(replies))
    return create_agent(model, [track], checkpointer=memory.checkpointer, middleware=middleware)


@pytest.fixture
def backfill(cli):
    return lambda *options: json.loads(cli("sessions", "backfill", "--json", *options).stdout)


def test_each_thread_is_recorded_for_its_owner_with_its_times(memory, alice, backfill):
    graph, times = agent(memory, "Nice.", call("track", line=4), "It is late."), []
    for text in ("I live in Lyon.", "Where is the ferry?"):
        times.append(datetime.now(UTC))
        graph.invoke({"messages": text}, config())
    times.append(datetime.now(UTC))
    graph.invoke({"messages": "I live in Oslo."}, config("friday", "bob"))
    graph.invoke({"messages": "Nobody's"}, {"configurable": {"thread_id": "other"}})

    assert backfill("--user", "alice")["turns_added"] == 5
    assert (known(memory), known(memory, "bob")) == (["I live in Lyon"], [])
    counts = backfill()
    assert (counts["turns_added"], counts["without_an_owner"]) == (2, 1)
    assert known(memory, "bob") == ["I live in Oslo"]
    first, reply, second, action, last = alice.session_history("monday", tools=True)
    assert times[0] < first.at < reply.at < times[1] < second.at < last.at < times[2]
    assert action.text == "track(line=4)"


def test_what_the_middleware_recorded_is_not_recorded_again(memory, backfill):
    agent(memory, "ok").invoke({"messages": "yes"}, config())
    looking = AIMessage("Let me look.", tool_calls=call("track", line=4).tool_calls)
    graph = agent(memory, "ok", looking, "It is late.", middleware=[MemoryMiddleware(memory)])
    for text in ("yes", "Where is the ferry?"):
        graph.invoke({"messages": text}, config())
    backfill()
    assert backfill()["turns_added"] == 0
    said = [text for _, text in transcript(memory)]
    assert said == ["yes", "ok", "yes", "ok", "Where is the ferry?", "It is late."]


def test_what_was_cleared_or_said_off_the_record_stays_out(memory, alice, backfill):
    graph = agent(
        memory, "Nice.", call("track", line=4), "Oh.", middleware=[MemoryMiddleware(memory)]
    )
    graph.invoke({"messages": "I live in Lyon."}, config())
    alice.clear()
    unrecorded = {"configurable": config()["configurable"] | {"record_memory": False}}
    graph.invoke({"messages": "I have epilepsy."}, unrecorded)
    assert backfill()["turns_added"] == 0


def test_trimmed_messages_come_in_but_not_edited_or_deleted_ones(memory, backfill):
    graph = agent(memory, "A", "B", "C", "D")
    graph.invoke({"messages": "First"}, config())
    before = graph.get_state(config()).config["configurable"]
    graph.invoke({"messages": "Edited away"}, config())
    graph.invoke({"messages": "Second"}, {"configurable": before | {"user_id": "alice"}})
    messages = graph.invoke({"messages": "Deleted"}, config())["messages"]
    removed = [RemoveMessage(each.id) for each in messages[:2] + messages[4:]]
    graph.update_state(config(), {"messages": removed})
    backfill()
    assert [text for _, text in transcript(memory)] == ["First", "A", "Second", "C"]


def test_a_thread_whose_messages_are_a_delta_channel_is_read(memory, backfill):
    def joined(state, updates):
        return functools.reduce(add_messages, updates, state)

    class State(TypedDict):
        messages: Annotated[list, DeltaChannel(joined)]

    builder = StateGraph(State).add_node("answer", lambda _: {"messages": [AIMessage("ok")]})
    graph = builder.add_edge(START, "answer").compile(memory.checkpointer)
    for given in ("One", [("user", "Two")], [{"role": "user", "content": "Three"}]):
        graph.invoke({"messages": given}, config())
    backfill()
    assert [text for _, text in transcript(memory)] == ["One", "ok", "Two", "ok", "Three", "ok"]


def test_a_thread_that_two_users_share_is_given_to_neither(open_memory, backfill):
    memory = open_memory(checkpointer={"owner_check": False})
    for user in ("alice", "bob"):
        agent(memory).invoke({"messages": f"I am {user}."}, config(user=user))
    counts = backfill()
    assert (counts["turns_added"], counts["without_an_owner"]) == (0, 1)
