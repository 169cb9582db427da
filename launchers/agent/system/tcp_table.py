"""Reads Windows' table of TCP sockets."""

from __future__ import annotations

import ctypes
import struct
import sys
from typing import NamedTuple

IPV4, IPV6 = 2, 23  # as Windows numbers them
LISTENING, TIME_WAIT = 2, 11  # of MIB_TCP_STATE
_LISTENERS, _ALL = 3, 5  # TCP_TABLE_OWNER_PID_*, the plainest tables that IPv6 has too
_TOO_SMALL = 122  # ERROR_INSUFFICIENT_BUFFER
_ROW = struct.Struct("<I4s2s10xI")  # MIB_TCPROW_OWNER_PID: state, address, port, pid
_ROW6 = struct.Struct("<16s4x2s26xII")  # MIB_TCP6ROW_OWNER_PID: address, port, state, pid


class Row(NamedTuple):
    """This host's end of a socket."""

    state: int
    address: bytes
    port: int
    pid: int


def rows_of(family: int, table: bytes) -> list[Row]:
    """A table is the count of its rows, and then those."""
    layout = _ROW if family == IPV4 else _ROW6
    (count,) = struct.unpack_from("<I", table)
    rows = layout.iter_unpack(table[4 : 4 + count * layout.size])
    if family == IPV6:
        rows = ((state, address, port, pid) for address, port, state, pid in rows)
    return [Row(state, host, int.from_bytes(port, "big"), pid) for state, host, port, pid in rows]


if sys.platform == "win32":

    def read(only_listeners: bool = False) -> list[list[Row]]:
        """The rows of each address family that Windows tells of."""
        sort = _LISTENERS if only_listeners else _ALL
        tables = {family: _fetch(family, sort) for family in (IPV4, IPV6)}
        return [rows_of(family, table) for family, table in tables.items() if table]

    def _fetch(family: int, sort: int) -> bytes | None:
        fetch, size = ctypes.WinDLL("iphlpapi").GetExtendedTcpTable, ctypes.c_uint32()
        for _ in range(5):  # it grows while we ask
            size.value = size.value * 5 // 4 + 4096
            table = ctypes.create_string_buffer(size.value)
            error = fetch(table, ctypes.byref(size), False, family, sort, 0)
            if error != _TOO_SMALL:
                return None if error else table.raw
        return None
