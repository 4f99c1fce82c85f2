"""The real `agent-memory serve`: who gets in, what is refused, and how it starts and stops."""

import codecs
import json
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from agent_memory import AgentMemory
from agent_memory.http import ApiKeys, create_app
from agent_memory_user import UserMemory
from tests.support import programs
from tests.support.api import DENIED, ROUTES, all_rows, bearer, path, serve
from tests.support.servers import shared_db_url

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def site(request, tmp_path_factory):
    """Tests share it, so they list memories: a recall's count could land during the next test."""
    folder = tmp_path_factory.mktemp("serve")
    db_url = shared_db_url(request, folder)
    with (
        AgentMemory(db_url) as memory,
        serve(db_url, folder) as server,
        httpx.Client(base_url=server.url, timeout=60) as http,
    ):
        UserMemory(memory, "alice").remember("Lives in Lyon")
        keys = ApiKeys(memory)
        yield SimpleNamespace(
            memory=memory,
            server=server,
            http=http,
            keys=keys,
            key=lambda user_id, admin=False: bearer(keys.create(user_id, admin=admin)),
        )
    assert "Traceback" not in server.log() and "Lyon" not in server.log()


@pytest.mark.parametrize(("method", "tail", "body"), ROUTES)
def test_a_route_is_closed_to_strangers_and_other_users_alike_whoever_exists(
    site, method, tail, body
):
    revoked = site.keys.create("alice")
    assert site.http.get("/users/alice/profile", headers=bearer(revoked)).is_success
    site.keys.revoke(revoked)
    strangers = [{}, bearer("guess"), bearer(revoked), bearer(site.keys.create("alice")[:-1])]
    strangers += [bearer(site.keys.issued("alice")[0].id), {"Authorization": b"Bearer \xff"}]
    others = [site.key(user) for user in ("bob", "admin", "Alice", "alice ")]
    before = all_rows(site.memory)

    for headers in (*strangers, *others):
        answers = [
            site.http.request(method, path(user, tail), headers=headers | JSON, **sent)
            for user in ("alice", "nobody")
            for sent in ({"json": body}, {"content": b"{", "params": {"limit": "many"}})
        ]
        assert len({(answer.status_code, answer.text) for answer in answers}) == 1
        if headers in others:
            assert (answers[0].status_code, answers[0].json()) == (403, DENIED)
        else:
            assert answers[0].status_code == 401
            assert answers[0].headers["WWW-Authenticate"] == "Bearer"
    assert all_rows(site.memory) == before


@pytest.mark.parametrize(
    "user_id",
    [
        "ada+tag@example.com",
        "小伟",
        "team/小伟",
        "/",
        "alice/memory",
        "alice/memory/1",
        "team%2F小伟",
        "50% a?b#c\n",
        "' OR 1=1 --",
        "长" * 341,
    ],
    ids=lambda user_id: ascii(user_id)[:30],
)
def test_any_id_has_a_path_of_its_own(site, user_id):
    own = site.key(user_id)
    assert site.http.post(
        path(user_id, "/memory"), json={"content": "Here"}, headers=own
    ).is_success
    assert [entry.content for entry in UserMemory(site.memory, user_id).list_memories()] == ["Here"]
    assert site.http.get(path(user_id, "/profile"), headers=own).json()["user_id"] == user_id
    assert site.http.delete(path(user_id), headers=site.key("alice")).status_code == 403
    assert site.http.delete(path(user_id), headers=own).json()["user_memory"] == 1
    assert UserMemory(site.memory, "alice").list_memories()


MEMORY_FAULTS = {
    "empty": b"",
    "not JSON": b"content=hello",
    "cut short": b'{"content": "a',
    "a list": b"[]",
    "no content": b"{}",
    "blank": b'{"content": "  "}',
    "a number for text": b'{"content": 5}',
    "a misspelt field": b'{"content": "a", "importence": 1}',
    "another user": b'{"content": "a", "user_id": "bob"}',
    "too important": b'{"content": "a", "importance": 1.5}',
    "true for a number": b'{"content": "a", "importance": true}',
    "NaN": b'{"content": "a", "importance": NaN}',
    "overflow": b'{"content": "a", "importance": 1e999}',
    "a lone surrogate": b'{"content": "\\ud83d"}',
    "a lone surrogate in a name": b'{"content": "a", "\\ud83d": 1}',
    "an encoded surrogate": b'{"content": "\xed\xa0\xbd"}',
    "GBK": '{"content": "咖啡"}'.encode("gbk"),
    "year one": b'{"content": "a", "at": "0001-01-01T00:00:00+23:00"}',
    "long content": b'{"content": "%s"}' % (b"a" * 100_001),
    "many tags": json.dumps({"content": "a", "tags": [1] * 200_000}).encode(),
    "many fields": json.dumps(dict.fromkeys(range(50_000), 0)).encode(),
    "a long name": json.dumps({"a" * 500_000: 0}).encode(),
    "open brackets": b"[" * 1_000_000,
}
VALUE_FAULTS = {
    "NaN": b"[NaN]",
    "infinity": b"-Infinity",
    "overflow": b"1e999",
    "a lone surrogate": b'{"\\udc00": 1}',
    "nested 150": b"[" * 150 + b"]" * 150,
    "nested 100000": b"[" * 100_000 + b"]" * 100_000,
    "many digits": b"9" * 500_000,
    "large": b'"%s"' % (b"a" * 100_000),
}
FAULTS = {name: ("POST", "/memory", body) for name, body in MEMORY_FAULTS.items()}
for name, value in VALUE_FAULTS.items():
    FAULTS[f"value: {name}"] = "PUT", "/preferences", b'{"key": "k", "value": %s}' % value
    FAULTS[f"metadata: {name}"] = "POST", "/memory", b'{"content":"a","metadata":{"k":%s}}' % value


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_body_gives_a_short_422_and_changes_nothing(site, fault):
    method, tail, body = FAULTS[fault]
    headers, before = site.key("carol") | JSON, all_rows(site.memory)
    answer = site.http.request(method, path("carol", tail), content=body, headers=headers)
    assert answer.status_code == 422
    assert set(answer.json()["detail"][0]) == {"loc", "msg", "type"} and len(answer.text) < 4000
    assert all_rows(site.memory) == before


def test_a_form_that_another_site_could_post_is_refused(site):
    headers = site.key("carol") | {"Content-Type": "text/plain"}
    answer = site.http.post("/users/carol/memory", content=b'{"content": "a"}', headers=headers)
    assert answer.status_code == 422 and "application/json" in answer.text


@pytest.mark.parametrize("query", ["limit=0", "limit=1001", "offset=-1", f"offset={10**30}"])
def test_a_bad_parameter_gives_422_and_is_named(site, query):
    answer = site.http.get(f"/users/carol/memory?{query}", headers=site.key("carol"))
    assert answer.status_code == 422
    assert answer.json()["detail"][0]["loc"] == ["query", query.partition("=")[0]]


def test_what_is_just_inside_the_limits_comes_back_whole(site):
    headers = site.key("dora") | {"Content-Type": "Application/JSON; charset=utf-8"}
    body = {"content": "咖" * 100_000, "metadata": {"k": json.loads("[" * 99 + "]" * 99)}}
    as_saved = codecs.BOM_UTF8 + json.dumps(body).encode() + b"\r\n"
    assert site.http.post("/users/dora/memory", content=as_saved, headers=headers).is_success
    [stored] = site.http.get("/users/dora/memory", headers=headers).json()["results"]
    assert stored.items() >= body.items()


@pytest.mark.parametrize("chunked", [False, True])
def test_a_huge_body_gives_413(site, chunked):
    chunks = [b'{"content": "', *[b"a" * 2**20] * 20, b'"}']
    body = iter(chunks) if chunked else b"".join(chunks)
    answer = site.http.post("/users/carol/memory", content=body, headers=site.key("carol") | JSON)
    assert answer.status_code == 413 and "1,048,576" in answer.json()["detail"]


def post_head(site, length, headers):
    """A connection that has sent a request's head, and none of its body."""
    connection = socket.create_connection(("127.0.0.1", site.http.base_url.port), timeout=60)
    fields = {"Host": "localhost", "Content-Length": length, **JSON, **headers}
    lines = ["POST /users/carol/memory HTTP/1.1", *(f"{k}: {v}" for k, v in fields.items())]
    connection.sendall("\r\n".join([*lines, "", ""]).encode())
    return connection


def test_a_huge_body_is_refused_before_any_of_it_is_sent(site):
    for headers, status in (({}, 401), (site.key("bob"), 403), (site.key("carol"), 413)):
        with post_head(site, 10**12, headers) as connection:
            assert int(connection.recv(100).split()[1]) == status


def test_a_caller_who_hangs_up_stores_nothing(site):
    headers = site.key("carol")
    with post_head(site, 100, headers) as connection:
        connection.sendall(b'{"content": "Half"}')
    assert site.http.get("/users/carol/memory", headers=headers).json()["results"] == []


def test_writes_from_many_callers_at_once_are_all_kept(site):
    headers = site.key("erin")

    def post(number):
        body = {"content": f"Owns locker {number}"}
        return site.http.post("/users/erin/memory", json=body, headers=headers).json()["memory_id"]

    with ThreadPoolExecutor(16) as callers:
        ids = set(callers.map(post, range(64)))
    assert len(ids) == 64
    assert {entry.id for entry in UserMemory(site.memory, "erin").list_memories()} == ids


@pytest.mark.sqlite_only
@pytest.mark.skipif(sys.platform != "linux", reason="It limits another process's file size.")
def test_a_full_disk_gives_503_with_no_path_and_works_once_mended(site):
    import resource

    headers, pid = site.key("fred"), site.server.process.pid

    def post():
        return site.http.post("/users/fred/memory", json={"content": "a" * 99_000}, headers=headers)

    roomy = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (50_000, roomy[1]))
    try:
        refused = post()
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, roomy)
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
    assert "memory.db" not in refused.text and "memory.db: " in site.server.log()
    assert post().status_code == 200


# Any text is a valid id, so schemathesis would search for minutes for an invalid one. Bad requests
# therefore go to one user's paths, where its reads also meet what its writes stored.
ONE_USER = """
[parameters]
"path.user_id" = "fuzzed"
"path.memory_id" = "MEMORY_ID"
"path.session_id" = "monday"

[[operations]]
include-method = "DELETE"
parameters = { "path.memory_id" = "unknown", "path.session_id" = "unknown" }
"""
ALL_BUT_ERASURE = (
    "--exclude-path /users/{user_id} --exclude-path /users/{user_id}/clear"
    " --phases coverage,fuzzing"
)


@pytest.mark.parametrize(
    ("config", "options"),
    [
        pytest.param("", "--mode positive --phases fuzzing", id="any user"),
        pytest.param(ONE_USER, ALL_BUT_ERASURE, id="bad requests too", marks=pytest.mark.stress),
    ],
)
def test_schemathesis_finds_no_500_and_no_undocumented_answer(site, tmp_path, config, options):
    fuzzed = UserMemory(site.memory, "fuzzed")
    memory_id = fuzzed.remember(options)
    (tmp_path / "schemathesis.toml").write_text(config.replace("MEMORY_ID", memory_id))
    header = "Authorization: " + site.key("schemathesis operator", admin=True)["Authorization"]
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis as run; run()"]
    command += ["run", f"{site.server.url}/openapi.json", "--header", header, "--checks", checks]
    command += ["--seed", "1", "--max-examples", "10", "--generation-database", "none"]
    command += ["--suppress-health-check", "all", "--no-color", *options.split()]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=280)
    assert done.returncode == 0, done.stdout + done.stderr
    operations = sum(map(len, create_app(site.memory).openapi()["paths"].values()))
    assert f"Tested: {operations - options.count('--exclude-path')}" in done.stdout
    assert config == "" or (len(fuzzed.versions(memory_id)) > 1 and fuzzed.sessions())


def test_it_listens_on_loopback_and_says_how_to_get_in(db_url, tmp_path):
    with serve(db_url, tmp_path) as server:
        pass
    assert f"at {server.url} " in server.log() and "keys create" in server.log()
    assert server.process.returncode == 0
    assert not Path(f"{db_url}-wal").exists()


def test_a_port_in_use_or_an_empty_host_is_one_line(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for option in (("--port", taken.getsockname()[1]), ("--host", "")):
            done = cli("serve", *option, check=False)
            assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
            assert option[0] in done.stderr


def test_without_the_extra_keys_work_and_serve_says_what_to_install(db_url):
    source = """
        import sys
        sys.modules["fastapi"] = sys.modules["uvicorn"] = None
        from agent_memory._commands import main
        try:
            from agent_memory.http import create_app
        except ImportError as error:
            assert '".[api]"' in str(error)
        main(["--db", *sys.argv[1:]])
    """
    assert programs.run(source, db_url, "keys", "create", "alice").startswith("amk_")
    _, errors = (process := programs.start(source, db_url, "serve")).communicate(timeout=100)
    assert process.returncode == 1
    assert len(errors.splitlines()) == 1 and 'pip install ".[api]"' in errors
