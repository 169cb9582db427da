"""Makes VMs of the test network's hosts: a bare Python, a kit, and a wall clock of their own."""

import os
import shutil
import subprocess
import venv
from collections.abc import Sequence
from pathlib import Path

from tools.testnet import Command, Host

_WINE = ("setarch", "-R", "wine")  # tools/wine/winrun says why, and why Python needs a pipe
_CALL = """
import ctypes, sys
process = ctypes.c_void_p(ctypes.windll.kernel32.OpenProcess(0x1FFFFF, False, {pid:d}))
sys.exit(ctypes.windll.ntdll.{call} != 0)
"""


def wine_folder() -> Path:
    """Where tools/windows-python.sh puts its Pythons."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "rlfleet-wine")


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


class Vm:
    """A Linux host with a Python that has nothing installed. It cannot see the `hidden` folders."""

    def __init__(self, host: Host, disk: Path, hidden: Sequence[Path]) -> None:
        self.name = host.name
        self.host = host
        self.disk = disk
        self.kit = disk / "kit"
        self.log = disk / "agent-output.txt"
        self.env = {"HOME": str(disk), "TMPDIR": str(disk), "LANG": "C.UTF-8"}
        self._hidden = hidden
        disk.mkdir(exist_ok=True)
        self._agent = self._install_python()

    def log_on(self) -> None:
        for folder in self._hidden:
            self.host.run(["mount", "-t", "tmpfs", "none", folder])
        self.host.start(self._agent, self.log, self.env)

    def boot(self) -> None:
        self.host.boot()
        self.log_on()

    def kill(self, pid: int) -> None:
        self.host.kill(pid)

    def running(self, script: str) -> int:
        """How many processes run this script, as the host itself sees it."""
        return sum(script in command for command in self.host.commands())

    def _install_python(self) -> Command:
        venv.create(self.disk / "python", symlinks=True)
        return [self.disk / "python" / "bin" / "python", self.kit / "agent.pyz"]


class WindowsVm(Vm):
    """Windows Python 3.8 under Wine. A prefix's wineserver makes its sockets, so it has its own."""

    def kill(self, pid: int) -> None:
        """As Task Manager does. After a signal of Linux's, Wine would give the exit code as 0."""
        self._call(pid, "NtTerminateProcess(process, 1)")

    def suspend(self, pid: int) -> None:
        """After a SIGSTOP, Wine would call it dead some time before it can die."""
        self._call(pid, "NtSuspendProcess(process)")

    def _call(self, pid: int, call: str) -> None:
        source = _CALL.format(pid=pid, call=call)
        self.host.run([*_WINE, self.disk / "python" / "python.exe", "-S", "-c", source], self.env)

    def _install_python(self) -> Command:
        shared, prefix = wine_folder() / "prefix", self.disk / "wine"
        (prefix / "drive_c").mkdir(parents=True)
        (prefix / "drive_c" / "windows").symlink_to(shared / "drive_c" / "windows")
        users = Path("drive_c", "users")
        shutil.copytree(shared / users, prefix / users, symlinks=True, ignore=_temporary_files)
        (prefix / "dosdevices").mkdir()
        (prefix / "dosdevices" / "c:").symlink_to("../drive_c")
        (prefix / "dosdevices" / "z:").symlink_to("/")
        for file in shared.glob("*.reg"):
            shutil.copy(file, prefix)
        (prefix / ".update-timestamp").write_text("disable")  # it would write to the shared files

        installed, python = wine_folder() / "py3.8", self.disk / "python"
        (python / "Lib").mkdir(parents=True)
        for pattern in ("*.dll", "DLLs", "Library", "Lib/*"):
            for part in installed.glob(pattern):
                if part.name != "site-packages":
                    (python / part.relative_to(installed)).symlink_to(part)
        for program in installed.glob("python*.exe"):
            shutil.copy(program, python)

        self.env |= {
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mscoree=;mshtml=;winemenubuilder.exe=",
            "WINEPATH": windows_path(python / "Library" / "bin"),
        }
        agent = [python / "python.exe", windows_path(self.kit / "agent.pyz")]
        return ["sh", "-c", '"$@" 2>&1 | cat', "-", *_WINE, *agent]


def _temporary_files(folder: str, names: list[str]) -> list[str]:
    """Other tests make and delete them meanwhile."""
    return names if Path(folder).name == "Temp" else []


class WallClock:
    """That of the programs which are given `env`, Wine's too. The kernel dates files truly."""

    def __init__(self, folder: Path) -> None:
        library, source = folder / "wall_clock.so", Path(__file__).with_name("wall_clock.c")
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, source], check=True)
        self._file = folder / "offset"
        self.env = {"LD_PRELOAD": str(library), "WALL_CLOCK_OFFSET": str(self._file)}
        self.set(0)

    def set(self, offset: int) -> None:
        """In seconds from the true time."""
        self.offset = offset
        new = self._file.with_suffix(".new")
        new.write_text(str(offset))
        new.replace(self._file)
