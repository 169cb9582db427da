"""Finds out whether a run id is in use."""

import os
import time
from contextlib import suppress
from pathlib import Path

from ..agent.files import NewerFormatError
from ..agent.training.run_id_folder import fleet_of, runs_mlagents
from ..fleet_file.mlagents import MlagentsServer
from ..fleet_file.reading import load
from ..fleet_file.source import Source
from ..membership import fleet_name, with_host_settings
from ..plan import LOCAL, Plan
from ..problems import Problem
from .training import Training

CONFLICT = "run-id-conflict"
WAYS = (
    "To carry on from it, use `rlfleet start --resume`. For a training beside it, give [server]"
    " another `run_id`. To begin anew under this one, use `rlfleet start --fresh`, which keeps the"
    " old folder under another name."
)


def conflict(training: Training, source: Source, known_as: str | None) -> Problem | None:
    """`known_as` is what the fleet writes into the folders that it trains in."""
    folder = folder_for(training, training.run_id)
    if not folder or training.get("resume") or training.get("load_model"):
        return None
    try:
        if not any(folder.iterdir()):
            return None
        changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(folder.stat().st_mtime))
    except (OSError, ValueError):
        return None
    owner = None
    try:
        with suppress(OSError):
            owner = fleet_of(folder)
    except NewerFormatError as error:
        ways = "Or give [server] another `run_id`, or use `rlfleet start --fresh`."
        return source.problem(CONFLICT, ("server", "run_id"), f"{error} {ways}")
    if owner and owner == known_as:
        return None
    whose = "another fleet" if owner else "a training that this fleet did not start"
    fact = f'The run id "{training.run_id}" is in use: {folder} is from {whose} ({changed}).'
    return source.problem(CONFLICT, ("server", "run_id"), f"{fact} {WAYS}")


def conflict_in(fleet_file: Path, known_as: str) -> Problem | None:
    """Without the other checks. Raises FleetError."""
    training, source = training_in(fleet_file)
    return training and conflict(training, source, known_as)


def folder_of(plan: Plan) -> Path | None:
    """The one on this PC that a run trains in. None for any other kind of server."""
    server = plan.server
    if not server or server.host != LOCAL or not runs_mlagents(server.launch):
        return None
    return Path(os.path.abspath(Path(server.launch.cwd, server.launch.results or "")))


def training_in(fleet_file: Path) -> tuple[Training | None, Source]:
    """None for any other kind of server. Raises FleetError."""
    fleet = load(fleet_file)
    server, source = fleet.server, fleet.source or Source(fleet_file)
    if not isinstance(server, MlagentsServer):
        return None, source
    server = with_host_settings(fleet, server, server.host)
    return Training.of(server, fleet_file.parent, fleet_name(fleet, fleet_file)), source


def folder_for(training: Training, run_id: str) -> Path | None:
    return training.on_this_pc(training.results(run_id)) if training.server.host == LOCAL else None
