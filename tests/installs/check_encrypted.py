"""Real work for the installed `encrypted` extra."""

from pathlib import Path

from tests.support.files import KEY


def test_a_file_gets_a_key_and_opens_with_it(cli, db_url, open_memory):
    cli("init")
    assert b"memory_migrations" in Path(db_url).read_bytes()
    cli("rekey", input=KEY)
    assert b"memory_migrations" not in Path(db_url).read_bytes()
    assert open_memory(encryption_key=KEY).list_users() == []
