"""What a newer RL Fleet has stored is refused in words that name it, and is left as it is.

The other formats are tried beside their readers: checkpoints, preferences, settings, a kit's
copy of a folder, and `failures.toml`.
"""

import json
import sqlite3
from contextlib import closing, contextmanager

import psutil
import pytest

from rlfleet.controller.connection import Connection, ControllerError
from rlfleet.controller.stored.served import Served
from rlfleet.launchers import templates
from rlfleet.launchers.agent.files import NewerFormatError
from rlfleet.launchers.agent.kit.folders import KitError, read_enrolment
from rlfleet.launchers.agent.statement import Launch
from rlfleet.launchers.agent.training import run_id_folder
from rlfleet.launchers.mlagents.rehearsal import Accepted
from rlfleet.launchers.setup.workshop import Workshop
from tests.app.cli.shell import rlfleet
from tests.fleets import CLIENT_ALONE, WITH_SERVER
from tests.waiting import alive

pytestmark = [pytest.mark.slow, pytest.mark.portable]

NEWER = json.dumps({"version": 99, "what": "nobody knows yet"})
SLOW_TO_STOP = """
    import signal, time
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print("deaf")
    time.sleep(600)
"""


@contextmanager
def newer(file):
    """Gives the words that must name it. It has to come through untouched, and is then removed."""
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(NEWER)
    try:
        yield f"{file.name} was written by a newer RL Fleet"
        assert file.read_text() == NEWER
    finally:
        file.unlink(missing_ok=True)


@pytest.mark.parametrize("name", ["orders.json", "hosts.json", "clock.json"])
def test_a_controller_that_cannot_know_its_duties_says_why_it_does_not_start(connection, name):
    with newer(connection.home.controller().folder / name) as words:
        assert words in rlfleet("host", "list", status=1).stderr


def test_a_start_names_what_keeps_it_from_beginning(fleets):
    fleet, home = fleets.write(CLIENT_ALONE), fleets.connection.home
    for file in (
        home.controller().folder / f"secrets-{home.runs_of(fleet.path).name}.json",
        home.agent().folder / "games.json",
        home.agent().folder / "runs" / "other-0001" / "game" / "standing.json",
    ):
        with newer(file) as words, pytest.raises(ControllerError, match=words):
            fleet.start()
    fleet.run()


def test_stop_ends_a_live_run_that_it_cannot_read_before_it_says_so(fleets):
    fleet = fleets.write(CLIENT_ALONE + "stop_timeout = 4", client=SLOW_TO_STOP).run()
    fleet.wait_for_output("game", "deaf")
    status = fleet.status()
    store = f"{status['run_dir']}/run.sqlite"
    with closing(sqlite3.connect(store)) as db:
        db.execute("PRAGMA user_version = 99")
    psutil.Process(status["controller_pid"]).kill()

    said = rlfleet("stop", fleet.path, status=1).stderr

    assert not alive(status["processes"][0]["pid"])
    assert "The fleet is stopped" in said
    assert "run.sqlite was written by a newer RL Fleet" in said
    assert not fleets.connection.home.has_live_runs
    with closing(sqlite3.connect(store)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (99,)
        assert db.execute("SELECT ended FROM run").fetchall() == [(None,)]


def test_a_fleet_runs_beside_what_it_can_do_without_and_what_needs_that_is_refused(fleets):
    fleet, home = fleets.write(CLIENT_ALONE), fleets.connection.home
    runs, connection = home.runs_of(fleet.path), fleets.connection
    with newer(home.controller().folder / "alerts.json"), newer(runs / "summaries.json"):
        fleet.run().stop()
        assert [run["condition"] for run in connection.runs(fleet.path)["runs"]] == ["sound"]
    for file in (
        runs / "0001" / "start.json",
        runs / "0001" / "edits" / "1.json",
        runs / "0001" / "trainer-config.json",
    ):
        with newer(file) as words, pytest.raises(ControllerError, match=words):
            connection.run_settings(fleet.path, 1)
    with newer(home.controller().folder / "secrets-another.json") as words:
        assert words in rlfleet("report", fleet.path, "--output", fleet.folder, status=1).stderr


def test_a_server_whose_set_aside_checkpoints_are_unknown_is_held_with_the_reason(fleets):
    fleet, home = fleets.write(WITH_SERVER), fleets.connection.home
    file = home.agent().folder / "set-aside" / f"{home.runs_of(fleet.path).name}.json"
    with newer(file) as words:
        fleet.start(fresh=True)
        assert words in fleet.wait_until("server", state="failed")["detail"]


@pytest.mark.parametrize("command", [["serve"], ["export", "policy.onnx"]])
def test_what_a_lone_server_noted_is_not_guessed_at(tmp_path, command):
    path = templates.write("cartpole", tmp_path / "cartpole")
    with newer(Served(Connection().home, path).folder / "served.json") as words:
        assert words in rlfleet(command[0], path, *command[1:], cwd=tmp_path, status=1).stderr


def test_an_interpreter_is_not_set_up_anew(tmp_path):
    workshop = Workshop(tmp_path / "interpreter", {}, print)
    with workshop.claimed():
        workshop.finish()
    with newer(workshop.folder / "rlfleet-setup.json") as words:
        said = rlfleet("setup", "mlagents", "--dir", workshop.folder, status=1).stderr
        assert words in said


def test_a_run_ids_folder_is_not_taken_over(tmp_path):
    folder, launch = tmp_path / "run-id", Launch(["trainer"], ".", set_aside="fleet.json")
    with newer(folder / "rlfleet.json") as words, pytest.raises(NewerFormatError, match=words):
        run_id_folder.prepare(folder, launch, tmp_path, print)


def test_accepted_configs_are_done_without(tmp_path):
    with newer(tmp_path / "accepted-configs.json"):
        accepted = Accepted(tmp_path, "a config")
        accepted.remember()
        assert not accepted.is_known


def test_a_kit_asks_for_a_program_that_fits_its_enrolment(tmp_path):
    with newer(tmp_path / "enrolment.json"), pytest.raises(KitError, match="is newer than"):
        read_enrolment(tmp_path)
