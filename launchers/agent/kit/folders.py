"""Where a kit's files are, and where its agent keeps its own."""

from __future__ import annotations

import hashlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from ..files import NewerFormatError
from ..system.private_folders import make_private_folder
from ..system.shares import is_on_share
from ..wire.enrolment import FILE_NAME, Enrolment

PROGRAM = "agent.pyz"
EXECUTABLE = "rlfleet-agent.exe"  # in a kit of the Windows build, which has a Python of its own
START_SCRIPT = "Start agent.cmd"
STOP_SCRIPT = "Stop agent.cmd"
LOGON_SCRIPT = "Start at logon.cmd"
NEW_KIT = "Make a new kit on the PC (Add host, or `rlfleet host kit`) and copy it over this one."


class KitError(Exception):
    """A kit cannot be made or used. The message is fit to show."""


@dataclass(frozen=True)
class Kit:
    folder: Path
    home: Path  # the same folder, unless that is no place for a lock and a spool

    @classmethod
    def at(cls, folder: Path) -> Kit:
        if not is_on_share(folder) and os.access(folder, os.W_OK) and _can_write(folder / "data"):
            return cls(folder, folder)
        home = _spare_home(folder)
        if not _can_write(home / "data"):
            raise KitError(
                f"The agent can write neither to {folder} nor to {home}. Make room on the disk,"
                " or copy the kit to a folder of your own."
            )
        return cls(folder, home)

    @property
    def program(self) -> Path:
        return self.folder / PROGRAM

    @property
    def data(self) -> Path:
        return self.home / "data"

    @property
    def status_file(self) -> Path:
        return self.home / "status.txt"

    @property
    def log_file(self) -> Path:
        return self.data / "log.txt"


def read_enrolment(folder: Path) -> Enrolment:
    """Raises KitError."""
    file = folder / FILE_NAME
    try:
        file.stat()
        enrolment = Enrolment.load(folder)
    except FileNotFoundError:
        raise KitError(
            f"{file} is missing. Copy the kit's whole folder. If it came as a zip file,"
            " extract all of that first."
        ) from None
    except OSError as error:
        raise KitError(f"{file} cannot be read: {error.strerror}.") from None
    except NewerFormatError as error:
        raise KitError(f"{file} is newer than the {PROGRAM} beside it. {NEW_KIT}") from error
    except TypeError:  # a field is missing
        enrolment = None
    if not enrolment or not _is_sound(enrolment):
        raise KitError(f"{file} is damaged. {NEW_KIT}")
    return enrolment


def _is_sound(enrolment: Enrolment) -> bool:
    """People edit the address by hand."""
    others = enrolment.other_addresses
    texts = [enrolment.host, enrolment.token, enrolment.address, enrolment.firewall_advice]
    return (
        isinstance(others, list)
        and all(isinstance(text, str) for text in (*texts, *others))
        and isinstance(enrolment.port, int)
        and 0 < enrolment.port < 65536
    )


def _can_write(folder: Path) -> bool:
    """By trying, since Windows' access lists show nowhere else."""
    try:
        make_private_folder(folder)
        (folder / "lock").open("ab").close()
    except OSError:
        return False
    return True


def _spare_home(folder: Path) -> Path:
    if sys.platform == "win32":
        import tempfile  # which an idle agent need not hold

        own = os.environ.get("LOCALAPPDATA") or tempfile.gettempdir()
    else:
        own = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    digest = hashlib.sha256(os.fsencode(os.path.normcase(folder))).hexdigest()
    return Path(own, "rlfleet-kits", digest[:8])
