"""How long `agent-memory mcp` takes to answer its first call, beside an empty server of the SDK."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from measure import arguments, interleave, print_table, ratio

from agent_memory import AgentMemory
from agent_memory_user import UserMemory

EMPTY = "from mcp.server import MCPServer; MCPServer('empty').run()"
HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


def first_answer(command, method, params):
    """Seconds from the start of a process until it has answered the handshake and one request."""
    started = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, *command], encoding="utf-8", **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=HELLO)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method=method, params=params)
        result = json.loads(server.stdout.readline())["result"]
        seconds = time.perf_counter() - started
    assert not result.get("isError"), result
    return seconds


def main():
    memories, rounds = (5, 1) if arguments(__doc__).parse_args().quick else (500, 5)
    calls = {
        "recall": {"query": "locker 3"},
        "remember": {"content": "Likes green tea"},
        "context": {"message": "Which locker is mine?"},
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "memory.db")
        with AgentMemory(path) as memory:
            for number in range(memories):
                UserMemory(memory, "alice").remember(f"Owns locker {number}")
        ours = ["-m", "agent_memory", "--db", str(path), "mcp", "--user", "alice"]
        servers = {"peer": partial(first_answer, ["-c", EMPTY], "tools/list", {})} | {
            name: partial(first_answer, ours, "tools/call", {"name": name, "arguments": given})
            for name, given in calls.items()
        }
        interleave(servers, 1)
        figures = interleave(servers, rounds)

    def median(name):
        return f"{statistics.median(figures[name]) * 1000:,.0f} ms"

    print_table(
        ["First call", "An empty `MCPServer`", "Ours", "Times as long"],
        [
            (f"`{name}`", median("peer"), median(name), ratio(figures[name], figures["peer"]))
            for name in calls
        ],
    )


if __name__ == "__main__":
    main()
