"""The History page, from the list of runs to resuming, comparing and deleting one."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QMessageBox

from rlfleet.app.window.failures.trouble_tabs import TroubleTabs
from rlfleet.app.window.history.table import COLUMNS
from rlfleet.controller.connection import ControllerError
from tests.past_runs import POLICY_FLEET, Past

pytestmark = pytest.mark.shared_home

COUNTING = """
[server]
command = ["{python}", "count.py", "{checkpoint_dir}"]
health = "none"
"""
# Each run counts on from the checkpoint that it finds.
COUNT = """
import pathlib, sys, time
from rlfleet.client import report

saved = pathlib.Path(sys.argv[1], "count")
count = int(saved.read_text()) + 1 if saved.exists() else 1
saved.write_text(str(count))
report(step=count, reward=count)
try:
    time.sleep(600)
except KeyboardInterrupt:
    pass
"""


class Historian:
    def __init__(self, user):
        self.user = user
        user.choose("History")
        self.page = user.window.pages.history
        self.buttons = self.page.details.buttons

    def column(self, title):
        model, at = self.page.table.model(), [each.title for each in COLUMNS].index(title)
        return [model.index(row, at).data() for row in range(model.rowCount())]

    def wait_for(self, title, *cells):
        self.user.wait(lambda: self.column(title) == list(cells))

    def click_run(self, number):
        table, row = self.page.table, self.column("Run").index(str(number))
        self.user.click_item(table, table.model().index(row, 0))

    def press(self, widget, key):
        """Shortcuts work only in the active window."""
        self.user.window.activateWindow()
        self.user.wait(self.user.window.isActiveWindow)
        widget.setFocus()
        self.user.press(widget, key)

    def reads(self, sheet, text):
        self.user.wait(lambda: text in " ".join(sheet.toPlainText().split()))


def latest_rewards(plots):
    curves = {each.run: each.curves.loaded.get("reward") for each in plots.sources.shown}
    return {run: curve.latest for run, curve in curves.items() if curve}


@pytest.mark.qt_log_ignore("^This plugin does not support")  # offscreen, of menus too
def test_past_runs_are_read_sorted_opened_compared_and_deleted(fleets, open_window):
    past = Past(fleets.write(POLICY_FLEET).path, fleets.connection.home)
    past.add([1.0, 42.0], crashes=1, step=200)
    past.add_damaged()
    past.edit("n = 2", "n = 3")
    past.add([7.0], outcome="finished")
    user = open_window(past.fleet_file)
    historian = Historian(user)
    page, pages, buttons = historian.page, user.window.pages, historian.buttons

    historian.wait_for("Outcome", "Finished", "Damaged", "Stopped")
    assert page.card.caption.text().startswith("3 runs use ")
    historian.reads(page.details.sheet, "Run 3 has no checkpoint.")
    assert not buttons["resume"].isEnabled()

    historian.click_run(2)
    historian.reads(page.details.sheet, "run.sqlite cannot be read")
    assert [deed for deed in buttons if buttons[deed].isEnabled()] == ["folder", "delete"]

    historian.click_run(1)
    historian.reads(page.details.sheet, "<b>out of lives</b>")
    historian.reads(page.details.sheet, "action_space.n 2")
    page.table.customContextMenuRequested.emit(QPoint(20, 20))
    menu = user.dialog(QMenu)
    actions = {each.text(): each for each in menu.findChildren(QAction)}
    actions["Best reward"].trigger()
    menu.close()
    assert historian.column("Best reward") == ["42", "7", "-"]
    assert [run["number"] for run in page.table.chosen] == [1]

    historian.press(page.table, Qt.Key.Key_Return)
    user.wait(lambda: pages.past and pages.past.session.incidents)
    assert pages.past.session.past == 1
    user.choose("History")
    user.click(buttons["overlay"])
    assert pages.is_on_latest
    assert user.sees.board.choices.overlays == [1]

    user.choose("History")
    user.click(buttons["compare"])
    comparison = page.comparison
    historian.reads(comparison.sheet, "server.action_space.n 2 3")
    historian.reads(comparison.sheet, "Best reward 42 at step 200 7 at step 100")
    user.wait(lambda: latest_rewards(comparison.plots) == {1: (200, 42.0), 3: (100, 7.0)})
    user.press(comparison.choosers[0], Qt.Key.Key_Up)
    historian.reads(comparison.sheet, "Their settings are the same.")
    historian.press(comparison.choosers[0], Qt.Key.Key_Escape)

    user.click(buttons["delete"])
    assert "It will train from nothing" in user.dialog(QMessageBox).text()
    user.answer("Cancel")
    assert len(fleets.connection.runs(past.fleet_file)["runs"]) == 3
    historian.press(page.table, Qt.Key.Key_Delete)
    user.answer("Delete run 1")
    historian.wait_for("Run", "3", "2")
    assert page.card.remark.toPlainText().startswith("Run 1 is deleted, which freed")
    assert [run["number"] for run in page.table.chosen] == [3]


def test_a_damaged_latest_run_is_told_of_until_it_is_deleted(fleets, open_window):
    past = Past(fleets.write(POLICY_FLEET).path, fleets.connection.home)
    past.add([42.0], crashes=1)
    past.add_damaged()
    user = open_window(past.fleet_file)
    session, header = user.window.session, user.sees.header

    user.wait(lambda: header.verdict.caption.text == "Run 2 is damaged")
    assert session.overview.notice.title == "The latest run, 2, is damaged"
    assert session.overview.can_start
    user.wait(lambda: "damaged" in user.sees.findChild(TroubleTabs).hint.text())

    fleets.connection.delete_run(past.fleet_file, 2)
    user.wait(lambda: header.figures["Best reward"].sign.text == "42" and session.incidents)
    assert not session.overview.notice
    assert header.verdict.caption.text.startswith("Ended 20")  # long ago, so with its date
    user.wait(lambda: latest_rewards(user.sees.board) == {1: (100, 42.0)})


@pytest.mark.slow
def test_an_earlier_run_is_resumed_and_the_running_one_cannot_be_deleted(fleets, open_window):
    fleet = fleets.write(COUNTING, count=COUNT)
    user = open_window(fleet.path)
    historian = Historian(user)
    page, buttons = historian.page, historian.buttons
    user.wait(lambda: page.card.hint.text().startswith("No runs yet."))
    for fresh in (False, True):
        fleet.start(fresh=fresh)
        user.wait(fleet.series)
        fleet.stop()
    historian.wait_for("Outcome", "Stopped", "Stopped")
    session, last = user.window.pages.session, fleet.status()["run_dir"]
    # The status comes apart from the list. A late word of run 2 would disable the button again.
    user.wait(lambda: str(session.run_folder) == last and session.overview.can_start_afresh)

    historian.click_run(1)
    user.click(buttons["resume"])
    assert user.window.pages.is_on_latest

    user.choose("History")
    historian.wait_for("Best reward", "2", "1", "1")
    historian.click_run(3)
    historian.reads(page.details.sheet, "a resume of run 1")
    assert historian.column("Outcome")[0] == "Running"
    assert not buttons["delete"].isEnabled()
    with pytest.raises(ControllerError, match="Run 3 is under way"):
        fleets.connection.delete_run(fleet.path, 3, force=True)
    historian.click_run(2)
    assert "Stop the fleet first." in buttons["resume"].toolTip()
