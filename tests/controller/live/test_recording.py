"""What is delivered is stored once, and read back in pages."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from rlfleet.controller.live.recorder import Recorder
from rlfleet.controller.logs.pages import read_page
from rlfleet.controller.stored import history
from rlfleet.controller.stored.store import FILE_NAME
from tests.controller.deliveries import PLAN, create, deliver


@pytest.fixture
def store(tmp_path):
    with create(tmp_path / "0001") as store:
        yield store


@pytest.fixture
def recorder(store):
    with closing(Recorder(store, PLAN)) as recorder:
        yield recorder


def report(step=None, **values):
    event = {"type": "report", "time": 0, "attempt": 1, "report": {"step": step, "values": values}}
    return json.dumps(event).encode() + b"\n"


def line(millisecond, text):
    seconds, millisecond = divmod(millisecond, 1000)
    return f"2026-01-02T03:04:{seconds:02d}.{millisecond:03d}Z 1 out {text}\n".encode()


def texts(store, tail=None):
    page, found = {"cursor": None, "more": True}, []
    while page["more"]:
        page = read_page(store.folder, ["a", "b"], page["cursor"], tail)
        found += [each["text"] for each in page["lines"]]
    return found


def test_a_chunk_that_is_sent_again_is_stored_once_also_by_a_new_controller(store, recorder):
    chunks = {"output": [line(0, "one"), line(1, "two")], "reports": [report(x=1), report(x=2)]}
    for spool, (first, _) in chunks.items():
        recorder.take("a", spool, 0, first)
        recorder.take("a", spool, 0, first)
    with closing(Recorder(store, PLAN)) as successor:
        for spool, (first, second) in chunks.items():
            successor.take("a", spool, 0, first + second)
    assert texts(store) == ["one", "two"]
    assert store.points.page(None)["series"] == {"x/a": [(1, 1), (2, 2)]}


def test_logs_are_merged_by_time_across_pages(store, recorder):
    for offset, name in enumerate("ab"):
        deliver(recorder, name, "output", b"".join(line(n, n) for n in range(offset, 12_000, 2)))
    assert texts(store) == [str(number) for number in range(12_000)]
    assert texts(store, tail=1) == ["11998", "11999"]


def test_what_rotation_dropped_is_counted_and_shown(store, recorder):
    for number in range(30):
        deliver(recorder, "a", "output", line(number, "x" * (50_000 - 32)))
    gap, *kept = texts(store)
    assert gap.startswith(f"{(30 - len(kept)) * 50_000:,} bytes of log are missing")
    assert 15 < len(kept) <= 20


def test_a_cursor_of_another_run_starts_over(store, recorder):
    deliver(recorder, "a", "output", line(0, "one"))
    for cursor in ('["0000", {"a": 35}]', "junk"):
        page = read_page(store.folder, ["a"], cursor, None)
        assert (page["reset"], len(page["lines"])) == (True, 1)


def test_the_servers_reward_replaces_the_clients_mean(store, recorder):
    deliver(recorder, "a", "reports", report(10, reward=1))
    deliver(recorder, "b", "reports", report(20, reward=3))
    page = store.points.page(None)
    assert page["series"]["reward"] == [(10, 1), (20, 2)]

    deliver(recorder, "server", "reports", report(500, reward=9))
    deliver(recorder, "a", "reports", report(30, reward=5))

    page = store.points.page(page["cursor"])
    assert (page["reset"], page["series"]["reward"]) == (True, [(500, 9)])
    assert store.points.headlines() == {"reward": (500, 9)}
    assert store.points.page(page["cursor"])["series"] == {}


def test_a_resume_and_a_nan_stay_in_the_curve(store, recorder):
    points = report(100, reward=1) + report(200, reward=float("nan")) + report(100, reward=2)
    deliver(recorder, "server", "reports", points)
    assert store.points.page(None)["series"]["reward"] == [(100, 1), (200, None), (100, 2)]


def test_a_bad_report_costs_only_itself(store, recorder):
    bad = [b"junk\n", report(1, x="text"), report(2**70, x=1), report(1.5, x=1), report(x=10**400)]
    deliver(recorder, "server", "reports", b"".join(bad) + report(7, x=1))
    assert store.points.page(None)["series"] == {"x": [(7, 1)]}


def test_a_full_disk_takes_nothing_until_there_is_room(store, recorder):
    chunk = b"".join(report(x=number) for number in range(2000))
    store._db.execute("PRAGMA max_page_count = 1")  # as low as it goes: the present size
    assert not recorder.take("server", "reports", 0, chunk)
    store._db.execute("PRAGMA max_page_count = 100000")
    assert recorder.take("server", "reports", 0, chunk)
    assert store.points.page(None)["series"]["x"] == [(n + 1, n) for n in range(2000)]


def test_another_programs_lock_is_not_waited_out_and_costs_nothing(store, recorder):
    with closing(sqlite3.connect(store.folder / FILE_NAME, check_same_thread=False)) as editor:
        editor.execute("BEGIN IMMEDIATE")
        letting_go = threading.Timer(4, editor.rollback)  # within SQLite's usual wait
        letting_go.start()
        was_taken = recorder.take("server", "reports", 0, report(x=1))
        letting_go.cancel()
        letting_go.join()
    assert not was_taken
    deliver(recorder, "server", "reports", report(x=1))
    assert store.points.page(None)["series"] == {"x": [(1, 1)]}


def test_a_cursor_beyond_any_row_counts_as_none(store, recorder):
    deliver(recorder, "server", "reports", report(x=1))
    assert store.points.page(f"0001.0:{2**64}")["series"] == {"x": [(1, 1)]}


def test_a_start_resumes_from_runs_back_to_the_last_fresh_one(tmp_path):
    for fresh in (False, True, False):
        with create(history.next_run(tmp_path), fresh):
            pass
    (tmp_path / "0004").mkdir()
    (tmp_path / "0004" / "run.sqlite").touch()  # its controller was killed while making it
    assert [run.name for run in history.resumable_runs(tmp_path)] == ["0004", "0003", "0002"]
    assert history.latest_run(tmp_path).name == "0003"
