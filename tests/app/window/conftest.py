"""Opens real windows, off the screen by default, and fails a test that leaks a thread."""

import os
import sys
import threading

import pytest
from PySide6.QtCore import QCoreApplication, QEvent, QSettings

from rlfleet.app.window import application
from rlfleet.app.window.main_window import MainWindow
from rlfleet.app.window.preferences import Preferences
from rlfleet.app.window.workers import THREAD_PREFIX
from tests.app.window.user import User
from tests.waiting import wait_for


def pytest_itemcollected(item):
    # What the offscreen platform says of any window that has a minimum size, or comes forward.
    said = r"^This plugin does not support (propagateSizeHints|raise)"
    item.add_marker(pytest.mark.qt_log_ignore(said))


@pytest.fixture(scope="session")
def qapp_args():
    if sys.platform == "win32":  # where the offscreen platform finds no fonts by itself
        os.environ.setdefault("QT_QPA_FONTDIR", os.path.join(os.environ["SYSTEMROOT"], "Fonts"))
    # An argument, since a variable would reach the processes of every later test.
    return ["test"] if "QT_QPA_PLATFORM" in os.environ else ["test", "-platform", "offscreen"]


@pytest.fixture(scope="session", autouse=True)
def own_qt_settings(tmp_path_factory):
    """Qt's file dialog notes where it has been. On Windows that goes to the registry even so."""
    folder = str(tmp_path_factory.mktemp("qt"))
    QSettings.setPath(QSettings.Format.NativeFormat, QSettings.Scope.UserScope, folder)


@pytest.fixture
def open_window(connection, qtbot):
    """Gives a User who has opened a fleet file, or with None the welcome page."""
    users = []

    def opened(fleet, remembered=None, size=(1366, 700)):
        window = MainWindow(connection, fleet, remembered or Preferences())
        if size:
            window.resize(*size)
        window.show()
        users.append(User(window, qtbot))
        return users[-1]

    application.prepare("light")
    yield opened
    for user in users:
        user.window.leave()
        user.window.deleteLater()
    wait_for(
        lambda: not any(each.name.startswith(THREAD_PREFIX) for each in threading.enumerate()),
        "the window's threads to end",
    )
    # No event loop runs between tests, and each window that lingers slows every later one.
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
