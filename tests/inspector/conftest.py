from contextlib import ExitStack

import pytest
from starlette.testclient import TestClient

from agent_memory.http import ApiKeys, create_app
from agent_memory_user import UserMemory
from agent_memory_user.demo.scripted import ScriptedModel
from tests.inspector.pages import Site
from tests.support.agents import agent_for, config


@pytest.fixture
def stranger():
    """The pages of a memory or an app, as under `serve`, for someone who has not signed in."""
    with ExitStack() as stack:

        def open_(memory, app=None, root="/inspector", origin="http://127.0.0.1:8000"):
            http = stack.enter_context(TestClient(app or create_app(memory), origin))
            return Site(http, root)

        yield open_


@pytest.fixture
def open_site(stranger):
    def open_(memory):
        site = stranger(memory)
        page = site().submit("Sign in", key=ApiKeys(memory).create("operator", admin=True))
        assert page.status == 200
        return site

    return open_


@pytest.fixture
def site(open_site, memory):
    return open_site(memory)


@pytest.fixture
def say(memory):
    def say_(*messages, thread="monday", user="alice"):
        model = ScriptedModel()
        agent = agent_for(memory, model, options={"checkpointer": memory.checkpointer})
        for message in messages:
            agent.invoke({"messages": message}, config(thread, user))
        return model

    return say_


@pytest.fixture
def alice(memory):
    alice = UserMemory(memory, "alice")
    alice.update_profile(name="Alice Liddell")
    return alice
