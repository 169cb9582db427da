"""What a newer RL Fleet has stored is refused in words that name it, and is left as it is."""

import json
import re
import sqlite3
from contextlib import closing
from fnmatch import fnmatch
from pathlib import Path

import psutil
import pytest

from rlfleet.app.window import preferences
from rlfleet.controller.connection import ControllerError
from rlfleet.launchers.agent.copies.mirror_disk import MirrorDisk
from rlfleet.launchers.agent.files import NewerFormatError
from rlfleet.launchers.agent.kit.folders import KitError, read_enrolment
from rlfleet.launchers.agent.statement import Launch
from rlfleet.launchers.agent.system import locks
from rlfleet.launchers.agent.training import run_id_folder
from rlfleet.launchers.kits.writing import check_folder
from rlfleet.launchers.mlagents.rehearsal import Accepted
from rlfleet.policy.settings import CannotStart
from tests.app.cli.shell import rlfleet
from tests.checkout import CHECKOUT
from tests.fleets import CLIENT_ALONE, WITH_SERVER
from tests.kits import agent_of
from tests.launchers.kits.scripted import read
from tests.past_runs import POLICY_FLEET, Past
from tests.waiting import alive, wait_for

NEWER = {"version": 99, "what": "nobody knows yet"}
PASSED_OVER = None  # what RL Fleet can do without is not worth a refusal
SLOW_TO_STOP = """
    import signal, time
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    print("deaf")
    time.sleep(600)
"""


def refusal(error, call, *arguments):
    with pytest.raises(error) as raised:
        call(*arguments)
    return str(raised.value)


def refused(*words):
    return rlfleet(*words, status=1).stderr


def any_command(fleet, file):
    return refused("host", "list")


def a_command_while_its_controller_runs(fleet, file):
    with open(locks.acquire(fleet.connection.home.controller().lock_file)):
        return any_command(fleet, file)


def starting(fleet, file):
    with pytest.raises(ControllerError) as raised:
        fleet.start()
    return " ".join(map(str, [raised.value, *raised.value.problems]))


def running(fleet, file):
    fleet.run().stop()
    runs = fleet.connection.runs(fleet.path)["runs"]
    assert [run["condition"] for run in runs] == ["sound", "sound"]


def reading_or_deleting_the_run(fleet, file):
    assert "newer" in refusal(ControllerError, fleet.connection.delete_run, fleet.path, 1)
    said = {refusal(ControllerError, ask) for ask in (fleet.status, fleet.lines, fleet.series)}
    assert said == {starting(fleet, file)}
    return said.pop()


def reading_the_runs_settings(fleet, file):
    return refusal(ControllerError, fleet.connection.run_settings, fleet.path, 1)


def reporting(fleet, file):
    return refused("report", fleet.path, "--output", fleet.folder)


def changing_the_alerts(fleet, file):
    return refusal(ControllerError, fleet.connection.remove_alert_address, "1")


def starting_a_server_afresh(fleet, file):
    fleet.path.write_text(WITH_SERVER)
    fleet.start(fresh=True)
    return fleet.wait_until("server", state="failed")["detail"]


def starting_the_policy_server(fleet, file):
    fleet.path.write_text(POLICY_FLEET)
    file.with_name("step-1.pt").touch()
    return starting(fleet, file)


def loading_its_weights(fleet, file):
    from rlfleet.policy.learning.checkpoints import weights_in

    return refusal(CannotStart, weights_in, file, "default_policy")


def serving_or_exporting(fleet, file):
    fleet.path.write_text(POLICY_FLEET)
    assert file.name in refused("export", fleet.path, fleet.folder / "policy.onnx")
    return refused("serve", fleet.path)


def setting_up(fleet, file):
    file.with_suffix(".lock").touch()
    return refused("setup", "mlagents", "--dir", file.parent)


def training_there(fleet, file):
    launch = Launch(["trainer"], ".", set_aside="fleet.json")
    return refusal(
        NewerFormatError, run_id_folder.prepare, file.parent, launch, fleet.folder, print
    )


def accepting_a_config(fleet, file):
    accepted = Accepted(file.parent, "a config")
    accepted.remember()
    assert not accepted.is_known


def starting_the_agent(fleet, file):
    agent = fleet.connection.home.agent()
    agent.ensure()
    return wait_for(lambda: agent.refusal, "the agent to say why not")


def starting_the_kit(fleet, file):
    kit, made = fleet.folder / "kit", fleet.folder / "made"
    fleet.connection.make_kit("vm1", made, "127.0.0.1")
    for each in made.iterdir():
        each.rename(kit / each.name)
    with agent_of(kit):
        status = kit / "status.txt"
        return wait_for(lambda: "starts again" in (said := read(status)) and said, "a refusal")


def using_or_replacing_the_kit(fleet, file):
    assert "is newer than" in refusal(KitError, read_enrolment, file.parent)
    return refusal(KitError, check_folder, file.parent, "vm1")


def copying(fleet, file):
    return refusal(NewerFormatError, MirrorDisk(file.parent.with_suffix("")).survey, [])


def opening_and_closing_the_window(fleet, file):
    preferences.save(file.parent, preferences.Preferences("fleet.toml"))
    return refusal(preferences.NewerPreferences, preferences.load, file.parent)


def as_json(file):
    file.write_text(json.dumps(NEWER))


def as_toml(file):
    file.write_text("version = 99\n[what]\nis = 'unknown'\n")


def as_store(file):
    with closing(sqlite3.connect(file)) as db:
        db.execute("PRAGMA user_version = 99")


def as_checkpoint(file):
    import torch

    torch.save({"format": "rlfleet-checkpoint", **NEWER}, file)


def as_plots(file):
    file.write_text(json.dumps({"version": 2, "recent": [{"path": "a.toml", "plots": NEWER}]}))


def row(path, meet, words="{file} was written by a newer RL Fleet", write=as_json):
    """`meet` does what needs the file, and returns what it was told. Paths begin in the home."""
    marks = [pytest.mark.shared_home] if path.startswith("runs/") else []
    name = f"{Path(path).name}-{meet.__name__}"
    return pytest.param(path, write, meet, words, id=name, marks=marks)


WINDOW = "{file} is from a newer RL Fleet"
CHECKPOINT = "{file} has version 99, and this RL Fleet reads up to"
FORMATS = [
    row("runs/{fleet}/0001/run.sqlite", reading_or_deleting_the_run, write=as_store),
    row("runs/{fleet}/0001/start.json", reading_the_runs_settings),
    row("runs/{fleet}/0001/edits/000001.json", reading_the_runs_settings),
    row("runs/{fleet}/0001/trainer-config.json", reading_the_runs_settings),
    row("runs/{fleet}/0001/checkpoints/fit.json", starting_the_policy_server, "A newer RL Fleet"),
    row("runs/{fleet}/0001/checkpoints/step-1.pt", loading_its_weights, CHECKPOINT, as_checkpoint),
    row("runs/{fleet}/0001/checkpoints/best.pt", loading_its_weights, CHECKPOINT, as_checkpoint),
    row("runs/{fleet}/summaries.json", running, PASSED_OVER),
    row("served/{fleet}/served.json", serving_or_exporting),
    row("controller/orders.json", any_command),
    row("controller/hosts.json", any_command),
    row("controller/clock.json", any_command),
    row("controller/api.json", a_command_while_its_controller_runs),
    row("controller/settings.json", changing_the_alerts),
    row("controller/secrets-{fleet}.json", starting),
    row("controller/secrets-another.json", reporting),
    row("controller/alerts.json", running, PASSED_OVER),
    row("accepted-configs.json", accepting_a_config, PASSED_OVER),
    row("interpreters/mlagents/rlfleet-setup.json", setting_up),
    row("failures.toml", starting, "is for a newer RL Fleet", as_toml),
    row("window.json", opening_and_closing_the_window, WINDOW),
    row("window.json", opening_and_closing_the_window, WINDOW, as_plots),
    row("agent/set-aside/{fleet}.json", starting_a_server_afresh),
    row("agent/games.json", starting_the_agent),
    row("agent/claim.json", starting_the_agent),
    row("agent/runs/other-0001/copy.json", starting_the_agent),
    row("agent/runs/other-0001/server/standing.json", starting_the_agent),
    row("agent/runs/other-0001/server/results.json", starting_the_agent),
    row("agent/runs/other-0001/server/resuming.json", starting_the_agent),
    row("agent/runs/other-0001/server/run-ids.json", starting_the_agent),
    row("{folder}/results/run-id/rlfleet.json", training_there),
    row("{folder}/kit/enrolment.json", using_or_replacing_the_kit),
    row("{folder}/kit/data/runs/other-0001/game/standing.json", starting_the_kit),
    row("{folder}/kit/data/fleets/other.mirror/copied.json", copying),
]


@pytest.mark.slow
@pytest.mark.parametrize(("path", "write", "meet", "words"), FORMATS)
def test_a_newer_file_is_refused_and_left_as_it_is(fleets, path, write, meet, words):
    fleet, home = fleets.write(CLIENT_ALONE), fleets.connection.home
    Past(fleet.path, home).add()
    file = home.root / path.format(fleet=home.runs_of(fleet.path).name, folder=fleet.folder)
    file.parent.mkdir(parents=True, exist_ok=True)
    write(file)
    before = file.read_bytes()
    try:
        said = meet(fleet, file)
        assert words is PASSED_OVER or words.format(file=file) in said
        assert file.read_bytes() == before
    finally:
        file.unlink(missing_ok=True)  # or the fixture could not stop the fleet


def test_every_file_that_the_source_gives_a_version_has_a_row():
    named = set()
    for folder in ("app", "client", "controller", "launchers", "monitors", "policy"):
        for module in (CHECKOUT / folder).rglob("*.py"):
            source = module.read_text("utf-8")
            if re.search(r"write_json\(|VERSION\b.* = ", source):
                named.update(re.findall(r'"([^"\s\\]+\.(?:json|sqlite|toml|pt))"', source))
    rows = [Path(row.values[0]).name for row in FORMATS]
    patterns = {re.sub(r"\{.*?\}", "*", name) for name in named}
    lacking = {each for each in patterns if not any(fnmatch(row, each) for row in rows)}
    assert lacking == {"view.json"}  # the doctor's, in a folder that it deletes


@pytest.mark.slow
def test_stop_ends_a_live_run_that_it_cannot_read_before_it_says_so(fleets):
    fleet = fleets.write(CLIENT_ALONE + "stop_timeout = 4", client=SLOW_TO_STOP).run()
    fleet.wait_for_output("game", "deaf")
    status = fleet.status()
    store = f"{status['run_dir']}/run.sqlite"
    as_store(store)
    psutil.Process(status["controller_pid"]).kill()

    said = refused("stop", fleet.path)

    assert not alive(status["processes"][0]["pid"])
    assert "The fleet is stopped" in said
    assert "run.sqlite was written by a newer RL Fleet" in said
    assert not fleets.connection.home.has_live_runs
    with closing(sqlite3.connect(store)) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (99,)
        assert db.execute("SELECT ended FROM run").fetchall() == [(None,)]


@pytest.mark.slow
def test_a_fleet_starts_once_the_newer_spools_are_gone(fleets):
    fleet = fleets.write(CLIENT_ALONE)
    file = fleets.connection.home.agent().folder / "runs" / "other-0001" / "game" / "standing.json"
    file.parent.mkdir(parents=True)
    as_json(file)
    assert "standing.json was written by a newer RL Fleet" in starting(fleet, file)
    file.unlink()
    fleet.run()
