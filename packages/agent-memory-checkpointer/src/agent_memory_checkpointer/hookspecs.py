"""The hook that the checkpointer offers to other plugins."""

from agent_memory import Transaction, hookspec


@hookspec
def checkpointer_rolled_back(tx: Transaction, thread_id: str) -> None:
    """`delete_for_runs` has deleted checkpoints of this thread, in this transaction."""
