"""Finds out where the threads of a process stand: from its hook, or else from py-spy."""

from __future__ import annotations

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable, Iterator, NamedTuple

from ....client.hook.deputy import STACKS
from ....client.hook.stacks import ANSWER, DUMP
from ..threads import off_loop

ASK_STACKS = "stacks"

_MAIN = "MainThread"
_DEPUTY_TIME = 0.8
_SIGNAL_TIME = 0.7
_PATIENCE = 3.0  # in all
_POLL = 0.05
_PROCESS_LIMIT = 8  # that are asked
_FILE_SIZE = 4 * 1024 * 1024
_TEXT_SIZE = 32 * 1024

_THREAD = re.compile(r"(?:Current t|T)hread (?:(0x\w+) )?(?:\[(.*)\] )?\(most recent call first")
_FRAME = re.compile(r'  File "(.*)", line (\d*)\S* in (.*)')
_ESCAPE = re.compile(r"\\(?:x([89a-f][0-9a-f])|u([0-9a-f]{4}))")
_OF_THE_HOOK = re.compile(r"[\\/]rlfleet[\\/]client[\\/]hook[\\/]\w+\.py$")
_OF_A_LIBRARY = re.compile(
    r"^<frozen |\\[Ll]ib\\|/lib(?:64)?/python\d[\d.t]*/"
    r"|[\\/](?:(?:site|dist)-packages|rlfleet[\\/]client)[\\/]"
)


class Stacks(NamedTuple):
    text: str
    place: str | None  # where the main thread stood


class _Frame(NamedTuple):
    file: str
    line: int
    function: str


class _Thread(NamedTuple):
    name: str
    frames: list[_Frame]  # the deepest first


async def stacks_of(pids: list[int], folder: Path | None, path: list[str]) -> Stacks | None:
    """`folder` is the hook's, if there is one, and py-spy is also looked for in `path`."""
    deadline = time.monotonic() + _PATIENCE
    hooked = [pid for pid in pids if folder and (folder / DUMP.format(pid)).exists()]
    candidates = (hooked or pids)[:_PROCESS_LIMIT]
    suspended = [pid for pid in {*pids[:1], *candidates} if _is_suspended(pid)]
    found = None
    if folder and hooked and hooked[0] not in suspended:
        with suppress(OSError):
            found = await _ask_the_hook(hooked[0], folder)
    if not found:
        spy = off_loop(_spy, candidates, path, deadline)
        with suppress(asyncio.TimeoutError):
            found = await asyncio.wait_for(spy, deadline + 0.2 - time.monotonic())
    place = _place(found or [])
    if not suspended:
        return Stacks(_text(found), place) if found else None
    by = "a debugger or another program" if sys.platform == "win32" else "SIGSTOP or a debugger"
    note = f"The process (pid {min(suspended)}) is suspended, as by {by}."
    text = f"{note}\n\n{_text(found)}" if found else note
    return Stacks(text, f"{place} (suspended)" if place else "an unknown place (suspended)")


async def _ask_the_hook(pid: int, folder: Path) -> list[_Thread]:
    """The deputy is asked first, since the fault handler reads running threads without a lock."""
    answer, dump = folder / ANSWER.format(pid), folder / DUMP.format(pid)
    if sys.platform == "win32" or len(os.listdir(f"/proc/{pid}/task")) > 1:
        request = folder / f"{STACKS}{time.monotonic_ns()}"
        with suppress(FileNotFoundError):
            answer.unlink()
        request.touch()
        try:
            if text := await _written(answer, _DEPUTY_TIME):
                return _parse(text)
        finally:
            request.unlink()
    if sys.platform != "win32":
        if not _has_open(pid, dump):  # its number may now stand for a file of the program's
            return []
        os.truncate(dump, 0)
        os.kill(pid, signal.SIGURG)
    text = await _written(dump, _SIGNAL_TIME)
    threads = _parse(_ESCAPE.sub(lambda found: chr(int(found[1] or found[2], 16)), text))
    if threads and not text.endswith("\n...\n"):  # it lists the newest hundred, the oldest last
        threads[-1] = threads[-1]._replace(name=_MAIN)
    return threads


async def _written(file: Path, patience: float) -> str:
    """What the file holds once it has stopped growing."""
    deadline, content = time.monotonic() + patience, b""
    while time.monotonic() < deadline:
        await asyncio.sleep(_POLL)
        with suppress(OSError), file.open("rb") as opened:
            before, content = content, opened.read(_FILE_SIZE)
            if content and content == before:
                break
    return content.decode(errors="replace").replace("\r\n", "\n")


def _has_open(pid: int, file: Path) -> bool:
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(OSError):
            if descriptor.samefile(file):
                return True
    return False


def _parse(text: str) -> list[_Thread]:
    threads: list[_Thread] = []
    for line in text.splitlines():
        if heading := _THREAD.match(line):
            threads.append(_Thread(heading[2] or heading[1] or "", []))
        elif threads and (frame := _FRAME.match(line)):
            threads[-1].frames.append(_Frame(frame[1], int(frame[2] or 0), frame[3]))
    return threads


def _is_suspended(pid: int) -> bool:
    with suppress(Exception):  # it has ended, or there is no psutil
        if sys.platform != "win32":
            return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] in (b"T", b"t")
        import psutil

        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def _spy(pids: list[int], path: list[str], deadline: float) -> list[_Thread]:
    """The threads of the first that is a Python."""
    for pid in pids:
        folders = [*_homes_of(pid), *path, *os.get_exec_path(), os.path.dirname(sys.executable)]
        program = next(_spies_in(folders), None)
        if not program or time.monotonic() >= deadline:
            continue
        with suppress(OSError, subprocess.SubprocessError, ValueError, LookupError, TypeError):
            # It must not pause the process, which would stay so if py-spy ran out of time.
            dumped = subprocess.run(
                [program, "dump", "--nonblocking", "--json", "--pid", str(pid)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=deadline - time.monotonic(),
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            threads = [
                _Thread(
                    each["thread_name"] or hex(each["thread_id"]),
                    [_spied(frame) for frame in each["frames"]],
                )
                for each in json.loads(dumped.stdout)
            ]
            if len(threads) == 1:  # it has a name only once `threading` is imported
                return [threads[0]._replace(name=_MAIN)]
            if threads:
                return threads
    return []


def _spied(frame: dict[str, Any]) -> _Frame:
    """Without the class, which py-spy puts before a method's name and a traceback does not."""
    return _Frame(frame["filename"], frame["line"], frame["name"].rpartition(".")[2])


def _homes_of(pid: int) -> list[str]:
    """The folders of its interpreter: a venv's, and that of the real file."""
    with suppress(Exception):
        if sys.platform != "win32":
            typed = os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes().partition(b"\0")[0])
            return [os.path.dirname(each) for each in (typed, os.readlink(f"/proc/{pid}/exe"))]
        import psutil

        process = psutil.Process(pid)
        launcher = process.environ().get("__PYVENV_LAUNCHER__", "")
        return [os.path.dirname(each) for each in (launcher, process.exe())]
    return []


def _spies_in(folders: Iterable[str]) -> Iterator[str]:
    names = ["py-spy.exe", r"Scripts\py-spy.exe"] if sys.platform == "win32" else ["py-spy"]
    for folder in filter(os.path.isabs, folders):
        for name in names:
            program = os.path.join(folder, name)
            if os.path.isfile(program) and os.access(program, os.X_OK):
                yield program


def _place(threads: list[_Thread]) -> str | None:
    main = next((_frames_of(each) for each in threads if each.name == _MAIN), None)
    if not main:
        return None
    depth = next((n for n, each in enumerate(main) if not _OF_A_LIBRARY.search(each.file)), 0)
    frame = main[depth]
    place = f"{_name_of(frame.file)}, line {frame.line}, in {frame.function}"
    if not depth:
        return place
    call = main[depth - 1]
    if call.file.startswith("<frozen importlib"):
        return f"{place}, inside an import"
    return f"{place}, inside {call.function} of {_name_of(call.file)}"


def _name_of(file: str) -> str:
    *folders, name = re.split(r"[\\/]", file)
    return f"{folders[-1]}/{name}" if folders and name.startswith("__") else name


def _frames_of(thread: _Thread) -> list[_Frame]:
    return [each for each in thread.frames if not _OF_THE_HOOK.search(each.file)]


def _text(threads: list[_Thread]) -> str:
    """The main thread comes first, and threads that stand in the same place come together."""
    names: dict[tuple[_Frame, ...], list[str]] = {}
    for thread in sorted(threads, key=lambda each: each.name != _MAIN):
        if frames := _frames_of(thread):
            names.setdefault(tuple(reversed(frames)), []).append(thread.name)
    blocks = []
    for frames, (name, *others) in names.items():
        more = f" and {len(others)} more" if others else ""
        lines = [f'  File "{file}", line {line}, in {function}' for file, line, function in frames]
        blocks.append("\n".join([f"Thread {name}{more} (most recent call last):", *lines]))
    text = "\n\n".join(blocks)
    if len(text) > _TEXT_SIZE:
        return text[:_TEXT_SIZE].rpartition("\n")[0] + "\n[the rest is cut]"
    return text
