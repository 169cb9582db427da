"""The serving loop on a thread and a real socket, with a policy that always says 1."""

import contextlib
import http.client
import json
import socket
import threading

from rlfleet.policy.play import Decision, Totals
from rlfleet.policy.serving.access import Access
from rlfleet.policy.serving.connections import Connections
from rlfleet.policy.serving.experience import Experience
from rlfleet.policy.serving.long_bodies import LongBodies
from rlfleet.policy.serving.port import Port
from rlfleet.policy.serving.routes import Routes

POST = b"POST /v1/step HTTP/1.1\r\nContent-Type: application/json\r\n"
HEALTH = b"GET /health HTTP/1.1\r\n\r\n"


def posting(body, headers=b""):
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return POST + b"%bContent-Length: %d\r\n\r\n%b" % (headers, len(body), body)


def answer_on(connection):
    with http.client.HTTPResponse(connection) as response:
        response.begin()
        return response.status, json.loads(response.read())


def is_closed(connection):
    """Wait until the server hangs up or speaks."""
    try:
        return connection.recv(1) == b""
    except ConnectionError:
        return True


class Loop:
    def __init__(self, settings, access=None):
        access = access or Access()
        one = settings.policies["default_policy"].action_space.pack(1, "action")
        self.batch_sizes = []

        def decide(_, questions):
            self.batch_sizes.append(len(questions))
            return [Decision(one, bytes(4), 0.0, b"")] * len(questions)

        self.experience = Experience(settings, decide, lambda _: None, Totals())
        self.port = Port(access.host, 0)
        self.port.open()
        self.address = "127.0.0.1", self.port.number
        self.url = f"http://127.0.0.1:{self.port.number}"
        routes = Routes(settings, access, self.experience, dict)
        self.connections = Connections(self.port.socket, access, routes, LongBodies(settings))

    def __enter__(self):
        self._start()
        return self

    def __exit__(self, *_):
        self._stop()
        self.connections.close()
        self.port.socket.close()

    @contextlib.contextmanager
    def paused(self):
        self._stop()
        try:
            yield
        finally:
            self._start()

    def connect(self):
        return socket.create_connection(self.address, 30)

    def send(self, request):
        with self.connect() as connection:
            connection.sendall(request)
            return answer_on(connection)

    def _start(self):
        self._running = True
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def _stop(self):
        assert self._thread.is_alive()
        self._running = False
        self.connect().close()  # ends its wait
        self._thread.join()

    def _run(self):
        while self._running:
            self.connections.turn()
