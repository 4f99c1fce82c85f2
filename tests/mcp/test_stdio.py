"""The real `agent-memory mcp`, in a process of its own."""

import json
import signal
import sys

import pytest

from agent_memory_user.demo.scripted import ScriptedModel
from tests.support import programs
from tests.support.agents import agent_for, config
from tests.support.mcp import VERSIONS, answer, over_stdio, use_every_tool


@pytest.mark.parametrize("mode", VERSIONS)
async def test_a_client_uses_every_tool_and_shares_the_memory_with_an_agent(memory, db_url, mode):
    agent = agent_for(memory, model := ScriptedModel())
    async with over_stdio(db_url, "--user", "小伟", mode=mode) as client:
        await use_every_tool(client, mode)

        await answer(client, "remember", content="Is allergic to peanuts")
        await agent.ainvoke({"messages": "I live in Lyon."}, config(user="小伟"))
        assert "peanuts" in model.prompts[-1][-1].text
        assert "Lyon" in str(await answer(client, "recall", query="Where do I live?"))


NOISY = """
    import sys
    from agent_memory import hookimpl
    from agent_memory._commands import main
    from agent_memory_mcp import McpPlugin

    def chatter(caller) -> str:
        print("in a tool")
        return f"{caller.agent} {sorted(name for name in sys.modules if name.startswith('lang'))}"

    McpPlugin.memory_setup = hookimpl(lambda self: print("at the start"))
    McpPlugin.memory_tools = hookimpl(lambda self: [chatter])
    McpPlugin.memory_teardown = hookimpl(lambda self: print("at the end"))
    main(["--db", sys.argv[1], "mcp", "--user", "alice", "--agent", "chef"])
"""


def test_the_output_is_the_protocol_alone_and_langchain_is_never_imported(db_url):
    server = programs.start(NOISY, db_url)

    def ask(method, **params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        print(json.dumps(request), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())["result"]

    try:
        who = {"name": "test", "version": "1"}
        ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=who)
        calls = {
            "remember": {"content": "Tea"},
            "recall": {"query": "tea"},
            "context": {"message": "Tea?"},
        }
        for name, arguments in calls.items():
            assert not ask("tools/call", name=name, arguments=arguments).get("isError")
        assert ask("tools/call", name="chatter")["structuredContent"] == {"result": "chef []"}
        rest, errors = server.communicate(timeout=100)
    finally:
        server.kill()
    assert (server.returncode, rest) == (0, "")
    assert all(line in errors for line in ("at the start", "in a tool", "at the end"))


@pytest.mark.skipif(sys.platform == "win32", reason="SIGINT cannot be sent there")
def test_ctrl_c_ends_it_while_it_waits_for_input(db_url):
    server = programs.start(NOISY, db_url)
    try:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=server.stdin)
        server.stdin.flush()
        assert server.stdout.readline()
        server.send_signal(signal.SIGINT)
        assert server.wait(timeout=60) == -signal.SIGINT
    finally:
        server.kill()
        server.communicate()


@pytest.mark.parametrize(
    ("options", "named"),
    [([], "--user"), (["--user="], "user"), (["--user=a", "--agent="], "agent")],
)
def test_a_missing_name_is_one_line_on_standard_error(cli, options, named):
    done = cli("mcp", *options, check=False)
    assert done.returncode and done.stdout == "" and named in done.stderr
