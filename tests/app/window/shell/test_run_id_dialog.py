"""A run id in use is offered three ways out. The trainer is a stand-in that only waits."""

import pytest

from tests.app.cli.shell import document, rlfleet
from tests.waiting import wait_for

pytestmark = [pytest.mark.slow, pytest.mark.shared_home]

FLEET = """
# Mine
[server]
kind = "mlagents"
run_id = "first"  # of many
player = "game"
python = "{python}"
env = { PYTHONPATH = "." }
"""


@pytest.fixture
def fleet(fleets):
    fleet = fleets.write(FLEET)
    files = {
        "game.exe": "",
        "game.x86_64": "",
        "mlagents/__init__.py": "import sys, time\nwhile sys.argv[0] != '-':\n    time.sleep(1)",
        "mlagents/trainers/__init__.py": "",
        "mlagents/trainers/cli_utils.py": "_load_config = None",
        "mlagents/trainers/settings.py": "load_config = None",
        "mlagents/trainers/learn.py": "parse_command_line = list",
        "results/first/Catch.onnx": "theirs",
        "results/other/Catch.onnx": "theirs",
    }
    for name, text in files.items():
        (fleet.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (fleet.folder / name).write_text(text)
        (fleet.folder / name).chmod(0o755)
    return fleet


def is_marked(fleet, run_id):
    return (fleet.folder / "results" / run_id / "rlfleet.json").exists()


@pytest.mark.parametrize(
    ("way", "run_id", "model_stays"),
    [
        ("&Resume", "first", True),
        ("&New run id", "first-2", True),
        ("Start &afresh", "first", False),
    ],
)
def test_each_button_starts_the_fleet_and_keeps_the_old_model(
    fleet, open_window, way, run_id, model_stays
):
    user = open_window(fleet.path)
    user.click(user.sees.header.start)
    user.answer(way)
    user.wait(lambda: is_marked(fleet, run_id))
    assert fleet.path.read_text() == FLEET.replace("first", run_id)
    [model] = (fleet.folder / "results").glob("first*/Catch.onnx")
    assert (model.parent.name == "first") == model_stays


def test_the_command_line_asks_once_for_each_run_id(fleet):
    [problem] = document("start", fleet.path, status=1)["problems"]
    assert problem["kind"] == "run-id-conflict"
    rlfleet("start", fleet.path, "--resume", "--fresh", status=2)
    rlfleet("start", fleet.path, "--resume")
    wait_for(lambda: is_marked(fleet, "first"), "the folder to become this fleet's")
    assert document("check", fleet.path)["problems"] == []

    twin = fleet.folder / "twin.toml"
    twin.write_text(FLEET)
    assert "trains in" in rlfleet("start", twin, "--fresh", status=1).stderr
    fleet.path.write_text(FLEET.replace("first", "other"))
    assert '"other" is in use' in rlfleet("restart", fleet.path, status=1).stderr
