"""Real Python processes, for what one process cannot show."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]


def start(source, *args, **options):
    """Start a program. It can import `tests.support`, and finds `args` in `sys.argv[1:]`."""
    path = str(ROOT), os.environ.get("PYTHONPATH")
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(source), *map(str, args)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, path))},
        **options,
    )


def finish(process, timeout=200):
    """The output of a program, which must succeed."""
    try:
        output, errors = process.communicate(timeout=timeout)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output


def run(source, *args):
    return finish(start(source, *args))


def tell(process):
    """Let a program past its `input()`."""
    process.stdin.write("\n")
    process.stdin.flush()


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, "The condition never came true."
        time.sleep(0.02)


def occurrences(db_path, *needles):
    """How often each text, or run of bytes, is in the file, its WAL and its shared memory.

    Another process reads them: closing a file here would drop this process's locks on it.
    """
    output = run(
        """
        import sys
        from tests.support.files import contents
        path, *needles = sys.argv[1:]
        data = contents(path)
        print(*(data.count(bytes.fromhex(needle)) for needle in needles))
        """,
        db_path,
        *((n.encode() if isinstance(n, str) else n).hex() for n in needles),
    )
    return dict(zip(needles, map(int, output.split()), strict=True))
