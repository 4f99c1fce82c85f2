"""Each request of a thread begins with the one before it, as providers' real clients send them."""

import json
import random
import re
from collections import Counter
from itertools import pairwise

import anthropic
import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, wrap_model_call
from langchain_anthropic import ChatAnthropic
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from agent_memory import MemoryPlugin, estimate_tokens, hookimpl
from agent_memory_user import UserMemory
from agent_memory_user.agent import MemoryMiddleware, memory_tools, with_memory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.support.agents import agent_for, config
from tests.support.claude_server import claude_server, thoughts
from tests.support.openai_server import KEY, openai_server

PAST = {
    "queue": ["Kafka or RabbitMQ for the queue?", "RabbitMQ is simpler.", "OK, go with that."],
    "trip": ["I booked a ryokan in Kyoto for May.", "Kyoto is lovely in May."],
    "garden": ["我的番茄叶子发黄了，怎么办？", "番茄可能缺氮，可以施肥。"],
}
SAID = [
    "Hi!",
    "What did we decide about the queue?",
    "I live in Lyon.",
    "Where did I book my ryokan?",
    "I moved to Oslo.",
    "Thanks.",
    "我的番茄上次是什么问题？",
    "I'm allergic to peanuts.",
    "What is the capital of Peru?",
    "What is my dog called?",
    "Keep replies under 20 words.",
    "Which instrument do I play?",
]
CALLS = [
    ("book", {"what": "lunch"}),
    ("recall", {"query": "queue"}),
    ("remember", {"content": "I keep bees"}),
]
FACTS = [("My dog is called Rex", "dog"), ("I play the oboe", None), ("My dog is Fido", "dog")]


@tool
def book(what: str) -> str:
    """Book something."""
    return f"Booked {what}."


def by_middleware(model, memory, saver):
    middleware = [MemoryMiddleware(memory)]
    options = {"system_prompt": "Be kind.", "middleware": middleware, "checkpointer": saver}
    return create_agent(model, [book], **options)


def by_hand(model, memory, saver):
    tools = [book, *memory_tools(memory)]
    remembering = with_memory(model, memory).bind_tools(tools)

    def answer(state):
        return {"messages": remembering.invoke([SystemMessage("Be kind."), *state["messages"]])}

    graph = StateGraph(MessagesState).add_node(answer).add_node(ToolNode(tools))
    graph.add_edge(START, "answer").add_edge("tools", "answer")
    return graph.add_conditional_edges("answer", tools_condition).compile(saver)


@pytest.fixture
def claude():
    with claude_server() as server:
        thinking = {"type": "enabled", "budget_tokens": 1024}
        options = {"api_key": KEY, "max_tokens": 2048, "max_retries": 0, "thinking": thinking}
        server.model = ChatAnthropic(model="claude-sonnet-4-5", base_url=server.url, **options)
        yield server


@pytest.fixture
def gpt():
    with openai_server() as server:
        server.model = ChatOpenAI(model="gpt", base_url=server.env["OPENAI_BASE_URL"], api_key=KEY)
        yield server


@pytest.fixture(params=["claude", "gpt"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def alice(memory):
    alice = UserMemory(memory, "alice")
    alice.remember("I work as a nurse")
    for session, texts in PAST.items():
        said = zip(("user", "assistant", "user"), texts, strict=False)
        alice.add_conversation(session, said, at="2026-03-05", learn=False)
    return alice


class Chat:
    """One thread. It notes which request each later request must begin with."""

    def __init__(self, server, open_memory, build=by_middleware, *, saver=True):
        self.server, self.open, self.build, self._saver = server, open_memory, build, saver
        self.turns, self.pairs = [(config(), [], None)], []
        self.restart()

    def restart(self):
        memory = self.open()
        saver = memory.checkpointer if self._saver else None
        self.graph = self.build(self.server.model, memory, saver)

    def fork(self, turns_back):
        del self.turns[max(len(self.turns) - turns_back, 2) :]

    def say(self, text, *calls):
        (where, history, last), done = self.turns[-1], len(self.server.requests)
        self.server.replies = [*calls, f"Answer {done}."]
        given = [message.model_copy(update={"id": None}) for message in history]
        state = self.graph.invoke({"messages": [*given, HumanMessage(text)]}, where)
        sent = self.server.requests[done:]
        self.pairs += pairwise([last, *sent] if last else sent)
        if self._saver:
            latest = self.graph.get_state(config()).config["configurable"]
            self.turns.append(({"configurable": latest | {"user_id": "alice"}}, [], sent[-1]))
        else:
            self.turns.append((where, state["messages"], sent[-1]))
        assert "<user_memory>" not in repr(state)
        return json.dumps(sent[-1], ensure_ascii=False)

    def check_growth(self):
        for before, after in self.pairs:
            begun = after | {"messages": after["messages"][: len(before["messages"])]}
            assert json.dumps(begun) == json.dumps(before)
            assert len(after["messages"]) > len(before["messages"])


def added(request):
    """Our blocks in the users' messages."""
    contents = (each["content"] for each in request["messages"] if each["role"] == "user")
    texts = (each for each in contents if isinstance(each, str) and each.startswith("<user_m"))
    return [text.partition("</user_memory>")[0] for text in texts]


def test_the_server_refuses_thinking_after_a_system_prompt_that_changes(claude):
    @wrap_model_call
    def counting(request, handler):
        return handler(request.override(system_message=SystemMessage(f"{len(request.messages)}")))

    agent = create_agent(claude.model, middleware=[counting])
    messages = agent.invoke({"messages": "Hi"})["messages"]
    with pytest.raises(anthropic.BadRequestError, match="signature"):
        agent.invoke({"messages": [*messages, "Again"]})


@pytest.mark.parametrize("saver", [True, False], ids=["saver", "whole history"])
@pytest.mark.parametrize("build", [by_middleware, by_hand])
def test_twenty_turns_with_tools_new_facts_a_restart_and_a_fork(
    server, open_memory, alice, build, saver
):
    chat = Chat(server, open_memory, build, saver=saver)
    for turn in range(20):
        if turn in (4, 10, 14):
            content, key = FACTS[(4, 10, 14).index(turn)]
            alice.remember(content, key=key)
        if turn == 8:
            chat.restart()
        if turn == 16:
            chat.fork(2)
        last = chat.say(SAID[turn % len(SAID)], *CALLS[turn % 5 : turn % 5 + 2])

    chat.check_growth()
    ours = "\n".join(added(server.requests[-1]))
    assert all(word in ours for word in ("RabbitMQ", "Kyoto", "缺氮", "Rex", "Fido", "oboe"))
    assert last.count("nurse") == 1
    lines = Counter(line for line in ours.splitlines() if line.startswith(("- ", "user")))
    assert max(lines.values()) == 1
    if hasattr(server, "refused"):
        answers = [each for each in server.requests[-1]["messages"] if each["role"] == "assistant"]
        assert server.refused == [] and len(thoughts(server.requests[-1])) == len(answers)


def test_a_preference_stays_where_it_was_sent_when_its_repeat_is_left_behind(
    claude, open_memory, alice
):
    chat = Chat(claude, open_memory)
    chat.say("Keep replies under 20 words.")
    chat.say("What is my dog called?")
    [entry] = alice.list_memories(category="instruction")
    alice.update(entry.id, f"{entry.content}, really")
    chat.say("Keep replies under 20 words.")
    chat.fork(1)
    chat.say("Hi!")
    chat.check_growth()


def random_run(chat, alice, chance, *, forgetting):
    for _ in range(14):
        roll = chance.random()
        if roll < 0.25:
            content, key = chance.choice(FACTS)
            alice.remember(content, key=key)
        elif roll < 0.35:
            entry = chance.choice(alice.list_memories())
            alice.update(entry.id, f"{entry.content}, really")
        elif roll < 0.45:
            alice.update_preference("response_style", chance.choice(["casual", "concise", None]))
        elif roll < 0.55:
            chat.restart()
        elif roll < 0.7:
            chat.fork(chance.randint(1, 3))
        elif forgetting and roll < 0.85 and len(entries := alice.list_memories()) > 1:
            alice.forget(chance.choice(entries).id)
        elif forgetting:
            chat.open().erase_thread(chance.choice(list(PAST)), scrub=False)
        chat.say(chance.choice(SAID), *chance.sample(CALLS, chance.choice([0, 0, 1, 2])))


SEEDS = [*range(4), *(pytest.param(seed, marks=pytest.mark.stress) for seed in range(4, 40))]


@pytest.mark.parametrize("forgetting", [False, True], ids=["growing", "forgetting"])
@pytest.mark.parametrize("seed", SEEDS)
def test_no_random_run_is_refused(claude, open_memory, alice, seed, forgetting):
    chat = Chat(claude, open_memory, (by_middleware, by_hand)[seed % 2], saver=seed % 4 < 2)
    random_run(chat, alice, random.Random(seed), forgetting=forgetting)

    assert claude.refused == []
    if not forgetting:
        chat.check_growth()


def test_forgotten_text_leaves_at_once_with_the_thinking_after_it(claude, open_memory, alice):
    chat = Chat(claude, open_memory)
    chat.say("Hi!")
    oboe = alice.remember("I play the oboe")
    assert "oboe" in chat.say("Which instrument do I play?")
    chat.say("Thanks.")

    alice.forget(oboe)
    assert "oboe" not in chat.say("Thanks again.")
    chat.pairs.clear()
    chat.say("Bye.")
    chat.check_growth()
    assert [at for at, _ in thoughts(claude.requests[-1])] == [1, 7] and claude.refused == []


def test_a_thread_from_before_the_middleware_goes_on(claude, open_memory, alice):
    chat = Chat(
        claude, open_memory, lambda model, _, saver: create_agent(model, checkpointer=saver)
    )
    chat.say("Hi!")
    chat.build = by_middleware
    chat.restart()

    assert "nurse" in chat.say("Hello again.")
    chat.say("Bye.")
    assert claude.refused == [] and len(thoughts(claude.requests[-1])) == 1


def test_two_agents_of_a_graph_each_have_requests_that_grow(gpt, open_memory, alice):
    def two_agents(model, memory, saver):
        graph = StateGraph(MessagesState).add_edge(START, "triage").add_edge("triage", "billing")
        for name in ("triage", "billing"):
            middleware = [MemoryMiddleware(memory, agent=name)]
            graph.add_node(name, create_agent(model, system_prompt=name, middleware=middleware))
        return graph.compile(saver)

    chat = Chat(gpt, open_memory, two_agents)
    for said in SAID[:6]:
        chat.say(said)

    chat.pairs = [*pairwise(gpt.requests[::2]), *pairwise(gpt.requests[1::2])]
    chat.check_growth()
    assert all("RabbitMQ" in "".join(added(request)) for request in gpt.requests[-2:])


def blocks_of(prompt):
    """Those after the thread's first."""
    later = [each.text for each in prompt if each.type == "human"][1:]
    return [text.rpartition("\n\n")[0] for text in later if text.startswith("<user_memory>")]


def test_however_long_a_thread_is_our_text_stays_under_three_budgets_or_a_fifth(memory):
    alice, model = UserMemory(memory, "alice"), ScriptedModel()
    notes = [f"My parcel{n} was left at the green door of house number {n}." for n in range(60)]
    for number, note in enumerate(notes):
        alice.add_turn(f"old-{number}", "user", note, at="2026-03-05")
    agent = agent_for(memory, model, budget_tokens=200)
    for number in range(60):
        model.replies = ["A long reply. " * 150 * (number >= 45) or "OK."]
        agent.invoke({"messages": f"Where was my parcel{number} left?"}, config())
        whole = estimate_tokens("".join(each.text for each in model.prompts[-1]))
        assert estimate_tokens(model.memory_sent) < max(600, whole / 5)

    assert notes[-1] in model.memory_sent or notes[-1] in model.prompts[0][0].text


@pytest.mark.parametrize("said", ["Thanks!", "好的，谢谢", "What is the capital of Peru?"])
def test_small_talk_and_general_questions_add_nothing(memory, alice, said):
    model = ScriptedModel()
    agent = agent_for(memory, model)
    agent.invoke({"messages": "Hi!"}, config())
    alice.remember("I play the oboe")
    agent.invoke({"messages": said}, config())

    assert blocks_of(model.prompts[-1]) == []


def test_a_memory_stored_in_mid_thread_reaches_a_question_with_none_of_its_words(memory, alice):
    model = ScriptedModel()
    agent = agent_for(memory, model)
    agent.invoke({"messages": "Hi!"}, config())
    alice.remember("I am vegetarian")
    agent.invoke({"messages": "What shall I cook tonight?"}, config())

    assert "vegetarian" in blocks_of(model.prompts[-1])[0]


def test_word_of_a_change_comes_with_the_next_message(memory):
    alice, model = UserMemory(memory, "alice"), ScriptedModel()
    alice.remember("I live in Lyon", key="home")
    agent = agent_for(memory, model)
    agent.invoke({"messages": "Hi!"}, config())
    alice.remember("I live in Oslo", key="home")
    for said in ("Thanks.", "Where do I live?"):
        agent.invoke({"messages": said}, config())

    (block,) = blocks_of(model.prompts[-1])
    assert "Lyon" in (first := model.prompts[-1][0].text) and "Oslo" not in first
    assert "No longer true" in block and block.index("Lyon") < block.index("Oslo")


def test_turns_that_were_summarized_away_count_as_past(memory):
    model = ScriptedModel()
    summarizer = ScriptedModel(replies=["They chatted."] * 9)
    summarizing = SummarizationMiddleware(summarizer, trigger=("messages", 6), keep=("messages", 2))
    agent = agent_for(memory, model, before=[summarizing])
    question = "Which locker did I say I use at the gym?"
    for said in ("At the gym we use locker 417 these days.", question, "Fine.", "Good.", question):
        agent.invoke({"messages": said}, config())

    assert "<user_memory>" not in repr(model.prompts[1])
    assert "locker 417" in model.memory_sent


def test_what_a_thread_stores_grows_in_step_with_it(memory, alice):
    agent, sizes = agent_for(memory, ScriptedModel()), []
    for turn in range(40):
        alice.add_turn(f"old-{turn}", "user", f"My parcel{turn} was left at door {turn}.")
        agent.invoke({"messages": f"Where was my parcel{turn} left?"}, config())
        sizes.append(len(json.dumps(memory.export_user("alice")["plugins"]["user_memory"])))

    assert sizes[39] - sizes[29] <= 1.1 * (sizes[19] - sizes[9])


def test_another_plugins_line_that_changes_back_is_sent_again(open_memory):
    class Plan(MemoryPlugin):
        name, plan = "plan", "free"

        @hookimpl
        def memory_context(self):
            return f"Plan: {Plan.plan}"

    model = ScriptedModel()
    agent = agent_for(open_memory(plugins=[Plan]), model)
    for Plan.plan in ("free", "free", "pro", "pro", "free", "free"):
        agent.invoke({"messages": "Thanks."}, config())

    assert re.findall(r"Plan: (\w+)\n</user_memory>", model.memory_sent) == ["free", "pro", "free"]


@pytest.mark.parametrize("change", ["disabled", "no user", "no tools", "caching"])
def test_claude_answers_when_what_precedes_its_thinking_changes(claude, memory, alice, change):
    caching = [AnthropicPromptCachingMiddleware(min_messages_to_cache=4)] * (change == "caching")
    options = {"checkpointer": InMemorySaver(), "system_prompt": "Be kind."}
    for turn in range(4):
        changed = turn == 2
        middleware = [MemoryMiddleware(memory, tools=not (changed and change == "no tools"))]
        agent = create_agent(claude.model, middleware=[*caching, *middleware], **options)
        if change == "disabled":
            (memory.plugins.disable if changed else memory.plugins.enable)("user_memory")
        user = None if changed and change == "no user" else "alice"
        agent.invoke({"messages": SAID[turn]}, config(user=user))

    assert claude.refused == [] and len(claude.requests) == 4


@pytest.mark.parametrize(
    ("model", "is_kept"), [("claude-sonnet-4-5", False), ("deepseek-chat", True), ("gemini", True)]
)
def test_only_thinking_that_is_bound_to_the_prefix_leaves_with_a_line(
    memory, alice, model, is_kept
):
    blocks = [
        {"type": "thinking", "thinking": "Hm.", "signature": "x"},
        {"type": "text", "text": "Hi"},
    ]
    scripted = ScriptedModel(replies=[AIMessage(blocks, response_metadata={"model_name": model})])
    agent = agent_for(memory, scripted)
    agent.invoke({"messages": "Hi!"}, config())
    alice.forget(alice.recall("nurse")[0].id)
    agent.invoke({"messages": "Thanks."}, config())

    assert scripted.prompts[-1][1].content == blocks[not is_kept :]
