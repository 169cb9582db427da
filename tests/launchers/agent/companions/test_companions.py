"""A companion's game is found, kept and ended, wherever it runs. The test stands in for Steam."""

import os
import shutil
import subprocess
import sys
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from rlfleet.launchers.agent.companions import games
from rlfleet.launchers.agent.companions.games import Game
from rlfleet.launchers.agent.statement import Launch, ProcessOrder, ProcessSpec, ReadyTest, RunOrder
from tests.launchers.agent.scripted import Client
from tests.ports import free_port
from tests.waiting import wait_for

WINDOWS = sys.platform == "win32"
only_on_linux = pytest.mark.skipif(WINDOWS, reason="it needs Linux")

SLEEP = "import time; time.sleep(600)"
LISTEN = "import socket, time; s = socket.create_server(('127.0.0.1', %d)); time.sleep(600)"
LAUNCH = "import subprocess, sys; print(subprocess.Popen(sys.argv[1:]).pid)"
ASK_STEAM = [sys.executable, "-c", "print('asked')"]


class Install:
    """Python under a name that nothing else has, longer than what Linux keeps of one."""

    def __init__(self, folder):
        self.folder = folder
        self.name = f"Pinball Deluxe {uuid.uuid4().hex[:8]}"
        self.path = folder / (self.name + ".exe" * WINDOWS)
        self.env = {"PYTHONHOME": sys.base_prefix} if WINDOWS else {}
        self.runs = []
        self._started = []
        if WINDOWS:
            shutil.copy(Path(sys.base_prefix, "python.exe"), self.path)
            self.env["PATH"] = sys.base_prefix + os.pathsep + os.environ["PATH"]
        else:
            self.path.symlink_to(os.path.realpath(sys.executable))

    def start(self, source=SLEEP):
        command, env = [str(self.path), "-c", source], {**os.environ, **self.env}
        self._started.append(subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL))
        return self._started[-1]

    def order(self, host, command, grace=0.5, auto_restart=True, silence=None, **test):
        launch = Launch(command, str(self.folder), self.env)
        ready = ReadyTest(**(test or {"process": self.name.upper()}))
        spec = ProcessSpec(
            "game",
            "companion",
            "vm",
            launch,
            stop_timeout=grace,
            ready=ready,
            heartbeat_timeout=silence,
        )
        self.runs.append(
            RunOrder(f"run-{uuid.uuid4().hex[:8]}", [ProcessOrder(spec)], auto_restart=auto_restart)
        )
        host.state(self.runs[-1:])
        return Client(host, self.runs[-1].run, spec)

    def loading(self):
        return [str(self.path), "-uc", f"import os; print(os.getpid()); {SLEEP}"]

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()


@pytest.fixture
def install(tmp_path):
    install = Install(tmp_path)
    yield install
    install.close()


@pytest.mark.slow
def test_a_game_that_its_launcher_leaves_behind_is_kept_running_until_stop(host, install):
    companion = install.order(host, [sys.executable, "-c", LAUNCH, str(install.path), "-c", SLEEP])
    first = Game.at(companion.wait_until(state="running")["pid"])
    assert companion.lines() == [str(first.pid)]

    first.kill()
    second = Game.at(companion.wait_until(state="running", attempt=2)["pid"])
    assert [(each["trigger"], each["summary"]) for each in companion.troubles()] == [
        ("exit", "ended")
    ]
    companion.stop()
    assert not second.is_alive


@pytest.mark.slow
def test_what_steam_starts_for_us_ends_at_stop_or_with_the_next_agent(own_host, install):
    own_host.start_agent()
    companion = install.order(own_host, ASK_STEAM)
    companion.wait_for_lines(1)
    first = install.start()
    companion.wait_until(state="running", pid=first.pid)

    own_host.kill_agent()
    own_host.start_agent()
    companion.wait_for_lines(2)
    assert first.wait(30) != 0
    second = install.start()
    companion.wait_until(state="running", pid=second.pid)
    namesake = install.start()
    companion.stop()
    assert second.poll() is not None
    assert namesake.poll() is None


def test_a_game_that_ran_already_is_adopted_and_outlives_stop(host, install):
    game = install.start()
    companion = install.order(host, ASK_STEAM)
    companion.wait_until(state="running", pid=game.pid)
    companion.stop()
    assert game.poll() is None
    assert companion.lines() == []
    assert companion.troubles() == []


@pytest.mark.slow
def test_an_adopted_game_does_not_go_down_with_the_agent(own_host, install):
    own_host.start_agent()
    game = install.start()
    companion = install.order(own_host, ASK_STEAM)
    companion.wait_until(state="running", pid=game.pid)
    own_host.kill_agent()
    own_host.start_agent()
    companion.wait_until(state="running", pid=game.pid, attempt=2)
    companion.stop()
    assert game.poll() is None
    assert companion.troubles() == []


def test_stop_ends_a_game_that_steam_is_still_loading_for_us(host, install):
    companion = install.order(host, ASK_STEAM, process=install.name, port=free_port())
    companion.wait_for_lines(1)
    game = install.start()
    companion.stop()
    assert game.poll() is not None


@pytest.mark.slow
def test_a_game_that_is_stuck_on_its_way_up_is_ended_before_steam_is_asked_again(host, install):
    companion = install.order(host, ASK_STEAM, process=install.name, port=free_port(), timeout=2)
    companion.wait_for_lines(1)
    game = install.start()
    companion.wait_for_lines(2)
    assert game.poll() is not None
    companion.stop()


@pytest.mark.slow
@pytest.mark.parametrize("doubt", ["one ran before", "we run one too", "the name says nothing"])
def test_stop_spares_a_loading_game_that_may_not_be_ours(host, install, doubt):
    command, started = ASK_STEAM, []
    if doubt == "one ran before":
        started.append(install.start())
    elif doubt == "we run one too":
        command = install.loading()
    else:
        install.path = install.path.rename(install.folder / ("mono" + ".exe" * WINDOWS))
    companion = install.order(host, command, process=install.path.name, port=free_port())
    companion.wait_for_lines(1)
    started.append(install.start())
    companion.stop()
    assert all(game.poll() is None for game in started)


@pytest.mark.slow
def test_stop_spares_a_game_that_may_be_loading_for_another_companion(host, install):
    first = install.order(host, ASK_STEAM, process=install.name, port=free_port())
    second = install.order(host, ASK_STEAM, process=install.name, port=free_port())
    host.state(install.runs)
    first.wait_for_lines(1)
    second.wait_for_lines(1)
    game = install.start()
    install.runs[0].processes[0] = replace(install.runs[0].processes[0], wanted=False)
    host.state(install.runs)
    first.wait_until(state="stopped")
    assert game.poll() is None
    second.stop()


@pytest.mark.slow
@only_on_linux
def test_a_game_that_is_started_by_hand_after_the_time_limit_is_adopted(host, install):
    port = free_port()
    companion = install.order(host, ASK_STEAM, auto_restart=False, port=port, timeout=0.1)
    companion.wait_until(state="hung")
    game = install.start(LISTEN % port)
    companion.wait_until(state="running", pid=game.pid)
    companion.stop()
    assert game.poll() is None


@pytest.mark.slow
@only_on_linux
def test_a_game_that_gets_ready_before_our_copy_is_adopted_in_its_place(host, install):
    port = free_port()
    companion = install.order(host, install.loading(), process=install.name, port=port)
    companion.wait_for_lines(1)
    ours = Game.at(int(companion.lines()[0]))
    game = install.start(LISTEN % port)
    companion.wait_until(state="running", pid=game.pid)
    wait_for(lambda: not ours.is_alive, "the second copy to go")
    companion.stop()
    assert game.poll() is None
    assert companion.troubles() == []


@pytest.mark.slow
@only_on_linux
def test_an_adopted_game_is_not_ended_for_its_silence(host, install):
    port = free_port()
    companion = install.order(
        host, ASK_STEAM, silence=0.1, port=port, timeout=0.1, auto_restart=False
    )
    companion.wait_until(state="hung")
    game = install.start(LISTEN % port)
    wait_for(lambda: any("no heartbeat" in it["summary"] for it in companion.troubles()), "silence")
    companion.order()
    companion.wait_until(attempt=2)
    companion.stop()
    assert game.poll() is None


@only_on_linux
def test_a_game_that_was_still_loading_is_adopted_too(host, install):
    port = free_port()
    game = install.start(
        f"import os, time\nwhile not os.path.exists({str(install.folder / 'go')!r}):"
        f" time.sleep(0.02)\n{LISTEN % port}"
    )
    companion = install.order(host, ASK_STEAM, port=port)
    companion.wait_for_lines(1)
    (install.folder / "go").touch()
    companion.wait_until(state="running", pid=game.pid)
    companion.stop()
    assert game.poll() is None


@only_on_linux
def test_a_game_that_a_shell_left_in_the_background_is_asked_to_stop(host, install):
    port = free_port()
    companion = install.order(
        host, ["sh", "-c", '"$@" &', "sh", sys.executable, "-c", LISTEN % port], grace=30, port=port
    )
    companion.wait_until(state="running")
    companion.stop()
    assert not any("so it is killed" in note for note in companion.lines("fleet"))


def test_a_game_that_never_gets_ready_is_said_so_and_restarted(host, install):
    port = free_port()
    companion = install.order(host, [sys.executable, "-c", SLEEP], port=port, timeout=0.2)
    trouble = wait_for(companion.troubles, "the time limit")[0]
    companion.wait_until(attempt=2)
    companion.stop()
    assert trouble["summary"] == (
        f"was not ready in 0.2 s: there is no sign of a listener on port {port}"
    )


def test_the_exit_code_of_a_game_that_is_run_directly_is_told(host, install):
    port = free_port()
    source = (LISTEN % port).replace("time.sleep(600)", "import os\n")
    source += "while not os.path.exists('crash'): time.sleep(0.02)\nos.remove('crash'); exit(7)"
    companion = install.order(host, [sys.executable, "-c", source], port=port)
    companion.wait_until(state="running")
    (install.folder / "crash").touch()
    assert wait_for(companion.troubles, "the death")[0]["summary"] == "ended with code 7"
    companion.stop()


def test_neither_a_dead_game_nor_a_new_holder_of_its_pid_passes_for_it(install):
    process, test = install.start(), ReadyTest(process=install.name)
    (game,) = wait_for(lambda: games.passing(test, {}).games, "the game")
    stranger = Game(game.pid, (game.birth[0], game.birth[1] - 1))
    stranger.kill()
    assert not stranger.is_alive
    assert game.is_alive

    process.kill()  # and not waited for: a zombie, or on Windows an open handle
    wait_for(lambda: not game.is_alive, "its death")
    assert games.passing(test, {}).games == []


@pytest.fixture
def display(install):
    if WINDOWS:
        yield
        return
    if not (shutil.which("Xvfb") and shutil.which("xdotool") and shutil.which("xmessage")):
        pytest.skip("needs Xvfb, xdotool and xmessage")
    with subprocess.Popen(["Xvfb", "-displayfd", "1", "-noreset"], stdout=subprocess.PIPE) as x:
        install.env["DISPLAY"] = f":{x.stdout.readline().decode().strip()}"
        yield
        x.terminate()


@pytest.mark.slow
def test_a_game_is_ready_when_its_window_shows(host, install, display):
    title = f"{install.name} (v1.2) - Level 3"
    command = ["xmessage", "-title", title, "playing"]
    if WINDOWS:
        source = f"import ctypes; ctypes.windll.user32.MessageBoxW(0, 'playing', {title!r}, 0)"
        command = [sys.executable, "-c", source]
    companion = install.order(host, command, window=f"{install.name.lower()} (v1.2)*")
    first = Game.at(companion.wait_until(state="running")["pid"])
    passers = games.passing(ReadyTest(window="Level 3"), {**os.environ, **install.env})
    assert passers == ([], False)

    first.kill()
    second = Game.at(companion.wait_until(state="running", attempt=2)["pid"])
    companion.stop()
    assert not second.is_alive


@only_on_linux
def test_a_window_test_that_cannot_be_made_is_refused(host, install):
    install.env["DISPLAY"] = ""
    companion = install.order(host, ASK_STEAM, window="Pinball")
    assert "DISPLAY is not set" in wait_for(companion.troubles, "the refusal")[0]["summary"]
    companion.stop()
    assert companion.lines() == []
