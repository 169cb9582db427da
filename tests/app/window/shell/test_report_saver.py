"""Saving a report from the window."""

import threading
from contextlib import closing

import pytest
from PySide6.QtWidgets import QFileDialog

from rlfleet.app.report import saving
from tests.fleets import CLIENT_ALONE
from tests.stored_runs import StoredRun

pytestmark = pytest.mark.shared_home


def test_a_report_is_saved_away_from_the_windows_thread(fleets, open_window, monkeypatch):
    fleet = fleets.write(CLIENT_ALONE)
    folder = fleets.connection.home.runs_of(fleet.path) / "0007"
    with closing(StoredRun(folder, fleet.path, "game-1@local")) as run:
        run.went((0, "running"))
        run.end(100)
    threads, page = [], saving.page
    monkeypatch.setattr(
        saving, "page", lambda *given: threads.append(threading.current_thread()) or page(*given)
    )
    user = open_window(fleet.path)

    user.choose("Save report…")
    user.dialog(QFileDialog).accept()

    user.wait(lambda: "The report is saved" in user.notice())
    assert "All went well" in (fleet.folder / "alone-run-7.html").read_text(encoding="utf-8")
    assert [thread is threading.main_thread() for thread in threads] == [False]
