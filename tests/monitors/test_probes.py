"""Health probes against real sockets."""

import asyncio
import http.server
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest

from rlfleet.monitors import probes
from rlfleet.monitors.probes import NO_CONNECTION, Answer, Probe, ask, ask_in_time
from tests.tried_addresses import watch_localhost


class StatusFromPath(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(int(self.path[1:]))
        self.send_header("Location", "/500")
        self.end_headers()


@pytest.fixture
def url():
    with http.server.HTTPServer(("127.0.0.1", 0), StatusFromPath) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


@pytest.fixture
def frozen():
    """A port whose connections the system accepts, and nobody reads."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    ("code", "as_http", "as_url"),
    [(200, 1, 1), (302, 1, 1), (404, 1, 0), (501, 1, 0), (500, 0, 0), (503, 0, 0)],
)
def test_which_answers_are_healthy(url, code, as_http, as_url):
    for kind, healthy in (("http", as_http), ("url", as_url)):
        assert ask(Probe(kind, f"{url}/{code}")).problem == (None if healthy else f"HTTP {code}")


def test_a_proxy_in_the_environment_is_not_used(url, frozen, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, frozen)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    assert ask(Probe("http", f"{url}/200")).problem is None


def test_a_probe_hears_a_server_out():
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask, Probe("http", f"http://127.0.0.1:{listener.getsockname()[1]}"))
        with listener.accept()[0] as server:
            server.recv(4096)
            server.sendall(b"HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\n")
            assert not wait([asking], timeout=0.2).done
            server.sendall(b"ok")
        assert asking.result().problem is None


def test_only_http_notices_a_frozen_server(frozen):
    assert ask(Probe("tcp", frozen)).problem is None
    assert ask(Probe("http", frozen, timeout=0.1)).problem == "no answer within 0.1 s"


@pytest.mark.parametrize("kind", ["tcp", "http"])
def test_a_closed_port_is_a_miss(kind):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        probe = Probe(kind, f"http://127.0.0.1:{unused.getsockname()[1]}")
        assert ask(probe).problem.startswith("no connection")


@pytest.mark.parametrize("kind", ["tcp", "url"])
def test_localhost_is_reached_without_a_refusal_from_ipv6(url, monkeypatch, kind):
    tried = watch_localhost(monkeypatch)
    answer = ask(Probe(kind, url.replace("127.0.0.1", "localhost") + "/200"))
    assert (answer.problem, tried) == (None, ["127.0.0.1"])


@pytest.mark.parametrize("kind", ["tcp", "url"])
def test_a_refusal_that_windows_has_yet_to_report_is_no_hang(monkeypatch, kind):
    def still_trying(*_):
        raise TimeoutError

    monkeypatch.setattr(probes, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(socket, "create_connection", still_trying)
    hasty, patient = (Probe(kind, "http://127.0.0.1:9/", timeout=each) for each in (1, 5))
    assert (ask(hasty).problem, ask(patient).problem) == (NO_CONNECTION, patient.timed_out)


def test_a_server_without_tls_is_not_said_to_have_a_bad_certificate():
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        asking = pool.submit(ask, Probe("url", f"https://127.0.0.1:{listener.getsockname()[1]}"))
        with listener.accept()[0] as server:
            server.recv(4096)
            server.sendall(b"HTTP/1.0 400 Bad request\r\n\r\n")
            assert asking.result().problem == "an answer that is not HTTPS"


def test_a_probe_that_is_cancelled_as_its_answer_comes_is_cancelled():
    async def race():
        loop = asyncio.get_running_loop()
        answer = loop.create_future()
        loop.run_in_executor = lambda *_: answer
        asking = asyncio.ensure_future(ask_in_time(Probe("tcp", "http://127.0.0.1:9/")))
        await asyncio.sleep(0)
        answer.set_result(Answer(0.001))
        asking.cancel()
        await asyncio.wait([asking])
        return asking.cancelled()

    assert asyncio.run(race())


def test_a_probe_that_never_returns_is_a_miss():
    async def outwait():
        loop = asyncio.get_running_loop()
        loop.run_in_executor = lambda *_: loop.create_future()
        return await ask_in_time(probe)

    probe = Probe("http", "http://127.0.0.1:9/", timeout=0.01)
    assert asyncio.run(outwait()) == Answer(probe.timeout, probe.timed_out)
