"""Dialogs that keep a dead program open. Their titles are real, the programs are stand-ins."""

import subprocess
import sys

import pytest

from rlfleet.launchers.agent.statement import Launch, ProcessOrder, ProcessSpec, ReadyTest, RunOrder
from rlfleet.launchers.agent.system import screen
from rlfleet.launchers.agent.system.screen import Window
from rlfleet.launchers.agent.troubles.crash_dialogs import is_of_a_crash
from tests.launchers.agent.scripted import Client
from tests.waiting import wait_for

on_windows = pytest.mark.skipif(sys.platform != "win32", reason="it needs Windows Python")

BOX, FORM = "#32770", "WindowsForms10.Window.8.app.0.141b42a_r6_ad1"
RUNTIME = "Microsoft Visual C++ Runtime Library"

# A game with an ordinary question open, which crashes when told to, once.
GAME = f"""
import ctypes, os, threading, time
box = ctypes.windll.user32.MessageBoxW
threading.Thread(target=box, args=(0, "Could not save.", "Error - %d" % os.getpid(), 0)).start()
while not os.path.exists("crash"):
    time.sleep(0.05)
os.remove("crash")
box(0, "Assertion failed!\\n\\nExpression: lives > 0", {RUNTIME!r}, 2)
"""


@pytest.mark.parametrize(
    ("window_class", "title", "text", "program", "verdict"),
    [
        (BOX, RUNTIME, "abort() has been called", "game.exe", True),
        (BOX, "Unhandled exception in script", "", "bot.exe", True),
        (BOX, "The UE4-Pinball Game has crashed and will close", "Fatal error!", "game.exe", True),
        (BOX, "Fatal Error In GC", "GetThreadContext failed", "game.exe", True),
        (BOX, "Pinball - Unity 2021.3.1f1", "", "UnityCrashHandler64.exe", True),
        (FORM, "Pinball", "Unhandled exception has occurred in your application.", "a.exe", True),
        (FORM, "Pinball", "Score: 0", "game.exe", False),
        (BOX, "Error", "Could not save.", "game.exe", False),
        (BOX, "Oops!", "You lost the ball.", "game.exe", False),
        ("UnityWndClass", "Crash Test Dummies", "", "crash.exe", False),
        ("Chrome_WidgetWin_1", RUNTIME, "", "chrome.exe", False),
    ],
)
def test_only_a_crash_dialog_is_taken_for_one(window_class, title, text, program, verdict):
    assert is_of_a_crash(Window(1, 2, title, window_class), program, lambda _: text) is verdict


@on_windows
@pytest.mark.slow
def test_a_process_that_a_crash_dialog_holds_is_restarted(host, tmp_path):
    game = host.launch_python(tmp_path, GAME, stop_timeout=0.1)
    pid = game.wait_until(state="running")["pid"]
    wait_for(lambda: screen.titled(f"Error - {pid}", {}), "the ordinary dialog")
    (tmp_path / "crash").touch()

    game.wait_until(state="running", attempt=2)
    assert [trouble["summary"] for trouble in game.troubles()] == [
        f'was held by the crash dialog "{RUNTIME}": Assertion failed! Expression: lives > 0'
    ]
    game.stop()


@on_windows
@pytest.mark.slow
def test_even_an_adopted_game_is_ended_once_it_has_crashed(host, tmp_path):
    game = subprocess.Popen([sys._base_executable, "-c", GAME], cwd=tmp_path)
    try:
        title = f"Error - {game.pid}"
        wait_for(lambda: screen.titled(title, {}), "the game's window")
        launch = Launch([sys.executable, "-c", "pass"], str(tmp_path))
        ready = ReadyTest(window=title)
        spec = ProcessSpec("game", "companion", "vm", launch, stop_timeout=0.1, ready=ready)
        companion = Client(host, "adopting", spec)
        host.state([RunOrder("adopting", [ProcessOrder(spec)], auto_restart=False)])
        companion.wait_until(state="running", pid=game.pid)
        (tmp_path / "crash").touch()
        companion.wait_until(state="hung")

        restart = ProcessOrder(spec, restart_order=1)
        host.state([RunOrder("adopting", [restart], auto_restart=False)])
        companion.wait_until(state="hung", attempt=2, pid=game.pid)  # and not taken for well

        companion.order(restart_order=1)
        companion.wait_until(attempt=3)
        assert game.poll() is not None
        assert "crash dialog" in companion.troubles()[0]["summary"]
        companion.stop()
    finally:
        game.kill()
        game.wait()
