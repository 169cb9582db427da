"""The list and the banner, given statuses that would take many hosts or a long night to get."""

from pathlib import Path

import pytest
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox

from rlfleet.app.window import desktop
from rlfleet.app.window.glance import deeds, headline
from rlfleet.app.window.glance.holds import hold_of
from rlfleet.app.window.glance.process_table import ProcessTable
from rlfleet.app.window.overview import Overview
from rlfleet.app.window.widgets import theme
from rlfleet.app.window.widgets.marks import mark
from tests.app.hosts import host


def process(name, state="running", **more):
    group, _, where = name.partition("@")
    return {
        "name": name,
        "role": "client" if where else "server",
        "host": where or "local",
        "group": group.partition("-")[0] if where else None,
        "folder": r"C:\bot",
        "state": state,
        "detail": "",
        "held_up": False,
        "pid": 7 if state in ("running", "hung") else None,
        "restarts": 0,
        "heartbeat_age": 0.2,
        "cpu_percent": 1.0,
        "memory_bytes": 2**20,
        **more,
    }


def status(*processes, away=(), **more):
    hosts = dict.fromkeys(each["host"] for each in processes)
    return {
        "state": "running",
        "active": True,
        "auto_restart": True,
        "run_dir": "0002",
        "processes": list(processes),
        "hosts": [host(name, "offline" if name in away else "online") for name in hosts],
        **more,
    }


class Told(QObject):
    """A session that hears of the statuses that the test makes up."""

    changed = Signal()
    closed = Signal()
    is_watched, past, shown, fleet = True, None, None, Path("fleet.toml")

    def __init__(self):
        super().__init__()
        self.overview = Overview()

    def show(self, name):
        self.shown = name

    def hear(self, *processes, **more):
        self.overview.status = status(*processes, **more)
        self.changed.emit()


@pytest.fixture
def session(qapp):
    return Told()


@pytest.fixture
def table(session, qtbot):
    table = ProcessTable(session)
    qtbot.addWidget(table)
    table.resize(640, 300)
    table.show()
    return table


def test_processes_are_grouped_by_host_and_a_folded_host_still_tells_of_them(session, table):
    fleet = [process("a-1@vm1", "failed"), process("a-2@vm2", "unreachable"), process("b-1@vm1")]
    session.hear(*fleet, process("server"), away=["vm2"])
    hosts = [table.view.topLevelItem(n) for n in range(3)]
    assert [(each.row.tone, each.text(0)) for each in hosts] == [
        ("good", "This PC  ·  1 running"),
        ("bad", "vm1  ·  1 failed, 1 running"),
        ("warning", "vm2  ·  not connected yet, 1 unreachable"),
    ]
    assert [hosts[1].child(n).text(0) for n in range(2)] == ["a-1", "b-1"]


def test_the_selection_and_the_folds_outlast_a_change_of_counts(session, table):
    view = table.view
    session.hear(process("a-1@vm1"), process("a-2@vm2"), process("a-3@vm3"))
    view.setCurrentItem(view.processes["a-2@vm2"])
    view.hosts["vm1"].setExpanded(False)
    session.hear(process("a-1@vm1"), process("a-4@vm2"), process("a-2@vm2"))
    assert (view.chosen, view.hosts["vm1"].isExpanded()) == ("a-2@vm2", False)
    assert list(view.hosts) == ["vm1", "vm2"]

    session.hear(process("a-1@vm1"), process("a-4@vm2"))
    assert (view.chosen, session.shown) == (None, "a-2@vm2")  # no order goes to its neighbour
    assert not table.buttons["stop"].isEnabled()


def test_a_hosts_row_stays_selected_while_news_comes(session, table):
    session.shown = "a-1@vm1"
    session.hear(process("a-1@vm1"))
    assert table.view.chosen == "a-1@vm1"
    table.view.setCurrentItem(table.view.hosts["vm1"])
    session.hear(process("a-1@vm1", restarts=1))
    assert table.view.currentItem().is_host


def test_only_the_cell_that_changed_is_touched(session, table):
    many = [process(f"a-{n}@vm{n % 10}") for n in range(200)]
    session.hear(*many)
    touched = []
    table.view.model().dataChanged.connect(lambda first, *_: touched.append(first.data()))
    session.hear(*[{**each, "heartbeat_age": 1.4} for each in many[1:]], many[0] | {"restarts": 9})
    assert touched == ["9"]


def test_the_folder_of_a_remote_process_is_named_and_never_opened(session, table, monkeypatch):
    monkeypatch.setattr(desktop, "show", pytest.fail)
    session.shown = "a-1@vm1"
    session.hear(process("a-1@vm1"))
    table.buttons["folder"].click()
    box = table.findChild(QMessageBox)
    assert "works on vm1" in box.text()
    box.defaultButton().click()
    assert QGuiApplication.clipboard().text() == r"C:\bot"


def test_without_a_controller_no_process_is_called_running(session, table):
    session.overview.lose(None)
    session.hear(process("server"))
    assert table.view.processes["server"].text(1) == "Unknown"
    assert "last seen: 1 running" in table.view.hosts["local"].text(0)
    assert headline.verdict(session.overview, None)[0].text == "No contact"


def test_no_two_marks_differ_in_colour_alone(qapp):
    def shape(tone):
        image = mark(tone).pixmap(16).toImage()
        ink = theme.current().of(tone)
        return tuple(image.pixelColor(x, y).name() == ink for x in range(16) for y in range(16))

    tones = ("good", "busy", "warning", "bad", "idle")
    assert len(set(map(shape, tones))) == len(tones)


@pytest.mark.parametrize(
    ("state", "offered"),
    [
        ("running", "restart stop stack folder count"),
        ("backoff", "restart stop start folder count"),
        ("failed", "stop start folder count"),
        ("stopped", "start folder count"),
        ("unreachable", "restart stop folder count"),
    ],
)
def test_only_what_does_something_is_offered(state, offered):
    client = process("a-1@vm1", state)
    overview = Overview(status(client))
    possible = [deed for deed in deeds.DEEDS if not deeds.obstacle(deed, overview, client)]
    assert possible == offered.split()


def test_the_servers_hold_comes_first_and_counts_the_others():
    stalled = process("server", "hung", detail="made no progress for 10 min")
    hold = hold_of(Overview(status(process("a-1@vm1", "failed"), stalled)), [])
    assert hold.title == "server is hung, and 1 more for another reason"
    assert hold.text.startswith("It made no progress for 10 min.\nIt is left as it is")
    assert hold.steps == ["stack", "restart"]


def test_a_hold_with_no_line_of_code_gives_its_advice_and_leads_to_the_fleet():
    incident = {"processes": ["server"], "action": "held", "advice": "Mend it.", "diagnosis": None}
    hold = hold_of(Overview(status(process("server", "failed", detail="ended"))), [incident])
    assert (hold.text, hold.steps) == ("It ended.\nMend it.", ["diagnosis", "edit", "start"])


def test_the_figures_of_the_run_before_are_not_shown_for_a_new_one():
    overview = Overview(status(process("server")))
    assert headline.current(overview, {"run": 1}) is None
    assert headline.current(overview, {"run": 2}) == {"run": 2}
