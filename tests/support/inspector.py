"""The real `agent-memory inspect`, in a process of its own."""

from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx

from tests.support import programs


@contextmanager
def inspecting(*arguments, **variables):
    """Runs the command with these arguments and variables, and gives the URL that it printed."""
    with running(*arguments, **variables) as (url, _):
        yield url


@contextmanager
def running(*arguments, **variables):
    """The same, with the id of its process."""
    source = f"import os; os.environ.update({variables})\n"
    source += "from agent_memory._commands import main; main()"
    process = programs.start(source, *arguments)
    try:
        url = process.stdout.readline().strip()
        assert url.startswith("http://"), programs.finish(process)
        yield url, process.pid
    finally:
        process.terminate()
        programs.finish(process)


@contextmanager
def signed_in(url):
    origin = urlsplit(url)._replace(path="", query="").geturl()
    with httpx.Client(base_url=origin, follow_redirects=True, trust_env=False, timeout=60) as http:
        http.get(url).raise_for_status()
        yield http
