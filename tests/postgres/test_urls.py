"""How a URL is read, and that its password goes nowhere but to the server."""

import logging
import traceback
from urllib.parse import quote, urlsplit

import pytest

from agent_memory import AgentMemory, ConfigError, StorageError

pytestmark = pytest.mark.postgres_only


def everything_about(error):
    """All that a logger or an error tracker could show of it, suppressed causes included."""
    shown = traceback.format_exception(error)
    while error is not None:
        shown.append(f"{error!r} {vars(error)}")
        error = error.__cause__ or error.__context__
    return "".join(shown)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://tester:Tr0ub@4dor@SERVER/db",
        "postgresql://tester:Tr0ub/4dor@SERVER/db",
        "postgresql://tester:12/Tr0ub4dor@SERVER/db",
        "postgresql://tester:Tr0ub@x/4dor@SERVER/db",
        "postgresql://tester:Tr0ub%4dor%zz@SERVER/db",
        "postgresql://tester:Tr0ub%ff4dor@SERVER/db",
        "postgresql://tester:Tr0ub4dor/db",
        "postgresql://tester:Tr0ub4dor@[::1/db",
        "postgresql://tester:Tr0ub4dor@SERVER/db?nonsense=1",
        "postgresql://tester:Tr0ub4dor@SERVER/db?pool_size=0",
        "postgresql://SERVER/db?password=Tr0ub&4dor",
        "postgresql://SERVER/db?password=Tr0ub&Tr0ub4dor=1",
        "postgresql://tester:12/x?Tr0ub=4dor@SERVER/db",
        "postgresql://SERVER/db&password=Tr0ub4dor",
        "postgresql://SERVER/db?sslmode=disable?password=Tr0ub4dor",
        "postgresql://SERVER?password=Tr0ub@4dor",
        "postgresql:/tester:Tr0ub4dor@SERVER/db",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url, monkeypatch):
    # Misread, such a URL names a host after a piece of the password.
    monkeypatch.setattr("psycopg.connect", lambda **_: pytest.fail("It tried to connect."))
    with pytest.raises(ConfigError, match="URL") as caught:
        AgentMemory(url.replace("SERVER", "127.0.0.1:5432"))
    # The core's own refusal suppresses pydantic's error, which holds the setting.
    shown = everything_about(caught.value) if "://" in url else str(caught.value)
    assert "Tr0ub" not in shown and "4dor" not in shown


def test_a_refused_connection_names_the_cause_and_not_the_password(postgres_server, caplog, cli):
    caplog.set_level(logging.DEBUG)
    host, right = f"127.0.0.1:{postgres_server.port}", postgres_server.password
    wrong = right[::-1]
    for url, cause in [
        (f"postgresql://tester:{wrong}@{host}/postgres", "authentication failed"),
        (f"postgresql://{host}/postgres?user=tester&password={wrong}", "authentication failed"),
        (f"postgresql://tester:{right}@{host}/missing", '"missing" does not exist'),
        (f"postgresql://tester:{right}@{host}/postgres?sslmode=maybe", "sslmode"),
        (f"postgresql://tester:{right}@{host}/postgres?connect_timeout=soon", "connect_timeout"),
    ]:
        with pytest.raises(StorageError, match=cause) as caught:
            AgentMemory(url)
        shown = everything_about(caught.value) + caplog.text
        assert right not in shown and wrong not in shown
    done = cli("stats", db=f"postgresql://tester:{wrong}@{host}/postgres", check=False)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and wrong not in done.stderr


def test_a_working_memory_never_shows_its_password(open_memory, postgres_server, caplog, cli):
    caplog.set_level(logging.DEBUG)
    memory = open_memory()
    with pytest.raises(ConfigError, match="pg_dump") as caught:
        memory.backup("backup.db")
    shown = [repr(memory), memory.db.location, str(memory.health()), str(caught.value), caplog.text]
    for command in ("doctor", "init"):
        done = cli(command)
        shown += [done.stdout, done.stderr]
    assert memory.db.location.startswith(f"postgresql://tester@127.0.0.1:{postgres_server.port}/")
    assert postgres_server.password not in "".join(shown)


def test_the_usual_spellings_of_a_url_open_the_same_database(
    open_db, db_url, outsider, monkeypatch
):
    parts, password = urlsplit(db_url), "p@ss/w?rd=&%密"
    role, place = f"role_{parts.path[1:]}", f"127.0.0.1:{parts.port}{parts.path}"
    outsider.execute(f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD '{password}'")
    encoded = quote(password, safe="")
    open_db(db_url).write(lambda tx: tx.execute("INSERT INTO t VALUES ('a', 1)"))
    monkeypatch.setenv("PGPASSWORD", parts.password)
    for url in [
        f"postgres://{role}:{encoded}@{place}",
        f" PostgreSQL://{role}:{encoded}@{place}\r\n",
        f"postgresql+psycopg://{role}:{encoded}@{place}?pool_size=2",
        f"postgresql+asyncpg://{role}:{encoded}@{place}?ssl=prefer",
        f"postgresql://{role}:{encoded}@{place}?ssl=false&pgbouncer=true",
        f"postgresql://{place}?pool_size=2&user={role}&password={encoded}",
        f"postgresql://tester@{place}",
    ]:
        assert open_db(url).read(lambda tx: tx.execute("SELECT n FROM t").fetchall()) == [(1,)]


@pytest.mark.parametrize("ssl", ["require", "true", "verify-full"])
def test_ssl_as_other_drivers_spell_it_is_insisted_on(db_url, ssl):
    with pytest.raises(StorageError, match="does not support SSL"):
        AgentMemory(f"{db_url.replace('://', '+asyncpg://')}?ssl={ssl}")


@pytest.mark.parametrize("name", ["schema", "statement_cache_size", "pgbouncer", "pool_size"])
def test_a_parameter_that_is_refused_is_named(postgres_server, name):
    with pytest.raises(ConfigError, match=name):
        AgentMemory(f"{postgres_server.url()}?sslmode=disable&{name}=x")


def test_the_timeout_in_the_environment_is_honoured(db_url, monkeypatch):
    import psycopg

    timeouts, real = [], psycopg.connect

    def connect(**parameters):
        timeouts.append(psycopg.conninfo.timeout_from_conninfo(parameters))
        return real(**parameters)

    monkeypatch.setattr("psycopg.connect", connect)
    for url, variable, seconds in [("", "", 5), ("", "17", 17), ("?connect_timeout=3", "17", 3)]:
        monkeypatch.setenv("PGCONNECT_TIMEOUT", variable)
        AgentMemory(db_url + url, enabled_plugins=[]).close()
        assert timeouts.pop() == seconds


def test_a_schema_keeps_the_tables_apart_from_an_applications(open_memory, db_url, outsider):
    url = f"{db_url}?options=-csearch_path%3Dmemory"
    with pytest.raises(StorageError, match="schema"):
        open_memory(url)
    outsider.execute("CREATE SCHEMA memory; CREATE TABLE checkpoints AS SELECT 1 AS theirs")
    memory = open_memory(url)
    memory.store.put(("users", "ann"), "key", {"a": 1})
    assert {health["status"] for health in memory.health().values()} == {"healthy"}
    assert memory.erase_user("ann")["store"] == 1
    tables = outsider.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    assert tables.fetchall() == [("checkpoints",)]


def test_a_database_that_cannot_hold_chinese_is_refused(postgres_server):
    with pytest.raises(StorageError, match=r"LATIN1.*UTF8"):
        AgentMemory(postgres_server.new_database("TEMPLATE template0 ENCODING 'LATIN1'"))


def test_accents_are_ignored_in_a_database_that_does_not_know_its_encoding(postgres_server):
    url = postgres_server.new_database("TEMPLATE template0 ENCODING 'SQL_ASCII'")
    with AgentMemory(url) as memory:
        memory.store.put(("users", "García"), "key", {"a": 1})
        assert memory.find_users("garcia") == ["García"]


def test_a_role_without_rights_is_told_so(db_url, outsider):
    parts = urlsplit(db_url)
    role = f"guest_{parts.path[1:]}"
    outsider.execute(f"CREATE ROLE {role} LOGIN PASSWORD '{parts.password}'")
    outsider.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    with pytest.raises(StorageError, match="permission denied"):
        AgentMemory(db_url.replace("tester", role))
    outsider.execute(f"GRANT CREATE ON SCHEMA public TO {role}")
    with AgentMemory(db_url.replace("tester", role)) as memory:
        memory.store.put(("users", "ann"), "key", {"a": 1})
        assert memory.erase_user("ann")["store"] == 1
