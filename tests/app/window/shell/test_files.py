"""The File menu opens and hands over fleets."""

import os
import sys

import pytest
from PySide6.QtWidgets import QFileDialog, QLineEdit

from rlfleet.app.window import preferences
from tests.fleets import CLIENT_ALONE


def test_a_missing_fleet_is_named_and_another_opened(fleets, open_window, tmp_path, home_folder):
    first = fleets.write(CLIENT_ALONE)
    user = open_window(tmp_path.resolve() / "gone.toml")
    user.wait(lambda: "There is no fleet file" in user.notice())

    user.choose("Open fleet…")
    chooser = user.dialog(QFileDialog)
    chooser.findChild(QLineEdit, "fileNameEdit").setText(str(first.path))
    chooser.accept()
    user.wait(lambda: user.window.windowTitle() == "alone - RL Fleet")
    user.wait(lambda: preferences.load(home_folder).fleet == str(first.path))


@pytest.mark.skipif(sys.platform == "win32", reason="it stands in for xdg-open")
@pytest.mark.slow
def test_the_fleet_file_and_the_run_folder_go_to_the_desktop(
    fleets, open_window, tmp_path, monkeypatch
):
    opener, opened = tmp_path / "xdg-open", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" >> "{opened}"\ntest -f "$1"\n')
    opener.chmod(0o755)
    opened.touch()
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    fleet = fleets.write(CLIENT_ALONE)
    run_folder = fleet.start()["run_dir"]
    user = open_window(fleet.path)
    user.choose("Edit fleet file as text")
    user.wait(lambda: opened.read_text("utf-8") == f"{fleet.path}\n")
    user.choose("Open run folder")
    user.wait(lambda: f"{run_folder}: No program is set to open it" in user.notice())
