"""The plots follow a real fleet, through its crashes and beside its earlier runs."""

import sqlite3
import time
import weakref
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import psutil
import pytest
from PySide6.QtCore import Qt

from rlfleet.app.window.plots.board import RunPlots
from rlfleet.controller.connection import Connection
from rlfleet.controller.stored.store import Store
from tests.app.window.plots import doing
from tests.waiting import wait_for

pytestmark = pytest.mark.shared_home

FLEET = """
[server]
command = ["{python}", "server.py"]
health = "none"
checkpoints = "saved/*.txt"
resume_args = ["{checkpoint}"]
"""
CLIENTS = """
[clients.game]
command = ["{python}", "client.py", "{index}"]
count = 3
"""

# It saves at step 300 and gets to 500. Given that checkpoint, it gets to 800.
SERVER = """
import os, sys, time
from rlfleet.client import report
try:
    for step in range(400, 900, 100) if sys.argv[1:] else range(100, 600, 100):
        report(step=step, reward=step / 10, bc_loss=float("nan") if step == 200 else 1, kl=3)
        if step == 300:
            time.sleep(0.02)
            os.makedirs("saved", exist_ok=True)
            with open("saved/300.txt", "w") as file:
                file.write("weights")
    time.sleep(3600)
except KeyboardInterrupt:
    pass
"""
COUNTER = """
import os, time
from rlfleet.client import report
try:
    while not os.path.exists("enough"):
        report(reward=1)
        time.sleep(0.02)
    report(bc_loss=1)
    time.sleep(3600)
except KeyboardInterrupt:
    pass
"""
CLIENT = """
import sys, time
from rlfleet.client import report
try:
    for episode in range(20):
        report(reward=(10 if sys.argv[1] == "2" else 100) + episode % 2)
    time.sleep(3600)
except KeyboardInterrupt:
    pass
"""


def test_a_night_shows_its_marks_its_bad_client_and_the_run_before(fleets, open_window, tmp_path):
    fleet = fleets.write(FLEET + CLIENTS, server=SERVER, client=CLIENT).run()
    user = open_window(fleet.path)
    board, session = user.sees.board, user.window.session
    reward, loss = board.plots.values()
    user.wait(lambda: reward.caption.text() == "50 at step 500")
    assert doing.hover(loss, 200)[1] == "NaN"
    assert list(board.sources.first.curves.loaded) == ["reward", "bc_loss"]  # and nothing else

    second = int(time.time())
    user.wait(lambda: int(time.time()) > second)  # since an incident's time is in whole seconds
    fleet.kill("server")
    user.wait(lambda: reward.caption.text() == "80 at step 800" and len(doing.marks(reward)) == 3)
    (_, saved), *others = doing.marks(reward)
    assert (100 <= saved <= 500, others) == (True, [("restart", 500), ("resume", 400)])
    assert doing.legend(reward) == ["undone", "restart", "resume", "checkpoint"]
    assert "server restarted. Attempt 2: it " in "".join(doing.hover(reward, 500))
    assert "300.txt" in "".join(doing.hover(reward, 400))

    user.wait(lambda: session.incidents)
    session.incident_chosen.emit(session.incidents[0])
    user.wait(lambda: reward.view.picture.moment == loss.view.picture.moment == 500)
    session.incident_chosen.emit(None)
    assert reward.view.picture.moment is None

    user.click(board.toolbar.clients)
    clients = list(board.plots.values())[-1]
    user.wait(lambda: clients.caption.text() == "game-2@local lags: 10.5 against 100.5")
    assert "game-2@local (lags)" in doing.legend(clients)
    user.click(clients.unpin)
    doing.search(board, "kl")
    user.wait(lambda: board.plots["kl"].caption.text() == "3 at step 800")

    doing.drag(reward, 200, 300)
    fleet.stop()
    fleet.start(fresh=True)
    user.wait(lambda: reward.caption.text() == "50 at step 500")
    assert doing.in_view(reward) == (100, 500)
    doing.pick(user, board.toolbar.overlays, "Run 1, best 80")
    user.wait(lambda: doing.legend(reward)[:2] == ["Run 2", "Run 1"])
    doing.export(user, board, tmp_path / "both.csv")
    rows = [row for row in doing.rows_of(tmp_path / "both.csv") if row[1] == "reward"]
    assert [int(step) // 100 for run, _, step, _, _ in rows if run == "Run 1"] == [
        *(1, 2, 3, 4, 5),
        *(4, 5, 6, 7, 8),
    ]
    assert [(run, value) for run, _, _, _, value in rows[:1]] == [("Run 2", "10.0")]
    assert all(0 < float(seconds) < 300 for _, _, _, seconds, _ in rows)

    user.click(board.toolbar.time)
    user.click(reward.log)
    user.press(board.toolbar.smoothing, Qt.Key.Key_Home)
    assert (loss.view.picture.stretch.axis, reward.drawing.raw.size) == ("time", 0)
    assert reward.view.frame.up.is_logarithmic
    for format, sign in [("png", b"PNG"), ("svg", b"Run 1")]:
        doing.export(user, board, tmp_path / f"both.{format}")
        assert sign in (tmp_path / f"both.{format}").read_bytes()

    board.overlay_run(9)
    user.wait(lambda: board.choices.overlays == [1])
    assert "Run 9 has been deleted" in board.remark.toPlainText()


def long_run(fleets, count):
    """One that has ended, with a point of reward a second. Returns it, and when it began."""
    fleet = fleets.write(FLEET, server=SERVER).run()
    wait_for(lambda: len(fleet.series().get("kl", ())) == 5, "its reports")
    folder = Path(fleet.stop()["run_dir"])
    with closing(sqlite3.connect(folder / "run.sqlite")) as db, db:
        [(started,)] = db.execute("UPDATE run SET started = started - ? RETURNING started", [count])
        db.execute("DELETE FROM points")
        db.executemany(
            "INSERT INTO points (series, step, value, time, attempt)"
            " SELECT id, ?, ?, ?, 1 FROM series WHERE name = 'reward'",
            [(10 * n, n % 7, started + n) for n in range(count)],
        )
    return fleet, started


@pytest.mark.slow
def test_a_long_run_loads_in_pages_and_closes_in_on_a_moment(fleets, open_window):
    fleet, started = long_run(fleets, 25_001)
    user = open_window(fleet.path)
    session, reward = user.window.session, user.sees.board.plots["reward"]
    user.wait(lambda: reward.caption.text() == "3 at step 250,000")
    assert len(user.sees.board.sources.guide) == 25_001
    session.moment_chosen.emit(datetime.fromtimestamp(started + 10_000, UTC).isoformat())
    assert doing.in_view(reward) == pytest.approx((75_000, 125_000), abs=100)
    assert reward.view.picture.moment == pytest.approx(100_000)
    session.incident_chosen.emit(None)
    assert doing.in_view(reward) == (0, 250_000)

    compared = RunPlots(session)
    compared.setParent(user.window)
    compared.show()
    compared.show_runs([1])
    user.wait(lambda: compared.plots["reward"].caption.text() == "3 at step 250,000")
    compared.show_runs([7, 1])
    user.wait(lambda: compared.plots["reward"].caption.text() == "Run 1: 3 at step 250,000")
    user.wait(lambda: "no run 7" in compared.remark.toPlainText())


@pytest.mark.slow
def test_an_older_controller_and_its_store_still_give_plots(fleets, open_window, monkeypatch):
    fleet, _ = long_run(fleets, 3)
    with closing(sqlite3.connect(Path(fleet.status()["run_dir"], "run.sqlite"))) as db:
        db.executescript("DROP TABLE marks; DROP INDEX points_by_series")
    call = Connection.call

    def older(self, route, *arguments, **body):
        unknown = route in ("curves", "points", "sums")
        return call(self, f"no-{route}" if unknown else route, *arguments, **body)

    monkeypatch.setattr(Connection, "call", older)
    user = open_window(fleet.path)
    user.wait(lambda: user.sees.board.plots["reward"].caption.text() == "2 at step 20")


@pytest.mark.slow
def test_behaviours_are_named_and_their_provisional_ends_drawn(fleets, open_window):
    fleet, _ = long_run(fleets, 0)
    with Store.reading(Path(fleet.status()["run_dir"])) as store, store.transaction():
        for name, step, values in [
            ("Goalie", 110, {"reward": 3}),
            ("Striker", 100, {"reward": 4, "bc_loss": 0.5}),
            ("Striker", 120, {"bc_loss": 0}),
        ]:
            store.behaviors.take_report({"behavior": name, "step": step, "values": values}, 1)
    user = open_window(fleet.path)
    reward, loss = user.sees.board.plots.values()
    user.wait(lambda: reward.caption.text() == "Goalie: provisionally 3 at step 110")
    assert doing.legend(reward) == ["Goalie", "Striker", "provisional"]
    assert doing.legend(loss) == ["Striker (ended)", "provisional"]
    assert doing.hover(reward, 110)[1:] == ["Goalie: 3", "Striker: 4 (step 100)"]
    user.click(user.sees.board.toolbar.time)
    assert doing.hover(reward, doing.in_view(reward)[1])[1:3] == ["Goalie: 3", "Striker: 4"]


@pytest.mark.slow
@pytest.mark.own_home
def test_no_point_is_lost_or_doubled_by_hiding_or_by_a_killed_controller(fleets, open_window):
    fleet = fleets.write(FLEET, server=COUNTER).run()
    user = open_window(fleet.path)
    board = user.sees.board
    user.wait(lambda: board.sources.guide)
    curve = board.sources.guide
    psutil.Process(fleet.status()["controller_pid"]).kill()
    board.hide()
    (fleet.folder / "enough").touch()
    user.wait(lambda: fleet.series().get("bc_loss"))
    assert not board.plots["bc_loss"].caption.text()
    board.show()
    user.wait(lambda: len(curve) == len(fleet.series()["reward"]))
    assert (board.sources.guide, curve.resumes()) == (curve, [])


def test_the_points_of_a_fleet_that_is_left_are_freed_at_once(fleets, open_window):
    """Python's next full collection may be hours away, and a week's points are hundreds of MB."""
    fleet = fleets.write(FLEET, server=SERVER).run()
    user = open_window(fleet.path)
    board = user.sees.board
    user.wait(lambda: board.plots["reward"].drawing)
    curve = weakref.ref(board.sources.first.curves.loaded["reward"])
    user.window.open_fleet(fleet.path.with_name("other.toml"))
    user.wait(lambda: curve() is None)
