"""`rlfleet report`, on runs that are live, ended, old and huge."""

import base64
import hashlib
import platform
import sqlite3
from contextlib import closing
from functools import partial
from html.parser import HTMLParser
from importlib import metadata
from pathlib import Path

import pytest

from rlfleet.app.report.gathering import ReportError, latest_run
from rlfleet.app.report.saving import save
from rlfleet.app.report.verdict import verdict
from rlfleet.controller.hosts.shortages import Lack
from rlfleet.launchers.agent.supervision import Trouble
from tests.app.cli.shell import document, rlfleet
from tests.checkout import RELEASED
from tests.fleets import CLIENT_ALONE
from tests.stored_runs import START, StoredRun
from tests.waiting import wait_for

WITH_SECRETS = """
name = "<i>pinball</i>"

[server]
command = ["{python}", "server.py", "{port}"]
health = "http"

[clients.game]
command = ["{python}", "leaky.py", "--password", "swordfish"]
env = { DB = "postgres://bot:tr0ub4dor@db/scores" }
"""

LEAKY = """
import os, sys
from rlfleet.client import report

report(**{"<script>x</script>": 1.0})
if os.environ["RLFLEET_ATTEMPT"] == "1":
    print("logging in with", os.environ["BOT_TOKEN"], os.environ["DB"])
    raise RuntimeError(f"<img src=x> refused {sys.argv[2]} and {os.environ['BOT_TOKEN']}")
import client
"""


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source = Path(path).read_text(encoding="utf-8")
        self.tags, self.attributes, self._parts, self._texts = set(), set(), [], {}
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)
        if tag in ("header", "section", "style", "footer"):
            self._parts = self._texts[dict(attributes).get("id", tag)] = []

    def handle_endtag(self, tag):
        if tag == "style":
            self.style = "".join(self._parts)

    def handle_data(self, data):
        self._parts.append(data)

    def __getitem__(self, part):
        return " ".join(" ".join(self._texts[part]).split())


def stored(fleets, *names):
    fleet = fleets.write(CLIENT_ALONE)
    folder = fleets.connection.home.runs_of(fleet.path) / "0001"
    return fleet, closing(StoredRun(folder, fleet.path, *names))


def page_of(fleet):
    return Page(save(fleet.connection, fleet.path, fleet.folder))


@pytest.mark.shared_home
def test_a_run_with_a_fault_is_told_whole_with_no_secret_and_no_markup_of_its_own(fleets, tmp_path):
    fleet = fleets.write(WITH_SECRETS, leaky=LEAKY)
    rlfleet("start", fleet.folder, BOT_TOKEN="only-the-start-knew")
    fleet.wait_until("game-1", state="running", attempt=2)
    wait_for(lambda: len(fleet.series().get("reward", ())) == 3, "the server's points")
    incidents = partial(fleet.connection.incidents, fleet.path, evidence=True)
    wait_for(lambda: any(each["evidence"]["processes"] for each in incidents()), "the evidence")

    answer = document("report", fleet.folder, cwd=tmp_path)

    assert answer == {"path": str(tmp_path / "i-pinball-i-run-1.html")}
    page = Page(answer["path"])
    assert len(fleet.incidents()) == 1, page["incidents"]
    assert "<i>pinball</i>, run 1 ! Kept going, through 1 incident" in page["header"]
    assert "still running" in page["header"]
    assert "Reward by step; 3 points, latest 30, from 10 to 30" in page["curves"]
    assert "<script>x</script>/game-1@local" in page["curves"]
    assert "RuntimeError: <img src=x> refused ••• and •••" in page["incidents"]
    assert "logging in with ••• postgres://bot:•••@db/scores" in page["incidents"]
    assert f"Python {platform.python_version()}" in page["versions"]
    assert f"numpy {metadata.version('numpy')}" in page["versions"]
    assert "today" not in page["versions"].split("Host local")[1]
    assert not any(each in page.source for each in ("swordfish", "tr0ub4dor", "the-start-knew"))
    assert not page.tags & {"script", "img", "i", "link", "a"}
    assert not page.attributes & {"src", "href", "style"}
    digest = base64.b64encode(hashlib.sha256(page.style.encode()).digest()).decode()
    assert f"default-src 'none'; style-src 'sha256-{digest}'" in page.source

    rlfleet("start", fleet.folder, BOT_TOKEN="a-later-one")
    fleet.stop()
    fleet.path.write_text("[broken\napi_key = 'added-since'")
    page = page_of(fleet)
    assert "edited since [broken api_key = '•••'" in page["fleet-file"]

    fleet.path.unlink()
    page = page_of(fleet)
    assert "Kept going, through 1 incident" in page["header"]
    assert '"--password", "•••"]' in page["fleet-file"]
    assert "It is gone now" in page["fleet-file"]
    assert not any(each in page.source for each in ("swordfish", "the-start-knew"))


@pytest.mark.slow
def test_stored_runs_are_judged_and_only_a_report_is_overwritten(fleets, tmp_path):
    def judged(*faults, outcome="stopped", reward=1.0, client=((1, "running"),), silent=False):
        fleet, opened = stored(fleets, "game@vm1", "server")
        with opened as run:
            run.went((0, "running"), process="server")
            run.went(*client)
            for began, ended in faults:
                run.troubled(began, "backoff")
                run.went(*[(ended, "running")] * bool(ended))
            if silent:
                run.silent("vm1", 5000, None)
            run.reported("reward", [(1, reward)], at=9000)
            run.end(10_000, outcome)
        told = latest_run(fleet.connection, fleet.path)
        assert told.versions["rlfleet"] == metadata.version("rlfleet")
        return ": ".join(verdict(told))

    assert judged() == "good: All went well: no incidents"
    assert judged((10, 20), (500, 510)) == "warning: Kept going, through 2 incidents"
    assert judged((10, 7210)) == "bad: game@vm1 lost 2 h 0 min"
    assert judged((9990, None)) == "bad: Down at the end: game@vm1"
    assert judged((9990, None), outcome="finished") == "warning: Finished, through 1 incident"
    assert judged(silent=True) == "bad: Out of reach at the end: game@vm1"
    assert judged(outcome="interrupted").startswith("bad: Cut short")
    assert judged(client=()) == "warning: Never ran: game@vm1"
    assert judged(client=[(3600, "running")]) == "warning: game@vm1 waited 1 h 0 min"
    assert judged(reward=None) == "warning: Reward is NaN"

    fleet = fleets.write(CLIENT_ALONE)
    assert "has never run" in rlfleet("report", fleet.folder, status=1).stderr
    folder = fleets.connection.home.runs_of(fleet.path) / "0001"
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "run.sqlite")) as db:
        db.executescript((RELEASED / "version_1" / "run.sql").read_text())
    before = (folder / "run.sqlite").read_bytes()

    page = page_of(fleet)
    assert "the game is gone" in page["incidents"]
    assert f"RL Fleet {metadata.version('rlfleet')} (today's)" in page["versions"]
    assert "as it is today" in page["fleet-file"]
    assert (folder / "run.sqlite").read_bytes() == before

    files = set(fleet.folder.iterdir())
    page_of(fleet)
    for target, refusal in [
        (fleet.path, "is not a report"),
        (tmp_path / "absent" / "a.html", "There is no folder"),
        (tmp_path / ("long" * 100), "cannot be written"),
    ]:
        with pytest.raises(ReportError, match=refusal):
            save(fleet.connection, fleet.path, target)
    assert fleet.path.read_text() == CLIENT_ALONE
    assert set(fleet.folder.iterdir()) == files


def test_shortages_are_warnings_of_which_the_latest_are_shown(fleets):
    fleet, opened = stored(fleets, "game@vm1")
    with opened as run:
        run.went((0, "running"))
        for number in range(21):
            lack = Lack("disk", False, f"is short of <b>disk</b> space: {number} MiB", "Delete.")
            run.store.shortages.note("vm1", [], START + 100 * number)
            run.store.shortages.note("vm1", [lack], START + 100 * number + 50)
        run.end(10_000)

    page = page_of(fleet)

    assert "No incidents, but vm1 ran short of disk space" in page["header"]
    assert "The last 20 of 21" in page["warnings"]
    assert ": 0 MiB" not in page["warnings"]
    assert "to the end vm1 is short of <b>disk</b> space: 20 MiB. Delete." in page["warnings"]
    assert page["warnings"].count("to the end") == 1


@pytest.mark.slow
def test_a_huge_run_makes_a_small_page(fleets):
    fleet, opened = stored(fleets, "game@local", "server")
    with opened as run:
        run.reported("reward", [(n, 777.0 if n == 123_457 else n % 10) for n in range(200_000)])
        for number in range(1200):
            run.reported(f"loss-{number}", [(step, step % 7) for step in range(20)])
        deaths = [(20 * number, "waiting") for number in range(5000)]
        run.went(*deaths, trouble=Trouble("exit", "said " + "<" * 3000))
        run.end(400_000)

    page = page_of(fleet)

    assert len(page.source) < 1_000_000
    assert "200,000 points, latest 9, from 0 to 777" in page["curves"]
    assert "1,200 other curves" in page["curves"]
    assert "Left out here: 4,950 incidents" in page["incidents"]
