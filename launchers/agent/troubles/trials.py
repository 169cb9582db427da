"""Finds the trials that failed in a Tune script, which may well end with code 0 after that."""

from __future__ import annotations

import asyncio
import math
import os
import re
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Callable, NamedTuple, Optional

from ....monitors.failures.diagnosis import Diagnosis
from ....monitors.failures.exit_codes import describe_exit
from ..supervision import Trouble
from ..system.shares import is_on_share
from ..system.sharing import open_shared
from ..threads import off_loop

_ERROR_FILE = "error.txt"
_PATH_LIMIT = 20  # of those that are printed, the latest
_FOLDER_LIMIT = 5000
_DEPTH_LIMIT = 4
_TAIL_SIZE = 256 * 1024
_LINE_SIZE = 2000
_QUOTE_SIZE = 200
_PATIENCE = 5.0  # for a slow drive, which must not hold up a restart
_WINDING_DOWN = 60.0

_VERDICT = re.compile(rb"Trials did not complete(: |', )\[")
_PRINTED_FILE = re.compile(r"(?:Error file: |[ |\u2502])((?:[A-Za-z]:)?[\\/].*[\\/])error\.txt")
_PRINTED_FOLDER = re.compile(r"^(?:View detailed results here|Result logdir): (.*\S)")
_SIGNS = (b"error.txt", b"results here: ", b"Result logdir: ")
_FAILURE = re.compile(r"^Failure # \d+ \(occurred at ([\d_-]+)\)\r?\n", re.MULTILINE)
_RESULT_DATE = re.compile(r'"date": "([\d_-]+)"')

Recognise = Callable[[str], Optional[Diagnosis]]


class _FailedTrial(NamedTuple):
    date: str  # in Tune's spelling, which sorts
    file: Path
    error: str


class Trials:
    """Those of one attempt. Make it before the launch: what is older belongs to another."""

    def __init__(self) -> None:
        self._since = time.time()
        self._verdict_at = -math.inf
        self._printed: dict[str, None] = {}  # folders of experiments and of failed trials

    def see(self, lines: bytes) -> None:
        # A single byte is looked for thirty times as fast as a word, and paths have slashes.
        if b"[" in lines and b"did not complete" in lines and _VERDICT.search(lines):
            self._verdict_at = time.monotonic()
        if not (b"/" in lines or b"\\" in lines) or not any(sign in lines for sign in _SIGNS):
            return
        for line in lines.decode(errors="replace").splitlines():
            if len(line) > _LINE_SIZE:
                continue
            found = _PRINTED_FOLDER.search(line) or (
                _ERROR_FILE in line and _PRINTED_FILE.search(line)
            )
            if found:
                self._printed[found[1]] = None
            if len(self._printed) > _PATH_LIMIT:
                del self._printed[next(iter(self._printed))]

    async def reconsider(
        self,
        trouble: Trouble | None,
        code: int,
        results: Path | None,
        recognise: Recognise,
        made_progress: bool,
    ) -> Trouble | None:
        """What the output made of an attempt's end, unless a failed trial explains it better."""
        if trouble and not self._may_follow_from_a_trial(trouble, code):
            return trouble
        trial = None
        if self._printed or results:
            search = off_loop(self._first_failed, results)
            with suppress(asyncio.TimeoutError):
                trial = await asyncio.wait_for(search, _PATIENCE)
        if trial:
            return _blame(code, trial, recognise(trial.error), made_progress)
        if trouble or self._verdict_at == -math.inf:
            return trouble
        advice = f"Set `results` to Tune's folder, so that the trial's {_ERROR_FILE} is found."
        summary = f"{describe_exit(code)}, but Tune said that trials did not complete"
        return Trouble("exit", summary, advice=None if results else advice)

    def _may_follow_from_a_trial(self, trouble: Trouble, code: int) -> bool:
        """As `tune.run` raises, or a script that asks for its best result."""
        is_fresh = time.monotonic() - self._verdict_at <= _WINDING_DOWN
        return is_fresh and code in (0, 1) and trouble.fault != "machine"

    def _first_failed(self, results: Path | None) -> _FailedTrial | None:
        # Other experiments may share `results`, so the folders that Tune has named come first.
        roots = [Path(each) for each in self._printed if _is_local(each) and os.path.isdir(each)]
        folders = islice(_folders_under(roots or filter(None, [results])), _FOLDER_LIMIT)
        failed = filter(None, map(self._failed_trial, folders))
        return min(failed, key=lambda trial: trial.date, default=None)

    def _failed_trial(self, folder: Path) -> _FailedTrial | None:
        """Tune adds each failure to the file, also those that `max_failures` then gets over."""
        file = folder / _ERROR_FILE
        *earlier, error = _FAILURE.split(_tail(file, self._since))
        if not earlier:
            return None
        date = earlier[-1]
        if any(result > date for result in _RESULT_DATE.findall(_tail(folder / "result.json"))):
            return None
        return _FailedTrial(date, file, error)


def _blame(
    code: int, trial: _FailedTrial, diagnosis: Diagnosis | None, made_progress: bool
) -> Trouble:
    summary = f"{describe_exit(code)} after a trial failed"
    where = f"Tune's account is in {trial.file}."
    if not diagnosis:  # a worker that was killed leaves no traceback
        said = trial.error.strip().partition("\n")[0].strip()[:_QUOTE_SIZE]
        return Trouble("exit", f'{summary}: "{said}"', advice=where)
    # Where others trained, it may have been this trial's settings alone.
    fault = "unknown" if diagnosis.fault == "code" and made_progress else diagnosis.fault
    advice = " ".join(filter(None, [diagnosis.advice, where]))
    summary = f"{summary}: {diagnosis.summary}"
    return Trouble("exit", summary, fault, diagnosis.fingerprint, diagnosis.kind, advice)


def _is_local(path: str) -> bool:
    """Judged by its spelling first: merely to look at `\\\\host\\share` logs on to that host."""
    plain = r"[A-Za-z]:[\\/]" if sys.platform == "win32" else r"/(?![\\/])"
    if not re.match(plain, path) or "\0" in path or is_on_share(Path(os.path.normpath(path))):
        return False
    return not is_on_share(Path(os.path.realpath(path)))


def _folders_under(roots: Iterable[Path]) -> Iterator[Path]:
    """The newest first, since years of experiments may lie there. No link is followed."""
    ahead = [(root, 0) for root in roots][::-1]
    while ahead:
        folder, depth = ahead.pop()
        yield folder
        if depth < _DEPTH_LIMIT:
            ahead += ((inner, depth + 1) for inner in _oldest_first(folder))


def _oldest_first(folder: Path) -> list[Path]:
    found: list[tuple[float, str]] = []
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in islice(entries, 10 * _FOLDER_LIMIT):
            if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("checkpoint_"):
                with suppress(OSError):
                    found.append((entry.stat(follow_symlinks=False).st_mtime, entry.path))
    return [Path(path) for _, path in sorted(found)]


def _tail(file: Path, since: float = 0) -> str:
    """Empty unless it is a plain file that was written since."""
    with suppress(OSError):
        status = file.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_mtime >= since:
            with open_shared(str(file)) as opened:
                opened.seek(max(0, status.st_size - _TAIL_SIZE))
                return opened.read(_TAIL_SIZE).decode("utf-8-sig", errors="replace")
    return ""
