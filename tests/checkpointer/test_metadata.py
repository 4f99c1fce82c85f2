import uuid

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from agent_memory import InvalidInput, LimitExceeded
from tests.checkpointer.graphs import chat, copies, on, put, say

SECRETS = (
    *("api_token", "token", "accessToken", "auth_tokens", "PASSWORD", "db_passwd", "client_secret"),
    *("api_key", "OPENAI_API_KEY", "apiKey", "x-api-key", "API key", "Authorization", "用户密码"),
)
HARMLESS = {"max_tokens": 5, "tokenizer": "bpe", "secretary": "Ann", "sort_key": "name"}


def test_secrets_in_configurable_are_not_stored(memory, saver):
    say(chat(saver), on("t", **dict.fromkeys(SECRETS, "hunter2"), **HARMLESS), "hello")

    assert copies(memory, "hunter2") == 0
    assert HARMLESS.items() <= saver.get_tuple(on("t")).metadata.items()


def test_secrets_inside_the_objects_that_a_server_copies_are_not_stored(memory, saver):
    class Service(BaseModel):
        url: str = "here"
        api_key: str = "hunter2"

    class Client:
        def __repr__(self):
            return "Client(hunter2)"

    given = {"headers": [{"Cookie": "hunter2", "Accept": "*"}], "a": Service(), "b": Client()}
    config = put(saver, on("t", **given), metadata=given)

    assert copies(memory, "hunter2") == 0
    expected = {"headers": [{"Accept": "*"}], "a": {"url": "here"}, "b": None}
    assert saver.get_tuple(config).metadata == expected


RUN = uuid.UUID(int=7)
ROWS = [
    {"主题": "咖啡", "a.b": 1, "x-y": True, "nested": {"k": [1, 2], "j": None}},
    {"主题": "茶", "a": {"b": 1}, "x-y": 0, "run": RUN, "quo\"te'": "1"},
    {"a.b": 1.5, "none": None},
]


@pytest.mark.parametrize(
    "wanted",
    [
        *({name: value} for row in ROWS for name, value in row.items()),
        {"nested": {"j": None, "k": [1, 2]}},
        {"nested": {"k": [1, 2]}},
        {"a.b": "1"},
        {"主题": "咖啡", "a.b": 2},
        {},
    ],
    ids=str,
)
def test_filters_match_as_in_memory_savers(saver, wanted):
    def steps(of):
        for step, row in enumerate(ROWS):
            put(of, on("t"), metadata={"step": step, **row})
        return [found.metadata["step"] for found in of.list(on("t"), filter=wanted, limit=2)]

    assert steps(saver) == steps(InMemorySaver())


def test_filters_combine_with_and_and_or(saver):
    for step in range(4):
        put(saver, on("t"), metadata={"step": step, "odd": step % 2})

    def steps(wanted):
        return [found.metadata["step"] for found in saver.list(on("t"), filter=wanted)]

    assert steps({"$and": [{"odd": 1}, {"$or": [{"step": 0}, {"step": 3}]}]}) == [3]
    assert steps({"$and": [], "odd": 0}) == [2, 0]
    with pytest.raises(InvalidInput, match=r"\$and"):
        steps({"$and": {"odd": 1}})


def test_the_saver_can_be_used_inside_a_loop_over_list(saver):
    for step in range(40):
        put(saver, on("t"), step=step)

    for found in saver.list(on("t")):
        put(saver, on("u"), **saver.get(found.config)["channel_values"])

    steps = [found.checkpoint["channel_values"]["step"] for found in saver.list(on("u"))]
    assert steps == list(range(40))


def test_huge_or_endless_metadata_is_refused(saver):
    loop = {}
    loop["self"] = loop
    for metadata in (loop, {"huge": "x" * 5 * 2**20}):
        with pytest.raises(LimitExceeded):
            put(saver, on("t"), metadata=metadata)
