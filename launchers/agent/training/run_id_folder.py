"""Makes the folder of an ML-Agents run id ready for an attempt: set aside, and marked."""

from __future__ import annotations

import itertools
import time
from pathlib import Path
from typing import Callable

from ....client.held_files import despite_sharing
from ..files import read_json, write_json
from ..statement import Launch

ENTRY = "rlfleet.client.mlagents"
MARKER = "rlfleet.json"

VERSION = 1


def runs_mlagents(launch: Launch) -> bool:
    return launch.command[1:3] == ["-m", ENTRY]


def fleet_of(folder: Path) -> str | None:
    """The fleet that last trained in this folder, as `RunOrder.fleet` names it."""
    return (read_json(folder / MARKER, VERSION) or {}).get("fleet")


def prepare(folder: Path, launch: Launch, memory: Path, note: Callable[[str], None]) -> None:
    """`memory` is a folder that lasts as long as the run. This blocks.

    It comes before the launch, so that the old curves and logs are never read as this run's.
    """
    begun = memory / "run-ids.json"
    earlier = (read_json(begun, VERSION) or {}).get("folders", [])
    if launch.fresh and str(folder) not in earlier:
        if folder.is_dir() and any(each.name != MARKER for each in folder.iterdir()):
            note(f"Starting afresh. The earlier results are kept in {_set_aside(folder)}")
        write_json(begun, VERSION, {"folders": [*earlier, str(folder)]}, sync=True)
    fleet = Path(launch.set_aside).stem
    if fleet_of(folder) != fleet:
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / MARKER, VERSION, {"fleet": fleet})


def _set_aside(folder: Path) -> Path:
    dated = f"{folder.name}-{time.strftime('%Y%m%d-%H%M%S')}"
    names = itertools.chain([dated], (f"{dated}-{number}" for number in itertools.count(2)))
    place = next(each for each in map(folder.with_name, names) if not each.exists())
    try:
        despite_sharing(lambda: folder.rename(place))
    except PermissionError as error:
        raise OSError(
            f"{folder} cannot be moved aside ({error.strerror}). Close what has its files open,"
            " such as TensorBoard."
        ) from None
    return place
