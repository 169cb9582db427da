"""Reads how much this host has left of ports, memory and disk."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import struct
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Callable, Dict

from . import tcp_table
from .wine import is_wine

Figures = Dict[str, int]

_PROC = Path("/proc")
_SOCKET_COUNTS = (_PROC / "net" / "sockstat", _PROC / "net" / "sockstat6")
_FEW = 0.01  # of the range of ports
_LINUX_TIME_WAIT = "06"
_LINUX_LOOPBACK = re.compile(r"(0{16}FFFF0000)?\w{6}7F:|0{24}01000000:")

_WINDOWS_PORTS = range(49152, 65536)  # unless somebody has changed them
_NETSH_INTERVAL = 600
_PORTS_INTERVAL = 2
_PERFORMANCE = struct.Struct("I10N3I0N")  # PERFORMANCE_INFORMATION

_counting = threading.Lock()


def read(folder: Path) -> Figures:
    """The keys of the API's `Vitals`, less those that cannot be read. This blocks, and never fails.

    `folder` is on the disk that counts.
    """
    readers: list[Callable[[], Figures]] = [partial(_disk, folder)]
    if sys.platform == "win32":
        readers.append(_windows_memory)
        # For each socket Wine searches all of /proc, which takes seconds and stalls other programs.
        if not is_wine():
            readers.append(ports_of_windows)
    else:
        readers += [_linux_ports_roughly, linux_memory]
    figures: Figures = {}
    for reader in readers:
        with suppress(OSError, ValueError, LookupError, AttributeError):
            figures.update(reader())
    return figures


def _disk(folder: Path) -> Figures:
    usage = shutil.disk_usage(folder)
    return {"disk_free": usage.free, "disk": usage.total}


def linux_memory(proc: Path = _PROC) -> Figures:
    rows = (line.split() for line in (proc / "meminfo").read_text().splitlines())
    sizes = {name.rstrip(":"): int(amount) * 1024 for name, amount, *_ in rows}
    figures = {
        "memory_available": sizes["MemAvailable"],
        "memory": sizes["MemTotal"],
        "commit": sizes["Committed_AS"],
    }
    if _setting(proc, "vm/overcommit_memory") == [2]:  # otherwise it is routinely passed
        figures["commit_limit"] = sizes["CommitLimit"]
    return figures


def _linux_ports_roughly() -> Figures:
    """To list the sockets, Linux walks its whole table, which takes milliseconds even if empty.

    So while they are too few to matter, each counts as a port in use.
    """
    counts = "".join(path.read_text() for path in _SOCKET_COUNTS if path.exists())
    in_use, waiting = re.findall(r"TCP6?: inuse (\d+)", counts), re.search(r" tw (\d+)", counts)
    if not waiting:
        return linux_ports()
    low, high = _setting(_PROC, "net/ipv4/ip_local_port_range")
    ports, sockets = high - low + 1, sum(map(int, [*in_use, waiting[1]]))
    if sockets > _FEW * ports:
        return linux_ports()
    return {"time_wait": int(waiting[1]), "ports_used": sockets, "ports": ports}


def linux_ports(proc: Path = _PROC) -> Figures:
    """Linux has the whole range anew for each destination, so the busiest one counts."""
    low, high = _setting(proc, "net/ipv4/ip_local_port_range")
    reuse = _setting(proc, "net/ipv4/tcp_tw_reuse")
    time_wait = 0
    used: Counter[str] = Counter()
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError), open(proc / "net" / table) as rows:
            next(rows, None)
            for row in rows:
                _, local, remote, state, _ = row.split(None, 4)
                if state == _LINUX_TIME_WAIT:
                    time_wait += 1
                    if reuse == [1] or (reuse == [2] and _LINUX_LOOPBACK.match(remote)):
                        continue
                if low <= int(local[-4:], 16) <= high:
                    used[remote] += 1
    busiest = max(used.values(), default=0)
    return {"time_wait": time_wait, "ports_used": busiest, "ports": high - low + 1}


def _setting(proc: Path, name: str) -> list[int]:
    with suppress(OSError):
        return [int(word) for word in (proc / "sys" / name).read_text().split()]
    return []


def windows_ports(tables: list[list[tcp_table.Row]], dynamic: range) -> Figures:
    """Each address family has the whole range. A server's sockets all share its one port."""
    time_wait = sum(row.state == tcp_table.TIME_WAIT for rows in tables for row in rows)
    most = max(len({row.port for row in rows if row.port in dynamic}) for rows in tables)
    return {"time_wait": time_wait, "ports_used": most, "ports": len(dynamic)}


def dynamic_ports(netsh_said: bytes) -> range:
    """Its words are in the system's language, but the first port and their number follow colons."""
    numbers = [int(each) for each in re.findall(rb":\s*(\d{3,5})\b", netsh_said)]
    return range(numbers[0], sum(numbers)) if len(numbers) == 2 else _WINDOWS_PORTS


if sys.platform == "win32":

    def _windows_memory() -> Figures:
        answer = ctypes.create_string_buffer(_PERFORMANCE.size)
        if not ctypes.WinDLL("kernel32").K32GetPerformanceInfo(answer, _PERFORMANCE.size):
            return {}
        _, commit, limit, _, total, available, *rest = _PERFORMANCE.unpack(answer.raw)
        page = rest[4]
        return {
            "memory_available": available * page,
            "memory": total * page,
            "commit": commit * page,
            "commit_limit": limit * page,
        }

    def ports_of_windows() -> Figures:
        """Processes that die together share one reading, since the table may be very long."""
        with _counting:
            return _count_ports(time.monotonic() // _PORTS_INTERVAL)

    @lru_cache(maxsize=1)
    def _count_ports(_period: float) -> Figures:
        tables = tcp_table.read()
        dynamic = _ask_netsh(time.monotonic() // _NETSH_INTERVAL)
        return windows_ports(tables, dynamic) if tables else {}

    @lru_cache(maxsize=1)
    def _ask_netsh(_period: float) -> range:
        """Once in each period. Only netsh and WMI tell the range."""
        netsh = os.path.join(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32", "netsh.exe")
        with suppress(OSError, subprocess.SubprocessError):
            done = subprocess.run(
                [netsh, "interface", "ipv4", "show", "dynamicport", "tcp"],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=2,
                creationflags=subprocess.CREATE_NO_WINDOW,
            )
            return dynamic_ports(done.stdout)
        return _WINDOWS_PORTS
