"""A log that is dropped, pasted or chosen is explained, and a dropped fleet is opened."""

import os
import sys
import threading

import pytest
from PySide6.QtCore import QMimeData, QPoint, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from tests.fleets import CLIENT_ALONE

pytestmark = pytest.mark.shared_home

IGNORED = """\
Exception ignored in: <function Game.__del__ at 0x7f00>
Traceback (most recent call last):
  File "C:\\bot\\game.py", line 9, in __del__
    self.window.close()
AttributeError: 'NoneType' object has no attribute 'close'
"""
MISSING = """\
Traceback (most recent call last):
  File "C:\\bot\\client.py", line 3, in <module>
    import cv2
ModuleNotFoundError: No module named 'cv2'
"""


@pytest.fixture
def user(open_window, tmp_path):
    """At a window that has no fleet to show."""
    yield open_window(tmp_path.resolve() / "gone.toml")
    QGuiApplication.clipboard().clear()


def holding(*things):
    data = QMimeData()
    if isinstance(things[0], str):
        data.setText(*things)
    else:
        data.setUrls([u if isinstance(u, QUrl) else QUrl.fromLocalFile(str(u)) for u in things])
    return data


def drop(widget, *things):
    """As the desktop does it: to the window, which finds a widget that takes it."""
    data, window = holding(*things), widget.window()
    place = widget.mapTo(window, QPoint(5, 5))
    actions = Qt.DropAction.MoveAction | Qt.DropAction.CopyAction
    for kind in (QDragEnterEvent, QDropEvent):
        event = kind(
            place, actions, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
        )
        QApplication.sendEvent(window.windowHandle(), event)
        assert event.isAccepted()
    assert event.dropAction() == Qt.DropAction.CopyAction


def paste(user, widget, *things):
    QGuiApplication.clipboard().setMimeData(holding(*things))
    widget.activateWindow()
    widget.setFocus()
    user.wait(widget.isActiveWindow)
    user.press(widget, Qt.Key.Key_V, Qt.KeyboardModifier.ControlModifier)


def wait_for_verdict(user, words):
    dialog = user.window.explanation
    user.wait(lambda: words in f"{dialog.verdict.sign.text}\n{dialog.remark.text()}")
    assert dialog.isVisible()
    return dialog


def test_a_dropped_log_shows_its_cause_first_and_then_the_others(user, tmp_path):
    log = tmp_path / "née #1.log"
    log.write_text(f"start\n{IGNORED}{IGNORED}{MISSING}", encoding="utf-16")
    drop(user.sees.table, log)
    dialog = wait_for_verdict(user, "The cause is at line 12\n3 failures in 15 lines.")
    seen = dialog.panel.text.toPlainText()
    assert "ModuleNotFoundError: No module named 'cv2'" in seen
    assert "Your line\nC:\\bot\\client.py, line 3, in <module>\nimport cv2" in seen
    assert "What to do\nA restart will not help.\n" in seen
    assert dialog.source.text() == log.name
    user.click(dialog.panel.open)
    assert "client.py" in dialog.panel.refusal.text()

    other = dialog.failures.model().index(1)
    user.click_item(dialog.failures, other)
    assert dialog.failures.model().rowCount() == 2
    assert dialog.panel.facts.text().startswith("2 times, from line ")
    assert "AttributeError" in dialog.panel.text.toPlainText()

    drop(dialog.panel.text, "episode 1\nepisode 2\n")
    wait_for_verdict(user, "No failure in this log")
    assert not dialog.panel.isVisible()


def test_text_a_copied_file_and_its_path_are_pasted_but_not_from_a_text_field(user, tmp_path):
    log = tmp_path / "a.log"
    log.write_text(f"\n{MISSING}")
    field = QLineEdit(user.sees)
    field.show()
    paste(user, field, "a word")
    assert field.text() == "a word"
    paste(user, user.sees, MISSING)
    dialog = wait_for_verdict(user, "The cause is at line 1\n")
    paste(user, dialog.panel.text, log)
    wait_for_verdict(user, "The cause is at line 2\n")
    paste(user, dialog, IGNORED)
    wait_for_verdict(user, "No cause in this log")
    paste(user, user.sees, f'"{log}"')
    wait_for_verdict(user, "The cause is at line 2\n")


@pytest.mark.slow
def test_a_log_is_chosen_from_the_menu(user, tmp_path):
    (tmp_path / "a.log").write_text(MISSING)
    user.choose("Explain a log…")
    chooser = user.dialog(QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText(str(tmp_path / "a.log"))
    chooser.accept()
    wait_for_verdict(user, "The cause is at line 1\n")


def test_what_is_not_a_log_gets_a_clear_message(user, tmp_path):
    picture, empty = tmp_path / "game.png", tmp_path / "empty.log"
    assert user.window.grab().save(str(picture))
    empty.touch()
    for things, words in [
        ([picture], "That cannot be explained"),
        ([tmp_path], "That is a folder, not a log"),
        ([picture, empty], "That is 2 files"),
        ([" \n"], "There is no text to explain"),
        ([QUrl("http://localhost/a.log")], "That is a link, not a log"),
        ([empty], "That log is empty"),
        ([tmp_path / "gone.log"], "There is no file at"),
    ]:
        drop(user.sees, *things)
        assert not wait_for_verdict(user, words).panel.isVisible()

    (tmp_path / "failures.toml").write_text("[[oops")
    drop(user.sees, empty)
    wait_for_verdict(user, "failures.toml")


@pytest.mark.slow
def test_a_dropped_fleet_file_or_its_folder_is_opened(user, fleets):
    drop(user.sees, fleets.write(CLIENT_ALONE).path)
    user.wait(lambda: user.window.windowTitle() == "alone - RL Fleet")
    drop(user.sees, fleets.write().folder)
    user.wait(lambda: user.window.windowTitle() == "small - RL Fleet")
    assert not user.window.explanation.isVisible()


@pytest.mark.skipif(sys.platform == "win32", reason="a named pipe stands in for a huge file")
@pytest.mark.slow
def test_a_huge_log_shows_progress_and_is_let_go_of_on_cancel(user, tmp_path):
    log, let_go = tmp_path / "huge.log", threading.Event()
    os.mkfifo(log)

    def write():
        try:
            with open(log, "wb", buffering=0) as pipe:
                for _ in range(100_000):
                    pipe.write(b"episode over\n" * 10_000)
        except BrokenPipeError:
            let_go.set()

    threading.Thread(target=write, daemon=True).start()
    drop(user.sees, log)
    dialog = wait_for_verdict(user, "iB")
    assert dialog.progress.isVisible()
    user.click(dialog.cancel)
    user.wait(let_go.is_set)
    assert dialog.verdict.sign.text == "Cancelled"
    assert not dialog.progress.isVisible()


def test_each_explanation_opens_on_the_screen_and_at_its_first_line(user):
    dialog, screen = user.window.explanation, user.window.screen().availableGeometry()
    long = MISSING.replace("    import cv2\n", 60 * '  File "C:\\bot\\eyes.py", line 1, in look\n')
    for place in (None, None, screen.topLeft()):
        if place is not None:
            drop(user.window, "all is well")
            wait_for_verdict(user, "No failure")
            dialog.move(place)
        drop(user.window, long)
        user.wait(dialog.panel.isVisible)
        assert screen.contains(dialog.frameGeometry())
        assert dialog.panel.text.verticalScrollBar().value() == 0
        dialog.reject()
