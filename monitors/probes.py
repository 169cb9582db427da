"""Asks a server whether it is healthy. It travels with the agent, for a server on another host."""

from __future__ import annotations

import socket
import sys
import time
from base64 import b64encode
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Literal, Tuple
from urllib.parse import quote, unquote, urlsplit, urlunsplit

Address = Tuple[str, int]

NO_CONNECTION = "no connection"

_REFUSAL_TIME = 3.0  # Windows tries a closed port for 2 s before it reports the refusal
_BODY_SIZE = 64 * 1024
_BODY_TIME = 0.5
_AS_THEY_ARE = "!#$%&'()*+,/:;=?@[]~"


@dataclass(frozen=True)
class Probe:
    """`tcp` connects, `http` takes any answer but a server error, and `url` only a good one.

    `head` is `http` that asks for no body.
    """

    kind: Literal["tcp", "http", "head", "url"]
    url: str  # for `tcp`, only its host and port count
    interval: float = 2.0
    timeout: float = 5.0
    misses: int = 3  # in a row, to count as hung

    @property
    def address(self) -> Address:
        parts = urlsplit(self.url)
        return parts.hostname or "127.0.0.1", parts.port or (443 if parts.scheme == "https" else 80)

    @property
    def timed_out(self) -> str:
        """The problem of a probe that got no answer."""
        return f"no answer within {self.timeout:g} s"

    @property
    def target(self) -> str:
        return spelled(self.address) if self.kind == "tcp" else self.url

    def at(self, address: Address) -> Probe:
        """The same question, put to another address."""
        parts = urlsplit(self.url)
        login, sign, _ = parts.netloc.rpartition("@")
        return replace(self, url=urlunsplit(parts._replace(netloc=login + sign + spelled(address))))


@dataclass(frozen=True)
class Answer:
    """The outcome of one probe."""

    latency: float
    problem: str | None = None


def spelled(address: Address) -> str:
    host, port = address
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def ask(probe: Probe) -> Answer:
    """Probe once. This blocks for about `probe.timeout` at the most."""
    attempt = _connect if probe.kind == "tcp" else _request
    started = time.perf_counter()
    problem = attempt(probe)
    return Answer(time.perf_counter() - started, problem)


async def ask_in_time(probe: Probe) -> Answer:
    """On a thread of its own, so that time spent queueing for one is never taken for a miss."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    executor = ThreadPoolExecutor(1)
    try:
        asking = asyncio.get_running_loop().run_in_executor(executor, ask, probe)
        # Time-outs apply to each read, so a server that drips could stretch them without end.
        # Before Python 3.12, `wait_for` swallows a cancellation that comes with the answer.
        answered, _ = await asyncio.wait([asking], timeout=2 * probe.timeout + 1)
        return asking.result() if answered else Answer(probe.timeout, probe.timed_out)
    except Exception as error:
        return Answer(0.0, f"the probe failed: {error}")
    finally:
        executor.shutdown(wait=False)


def _open(address: Address, timeout: float, _source: object = None) -> socket.socket:
    """IPv4 first: most servers listen only there, and `localhost` begins with ::1."""
    found = socket.getaddrinfo(*address, type=socket.SOCK_STREAM)
    failures: list[OSError] = []
    for *_, target in sorted(found, key=lambda each: each[0] != socket.AF_INET):
        host = socket.getnameinfo(target, socket.NI_NUMERICHOST | socket.NI_NUMERICSERV)[0]
        try:
            return socket.create_connection((host, address[1]), timeout)
        except socket.timeout as error:
            # Loopback loses nothing, so there this was a refusal on its way.
            is_loopback = host.startswith("127.") or host == "::1"
            is_refusal = sys.platform == "win32" and is_loopback and timeout < _REFUSAL_TIME
            failures.append(ConnectionRefusedError() if is_refusal else error)
        except OSError as error:
            failures.append(error)
    raise failures[0]


def _connect(probe: Probe) -> str | None:
    try:
        _open(probe.address, probe.timeout).close()
    except (socket.timeout, TimeoutError):
        return probe.timed_out
    except OSError:
        return NO_CONNECTION
    return None


def _request(probe: Probe) -> str | None:
    """It knows no proxy, which would answer for itself, and follows no redirect."""
    import http.client  # commands that only read a plan do not pay for these
    import ssl

    parts = urlsplit(probe.url)
    path = quote(urlunsplit(("", "", parts.path or "/", parts.query, "")), safe=_AS_THEY_ARE)
    # A kept connection would occupy a server that has one thread.
    headers = {"Connection": "close", "Accept": "*/*", "User-Agent": "rlfleet"}
    if parts.username is not None:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    with closing(kind(*probe.address, timeout=probe.timeout)) as connection:
        vars(connection)["_create_connection"] = _open
        try:
            connection.request("HEAD" if probe.kind == "head" else "GET", path, headers=headers)
            response = connection.getresponse()
        except (socket.timeout, TimeoutError):
            return probe.timed_out
        except ssl.SSLCertVerificationError:
            return "its TLS certificate is not trusted"
        except ssl.SSLEOFError:
            return NO_CONNECTION
        except ssl.SSLError:
            return "an answer that is not HTTPS"
        except OSError:
            return NO_CONNECTION
        except http.client.HTTPException:
            return "an answer that is not HTTP"
        # Hanging up in mid-answer would put a BrokenPipeError into the server's log each time.
        with response, suppress(OSError, http.client.HTTPException):
            size, deadline = 0, time.monotonic() + _BODY_TIME
            while size < _BODY_SIZE and time.monotonic() < deadline:
                if not (part := response.read1(_BODY_SIZE)):
                    break
                size += len(part)
    code = response.status
    # 501 is how a live server that only takes POST answers a GET.
    healthy = code < 400 if probe.kind == "url" else code < 500 or code == 501
    return None if healthy else f"HTTP {code}"
