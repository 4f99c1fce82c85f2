"""A batch of operations: planned outside a transaction, then run inside one."""
