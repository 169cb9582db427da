"""Panels and the window keep their places, and the colours follow the system."""

from itertools import combinations

import pytest
from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from rlfleet.app.window import preferences
from rlfleet.app.window.preferences import Preferences
from rlfleet.app.window.shell.memory import as_text
from rlfleet.app.window.widgets import theme
from tests.fleets import CLIENT_ALONE

pytestmark = pytest.mark.shared_home


def places(user):
    """Of the panels that are in sight."""
    docks = user.sees.docks
    return {
        name: dock.geometry()
        for name, dock in docks.of.items()
        if dock.isVisible() and (dock.isFloating() or docks.rect().intersects(dock.geometry()))
    }


def test_panels_keep_their_places_until_the_layout_is_reset(fleets, open_window):
    fleet = fleets.write(CLIENT_ALONE)
    fleet.status()  # or a slow controller brings a bar, after which Qt shares out the room anew
    user = open_window(fleet.path, Preferences(layout="not a layout"))
    user.wait_for_state("Stopped")
    default = places(user)
    assert list(default) == ["Processes", "Timeline", "Incidents", "Plots", "Log"]
    assert (user.window.width(), user.window.height()) == (1366, 700)

    docks = user.sees.docks
    user.choose("Show timeline")
    docks.splitDockWidget(docks.of["Log"], docks.of["Processes"], Qt.Orientation.Vertical)
    docks.of["Plots"].setFloating(True)
    user.choose("Welcome")
    assert not docks.of["Plots"].isVisible()
    user.choose("Dashboard")
    assert docks.of["Plots"].isVisible()
    user.window.leave()
    user.window.errands.wait(60)

    user = open_window(fleet.path, preferences.load(fleets.connection.home.root))
    user.wait_for_state("Stopped")
    kept = places(user)
    assert "Timeline" not in kept
    assert user.sees.docks.of["Plots"].isFloating()
    assert kept["Processes"].top() > kept["Log"].bottom()
    user.choose("Reset layout")
    user.wait(lambda: places(user) == default)

    user.choose("Show log")
    user.choose("Go to log")
    assert "Log" in places(user)
    assert user.sees.log.isAncestorOf(user.window.focusWidget())


def test_in_a_low_window_panels_share_places_rather_than_overlap(fleets, open_window):
    user = open_window(fleets.write(CLIENT_ALONE).path, size=(910, 480))
    user.wait_for_state("Stopped")
    assert list(places(user)) == ["Processes", "Timeline", "Plots", "Log"]
    user.choose("Go to incidents")
    user.wait(lambda: list(places(user)) == ["Timeline", "Incidents", "Plots", "Log"])
    assert not any(one.intersects(other) for one, other in combinations(places(user).values(), 2))


def test_a_window_whose_monitor_has_gone_opens_on_another(open_window):
    screen = QGuiApplication.primaryScreen().availableGeometry()
    before = QWidget()
    before.setGeometry(QRect(screen.topRight() + QPoint(3000, -2000), screen.size() * 2))
    window = open_window(None, Preferences(geometry=as_text(before.saveGeometry())), None).window
    assert screen.contains(QPoint(window.geometry().center().x(), window.geometry().top()))
    assert window.height() <= screen.height()

    window.resize(900, 555)
    window.leave()
    assert open_window(None, window.memory.now, None).window.height() == 555


def test_the_colours_follow_the_system_until_some_are_chosen(open_window, monkeypatch):
    user, hints = open_window(None), QGuiApplication.styleHints()

    def system_turns(scheme):
        monkeypatch.setattr(hints, "colorScheme", lambda: scheme, raising=False)
        hints.colorSchemeChanged.emit(scheme)

    system_turns(Qt.ColorScheme.Dark)
    assert user.window.grab().toImage().pixelColor(3, 300).name() == theme.DARK.window
    user.choose("Light colours")
    system_turns(Qt.ColorScheme.Dark)
    assert theme.current() == theme.LIGHT
