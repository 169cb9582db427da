"""Tells how the month went."""

from collections import Counter

from ..report import Report, spread
from .census import Resident
from .month import Month
from .schedule import FULL_RUN, PC, WINDOWS
from .witnesses.footprints import SHORTEST_LIFE
from .witnesses.learning import EPISODES

_SHOWN = ("controller", "window", "agent", "agent's parent", "server", "server's child")
_PLACES = {PC: "on the PC", WINDOWS: "under Wine"}


def tell(month: Month, report: Report) -> None:
    _totals(month, report)
    _recoveries(month, report)
    _footprints(month, report)
    print("", *month.watch.breaches, sep="\n")
    report.bar("no witness saw a breach", not month.watch.breaches)


def _totals(month: Month, report: Report) -> None:
    watch, logs = month.watch, month.watch.lines.values()
    seconds, scores, checkpoints = watch.seconds or 1, watch.scores, watch.checkpoints
    lost, gaps = sum(log.lost for log in logs), sum(log.gaps for log in logs)
    report.table("what", "figure")
    report.row("faults", f"{len(month.dealt)} in {seconds / 60:.1f} min")
    report.row("time in which the fleet trained", f"{watch.seconds_training / seconds:.1%}")
    report.row("time in which a given client played", f"{watch.seconds_playing / seconds:.1%}")
    report.row(f"mean of {EPISODES} scores", f"{scores.first:.0f} → {scores.latest:.0f}")
    report.row("steps, checkpoints", f"{checkpoints.newest:,}, {checkpoints.count}")
    report.row("incidents", str(len(month.incidents.known)))
    report.row("numbered lines stored", f"{sum(log.count for log in logs):,}")
    report.row("lost in marked gaps", f"{lost:,} in {gaps}")


def _recoveries(month: Month, report: Report) -> None:
    """Faults that only ever came on top of another have no times of their own."""
    report.table("fault", "times", "until all play, s", "until whole, s")
    for kind, count in sorted(Counter(fault.kind for fault in month.dealt).items()):
        cells = [spread(each, ".1f") for each in zip(*month.recoveries[kind], strict=True)]
        report.row(kind, str(count), *(cells or ["", ""]))


def _footprints(month: Month, report: Report) -> None:
    """All long lives are judged, and of each kind the longest is shown."""
    lives = sorted(month.footprints.lives(), key=lambda life: life.readings)
    longest = {_name(life.resident): life for life in lives if life.resident.role in _SHOWN}
    if len(month.dealt) >= FULL_RUN:
        judged = {life.resident.role for life in lives}
        claim = (
            "the footprints of an agent, a kit's parent, the controller and the window were judged"
        )
        report.bar(claim, judged >= {"agent", "agent's parent", "controller", "window"})
    if not longest:
        print(f"\nNo process lived through {SHORTEST_LIFE} blows, so no footprint was judged.")
        return
    report.table("longest life", "blows", "min", "MiB", "threads", "handles")
    for name, (_, readings, seconds, quarters) in sorted(longest.items()):
        series = zip(zip(*quarters, strict=True), (".1f", ".0f", ".0f"), strict=True)
        cells = [" → ".join(f"{value:{style}}" for value in values) for values, style in series]
        report.row(name, str(readings), f"{seconds / 60:.0f}", *cells)


def _name(resident: Resident) -> str:
    if not resident.role.startswith("agent"):
        return resident.role
    return f"{resident.role} {_PLACES.get(resident.host, 'on Linux')}"
