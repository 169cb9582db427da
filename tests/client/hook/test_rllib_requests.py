"""How the hook opens the connections of RLlib's client."""

import socket
from contextlib import closing

from urllib3.connection import HTTPConnection

from rlfleet.client.hook import rllib_requests
from tests.tried_addresses import watch_localhost


def test_localhost_is_reached_without_a_refusal_from_ipv6(monkeypatch):
    request = rllib_requests._Request("http://localhost")
    monkeypatch.setattr(rllib_requests._current, "request", request, raising=False)
    with socket.create_server(("127.0.0.1", 0)) as server:
        connection = HTTPConnection("localhost", server.getsockname()[1])
        tried = watch_localhost(monkeypatch)
        with closing(rllib_requests._connect(HTTPConnection._new_conn, connection)):
            assert (tried, connection.host) == (["127.0.0.1"], "localhost")
