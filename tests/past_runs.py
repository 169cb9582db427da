"""Gives a fleet a past, by writing its runs directly."""

import sqlite3
from contextlib import closing

from rlfleet.controller.stored import history
from rlfleet.controller.stored.store import FILE_NAME
from tests.checkout import RELEASED
from tests.stored_runs import StoredRun

POLICY_FLEET = """
[server]
kind = "policy"
observation_space = { type = "box", shape = [4] }
action_space = { type = "discrete", n = 2 }
"""


class Past:
    def __init__(self, fleet_file, home):
        self.fleet_file = fleet_file
        self.runs = home.runs_of(fleet_file)

    def add(self, rewards=(1.0,), *, outcome="stopped", crashes=0, fresh=False, step=None):
        """An hour's run, with the fleet file as it is now and a checkpoint at `step`."""
        run = StoredRun(history.next_run(self.runs), self.fleet_file, "server", "game-1@local")
        for process in ("server", "game-1@local"):
            run.went((0, "starting"), (1, "running"), process=process)
        for moment in range(600, 600 * (crashes + 1), 600):
            run.troubled(moment, "waiting", summary="ended with code 1: <b>out of lives</b>")
            run.went((moment + 1, "starting"), (moment + 2, "running"))
        run.reported("reward", [(100 * at, each) for at, each in enumerate(rewards, 1)], at=3000)
        if outcome:
            run.end(3600, outcome)
        run.close()
        with closing(sqlite3.connect(run.folder / FILE_NAME)) as db, db:
            db.execute("UPDATE run SET fresh = ?", (fresh,))
        if step:
            (run.folder / "checkpoints").mkdir()
            (run.folder / "checkpoints" / f"step-{step}.pt").write_bytes(bytes(1000))
        return run.folder

    def add_damaged(self):
        folder = history.next_run(self.runs)
        folder.mkdir(parents=True)
        (folder / FILE_NAME).write_bytes(b"no database, though long enough to be one" * 100)
        return folder

    def add_released(self, version):
        """As the release with that version of the store wrote it."""
        folder = history.next_run(self.runs)
        folder.mkdir(parents=True)
        dump = RELEASED / f"version_{version}" / "run.sql"
        with closing(sqlite3.connect(folder / FILE_NAME)) as db:
            db.executescript(dump.read_text(encoding="utf-8"))
        return folder

    def edit(self, old, new):
        text = self.fleet_file.read_text(encoding="utf-8")
        assert old in text
        self.fleet_file.write_text(text.replace(old, new), encoding="utf-8")
