"""The command that lists a fleet's runs, shows one, compares two, and deletes one."""

import sys
from collections.abc import Iterable, Iterator

from ...controller.connection import Connection
from ...controller.past.views import Comparison, RunList, RunSettings, RunView
from .. import run_wording, wording
from ..run_wording import LISTED
from ..spelling import typed
from .layout import table
from .link import controller
from .output import CommandError, Output, UsageError


def runs(
    output: Output,
    fleet: str,
    run: int | None,
    compare: list[int] | None,
    delete: int | None,
    yes: bool,
    force: bool,
) -> None:
    if sum(map(bool, (run, compare, delete))) > 1:
        raise UsageError("rlfleet runs: choose one of --run, --compare and --delete.")
    if (yes or force) and not delete:
        raise UsageError("rlfleet runs: --yes and --force go with --delete.")
    with controller() as connection:
        if delete:
            _delete(output, connection, fleet, delete, yes, force)
        elif compare:
            comparison = connection.compare_runs(fleet, *compare)
            output.answer(comparison, _side_by_side(comparison))
        elif run:
            _show(output, connection, fleet, run)
        else:
            listed = connection.runs(fleet)
            output.answer(listed, _listed(listed, fleet))


def _listed(listed: RunList, fleet: str) -> list[str]:
    if not listed["runs"]:
        return [f"There are no runs. Start one with: {typed('start', fleet)}"]
    figures = [figure.title.upper() for figure in LISTED]
    oldest_first = listed["runs"][::-1]  # so that the latest stays on the screen
    rows = (
        [
            str(run["number"]),
            run_wording.outcome(run).text.lower(),
            wording.minute(run["started"]),
            *(figure.of(run) for figure in LISTED),
        ]
        for run in oldest_first
    )
    return [
        *table(["RUN", "OUTCOME", "STARTED", *figures], rows, ["RUN", *figures]),
        "",
        *(f"Run {run['number']}: {run['trouble']}" for run in oldest_first if run["trouble"]),
        run_wording.disk(listed),
    ]


def _show(output: Output, connection: Connection, fleet: str, number: int) -> None:
    run = next((each for each in connection.runs(fleet)["runs"] if each["number"] == number), None)
    if not run:
        raise CommandError(f"The fleet has no run {number}. `rlfleet runs` lists them.")
    if run["trouble"]:
        raise CommandError(f"Run {number} cannot be shown. {run['trouble']}")
    settings = connection.run_settings(fleet, number)
    output.answer({**run, **settings}, _described(run, settings, fleet))


def _described(run: RunView, settings: RunSettings, fleet: str) -> Iterator[str]:
    number, outcome = run["number"], run_wording.outcome(run)
    resume = run["why_not_resumable"] or f"{typed('start', fleet)} --from-run {number}"
    facts = {**run_wording.facts(run), "Folder": run["folder"], "Resume": resume}
    yield f"Run {number}: {outcome.text.lower()}. {outcome.detail}".rstrip()
    yield from _section("", facts.items())
    if settings["settings"] is None:
        yield from ["", run_wording.NO_SETTINGS]
    else:
        yield from _section("Settings", settings["settings"].items())
    for change in settings["changes"]:
        rows = [(it["key"], " -> ".join(run_wording.sides(it))) for it in change["differences"]]
        yield from _section(f"Edited at {wording.minute(change['time'])}", rows)
    yield from _section("Software", settings["software"].items())


def _section(title: str, pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    if title:
        yield from ["", title]
    yield from (f"  {line}" for line in table(["", ""], pairs)[1:])


def _side_by_side(comparison: Comparison) -> Iterator[str]:
    rows = run_wording.side_by_side(comparison["runs"])
    if differences := [*(comparison["settings"] or []), *comparison["software"]]:
        rows += [["", "", ""], *([each["key"], *run_wording.sides(each)] for each in differences)]
    yield from table(["", *(f"RUN {run['number']}" for run in comparison["runs"])], rows)
    if caveats := run_wording.caveats(comparison):
        yield from ["", *caveats]


def _delete(
    output: Output, connection: Connection, fleet: str, number: int, yes: bool, force: bool
) -> None:
    cost = connection.delete_run(fleet, number, dry_run=True)
    needs_force = bool(cost["warnings"])
    if not yes or (needs_force and not force):
        output.note(*run_wording.cost(cost))
        answer = "" if yes else _ask(output, f"Delete run {number}? [y/N]")
        if not answer:
            flags = "--yes --force" if needs_force else "--yes"
            raise CommandError(f"Nothing is deleted. To go ahead, give {flags}.", deletion=cost)
        if answer.strip().lower() not in ("y", "yes"):
            raise CommandError("Nothing is deleted.")
    done = connection.delete_run(fleet, number, force=needs_force)
    output.answer(done, [run_wording.deleted(done)])


def _ask(output: Output, question: str) -> str:
    """Empty if nobody can answer. Windows takes NUL for a terminal, which then gives no line."""
    if output.json or not (sys.stdin and sys.stdin.isatty()):
        return ""
    output.note(question)
    return sys.stdin.readline()
