"""Another program, such as an editor of databases, locks a live run's store for a moment."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from rlfleet.controller.live.recorder import Recorder
from rlfleet.controller.stored import store as stores
from rlfleet.controller.stored.store import FILE_NAME
from tests.controller.deliveries import PLAN, create, deliver
from tests.waiting import wait_for

FLEET = """
[server]
command = ["{python}", "server.py"]
results = "out"
"""

SERVER = """
import time
from pathlib import Path
Path("out").mkdir()
try:
    print("ready")
    while True:
        time.sleep(0.05)
except KeyboardInterrupt:
    Path("out/result.json").write_text('{"step": 900, "reward": 9}')
"""


@contextmanager
def locked(run):
    with closing(sqlite3.connect(Path(run, FILE_NAME), check_same_thread=False)) as editor:
        editor.execute("BEGIN IMMEDIATE")
        yield editor


@pytest.mark.slow
def test_a_stop_loses_no_last_row(fleets):
    fleet = fleets.write(FLEET, server=SERVER).run()
    fleet.wait_for_output("server", "ready")
    log = fleets.connection.home.controller().log_file
    with ThreadPoolExecutor() as pool:
        with locked(fleet.status()["run_dir"]):
            stopping = pool.submit(fleet.stop)
            fleet.wait_until("server", state="stopped")
            wait_for(lambda: "could not be stored" in log.read_text(), "a refusal")
        stopping.result()
    assert fleet.series() == {"reward": [[900, 9]]}


def test_a_run_gives_up_its_last_chunks_only_for_a_lock_that_lasts(tmp_path, monkeypatch):
    with create(tmp_path / "0001") as store, closing(Recorder(store, PLAN)) as recorder:

        def fails():
            assert not recorder.take("a", "events", recorder.stored("a")["events"], b"\n")
            return recorder.is_failing

        monkeypatch.setattr(stores, "_PASSING_LOCK", 0.05)
        for _ in range(2):
            with locked(store.folder):
                assert not fails()
                wait_for(fails, "the lock to count as a failure")
            deliver(recorder, "a", "events", b"\n")


def test_a_write_that_is_not_tried_again_waits(tmp_path):
    with create(tmp_path / "0001") as store:
        for write in (
            lambda: store.members.take_in(PLAN),
            lambda: store.members.note_leaves(["a"]),
            lambda: store.members.note_removal(["b"]),
        ):
            with locked(store.folder) as editor:
                letting_go = threading.Timer(0.3, editor.rollback)  # past a chunk's patience
                letting_go.start()
                try:
                    write()
                finally:
                    letting_go.join()
        assert [leave.process for leave in store.members.leaves()] == ["a"]
