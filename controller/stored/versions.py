"""What a run was made of: RL Fleet's release, the fleet file, and each process's software."""

import json
import platform
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from ...launchers.agent.files import read_json, write_json
from ...launchers.agent.programs.software import LIBRARIES, system
from ...launchers.fleet_file.reading import MAX_BYTES, text_of
from ...launchers.plan import LOCAL
from ...launchers.problems import FleetError
from .. import run_clock
from ..hosts.roster import Caller
from ..views import utc
from .database import version_of

SCHEMA = """
CREATE TABLE software (
    process TEXT NOT NULL,
    attempt INTEGER NOT NULL,  -- the first that ran on it
    facts TEXT NOT NULL)  -- a Software, as JSON
"""

_START_FILE = "start.json"
_START_VERSION = 1
_EDITS_FOLDER = "edits"
_EDIT_VERSION = 1


class HostVersions(TypedDict):
    name: str
    system: str | None
    python: str | None  # its agent's
    recorded: bool  # during the run; otherwise these are today's


class ProcessVersions(TypedDict):
    name: str
    attempt: int  # from which on; a process has a further entry after each change
    program: str
    python: str | None
    libraries: dict[str, str]


class Edit(TypedDict):
    """One that was applied to the run while it went on."""

    time: str  # UTC, as 2026-01-02T03:04:05.678Z
    fleet_file: str  # its text from then on
    added: list[str]
    removed: list[str]
    restarted: list[str]
    updated: list[str]


class Versions(TypedDict):
    rlfleet: str | None  # that started the run; None if an older release did
    fleet_file: str | None  # its text at the start, likewise
    edits: NotRequired[list[Edit]]  # the first one first; an older controller has none
    hosts: list[HostVersions]
    processes: list[ProcessVersions]


def release() -> str | None:
    """That of this RL Fleet. A copy that is not installed has none."""
    from importlib import metadata

    with suppress(metadata.PackageNotFoundError):
        return metadata.version("rlfleet")
    return None


def fleet_text(fleet_file: Path) -> str | None:
    with suppress(FleetError):
        return text_of(fleet_file, "a fleet file", MAX_BYTES)
    return None


def note_start(run: Path, fleet_file: Path) -> None:
    """In a file that only the user may read, since a fleet file can hold passwords."""
    facts = {"rlfleet": release(), "fleet_file": fleet_text(fleet_file)}
    with suppress(OSError):
        write_json(run / _START_FILE, _START_VERSION, facts)


def note_edit(run: Path, number: int, text: str, touched: Mapping[str, list[str]]) -> None:
    """Likewise. `touched` has the lists of an Edit."""
    facts = {"time": utc(run_clock.now(), exact=True), "fleet_file": text, **touched}
    with suppress(OSError):
        (run / _EDITS_FOLDER).mkdir(exist_ok=True)
        write_json(run / _EDITS_FOLDER / f"{number:06d}.json", _EDIT_VERSION, facts)


def edits_of(run: Path) -> list[Edit]:
    files = sorted((run / _EDITS_FOLDER).glob("*.json"))
    return [cast(Edit, edit) for file in files if (edit := read_json(file, _EDIT_VERSION))]


class StoredVersions:
    def __init__(self, db: sqlite3.Connection, run: Path) -> None:
        self._db = db
        self._run = run

    def add(self, process: str, event: dict[str, Any]) -> None:
        """In the caller's transaction."""
        libraries = dict(event["libraries"])
        facts = {
            **{key: str(event[key]) for key in ("system", "agent_python", "program")},
            "python": str(event["python"]) if event["python"] else None,
            "libraries": {name: str(libraries[name]) for name in LIBRARIES if name in libraries},
        }
        row = (process, int(event["attempt"]), json.dumps(facts))
        self._db.execute("INSERT INTO software VALUES (?, ?, ?)", row)

    def read(self, callers: Mapping[str, Caller | None]) -> Versions:
        """`callers` has what each enrolled host last said of itself."""
        places = dict(self._db.execute("SELECT name, host FROM processes ORDER BY rowid"))
        hosts = {name: _today(name, callers.get(name)) for name in (LOCAL, *places.values())}
        processes: list[ProcessVersions] = []
        previous = None
        for name, attempt, text in self._rows():
            facts, host = json.loads(text), places[name]
            hosts[host].update(system=facts["system"], python=facts["agent_python"], recorded=True)
            program, python, libraries = facts["program"], facts["python"], facts["libraries"]
            if previous != (previous := (name, program, python, libraries)):
                processes.append(
                    ProcessVersions(
                        name=name,
                        attempt=attempt,
                        program=program,
                        python=python,
                        libraries=libraries,
                    )
                )
        start = read_json(self._run / _START_FILE, _START_VERSION) or {}
        return {
            "rlfleet": start.get("rlfleet"),
            "fleet_file": start.get("fleet_file"),
            "edits": edits_of(self._run),
            "hosts": list(hosts.values()),
            "processes": processes,
        }

    def _rows(self) -> Sequence[tuple[str, int, str]]:
        if version_of(self._db) < 3:
            return []
        return self._db.execute(
            "SELECT process, software.attempt, facts FROM software JOIN processes ON name = process"
            " ORDER BY processes.rowid, software.rowid"
        ).fetchall()


def _today(host: str, caller: Caller | None) -> HostVersions:
    said = (caller.system, caller.python) if caller else (None, None)
    its_system, python = (system(), platform.python_version()) if host == LOCAL else said
    return {"name": host, "system": its_system, "python": python, "recorded": False}
