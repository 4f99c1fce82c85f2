from dataclasses import dataclass
from typing import TypedDict
from uuid import UUID

import pytest
from langgraph.graph import START, StateGraph

from agent_memory import InvalidInput, LimitExceeded, user_id_of


@pytest.mark.parametrize(
    ("configurable", "expected"),
    [
        ({}, None),
        ({"user_id": ""}, None),
        ({"user_id": "张三"}, "张三"),
        ({"user_id": 0}, "0"),
        ({"user_id": UUID(int=1)}, "00000000-0000-0000-0000-000000000001"),
        ({"langgraph_auth_user_id": "ada", "user_id": "bob"}, "ada"),
        ({"langgraph_auth_user_id": "", "user_id": "bob"}, "bob"),
        ({"langgraph_auth_user_id": "langgraph-studio-user", "user_id": "bob"}, "bob"),
        ({"langgraph_auth_user_id": "langgraph-studio-user"}, None),
    ],
)
def test_the_first_id_that_is_not_empty_is_the_user(configurable, expected):
    assert user_id_of({"configurable": configurable}) == expected


def test_no_config_is_no_user():
    assert user_id_of(None) is user_id_of({}) is None


@pytest.mark.parametrize("bad", [True, 1.5, ["ada"], "\ud800"])
def test_what_is_no_id_is_refused_rather_than_taken_for_trusted_code(bad):
    with pytest.raises(InvalidInput, match="user id"):
        user_id_of({"configurable": {"user_id": bad}})


def test_an_id_has_a_limit_in_bytes():
    with pytest.raises(LimitExceeded, match="1,024 bytes"):
        user_id_of({"configurable": {"user_id": "张" * 400}})


@dataclass
class Context:
    user_id: str


class State(TypedDict):
    user: str | None


@pytest.mark.parametrize("context", [Context("ada"), {"user_id": "ada"}])
def test_the_context_of_a_real_run_names_the_user_last(context):
    builder = StateGraph(State).add_node("n", lambda state, config: {"user": user_id_of(config)})
    graph = builder.add_edge(START, "n").compile()
    assert graph.invoke({"user": None}, context=context) == {"user": "ada"}
    config = {"configurable": {"user_id": "bob"}}
    assert graph.invoke({"user": None}, config, context=context) == {"user": "bob"}
