"""The commands that come before a start."""

import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.app.cli.shell import document, posix_only, rlfleet


def test_a_new_fleet_passes_its_check_without_a_controller(tmp_path, home_folder):
    folder = tmp_path.resolve() / "mon robot d'été"
    assert Path(document("new", "command", folder)["path"]) == folder / "fleet.toml"
    assert document("check", folder)["problems"] == []
    assert not any(home_folder.iterdir())


@pytest.mark.slow
@posix_only
def test_the_next_step_that_new_suggests_can_be_pasted(tmp_path):
    said = rlfleet("new", "command", "it's mine", cwd=tmp_path).stdout
    (suggestion,) = [line for line in said.splitlines() if "rlfleet check" in line]
    words = shlex.split(suggestion.partition("rlfleet ")[2])
    assert "No problems found." in rlfleet(*words, cwd=tmp_path).stdout


@pytest.mark.slow
def test_suggestions_are_spelled_as_the_user_runs_rl_fleet(tmp_path):
    spelling = r"py C:\100%\launch.py"
    for words, status, suggestion in [
        (["new", "command", "mine"], 0, "check mine"),
        (["check", "absent"], 1, "new"),
        (["stauts"], 2, "status"),
        (["status"], 2, "status --help"),
        (["--help"], 0, "demo"),
    ]:
        ended = rlfleet(*words, status=status, cwd=tmp_path, RLFLEET_COMMAND=spelling)
        said = ended.stdout + ended.stderr
        assert f"{spelling} {suggestion}" in said
        assert "rlfleet " not in said


def test_new_overwrites_nothing(tmp_path):
    (tmp_path / "fleet.toml").write_text("mine")
    assert "already has fleet.toml" in document("new", "command", tmp_path, status=1)["error"]
    assert (tmp_path / "fleet.toml").read_text() == "mine"


def test_check_shows_each_interpreter_and_passes_with_a_warning(tmp_path):
    (tmp_path / "fleet.toml").write_text(
        '[clients.game]\ncommand = ["{python}", "-c", "pass", "{indx}"]\n'
    )
    said = rlfleet("check", tmp_path).stdout
    python = document("check", tmp_path)["interpreters"]["game-1@local"]
    assert os.path.samefile(python, sys.executable)
    assert f"game-1@local  {python}" in said
    assert "Found 1 warning." in said


def test_check_fails_on_a_mistake_and_says_where(tmp_path):
    (tmp_path / "fleet.toml").write_text('[clients.game]\ncommand = "game"\ncuont = 2\n')
    assert "fleet.toml:3: error: clients.game.cuont" in rlfleet("check", tmp_path, status=1).stdout
    (problem,) = document("check", tmp_path, status=1)["problems"]
    assert (problem["severity"], problem["line"]) == ("error", 3)
