"""The commands that open the window, with and without a display."""

import os
import select
import shutil
import signal
import sys
from pathlib import Path

import pytest

from rlfleet.controller.stored import history
from tests.app.cli.shell import ends_quietly, read_until, rlfleet, running
from tests.fleets import WITH_SERVER, Fleet
from tests.waiting import alive, wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can lack a display")


@pytest.fixture
def demo(fleets, home_folder):
    """The demo's folder is the user's to edit, so a fleet that starts quickly can stand in it."""
    shutil.copytree(fleets.write(WITH_SERVER).folder, home_folder / "demo")
    return Fleet(home_folder / "demo", fleets.connection)


def test_without_a_display_the_window_says_so():
    assert "There is no display" in rlfleet(status=1).stderr


def test_a_display_that_cannot_be_opened_is_no_abort(tmp_path):
    absent = f"{tmp_path}/absent:0"
    assert f"cannot be opened (DISPLAY={absent})" in rlfleet(status=1, DISPLAY=absent).stderr


@pytest.mark.parametrize("library", ["libEGL.so.1", "libxcb-cursor.so.0"])
def test_a_library_that_qt_cannot_load_is_named(library, tmp_path):
    (tmp_path / library).touch()
    said = rlfleet(status=1, DISPLAY=f"{tmp_path}/absent:0", LD_LIBRARY_PATH=str(tmp_path)).stderr
    assert library in said
    assert "apt-get install" in said


@pytest.mark.slow
@pytest.mark.parametrize("display", [{"QT_QPA_PLATFORM": "offscreen"}, {}], ids=["window", "pipe"])
def test_a_second_demo_starts_afresh(display, demo):
    demo.run().stop()
    with running("demo", **display) as process:
        wait_for(lambda: demo.status()["active"], "the fleet to be started")
        process.kill()
        assert (process.stdout.read() == "") == bool(display)
    run = Path(demo.status()["run_dir"])
    assert history.resumable_runs(run.parent) == [run]


@pytest.mark.slow
def test_a_demo_that_is_running_is_joined_without_a_warning(demo):
    pid = demo.run().process("server")["pid"]
    with running("demo") as watcher:
        assert f" {pid} " in read_until(watcher, "server  ")[-1]
        watcher.send_signal(signal.SIGINT)
        assert ends_quietly(watcher)


@pytest.mark.parametrize("name", ["SIGINT", pytest.param("SIGTERM", marks=pytest.mark.slow)])
def test_the_demo_runs_in_a_pipe_until_it_is_told_to_end(name, demo):
    with running("demo") as watcher:
        said = "".join(read_until(watcher, "Reward: 30 at step 300"))
        demo.wait_until_running()
        pids = [process["pid"] for process in demo.status()["processes"]]
        watcher.send_signal(getattr(signal, name))
        assert ends_quietly(watcher)
    assert said.startswith("There is no display")
    assert "game-2@local" in said
    assert "\x1b" not in said
    assert not any(map(alive, pids))
    assert "saved" in demo.output("server")


@pytest.mark.slow
def test_on_a_terminal_the_demo_redraws_its_table_in_place(demo):
    screen, terminal = os.openpty()
    shown = bytearray()

    def shows(text):
        while select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 65536))
        return text in shown

    with running("demo", stdout=terminal, TERM="xterm") as watcher:
        wait_for(lambda: shows(b"Reward: 30 at step 300"), "the reward")
        wait_for(lambda: shows(b"\x1b[1A"), "the cursor to go up")
        watcher.send_signal(signal.SIGINT)
        wait_for(lambda: shows(b"small is stopped."), "the farewell")
        assert ends_quietly(watcher)
    os.close(screen)
    os.close(terminal)


@pytest.mark.slow
def test_a_demo_that_fails_says_why_and_ends(demo):
    (demo.folder / "server.py").write_text("import no_such_package")
    ended = rlfleet("demo", status=1)
    assert "No module named 'no_such_package'" in ended.stdout
    assert not demo.status()["active"]
