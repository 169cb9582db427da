"""The timeline shows real and stored runs, and takes the log and the plots to a moment."""

import time
from contextlib import closing

import pytest
from PySide6.QtCore import QEvent, QObject, QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtWidgets import QApplication

from rlfleet.app.window.failures.trouble_tabs import INCIDENTS, PROBLEMS
from rlfleet.app.window.session import Session
from rlfleet.app.window.timeline import looks
from rlfleet.app.window.timeline.panel import TimelinePanel
from rlfleet.app.window.widgets import theme
from rlfleet.app.window.workers import Errands
from tests.fleets import CLIENT_ALONE
from tests.stored_runs import START, StoredRun

pytestmark = pytest.mark.shared_home

WEEK = 7 * 86_400
Key, LEFT = Qt.Key, Qt.MouseButton.LeftButton


def band_of(view, name):
    return next((row, box) for row, box in view.chart.rows() if row.name == name)


def states(view, name):
    rows = [row for row in view.scene.bands.rows if row.name == name]
    return [each.state for row in rows for each in view.scene.pieces(row, view.scene.zoom.span)]


def point(view, name, moment):
    return QPoint(round(view.chart.x(moment)), round(band_of(view, name)[1].center().y()))


def click(qtbot, view, place):
    qtbot.mouseClick(view.viewport(), LEFT, pos=place)


class Paints(QObject):
    count = 0

    def eventFilter(self, watched, event):
        self.count += event.type() == QEvent.Type.Paint
        return False


@pytest.fixture
def open_panel(connection, open_window, qtbot):
    """The panel by itself. `open_window` dresses the application, and notices a leaked thread."""
    panels = []

    def opened(fleet, run=None):
        session = Session(connection.of_run(run), fleet, Errands("orders"), None)
        panels.append(panel := TimelinePanel(session))
        session.setParent(panel)
        panel.resize(640, 150)
        panel.show()
        qtbot.waitUntil(lambda: bool(panel.scene.bands.rows and session.incidents), timeout=60_000)
        return panel

    yield opened
    for panel in panels:
        panel.scene.session.close()
        panel.deleteLater()


def test_a_click_on_a_crash_brings_up_its_diagnosis_and_moves_the_log_and_the_plots(
    fleets, open_window, qtbot
):
    fleet = fleets.write()
    user = open_window(fleet.path)
    sees, session = user.sees, user.window.session
    panel, view, gaze = sees.timeline, sees.timeline.view, sees.board.gaze
    user.wait(lambda: "Start the fleet" in panel.hint.text())
    fleet.run().tell("crash")
    user.wait(lambda: session.incidents and view.chart.pins)
    [name] = session.incidents[0]["processes"]
    user.wait(lambda: states(view, name)[-2:] == ["down", "running"])
    user.wait(lambda: looks.DOWN in panel.legend.looks)
    assert len(view.scene.bands.rows) == 3
    assert not panel.back.isVisible()

    pin = view.chart.box_of(view.chart.pins[0]).center()
    assert f"{name} restarted" in view.told_at(pin)
    click(qtbot, view, pin.toPoint())
    user.wait(sees.diagnosis.failure.isVisible)
    assert "KeyError" in sees.diagnosis.failure.text.toPlainText()
    assert sees.troubles.incidents.selected
    user.wait(lambda: "RuntimeError: the game is gone" in user.log())
    assert (session.shown, session.logs.log.following) == (name, False)
    user.wait(lambda: gaze.moment("time") == pytest.approx(view.scene.moment, abs=1))

    assert panel.back.text() == sees.diagnosis.dismiss.text() == "Back to now"
    user.click(panel.back)
    assert session.logs.log.following
    assert (gaze.moment("time"), view.scene.moment) == (None, None)
    assert not sees.diagnosis.failure.isVisible()
    assert not sees.troubles.incidents.selected

    incidents = sees.troubles.incidents
    user.wait(lambda: session.problems)
    for tab, entries in [(PROBLEMS, sees.troubles.problems), (INCIDENTS, incidents)]:
        user.click_tab(sees.troubles.tabs, tab)
        entries.setFocus(Qt.FocusReason.TabFocusReason)
        user.wait(entries.hasFocus)
        user.press(entries, Key.Key_Return)
        assert sees.diagnosis.failure.isVisible()
        user.press(entries, Key.Key_Escape)
        assert not sees.diagnosis.failure.isVisible()
    user.click_item(incidents, incidents.model().index(0, 0))
    assert view.scene.moment is not None
    calm = view.scene.zoom.length - view.chart.per_pixel
    click(qtbot, view, point(view, "server", calm))
    assert (session.shown, session.logs.log.following) == ("server", False)
    assert gaze.moment("time") == pytest.approx(calm, abs=0.2)
    assert not sees.diagnosis.failure.isVisible()

    started = view.scene.started
    fleet.stop()
    user.wait(lambda: panel.back.text() == "Back to the end")
    fleet.run()
    user.wait(lambda: view.scene.started > started and states(view, name)[-1:] == ["running"])
    assert "down" not in states(view, name)
    assert not panel.back.isVisible()


def test_a_past_week_of_many_processes_is_explored_by_mouse_and_by_keys(fleets, open_panel, qtbot):
    fleet = fleets.write(CLIENT_ALONE)
    names = [f"<b>game-{index}@vm{host}" for host in range(10) for index in range(3)]
    runs = fleet.connection.home.runs_of(fleet.path)
    with closing(StoredRun(runs / "0001", fleet.path, *names)) as run:
        run.store._db.execute("PRAGMA synchronous = OFF")
        for name in names:
            run.went((0, "starting"), (1, "running"), process=name)
        for moment in (100_000, 400_000, 400_900):
            run.troubled(moment, "waiting")
            run.went((moment, "starting"), (moment + 1, "running"))
        run.troubled(550_000, "hung", names[-1], trigger="hang", lasted=50_000)
        run.went((550_001, "starting"), (550_002, "running"), process=names[-1])
        run.end(WEEK)
    with closing(StoredRun(runs / "0002", fleet.path, "other")) as run:
        run.end(1)
    panel = open_panel(fleet.path, run=1)
    view, scene = panel.view, panel.scene
    assert [row.title for row, _ in view.chart.rows()][:2] == ["All (30)", "vm0 (3)"]
    assert [pin.size for pin in view.chart.pins] == [1, 2, 1]

    click(qtbot, view, point(view, "vm0", 0) - QPoint(40, 0))
    death = point(view, names[0], 100_000) + QPoint(1, 0)
    place = view.viewport().rect().translated(view.viewport().mapTo(panel, QPoint()))
    picture, ratio = panel.grab(place).toImage(), view.devicePixelRatio()
    band = band_of(view, names[0])[1]
    ground = QColor(theme.current().card)

    def inked(x):
        heights = range(round(band.top()), round(band.bottom()))
        seen = (picture.pixelColor(round(x * ratio), round(y * ratio)) for y in heights)
        return sum(abs(each.lightness() - ground.lightness()) > 50 for each in seen)

    assert inked(death.x()) > inked(death.x() + 8) > 0  # a second of the week, and by its shape
    assert f"{names[0]}: down for 1.0 s" in view.told_at(QPointF(death))
    click(qtbot, view, death)
    assert scene.chosen == scene.session.incidents[0]
    click(qtbot, view, point(view, "All", 510_000))
    assert scene.chosen["trigger"] == "hang"
    assert band_of(view, "vm9")  # it has been scrolled to

    click(qtbot, view, view.chart.box_of(view.chart.pins[1]).center().toPoint())
    assert [pin.moment for pin in view.chart.pins] == [400_000, 400_900]
    before = scene.zoom.span
    middle = point(view, "All", 400_450)
    qtbot.mousePress(view.viewport(), LEFT, pos=middle)
    qtbot.mouseMove(view.viewport(), middle + QPoint(50, 0))
    qtbot.mouseRelease(view.viewport(), LEFT, pos=middle + QPoint(50, 0))
    assert scene.zoom.span.since == pytest.approx(before.since - 50 * view.chart.per_pixel)
    under, held = view.chart.moment(middle.x()), Qt.KeyboardModifier.ControlModifier
    turn = QPoint(), QPoint(0, 240), Qt.MouseButton.NoButton, held, Qt.ScrollPhase.NoScrollPhase
    QApplication.sendEvent(view.viewport(), QWheelEvent(middle, middle, *turn, False))
    assert scene.zoom.span.seconds < before.seconds / 2
    assert view.chart.moment(middle.x()) == pytest.approx(under)

    qtbot.keyClick(view, Key.Key_Escape)
    assert (scene.chosen, scene.zoom.span) == (None, (0, WEEK))
    visited = []
    for key in [Key.Key_Left] * 5 + [Key.Key_Right]:
        qtbot.keyClick(view, key)
        visited.append(scene.session.incidents.index(scene.chosen))
    assert visited == [3, 2, 1, 0, 0, 1]
    assert f"{names[0]}: down" in view.accessibleDescription()
    for _ in range(25):
        qtbot.keyClick(view, Key.Key_Plus)
    assert scene.zoom.span.seconds == pytest.approx(2)
    assert scene.zoom.span.since <= 400_000 <= scene.zoom.span.until
    assert not panel.zoom_in.isEnabled()
    qtbot.mouseClick(panel.whole, LEFT)
    for key in (Key.Key_Down, Key.Key_Return):
        qtbot.keyClick(view, key)
    assert (scene.session.shown, scene.zoom.part) == (names[1], None)
    assert scene.started == START


def test_an_older_controller_is_named_as_the_reason_for_an_empty_timeline(
    fleets, open_window, connection, monkeypatch
):
    def read(self, route, *arguments, **query):
        return real(self, "unheard-of" if route == "timeline" else route, *arguments, **query)

    real = type(connection).read
    monkeypatch.setattr(type(connection), "read", read)
    user = open_window(fleets.write(CLIENT_ALONE).path)
    hint = user.sees.timeline.hint
    user.wait(lambda: "cannot be read" in hint.text())
    assert "older" in hint.text()


@pytest.mark.slow
def test_a_run_with_no_news_is_not_drawn_again_and_one_out_of_sight_is_not_fetched(
    fleets, open_panel, qtbot, monkeypatch
):
    fleet = fleets.write(CLIENT_ALONE).run()
    fleet.tell("crash")
    panel = open_panel(fleet.path)
    view, scene, session = panel.view, panel.scene, panel.scene.session
    qtbot.waitUntil(
        lambda: states(view, "game-1@local")[-2:] == ["down", "running"], timeout=60_000
    )
    qtbot.waitUntil(lambda: scene.zoom.length > 4, timeout=60_000)
    answers, read = [], session.connection.read

    def noted(route, *arguments, **query):
        answer = read(route, *arguments, **query)
        answers.extend([answer["unchanged"]] if route == "timeline" else [])
        return answer

    monkeypatch.setattr(session.connection, "read", noted)
    scene.zoom.show(0, 2)
    scene.shift(0)
    qtbot.waitUntil(lambda: True in answers, timeout=60_000)
    view.viewport().installEventFilter(paints := Paints(view))
    asked = len(answers)
    qtbot.waitUntil(lambda: len(answers) > asked, timeout=60_000)
    assert paints.count == 0

    panel.hide()
    fleet.kill("game-1")
    qtbot.waitUntil(lambda: sum(each["count"] for each in session.incidents) == 2, timeout=60_000)
    assert all(answers[asked:])
    panel.show()
    scene.show_all()
    qtbot.waitUntil(lambda: states(view, "game-1@local").count("down") == 2, timeout=60_000)


def test_the_present_moves_on_after_this_pcs_clock_is_set_back(fleets, open_window, monkeypatch):
    user = open_window(fleets.write(CLIENT_ALONE).run().path)
    scene = user.sees.timeline.scene
    user.wait(lambda: scene.zoom.is_live)
    wall, steady, before = time.time, time.monotonic, scene.zoom.length
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda: wall() - 3600)
        later.setattr(time, "monotonic", lambda: steady() + 100)
        scene.watch(True)
    assert scene.zoom.length >= before + 100
