import json
from contextlib import closing

import pytest

from agent_memory import InvalidInput
from agent_memory._db import users
from tests.support.files import connect

IDS = [
    *("1", "10", "2", "Ann", "a%", "a_n", "ann", "ann\0", "ann\1", "anna", "ano", "b", "é", "张三"),
    *("\ud7ff", "\ud7ffa", "\ue000", "\uffff", "😀", "\U0010ffff", "\U0010ffffa", "a\U0010ffff"),
]


@pytest.fixture
def memory(open_memory):
    memory = open_memory(enabled_plugins=[])
    memory.db.write(lambda tx: memory.db.admit(tx, *IDS))
    return memory


def test_a_prefix_is_plain_text_and_the_order_is_that_of_python(memory):
    for prefix in {user[:length] for user in IDS for length in range(5)} | {"zzz", "%"}:
        assert memory.list_users(prefix) == sorted(u for u in IDS if u.startswith(prefix)), prefix


async def test_pages_cover_every_user_once(memory):
    pages = [await memory.alist_users(limit=5, offset=at) for at in range(0, 30, 5)]
    assert [user for page in pages for user in page] == sorted(IDS)
    assert memory.list_users(offset=20) == sorted(IDS)[20:]
    assert memory.list_users(limit=0) == memory.list_users(limit=10**30, offset=10**30) == []


def test_an_erased_user_is_not_listed(memory):
    memory.erase_user("ann", scrub=False)
    assert memory.list_users("ann") == ["ann\0", "ann\1", "anna"]


@pytest.mark.parametrize(
    "bad", [{"prefix": None}, {"limit": -1}, {"limit": "5"}, {"limit": True}, {"offset": None}]
)
def test_a_bad_argument_is_named(memory, bad):
    with pytest.raises(InvalidInput, match=next(iter(bad))):
        memory.list_users(**bad)


@pytest.mark.sqlite_only
@pytest.mark.parametrize("prefix", ["", "user 5"])
def test_a_page_takes_as_many_steps_among_many_users_as_among_few(memory, prefix):
    def steps(tx):
        counted = []
        tx.set_progress_handler(lambda: counted.append(1), 1)
        assert len(users.page(tx, prefix, 20, 20)) == 20
        tx.set_progress_handler(None, 1)
        return len(counted)

    taken = []
    for count in (1000, 20_000):
        names = [f"user {number}" for number in range(count)]
        memory.db.write(lambda tx, names=names: memory.db.admit(tx, *names))
        with closing(connect(memory.db.location)) as connection:
            taken.append(steps(connection))
    assert taken[0] == taken[1]


def test_the_command_lists_a_page(memory, cli):
    listed = cli("list-users", "--prefix", "an", "--offset", 3, "--limit", 1, "--json").stdout
    assert json.loads(listed) == ["anna"]


def test_users_are_found_by_a_part_of_their_id_in_any_case(memory):
    memory.erase_user("anna", scrub=False)
    assert memory.find_users("NN") == ["Ann", "ann", "ann\0", "ann\1"]
    assert (memory.find_users("E"), memory.find_users("%")) == (["é"], ["a%"])
    assert memory.find_users("", limit=2) == ["1", "10"]
