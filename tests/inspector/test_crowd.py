"""What an operator comes for, in Chromium, among hundreds of users and in a long conversation.

A test that changes data does so for users of its own.
"""

import re
import sqlite3
import uuid
from contextlib import closing

import pytest
from playwright.sync_api import expect

from agent_memory import AgentMemory, blocking
from agent_memory.tools import Caller
from agent_memory_store import user_namespace
from agent_memory_user import UserMemory
from agent_memory_user.tools import MemoryTools
from tests.inspector import crowd
from tests.inspector.browsing import click, misfits
from tests.inspector.crowd import PHRASE, QUESTION, talk
from tests.support.agents import call, known, transcript
from tests.support.inspector import inspecting
from tests.support.servers import shared_db_url

pytestmark = pytest.mark.browser

CAP = 5


@pytest.fixture(scope="module")
def location(request, tmp_path_factory):
    return shared_db_url(request, tmp_path_factory.mktemp("crowd"))


@pytest.fixture(scope="module")
def memory(location):
    with AgentMemory(location) as memory:
        yield memory


@pytest.fixture(scope="module")
def prompts(memory):
    return crowd.fill(memory)


@pytest.fixture(scope="module")
def url(location, prompts):
    cap = {"AGENT_MEMORY_USER_MEMORY__MAX_MEMORIES_PER_USER": str(CAP)}
    with inspecting("--db", location, "inspect", "--no-browser", **cap) as url:
        yield url


def go(page, path):
    assert page.goto(page.origin + path).ok


def said(page):
    return page.get_by_role("status")


def double_click(page, name):
    """As a browser with no script sends it: twice, and the second answer is shown."""
    form = page.locator("main form")
    address, headers = page.origin + form.get_attribute("action"), {"Origin": page.origin}
    assert page.request.post(address, form={"confirm": "yes"}, headers=headers).ok
    with page.expect_navigation():
        page.get_by_role("button", name=name).dblclick()


def test_erasing_from_a_threads_page_spares_another_users_conversation_of_that_id(page, memory):
    talk(memory, "liam", "1", "I live in Cork.")
    UserMemory(memory, "mona").add_conversation("1", [{"role": "user", "content": "I love jazz."}])
    go(page, "/user/conversation?user=mona&id=1")
    expect(page.get_by_role("link", name="Open its thread")).to_have_count(0)
    click(page, "Erase conversation")
    expect(page.locator(".stays")).to_contain_text("which belongs to liam")

    go(page, "/thread?id=1")
    click(page, "Erase conversation")
    expect(page.locator(".dialog .quote")).to_contain_text("liam")
    expect(page.locator(".deleted li")).to_contain_text(["2 messages", "1 memory", "Its thread"])
    expect(page.locator(".stays")).to_contain_text("1 other user with the same id")
    double_click(page, "Erase for good")
    expect(said(page)).to_have_text("Erased.")
    assert (known(memory, "liam"), memory.checkpointer.thread_state("1")) == ([], None)
    assert transcript(memory, "1", "mona") == [("user", "I love jazz.")]
    assert known(memory, "mona") == ["I love jazz"]


def test_erasing_an_id_that_nobody_owns_asks_for_each_users_conversation(page, memory):
    users = ["xena", "Ünal b/c"]
    for user in users:
        UserMemory(memory, user).add_turn("default", "user", "Hi")
    go(page, "/thread/erase?id=default")
    page.get_by_label("xena").check()
    page.get_by_role("button", name="Erase for good").click()
    assert all(transcript(memory, "default", user) for user in users)
    page.get_by_label("Ünal").check()
    click(page, "Erase for good")
    expect(said(page)).to_have_text("Erased.")
    assert not any(transcript(memory, "default", user) for user in users)


def test_a_late_turn_shows_all_that_the_model_held(page, prompts):
    go(page, "/user/conversation?user=nora&id=long&page=13")
    with page.expect_navigation():
        page.locator("#turn-241").get_by_role("link", name="All that the model held").click()

    expect(page.locator(".theirs .bubble")).to_contain_text("Note 120:")
    request = next(each for each in prompts if "Note 120:" in each[-1].text)
    blocks = re.findall("(?s)<user_memory>.*?</user_memory>", "".join(m.text for m in request))
    shown = page.locator(".held .text").all_text_contents()
    assert "\n".join(shown) == "\n".join(blocks) and "peanuts" in blocks[0]
    expect(page.locator(".held > [aria-current]")).to_contain_text("With this message")
    (result,) = (message.text for message in request if message.type == "tool")
    assert "RabbitMQ" in result and result in page.locator(".quote .text").all_text_contents()

    go(page, "/user/conversation?user=nora&id=long&page=7")
    with page.expect_navigation():
        page.locator("#turn-121").get_by_role("link", name="All that the model held").click()
    expect(page.locator(".call")).to_have_text(re.compile(r"recall\s+query\s*queue"))
    expect(page.locator(".tool .bubble")).to_contain_text("RabbitMQ")
    expect(page.locator(".chat > li")).to_have_count(4)


def find_stopped_threads(page):
    click(page, "Threads")
    expect(page.locator(".filters a")).to_have_text(["All", "Waiting 4", "Failed 2"])
    click(page, "Waiting")
    expect(page.locator("tbody .meta:visible")).to_have_text(
        ["Waiting to go onNext to run ship", *["Waiting for approvalsend_email"] * 3]
    )
    click(page, "parcel")
    expect(page.locator(".stopped")).to_contain_text("interrupt_before")
    page.go_back()
    click(page, "approval-1")
    waits = page.locator(".stopped")
    expect(waits.locator("dt, dd")).to_have_text(
        ["to", "boss1@example.com", "subject", "Kündigung"]
    )
    expect(waits).to_contain_text("send_email")
    click(page, "Threads", "Failed")
    expect(page.locator("tbody .meta:visible")).to_contain_text(["The card was declined"] * 2)
    click(page, "payment-0")
    expect(page.locator(".stopped")).to_contain_text(re.compile(r"charge\s+ValueError.*declined"))


def find_what_was_said(page):
    for typed, marked in [
        (QUESTION, QUESTION),
        (PHRASE.upper(), PHRASE),
        ("Rabbit", "Rabbit"),
    ]:
        go(page, f"/user/conversations?user=nora&q={typed}")
        first = page.locator(".row").first
        expect(first.locator("mark")).to_have_text(marked)
        with page.expect_navigation():
            first.click()
        expect(page.locator(":target mark")).to_have_text(marked)
        expect(page.locator(":target mark")).to_be_in_viewport()


def find_users_items_and_memories(page):
    for path, typed, row, marked in [
        ("/?", "garcia", "María García", "García"),
        ("/?", "émile", "Émile Zola", "Émile"),
        ("/?", "иван", "Иван Петров", "Иван"),
        ("/?", "EXAMPLE.com", "ada@example.com", "example.com"),
        ("/store?", "invoice-7", "Invoice-77", "Invoice-7"),
        ("/user/memories?user=nora&", "Postgres", "Our database is PostgreSQL 16", "PostgreS"),
        ("/threads?", "PAYMENT-1", "payment-1", "payment-1"),
    ]:
        go(page, f"{path}q={typed}")
        expect(page.locator(".row").first).to_have_text(row)
        expect(page.locator(".row mark").first).to_have_text(marked)


def preview_with_shared_memory_and_an_agent(page):
    go(page, "/user/preview?user=nora")
    page.get_by_label("If this user said").fill("How do I pay, and when do we close?")
    click(page, "Preview")
    expect(page.locator("main")).not_to_contain_text(re.compile("closes at six|by invoice"))
    page.get_by_label("acme").check()
    page.get_by_label("Agent").select_option("billing")
    click(page, "Preview")
    expect(
        page.locator(".prompt a").filter(has_text=re.compile("at six|by invoice"))
    ).to_have_count(2)
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_label("Add a shared id").fill("amce")
    click(page, "Preview")
    expect(page.get_by_role("alert")).to_contain_text("amce")


MAIN_PATHS = [
    find_stopped_threads,
    find_what_was_said,
    find_users_items_and_memories,
    preview_with_shared_memory_and_an_agent,
]


@pytest.mark.parametrize("path", MAIN_PATHS)
def test_an_operator_can(page, path):
    path(page)


@pytest.mark.sqlite_only
def test_the_main_paths_on_postgres_with_an_embedder(open_page, postgres_server):
    location, embed = postgres_server.new_database(), "tests.store.embedders:by_topic"
    with AgentMemory(location, embed=embed) as memory:
        crowd.fill(memory, exchanges=20)
    with inspecting("--db", location, "inspect", "--no-browser", AGENT_MEMORY_EMBED=embed) as url:
        page = open_page(url)
        for path in MAIN_PATHS:
            path(page)
        go(page, "/user/memories?user=nora&q=coffee")
        expect(page.locator(".list li").first).to_contain_text(re.compile("espresso[^/]*Similar"))
        go(page, "/user/conversation/end?user=nora&id=long")
        click(page, "All that the model held")
        expect(page.locator(".held")).to_contain_text("peanuts")
        go(page, "/thread/erase?id=long")
        expect(page.locator(".deleted")).to_contain_text("40 messages")
        click(page, "Erase for good")
        expect(page.locator(".row")).to_have_text(["old", "older"])


def test_the_exact_phrase_comes_before_the_ranked_matches(page):
    go(page, f"/user/conversations?user=nora&q={PHRASE}")
    expect(page.locator(".list li")).to_have_count(20)
    expect(page.locator(".list li:not(:first-child)").get_by_text("Similar")).to_have_count(19)


def test_a_preview_says_why_a_match_was_left_out(page, memory):
    wen = UserMemory(memory, "wen")
    notes = [f"The boat trip number {n} went to the {n}th island." for n in range(12)]
    said = ["The password of my boat is tulip77.", "I love my boat.", *notes]
    wen.add_conversation("w1", [{"role": "user", "content": text} for text in said])
    wen.forget(wen.remember("I love my boat"))
    UserMemory(memory, "wen", agent="harbour").add_turn("w2", "user", "The boat fee is paid.")

    go(page, "/user/preview?user=wen&message=boat&budget=200")
    for words, reason in [
        ("tulip77", "holds a secret"),
        ("I love my boat", "was forgotten"),
        ("boat fee", "another agent"),
        ("boat trip", re.compile(r"Rank \d+[^/]*no room")),
    ]:
        expect(page.locator(".left-out li", has_text=words).first).to_contain_text(reason)
    expect(page.locator(".prompt")).not_to_contain_text(re.compile("tulip77|love my boat|fee"))


def test_the_profile_loses_nothing_and_saves_all_or_nothing(page, memory):
    olga = UserMemory(memory, "olga")
    olga.update_profile("Olga", {"job": "pilot", "pet": "cat"})
    olga.update_preference("seat", "aisle")
    go(page, "/user/profile?user=olga")
    page.get_by_label("Name").fill("Olga K")
    page.get_by_label("Background").fill('{"job": "captain"}')
    page.get_by_label("Time zone").fill("Europe/Oslo")
    page.get_by_label("Other preferences").fill('{"seat": "window"}')
    page.get_by_label("Summary").fill("x" * 100_001)
    olga.update_preference("meal", "vegan")
    olga.update_profile(context={"job": "pilot", "pet": "cat", "city": "Riga"})

    click(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    assert "422" in page.errors.pop()
    assert (olga.get_profile().name, olga.load_preferences().custom_settings["seat"]) == (
        "Olga",
        "aisle",
    )
    page.get_by_label("Summary").fill("Flies.")
    click(page, "Save")
    profile, chosen = olga.get_profile(), olga.load_preferences()
    assert (profile.name, profile.summary, chosen.timezone) == ("Olga K", "Flies.", "Europe/Oslo")
    assert profile.context == {"job": "captain", "city": "Riga"}
    assert chosen.custom_settings == {"seat": "window", "meal": "vegan"}
    click(page, "Save")
    expect(said(page)).to_contain_text("nothing was saved")


def test_adding_a_memory_says_what_happened(page, memory):
    def add(content, importance):
        go(page, "/user/memories/new?user=pia")
        page.get_by_label("Content").fill(content)
        page.get_by_label("Importance").fill(importance)
        click(page, "Add")

    for n in range(CAP - 1):
        UserMemory(memory, "pia").remember(f"Owns boat number {n}", importance=0.8)
    add("Plays chess", "0.8")
    expect(said(page)).to_have_text("The memory was added.")
    add("plays chess.", "0.8")
    expect(said(page)).to_contain_text("Nothing was added")
    add("Likes plums", "0.1")
    expect(page.get_by_role("alert")).to_contain_text("at their limit")
    expect(page.get_by_label("Content")).to_have_value("Likes plums")
    assert "422" in page.errors.pop() and "Likes plums" not in known(memory, "pia")
    add("Sails", "1")
    expect(said(page)).to_contain_text("a less important one was deleted")
    assert len(known(memory, "pia")) == CAP and "Sails" in known(memory, "pia")


def test_forgetting_counts_what_is_deleted_and_marks_the_request_that_lost_a_line(page, memory):
    talk(memory, "quinn", "q1", "I live in Lyon.")
    talk(memory, "quinn", "q2", "Where do I live?")
    go(page, "/user/memories?user=quinn")
    click(page, "I live in Lyon", "Forget")
    expect(page.locator(".stays li")).to_contain_text(["1 message", "state of threads", "Backups"])
    double_click(page, "Forget for good")
    expect(said(page)).to_have_text("Forgotten.")

    go(page, "/user/conversation?user=quinn&id=q2")
    expect(page.locator("#turn-1")).to_contain_text("Lines were removed")
    click(page, "All that the model held")
    expect(page.locator("main")).to_contain_text("Lines were removed")
    expect(page.locator("main")).not_to_contain_text("Lyon")


def test_erasing_a_user_counts_their_threads_and_items(page, memory):
    for thread in ("r1", "r2"):
        talk(memory, "rita", thread, "Hello", record=False)
    for key in "abc":
        memory.store.put(user_namespace("rita"), key, {})
    go(page, "/user/erase?user=rita")
    expect(page.locator(".deleted li")).to_contain_text(["2 threads", "3 items in the store"])
    expect(page.locator(".stays")).to_contain_text("Backups")
    page.get_by_label("I understand").check()
    double_click(page, "Erase for good")
    expect(said(page)).to_have_text("Erased.")
    assert memory.list_users("rita") == []


@pytest.mark.clear_only
def test_health_is_fresh_after_an_erasure(page, memory, location):
    UserMemory(memory, "sam").remember("Keeps bees")
    go(page, "/health")
    before = page.locator(".tiles dd").all_text_contents()
    go(page, "/user/erase?user=sam")
    page.get_by_label("I understand").check()
    with closing(sqlite3.connect(location, isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT COUNT(*) FROM memory_users")  # It keeps the bytes in the file.
        click(page, "Erase for good")
        expect(said(page)).to_contain_text("A reader kept the bytes")
        click(page, "Health")
    assert before[0] == "All is well" != page.locator(".tiles dd").first.text_content()
    memory.sweep()


def test_a_corrected_memory_says_who_changed_it(page, memory):
    talk(memory, "tess", "t1", "I live in Lyon.", "I love jazz.")
    jazz, lyon = UserMemory(memory, "tess").list_memories()
    correct = blocking(MemoryTools.correct)  # The tool that MCP clients have.
    correct(MemoryTools(memory.user_memory), Caller("tess"), jazz.id, "I love opera")
    go(page, f"/user/memory?user=tess&id={lyon.id}")
    page.get_by_label("Content").fill("I live in Nice")
    click(page, "Save")
    expect(page.locator("section .notice")).to_contain_text("Changed by an operator")
    expect(page.locator("section .notice time")).to_be_visible()

    click(page, "Memories")
    expect(page.locator(".list .meta")).to_contain_text(["by the agent", "by an operator"])
    go(page, "/user/conversation?user=tess&id=t1")
    expect(page.locator("#turn-1 .learned .ended")).to_have_text("I live in Lyon")
    expect(page.locator("#turn-1 .learned")).to_contain_text("Changed by an operator")


def test_a_reply_reads_as_markdown_and_runs_and_loads_nothing(page):
    for path in ("/user/conversation?user=dee&id=deploy", "/thread?id=deploy"):
        go(page, path)
        reply = page.locator(".ours .bubble")
        expect(reply.locator("ol li")).to_have_text(["Run this first", "Then make"])
        expect(reply.locator("pre")).to_have_text('echo "<b>done</b>"')
        expect(reply.locator("td")).to_have_text(["db", "5432"])
        expect(reply).to_contain_text("the manual https://docs.example/a")
        expect(reply).to_contain_text("<script>")
        expect(reply.locator("a, img, script, b, [style]")).to_have_count(0)


def test_a_delta_channel_is_marked_as_updates(page):
    go(page, "/thread?id=delta")
    expect(page.locator(".notice")).to_contain_text("Updates, not the state")
    expect(page.locator(".chat > li").last).to_have_text("Removalm1")
    go(page, "/thread?id=deploy")
    expect(page.locator(".notice")).to_have_count(0)


def test_conversations_with_uuids_have_a_first_line_and_a_date(page):
    for path in ("/user/conversations?user=user-042", "/threads?user=user-042"):
        go(page, path)
        row = page.get_by_role("row", name=str(uuid.UUID(int=42)))
        expect(row.locator(".first-line")).to_have_text("Ticket 42")
        expect(row.locator("time").last).to_be_visible()


def test_a_folder_of_the_store_is_opened_by_an_id_with_a_period(page):
    go(page, "/store?ns=users&ns=ada@example.com")
    expect(page.get_by_role("heading", level=1)).to_have_text("ada@example.com")
    expect(page.locator(".row")).to_have_text(["Invoice-77"])


def test_one_message_is_forgotten_and_a_user_is_cleared(page, memory):
    talk(memory, "uma", "u1", "I live in Lyon.", "I love jazz.")
    go(page, "/user/conversation?user=uma&id=u1")
    with page.expect_navigation():
        page.locator("#turn-1").get_by_role("link", name="Forget").click()
    expect(page.locator(".deleted")).to_contain_text("1 memory that was learned only here")
    double_click(page, "Forget for good")
    expect(page.locator(".theirs .bubble")).to_have_text(["I love jazz."])
    assert known(memory, "uma") == ["I love jazz"]

    click(page, "Clear memory")
    expect(page.locator(".deleted li")).to_contain_text(["1 memory", "3 messages"])
    expect(page.locator(".stays")).to_contain_text("1 thread")
    page.get_by_label("I understand").check()
    double_click(page, "Clear for good")
    assert known(memory, "uma") == transcript(memory, "u1", "uma") == []
    talk(memory, "uma", "u2", "I love tea.")
    assert known(memory, "uma") == ["I love tea"]


def test_proposals_are_accepted_or_refused(page, memory):
    texts = ["The gate is on Elm Street", "Lunch is free"]
    replies = [call("remember", content=text, share=True) for text in texts]
    sharing = {"shared": ["guild"], "propose": True}
    talk(memory, "vic", "v1", "Tell everyone.", replies=replies, **sharing)
    click(page, "Users", "2 proposals", "Refuse")
    expect(said(page)).to_contain_text("refused")
    click(page, "Accept")
    expect(page.locator("main")).to_contain_text("No proposals wait")
    assert (known(memory, "guild"), known(memory, "vic")) == (texts[:1], sorted(texts))


def test_a_copied_cookie_is_refused_after_signing_out(open_page):
    page, other = open_page(), open_page(locale="zh-CN")
    (cookie,) = page.context.cookies()
    copy = {"Cookie": f"{cookie['name']}={cookie['value']}"}
    assert other.request.get(page.origin, headers=copy).status == 200
    click(page, "Sign out")
    assert other.request.get(page.origin, headers=copy).status == 401
    go(other, "/")


def test_the_pages_of_real_data_fit_a_phone(open_page):
    page = open_page(width=340, locale="zh-CN")
    for path in (
        "/threads?status=waiting",
        "/thread?id=approval-0",
        "/thread?id=payment-0",
        "/thread?id=parcel",
        "/thread?id=deploy",
        "/user/conversations?user=user-042",
        f"/user/conversations?user=nora&q={PHRASE}",
    ):
        go(page, path)
        assert misfits(page) == [], path
