"""`python -m agent_memory` is the command `agent-memory`."""

from ._commands import main

main()
