import pytest
from structlog.testing import capture_logs

from agent_memory import InvalidInput, MemoryPlugin, estimate_tokens, hookimpl
from tests.core.test_search import by_topic


def add_plugin(memory, label, answer):
    class Talker(MemoryPlugin):
        name = label

        @hookimpl
        def memory_context(self, budget_tokens):
            return answer(budget_tokens)

    memory.plugins.register(Talker)
    memory.plugins.enable(label)


async def test_the_context_has_this_users_matches_from_enabled_plugins(host):
    host.notebook.add("ada", "likes tea")
    host.notebook.add("ada", "has a dog")
    host.notebook.add("bob", "hates tea")
    assert host.context("ada", "tea?") == await host.acontext("ada", "tea?") == "likes tea"
    host.plugins.disable("notebook")
    assert host.context("ada", "tea?") == ""


def lengths(texts):
    return [[len(text), 50] for text in texts]


@pytest.mark.parametrize("shared", [None, lengths])
async def test_an_index_is_searched_with_its_own_embedder(notebook_installed, open_memory, shared):
    memory, calls = open_memory(embed=shared), []
    memory.db.index("notebook", embed=by_topic)
    memory.db.index("not searched", embed=calls.append)
    memory.notebook.add("ada", "has a puppy")
    assert memory.context("ada", "dog") == await memory.acontext("ada", "dog") == "has a puppy"
    assert calls == []


def test_a_lone_plugin_gets_the_whole_budget(host):
    add_plugin(host, "greedy", lambda budget: "x" * 4 * budget)
    assert estimate_tokens(host.context("ada", budget_tokens=100)) == 100


def test_plugins_share_the_budget_and_none_is_starved(host):
    add_plugin(host, "greedy", lambda budget: "x" * 4 * budget)
    add_plugin(host, "heedless", lambda budget: "一二三\n" * 1000)
    add_plugin(host, "modest", lambda budget: "tiny")
    text = host.context("ada", budget_tokens=100)
    greedy, heedless, modest = text.split("\n\n")
    assert 90 <= estimate_tokens(text) <= 100
    assert min(estimate_tokens(greedy), estimate_tokens(heedless)) >= 35
    assert modest == "tiny"


def test_a_failing_plugin_is_logged_and_the_others_speak(host):
    add_plugin(host, "failing", lambda budget: 1 / 0)
    add_plugin(host, "fine", lambda budget: "fine")
    with capture_logs() as logs:
        assert host.context("ada") == "fine"
    assert [(log["event"], log["plugin"]) for log in logs] == [("context_failed", "failing")]


@pytest.mark.parametrize("arguments", [("",), (None,), ("ada", 5), ("ada", "tea", -1)])
def test_bad_arguments_are_refused(host, arguments):
    with pytest.raises(InvalidInput):
        host.context(*arguments)


async def test_chosen_text_passes_through_the_wrappers_that_are_enabled(host):
    class Censor(MemoryPlugin):
        name = "censor"

        @hookimpl(wrapper=True)
        def memory_context(self, user_id, query):
            return [text.replace(str(query), user_id) for text in (yield)]

    host.notebook.add("ada", "hates tea")
    host.plugins.register(Censor)
    assert host.wrap_context("notebook", "likes tea", "ada", "tea") == "likes tea"
    host.plugins.enable("censor")
    assert await host.awrap_context("notebook", "likes tea", "ada", "tea", 1) == "likes ada"
