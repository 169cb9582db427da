"""A fleet's result files become its run's curves."""

import json
import os
import shutil

import psutil
import pytest

from tests.kits import agent_of
from tests.waiting import wait_for

FLEET = """
[server]
command = ["{python}", "server.py"]
results = "out"
"""

# It reports a curve that its files have too, and writes a last row when it is stopped.
SERVER = """
import os, time
from rlfleet.client import report
try:
    report(step=1, both=1)
    print("ready")
    while True:
        time.sleep(0.05)
except KeyboardInterrupt:
    if os.path.isdir("out/moved"):
        with open("out/moved/result.json", "a") as file:
            file.write('{"step": 900, "reward": 9}')
"""

WRITER = """
import json, os, time
os.makedirs("out", exist_ok=True)
with open("out/result.json", "a+") as file:
    file.seek(0)
    for step in range(len(file.readlines()), 6000):
        file.write(json.dumps({"step": step, "reward": step, "filler": "x" * 200}) + "\\n")
        file.flush()
        while step % 1000 == 999 and not os.path.exists(f"go-{step // 1000}"):
            time.sleep(0.01)
"""


def append(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab") as file:
        file.write(content if isinstance(content, bytes) else content.encode())


def rows(*steps, **more):
    return "".join(json.dumps({"step": s, "reward": s / 100, **more}) + "\n" for s in steps)


def expect(fleet, steps, name="reward"):
    def found():
        return [step for step, _ in fleet.series().get(name, [])]

    wait_for(lambda: len(found()) >= len(steps), f"{name} to have the steps {steps}")
    assert found() == steps


@pytest.mark.shared_home
def test_a_run_has_each_row_of_its_own_trials_once(fleets):
    fleet = fleets.write(FLEET, server=SERVER)
    out = fleet.folder / "out"
    append(out / "earlier/result.json", rows(7))
    append(out / "resumed/result.json", rows(100))
    append(out / "resumed/progress.csv", "step,reward\n100,1\n")
    fleet.run()
    expect(fleet, [1], "both")

    append(out / "resumed/result.json", rows(200, both=2) + rows(300)[:9])
    append(out / "resumed/progress.csv", "200,2\n")
    expect(fleet, [100, 200])
    append(out / "resumed/result.json", rows(300)[9:])
    append(out / "second/progress.csv", "step,reward,loss\n5,nan,1\n")
    expect(fleet, [5], "loss/second")
    expect(fleet, [100, 200, 300], "reward/resumed")
    wait_for(lambda: rename(out / "resumed", out / "moved"), "the folder to be renamed")
    fleet.stop()

    points = [[100, 1], [200, 2], [300, 3], [900, 9]]
    assert fleet.series() == {
        "both": [[1, 1]],
        "reward": points,
        "reward/resumed": points,
        "reward/second": [[5, None]],
        "loss/second": [[5, 1]],
    }


def rename(old, new):
    try:
        os.rename(old, new)
    except PermissionError:  # on Windows, in the moment of a read
        return False
    return True


@pytest.mark.slow
@pytest.mark.shared_home
def test_files_may_be_rewritten_truncated_and_deleted_and_a_restart_may_begin_another(fleets):
    fleet = fleets.write(FLEET, server=SERVER).run()
    trial = fleet.folder / "out/first"
    append(trial / "progress.csv", "step,reward\n100,1\n200,2\n")
    expect(fleet, [100, 200])

    (trial / "progress.csv").write_text("step;late;reward\n100;;1,0\n200;;2\n300;5;3\n")
    expect(fleet, [100, 200, 300])
    (trial / "progress.csv").write_text("step,reward\n200,7\n")
    expect(fleet, [100, 200, 300, 200])
    append(trial / "result.json", rows(200, 400) + "junk\n")
    expect(fleet, [100, 200, 300, 200, 400])
    append(trial / "progress.csv", "400,4\n500,5\n")
    (trial / "result.json").unlink()
    expect(fleet, [100, 200, 300, 200, 400, 500])
    shutil.rmtree(trial)

    fleet.kill("server")
    fleet.wait_until("server", state="running", restarts=1)
    append(fleet.folder / "out/next/result.json", rows(50))
    expect(fleet, [100, 200, 300, 200, 400, 500, 50])
    assert set(fleet.series()) == {"both", "late", "reward"}
    note = "first/result.json: left out a line that is not one whole JSON object"
    assert [line["text"] for line in fleet.lines("server")].count(note) == 1


@pytest.mark.slow
def test_nothing_is_lost_or_doubled_whoever_is_killed(fleets):
    fleet = fleets.write(FLEET, server=WRITER)
    append(fleet.folder / "out/result.json", "junk\n")
    fleet.run()
    wait_for(lambda: notes_of_junk(fleet), "the note")
    victims = [
        lambda status: status["controller_pid"],
        lambda status: status["hosts"][0]["agent_pid"],
        lambda status: status["processes"][0]["pid"],
    ]
    for number, victim in enumerate(victims):
        fleet.wait_until_running()
        wait_for(lambda n=number: len(fleet.series().get("reward", [])) > 1000 * n, "new rows")
        pid = victim(fleet.status())
        (fleet.folder / f"go-{number}").touch()
        psutil.Process(pid).kill()
        wait_for(lambda v=victim, old=pid: v(fleet.status()) not in (old, None), "its successor")
    for number in range(len(victims), 6):
        (fleet.folder / f"go-{number}").touch()
    wait_for(lambda: fleet.status()["state"] == "finished", "the run to finish")

    assert fleet.series() == {"reward": [[step, step] for step in range(1, 6000)]}
    assert notes_of_junk(fleet) == 1


def notes_of_junk(fleet):
    note = "result.json: left out a line that is not one whole JSON object"
    return sum(line["text"].endswith(note) for line in fleet.lines("server"))


@pytest.mark.slow
@pytest.mark.shared_home
def test_a_folder_that_stays_empty_is_named_in_the_log(fleets):
    fleet = fleets.write(FLEET, server="").folder
    fleets.connection.start(fleet)
    wait_for(lambda: fleets.connection.status(fleet)["state"] == "finished", "the run to finish")

    lines = fleets.connection.logs(fleet, "server")["lines"]
    assert (
        lines[-1]["text"] == f"No results were written in {fleet / 'out'}. Check `results`, if set."
    )


@pytest.mark.slow
def test_results_come_from_a_server_on_another_host(fleets, tmp_path):
    kit = tmp_path.resolve() / "kit"
    fleets.connection.make_kit("vm1", kit, "127.0.0.1")
    fleet = fleets.write(FLEET + 'host = "vm1"', server=WRITER.replace("6000", "900"))
    with agent_of(kit):
        fleet.start()
        wait_for(lambda: fleet.status()["state"] == "finished", "the run to finish")

    assert not (fleet.folder / "out").exists()
    assert fleet.series() == {"reward": [[step, step] for step in range(900)]}
