"""What the operating system must bring, which pip cannot install."""

import ctypes
import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

from .console import SetupError, say, succeeds

# What Qt links to, and the Debian package of each. Their dependencies bring the rest.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
}

_AGAIN = "Once that is installed, run the same command again."
_WINDOWS_PATH_LIMIT = 259
_DEEPEST_FILE = len("\\Lib\\site-packages\\") + 167  # a licence file of PyTorch


def provide_qt_libraries() -> None:
    """Install them or say how. All but the window works without them, so this never fails."""
    if missing := _missing_qt_libraries():
        say(f"The window needs these system libraries: {', '.join(missing)}")
        if not _apt_install(*missing.values()):
            say("Going on without them: everything but the window and the tests works.")


def require_qt(python: Path) -> None:
    """pytest's plug-in for Qt would break down before the first test, whichever that is."""
    if _missing_qt_libraries():  # some serve only a real display, which the tests do without
        trial = subprocess.run(
            [python, "-I", "-c", "import PySide6.QtWidgets"], capture_output=True
        )
        if trial.returncode:
            raise SetupError(f"The tests cannot load Qt without what is named above. {_AGAIN}")


def provide_venv_module() -> None:
    """Debian ships the part of Python that puts pip into a new environment separately."""
    if importlib.util.find_spec("ensurepip"):
        return
    say("This Python lacks the ensurepip module.")
    # With the window's libraries, so that nobody has to ask for an administrator twice.
    packages = [f"python3.{sys.version_info.minor}-venv", *_missing_qt_libraries().values()]
    if not _apt_install(*packages):
        raise SetupError(_AGAIN)


def check_windows(venv: Path) -> None:
    """Refuse now what would otherwise fail after minutes of downloading."""
    if sys.platform != "win32":
        return
    if sys.getwindowsversion().major < 10:
        raise SetupError("RL Fleet's window needs Windows 10 or later.")
    excess = len(str(venv)) + _DEEPEST_FILE - _WINDOWS_PATH_LIMIT
    if excess > 0 and not _long_paths_enabled():
        raise SetupError(
            f"The path of {venv.parent} is {excess} characters too long for Windows to hold "
            "PyTorch's files.\nMove it to a shorter one, such as C:\\RL Fleet, and try again."
        )


def _long_paths_enabled() -> bool:
    if sys.platform != "win32":
        return True
    import winreg

    name = r"SYSTEM\CurrentControlSet\Control\FileSystem"
    try:
        with winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, name) as key:
            return winreg.QueryValueEx(key, "LongPathsEnabled")[0] == 1
    except OSError:
        return False


def _missing_qt_libraries() -> dict[str, str]:
    wanted = QT_LIBRARIES if sys.platform == "linux" else {}
    return {library: package for library, package in wanted.items() if not _loads(library)}


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _apt_install(*packages: str) -> bool:
    if not shutil.which("apt-get"):
        say(f"Install what your system has for Debian's {' '.join(packages)}.")
        return False
    return succeeds("bash", Path(__file__).parents[1] / "debian-packages.sh", *packages)
