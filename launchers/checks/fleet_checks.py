"""The checks before a start: all that can be found wrong without running a fleet."""

import dataclasses
import os
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..agent.programs.program import Program
from ..catalogue import users_own
from ..fleet_file.location import locate
from ..fleet_file.mlagents import MlagentsServer
from ..fleet_file.model import Fleet
from ..fleet_file.reading import load
from ..fleet_file.source import Source
from ..kinds.registry import KINDS
from ..membership import fleet_name, with_host_settings
from ..mlagents.default_python import with_default_python
from ..mlagents.training import Training
from ..models.checks import script_problems
from ..plan import SERVER
from ..planning import make_plan
from ..problems import FleetError, Problem
from .argument_checks import argument_problems
from .copy_checks import copy_problems
from .game_checks import game_problems
from .host_checks import exposure_problems, host_problems, vm_problems
from .player_port_checks import player_port_problems
from .port_checks import port_problems
from .program_checks import local_programs

_CONFIGS = (".yaml", ".yml")
_OTHER_FILES = {
    ".py": "a Python script",
    ".demo": "an ML-Agents recording",
    **dict.fromkeys(_CONFIGS, "a trainer config"),
}


@dataclass(frozen=True)
class Findings:
    """What the checks found."""

    fleet: Fleet | None  # None if the file could not be read
    problems: list[Problem]
    interpreters: dict[str, str | None] = field(default_factory=dict)  # by process; None if unknown

    @property
    def ok(self) -> bool:
        return not any(problem.severity == "error" for problem in self.problems)

    def without(self, kind: str) -> "Findings":
        kept = [problem for problem in self.problems if problem.kind != kind]
        return dataclasses.replace(self, problems=kept)


def check(
    path: Path,
    environment: Mapping[str, str],
    enrolled: Mapping[str, str | None] | None = None,
    home: Path | None = None,
    known_as: str | None = None,
    text: str | None = None,
) -> Findings:
    """Check a fleet file, or the one in a folder.

    `environment` is what its processes inherit on this PC. `enrolled` names the other hosts,
    each with the version of its agent's Python, if that is known. `home` is RL Fleet's, and
    `known_as` the name that the fleet's runs are kept under there. `text` stands in for
    what the file holds.
    """
    if path.suffix.lower() in _OTHER_FILES and not os.path.isdir(path):
        message = (
            f"This is {_OTHER_FILES[path.suffix.lower()]}, and only fleet files will do here."
            " Name a fleet.toml, or the folder that it is in."
        )
        return Findings(None, [Problem("error", "not-a-fleet-file", str(path), message)])
    path = locate(path)
    try:
        fleet = load(path, text)
    except FleetError as error:
        return Findings(None, error.problems)

    fleet = with_default_python(fleet, path.parent, environment, home)
    source, enrolled = fleet.source or Source(path), enrolled or {}
    problems = [*source.warnings, *host_problems(fleet, source, enrolled)]
    problems += (*argument_problems(fleet, source), *exposure_problems(fleet, source))
    problems += _own_failures(*filter(None, [home]), path.parent)
    server = fleet.server and with_host_settings(fleet, fleet.server, fleet.server.host)
    training = None
    if isinstance(server, MlagentsServer):
        training = Training.of(server, path.parent, fleet_name(fleet, path))
    problems += port_problems(fleet, training, source)
    programs: dict[str, Program | None] = {}
    # An empty folder stands in for the run's, which is just as empty when a run starts.
    with tempfile.TemporaryDirectory(
        prefix="rlfleet-check-", ignore_cleanup_errors=True
    ) as run_dir:
        try:
            plan = make_plan(fleet, path, Path(run_dir), ())
        except FleetError as error:
            problems += error.problems
        else:
            programs, found = local_programs(fleet, plan, source, environment, run_dir)
            for problem in (*found, *game_problems(fleet, plan, source, environment, run_dir)):
                message = problem.message.replace(run_dir, "{run_dir}")
                problems.append(dataclasses.replace(problem, message=message))
            problems += (*copy_problems(fleet, plan, source), *vm_problems(plan, source))
            problems += player_port_problems(fleet, plan, source)
            problems += script_problems(plan, programs)
        if training:
            from ..mlagents.checks import training_problems
            from ..mlagents.player_python import player_python_problems

            problems += training_problems(training, source, programs.get(SERVER), home, known_as)
            problems += player_python_problems(fleet, source, programs)
        elif server:
            program, agent_python = programs.get(SERVER), enrolled.get(server.host)
            problems += KINDS[server.kind].check(server, source, program, agent_python)
    problems.sort(key=lambda problem: (problem.file != str(path), problem.line or 0))
    interpreters = {name: program and program.interpreter for name, program in programs.items()}
    return Findings(fleet, problems, interpreters)


def is_trainer_config(path: Path) -> bool:
    return path.suffix.lower() in _CONFIGS and not os.path.isdir(path)


def _own_failures(*folders: Path) -> list[Problem]:
    try:
        users_own(*folders)
    except FleetError as error:
        return error.problems
    return []
