"""Tells who listens on a TCP port without connecting to it, since a game may take only one call."""

from __future__ import annotations

import os
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path
from typing import Collection, Iterator

if sys.platform == "win32":
    from . import tcp_table

    def owners(port: int) -> set[int | None]:
        return {pid or None for _, its_port, pid in _listeners() if its_port == port}

    def addresses(pids: Collection[int]) -> set[tuple[str, int]]:
        return {(_text(host), port) for host, port, pid in _listeners() if pid in pids}

    def _listeners() -> Iterator[tuple[bytes, int, int]]:
        for rows in tcp_table.read(only_listeners=True):
            for row in rows:
                if row.state == tcp_table.LISTENING:
                    yield row.address, row.port, row.pid

else:
    _LISTENING = "0A"

    def owners(port: int) -> set[int | None]:
        """None stands for a process that this user may not look into."""
        sockets = {file for _, its_port, file in _listeners() if its_port == port}
        if not sockets:
            return set()
        pids = map(int, filter(str.isdigit, os.listdir("/proc")))
        return {pid for pid in pids if sockets & _files_of(pid)} or {None}

    def addresses(pids: Collection[int]) -> set[tuple[str, int]]:
        files = {file for pid in pids for file in _files_of(pid)}
        return {(_text(host), port) for host, port, file in _listeners() if file in files}

    def _listeners() -> Iterator[tuple[bytes, int, str]]:
        for table in filter(Path.exists, (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))):
            for row in map(str.split, table.read_text().splitlines()[1:]):
                if row[3] == _LISTENING:
                    host, port = row[1].split(":")
                    words = [int(host[at : at + 8], 16) for at in range(0, len(host), 8)]
                    packed = struct.pack(f"={len(words)}I", *words)
                    yield packed, int(port, 16), f"socket:[{row[9]}]"

    def _files_of(pid: int) -> set[str]:
        files = set()
        with suppress(OSError):
            for name in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    files.add(os.readlink(f"/proc/{pid}/fd/{name}"))
        return files


def _text(host: bytes) -> str:
    if host.startswith(bytes(10) + b"\xff\xff"):  # IPv4, on a socket of IPv6
        host = host[12:]
    return socket.inet_ntop(socket.AF_INET if len(host) == 4 else socket.AF_INET6, host)
