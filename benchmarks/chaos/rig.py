"""Sets up what is struck: a PC with the server and the window, and three VMs with a client each."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

import tomlkit

from rlfleet.app.window.crashes import CrashLog
from rlfleet.controller.connection import Connection
from rlfleet.launchers import templates
from rlfleet.launchers.agent.kit.folders import Kit
from tools import testnet
from tools.testvms import Vm, WallClock, WindowsVm, windows_path, wine_folder

from . import census
from .diaries import Diaries
from .disks import Disk, keep_mounts_private
from .schedule import EVERYWHERE, LINUX, PC, VMS, WINDOWS

PORT = 9900
# Shorter than by default, or a frozen process would take most of the run.
_SERVER = {"port": PORT, "health_interval": 1, "health_timeout": 3, "stop_timeout": 5}
_CLIENT = {"heartbeat_timeout": 20, "stop_timeout": 2}
_UNDER_WINE = {"heartbeat_timeout": 90}  # on a busy machine, its imports alone can take 40 s

_Vm = TypeVar("_Vm", bound=Vm)


def obstacle() -> str | None:
    """Why there can be no chaos run on this machine, or None if there can."""
    if not shutil.which("gcc"):
        return "the wall clocks need: tools/debian-packages.sh gcc libc6-dev"
    if not (shutil.which("wine") and (wine_folder() / "py3.8").exists()):
        return "the Windows host needs: tools/windows-python.sh"
    return testnet.obstacle()


def process_on(host: str) -> str:
    """The name of the fleet's one process there."""
    return "server" if host == PC else f"{host}-1@{host}"


class Rig:
    """It moves this process onto the PC for good, so it is for a process of its own."""

    def __init__(self, scratch: Path, undo: ExitStack) -> None:
        self._scratch = scratch
        self._window_log = scratch / PC / "window.txt"
        keep_mounts_private()
        # A host sees only the disks that were there when it booted.
        self.disks = {PC: undo.enter_context(closing(Disk(scratch / PC / "home", 384)))}
        for name in VMS:
            self.disks[name] = undo.enter_context(closing(Disk(scratch / name / "kit", 64)))
        self.clocks = {name: WallClock(scratch / name) for name in EVERYWHERE}
        self.diaries = {name: Diaries(scratch / name / "diaries") for name in VMS}
        self.fleet = self._write_fleet()

        network = undo.enter_context(testnet.Network())
        self.hosts = {PC: network.pc} | {name: network.add(name) for name in VMS}
        self._networks = {
            testnet.network_of(host.namespace.pid): name for name, host in self.hosts.items()
        }
        os.environ.update(self.clocks[PC].env, RLFLEET_HOME=str(self.disks[PC].folder))
        self.connection = Connection()
        linux = [self._log_on(Vm, name) for name in LINUX]
        self.windows = self._log_on(WindowsVm, WINDOWS)
        self._vms = [*linux, self.windows]
        self.open_window()
        undo.callback(self.close_window)

    def residents(self) -> list[census.Resident]:
        return census.take(self._networks)

    def open_window(self) -> None:
        with self._window_log.open("ab") as log:
            self.window = subprocess.Popen(
                [sys.executable, "-m", "rlfleet.app.window", self.fleet],
                env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def close_window(self) -> None:
        self.window.kill()
        self.window.wait()

    def own_logs(self) -> list[Path]:
        """Where RL Fleet's own programs tell of their troubles."""
        home = self.connection.home
        on_vms = [log for vm in self._vms for log in (vm.log, Kit(vm.kit, vm.kit).log_file)]
        crashes = filter(Path.exists, [CrashLog(home.root).file])  # made at the first of them
        daemons = home.controller().log_file, home.agent().log_file
        return [*daemons, self._window_log, *crashes, *on_vms]

    def _write_fleet(self) -> Path:
        path = templates.write("cartpole", self._scratch / PC / "fleet")
        shutil.copy(Path(__file__).with_name("bot.py"), path.parent)
        settings = tomlkit.parse(path.read_text("utf-8")).unwrap()
        settings["server"] |= _SERVER
        settings["clients"] = {}
        for name, diaries in self.diaries.items():
            diaries.folder.mkdir()
            folder = windows_path(diaries.folder) if name == WINDOWS else str(diaries.folder)
            command = ["{python}", "bot.py", folder]
            settings["clients"][name] = {"command": command, "hosts": [name], **_CLIENT}
        settings["clients"][WINDOWS] |= _UNDER_WINE
        path.write_text(tomlkit.dumps(settings), "utf-8")
        return path

    def _log_on(self, kind: type[_Vm], name: str) -> _Vm:
        vm = kind(self.hosts[name], self._scratch / name, hidden=[self._scratch / PC])
        vm.env |= self.clocks[name].env
        kit = self._scratch / PC / f"{name}-kit"
        self.connection.make_kit(name, kit, self.hosts[PC].address)
        shutil.copytree(kit, vm.kit, dirs_exist_ok=True)
        vm.log_on()
        return vm
