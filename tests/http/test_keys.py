"""The keys of the HTTP API, from Python and from the command."""

import json

import pytest

from agent_memory import InvalidInput, UserErased
from agent_memory.http import ApiKeys
from agent_memory_user import UserMemory
from tests.support.programs import occurrences


@pytest.fixture
def keys(memory):
    return ApiKeys(memory)


async def test_admin_belongs_to_a_key_and_not_to_a_name(keys):
    plain, mighty = await keys.acreate("admin"), await keys.acreate("admin", admin=True)
    assert (await keys.averify(plain)).admin is False
    assert (await keys.averify(mighty)).admin is True
    with pytest.raises(InvalidInput, match="True or False"):
        keys.create("alice", admin="no")


def test_only_the_exact_key_is_valid(keys):
    key = keys.create(7)
    assert keys.verify(key).user_id == "7"
    for wrong in ("", key[:-1], key + "0", key.upper(), keys.verify(key).id, "\ud800", "\0"):
        assert keys.verify(wrong) is None


@pytest.mark.sqlite_only
def test_the_file_holds_no_key(keys, db_url):
    key = keys.create("alice")
    found = occurrences(db_url, keys.verify(key).id, key[4:20], key[-16:])
    assert [count > 0 for count in found.values()] == [True, False, False]


def test_revoking_one_key_leaves_the_others(keys):
    first, second, third = (keys.create("alice") for _ in range(3))
    assert keys.revoke(first) and keys.revoke(keys.verify(second).id)
    assert not keys.revoke(first)
    assert keys.issued() == [keys.verify(third)]


def test_keys_are_erased_with_their_user_who_gets_no_new_one(memory, keys):
    key, bobs = keys.create("alice", admin=True), keys.create("bob")
    memory.erase_user("alice")
    with pytest.raises(UserErased):
        keys.create("alice")
    memory.readmit_user("alice")
    assert keys.verify(key) is None
    assert keys.issued() == [keys.verify(bobs)]


def test_a_key_outlives_the_arrival_of_user_memory_and_is_copied(open_memory, new_db_url, cli):
    key = ApiKeys(open_memory(enabled_plugins=[])).create("alice")
    assert ApiKeys(open_memory(enabled_plugins=["user_memory"])).verify(key).user_id == "alice"
    cli("copy", target := new_db_url())
    assert ApiKeys(open_memory(target)).verify(key).user_id == "alice"


def test_keys_are_erased_even_where_user_memory_is_skipped(memory, keys):
    key = keys.create("alice")
    memory.erase_user("alice", skip=["user_memory"])
    assert keys.verify(key) is None


def test_keys_are_neither_exported_nor_imported(memory, keys, open_memory, new_db_url):
    UserMemory(memory, "alice").remember("Lives in Lyon")
    export = memory.export_user("alice")
    keys.create("alice", admin=True)
    assert memory.export_user("alice") == export

    other = open_memory(new_db_url())
    other.import_user(export)
    export["plugins"]["user_memory"]["user_api_keys"] = [{"digest": "00", "is_admin": 1}]
    with pytest.raises(InvalidInput):
        other.import_user(export)
    assert ApiKeys(other).issued() == []


def test_the_command_prints_a_key_alone_and_never_again(cli, keys):
    created = cli("keys", "create", "小伟", "--admin")
    key = created.stdout.removesuffix("\n")
    known = keys.verify(key)
    assert (known.user_id, known.admin, created.stderr) == ("小伟", True, "")
    table = cli("keys", "list").stdout
    assert known.id in table and "小伟" in table and key[4:20] not in table


def test_the_command_speaks_json(cli, keys):
    keys.create("bob")
    created = json.loads(cli("keys", "create", "alice", "--json").stdout)
    assert keys.verify(created.pop("key")).id == created["id"]
    assert json.loads(cli("keys", "list", "--user", "alice", "--json").stdout) == [created]


def test_the_command_revokes_one_key_and_never_repeats_it(cli, keys):
    key = keys.create("alice")
    cli("keys", "revoke", keys.verify(key).id)
    again = cli("keys", "revoke", key, check=False)
    assert keys.verify(key) is None
    assert again.returncode == 1 and "keys list" in again.stderr and key not in again.stderr


def test_the_command_asks_before_it_revokes_all_keys_of_a_user(cli, keys):
    for user_id in ("alice", "alice", "bob"):
        keys.create(user_id)
    assert cli("keys", "revoke", "--yes", check=False).returncode == 2
    assert cli("keys", "revoke", "--user", "alice", input="n\n", check=False).returncode == 1
    assert len(keys.issued()) == 3
    cli("keys", "revoke", "--user", "alice", "--yes")
    assert [key.user_id for key in keys.issued()] == ["bob"]


def test_a_sign_out_is_counted_for_that_key_alone(memory):
    keys = ApiKeys(memory)
    one, other = keys.create("ada"), keys.create("ada")
    keys.sign_out(keys.verify(one).id)
    assert [keys.verify(key).sign_outs for key in (one, other)] == [1, 0]
