"""A relay on loopback between a client and the test's server: a network that can fail."""

import contextlib
import socket
import threading
from urllib.parse import urlsplit

_SYNC = b"S\0\0\0\4"


class Relay:
    """`round_trips` counts the times that a client asked for its answers."""

    def __init__(self, url):
        self._port = urlsplit(url).port
        self._listener = socket.create_server(("127.0.0.1", 0))
        own_port = self._listener.getsockname()[1]
        self.url = url.replace(f":{self._port}/", f":{own_port}/")
        self.round_trips = 0
        self.drop_answer = None
        """The next answer that holds these bytes is lost, and its connection with it."""
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(("127.0.0.1", self._port))
                for ends in ((client, server, self._asked), (server, client, self._answered)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _asked(self, data):
        self.round_trips += data.count(_SYNC)
        return True

    def _answered(self, data):
        if self.drop_answer and self.drop_answer in data:
            self.drop_answer = None
            return False
        return True

    @staticmethod
    def _carry(source, target, passes):
        with source, contextlib.suppress(OSError):
            try:
                while (data := source.recv(2**16)) and passes(data):
                    target.sendall(data)
            finally:
                target.shutdown(socket.SHUT_RDWR)
