"""Real clicks add, test and remove an address, whose service is a real server on loopback."""

import sys

import pytest
from PySide6.QtCore import Qt

from rlfleet.app.window.shell.alerts_dialog import TITLES, AlertsDialog
from tests.alert_service import AlertService


def cell(dialog, title):
    return dialog.table.item(0, TITLES.index(title)).text()


@pytest.fixture
def autostart(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    return tmp_path / "autostart"


@pytest.mark.slow
def test_a_test_that_takes_long_holds_up_nothing_and_shows_its_failure(
    autostart, open_window, tmp_path
):
    user = open_window(tmp_path.resolve() / "gone.toml")
    user.choose("Alerts and resuming…")
    dialog = user.dialog(AlertsDialog)
    dialog.address.setText("me@example.test")
    user.click(dialog.add)
    user.wait(lambda: "not an address" in dialog.refusal.text())

    with AlertService() as service:
        dialog.address.setText(service.address)
        user.press(dialog.address, Qt.Key.Key_Return)
        user.wait(dialog.table.rowCount)
        assert (cell(dialog, "Address"), dialog.address.text()) == (service.masked, "")

        service.answering.clear()
        user.click(dialog.test)
        user.wait(lambda: service.asked)
        if sys.platform != "win32":  # where it would be the real user's Run key
            user.wait(dialog.resume.isEnabled)
            dialog.resume.click()
            user.wait(dialog.resume.isEnabled)
            assert (dialog.resume.isChecked(), len(list(autostart.iterdir()))) == (True, 1)
        assert dialog.test.text() == "Sending…"
        service.status = 401
        service.answering.set()
        user.wait(lambda: cell(dialog, "State") == "Failing")
        assert "401" in dialog.card.remark.toPlainText()

    user.click(dialog.remove)
    user.answer("Remove")
    user.wait(lambda: "nowhere" in dialog.card.hint.text())
