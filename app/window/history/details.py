"""The panel beside the table: the chosen run, its incidents and settings, and its buttons."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QGridLayout, QPushButton, QVBoxLayout, QWidget

from ....controller.past.views import RunSettings, RunView
from ....controller.views import Incident
from ... import run_wording, wording
from ...spelling import respelled
from ..glance.incident_copy import IncidentCopy
from ..overview import Sign
from ..widgets import theme
from ..widgets.parts import MARGIN, Busy, Card, Light, button, label, tooltip
from .archive import Archive, Deed, Questions
from .sheet import Section, Sheet

DEEDS: Mapping[Deed, tuple[str, str]] = {
    "open": ("Logs and plots", "Open this run's logs, plots, timeline and incidents (Enter)"),
    "resume": ("Resume", "Start a new run from this one's checkpoint, with today's fleet file"),
    "compare": ("Compare", "With the run before it, or choose two with Ctrl+click"),
    "overlay": ("Overlay", "Draw this run behind the latest one on the dashboard"),
    "folder": ("Open folder", "Show this run's files"),
    "delete": ("Delete…", "See what this run takes up, and delete it (Del)"),
}

_IN_A_ROW = 3
_MOST_INCIDENTS = 5
_NOT_IN_THE_TABLE = ("Started as", "Best reward", "Last reward", "Steps a second", "Time lost")
_TABLE = re.compile(r"((?:clients|hosts|config\.behaviors)\.[^.]+|server|config)\.(.+)")

Record = tuple[RunSettings, list[Incident]]


class RunDetails(Card):
    wanted = Signal(str)  # a Deed

    def __init__(self, archive: Archive) -> None:
        self.sheet = Sheet(42)
        content = QWidget()
        super().__init__("", content)
        self._archive = archive
        self._questions = Questions(archive.session)
        self._run: RunView | None = None
        self._asked: object = None
        self._record: Record | None = None
        self._problem = ""
        self._no_resume: str | None = None
        self.title = label(font=theme.font(1.05, bold=True))
        self.outcome = Light()
        self.busy = Busy()
        self.buttons: dict[Deed, QPushButton] = {
            deed: button(text, partial(self.wanted.emit, deed), "primary" if deed == "open" else "")
            for deed, (text, _) in DEEDS.items()
        }
        self.setAccessibleName("The chosen run")
        self.sheet.setAccessibleName("Its incidents and settings")
        self.heading.insertWidget(0, self.title)
        self.heading.insertWidget(1, self.outcome)
        grid = QGridLayout()
        grid.setSpacing(6)
        grid.setContentsMargins(MARGIN, 2, MARGIN, 0)
        for at, each in enumerate(self.buttons.values()):
            grid.addWidget(each, *divmod(at, _IN_A_ROW))
            grid.setColumnStretch(at % _IN_A_ROW, 1)
        grid.addWidget(self.busy, 2, 0, 1, _IN_A_ROW)
        column = QVBoxLayout(content)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(2)
        column.addLayout(grid)
        column.addWidget(self.sheet, 1)

    @property
    def is_loaded(self) -> bool:
        return self._record is not None

    def display(self, chosen: Sequence[RunView]) -> None:
        obstacles = self._archive.obstacles(chosen)
        for deed, each in self.buttons.items():
            each.setEnabled(not obstacles[deed])
            each.setToolTip(tooltip(respelled(obstacles[deed] or DEEDS[deed][1])))
        run = chosen[0] if len(chosen) == 1 else None
        if (run and run["number"]) != (self._run and self._run["number"]):
            self._record, self._problem = None, ""
            self.sheet.verticalScrollBar().setValue(0)
        self._run, self._no_resume = run, obstacles["resume"]
        self._fetch(run)
        self.outcome.setVisible(bool(run))
        if run:
            self.title.setText(f"Run {run['number']}")
            self.outcome.display(Sign(*run_wording.outcome(run)))
            self._render()
        else:
            self.title.setText(wording.count(len(chosen), "run") if chosen else "No run is chosen")
            self.busy.hide()
            self.sheet.display([_of_several(chosen)])

    def forget(self) -> None:
        """Ask again at the next `display`, since a live run's settings can be edited."""
        self._asked = None

    def _fetch(self, run: RunView | None) -> None:
        subject = run and (run["number"], run["outcome"], run["incidents"])
        if subject == self._asked:
            return
        self._asked = subject
        self._questions.withdraw()
        if run and not run["trouble"]:
            session, number = self._archive.session, run["number"]
            its, fleet = session.connection.of_run(number), session.fleet
            self._questions.ask(
                lambda: (its.run_settings(fleet, number), IncidentCopy(its).fetch(fleet)),
                self._on_record,
                self._on_refusal,
            )

    def _on_record(self, record: Record) -> None:
        self._record, self._problem = record, ""
        self._render()

    def _on_refusal(self, reason: str) -> None:
        self._problem, self._asked = reason, None
        self._render()

    def _render(self) -> None:
        if not (run := self._run):
            return
        self.busy.setVisible(not (self._record or self._problem or run["trouble"]))
        detail, facts = run_wording.outcome(run).detail, run_wording.facts(run)
        rows = [("Outcome", detail)] if detail else []
        if not run["trouble"]:
            rows += [(title, facts[title]) for title in _NOT_IN_THE_TABLE]
        if run["outcome"] != "running":
            rows.append(("Resume", respelled(self._no_resume or "It can be resumed.")))
        sections = [Section("", rows, respelled(self._problem))]
        self.sheet.display([*sections, *(_of_record(*self._record) if self._record else ())])


def _of_several(chosen: Sequence[RunView]) -> Section:
    if not chosen:
        return Section("", remark="Choose a run to see its settings, or two to compare them.")
    size = wording.size(sum(run["bytes"] for run in chosen))
    return Section("", [("Disk", size)], "" if len(chosen) == 2 else "Choose two to compare them.")


def _of_record(settings: RunSettings, incidents: list[Incident]) -> Iterator[Section]:
    if incidents:
        latest = incidents[-_MOST_INCIDENTS:]
        rows = [(wording.minute(each["time"]), each["summary"]) for each in reversed(latest)]
        more = len(incidents) - len(latest)
        remark = f"And {more:,} before these. Logs and plots has them all." if more else ""
        yield Section("Incidents", rows, remark)
    if settings["settings"] is None:
        yield Section("Settings", remark=run_wording.NO_SETTINGS)
    else:
        yield from _by_table(settings["settings"])
    for change in settings["changes"]:
        rows = [
            (each["key"], " → ".join(run_wording.sides(each))) for each in change["differences"]
        ]
        yield Section("Edited", rows, headings=[wording.minute(change["time"])])
    yield Section("Software", list(settings["software"].items()))


def _by_table(settings: Mapping[str, str]) -> Iterator[Section]:
    """As a fleet file has them, which keeps the names short."""
    tables: dict[str, list[tuple[str, str]]] = {"": []}
    for key, value in settings.items():
        table, name = found.groups() if (found := _TABLE.fullmatch(key)) else ("", key)
        tables.setdefault(table and f"[{table}]", []).append((name, value))
    return (Section(table or "Settings", rows) for table, rows in tables.items())
