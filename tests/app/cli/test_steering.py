"""The commands that change a running fleet."""

import pytest

from tests.app.cli.shell import document, rlfleet
from tests.fleets import WITH_SERVER

pytestmark = pytest.mark.shared_home

STARTED = ("Starting server.\n", "server is running.\n")


def test_a_running_fleet_is_steered_process_by_process(fleets):
    fleet = fleets.write().run()
    fleet.wait_for_output("game-1", "line 1")
    said = rlfleet("stack", fleet.folder, "game-1").stdout
    assert said.startswith("game-1@local stands at client.py, line ")

    said = rlfleet("stop", fleet.folder, "server").stdout
    assert said.startswith("server is stopped.\ngame-1@local and game-2@local are waiting.\n")
    assert said.endswith(" server\n")
    assert rlfleet("start", fleet.folder, "server").stdout in STARTED
    fleet.wait_until_running()

    fleet.path.write_text(WITH_SERVER.replace("count = 2", "count = 3"))
    assert rlfleet("apply", fleet.folder, "--dry-run").stdout == "Would add game-3@local.\n"
    assert document("apply", fleet.folder)["added"] == ["game-3@local"]
    fleet.path.write_text(WITH_SERVER.replace("count", "cuont"))
    refused = document("apply", fleet.folder, status=1)
    assert (refused["ok"], refused["problems"][0]["key"]) == (False, "clients.game.cuont")
    assert len(fleet.status()["processes"]) == 4


@pytest.mark.slow
def test_an_order_that_cannot_be_carried_out_says_why_and_changes_nothing(fleets):
    fleet = fleets.write()
    for words, status, why in [
        (["start", "--from-run", "1"], 1, "no run 1"),
        (["start", "--from-run", "1", "--fresh"], 2, "Choose one"),
        (["start", "game", "--fresh"], 2, "for a whole fleet"),
        (["start", "game"], 1, "is not running"),
        (["apply"], 1, "is not running"),
    ]:
        assert why in document(words[0], fleet.folder, *words[1:], status=status)["error"]
    fleet.run()
    # As a script passes it whose variable is not set.
    assert "no process called" in rlfleet("stop", fleet.folder, "", status=1).stderr
    assert {process["state"] for process in fleet.status()["processes"]} == {"running"}
