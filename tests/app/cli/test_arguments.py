"""The command line's help, its version, and its answers to wrong usage."""

from importlib.metadata import distributions, version

import pytest

from rlfleet.app.cli.arguments import COMMANDS, parse
from tests.app.cli.shell import document, rlfleet
from tests.checkout import CHECKOUT


def test_the_help_and_the_manual_name_every_command_and_flag():
    overview = rlfleet("--help").stdout
    manual = (CHECKOUT / "docs" / "commands.md").read_text(encoding="utf-8")
    for name, command in COMMANDS.items():
        assert f"\n  {name} " in overview
        assert f"`rlfleet {name}" in manual
        for flag in " ".join(command.arguments).split():
            assert not flag.startswith("-") or flag in manual
    assert "--fresh" in rlfleet("start", "--help").stdout


@pytest.mark.skipif(not any(distributions(name="rlfleet")), reason="rlfleet is not installed")
def test_the_version_is_the_installed_one():
    assert rlfleet("--version").stdout == f"rlfleet {version('rlfleet')}\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["stauts"], "no command 'stauts'. Did you mean `rlfleet status`?"),
        (["frobnicate", "."], "no command 'frobnicate'"),
        (["--verison"], "no option '--verison'"),
        (["status"], "FLEET"),
        (["--start"], "--start needs a fleet"),
        (["--start", "status", "."], "--start goes with a fleet alone"),
        (["host"], "`rlfleet host kit NAME DIR`"),
        (["host", "add", "vm1"], "no command 'add'"),
        (["start", ".", "--fre"], "--fre"),
        (["auto-restart", ".", "maybe"], "maybe"),
        (["logs", ".", "--tail", "-1"], "a number of lines"),
    ],
)
def test_wrong_usage_exits_with_2_and_starts_nothing(words, message, tmp_path, home_folder):
    ended = rlfleet(*words, status=2, cwd=tmp_path)
    assert message in ended.stderr
    assert ended.stdout == ""
    assert not any(home_folder.iterdir())


@pytest.mark.parametrize("words", [["logs", ".", "--follow"], ["stauts"], ["demo"], []])
def test_wrong_usage_is_answered_in_json_too(words, tmp_path):
    assert document(*words, status=2, cwd=tmp_path)["error"].startswith("rlfleet")


def test_a_path_without_a_fleet_is_not_opened(tmp_path):
    assert f"no fleet file at {tmp_path.resolve()}" in rlfleet(tmp_path, status=1).stderr


def test_flags_may_stand_anywhere():
    expected = {"fleet": "pinball", "process": "game", "follow": False, "tail": 3, "run": None}
    assert parse(["--json", "logs", "pinball", "-n", "3", "game"]) == ("logs.logs", expected)
