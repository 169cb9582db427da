"""How past runs are put into words, the same in the window and in the terminal."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from ..controller.past.views import Comparison, Deletion, Difference, RunList, RunView
from . import host_wording, wording

NOT_SET = "not set"
NO_SETTINGS = "The release that started this run stored no settings."


class Outcome(NamedTuple):
    tone: Literal["good", "warning", "bad", "idle"]
    text: str
    detail: str = ""


class Figure(NamedTuple):
    title: str
    key: str  # in a RunView
    spell: Callable[..., str] = "{:,}".format
    is_listed: bool = True  # it has a column among all runs

    def of(self, run: RunView) -> str:
        value = run.get(self.key)
        return wording.UNKNOWN if value is None else self.spell(value)


FIGURES = (
    Figure("Length", "seconds", wording.age),
    Figure("Best reward", "best_reward", wording.number),
    Figure("Last reward", "last_reward", wording.number, is_listed=False),
    Figure("Steps", "steps"),
    Figure("Steps a second", "steps_per_second", wording.number, is_listed=False),
    Figure("Restarts", "restarts"),
    Figure("Incidents", "incidents"),
    Figure("Time lost", "seconds_lost", lambda s: wording.age(s) if s else "none", is_listed=False),
    Figure("Disk", "bytes", wording.size),
)
LISTED = tuple(figure for figure in FIGURES if figure.is_listed)


def outcome(run: RunView) -> Outcome:
    if run["trouble"]:
        if run["condition"] == "newer":
            return Outcome("idle", "Too new", run["trouble"])
        return Outcome("bad", "Damaged", run["trouble"])
    down = host_wording.names(run["down"]) if run["down"] else ""
    if run["outcome"] == "running":
        return Outcome("warning" if down else "good", "Running", down and f"Down now: {down}.")
    if run["outcome"] == "interrupted":
        return Outcome("warning", "Cut short", "The PC shut down, or its user was logged off.")
    if down:
        return Outcome("bad", "Stopped while down", f"Down at the end: {down}.")
    return (
        Outcome("good", "Finished") if run["outcome"] == "finished" else Outcome("idle", "Stopped")
    )


def facts(run: RunView) -> dict[str, str]:
    """All that is known of a run, by title."""
    found = {"Started": wording.minute(run["started"]), "Started as": _origin(run)}
    found |= {figure.title: figure.of(run) for figure in FIGURES}
    if run["best_step"] is not None:
        found["Best reward"] = wording.point((run["best_step"], run["best_reward"]))
    return found


def side_by_side(runs: Sequence[RunView]) -> list[list[str]]:
    """Rows of a title and a cell for each run."""
    columns = [{"Outcome": outcome(run).text, **facts(run)} for run in runs]
    return [[title, *(column[title] for column in columns)] for title in columns[0]]


def caveats(comparison: Comparison) -> list[str]:
    """What the list of differing settings does not tell."""
    same = ["Their settings are the same."] if comparison["settings"] == [] else []
    return [*same, *comparison["notes"]]


def sides(difference: Difference) -> list[str]:
    return [value or NOT_SET for value in difference["values"]]


def disk(listed: RunList) -> str:
    """Such as "12 runs use 1.4 GiB, 900 MiB of it for shared checkpoints. 80 GiB is free."."""
    runs, shared, free = len(listed["runs"]), listed["shared_bytes"], listed["free"]
    text = f"{wording.count(runs, 'run uses', 'runs use')} {wording.size(listed['bytes'])}"
    text += f", {wording.size(shared)} of it for shared checkpoints." if shared else "."
    return text if free is None else f"{text} {wording.size(free)} is free."


def cost(deletion: Deletion) -> Iterator[str]:
    """The lines that come before the question."""
    yield f"Deleting run {deletion['number']} frees {wording.size(deletion['bytes'])}:"
    for part in deletion["parts"]:
        yield f"  - {part['what']} ({wording.size(part['bytes'])})"
    if deletion["warnings"]:
        yield from ["", *deletion["warnings"]]
    yield from ["", "This cannot be undone."]


def deleted(deletion: Deletion) -> str:
    text = f"Run {deletion['number']} is deleted"
    if left := deletion["bytes_left"]:
        return (
            f"{text}. Another program holds {wording.size(left)} of it open, which will go later."
        )
    return f"{text}, which freed {wording.size(deletion['bytes'])}."


def _origin(run: RunView) -> str:
    if run["resumed_from"]:
        return f"a resume of run {run['resumed_from']}"
    return "a fresh start" if run["fresh"] else "an ordinary start"
