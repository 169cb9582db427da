"""A restart carries on from a checkpoint, and one that loses the training is an incident."""

import json
from contextlib import closing

import pytest

from rlfleet.controller.incidents.assembly import RecentIncidents, incidents_of
from rlfleet.controller.live.recorder import Recorder
from tests.controller.deliveries import PLAN, create, deliver
from tests.waiting import wait_for

pytestmark = pytest.mark.portable

FLEET = """
[server]
command = ["{python}", "server.py"]
checkpoints = "saved/*.txt"
resume_args = ["--restore", "{checkpoint}"]
"""
SERVER = """
import os, sys, time
from pathlib import Path
from rlfleet.client import heartbeat, report

if os.path.exists("bug"):
    undefined
step = int(Path(sys.argv[2]).read_text()) if sys.argv[1:] else 0
heartbeat()
os.makedirs("saved", exist_ok=True)
for step in range(step + 100, step + 400, 100):
    Path(f"saved/{step}.txt").write_text(str(step))
    report(step=step, reward=1)
try:
    time.sleep(600)
except KeyboardInterrupt:
    pass
"""


@pytest.fixture
def store(tmp_path):
    with create(tmp_path / "0001") as store:
        yield store


def report(store, attempt, steps, process="server", name="reward"):
    """Each call is another controller's."""
    head = {"type": "report", "time": 1000 * attempt, "attempt": attempt}
    events = [head | {"report": {"step": step, "values": {name: 1, "loss": 2}}} for step in steps]
    with closing(Recorder(store, PLAN)) as recorder:
        deliver(
            recorder, process, "reports", "".join(f"{json.dumps(e)}\n" for e in events).encode()
        )


def file(store, attempt, steps, reward, leads=True):
    with closing(Recorder(store, PLAN)) as recorder, store.transaction():
        recorder.take_rows([(step, {"reward": reward}) for step in steps], attempt, leads)


def test_steps_that_begin_again_are_one_incident_that_counts_the_loss(store):
    recent = RecentIncidents()
    report(store, 1, range(4000, 44_000, 4000))
    assert recent.of(store) == []
    report(store, 2, [4000])
    report(store, 2, [8000])
    (incident,) = recent.of(store)
    assert incident["summary"] == (
        "server began again from zero in attempt 2: 40,000 steps of training were lost."
    )
    assert (incident["action"], incident["count"], incident["scope"]) == (
        "reported",
        1,
        "one-process",
    )
    assert "`checkpoints` and `resume_args`" in incident["advice"]
    report(store, 3, [4000])
    assert "8,000 steps" in recent.of(store)[1]["summary"]


@pytest.mark.parametrize(
    ("before", "after", "is_lost"),
    [
        ([0, 100, 200], [0], True),
        ([17, 60, 200, 480], [31], True),
        ([900_100, 900_200], [100], True),  # the run itself began from a checkpoint
        ([900_100], [100], True),
        ([100, 200, 300, 400], [200], False),  # from its very first checkpoint
        ([0, 100, 200], [100], False),
        ([900_100, 900_200], [900_100], False),
        ([900_100], [900_100], False),
        ([100, 200, 100], [], False),  # a second training within one attempt
        ([None] * 3, [None], False),
    ],
)
def test_only_a_fall_to_the_very_beginning_counts(store, before, after, is_lost):
    report(store, 1, before)
    report(store, 2, after)
    assert len(incidents_of(store)) == is_lost


def test_a_clients_steps_and_another_curves_say_nothing(store):
    for attempt in (1, 2):
        report(store, attempt, [1, 2, 3], process="a")
    file(store, 1, [1000, 2000], reward=1)
    report(store, 2, [3], name="iteration")
    assert incidents_of(store) == []


def test_result_files_count_but_not_their_history_or_a_trial_that_does_not_lead(store):
    file(store, 1, [100, 200, 300, 100, 200], reward=1)
    file(store, 2, [100], reward=2, leads=False)
    file(store, 2, [100, 200], reward=1)
    file(store, 2, [300, 400], reward=3)
    assert incidents_of(store) == []
    file(store, 3, [100], reward=4)
    (incident,) = incidents_of(store)
    assert "400 steps" in incident["summary"]


@pytest.mark.slow
def test_a_real_server_resumes_starts_afresh_and_is_still_held_for_its_bug(fleets):
    def reach(*steps):
        wait_for(lambda: [p[0] for p in fleet.series().get("reward", [])] == [*steps], "the steps")

    def resumed_from():
        notes = (line["text"] for line in fleet.lines("server"))
        return [text[-7:] for text in notes if text.startswith("Resuming from")]

    fleet = fleets.write(FLEET, server=SERVER).run()
    reach(100, 200, 300)
    (fleet.folder / "saved" / "999.txt").touch()
    fleet.kill("server")
    reach(100, 200, 300, 400, 500, 600)
    assert [each["trigger"] for each in fleet.incidents()] == ["exit"]

    fleet.stop()
    fleet.run(fresh=True)
    reach(100, 200, 300)
    assert (fleet.folder / "saved" / "600.txt").exists()
    for number in (100, 200, 300):
        (fleet.folder / "saved" / f"{number}.txt").unlink()
    fleet.kill("server")
    reach(100, 200, 300, 100, 200, 300)
    _, setback = wait_for(lambda: len(fleet.incidents()) == 2 and fleet.incidents(), "the setback")
    assert "300 steps of training were lost" in setback["summary"]

    fleet.stop()
    (fleet.folder / "bug").touch()
    fleet.start()
    assert "NameError" in fleet.wait_until("server", state="failed")["detail"]
    wait_for(lambda: resumed_from() == ["300.txt", "300.txt", "200.txt"], "three attempts")
