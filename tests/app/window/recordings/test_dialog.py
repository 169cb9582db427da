"""A recording that is dropped or chosen is shown as histograms, with its bad actions marked."""

import pytest
from PySide6.QtWidgets import QFileDialog, QLineEdit

from rlfleet.app.window.recordings.dialog import RecordingDialog
from rlfleet.app.window.recordings.histogram import HistogramView
from rlfleet.monitors.recordings.histograms import Bar
from tests.app.window.failures.test_explaining import drop
from tests.monitors.recordings.samples import BAD, GOOD, write

pytestmark = pytest.mark.shared_home


@pytest.fixture
def user(open_window, tmp_path):
    return open_window(tmp_path.resolve() / "gone.toml")


def shown(user, verdict):
    dialog = user.dialog(RecordingDialog)
    user.wait(lambda: dialog.verdict.sign.text == verdict)
    return dialog


def test_a_dropped_folder_shows_its_bad_recording_first(user, tmp_path):
    drop(user.sees, write(tmp_path / "demos", GOOD, BAD))
    dialog = shown(user, "Found 1 error")
    assert dialog.problems.toPlainText().startswith("b.demo: error: In record 5, episode 1")
    described = dialog.findChild(HistogramView).accessibleDescription()
    assert described.endswith("2: 3 records; 3: 1 record, not allowed")
    dialog.files.setCurrentText("a.demo")
    assert dialog.findChild(HistogramView).accessibleDescription().endswith("2: 4 records")
    dialog.reject()

    drop(user.sees, write(tmp_path, b"junk"))
    assert "not an ML-Agents recording" in shown(user, "Found 1 error").problems.toPlainText()
    user.window.leave()
    assert not any(each.isVisible() for each in user.window.findChildren(RecordingDialog))


def test_a_bad_bar_differs_in_shape_and_not_only_in_colour(qapp):
    def inked(bar):
        image = HistogramView([bar]).grab().toImage()
        middle = image.width() // 2
        return [image.pixel(middle, y) != image.pixel(0, 0) for y in range(image.height())]

    good, bad = inked(Bar("3", 5)), inked(Bar("3", 5, is_bad=True))
    assert sum(one != other for one, other in zip(good, bad, strict=True)) > 30


@pytest.mark.slow
def test_a_recording_is_chosen_from_the_menu(user, tmp_path):
    user.choose("Check a recording…")
    chooser = user.dialog(QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText(str(write(tmp_path, GOOD)))
    chooser.accept()
    assert "12 records in 3 episodes" in shown(user, "No problems found").summary.text()
