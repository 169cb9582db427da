"""What the local API and the agents' port make of strangers and of bad input."""

import asyncio
import http.client
import json
import re
import socket
import sqlite3
import ssl
import stat
import struct
import sys
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pytest

from rlfleet.controller.connection import Connection, ControllerError
from rlfleet.controller.home import Home
from rlfleet.launchers.agent.wire.dialling import dial
from rlfleet.launchers.agent.wire.enrolment import Enrolment
from rlfleet.launchers.agent.wire.link import LinkError
from tests.fleets import CLIENT_ALONE


def post(home, route, body, token=None):
    entry = json.loads(home.api_file.read_text())
    with closing(http.client.HTTPConnection("127.0.0.1", entry["port"], timeout=30)) as api:
        api.request("POST", route, body, {"Authorization": f"Bearer {token or entry['token']}"})
        response = api.getresponse()
        return response.status, json.loads(response.read())


@pytest.mark.portable
@pytest.mark.shared_home
def test_the_api_names_what_is_wrong_with_a_request(fleets):
    fleet = fleets.write(CLIENT_ALONE)
    fleet.status()
    home, good = fleets.connection.home, {"fleet": str(fleet.folder)}
    assert post(home, "/v1/status", json.dumps(good))[1]["fleet"] == "alone"
    for route, body, token, status, word in [
        ("/v1/start", good, "guess", 401, "token"),
        ("/v1/begin", good, None, 404, "start"),
        ("/v1/start", [], None, 400, "JSON object"),
        ("/v1/start", {"fleet": "relative"}, None, 400, "absolute"),
        ("/v1/start", {**good, "frsh": True}, None, 400, "frsh"),
        ("/v1/restart", good, None, 409, "not running"),
        ("/v1/status", {"fleet": str(fleet.folder / "nothing")}, None, 409, "no fleet file"),
        ("/v1/start", {"fleet": "x" * 17 * 2**20}, None, 413, "at most"),
    ]:
        answer = post(home, route, json.dumps(body), token)
        assert (answer[0], word in answer[1]["error"]) == (status, True)
    entry = json.loads(home.api_file.read_text())
    with closing(http.client.HTTPConnection("127.0.0.1", entry["port"], timeout=30)) as leaving:
        headers = {"Authorization": f"Bearer {entry['token']}", "Content-Length": "99"}
        leaving.request("POST", "/v1/status", "{", headers)
        fleet.status()  # by now it waits for the rest, and must log no traceback for it
    assert fleet.status()["run_dir"] is None


@pytest.mark.portable
@pytest.mark.shared_home
def test_the_api_hears_one_head_of_4_kib_from_a_stranger(connection):
    def statuses(request):
        with socket.create_connection(("127.0.0.1", port), timeout=30) as stranger:
            stranger.sendall(request)
            with stranger.makefile("rb") as answers:
                return re.findall(rb"HTTP/1.1 (\d+)", answers.read())

    connection.hosts()
    port = json.loads(connection.home.api_file.read_text())["port"]
    short = b"HEAD / HTTP/1.1\r\nHost: pc\r\n\r\n"
    long = short[:-2] + b"".join(b"Header-%d: %b\r\n" % (n, b"x" * 99) for n in range(50)) + b"\r\n"
    assert statuses(long) == statuses(b"\r\n\r\n" + long) == [b"431"]
    assert statuses(short + long) == [b"401"]


@pytest.mark.shared_home
def test_strangers_at_the_agents_port_disturb_nobody(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    before = fleet.status()
    enrolment = Enrolment.load(fleets.connection.home.agent().folder)
    for wrong in ({"token": "guess"}, {"host": "vm9"}):
        with pytest.raises(LinkError, match="refused"):
            asyncio.run(dial(replace(enrolment, **wrong)))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    hello = {"type": "hello", "protocol": 1, "host": "local", "token": enrolment.token, "pid": 1}
    for head in (json.dumps(hello).encode().ljust(4097), b"junk"):
        frame = struct.pack(">II", len(head), 0) + head
        plain = socket.create_connection((enrolment.address, enrolment.port), timeout=30)
        with tls.wrap_socket(plain) as stranger, suppress(ConnectionError):
            stranger.sendall(frame)
            assert stranger.recv(1) == b""
    api_port = json.loads(fleets.connection.home.api_file.read_text())["port"]
    at_once = struct.pack("HH" if sys.platform == "win32" else "ii", 1, 0)
    for port in [enrolment.port, api_port] * 30:  # reset before they are accepted
        with socket.create_connection(("127.0.0.1", port), timeout=30) as dying:
            dying.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, at_once)

    after = fleet.status()
    assert after["hosts"] == before["hosts"]
    assert after["processes"][0]["pid"] == before["processes"][0]["pid"]


@pytest.mark.skipif(sys.platform == "win32", reason="there the profile's access list protects them")
def test_secrets_are_the_users_alone_and_the_environment_goes_with_the_run(fleets):
    home, fleet = fleets.connection.home, fleets.write(CLIENT_ALONE)
    Connection(environ={"API_KEY": "hunter2"}).start(fleet.path)
    for name in ("controller", "agent", "controller/api.json", "agent/enrolment.json"):
        assert stat.S_IMODE((home.root / name).stat().st_mode) & 0o077 == 0
    fleet.stop()
    fleets.connection.quit()
    files = [path for path in home.root.rglob("*") if path.is_file()]
    assert not any(b"hunter2" in path.read_bytes() for path in files)


@pytest.mark.slow
@pytest.mark.portable
def test_a_run_of_a_newer_release_is_refused_and_left_untouched(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    fleet.stop()
    file = Path(fleet.status()["run_dir"], "run.sqlite")
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")
    content = file.read_bytes()
    with pytest.raises(ControllerError, match="newer RL Fleet"):
        fleet.status()
    assert file.read_bytes() == content


def test_a_home_that_cannot_be_used_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ControllerError, match="RLFLEET_HOME"):
        Connection(Home(tmp_path / "file" / "home")).status(tmp_path)
