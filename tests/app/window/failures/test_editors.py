"""A frame's file is found on this PC, and opened in a way that cannot run it."""

import os
import sys

import pytest
from PySide6.QtWidgets import QMainWindow

from rlfleet.app.window.failures import editors
from rlfleet.app.window.failures.editors import NotHereError, on_this_pc, open_at
from rlfleet.app.window.failures.source_viewer import SourceViewer
from tests.waiting import wait_for


@pytest.mark.parametrize(
    ("file", "host"),
    [
        ("bots/game.py", "local"),
        (r".\bots\game.py", "vm1"),
        (r"C:\kit\data\fleets\pinball-1a2b\bots\game.py", "vm1"),
        ("/home/me/kit/data/fleets/pinball-1a2b/bots/game.py", "vm1"),
    ],
)
def test_a_relative_name_and_one_in_a_copy_count_from_the_fleets_folder(tmp_path, file, host):
    assert on_this_pc(file, host, tmp_path) == tmp_path / "bots" / "game.py"


@pytest.mark.parametrize(
    ("file", "host", "why"),
    [
        (r"\\localhost\share\game.py", "local", "not on a disk"),
        ("//localhost/share/game.py", "local", "not on a disk"),
        (r"\\?\UNC\localhost\share\game.py", "local", "not on a disk"),
        ("/kit/data/fleets/pinball///localhost/share/game.py", "vm1", "is on vm1"),
        (r"C:\bot\game.py", "vm1", "is on vm1"),
        ("<string>", "local", "in no file"),
        ("game\0.py", "local", "in no file"),
    ],
)
def test_a_name_that_is_not_of_this_pc_is_refused_unseen(tmp_path, file, host, why):
    with pytest.raises(NotHereError, match=why):
        on_this_pc(file, host, tmp_path)


def test_what_cannot_be_shown_says_why(tmp_path, qapp, monkeypatch):
    monkeypatch.setattr(editors, "_EDITORS", [])
    (tmp_path / "game.exe").write_bytes(b"MZ\0")
    assert "There is no file" in open_at("gone.py", 1, "local", tmp_path)
    assert "There is no file" in open_at(".", 1, "local", tmp_path)
    assert "not text" in open_at("game.exe", 1, "local", tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="The stand-in for an editor is a shell script")
def test_an_editor_gets_source_files_as_one_argument_and_no_others(tmp_path, qtbot, monkeypatch):
    window = QMainWindow()
    qtbot.addWidget(window)
    window.show()
    editor, given = tmp_path / "code", tmp_path / "given"
    editor.write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > "{given}"\n')
    editor.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name in ("-a; {b} $c.py", "run.bat"):
        (tmp_path / name).write_text("one\ntwo\n")

    assert open_at("run.bat", 2, "local", tmp_path) is None
    [viewer] = window.findChildren(SourceViewer)
    assert viewer.text.isReadOnly()
    assert viewer.text.textCursor().block().text() == "two"
    viewer.close()
    assert not given.exists()

    assert open_at("-a; {b} $c.py", 2, "local", tmp_path) is None
    wanted = ["--goto", f"{tmp_path}/-a; {{b}} $c.py:2"]
    wait_for(lambda: given.exists() and given.read_text().splitlines() == wanted, "the editor")
