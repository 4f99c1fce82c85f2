"""An embeddings service on loopback, in OpenAI's wire format, that has the model "topics"."""

import json
from contextlib import contextmanager, suppress

from tests.store.embedders import by_topic
from tests.support.loopback import Handler, Loopback


class _Handler(Handler):
    protocol_version = "HTTP/1.1"  # So that clients keep their connections.
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        request = self.body()
        data = [{"embedding": vector} for vector in by_topic(request["input"])]
        self.send(200 if request["model"] == "topics" else 404, json.dumps({"data": data}))


@contextmanager
def embeddings_server():
    """Gives the base URL."""
    with Loopback(_Handler).running() as server:
        yield f"{server.url}/v1"
