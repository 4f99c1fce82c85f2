"""Rows that store each message, and each large value, once per thread.

The words, in the order in which data passes on its way to the tables:

value
    What a channel holds, or what a task wrote to one.
splitter
    Turns a value into a small tree of *nodes*, which cite pieces by *group*.
piece
    One message or large value as bytes in memory. Equal values give equal pieces (`serializer`).
draft
    A tree and its pieces: a row that is ready for its transaction (`codec`).
part
    A piece as it is stored, once per thread, under a number `seq` (`parts`). The process remembers
    the parts of recent threads (`parts_cache`).
envelope
    The row itself: the tree, the ranges of parts that it cites, and a checksum.
"""
