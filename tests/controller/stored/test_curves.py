"""Curves are served one by one and in pages, with their marks and their sums."""

import math
import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from rlfleet.controller.connection import ControllerError
from rlfleet.controller.stored import curves
from rlfleet.controller.stored.store import FILE_NAME, Store
from rlfleet.monitors.metrics import ReportError, Sample
from tests.waiting import wait_for

pytestmark = pytest.mark.portable

GAME = "game-1@vm1"

# A mark is no curve, and one that makes no sense costs no later report.
TELLER = """
import time
from rlfleet.client import report
from rlfleet.client.progress import send, tell_of
tell_of("resume", "old.pt", 5)
send({"mark": "birthday", "name": "x", "step": 1, "values": {}})
tell_of("checkpoint", "new.pt", 9)
report(step=9, reward=float("nan"))
try:
    time.sleep(3600)
except KeyboardInterrupt:
    pass
"""


@pytest.fixture
def store(tmp_path):
    processes = [
        SimpleNamespace(name=name, role=role, host=host, companion=None)
        for name, role, host in [("server", "server", "local"), (GAME, "client", "vm1")]
    ]
    plan = SimpleNamespace(name="small", processes=processes)
    made = Store.create(tmp_path / "0001", tmp_path, plan, fresh=False, auto_restart=True)
    with closing(made):
        yield made


def add(store, name, source, values):
    """One a second."""
    started = store.run().started
    with store.transaction():
        samples = (Sample(name, source, step, value) for step, value in enumerate(values))
        store.points.add([(each, started + each.step + 0.5, 1) for each in samples])


def change(store, process, attempt, state, summary=None):
    trouble = summary and {
        **dict.fromkeys(["fingerprint", "kind", "advice"]),
        "action": "restarted",
        "trigger": "exit",
        "fault": "unknown",
        "server_away": False,
        "summary": summary,
    }
    event = {"time": 1.0, "attempt": attempt, "state": state, "detail": "", "trouble": trouble}
    with store.transaction():
        store.add_change(process, event)


def test_a_cursor_brings_only_the_new_series_and_that_of_another_run_brings_all(store):
    add(store, "reward", "server", [1.0])
    first = store.curves.catalogue(None)
    add(store, f"reward/{GAME}", GAME, [2.0])
    second = store.curves.catalogue(first["cursor"])
    assert first["series"] == [{"id": 1, "name": "reward", "process": "server"}]
    assert second["series"] == [
        {"id": 2, "name": f"reward/{GAME}", "process": GAME, "client": "vm1"}
    ]
    assert (first["last"], second["last"]) == (1, 2)
    for cursor in ("0002:2:0:0", "0001:x:0:0", "0001:" + "9" * 30 + ":0:0", ""):
        assert len(store.curves.catalogue(cursor)["series"]) == 2


@pytest.mark.parametrize("is_indexed", [True, False])
def test_pages_bring_each_point_of_the_chosen_series_once(store, monkeypatch, is_indexed):
    monkeypatch.setattr(curves, "_POINTS_IN_A_PAGE", 8)
    monkeypatch.setattr(curves, "_SEARCHED_IN_A_PAGE", 20)
    written = {1: [*range(30)], 2: [0] * 50, 3: [None, 1, 2]}
    for id, values in written.items():
        add(store, f"series {id}", "server", values)
    if not is_indexed:
        with closing(sqlite3.connect(store.folder / FILE_NAME)) as db:
            db.execute("DROP INDEX points_by_series")
    after, read = {1: 0, 3: 0}, {1: [], 3: []}
    while min(after.values()) < 83:
        page = store.curves.points(after)
        assert sum(len(each["steps"]) for each in page["series"]) <= 8
        for each in page["series"]:
            read[each["id"]] += each["values"]
            after[each["id"]] = each["after"]
    assert read == {1: written[1], 3: written[3]}


def test_the_sums_of_several_pages_add_up_and_leave_gaps_out(store, monkeypatch):
    monkeypatch.setattr(curves, "_SUMMED_IN_A_PAGE", 3)
    add(store, "a", GAME, [1.0, None, 3.0, 5.0, 1e308])
    add(store, "b", GAME, [9.0])
    first, second = (store.curves.sums([1], 4, after) for after in (0, 3))
    assert (first["sums"], first["after"], second["after"]) == ([(1, 0, 2, 4, 10, 1, 3)], 3, 6)
    assert second["sums"][0] == (1, 0, 1, 5, 25, 5, 5)
    assert all(map(math.isfinite, second["sums"][1]))


def test_a_client_that_plays_again_was_not_restarted(store):
    change(store, GAME, 1, "backoff")
    change(store, GAME, 2, "starting")
    change(store, GAME, 2, "backoff", "exited with code 3")
    change(store, GAME, 3, "starting")
    change(store, GAME, 3, "stopping")
    change(store, GAME, 4, "starting")
    page = store.curves.catalogue(None)
    assert [each["detail"] for each in page["marks"]] == [
        "Attempt 3: it exited with code 3",
        "Attempt 4",
    ]
    assert store.curves.catalogue(page["cursor"])["marks"] == []


def test_a_mark_with_a_step_beyond_64_bits_is_refused(store):
    with pytest.raises(ReportError, match="64 bits"):
        store.marks.add("server", 1.0, {"mark": "resume", "name": "a", "step": 2**70})


@pytest.mark.shared_home
def test_the_routes_serve_what_a_server_tells_and_refuse_nonsense(fleets):
    text = '[server]\ncommand = ["{python}", "server.py"]\nhealth = "none"'
    fleet = fleets.write(text, server=TELLER)

    def call(route, **body):
        return fleet.connection.call(route, fleet.path, **body)

    assert call("curves") == {"curves": None}
    fleet.start()
    wait_for(fleet.series, "its report")
    page = call("curves")["curves"]
    told = [(each["kind"], each["step"], each["detail"]) for each in page["marks"]]
    assert told == [("resume", 5, "old.pt"), ("checkpoint", 9, "new.pt")]
    [points] = call("points", after={page["series"][0]["id"]: 0})["series"]
    assert (points["steps"], points["values"], list(fleet.series())) == ([9], [None], ["reward"])
    for route, body, word in [
        ("points", {"after": {"x": 0}}, "after"),
        ("sums", {"series": [1], "seconds": 0}, "seconds"),
        ("curves", {"run": 5}, "no run 5"),
    ]:
        with pytest.raises(ControllerError, match=word):
            call(route, **body)
