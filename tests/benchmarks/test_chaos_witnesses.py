"""Each witness of the chaos run keeps quiet while all is well, and speaks when it is not."""

import os
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import ExitStack, closing

import psutil
import pytest

from benchmarks.chaos import census, schedule
from benchmarks.chaos.faults import casualties
from benchmarks.chaos.schedule import BRIEF, LONG, SPELL, Fault
from benchmarks.chaos.witnesses import stores
from benchmarks.chaos.witnesses.bystanders import Bystanders
from benchmarks.chaos.witnesses.footprints import SHORTEST_LIFE, Footprints
from benchmarks.chaos.witnesses.incidents import Incidents, due_for
from benchmarks.chaos.witnesses.learning import Checkpoints, Scores
from benchmarks.chaos.witnesses.lines import Lines
from benchmarks.chaos.witnesses.tracebacks import tracebacks
from benchmarks.chaos.witnesses.trees import GRACE, Trees
from rlfleet.controller.home import Home
from tests.waiting import wait_for
from tools.testnet import network_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the chaos run is for Linux")

# Runs each line that it reads, and answers when it has.
PUPPET = """
import mmap, sys, threading
kept = []
print(flush=True)
for line in sys.stdin:
    exec(line)
    print(flush=True)
"""


@pytest.fixture
def start(tmp_path):
    """Starts a process with these words in its command line."""
    script = tmp_path / "puppet.py"
    script.write_text(PUPPET)
    with ExitStack() as undo:

        def start(*words):
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
            puppet = subprocess.Popen([sys.executable, "-S", script, *words], **pipes)
            undo.enter_context(puppet).stdout.readline()
            return puppet

        yield start


def residents():
    ours = {child.pid for child in psutil.Process().children()}
    return [it for it in census.take({network_of(os.getpid()): "vm1"}) if it.pid in ours]


def wrongs():
    trees = Trees()
    assert not list(trees.look(residents(), 0))
    return list(trees.look(residents(), GRACE + 1))


def order(puppet, line):
    puppet.stdin.write(line.encode() + b"\n")
    assert puppet.stdout.readline()


def growths(puppet, leak):
    footprints, watched = Footprints(), residents()
    for second in range(SHORTEST_LIFE):
        order(puppet, leak)
        footprints.read(watched, second)
    return [each.split()[-1] for each in footprints.growths()]


def test_a_child_that_outlives_its_client_is_an_orphan_even_beside_a_new_client(start):
    start("--agent")
    client, child = start("bot.py"), start("bot.py", "child")
    assert wrongs() == []
    client.communicate()
    orphan = f"orphan: the client's child on vm1 (pid {child.pid}) has outlived its client"
    assert wrongs() == [orphan]
    start("bot.py")
    assert wrongs() == [orphan]


def test_a_second_client_is_a_double(start):
    start("--agent")
    start("bot.py")
    start("bot.py")
    assert wrongs() == ["double: vm1 runs the client 2 times"]


def test_a_process_that_ends_and_that_no_fault_has_cost_is_missed(start):
    controller, client, child = (
        start("rlfleet.controller"),
        start("bot.py"),
        start("bot.py", "child"),
    )
    bystanders, before = Bystanders(), residents()
    assert not list(bystanders.look(before))
    for puppet in (controller, client, child):
        puppet.communicate()
    start("rlfleet.controller")  # a successor hides nothing
    doomed = casualties(Fault("kill", "client", "vm1"), before)
    assert list(bystanders.look(residents(), doomed)) == [
        f"bystanders: the controller on vm1 (pid {controller.pid}) ended for no reason"
    ]


def test_a_daemon_that_breaks_down_is_seen_even_once_its_log_is_rotated(tmp_path):
    agent = Home(tmp_path).agent()
    assert "there is no" in next(tracebacks([agent.log_file]))
    agent.folder.mkdir()
    agent.log_file.write_text("The agent starts\n")
    assert not list(tracebacks([agent.log_file]))
    (agent.folder / "path").write_text("a file is in the way")
    agent.ensure()
    wait_for(lambda: "Error" in agent.log_file.read_text() and not agent.is_running, "its end")
    assert "NotADirectoryError" in next(tracebacks([agent.log_file]))
    agent.log_file.rename(agent.folder / "log.old.txt")
    agent.log_file.touch()
    assert "log.old.txt has one" in next(tracebacks([agent.log_file]))


@pytest.mark.parametrize(
    ("leak", "measure"),
    [
        ("pass", None),
        ("kept.append(b'x' * 2**20)", "mebibytes"),
        ("threading.Thread(target=threading.Event().wait, daemon=True).start()", "threads"),
        ("kept.append(open(sys.argv[0], 'rb', 0))", "handles"),
    ],
)
def test_a_leak_with_each_fault_is_seen(start, leak, measure):
    puppet = start("rlfleet.controller")
    assert growths(puppet, leak) == ([measure] if measure else [])


def test_a_leak_is_seen_while_the_system_takes_back_as_much_of_a_file(start, tmp_path):
    puppet, library = start("rlfleet.controller"), tmp_path / "library"
    library.write_bytes(bytes(SHORTEST_LIFE * 2**20))
    order(puppet, f"file = open({str(library)!r}); pages = mmap.mmap(file.fileno(), 0, prot=1)")
    order(puppet, "pages[::4096]")
    resident = psutil.Process(puppet.pid).memory_info().rss
    reclaim = "pages.madvise(mmap.MADV_DONTNEED, len(kept) * 2**20, 2**20)"
    assert growths(puppet, f"{reclaim}; kept.append(b'x' * 2**20)") == ["mebibytes"]
    assert psutil.Process(puppet.pid).memory_info().rss < resident + 2**21


@pytest.mark.parametrize(
    ("log", "may_lose", "breach"),
    [
        ("a 1,a 2,a 3,b 1,b 2", False, None),
        ("a 1,missing,a 3,b 1,b 2", True, None),
        ("a 1,a 2,missing,b 1,b 2", True, None),
        ("a 1,a 3,b 1,b 2", True, "a 2 to 2 are lost, with no mark"),
        ("missing,a 1,a 2,b 1,b 2", True, "a 3 to 3 are lost, with no mark"),
        ("a 1,missing,a 3,b 1,b 2", False, "a 2 to 2 are lost, for no reason"),
        ("a 1,a 2,a 3,b 1", False, "b 2 to 2 are lost, with no mark"),
        ("b 1,b 2", False, "a 1 to 3 are lost, with no mark"),
        ("a 1,a 2,a 2,a 3,b 1,b 2", True, "a 2 is repeated, or out of order"),
        ("a 1,a 2,a 3,b,b 1,b 2", True, "no client printed 'b'"),
    ],
)
def test_a_line_is_lost_only_in_a_marked_gap_that_has_a_reason(log, may_lose, breach):
    lines = Lines({"a": 3, "b": 2})
    lines.may_lose = may_lose
    stored = [
        {"text": it, "stream": "fleet" if it == "missing" else "out"} for it in log.split(",")
    ]
    assert [*lines.take(stored), *lines.close()] == ([f"lines: {breach}"] if breach else [])


@pytest.mark.parametrize("name", ["orders.json", "run.sqlite"])
def test_a_store_that_is_cut_short_does_not_open(tmp_path, name):
    (tmp_path / "orders.json").write_text('{"version": 1}')
    with closing(sqlite3.connect(tmp_path / "run.sqlite")) as store:
        store.execute("CREATE TABLE events AS SELECT zeroblob(20000)")
    assert not list(stores.unreadable(tmp_path))
    os.truncate(tmp_path / name, (tmp_path / name).stat().st_size // 2)
    (breach,) = stores.unreadable(tmp_path)
    assert f"{name} does not open" in breach


def test_a_checkpoint_that_is_passed_over_damaged_or_deleted_is_lost(tmp_path):
    for step in (100, 200, 300):
        with zipfile.ZipFile(tmp_path / f"step-{step}.pt", "w") as checkpoint:
            checkpoint.writestr("weights", "0.5")
    checkpoints = Checkpoints(tmp_path)
    assert [*checkpoints.look(), *checkpoints.hold_against(300)] == []
    assert "behind that of step 300" in next(checkpoints.hold_against(200))
    (tmp_path / "step-400.pt").write_bytes(b"PK")
    assert list(checkpoints.look()) == ["checkpoints: step-400.pt is damaged"]
    (tmp_path / "step-300.pt").unlink()
    assert list(checkpoints.look()) == ["checkpoints: that of step 300 is gone"]


def test_a_fleet_that_plays_at_random_again_has_lost_its_weights():
    scores = Scores()
    assert not list(scores.take([22] * 30 + [500] * 30 + [90] * 30))
    (breach,) = scores.take([22] * 30)
    assert "had learned" in breach


def incident(trigger, *processes):
    return {"time": "03:04:05", "trigger": trigger, "processes": list(processes), "summary": ""}


KILL, EXIT = Fault("kill", "client", "vm1"), incident("exit", "vm1-1@vm1")
OFFLINE = incident("host-offline", "vm1-1@vm1")
FULL, CUT = Fault("full disk", "", "vm1", SPELL), Fault("partition", "", "vm1", LONG)


@pytest.mark.parametrize(
    ("fault", "incidents", "breaches"),
    [
        (KILL, [EXIT], []),
        (KILL, [], ["none"]),
        (KILL, [EXIT, EXIT], ["no"]),
        (KILL, [incident("exit", "vm2-1@vm2")], ["none", "no"]),
        (KILL, [OFFLINE], ["none", "no"]),
        (CUT, [], ["none"]),
        (Fault("partition", "", "vm1", BRIEF), [OFFLINE], ["no"]),
        (Fault("kill", "controller", "pc"), [incident("exit", "server")], ["no"]),
        (Fault("kill", "client", "vm1", siege=FULL), [], ["none"]),
        (Fault("kill", "client", "vm1", siege=CUT), [OFFLINE, EXIT], []),
        (Fault("kill", "client", "vm1", siege=CUT), [OFFLINE], ["none"]),
        (Fault("kill", "agent", "vm1", siege=CUT), [OFFLINE], []),
        (Fault("kill", "agent", "vm1", siege=CUT), [OFFLINE, OFFLINE], ["no"]),
        (Fault("kill", "agent", "pc", siege=CUT), [OFFLINE], ["none"]),
    ],
)
def test_an_incident_too_few_or_too_many_is_seen(fault, incidents, breaches):
    found = Incidents().take(incidents, due_for(fault, lasted=fault.seconds))
    assert [each.split()[1] for each in found] == breaches


def test_an_incident_that_vanishes_is_missed():
    witness = Incidents()
    assert not list(witness.take([EXIT], due_for(KILL)))
    (breach,) = witness.take([], [])
    assert "has changed or gone" in breach


def test_a_seed_gives_the_same_faults_and_the_short_run_has_every_kind():
    assert schedule.draw(1, 200) == schedule.draw(1, 200) != schedule.draw(2, 200)

    def kinds(count):
        faults = [fault for blow in schedule.draw(1, count) for fault in blow.faults]
        assert len(faults) == count
        return {(fault.deed, fault.role.removesuffix("'s child")) for fault in faults}

    assert kinds(schedule.SHORT_RUN) == kinds(1000)
