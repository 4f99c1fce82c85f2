"""The plugin's subcommands of `agent-memory`."""
