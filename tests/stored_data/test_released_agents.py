"""A VM keeps its agent while the PC is updated, so every released one must work with this PC."""

import psutil
import pytest

from rlfleet.launchers.agent.kit.builds import Bundle
from rlfleet.launchers.kits.bundle import current_bundle
from tests.checkout import RELEASED
from tests.fleets import WITH_SERVER
from tests.kits import agent_of
from tests.waiting import wait_for

pytestmark = pytest.mark.slow

AGENTS = sorted(RELEASED.rglob("*.pyz"))


@pytest.mark.parametrize("program", AGENTS, ids=lambda file: file.relative_to(RELEASED).as_posix())
def test_it_runs_a_client_and_then_updates_itself_under_its_old_parent(fleets, tmp_path, program):
    kit, released = tmp_path / "kit", Bundle.read(program)
    fleets.connection.make_kit("vm1", kit, "127.0.0.1")
    (kit / "agent.pyz").write_bytes(released.content)
    # An idle agent would be updated before it ran anything, if it could store the update.
    obstacle = kit / "data" / "builds" / f"after-{released.build}.pyz"
    obstacle.mkdir(parents=True)
    fleet = fleets.write(WITH_SERVER.replace("count = 2", 'hosts = ["vm1"]'))

    def host():
        return fleets.connection.hosts()["hosts"][0]

    with agent_of(kit):
        wait_for(lambda: "could not be updated" in str(host()["warnings"]), "the agent to call")
        fleet.run()
        fleet.wait_for_output("game", "line 2")
        fleet.kill("game-1")
        fleet.wait_until("game-1", state="running", restarts=1)
        (incident,) = wait_for(fleet.incidents, "an incident")
        assert incident["processes"] == ["game-1@vm1"]
        fleet.stop()
        assert (kit / "agent.pyz").read_bytes() == released.content

        obstacle.rmdir()
        psutil.Process(host()["agent_pid"]).kill()  # or it would try again only in an hour
        wait_for(lambda: Bundle.read(kit / "agent.pyz") == current_bundle(), "the update")
        fleet.run()
        fleet.wait_for_output("game", "line 2")
        assert host()["warnings"] == []
        fleet.stop()
    assert "Traceback" not in (kit / "data" / "log.txt").read_text("utf-8")
