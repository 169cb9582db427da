"""The commands that read a run."""

import re

import pytest

from tests.app.cli.shell import document, rlfleet
from tests.fleets import CLIENT_ALONE
from tests.waiting import wait_for

pytestmark = pytest.mark.shared_home

POINTS = 1200
REPORTER = f"""
    import time
    from rlfleet.client import report
    others = dict.fromkeys(("layer_%d" % number for number in range(45)), 1.0)
    for step in range({POINTS}):
        report(step=step, reward=step / 2, loss=float("nan"), **others)
    time.sleep(3600)
"""
SERVER_ALONE = """
    [server]
    command = ["{python}", "server.py"]
    health = "none"
"""


def test_metrics_gives_every_point_or_a_summary(fleets, tmp_path):
    fleet = fleets.write(SERVER_ALONE, server=REPORTER).run()
    wait_for(lambda: fleet.status()["latest"].get("reward", [0])[0] == POINTS - 1, "the last point")
    assert fleets.connection.metrics(fleet.path)["more"]

    series = document("metrics", fleet.folder)["series"]
    assert series["reward"] == [[step, step / 2] for step in range(POINTS)]
    assert series["loss"][0] == [0, None]
    rows = [line.split() for line in rlfleet("metrics", fleet.folder).stdout.splitlines()]
    assert rows[1] == ["reward", "1,200", "1,199", "599.5", "0", "599.5"]

    results = tmp_path / "progress.csv"
    results.write_text("reward\n1\n")
    for path in (results, tmp_path):
        assert document("metrics", path) == {"series": {"reward": [[1, 1]]}}


def test_incidents_say_what_broke_and_what_was_done(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    assert rlfleet("incidents", fleet.folder).stdout == "No incidents.\n"
    fleet.tell("crash")
    wait_for(fleet.incidents, "an incident")
    wait_for(lambda: fleet.incidents()[0]["downtime"] is not None, "its recovery")

    def in_full():
        return fleet.connection.incidents(fleet.path, evidence=True)

    wait_for(lambda: in_full()[0]["evidence"]["processes"], "the evidence")
    assert document("incidents", fleet.folder) == {"incidents": in_full()}
    said = rlfleet("incidents", fleet.folder).stdout
    assert "KeyError: 'level' (client.py, line" in said
    assert "Action:  restarted" in said
    assert re.search(r"Code: +.*client\.py, line \d+", said)
    assert said.count("KeyError: 'level'") == 1


def test_failures_lists_a_repeated_failure_once(fleets):
    fleet = fleets.write(CLIENT_ALONE).run()
    assert rlfleet("failures", fleet.folder).stdout == "No failures.\n"
    for deaths in (1, 2):
        fleet.tell("crash")
        wait_for(lambda n=deaths: sum(i["count"] for i in fleet.incidents()) == n, "a death")
    (failure,) = document("failures", fleet.folder)["failures"]
    assert (failure["root"], failure["count"], failure["hosts"]) == ("KeyError", 2, ["local"])
    said = rlfleet("failures", fleet.folder).stdout
    assert said.count("KeyError: 'level'") == 1
    assert re.search(r"When: +2 times, first at .+, last at .+\n  Hosts: +local", said)


def test_status_imports_no_heavy_library(fleets):
    fleet = fleets.write()
    fleet.status()
    imports = rlfleet("status", fleet.folder, PYTHONPROFILEIMPORTTIME="1").stderr
    loaded = set(re.findall(r"\| +(\w+)", imports))
    assert "http" in loaded
    assert not loaded & {"PySide6", "aiohttp", "asyncio", "psutil", "pydantic", "requests", "rich"}
