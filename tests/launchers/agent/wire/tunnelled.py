"""Hosts on real links in one loop, and the plain sockets of their clients and servers."""

import asyncio
import socket
import ssl
import struct
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import lru_cache

from rlfleet.launchers.agent.wire.link import Link, LinkError
from rlfleet.launchers.agent.wire.tunnel import Tunnels

PATIENCE = 30
RUN = "run-1"


class Site:
    """`relay` has the controller's side of each link. Its methods are for the test's thread."""

    def __init__(self, relay, tls):
        self.controller_links = {}
        self.pool = ThreadPoolExecutor(16)
        self._relay = relay
        self._tls = tls
        self._links = []
        self._tunnels = []
        self._sockets = ExitStack()
        self._faults = []
        self._loop = asyncio.new_event_loop()
        self._loop.set_exception_handler(self._note_fault)
        self._thread = threading.Thread(target=self._loop.run_forever)
        self._thread.start()

    def call(self, function, *arguments, **keywords):
        """On the loop."""

        async def work():
            result = function(*arguments, **keywords)
            return await result if asyncio.iscoroutine(result) else result

        return asyncio.run_coroutine_threadsafe(work(), self._loop).result(PATIENCE)

    def host(self, name, tunnels=None):
        """Link an agent's tunnels, new ones unless they are given."""
        tunnels = tunnels or Tunnels()
        self._tunnels.append(tunnels)
        link = self.link(name)
        self.call(tunnels.attach, link)
        self.listen(link)
        return tunnels

    def link(self, name):
        """The agent's side of a new link. It takes nothing in until it is listened to."""
        return self.call(self._link, name)

    def listen(self, link):
        asyncio.run_coroutine_threadsafe(self._listen(link), self._loop)

    def cut(self, name):
        self.call(self.controller_links[name].abort)

    def server(self):
        listener = self._sockets.enter_context(socket.create_server(("127.0.0.1", 0), backlog=128))
        listener.settimeout(PATIENCE)
        return listener

    def connect(self, port):
        return self._sockets.enter_context(socket.create_connection(("127.0.0.1", port), PATIENCE))

    def accept(self, server):
        connection = self._sockets.enter_context(server.accept()[0])
        connection.settimeout(PATIENCE)
        return connection

    def close(self):
        self.call(self._shut_down)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._sockets.close()
        self.pool.shutdown()
        assert not self._faults

    async def _link(self, name):
        trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
        taken = self._loop.create_future()
        server = await asyncio.start_server(
            lambda *ends: taken.set_result(Link(*ends)), "127.0.0.1", 0, ssl=self._tls
        )
        link = Link(*await asyncio.open_connection(*server.sockets[0].getsockname(), ssl=trusting))
        far = self.controller_links[name] = await taken
        server.close()
        self._relay.attach(name, far)
        self._links += [link, far]
        self.listen(far)
        self._keep_up(link)
        return link

    def _keep_up(self, link):
        if link.is_open:
            link.send("ping")
            self._loop.call_later(1, self._keep_up, link)

    async def _listen(self, link):
        try:
            await link.listen()
        except LinkError:
            pass
        except Exception as error:
            self._faults.append(error)

    def _note_fault(self, _, context):
        self._faults.append(context)

    async def _shut_down(self):
        for tunnels in self._tunnels:
            tunnels.close(RUN)
        for link in self._links:
            link.abort()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        if others:
            await asyncio.wait(others)


def port_of(sock):
    return sock.getsockname()[1]


def read_all(sock):
    return b"".join(iter(lambda: sock.recv(1 << 20), b""))


def send_all(sock, data):
    sock.sendall(data)
    sock.shutdown(socket.SHUT_WR)


def carries(one, other):
    """Whether a few bytes pass each way."""
    one.sendall(b"?")
    other.sendall(b"!")
    return (other.recv(9), one.recv(9)) == (b"?", b"!")


def reset(sock):
    linger = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
    sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, linger)
    sock.close()


def is_reset(sock):
    """False if it ends cleanly. Where the system has no resets, any end has to count."""
    return _ends_in_an_error(sock) or not has_resets()


@lru_cache(maxsize=None)
def has_resets():
    """Wine ends every connection cleanly, whatever a program asks for."""
    with socket.create_server(("127.0.0.1", 0)) as server:  # noqa: SIM117
        with socket.create_connection(server.getsockname(), PATIENCE) as client:
            reset(server.accept()[0])
            return _ends_in_an_error(client)


def _ends_in_an_error(sock):
    with suppress(ConnectionError):
        read_all(sock)
        return False
    return True


def turns_away(port):
    """Whether a new connection is reset, which may be before `connect` has returned."""
    with suppress(ConnectionResetError, ConnectionAbortedError):  # noqa: SIM117
        with socket.create_connection(("127.0.0.1", port), PATIENCE) as sock:
            return is_reset(sock)
    return True


def fill(sock, most=256 << 20):
    """Send until nothing more is taken, and return how much was."""
    sock.settimeout(0.3)
    sent, block = 0, bytes(1 << 16)
    with suppress(socket.timeout):
        while sent < most:
            sent += sock.send(block)
    sock.settimeout(PATIENCE)
    return sent
