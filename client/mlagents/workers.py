"""What changes in ML-Agents' workers, each of which talks to one player."""

# pyright: reportMissingImports=false, reportMissingModuleSource=false

from __future__ import annotations

import json
import socket
import time
from functools import partial
from typing import Any, Callable, NamedTuple

import grpc
from mlagents_envs.exception import UnityCommunicatorStoppedException
from mlagents_envs.rpc_communicator import RpcCommunicator

from ..hook.patching import Method, around
from . import news

_SLICE = 1.0
_USUAL_WAIT = 2.0  # a longer one is shown
_PAUSED = "waiting for the Editor: it is paused, or no agent asks for a decision"


class Factory(NamedTuple):
    """Makes a worker's environment. It is all of ours that a spawned worker is handed."""

    make: Callable[[int, Any], Any]
    watch: Callable[[Any, int], Any] | None  # wraps the pipe that a player's messages come by

    def __call__(self, worker_id: int, side_channels: Any) -> Any:
        grpc.server = partial(_on_loopback, grpc.server)
        if self.watch:
            around(RpcCommunicator, "initialize", _initialize_in_time)
            around(RpcCommunicator, "create_server", partial(_create_watched, self.watch))
        return self.make(worker_id, side_channels)


class BuildPipe:
    """While ML-Agents' own time-out runs, a silent player is for ML-Agents to deal with."""

    def __init__(self, pipe: Any, worker_id: int) -> None:
        self.send, self.close = pipe.send, pipe.close
        self._pipe = pipe
        self._worker_id = worker_id
        self._silent_since: float | None = None
        self._has_told = False

    def recv(self) -> Any:
        return self._pipe.recv()

    def poll(self, _timeout: float) -> bool:
        """The caller looks for a dead player after each try, so a short one finds it sooner."""
        self._silent_since = self._silent_since or time.monotonic()
        if self._pipe.poll(_SLICE):
            if self._has_told:
                news.done_waiting()
            self._silent_since, self._has_told = None, False
            return True
        if time.monotonic() - self._silent_since >= _USUAL_WAIT:
            self._tell()
        return False

    def _detail(self) -> str:
        return f"waiting for player {self._worker_id}"

    def _tell(self) -> None:
        news.waiting(self._detail())
        self._has_told = True


class EditorPipe(BuildPipe):
    """Waits without limit, but not for an Editor that has crashed or begun another Play."""

    def __init__(self, invitation: str, pipe: Any, worker_id: int) -> None:
        super().__init__(pipe, worker_id)
        self._invitation = invitation
        self._is_playing = False
        self._tell()

    def recv(self) -> Any:
        message = super().recv()
        greeting = message.unity_output.rl_initialization_output.communication_version
        if greeting and self._is_playing:
            raise UnityCommunicatorStoppedException("The Editor has begun another Play.")
        self._is_playing = True
        return message

    def poll(self, _timeout: float) -> bool:
        while not super().poll(_SLICE):
            if self._is_playing and not _has_a_caller():
                raise UnityCommunicatorStoppedException("The Editor has gone.")
        return True

    def _detail(self) -> str:
        return _PAUSED if self._is_playing else self._invitation


def _create_watched(watch: Method, create: Method, communicator: Any) -> None:
    create(communicator)
    service = communicator.unity_to_external
    service.parent_conn = watch(service.parent_conn, communicator.worker_id)


def _initialize_in_time(initialize: Method, communicator: Any, inputs: Any, *look: Any) -> Any:
    """ML-Agents waits for a player's second message with no time-out, and no look at its life."""
    pipe = communicator.unity_to_external.parent_conn
    receive = pipe.recv

    def receive_in_time() -> Any:
        communicator.poll_for_timeout(*look)
        return receive()

    pipe.recv = receive_in_time
    try:
        return initialize(communicator, inputs, *look)
    finally:
        pipe.recv = receive


def _on_loopback(make: Method, *arguments: Any, **keywords: Any) -> Any:
    """ML-Agents takes any caller on any address, and a player dials only `localhost`."""
    server = make(*arguments, **keywords)
    add = server.add_insecure_port

    def add_on_loopback(address: str) -> int:
        host, _, port = address.rpartition(":")
        if host != "[::]":
            return add(address)
        if _has_ipv6():
            add(f"[::1]:{port}")
        return add(f"127.0.0.1:{port}")

    server.add_insecure_port = add_on_loopback
    return server


def _has_ipv6() -> bool:
    try:
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind(("::1", 0))
    except OSError:
        return False
    return True


def _has_a_caller() -> bool:
    """Between two calls, only gRPC's own books show whether a connection is still open."""
    try:
        books = grpc._cython.cygrpc  # pyright: ignore[reportAttributeAccessIssue]
        servers = json.loads(books.channelz_get_servers(0))["server"]
        numbers = [int(server["ref"]["serverId"]) for server in servers]
        sockets = [json.loads(books.channelz_get_server_sockets(each, 0, 1)) for each in numbers]
    except (AttributeError, TypeError, ValueError, LookupError):  # a gRPC that keeps none
        return True
    return any(each.get("socketRef") for each in sockets)
