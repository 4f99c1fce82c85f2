"""Which memories and passages a query finds, and in what order.

Only search_memories and search_turns may be imported at start-up: the rest loads NumPy, which a
program that only writes does not need.
"""
