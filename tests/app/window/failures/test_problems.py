"""The Problems tab lists a run's distinct failures, and shows the selected one in full."""

import re
from datetime import UTC, datetime
from functools import partial

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from rlfleet.app.window import application
from rlfleet.app.window.failures import accounts
from rlfleet.app.window.failures.failure_list import FailureList
from rlfleet.app.window.failures.failure_panel import FailurePanel
from rlfleet.app.window.failures.trouble_tabs import PROBLEMS
from tests.fleets import CLIENT_ALONE

pytestmark = pytest.mark.shared_home

GAME = "game-1@local"
# It reports the same failure again and again, and another once the file `other` is there.
COMPLAINER = """
import os, time, traceback

def step():
    raise ValueError("<b>no such level</b>")

def save():
    return 1 / 0

for number in range(5000):
    for work in [step, save] if os.path.exists("other") else [step]:
        try:
            work()
        except Exception:
            traceback.print_exc()
    print("line", number)
    time.sleep(0.05)
"""


def group(number, count=1, **changes):
    frame = {"file": r"C:\bot\client.py", "line": 12, "function": "step", "source": "act()"}
    return {
        **dict.fromkeys(["kind", "title", "restart_helps", "advice"]),
        **dict.fromkeys(["raised", "root"], f"Error{number}"),
        **dict.fromkeys(["root_frame", "user_frame"], frame),
        **dict.fromkeys(["first", "last"], "2026-01-02T03:04:05.678Z"),
        "root_message": "it broke",
        "summary": "",
        "fingerprint": str(number),
        "origin": "plain",
        "count": count,
        "processes": ["game-1@vm1", "game-1@vm2"],
        "hosts": ["vm1", "vm2"],
        "last_process": "game-1@vm2",
        "text": "Traceback (most recent call last):\n",
        **changes,
    }


@pytest.fixture
def shown(qtbot):
    def show(widget):
        application.prepare("light")
        qtbot.addWidget(widget)
        widget.resize(500, 300)
        widget.show()
        return widget

    return show


def test_a_repeated_failure_is_listed_once_and_stays_selected_while_it_counts(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE, client=COMPLAINER).run()
    user = open_window(fleet.path)
    troubles, panel = user.sees.troubles, user.sees.diagnosis.failure
    user.wait(lambda: troubles.tabs.tabText(PROBLEMS) == "Problems (1)")
    user.click_tab(troubles.tabs, PROBLEMS)
    user.click_item(troubles.problems, troubles.problems.model().index(0))
    assert panel.isVisible()
    assert panel.title.text() == "ValueError"
    assert "ValueError: <b>no such level</b>" in panel.text.toPlainText()
    assert re.search(r"Your line\n.*client\.py, line 5, in step\nraise", panel.text.toPlainText())
    assert panel.open.text() == "Open client.py:5"

    panel.text.selectAll()
    facts = panel.facts.text()
    (fleet.folder / "other").touch()
    user.wait(lambda: troubles.tabs.tabText(PROBLEMS) == "Problems (2)")
    user.wait(lambda: panel.facts.text() != facts and ", last" in panel.facts.text())
    assert re.fullmatch(rf"\d+ times, on local, first .*, last .*\nIn {GAME}", panel.facts.text())
    assert troubles.problems.model().index(0).data().startswith("ZeroDivisionError\nclient.py:8")
    assert troubles.problems.selected.title == "ValueError"
    assert panel.text.textCursor().hasSelection()

    user.click(panel.copy)
    assert "Traceback (most recent call last):" in QGuiApplication.clipboard().text()
    user.click(user.sees.diagnosis.dismiss)
    assert not panel.isVisible()
    user.click_item(troubles.problems, troubles.problems.model().index(0))
    user.wait(lambda: panel.isVisible() and troubles.problems.hasFocus())
    user.press(troubles.problems, Qt.Key.Key_Escape)
    assert not panel.isVisible()
    assert user.sees.board.plots["reward"].isVisible()


@pytest.mark.slow
def test_an_incident_shows_the_users_line_and_leads_to_its_place_in_the_log(fleets, open_window):
    fleet = fleets.write().run()
    user = open_window(fleet.path)
    incidents, panel = user.sees.troubles.incidents, user.sees.diagnosis.failure
    fleet.tell("crash")
    user.wait(lambda: incidents.count() and "client.py:" in incidents.item(0).text())
    assert '{}["level"]' in incidents.item(0).text()
    user.click_item(incidents, incidents.model().index(0, 0))
    user.wait(lambda: "RuntimeError: the game is gone" in panel.text.toPlainText())
    assert panel.title.text() == "KeyError"
    assert panel.open.isVisible()

    crashed = incidents.selected["processes"][0]
    fleet.kill("server")
    user.wait(lambda: incidents.count() == 2)
    user.select("server")
    user.click(user.sees.diagnosis.show_in_log)
    assert user.window.session.shown == crashed
    user.wait(lambda: any("KeyError: 'level'" in line for line in user.log()))


def test_a_long_list_words_only_the_rows_in_sight_and_keeps_the_readers_place(shown, qtbot):
    worded = set()

    def display(numbers, count):
        def account(number):
            worded.add(number)
            return accounts.of_problem(group(number, count))

        view.display({str(number): partial(account, number) for number in reversed(numbers)})
        view.grab()

    def first_in_sight():
        return view.indexAt(view.rect().topLeft()).data().splitlines()[0]

    view = shown(FailureList())
    display(range(1000), 1)
    view.setCurrentIndex(view.model().index(500))
    top = first_in_sight()
    worded.clear()
    display(range(5, 1005), 2)
    assert len(worded) < 20
    assert (view.selected.title, view.selected.often) == ("Error499", "2 times")
    assert (first_in_sight(), view.model().rowCount()) == (top, 1000)

    display([number for number in range(1005) if number != 499], 3)
    assert view.selected is None
    qtbot.keyClick(view, Qt.Key.Key_Home)
    assert view.selected.title == "Error4"


def test_a_huge_traceback_is_shortened_on_screen_and_copied_whole(shown):
    text = "\n".join(f"frame {number}" for number in range(2000))
    known = {"kind": "k", "title": "It broke", "restart_helps": False, "advice": "Mend it."}
    panel = shown(FailurePanel(print))
    panel.display(accounts.of_problem(group(1, text=text, **known)))
    seen = panel.text.toPlainText()
    assert "What to do\nA restart will not help.\nMend it." in seen
    assert "frame 99\n… 1,800 more lines, which Copy gives …\nframe 1900" in seen
    panel.copy.click()
    assert text in QGuiApplication.clipboard().text()


def test_of_an_unknown_failure_in_a_library_nothing_is_guessed(shown):
    panel = shown(FailurePanel(print))
    panel.display(accounts.of_problem(group(1, user_frame=None)))
    assert "Raised in a library" in panel.text.toPlainText()
    assert "What to do" not in panel.text.toPlainText()
    assert not panel.open.isVisible()


def test_opening_the_users_line_says_why_it_cannot(shown):
    panel = shown(FailurePanel(lambda frame: f"There is no file {frame['file']} on this PC."))
    panel.display(accounts.of_problem(group(1)))
    panel.open.click()
    assert panel.refusal.isVisible()
    assert r"C:\bot\client.py" in panel.refusal.text()
    panel.display(accounts.of_problem(group(2)))
    assert not panel.refusal.isVisible()


def test_a_time_gets_its_date_once_it_is_about_a_week_old():
    assert re.fullmatch(r"\D+ [\d:]{8}", accounts.moment(datetime.now(UTC).isoformat()))
    assert accounts.moment("2020-06-15T12:00:00Z").startswith("2020-06-1")
