"""An embeddings service on loopback, in OpenAI's wire format, that has the model "topics"."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.store.embedders import by_topic


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # So that clients keep their connections.
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        data = [{"embedding": vector} for vector in by_topic(request["input"])]
        body = json.dumps({"data": data}).encode()
        self.send_response(200 if request["model"] == "topics" else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


@contextmanager
def embeddings_server():
    """Gives the base URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
