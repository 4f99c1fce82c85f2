"""A relay on loopback between a client and the test's server: a network that is slow, or fails."""

import contextlib
import multiprocessing
import queue
import socket
import threading
import time
from urllib.parse import urlsplit

_SYNC = b"S\0\0\0\4"


class Relay:
    """`round_trips` counts the times that a client asked for its answers."""

    def __init__(self, url, delay=0):
        self.port = urlsplit(url).port
        """Where new connections are led."""
        self._delay = delay
        self._listener = socket.create_server(("127.0.0.1", 0))
        own_port = self._listener.getsockname()[1]
        self.url = url.replace(f":{self.port}/", f":{own_port}/")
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
                try:
                    server = socket.create_connection(("127.0.0.1", self.port))
                except OSError:
                    client.close()
                    continue
                there = _Delayed(server, self._delay) if self._delay else server
                for ends in ((client, there, self._asked), (server, client, self._answered)):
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


class _Delayed:
    """The sending half of a socket. Each packet arrives late, and keeps none after it back."""

    def __init__(self, target, delay):
        self._target, self._delay, self._packets = target, delay, queue.SimpleQueue()
        threading.Thread(target=self._deliver, daemon=True).start()

    def sendall(self, data):
        self._packets.put((time.monotonic() + self._delay, data))

    def shutdown(self, _how):
        self._packets.put(None)

    def _deliver(self):
        with contextlib.suppress(OSError):
            for due, data in iter(self._packets.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                self._target.sendall(data)
            self._target.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def far_away(url, delay):
    """The port of a relay that adds `delay` to a round trip, in a process with its own GIL."""
    context = multiprocessing.get_context("fork")
    ports = context.SimpleQueue()
    process = context.Process(target=_serve, args=(url, delay, ports), daemon=True)
    process.start()
    try:
        yield ports.get()
    finally:
        process.terminate()
        process.join()


def _serve(url, delay, ports):
    ports.put(urlsplit(Relay(url, delay).url).port)
    threading.Event().wait()
