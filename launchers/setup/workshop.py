"""The folder that an interpreter is built in, and the running of installers there."""

import os
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..agent.files import NewerFormatError, read_json, remove_file, write_json
from ..agent.programs.activation import ActivationError, Installation
from ..agent.system import locks

Progress = Callable[[str], None]

_LOCK, _READY = "rlfleet-setup.lock", "rlfleet-setup.json"
_VERSION = 1
_LONGEST_LINE = 4096
# These would have pip install elsewhere, or take the user's other packages for the environment's.
_MISLEADING = ("PYTHONPATH", "PIP_PREFIX", "PIP_REQUIRE_VIRTUALENV", "PIP_ROOT", "PIP_TARGET")
_SETTINGS = {
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_USER": "0",
    "PYTHONIOENCODING": "utf-8",
    "PYTHONNOUSERSITE": "1",
    "PYTHONUNBUFFERED": "1",
}


class SetupError(Exception):
    """The message is fit to show."""


def finished_python(folder: Path) -> Path | None:
    """The interpreter in a folder whose set-up came to its end."""
    with suppress(OSError, NewerFormatError, ActivationError):
        if read_json(folder / _READY, _VERSION) is not None:
            return Path(Installation.at(str(folder)).interpreter())
    return None


class Workshop:
    def __init__(self, folder: Path, env: Mapping[str, str], progress: Progress) -> None:
        self.folder = folder
        self._env = {name: value for name, value in env.items() if name not in _MISLEADING}
        self._progress = progress

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """The lock's file is the first thing in the folder, so it also marks that as ours."""
        folder = self.folder
        if os.path.lexists(folder) and not folder.is_dir():
            raise SetupError(f"{folder} is a file. Give --dir a new or empty folder.")
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()) and not (folder / _LOCK).exists():
            raise SetupError(
                f"{folder} holds files that this command did not put there, and was left as it"
                " is. Give --dir a new or empty folder."
            )
        try:
            self.facts()
        except NewerFormatError as error:
            raise SetupError(str(error)) from None
        lock = locks.acquire(folder / _LOCK, patience=1.0)
        if lock is None:
            raise SetupError(f"Another set-up is at work in {folder}. Wait for it to end.")
        try:
            yield
        finally:
            locks.release(lock)

    @property
    def is_claimed(self) -> bool:
        return locks.is_held(self.folder / _LOCK)

    @property
    def is_finished(self) -> bool:
        return (self.folder / _READY).exists()

    def python(self) -> Path:
        return Path(Installation.at(str(self.folder)).interpreter())

    def finish(self, facts: Mapping[str, str] | None = None) -> None:
        write_json(self.folder / _READY, _VERSION, dict(facts or {}))

    def facts(self) -> dict[str, Any] | None:
        """What `finish` was given; None until then. Raises NewerFormatError."""
        return read_json(self.folder / _READY, _VERSION)

    def reopen(self) -> None:
        remove_file(self.folder / _READY)

    def clear(self) -> None:
        """An installer that was cut off leaves what looks installed and is not."""
        for entry in self.folder.iterdir():
            if entry.is_dir() and not entry.is_symlink():
                shutil.rmtree(entry)
            elif entry.name != _LOCK:
                entry.unlink()

    def run(self, command: Sequence[str]) -> None:
        self._run(command, self._env, self._progress)

    def run_python(self, arguments: Sequence[str], quiet: bool = False) -> list[str]:
        """Run the environment's own interpreter, activated, and return its last lines."""
        installation = Installation.at(str(self.folder))
        try:
            python, env = installation.interpreter(), installation.activate(self._env)
        except ActivationError as error:
            raise SetupError(str(error)) from None
        return self._run([python, *arguments], env, None if quiet else self._progress)

    def _run(
        self, command: Sequence[str], env: Mapping[str, str], show: Progress | None
    ) -> list[str]:
        last: deque[str] = deque(maxlen=8)
        with subprocess.Popen(
            command,
            cwd=self.folder,
            env={**env, **_SETTINGS},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process:
            assert process.stdout
            try:
                while line := process.stdout.readline(_LONGEST_LINE):
                    if line.strip():
                        last.append(line.rstrip())
                        if show:
                            show(f"    {last[-1]}")
            except BaseException:
                _kill_tree(process)
                raise
        if process.returncode:
            ending = f"{Path(command[0]).stem} ended with code {process.returncode}"
            raise SetupError("\n    ".join([f"{ending}:" if last else f"{ending}.", *last]))
        return list(last)


def _kill_tree(process: subprocess.Popen[str]) -> None:
    """Nothing may go on writing in the folder once its lock is free."""
    import psutil

    with suppress(psutil.Error):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
    process.kill()
