"""Help > Run the doctor."""

import pytest
from PySide6.QtGui import QGuiApplication

from rlfleet.app.window.shell import doctor_dialog
from rlfleet.app.window.shell.doctor_dialog import DoctorDialog


def consulted(open_window):
    user = open_window(None)
    user.choose("Run the doctor…")
    dialog = user.dialog(DoctorDialog)
    assert not dialog.copy.isEnabled()
    user.click(dialog.begin)
    assert not dialog.begin.isEnabled()
    user.click(dialog.copy)
    return dialog.title.sign, QGuiApplication.clipboard().text()


@pytest.mark.slow
def test_the_report_is_shown_and_can_be_copied(open_window):
    sign, copied = consulted(open_window)
    assert "[passed] ctrl-c" in copied
    assert "1 could not be tried" in sign.text
    assert sign.tone != "good"


@pytest.mark.slow
def test_a_doctor_that_breaks_down_is_said_so(open_window, monkeypatch):
    monkeypatch.setattr(doctor_dialog, "_COMMAND", ("-c", "raise SystemExit('no psutil')"))
    sign, copied = consulted(open_window)
    assert (sign.tone, copied) == ("bad", "no psutil")
