"""VMware Workstation and Player, through vmrun, which knows a VM by its .vmx file."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace

from .machine import State, VmError
from .tool import Tool, ToolFailed, has_screen

_FOLDERS = tuple(
    rf"%{programs}%\VMware\VMware {product}"
    for product in ("Workstation", "Player", "VIX")
    for programs in ("ProgramFiles", "ProgramFiles(x86)")
)
_VMRUN = Tool("vmrun", "VMware Workstation", _FOLDERS, noise="^Error: ")
_ENCRYPTED = re.compile(rb"^encryption\.keySafe *=", re.MULTILINE | re.IGNORECASE)
_VMX_SIZE = 1024 * 1024


@dataclass(frozen=True)
class VmwareVm:
    vmx: str
    state: State

    def boot(self) -> None:
        if self.state is State.RUNNING:
            self._unpause()
            return
        try:
            _VMRUN.order(*_product(), "start", self.vmx, "gui" if has_screen() else "nogui")
        except VmError:
            if not _is_running(self.vmx):  # vmrun is known to hang after a good start
                raise

    def reset(self) -> None:
        self._unpause()
        _VMRUN.order(*_product(), "reset", self.vmx, "hard")

    def _unpause(self) -> None:
        """vmrun lists a paused VM as running, so any may be paused."""
        with suppress(ToolFailed):  # it was not, or this product cannot pause
            _VMRUN.order(*_product(), "unpause", self.vmx)


def check(name: str) -> None:
    _VMRUN.require()
    # A full path cannot be taken for an option.
    if not (os.path.isabs(name) and name.lower().endswith(".vmx")):
        raise VmError(f'VMware knows a VM by the full path of its .vmx file, and "{name}" is none')
    if not os.path.isfile(name):
        raise VmError(f"there is no file {name}. Give the path of the VM's .vmx file as its name")
    with suppress(OSError), open(name, "rb") as vmx:
        if _ENCRYPTED.search(vmx.read(_VMX_SIZE)):  # vmrun would ask for the password
            raise VmError(
                f"{name} is encrypted, as every VM with a TPM is, and RL Fleet keeps no passwords."
                " Remove the encryption in the VM's settings, or remove `vm` and boot it yourself"
            )


def look_up(name: str) -> VmwareVm:
    check(name)
    return VmwareVm(name, State.RUNNING if _is_running(name) else State.OFF)


def _is_running(vmx: str) -> bool:
    for line in _VMRUN.ask(*_product(), "list").splitlines():
        with suppress(OSError, ValueError):  # the heading, or a file that is gone
            if os.path.samefile(line, vmx):
                return True
    return False


def _product() -> tuple[str, str]:
    """Workstation comes with a Player, but not the other way round."""
    workstation, player = (replace(_VMRUN, name=name).find() for name in ("vmware", "vmplayer"))
    return "-T", "player" if player and not workstation else "ws"
