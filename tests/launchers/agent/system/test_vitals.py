"""What a host says that it has left, on the system that runs the tests."""

import socket
import struct
import sys
from contextlib import ExitStack

import pytest

from rlfleet.launchers.agent.system import tcp_table, vitals
from tests.waiting import wait_for


def test_memory_and_disk_are_read_and_a_missing_folder_costs_only_the_disk(tmp_path):
    figures = vitals.read(tmp_path)
    assert 2**20 < figures["memory_available"] < figures["memory"] < 2**44
    assert figures["commit"] > 2**20
    assert 0 < figures["disk_free"] <= figures["disk"]
    assert set(figures) - set(vitals.read(tmp_path / "gone")) == {"disk", "disk_free"}


def test_closed_connections_wait_and_open_ones_use_ports(tmp_path):
    with ExitStack() as stack:
        server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        for number in range(40):
            ends = socket.create_connection(server.getsockname()), server.accept()[0]
            for end in ends:
                stack.enter_context(end) if number % 2 else end.close()

        def with_those_sockets():
            # `read` leaves Windows' table out under Wine. A reading may be two seconds old.
            figures = (
                vitals.ports_of_windows() if sys.platform == "win32" else vitals.read(tmp_path)
            )
            return figures["time_wait"] >= 10 and figures

        figures = wait_for(with_those_sockets, "ten sockets in TIME_WAIT")
    assert (1 if sys.platform == "win32" else 20) <= figures["ports_used"] <= figures["ports"]


def test_on_windows_a_servers_waiting_sockets_use_one_port_and_a_clients_one_each():
    def port(number):
        return number.to_bytes(2, "big") + b"\0\0"

    def table(rows):
        return struct.pack("<I", len(rows)) + b"".join(rows) + b"\0" * 99

    ports = [55556] * 50 + [80, 49152, 49153]
    four = [struct.pack("<II", 11, 0) + port(each) + bytes(12) for each in ports]
    six = [bytes(20) + port(60000) + bytes(24) + struct.pack("<II", state, 4) for state in (5, 11)]
    tables = [tcp_table.rows_of(2, table(four)), tcp_table.rows_of(23, table(six))]
    figures = vitals.windows_ports(tables, range(49152, 65536))
    assert figures == {"time_wait": 54, "ports_used": 3, "ports": 16384}


@pytest.mark.parametrize(
    ("said", "ports"),
    [
        ("---\r\nStart Port      : 1025\r\nNumber of Ports : 64511\r\n", range(1025, 65536)),
        ("Port de démarrage : 10000\r\nNombre de ports : 1000\r\n", range(10000, 11000)),
        ("", range(49152, 65536)),
    ],
)
def test_the_range_of_ports_is_read_in_any_language(said, ports):
    assert vitals.dynamic_ports(said.encode("cp850")) == ports


@pytest.mark.parametrize(("reuse", "used"), [(0, 3), (1, 1), (2, 2)])
def test_on_linux_a_waiting_port_that_may_be_used_again_is_free(tmp_path, reuse, used):
    settings = tmp_path / "sys" / "net" / "ipv4"
    settings.mkdir(parents=True)
    (settings / "ip_local_port_range").write_text("40000\t40099\n")
    (settings / "tcp_tw_reuse").write_text(f"{reuse}\n")
    rows = [("0100007F", "06")] * 3 + [("0100000A", "06"), ("0100000A", "01")]
    lines = [f"0: {ip}:{40000 + n:04X} {ip}:26AC {st} 0:0" for n, (ip, st) in enumerate(rows)]
    (tmp_path / "net").mkdir()
    (tmp_path / "net" / "tcp").write_text("\n".join(["sl local_address", *lines]))
    assert vitals.linux_ports(tmp_path) == {"time_wait": 4, "ports_used": used, "ports": 100}
