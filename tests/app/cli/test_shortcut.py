"""`rlfleet shortcut`, as a user runs it."""

from pathlib import Path

from tests.app.cli.shell import document, posix_only, rlfleet


@posix_only  # on Windows it would write to the real Start menu
def test_a_fleet_gets_entries_that_start_it_in_this_home(tmp_path, home_folder):
    (tmp_path / "Bureau").mkdir()
    (tmp_path / "user-dirs.dirs").write_text('XDG_DESKTOP_DIR="$HOME/Bureau"\n')
    fleet = tmp_path.resolve() / "pinball.toml"
    user = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"], str(tmp_path))
    assert "no fleet file" in rlfleet("shortcut", fleet, status=1, **user).stderr
    assert "needs a fleet" in rlfleet("shortcut", "--start", status=2, **user).stderr
    fleet.touch()

    files = list(map(Path, document("shortcut", fleet, "--start", **user)["shortcuts"]))

    assert [file.parent.name for file in files] == ["applications", "Bureau"]
    entry = files[1].read_text()
    assert "Name=RL Fleet - start pinball\n" in entry
    assert f'"rlfleet.app.window" "{fleet}" "--start" "--home" "{home_folder}"\n' in entry
    rlfleet("shortcut", fleet, "--start", "--remove", "--only", "desktop", **user)
    assert [file.exists() for file in files] == [True, False]
