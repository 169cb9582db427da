"""The command that draws each process's states over the time of a run."""

from ...controller.timeline.tracks import RANKS
from ...controller.timeline.views import Band, State, Timeline
from .. import wording
from .layout import table
from .link import controller
from .output import Output, UsageError

_CELLS = 56
_SLICES = 2000  # for --json, which merges changes only where there are more than twice as many
_LETTERS: dict[State, str] = {
    "stopped": "_",
    "finished": "_",
    "running": "=",
    "stopping": ".",
    "waiting": ".",
    "starting": ".",
    "unreachable": "?",
    "down": "x",
    "hung": "H",
    "failed": "F",
}
_LEGEND = "= running  . waiting  x down  H hung  F failed  ? unreachable  _ stopped"


def timeline(
    output: Output, fleet: str, run: int | None, since: float | None, until: float | None
) -> None:
    if since is not None and until is not None and until < since:
        raise UsageError("--until must not come before --since.")
    with controller(run) as connection:
        slices = _SLICES if output.json else 4 * _CELLS
        found = connection.read("timeline", fleet, since=since, until=until, slices=slices)
    told = found["timeline"]
    output.answer({"timeline": told}, _lines(told) if told else ["The fleet has not run yet."])


def _lines(told: Timeline) -> list[str]:
    since, until = told["since"], told["until"]
    bands = [band for host in told["hosts"] for band in host["processes"]]
    rows = [(band["name"], _cells(band, since, until)) for band in bands]
    started = wording.local_time(told["started"])
    return [
        f"From {wording.age(since)} to {wording.age(until)} after {started}",
        *table(["PROCESS", "STATES"], rows),
        _LEGEND,
    ]


def _cells(band: Band, since: float, until: float) -> str:
    """Each shows the most telling state of its time, so that no fault is too short to be seen."""
    cells: list[State] = ["stopped"] * _CELLS
    per_second = _CELLS / max(until - since, 1e-3)
    ends = [*band["began"][1:], until]
    for began, ended, state in zip(band["began"], ends, band["states"], strict=True):
        first = min(int((began - since) * per_second), _CELLS - 1)
        last = min(int((ended - since) * per_second - 1e-9), _CELLS - 1)
        for at in range(first, max(first, last) + 1):
            cells[at] = max(cells[at], state, key=RANKS.__getitem__)
    return "".join(_LETTERS[state] for state in cells)
