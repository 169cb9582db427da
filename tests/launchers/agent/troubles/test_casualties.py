"""What a dead thread means for its process, on a clock that the test turns."""

import pytest

from rlfleet.launchers.agent.heartbeats import Silence
from rlfleet.launchers.agent.supervision import State, Trouble
from rlfleet.launchers.agent.troubles.casualties import Casualties, is_a_threads_end
from rlfleet.monitors.failures.catalogue import Catalogue
from rlfleet.monitors.failures.diagnosis import diagnose
from rlfleet.monitors.failures.parser import Parser
from tests.launchers.agent.test_supervision import Supervised

CATALOGUE = Catalogue([{"id": "disk-full", "fault": "machine", "signs": [{"errno": 28}]}])
FULL = "OSError: [Errno 28] No space left on device"
THREAD = ("Exception in thread saver:", "/lib/threading.py", "_bootstrap_inner")
CHILD = ("Process Process-1:", "/lib/multiprocessing/process.py", "_bootstrap")
TRAINER = (r"C:\env\mlagents\trainers\trainer_controller.py", "trainer_update_func")
INFERENCE = ("/env/ray/rllib/env/policy_client.py", "run")
PID = 7


def failure(error="KeyError: 3", start=THREAD, through=("bot.py", "save"), prefix=""):
    heading, *first = start
    lines = [heading, "Traceback (most recent call last):"]
    for file, function in (first, through):
        lines += [f'  File "{file}", line 9, in {function}', "    work()"]
    parser = Parser()
    text = "".join(f"{prefix}{line}\n" for line in [*lines, error])
    (found,) = [*parser.feed(text.encode()), *parser.close()]
    return diagnose(found, CATALOGUE)


class Living:
    def __init__(self, timeout=None):
        self.now = 0.0
        self.fatal, self.incidents = [], []
        self.silence = Silence(timeout, self.now)
        self.it = Casualties(self.silence, self.fatal.append, self.incidents.append)

    def live(self, seconds, beating, pids=(PID,)):
        for _ in range(seconds):
            self.now += 1
            (self.silence.beat if beating else self.silence.count)(self.now)
            self.it.judge_main(self.now, pids)
            self.it.judge_progress()


@pytest.mark.parametrize(("through", "name"), [(TRAINER, "trainer"), (INFERENCE, "inference")])
def test_a_working_thread_is_fatal_whatever_it_died_of(through, name):
    process = Living()
    process.it.thread_died(failure(through=through), process.now)
    (trouble,) = process.fatal
    assert trouble.trigger == "thread-died"
    assert trouble.summary.startswith(f"lost its {name} thread: KeyError: 3")


def test_a_child_speaks_for_its_parent_only_of_a_working_thread():
    worker = "(RolloutWorker pid=41) "
    assert is_a_threads_end(failure())
    assert not is_a_threads_end(failure(start=CHILD))
    assert not is_a_threads_end(failure(prefix=worker))
    assert is_a_threads_end(failure(prefix=worker, through=INFERENCE))
    assert not is_a_threads_end(failure("KeyboardInterrupt", through=INFERENCE))


def test_another_thread_is_a_warning_and_one_incident_if_its_failure_is_catalogued():
    process = Living()
    process.it.thread_died(failure(), process.now)
    assert "KeyError" in process.it.warning
    assert not process.incidents
    for _ in range(3):
        process.it.thread_died(failure(FULL), process.now)
    assert [trouble.kind for trouble in process.incidents] == ["disk-full"]
    assert not process.fatal


@pytest.mark.parametrize(("timeout", "patience"), [(None, 30), (5, 5), (100, 100)])
def test_progress_that_stops_with_a_thread_is_fatal(timeout, patience):
    process = Living(timeout)
    process.live(5, beating=True)
    process.it.thread_died(failure(), process.now)
    process.live(patience, beating=False)
    assert not process.fatal
    process.live(1, beating=False)
    assert "after it lost a thread: KeyError" in process.fatal[0].summary


def test_a_pause_long_after_a_threads_death_is_not_held_against_it():
    process = Living()
    process.it.thread_died(failure(), process.now)
    process.live(60, beating=True)
    process.live(500, beating=False)
    assert not process.fatal


@pytest.mark.parametrize(("idle_before", "busy_after"), [(0, 20), (40, 0)])
def test_a_long_update_that_did_not_begin_with_a_threads_death_has_the_usual_time(
    idle_before, busy_after
):
    process = Living()
    process.live(5, beating=True)
    process.live(idle_before, beating=False)
    process.it.thread_died(failure(), process.now)
    process.live(busy_after, beating=True)
    process.live(500, beating=False)
    assert not process.fatal
    process.live(101, beating=False)
    assert "after it lost a thread" in process.fatal[0].summary


@pytest.mark.parametrize(
    ("beating", "pids", "is_a_zombie"),
    [(False, [PID], True), (True, [PID], False), (False, [PID + 1], False)],
    ids=["idle", "its other threads work on", "only its wrapper lives"],
)
def test_a_process_that_outlives_its_main_thread(beating, pids, is_a_zombie):
    process = Living()
    process.it.main_died(failure(), process.now, PID)
    process.live(10, beating, pids)
    assert not process.fatal
    process.live(50, beating, pids)
    assert len(process.fatal) == is_a_zombie


def test_three_dead_working_threads_hold_even_a_server_that_does_not_resume():
    server = Supervised("server")
    for _ in range(3):
        server.run(5)
        server.it.hung(Trouble("thread-died", "lost its trainer thread", "code", "one-fault"))
        assert server.it.state is State.STOPPING
        server.it.ended(None)
    assert server.it.state is State.FAILED
    assert server.it.standing.detail == "3 times in a row it lost its trainer thread"
    assert server.actions() == ["restarted", "restarted", "held"]


def test_a_servers_first_batch_shows_how_long_its_next_may_take():
    silence = Silence(None, 0.0, first_gap_counts=True)
    silence.beat(3600.0)
    silence.count(3 * 3600.0)
    assert not silence.too_long
