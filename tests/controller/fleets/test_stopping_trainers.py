"""Stopping a trainer. Scripts stand in for ML-Agents and its entry script."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.waiting import wait_for

pytestmark = pytest.mark.shared_home

FLEET = """
[server]
command = ["{python}", "server.py"]
health = "none"
hook = false
stop_timeout = 0.01
"""
TRAINER = """
import os, time
from rlfleet.client.mlagents import news

try:
    news.model_is(news.UNSAVED)
    news.waiting("waiting for Play", 60)
    time.sleep(60)
except KeyboardInterrupt:
    news.model_is(news.SAVING)
    while not os.path.exists("go"):
        time.sleep(0.01)
    print("exported")
    news.model_is(news.SAVED)
    time.sleep(600)
"""
ZOMBIE = """
import multiprocessing, threading, time

source = "def trainer_update_func(): raise KeyError('advantages')"
exec(compile(source, "mlagents/trainers/trainer_controller.py", "exec"))
try:
    threading.Thread(target=trainer_update_func).start()
    time.sleep(60)
except KeyboardInterrupt:
    pass
multiprocessing.Pipe()[0].send("close")
"""


def test_stop_waits_for_the_export_and_no_longer(fleets):
    fleet = fleets.write(FLEET, server=TRAINER)
    fleet.start()
    fleet.wait_until("server", state="running", detail="waiting for Play")
    with ThreadPoolExecutor() as pool:
        pool.submit(fleet.stop)
        try:
            fleet.wait_until("server", state="stopping", detail="saving the model")
        finally:
            (fleet.folder / "go").touch()
    fleet.wait_until("server", state="stopped")
    wait_for(lambda: fleet.output("server") == ["exported"], "its last line")


def test_a_zombies_broken_pipes_are_shown_as_after_effects(fleets):
    fleet = fleets.write(FLEET.replace("0.01", "10"), server=ZOMBIE)
    fleet.start()

    def notes():
        return [line["text"] for line in fleet.lines("server") if "after-effects" in line["text"]]

    assert wait_for(notes, "the note")[0].startswith(
        "Only after-effects: BrokenPipeError. First it lost its trainer thread: KeyError"
    )
    assert {each["trigger"] for each in fleet.incidents()} == {"thread-died"}
