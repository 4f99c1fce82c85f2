"""Several processes from one start of Python, which saves seconds of imports."""

import asyncio
import multiprocessing
import multiprocessing.connection
import sys


def in_processes(work, names):
    """Await `work(name)` in a process for each name. The first that fails ends the program."""
    context = multiprocessing.get_context("fork")
    running = {}
    for name in names:
        process = context.Process(target=lambda name=name: asyncio.run(work(name)), daemon=True)
        process.start()
        running[process.sentinel] = process
    while running:
        process = running.pop(multiprocessing.connection.wait(running)[0])
        process.join()
        if process.exitcode:
            sys.exit(1)
