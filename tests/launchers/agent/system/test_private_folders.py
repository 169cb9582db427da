"""Folders for secrets."""

import os

import pytest

from rlfleet.launchers.agent.system.private_folders import make_private_folder


def test_it_is_made_with_its_parents_and_keeps_what_it_holds(tmp_path):
    folder = tmp_path / "été" / "agent"
    make_private_folder(folder)
    (folder / "token").write_text("secret")
    make_private_folder(folder)

    assert (folder / "token").read_text() == "secret"
    assert os.name == "nt" or folder.stat().st_mode & 0o777 == 0o700


def test_a_file_in_its_place_is_named(tmp_path):
    (tmp_path / "agent").touch()
    with pytest.raises(FileExistsError) as refusal:
        make_private_folder(tmp_path / "agent")
    assert refusal.value.filename == str(tmp_path / "agent")
