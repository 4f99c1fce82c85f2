"""Runs a function in a process whose every fsync takes at least 2 ms, as on a cloud disk.

It builds a small library that stands in front of the system's calls, so it needs Linux and `cc`.
"""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

AVAILABLE = sys.platform == "linux" and shutil.which("cc") is not None

SOURCE = """
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static int slowly(long call, int file) {
    struct timespec end;
    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_nsec += 2000000;
    end.tv_sec += end.tv_nsec / 1000000000;
    end.tv_nsec %= 1000000000;
    int result = syscall(call, file);
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, 0);
    return result;
}
int fsync(int file) { return slowly(SYS_fsync, file); }
int fdatasync(int file) { return slowly(SYS_fdatasync, file); }
"""


def on_a_slow_disk(work, folder, **options):
    """`work(folder, **options)`"""
    library = folder / "slow_disk.so"
    build = ["cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-"]
    subprocess.run(build, input=SOURCE, text=True, check=True)
    with (
        mock.patch.dict(os.environ, LD_PRELOAD=str(library)),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child,
    ):
        return child.submit(work, folder, **options).result()
