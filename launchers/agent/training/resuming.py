"""Tells a server which checkpoint to carry on from."""

from __future__ import annotations

import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Callable

from ....client.held_files import move
from ..fields import build
from ..files import read_json, write_json
from ..following import resolved
from ..programs.own_installation import own_python
from ..programs.program import LaunchError, Program
from ..statement import Launch
from ..supervision import Trouble
from .checkpoints import (
    MAX_MATCHES,
    Checkpoint,
    Incomplete,
    TooMany,
    find,
    has_remains,
    loadable,
    newest_first,
)

AT_ONCE = 120.0  # seconds: Ray may take a minute to get as far as loading a checkpoint
CHANCES = 2
MOST_PASSED_OVER = 2

VERSION = 1
_MOST_NAMED = 5  # of the incomplete ones, in the log


@dataclass
class _Memory:
    """What a run's attempts hand on to each other, whichever agent makes them."""

    began: int | None = None  # a fresh run, by this host's clock
    pattern: str | None = None  # whose earlier checkpoints have been set aside
    faults: dict[str, list[str]] = field(default_factory=dict)  # of deaths at once, by checkpoint
    own_fault: str | None = None  # one that has been shown to be no checkpoint's


class Resumption:
    """Of one attempt. `folder` lasts as long as its run."""

    def __init__(self, folder: Path) -> None:
        self.resumed_from: str | None = None
        self._file = folder / "resuming.json"
        self._memory = _Memory()
        self._given: str | None = None
        self._passed_over: list[str] = []

    def resumed(self, launch: Launch, program: Program, note: Callable[[str], None]) -> Program:
        """With `resume_args`, if there is something to resume from. This blocks."""
        self._memory = build(_Memory, read_json(self._file, VERSION) or {})
        found = _matches(launch.checkpoints, program) if launch.checkpoints else []
        earlier = self._set_aside(launch, found)
        if not launch.checkpoints:
            return program
        own = [each for each in found if earlier.get(each.path) != each.saved]
        if chosen := self._choose(_complete(own, note), note):
            self._given, path = chosen
            self.resumed_from = path
            note(f"Resuming from {path}")
            words = [_with_checkpoint(word, path) for word in launch.resume_args]
            return replace(program, argv=[*program.argv, *words])
        if own:
            why = "no checkpoint is complete"
            _keep_remains(own, launch, note)
        elif found:
            why = "every checkpoint is from before the fleet was started afresh"
        else:
            why = f"nothing matches {launch.checkpoints} yet"
        note(f"Starting from nothing: {why}")
        return program

    def ended(self, trouble: Trouble | None, lasted: float, made_progress: bool) -> None:
        """Count a death against the checkpoint, if that may have been its cause."""
        memory = self._memory
        if not self._given:
            return
        if made_progress or lasted > AT_ONCE:
            memory.faults = {key: memory.faults[key] for key in self._passed_over}
            memory.own_fault = None
        elif trouble and trouble.fault not in ("machine", "network"):
            self._blame(self._given, trouble.fingerprint or trouble.summary)
        self._remember()

    def _blame(self, given: str, fault: str) -> None:
        """A fault that followed the server to an older checkpoint is the server's own."""
        memory = self._memory
        alike = [key for key in self._passed_over if fault in memory.faults[key]]
        if alike or fault == memory.own_fault:
            memory.own_fault = fault
            for key in alike:
                del memory.faults[key]
        else:
            memory.faults[given] = [*memory.faults.get(given, []), fault][-CHANCES:]

    def _choose(
        self, complete: Iterator[tuple[str, str]], note: Callable[[str], None]
    ) -> tuple[str, str] | None:
        """Never nothing while there is one: a new training would overwrite the old."""
        fatal: list[tuple[str, str]] = []
        for key, path in islice(complete, MOST_PASSED_OVER + 1):
            if len(self._memory.faults.get(key, ())) < CHANCES:
                self._passed_over = [key for key, _ in fatal]
                for _, passed in fatal:
                    note(f"Passing over {passed}: the server died at once on it, twice")
                if self._memory.own_fault:
                    note("The server died alike on two checkpoints, so neither is blamed")
                return key, path
            fatal.append((key, path))
        if fatal:
            note(
                "The server died at once on each checkpoint that it was given. Mend it, or stop"
                " the fleet and use `rlfleet start --fresh` to train anew"
            )
        return fatal[0] if fatal else None

    def _set_aside(self, launch: Launch, found: list[Checkpoint]) -> dict[str, int]:
        """Those from before the last fresh start. They are listed, since no clock can be trusted.

        Only for a pattern that is edited in later is it too late for that.
        """
        if not launch.set_aside:
            return {}
        memory, file = self._memory, Path(launch.set_aside)
        earlier = (read_json(file, VERSION) or {}).get("checkpoints", {})
        if launch.fresh and (memory.began is None or memory.pattern != launch.checkpoints):
            began = memory.began
            older = {each.path: each.saved for each in found if not began or each.saved < began}
            earlier = {**earlier, **older} if began else older
            if earlier or file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                write_json(file, VERSION, {"checkpoints": earlier}, sync=True)
            memory.began, memory.pattern = began or time.time_ns(), launch.checkpoints
            self._remember(sync=True)
        return earlier

    def _remember(self, sync: bool = False) -> None:
        with suppress(OSError):
            write_json(self._file, VERSION, vars(self._memory), sync=sync)


def _keep_remains(cut: list[Checkpoint], launch: Launch, note: Callable[[str], None]) -> None:
    """The new training may save over all that is left of the old. Raises OSError.

    It is copied, not moved, since the server may count on its folder.
    """
    newest = next(filter(has_remains, newest_first(cut)), None)
    if not newest or not launch.set_aside:
        return
    original = Path(newest.path)
    date = time.strftime("%Y%m%d-%H%M%S", time.localtime(newest.saved / 1e9))
    kept = Path(launch.set_aside).with_suffix("") / date / original.name
    if not kept.exists():
        draft = kept.with_name(f"{kept.name}.part")
        try:
            kept.parent.mkdir(parents=True, exist_ok=True)
            if original.is_dir():
                shutil.copytree(original, draft, ignore_dangling_symlinks=True, dirs_exist_ok=True)
            else:
                shutil.copy2(original, draft)
            move(draft, kept)
        except OSError as error:
            raise OSError(
                f"no checkpoint is complete, and what is left of {original} could not be copied"
                f" to safety ({error.strerror or 'some files failed'}). Mend it, or move it away"
                " to train from nothing"
            ) from None
    note(f"What is left of {original} is kept in {kept}")


def _with_checkpoint(word: str, path: str) -> str:
    """Whatever is in the path stays as it is."""
    return path.join(part.replace("{python}", own_python()) for part in word.split("{checkpoint}"))


def _matches(pattern: str, program: Program) -> list[Checkpoint]:
    try:
        return find(resolved(pattern, program.cwd, program.env))
    except TooMany:
        raise LaunchError(
            f"{pattern} matches more than {MAX_MATCHES:,} paths. Narrow `checkpoints`, or delete"
            " old ones."
        ) from None


def _complete(found: list[Checkpoint], note: Callable[[str], None]) -> Iterator[tuple[str, str]]:
    """What each is remembered by, and the path that the server takes. The newest comes first."""
    named = 0
    for each in newest_first(found):
        try:
            yield f"{each.saved} {each.path}", loadable(each)
        except Incomplete as lack:
            named += 1
            if named <= _MOST_NAMED:
                note(f"Passing over {each.path}: {lack}")
