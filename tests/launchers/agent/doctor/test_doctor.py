"""Each of a host's trials passes on a sound agent, and fails on one with that very part broken."""

import errno
import getpass
import os
import socket
import sys
import tempfile
import threading
from pathlib import Path

import pytest

from rlfleet.launchers.agent.doctor import long_paths, ports, processes, subject
from rlfleet.launchers.agent.doctor.examining import TRIALS, examine
from rlfleet.launchers.agent.doctor.results import Result, anonymous
from tests.waiting import alive

# The trees of a scratch agent hold only the launched program, as if nothing marked its descendants.
LEAKY_TREES = """
if sys.platform == "win32":
    from rlfleet.launchers.agent.trees import win32
    win32._KILL_ON_JOB_CLOSE = 0
    win32.Job.terminate, win32.Job.pids = (lambda job: None), (lambda job: [])
else:
    from rlfleet.launchers.agent.trees import marks
    marks.handing_down = lambda mark: __import__("contextlib").nullcontext()
"""
NO_CTRL_C = """
from rlfleet.launchers.agent.trees import system, tree
tree.Tree.__subclasses__()[0].interrupt = lambda tree: __import__("asyncio").sleep(0)
"""
NO_LAUNCH = """
from rlfleet.launchers.agent.trees.system import Trees
def refuse(trees, program):
    raise OSError("blocked by policy")
Trees.spawn = refuse
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Whatever comes of a trial, it leaves nothing."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    assert list(folder.glob("rlfleet*")) == []


@pytest.fixture
def sabotage(monkeypatch):
    from rlfleet.launchers.agent.doctor import spawning

    def break_with(source):
        start = spawning._START.replace(" runpy.run_module", f" exec({source!r}); runpy.run_module")
        monkeypatch.setattr(spawning, "_START", start)

    return break_with


def tried(name, trial=None):
    """Also sees that none of the trial's processes is left."""
    pids = []

    def watched(bench):
        try:
            return (trial or TRIALS[name])(bench)
        finally:
            notes = (bench.folder / note for note in (subject.READY, subject.GRANDCHILD))
            pids.extend(int(note.read_text()) for note in notes if note.exists())

    checks = examine({name: watched}, limit=120).checks
    assert list(checks) == [name]
    assert not any(map(alive, pids))
    return checks[name]


@pytest.mark.parametrize("name", ["tree-ends-with-attempt", "tree-ends-with-agent", "ctrl-c"])
def test_a_sound_agent_passes(name):
    assert tried(name).verdict == "passed"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fault", "evidence"),
    [
        ("tree-ends-with-attempt", LEAKY_TREES, "its detached grandchild lived on"),
        ("tree-ends-with-agent", LEAKY_TREES, "its program and detached grandchild lived on"),
        ("ctrl-c", NO_CTRL_C, "got no KeyboardInterrupt"),
        ("ctrl-c", NO_LAUNCH, "blocked by policy"),
        ("ctrl-c", "sys.exit('no ctypes here')", "ended with code 1.\nno ctypes here"),
    ],
    ids=["attempt", "agent", "ctrl-c", "launch", "crash"],
)
def test_a_broken_agent_fails_and_what_it_leaked_is_ended(
    name, fault, evidence, sabotage, monkeypatch
):
    sabotage(fault)
    if name == "tree-ends-with-agent":
        monkeypatch.setattr(processes, "DYING_TIME", 0.3)

    result = tried(name)

    assert (result.verdict, evidence in result.evidence) == ("failed", True), result
    assert result.advice


def test_a_port_that_works_passes_only_if_its_owner_is_seen(monkeypatch):
    monkeypatch.setattr(ports.port_owners, "owners", lambda port: {None})
    assert tried("ports").verdict == "warning"
    monkeypatch.setattr(ports.port_owners, "owners", lambda port: {os.getpid()})
    assert tried("ports").verdict == "passed"


def test_ports_fail_if_none_is_free_or_a_taken_one_seems_free(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        monkeypatch.setattr(ports, "unlent_ports", lambda: [holder.getsockname()[1]])
        result = tried("ports")
        assert (result.verdict, "0 were free" in result.evidence) == ("failed", True)

        monkeypatch.setattr(ports, "refusal", lambda port: None)
        result = tried("ports")
        assert (result.verdict, "seemed free" in result.evidence) == ("failed", True)


def test_long_paths_warn_if_programs_cannot_save_and_fail_if_nothing_can(monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENAMETOOLONG, "The name is too long")

    assert tried("long-paths").verdict in ("passed", "warning")  # as Windows is set
    monkeypatch.setattr(long_paths.os, "makedirs", refuse)
    result = tried("long-paths")
    assert (result.verdict, "cannot save there" in result.evidence) == ("warning", True)
    assert ("LongPathsEnabled" in result.advice) == (sys.platform == "win32")

    monkeypatch.setattr(long_paths, "_NAME", "a" * 300)  # which no file system takes
    assert tried("long-paths").verdict == "failed"


def test_a_trial_that_hangs_or_breaks_down_is_untried_and_the_others_go_on():
    released = threading.Event()
    trials = {
        "hangs": lambda bench: released.wait(),
        "breaks": lambda bench: 1 / 0,
        "works": lambda bench: Result("passed", "It did."),
    }

    checks = examine(trials, limit=1).checks
    released.set()

    assert [checks[name].verdict for name in trials] == ["untried", "untried", "passed"]
    assert "had not finished after 1 s" in checks["hangs"].evidence
    assert "ZeroDivisionError" in checks["breaks"].evidence


def test_without_a_scratch_folder_nothing_passes(scratch, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch / "missing"))
    checks = examine().checks
    assert {name: each.verdict for name, each in checks.items()} == dict.fromkeys(TRIALS, "untried")


def test_the_users_name_and_home_go_however_they_are_spelled(monkeypatch):
    home = Path(Path.cwd().anchor, "people", "Ada L")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")

    said = anonymous(f"{home / 'a'} {str(home / 'b')!r} ADA-PC ada_2 of Ada L, adapter")

    assert "people" not in said
    assert said.endswith("<user>-PC <user>_2 of <user>, adapter")


@pytest.mark.parametrize("short", ["ADALOV~1", "ADA~2.LOV", "AD5F1C~1"])
def test_the_short_name_that_windows_gives_the_home_in_temp_goes_too(monkeypatch, short):
    homes = Path(Path.cwd().anchor, "people")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(homes / "Ada Lovelace"))

    said = anonymous(f"No usable folder in {[str(homes / short / 'Temp')]}, nor PROGRA~1")

    assert short not in said
    assert said.endswith("Temp'], nor PROGRA~1")
