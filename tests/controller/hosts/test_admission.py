"""Who gets in at the port for enrolled hosts, and that the others disturb nobody."""

import asyncio
import json
import socket
import ssl
import struct
import time
from contextlib import ExitStack, suppress
from dataclasses import replace

import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.controller.views import utc
from rlfleet.launchers import templates
from rlfleet.launchers.agent.wire.dialling import DialError, dial
from rlfleet.launchers.agent.wire.enrolment import Enrolment
from rlfleet.launchers.agent.wire.link import FRAME_LIMIT, SILENCE_LIMIT, Declined
from tests.controller.callers import ON_TWO_HOSTS, Caller, enrol, states, until
from tests.waiting import wait_for


async def refusal(enrolment, **introduction):
    with pytest.raises(DialError) as error:
        await dial(enrolment, **introduction)
    return error.value.cause


@pytest.mark.portable
def test_only_a_kits_own_name_token_and_certificate_make_a_link(connection, tmp_path):
    assert connection.hosts()["port"] is None
    vm1, vm2 = (enrol(connection, tmp_path / name, name) for name in ("vm1", "vm2"))
    local = Enrolment.load(connection.home.agent().folder)

    async def scenario():
        assert await refusal(replace(vm1, token="guess")) == "revoked"
        assert await refusal(replace(vm1, token=vm2.token)) == "revoked"
        assert await refusal(replace(vm1, fingerprint="0" * 64)) == "certificate"
        assert await refusal(replace(local, port=vm1.port)) == "revoked"
        assert await refusal(replace(vm1, port=local.port)) == "revoked"
        await Caller.call(replace(vm1, address="127.0.0.1", other_addresses=["127.0.0.1"]))
        await until(lambda: states(connection) == {"vm1": "online", "vm2": "offline"})

    asyncio.run(scenario())
    assert vm1.token not in (connection.home.controller().folder / "hosts.json").read_text()


@pytest.mark.slow
def test_a_kit_is_revoked_by_removal_or_by_the_first_call_of_a_newer_one(connection, tmp_path):
    old = enrol(connection, tmp_path / "old", "vm1")
    new = enrol(connection, tmp_path / "new", "vm1")

    async def scenario():
        first = await Caller.call(old)
        assert (await asyncio.to_thread(connection.hosts))["hosts"][0]["awaits_kit"]
        second = await Caller.call(new)
        assert not (await asyncio.to_thread(connection.hosts))["hosts"][0]["awaits_kit"]
        await first.ended
        assert await refusal(old) == "revoked"
        await asyncio.to_thread(connection.remove_host, "vm1")
        await second.ended
        assert await refusal(new) == "revoked"

    asyncio.run(scenario())
    assert states(connection) == {}


@pytest.mark.slow
@pytest.mark.portable
def test_a_second_caller_is_a_twin_only_while_the_first_answers(connection, tmp_path):
    vm1 = enrol(connection, tmp_path / "kit", "vm1")

    async def scenario():
        first = await Caller.call(vm1, machine="original")
        assert await refusal(vm1, machine="copy") == "twin"
        assert await refusal(vm1, machine="copy", twin=True) == "twin"
        (host,) = (await asyncio.to_thread(connection.hosts))["hosts"]
        assert (host["machine"], "(copy)" in host["warnings"][0]) == ("original", True)
        first.link.abort()
        assert await refusal(vm1, twin=True) == "twin"
        await Caller.call(vm1)

    asyncio.run(scenario())


def test_junk_and_a_crowd_of_silent_strangers_keep_no_host_out(connection, tmp_path):
    vm1, vm2 = (enrol(connection, tmp_path / name, name) for name in ("vm1", "vm2"))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE

    def connect():
        return socket.create_connection(("127.0.0.1", vm1.port), timeout=30)

    def is_dropped(stranger):
        with stranger, suppress(ConnectionError, ssl.SSLError):
            return any(not stranger.recv(4096) for _ in range(10))
        return True

    def send_junk():
        plain = connect()
        plain.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert is_dropped(plain)
        for head in (b"\xff" * 100, b"[]", json.dumps({"type": "hello", "host": []}).encode()):
            secure = tls.wrap_socket(connect())
            secure.sendall(struct.pack(">II", len(head), 0) + head)
            assert is_dropped(secure)
        secure = tls.wrap_socket(connect())
        secure.sendall(struct.pack(">II", 10, 4096))
        assert is_dropped(secure)

    async def scenario():
        first = await Caller.call(vm1)
        await asyncio.to_thread(send_junk)
        with ExitStack() as stack:
            crowd = await asyncio.to_thread(
                lambda: [stack.enter_context(connect()) for _ in range(300)]
            )
            await Caller.call(vm2)
            assert await asyncio.to_thread(is_dropped, crowd[0])
        await until(lambda: states(connection) == {"vm1": "online", "vm2": "online"})
        assert first.link.is_open

    asyncio.run(scenario())


@pytest.mark.slow
def test_a_peer_that_says_nothing_is_dropped(connection, tmp_path):
    vm1 = enrol(connection, tmp_path / "kit", "vm1")
    silent = socket.create_connection(("127.0.0.1", vm1.port), timeout=60)
    with silent, suppress(ConnectionError):
        assert silent.recv(1) == b""


@pytest.mark.slow
def test_a_host_that_talks_nonsense_harms_only_itself(fleets, tmp_path):
    connection, fleet = fleets.connection, fleets.write(ON_TWO_HOSTS)
    vm1, vm2 = (enrol(connection, tmp_path / name, name) for name in ("vm1", "vm2"))

    async def scenario():
        good, bad = await Caller.call(vm1), await Caller.call(vm2)
        await asyncio.to_thread(fleet.start)
        run = (await until(lambda: bad.statement["runs"]))[0]["run"]
        line = b"2026-01-02T03:04:05.678Z 1 out forged\n"
        bad.link.send("chunk", line, run=run, process="game-1@vm1", spool="output", offset=0)
        (tmp_path / f"{0:015d}.log").write_bytes(line)
        its_own = {"run": run, "process": "game-2@vm2", "spool": "output"}
        bad.link.send("span", folder=str(tmp_path), offset=0, end=len(line), **its_own)
        with pytest.raises(Declined):
            await bad.link.ask("novelty")
        bad.link.send("snapshot", statement=1, runs={run: {"game-2@vm2": {"state": 7}}})
        await bad.ended
        bad = await Caller.call(vm2)
        bad.link.send("chunk", bytes(FRAME_LIMIT))
        await bad.ended

        hosts = (await asyncio.to_thread(fleet.status))["hosts"]
        assert [host["state"] for host in hosts] == ["online", "online", "offline"]
        assert (good.link.is_open, await asyncio.to_thread(fleet.output)) == (True, [])
        for name in ("vm1", "vm2"):
            await asyncio.to_thread(connection.remove_host, name)

    asyncio.run(scenario())


@pytest.mark.slow
def test_a_kit_that_cannot_be_made_enrols_nobody(connection, tmp_path):
    enrol(connection, tmp_path / "kit", "vm1")
    (tmp_path / "thesis.txt").touch()
    for name, folder, address, words in [
        ("local", "a", "127.0.0.1", "this PC"),
        ("VM1", "a", "127.0.0.1", "same name"),
        ("a/b", "a", "127.0.0.1", "letters"),
        ("vm2", "a", "http://pc/", "http://pc/"),
        ("vm2", "kit", "127.0.0.1", "vm1"),
        ("vm2", ".", "127.0.0.1", tmp_path.name),
        ("vm2", "thesis.txt/kit", "127.0.0.1", "thesis.txt"),
    ]:
        with pytest.raises(ControllerError, match=words):
            connection.make_kit(name, tmp_path / folder, address)
    with pytest.raises(ControllerError, match='Did you mean "vm1"'):
        connection.remove_host("vm11")
    assert list(states(connection)) == ["vm1"]


@pytest.mark.slow
def test_a_port_that_is_taken_is_named_and_waited_for(connection, tmp_path):
    vm1 = enrol(connection, tmp_path / "kit", "vm1")
    connection.quit()
    with socket.create_server(("0.0.0.0", vm1.port)):
        (warning,) = connection.hosts()["warnings"]
        assert f"port {vm1.port}" in warning
    wait_for(lambda: not connection.hosts()["warnings"], "the port to open")
    asyncio.run(Caller.call(vm1))


@pytest.mark.slow
def test_with_every_host_removed_a_taken_port_is_given_up(connection, tmp_path):
    vm1 = enrol(connection, tmp_path / "old", "vm1")
    connection.quit()
    with socket.create_server(("0.0.0.0", vm1.port)):
        connection.remove_host("vm1")
        asyncio.run(Caller.call(enrol(connection, tmp_path / "new", "vm1")))


@pytest.mark.slow
def test_the_last_host_if_removed_while_silent_hears_so_from_a_later_controller(fleets, tmp_path):
    connection, vm1 = fleets.connection, enrol(fleets.connection, tmp_path / "kit", "vm1")
    fleet = fleets.write(ON_TWO_HOSTS.replace(', "vm2"', ""))

    async def join_and_vanish():
        caller = await Caller.call(vm1)
        await asyncio.to_thread(fleet.start)
        caller.link.abort()

    asyncio.run(join_and_vanish())
    wait_for(lambda: states(connection) == {"vm1": "offline"}, "its link to end")
    assert connection.remove_host("vm1")["was_silent"]
    fleet.wait_until("game-1", state="unreachable")
    assert "no longer enrolled" in fleet.process("game-1")["detail"]
    for expected in ("revoked", "refused"):
        connection.quit()
        connection.hosts()
        assert asyncio.run(refusal(vm1)) == expected


@pytest.mark.slow
def test_an_agent_that_calls_and_obeys_nothing_holds_up_no_stop(fleets, tmp_path):
    vm1 = enrol(fleets.connection, tmp_path / "kit", "vm1")
    fleet = fleets.write(ON_TWO_HOSTS.replace(', "vm2"', ""))

    async def scenario():
        caller = await Caller.call(vm1)
        await asyncio.to_thread(fleet.start)
        caller.link.abort()
        stopping = asyncio.ensure_future(asyncio.to_thread(fleet.stop))
        for _ in range(120):
            (await dial(vm1, fault="OSError(5)")).link.abort()
            if (await asyncio.wait([stopping], timeout=0.5))[0]:
                return stopping.result()
        raise AssertionError("Stop is still waiting")

    status = asyncio.run(scenario())
    assert status["state"] == "stopped"
    assert "OSError(5)" in status["hosts"][1]["warnings"][0]


@pytest.mark.slow
def test_a_silent_host_was_last_seen_when_it_last_spoke(connection, tmp_path):
    vm1 = enrol(connection, tmp_path / "kit", "vm1")

    async def speak_once():
        link = (await dial(vm1)).link
        link.send("snapshot", statement=0, runs={})
        spoke = time.time()
        await until(lambda: states(connection) == {"vm1": "online"})
        await until(lambda: states(connection) == {"vm1": "offline"})
        link.abort()
        return spoke

    spoke = asyncio.run(speak_once())
    assert (
        utc(spoke - 1)
        <= connection.hosts()["hosts"][0]["last_seen"]
        < utc(spoke + SILENCE_LIMIT - 2)
    )


@pytest.mark.slow
def test_start_refuses_a_policy_server_on_a_host_that_called_with_an_old_python(
    connection, tmp_path
):
    vm1 = enrol(connection, tmp_path / "kit", "vm1")
    path = templates.write("cartpole", tmp_path / "cartpole")
    path.write_text(path.read_text().replace("[server]\n", "[server]\nhost = 'vm1'\n"))
    asyncio.run(Caller.call(vm1, python="3.8.10"))
    with pytest.raises(ControllerError) as refused:
        connection.start(path)
    assert "3.8.10" in refused.value.problems[0].message
