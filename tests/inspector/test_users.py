"""The screens about one user: what they show, and what their forms change."""

from datetime import UTC, datetime, timedelta

import pytest

from agent_memory import clock, estimate_tokens
from agent_memory_inspector.paging import PAGE_SIZE
from agent_memory_user import UserMemory
from tests.checkpointer.graphs import chat
from tests.support.agents import known
from tests.support.notebook import NotebookPlugin


def test_users_are_listed_with_counts_and_found_by_id_or_name(memory, site, alice):
    alice.remember("Allergic to peanuts", at="2025-01-01")
    for speaker in ("user", "assistant"):
        alice.add_turn("monday", speaker, "Hello", at="2025-03-05T09:30")
    memory.store.put(("users", "lidl"), "note", {})

    assert site().texts("tbody tr")[0] == "A Alice Liddell alice 1 1 2 2025-03-05 09:30 UTC"
    assert site().submit("Search", q="lid").texts(".row") == ["Alice Liddell", "lidl"]
    assert "Nothing was found" in site().submit("Search", q="%").text


def test_memories_are_searched_and_filtered(memory, site, alice):
    for city in ("Lyon", "Oslo"):
        alice.remember(f"I live in {city}", key="home")
    alice.remember("我喜欢喝咖啡", "preference")
    UserMemory(memory, "alice", agent="billing").remember("Pays by card")
    page = site().follow("Alice")

    def found(**typed):
        return page.submit("Search", **typed).texts(".row")

    assert found() == ["Pays by card", "我喜欢喝咖啡", "I live in Oslo"]
    assert found(q="咖啡") == found(category="preference") == ["我喜欢喝咖啡"]
    assert sorted(found(q="live", ended="1")) == ["I live in Lyon", "I live in Oslo"]
    general, billing = [option["value"] for option in page.html.select("[name=scope] option")[1:]]
    assert (found(scope=billing), found(scope=general)) == (found()[:1], found()[1:])


def test_a_memory_is_added_corrected_and_forgotten(site, alice):
    form = site("/user/memories", user="alice").follow("Add a memory")
    typed = {"tags": "food，health", "metadata": '{"by": "desk"}', "expires_at": "2999-01-02T03:04"}
    page = form.submit("Add", content="Allergic to\r\npeanuts", agent="chef", **typed)
    (entry,) = alice.list_memories()
    assert (entry.content, entry.tags) == ("Allergic to\npeanuts", ["food", "health"])
    assert (entry.metadata, entry.agent) == ({"by": "desk"}, "chef")
    assert entry.expires_at == datetime(2999, 1, 2, 3, 4, tzinfo=UTC)

    page = page.follow("peanuts").submit("Save", content="Allergic to walnuts", expires_at="")
    assert (alice.get(entry.id).content, alice.get(entry.id).expires_at) == (
        "Allergic to walnuts",
        None,
    )
    assert page.texts(".timeline .text") == ["Allergic to walnuts", "Allergic to peanuts"]

    assert "Forgotten" in page.follow("Forget").submit("Forget for good").text
    assert alice.list_memories() == []


def test_a_field_that_was_left_alone_is_not_written(site, alice):
    memory_id = alice.remember("Two\r\nlines", tags=["a, b", "c\nd"], importance=1 / 3)
    page = site("/user/memory", user="alice", id=memory_id)
    meanwhile = alice.update(memory_id, "Learned while the form was open")

    page.submit("Save", category="context")
    assert vars(alice.get(memory_id)) == vars(meanwhile) | {"category": "context"}


@pytest.mark.parametrize(
    "typed, cause",
    [
        ({"importance": "7"}, "importance"),
        ({"importance": "much"}, "importance"),
        ({"metadata": "{oops"}, "not JSON"),
        ({"metadata": "[1]"}, "JSON object"),
        ({"expires_at": "soon"}, "ISO 8601"),
        ({"category": " "}, "blank"),
    ],
)
def test_a_bad_field_is_named_and_what_was_typed_stays(site, alice, typed, cause):
    page = site("/user/memory", user="alice", id=alice.remember("Old"))
    for form, button in ((page, "Save"), (site("/user/memories/new", user="alice"), "Add")):
        refused = form.submit(button, content="New", **typed)
        assert refused.status == 422 and cause in refused.texts("[role=alert]")[0]
        assert refused.texts("#content") == ["New"]
    assert [entry.content for entry in alice.list_memories()] == ["Old"]


def test_the_profile_and_preferences_are_changed(site, alice):
    alice.update_preference("response_style", "concise")
    alice.update_preference("pet", "cat")
    page = site("/user/profile", user="alice")
    assert page.html.select_one("#timezone")["placeholder"] == "UTC"

    page = page.submit(
        "Save profile and preferences", name="爱丽丝", context='{"job": "pilot"}', summary="Flies."
    )
    profile = alice.get_profile()
    assert (profile.name, profile.context, profile.summary) == (
        "爱丽丝",
        {"job": "pilot"},
        "Flies.",
    )

    typed = {"response_style": "", "max_response_length": "50", "others": '{"seat": "aisle"}'}
    refused = page.submit("Save profile and preferences", timezone="Mars", **typed)
    assert "IANA" in refused.text and alice.load_preferences().response_style == "concise"
    refused.submit(
        "Save profile and preferences", timezone="europe/oslo", preferred_formats="text, table"
    )
    chosen = alice.load_preferences()
    assert (chosen.timezone, chosen.response_style) == ("Europe/Oslo", "professional")
    assert (chosen.max_response_length, chosen.preferred_formats) == (50, ["text", "table"])
    assert chosen.custom_settings == {"seat": "aisle"}


def test_a_conversation_shows_what_the_model_was_sent_and_what_was_learned(site, say, alice):
    alice.remember("I am allergic to peanuts")
    alice.add_turn("old", "user", "Let's use RabbitMQ for the queue.", at="2025-02-01")
    model = say("What did we decide about the queue?", "I live in Lyon. My password is tulip77.")

    page = site("/user/conversations", user="alice").follow("monday")
    sent = "\n".join(cell.text for cell in page.html.select("#turn-1 .prompt .text"))
    assert "RabbitMQ" in sent and model.prompts[0][-1].text.startswith(sent)
    assert page.texts("#turn-3 .learned a") == ["I live in Lyon"]
    assert page.texts("#turn-3 .plain .text") == ["I live in Lyon."]
    assert page.follow("peanuts").texts("#content") == ["I am allergic to peanuts"]
    quoted = page.follow("RabbitMQ")
    assert quoted.texts(".toolbar h2") == ["old"] and "Open its thread" not in quoted.text
    assert page.follow("Open its thread").texts("h1") == ["monday"]


def test_what_was_learned_is_struck_out_only_once_it_has_ended(site, say, alice):
    say("I live in Lyon.")
    (lyon,) = alice.list_memories()
    alice.remember("I live in Oslo", key=lyon.key, at=clock.now() + timedelta(days=30))
    page = site("/user/conversation", user="alice", id="monday")
    assert page.texts(".learned a") == ["I live in Lyon"] and not page.texts(".ended")

    alice.remember("I live in Rome", key=lyon.key)
    assert site("/user/conversation", user="alice", id="monday").texts(".ended") == [lyon.content]


@pytest.mark.parametrize(
    "reply", ["- " * 50 + "deep", "[x]: deep", "# deep" + " x" * 20_000], ids=len
)
def test_markdown_hides_no_text(site, alice, reply):
    alice.add_turn("monday", "assistant", reply)
    assert "deep" in site("/user/conversation", user="alice", id="monday").texts(".bubble")[0]


def test_a_memory_and_a_search_lead_to_the_message_on_its_page(site, alice):
    said = ["Hello"] * PAGE_SIZE * 2 + ["I live in Lyon."]
    alice.add_conversation("long", [{"role": "user", "content": text} for text in said])
    memories = site("/user/memories", user="alice")

    for page in (
        memories.follow("Where it was said"),
        memories.follow("Lyon").follow("I live in Lyon."),
        site("/user/conversations", user="alice").submit("Search", q="Lyon").follow("Lyon"),
    ):
        assert page.texts(f"#{page.response.url.fragment} .bubble") == ["I live in Lyon."]
    end = site("/user/conversations", user="alice").follow("", "td.end a")
    assert end.texts(".bubble") == ["I live in Lyon."]


def test_a_preview_shows_each_plugins_lines_with_tokens_and_scores(open_memory, open_site):
    memory = open_memory(plugins=[NotebookPlugin])
    UserMemory(memory, "alice").remember("I love hiking")
    memory.notebook.add("alice", "Bought hiking boots")
    form = open_site(memory)("/user/preview", user="alice")

    page = form.submit("Preview", message="Where should I go hiking?")
    assert [heading.split()[0] for heading in page.texts("h2")] == ["notebook", "user_memory"]
    rows = {row.td.text: [n.text for n in row.select(".n")] for row in page.html.select("tbody tr")}
    assert int(rows["Bought hiking boots"][1]) >= estimate_tokens("Bought hiking boots")
    assert [float(score) > 0 for text, (score, _) in rows.items() if "love" in text] == [True]
    assert "Nothing would be added" in form.submit("Preview", message="hiking", budget="0").text


def test_a_conversation_is_erased_with_what_it_taught(memory, site, say):
    say("I live in Lyon.")
    say("I love hiking.", thread="tuesday")
    page = site("/user/conversation", user="alice", id="monday").follow("Erase conversation")

    page = page.submit("Erase for good")
    assert page.texts("[role=status], .row") == ["Erased.", "tuesday"]
    assert known(memory) == ["I love hiking"] and not memory.checkpointer.thread_state("monday")


def test_a_thread_with_no_owner_is_erased_only_with_the_conversations_that_are_ticked(memory, site):
    def ticked(page):
        return {box["name"]: "on" for box in page.html.select("[type=checkbox]")}

    chat(memory.checkpointer).invoke({"messages": "Hi"}, {"configurable": {"thread_id": "1"}})
    mona, newcomer = UserMemory(memory, "mona"), UserMemory(memory, "李 a/b+c")
    mona.add_turn("1", "user", "Hi")
    page = site("/thread", id="1").follow("Erase conversation")
    assert page.texts(".check") == ["mona 1 message Erase only this"]
    assert "Nothing was erased" in page.submit("Erase for good").text
    newcomer.add_turn("1", "user", "Hi")
    page = page.submit("Erase for good", **ticked(page))
    assert "Nothing was erased" in page.text and mona.sessions() and newcomer.sessions()

    page.follow(selector="[href*=mona]").submit("Erase for good")
    assert not mona.sessions() and newcomer.sessions() and memory.checkpointer.thread_state("1")
    assert "Erased." in page.submit("Erase for good", **ticked(page)).text
    assert not (newcomer.sessions() or memory.checkpointer.thread_state("1"))


def test_a_user_is_exported_and_erased(memory, site, say):
    say("I live in Lyon.")
    page = site("/user/memories", user="alice")
    exported = site.http.get(page.html.select_one("[href*=export]")["href"]).json()

    page = page.follow("Erase user").submit("Erase for good", confirm="yes")
    assert page.texts("[role=status], .row") == ["Erased.", "operator"]
    memory.readmit_user("alice")
    assert known(memory) == []
    memory.import_user(exported)
    assert known(memory) == ["I live in Lyon"]


def test_a_search_that_is_longer_than_any_id_finds_no_user(site, alice):
    page = site("/", q="a" * 2000)
    assert page.status == 200 and page.texts("h2") == ["Nothing was found"]
