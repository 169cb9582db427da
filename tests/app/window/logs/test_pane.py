"""The log pane shows real processes' output, and answers to the mouse and the keyboard."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor, QGuiApplication

from rlfleet.app.window.failures import editors
from rlfleet.app.window.failures.source_viewer import SourceViewer
from rlfleet.app.window.logs.pane import ALL
from rlfleet.app.window.logs.stretch import MOST_WEIGHT
from rlfleet.app.window.widgets import theme
from tests.fleets import CLIENT_ALONE, SERVER

pytestmark = pytest.mark.shared_home

Key = Qt.Key
CONTROL = Qt.KeyboardModifier.ControlModifier
SHIFT = Qt.KeyboardModifier.ShiftModifier
LEFT = Qt.MouseButton.LeftButton

GAME = """\
import json, traceback

def play():
    try:
        json.loads("{")
    except ValueError:
        traceback.print_exc()
"""

# Runs each piece of Python that the test hands it.
PUPPET = """
import itertools, pathlib, sys, time

for number in itertools.count():
    script = pathlib.Path(f"{number}.do")
    while not script.exists():
        time.sleep(0.01)
    exec(script.read_text())
"""


def puppet(fleets):
    """A running fleet, and a function that makes its client do something."""
    fleet = fleets.write(CLIENT_ALONE, client=PUPPET, game=GAME).run()

    def do(code):
        (fleet.folder / "draft").write_text(code)
        (fleet.folder / "draft").rename(fleet.folder / f"{len([*fleet.folder.glob('*.do')])}.do")

    return fleet, do


def screen(view):
    return [row.text for row, _ in view.sight.rows()]


def point_on(view, words, column=0):
    row, box = next((row, box) for row, box in view.sight.rows() if words in row.text)
    rows = view.sight.painter
    return QPoint(round(rows.gutter + rows.x_of(row, column)), int(box.center().y()))


def colours_of(view, words):
    picture, y = view.viewport().grab().toImage(), point_on(view, words).y()
    y = int(y * picture.devicePixelRatio())
    return {picture.pixelColor(x, y).name() for x in range(picture.width())}


def at_the_keyboard(user):
    user.window.activateWindow()
    user.wait(user.window.isActiveWindow)
    user.sees.log.view.setFocus()


def test_a_failure_is_folded_unfolded_copied_and_opened_at_its_line(
    fleets, open_window, qtbot, monkeypatch
):
    monkeypatch.setattr(editors, "_EDITORS", [])
    fleet, do = puppet(fleets)
    user = open_window(fleet.path)
    view = user.sees.log.view
    do("import game; print('\\x1b[32m<b>ready</b>'); game.play(); game.play()")
    user.wait(lambda: any("game.py:5  \N{MULTIPLICATION SIGN}2" in row for row in user.log()))
    assert "<b>ready</b>" in user.log()
    assert not any("Traceback" in row for row in user.log())
    for appearance, colours in [("Dark", theme.DARK), ("Light", theme.LIGHT)]:
        user.choose(f"{appearance} colours")
        assert colours.bad_ground in colours_of(view, "JSONDecodeError")
        assert colours.bad_ground not in colours_of(view, "ready")
        assert colours.selection in colours_of(view, "started")

    qtbot.mouseClick(view.viewport(), LEFT, pos=point_on(view, "JSONDecodeError", 3))
    assert "Traceback (most recent call last):" in user.log()
    qtbot.keyClick(view, Key.Key_C, CONTROL)
    copied = QGuiApplication.clipboard().text().splitlines()
    assert copied[0].startswith("Traceback")
    assert copied[-1].startswith("json.decoder.JSONDecodeError")

    qtbot.mouseClick(view.viewport(), LEFT, pos=point_on(view, "in play", 9))
    viewer = user.dialog(SourceViewer)
    assert viewer.text.textCursor().block().text().strip() == 'json.loads("{")'
    viewer.close()
    qtbot.keyClick(view, Key.Key_Up)
    qtbot.keyClick(view, Key.Key_Return)
    assert not any("Traceback" in row for row in user.log())


@pytest.mark.slow
def test_the_keyboard_searches_steps_through_failures_and_follows(fleets, open_window, qtbot):
    fleet, do = puppet(fleets)
    user = open_window(fleet.path)
    pane, view = user.sees.log, user.sees.log.view
    do("print('.' * 900 + 'needle'); import game; game.play()")
    user.wait(lambda: any("JSONDecodeError" in row for row in user.log()))
    do("print(*range(3000), sep='\\n')")
    user.wait(lambda: screen(view)[-1:] == ["2999"])
    at_the_keyboard(user)

    qtbot.keyClick(view, Key.Key_F, CONTROL)
    assert pane.search.hasFocus()
    qtbot.keyClicks(pane.search, "NEEDLE\r")
    user.wait(lambda: any("needle" in row for row in screen(view)))
    assert 0 < point_on(view, "needle", 900).x() - view.log.left < view.viewport().width()
    assert QColor("#ffe58a").name() in colours_of(view, "needle")
    qtbot.keyClick(pane.search, Key.Key_Return, SHIFT)
    user.wait(lambda: view.log.remark == "Went on from the end of the log")
    qtbot.keyClick(pane.search, Key.Key_Escape)
    assert (pane.search.text(), view.hasFocus()) == ("", True)

    qtbot.keyClick(view, Key.Key_End)
    user.wait(lambda: screen(view)[-1] == "2999" and not pane.follow.isEnabled())
    qtbot.keyClick(view, Key.Key_Up, SHIFT)
    qtbot.keyClick(view, Key.Key_C, CONTROL)
    assert QGuiApplication.clipboard().text() == "2998\n2999"
    qtbot.keyClick(view, Key.Key_F8, SHIFT)
    user.wait(lambda: "JSONDecodeError" in view.accessibleDescription())
    qtbot.keyClick(view, Key.Key_Home)
    user.wait(lambda: "started" in screen(view)[0])


@pytest.mark.slow
def test_each_log_keeps_its_place_and_filter_and_all_can_be_merged(fleets, open_window, qtbot):
    fleet = fleets.write(server="print(*range(100), sep='\\n')" + SERVER).run()
    user = open_window(fleet.path)
    pane, view = user.sees.log, user.sees.log.view
    user.wait(lambda: "serving" in user.log())
    server, game, _ = user.table()
    view.verticalScrollBar().setValue(40)
    reading = screen(view)

    user.select(game)
    user.wait(lambda: "line 1" in user.log())
    for action in pane.filter.menu().actions():
        if action.text() in ("Standard output", "RL Fleet's notes"):
            action.trigger()
    user.wait(lambda: not user.log() and view.hint == "No line passes the filter.")

    qtbot.keyClick(pane.chooser, Key.Key_Home)
    assert pane.chooser.currentText() == ALL
    user.wait(lambda: user.log().count("line 1") == 2 and "serving" in user.log())
    assert not user.sees.table.buttons["restart"].isEnabled()

    user.select(game)
    assert (pane.chooser.currentText(), pane.filter.text()) == (game, "Filtered")
    user.select(server)
    assert (screen(view), pane.filter.text()) == (reading, "Filter")

    time = next(line["time"] for line in fleet.lines(server) if line["text"] == "serving")
    user.window.session.reveal(None, time)
    user.wait(lambda: view.log.current and view.log.current.line["time"] == time)
    assert pane.chooser.currentText() == ALL


@pytest.mark.slow
def test_a_flood_is_bounded_and_does_not_move_what_is_being_read(fleets, open_window, qtbot):
    fleet, do = puppet(fleets)
    user = open_window(fleet.path)
    pane, view = user.sees.log, user.sees.log.view
    bar = view.verticalScrollBar()

    def write(first, last):
        do(f"print('\\n'.join(map(str, range({first}, {last} + 1))))")

    write(1, 100)
    user.wait(lambda: screen(view)[-1:] == ["100"])
    assert bar.value() == bar.maximum() > 0
    bar.setValue(10)
    reading = screen(view)
    write(101, 6000)
    user.wait(lambda: "101" in user.log())
    assert screen(view) == reading

    user.click(pane.follow)
    write(6001, 100_000)
    user.wait(lambda: screen(view)[-1] == "100000")
    assert len(user.log()) <= MOST_WEIGHT
    assert user.log()[-200:] == [str(number) for number in range(99_801, 100_001)]

    qtbot.mousePress(view.viewport(), LEFT, pos=point_on(view, "99998", 2))
    qtbot.mouseMove(view.viewport(), point_on(view, "100000", 3))
    qtbot.mouseRelease(view.viewport(), LEFT, pos=point_on(view, "100000", 3))
    write(100_001, 100_100)
    user.wait(lambda: "100100" in user.log())
    qtbot.keyClick(view, Key.Key_C, CONTROL)
    assert QGuiApplication.clipboard().text() == "998\n99999\n100"
    assert "99998" in screen(view)


def test_a_narrow_pane_folds_its_arrows_into_a_menu(fleets, open_window):
    fleet, do = puppet(fleets)
    user = open_window(fleet.path)
    pane = user.sees.log
    do("print('the needle'); print(*range(200), sep='\\n')")
    user.wait(lambda: "199" in screen(pane.view))
    pane.resize(700, pane.height())
    assert (pane.next_failure.isVisible(), pane.go_to.isVisible()) == (True, False)
    roomy = pane.minimumSizeHint().width()

    user.window.resize(910, 700)
    user.wait(pane.go_to.isVisible)
    assert not pane.next_failure.isVisible()
    assert pane.minimumSizeHint().width() == roomy
    previous_match = pane.go_to.menu().actions()[0]
    assert not previous_match.isEnabled()
    pane.search.setText("needle")
    user.wait(previous_match.isEnabled)
    previous_match.trigger()
    user.wait(lambda: "the needle" in screen(pane.view))
